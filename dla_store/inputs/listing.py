"""Finds the files that a path, folder, glob or URL stands for."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from fsspec import AbstractFileSystem

from dla_store.errors import InputError
from dla_store.inputs.files import File
from dla_store.labels import natural_order
from dla_store.store.location import Location
from dla_store.store.recipe import digest

_CLUTTER = re.compile(r"/(\.+[^./]|(?i:__macosx|thumbs\.db|desktop\.ini)/)")
_VERSION_KEYS = ("ETag", "etag", "mtime", "LastModified", "updated", "CRC", "created")


def list_files(source: str) -> list[File]:
    """Every file of a source, in natural order. Archives are not opened."""
    location = Location(source)
    filesystem, path = location.resolve()
    root, matches = _matches(location)
    if not matches:
        raise InputError(f"{location} does not exist. Check the path.")
    files = [
        _file(found["name"][len(root) :].lstrip("/"), _beside(location, path, found["name"]), found)
        for match in matches
        for found in _walk(filesystem, match, ())
    ]
    return sorted(files, key=lambda file: natural_order(file.name))


def is_there(source: str) -> bool:
    return bool(_matches(Location(source))[1])


def _matches(location: Location) -> tuple[str, list[dict[str, Any]]]:
    """The folder that names start from, and what the path or glob stands for."""
    filesystem, path = location.resolve()
    if (facts := _facts(location)) is not None:
        root = path if facts["type"] == "directory" else path.rpartition("/")[0]
        return root, [{**facts, "name": path}]
    if pattern := re.search(r"[*?\[]", path):
        root = path[: pattern.start()].rpartition("/")[0]
        return root, list(filesystem.glob(path, detail=True).values())
    return "", []


def one_file(source: str, name: str | None = None) -> File:
    location = Location(source)
    facts = _facts(location)
    if facts is None or facts["type"] == "directory":
        cause = "does not exist" if facts is None else "is a folder, where a file is needed"
        raise InputError(f"{location} {cause}. Check the path.")
    return _file(name or str(location).rpartition("/")[2], source, facts)


def is_clutter(name: str) -> bool:
    """Whether a file is hidden, or is an operating system's own."""
    return bool(_CLUTTER.search(f"/{name}/"))


def listing_digest(files: Iterable[File]) -> str:
    return digest([(file.name, file.stamp) for file in files])


def _facts(location: Location) -> dict[str, Any] | None:
    filesystem, path = location.resolve()
    try:
        return dict(filesystem.info(os.path.realpath(path) if location.is_local else path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def _walk(
    filesystem: AbstractFileSystem, facts: dict[str, Any], above: tuple[str, ...]
) -> Iterator[dict[str, Any]]:
    path = real = facts["name"]
    if facts.get("islink"):
        real = os.path.realpath(path)
        if any(os.path.realpath(parent) == real for parent in above):
            return  # a link back to a folder that holds it
        facts = {**(_facts(Location(real)) or facts), "name": path}
    name = path.rpartition("/")[2]
    # Hidden folders and stores count as one stray entry each.
    if facts["type"] != "directory" or (above and (is_clutter(name) or name.endswith(".zarr"))):
        yield facts
        return
    for child in filesystem.ls(path, detail=True):
        if child["name"].rstrip("/") != path.rstrip("/"):
            yield from _walk(filesystem, child, (*above, path))


def _beside(location: Location, path: str, other: str) -> str:
    """The URL of another path on the same file system."""
    if location.is_local:
        return other
    before, _, after = location.url.rpartition(path.strip("/"))
    return before + other.strip("/") + after


def _file(name: str, url: str, facts: dict[str, Any]) -> File:
    if facts.get("size") is None:
        raise InputError(f"The size of {Location(url)} is not known. Download it first.")
    version = next((facts[key] for key in _VERSION_KEYS if key in facts), "")
    if url.startswith("http"):
        name = name.partition("?")[0]
    # A name that is not valid Unicode could not be stored.
    name = name.encode(errors="replace").decode()
    return File(name, url, facts["size"], f"{facts['size']}:{version}")
