"""Finds the files that a path, folder, glob or URL stands for."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from dla_store.errors import InputError
from dla_store.ingestion.files.ahead import ahead
from dla_store.ingestion.files.fetching import InputLocation, retried
from dla_store.ingestion.files.file import File
from dla_store.labels import natural_order
from dla_store.store.location import Location
from dla_store.store.recipe import digest
from dla_store.urls import is_web

# What operating systems, file servers and editors keep beside a user's files, in lower case.
_SYSTEM_NAMES = {
    *("__macosx", "icon\r", "network trash folder", "temporary items", "lost+found"),
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin"),
    *("system volume information", "dfsrprivate", "~snapshot", "__pycache__"),
    *("@eadir", "@tmp", "@sharebin", "#recycle", "#snapshot"),  # Synology
    *("@recycle", "@recently-snapshot", "@__thumb", "@transcode"),  # QNAP
}
# Hidden names, Office's lock files, and Windows' marks on downloads.
_HIDDEN = re.compile(r"/(\.+[^./]|~\$)|:Zone\.Identifier/")
_VERSION_KEYS = ("ETag", "etag", "mtime", "LastModified", "updated", "CRC", "created")

# What fsspec tells of a file or folder.
Facts = dict[str, Any]


def list_files(source: str) -> list[File]:
    """Every file of a source, in natural order. Archives are not opened."""
    return [file for file, _ in _listed(source)]


def distinct_files(sources: Iterable[str]) -> list[File]:
    """The sources' files, each once, however many names or links lead to it."""
    distinct: dict[str, File] = {}
    for source in sources:
        for file, real in _listed(source):
            distinct.setdefault(file.url if "://" in file.url else real, file)
    return list(distinct.values())


def _listed(source: str) -> list[tuple[File, str]]:
    """Each file, and its real path."""
    location = InputLocation(source)
    path, (root, matches) = location.resolve()[1], _matches(location)
    if not matches:
        raise InputError(f"{location} does not exist. Check the path.")
    files = [
        (_file(own[len(root) :].lstrip("/"), _beside(location, path, own), facts), real)
        for own, real, facts in _walk(location, matches)
    ]
    return sorted(files, key=lambda pair: natural_order(pair[0].name))


def is_there(source: str) -> bool:
    return bool(_matches(InputLocation(source))[1])


def _matches(location: Location) -> tuple[str, list[Facts]]:
    """The folder that names start from, and what the path or glob stands for."""
    filesystem, path = location.resolve()
    if (facts := _facts(location)) is not None:
        root = path if facts["type"] == "directory" else path.rpartition("/")[0]
        return root, [{**facts, "name": path}]
    if pattern := re.search(r"[*?\[]", path):
        root = path[: pattern.start()].rpartition("/")[0]
        found = _asked(location, partial(filesystem.glob, path, detail=True)) or {}
        if is_web(path):  # an index page tells only the names
            linked = [InputLocation(url) for url in found if not url.endswith("/")]
            return root, list(filter(None, ahead(_facts, linked, [path])))
        return root, list(found.values())
    return "", []


def one_file(source: str, name: str | None = None) -> File:
    location = InputLocation(source)
    facts = _facts(location)
    if facts is None or facts["type"] == "directory":
        cause = "does not exist" if facts is None else "is a folder, where a file is needed"
        raise InputError(f"{location} {cause}. Check the path.")
    return _file(name or str(location).rpartition("/")[2], source, facts)


def is_clutter(name: str) -> bool:
    """Whether a file is hidden, or is an operating system's or file server's own."""
    is_system = not _SYSTEM_NAMES.isdisjoint(name.lower().split("/"))
    return is_system or bool(_HIDDEN.search(f"/{name}/"))


def listing_digest(files: Iterable[File]) -> str:
    return digest([(file.name, file.stamp) for file in files])


def _facts(location: Location) -> Facts | None:
    filesystem, path = location.resolve()
    real = os.path.realpath(path) if location.is_local else path
    return _asked(location, lambda: dict(filesystem.info(real)))


def _asked(location: Location, request: Callable[[], Facts]) -> Facts | None:
    """The answer to a request, or None if there is no such file."""

    def attempt() -> Facts | None:
        try:
            return request()
        except (FileNotFoundError, NotADirectoryError) as error:
            # On the web, fsspec takes any failure for a missing file.
            cause = error.__cause__ if is_web(location.url) else None
            if cause and getattr(cause, "status", None) not in (404, 410):
                raise cause from None
            return None

    return retried(location, attempt)


def _walk(location: Location, matches: list[Facts]) -> Iterator[tuple[str, str, Facts]]:
    """Each file's path, real path and facts. The folders of one depth are listed together."""
    ls = _local_entries if location.is_local else partial(location.resolve()[0].ls, detail=True)

    def list_folder(folder: str) -> list[Facts]:
        return retried(location, partial(ls, folder))

    # With each entry go the real paths of the folders that it lies in.
    level: Iterable[tuple[Facts, tuple[str, ...]]] = [(match, ()) for match in matches]
    while True:
        folders: dict[str, tuple[str, ...]] = {}
        for facts, above in level:
            name = (path := facts["name"]).rpartition("/")[2]
            real = f"{above[-1]}/{name}" if above else os.path.realpath(path)
            if facts.get("islink"):
                real = os.path.realpath(path)
                facts = _facts(Location(real)) or facts
            # Hidden folders and stores count as one stray entry each.
            if facts["type"] != "directory" or (above and _is_closed(name)):
                yield path, real, facts
            elif real not in above:  # a link may lead back to a folder that holds it
                folders[path] = (*above, real)
        if not folders:
            return
        listings = zip(folders.items(), ahead(list_folder, folders, [location.url]), strict=True)
        level = (
            (child, above)
            for (path, above), children in listings
            for child in children
            if child["name"].rstrip("/") != path.rstrip("/")
        )


def _local_entries(folder: str) -> list[Facts]:
    """As fsspec's `ls`, which takes three times as long."""
    with os.scandir(folder) as entries:
        return [
            {
                "name": f"{folder.rstrip('/')}/{entry.name}",
                "type": "directory" if entry.is_dir(follow_symlinks=False) else "file",
                "islink": entry.is_symlink(),
                "size": entry.stat(follow_symlinks=False).st_size,
                "mtime": entry.stat(follow_symlinks=False).st_mtime,
            }
            for entry in entries
        ]


def _is_closed(folder: str) -> bool:
    return is_clutter(folder) or folder.endswith(".zarr")


def _beside(location: Location, path: str, other: str) -> str:
    """The URL of another path on the same file system."""
    if location.is_local or is_web(location.url):
        return other
    before, _, after = location.url.rpartition(path.strip("/"))
    return before + other.strip("/") + after


def _has_suffix(url: str) -> bool:
    return "." in urlsplit(url).path.rpartition("/")[2]


def _file(name: str, url: str, facts: Facts) -> File:
    if facts.get("mimetype") == "text/html" and not _has_suffix(facts["url"]):
        raise InputError(
            f"{Location(url)} is a web page, such as a folder's index, and not a file. Name the "
            "files, as in FOLDER/*.txt, or download them first."
        )
    if facts.get("size") is None:
        raise InputError(f"The size of {Location(url)} is not known. Download it first.")
    version = facts.get(next(filter(facts.__contains__, _VERSION_KEYS), ""), "")
    if is_web(url):
        name = name.partition("?")[0]
    # A name that is not valid Unicode could not be stored.
    name = name.encode(errors="replace").decode()
    return File(name, url, facts["size"], f"{facts['size']}:{version}")
