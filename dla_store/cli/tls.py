"""Keeps one lost TLS connection from breaking the others. Give this module to Dask's --preload.

After a failed read or write, Python leaves the error in OpenSSL's queue, and every other connection
of that thread then reports it as its own. So one killed worker can cut a scheduler off from all.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def _clearing_errors(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except OSError as error:
            if not isinstance(error, ssl.SSLError):
                with suppress(ssl.SSLError):  # Python empties the queue when it refuses a cipher
                    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("no such cipher")
            raise

    return call


def dask_setup(_server: object = None) -> None:
    for name in ("read", "send"):
        setattr(ssl.SSLSocket, name, _clearing_errors(getattr(ssl.SSLSocket, name)))
