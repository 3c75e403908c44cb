"""Paths and URLs as text."""

import os
import re
from pathlib import PureWindowsPath

# Their clients can be shared by threads, and each request takes a round trip.
_SERVED = ("s3://", "s3a://", "gs://", "gcs://", "az://", "abfs://", "http://", "https://")
_DRIVE = re.compile(r"/?[A-Za-z]:/")


def absolute(path: str | os.PathLike[str], base: str = "") -> str:
    """A URL as it is; a local path made absolute, from `base` or the working folder.

    A path that was written on Windows is understood on any system.
    """
    text = os.fspath(path).removeprefix("file://")
    if "://" in text:
        return text.rstrip("/")
    own = os.path.abspath(os.path.join(base, os.path.expanduser(text)))
    windows = PureWindowsPath(text.removeprefix("/"))
    if ("\\" not in text and not _DRIVE.match(text)) or os.name == "nt" or os.path.lexists(own):
        return own
    if not windows.drive:
        return absolute(text.replace("\\", "/"), base)
    # The drive is another machine's. Look where WSL mounts it, then for the longest end of the
    # path that is in `base`, since a table or pipeline is moved together with what it names.
    parts = windows.parts[1:]
    places = [os.path.join("/mnt", windows.drive[0].lower(), *parts)]
    places += [os.path.abspath(os.path.join(base, *parts[n:])) for n in range(len(parts))]
    return next(filter(os.path.exists, places), "/" + windows.as_posix().lstrip("/"))


def is_served(url: str) -> bool:
    """Whether it names object storage or a web server."""
    return url.startswith(_SERVED)


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def redacted(text: str) -> str:
    """The text without any URL's user, password or query, where signatures are kept."""
    without_users = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(https?://[^\s?]*)\?[^\s'\"]*", r"\1", without_users)
