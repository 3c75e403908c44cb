"""Asks a disk or server for an input, and asks again after a failure that may pass."""

import time
from collections.abc import Callable

import fsspec

from dla_store.errors import InputError
from dla_store.store.location import Location
from dla_store.urls import is_web, redacted

PAUSES = (0.1, 0.5, 1.5)  # seconds before each further attempt
_LONGEST_PAUSE = 30  # that a server may ask for


class FetchError(OSError):
    """An input could not be fetched just now. Nothing is known to be wrong with its content."""


class InputLocation(Location):
    """A location that is reached through the user's proxy, if it is on the web."""

    def resolve(self) -> tuple[fsspec.AbstractFileSystem, str]:
        if is_web(self.url):
            return fsspec.filesystem("http", client_kwargs={"trust_env": True}), self.url
        return super().resolve()


def retried[Result](location: Location, request: Callable[[], Result]) -> Result:
    """The request's result, or FetchError once it has failed every time."""
    pauses = iter(PAUSES)
    while True:
        try:
            return request()
        except InputError:
            raise
        except Exception as error:  # noqa: BLE001 (each file system has errors of its own)
            if (pause := next(pauses, None)) is None:
                raise FetchError(
                    f"{location} cannot be read: {_cause(error)}. Run the command again once it "
                    "can be."
                ) from None
            asked = (getattr(error, "headers", None) or {}).get("Retry-After", "")
            time.sleep(min(int(asked), _LONGEST_PAUSE) if asked.isdigit() else pause)


def read_exactly(location: Location, start: int, size: int) -> bytes:
    """Bytes that a listing has shown to be in the file."""

    def request() -> bytes:
        if len(content := location.read_part(start, size)) < size:
            raise EOFError("it is shorter than when it was listed")
        return content

    return retried(location, request) if size > 0 else b""


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "it is no longer there"
    if status := getattr(error, "status", None):
        return f"the server answered {status} {getattr(error, 'message', '')}".strip()
    return redacted(getattr(error, "strerror", None) or str(error) or type(error).__name__)
