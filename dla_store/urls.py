"""Paths and URLs as text."""

import os
import re

# Their clients can be shared by threads, and each request takes a round trip.
_SERVED = ("s3://", "s3a://", "gs://", "gcs://", "az://", "abfs://", "http://", "https://")


def absolute(path: str | os.PathLike[str], base: str = "") -> str:
    """A URL as it is; a local path made absolute, from `base` or the working folder."""
    text = os.fspath(path).removeprefix("file://")
    if "://" in text:
        return text.rstrip("/")
    return os.path.abspath(os.path.join(base, os.path.expanduser(text)))


def is_served(url: str) -> bool:
    """Whether it names object storage or a web server."""
    return url.startswith(_SERVED)


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def redacted(text: str) -> str:
    """The text without any URL's user, password or query, where signatures are kept."""
    without_users = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(https?://[^\s?]*)\?[^\s'\"]*", r"\1", without_users)
