"""Reads a table that gives a word and a path for each photo."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

from dla_store.errors import InputError, some
from dla_store.ingestion.files.ahead import ahead
from dla_store.ingestion.files.fetching import FetchError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import one_file
from dla_store.ingestion.photos.folders import PhotoFiles
from dla_store.ingestion.tables.reader import read_table
from dla_store.labels import natural_order, spelled_alike
from dla_store.urls import absolute, is_served, redacted

_WINDOWS_ROOT = re.compile(r"(file:///)?[A-Za-z]:/|//[^/]+/")  # a drive, or a file server
_PATHS_TRIED = 20


def read_photo_table(table_file: File, headers: Mapping[str, str]) -> PhotoFiles:
    """The files of a `word,path` table, under the words as it spells them."""
    table = read_table(table_file, ["word", "path"], headers)
    folder = table_file.url.rpartition("/")[0] or "/"
    words, cells = table.columns["word"], table.columns["path"]
    for number, word, cell in zip(table.row_numbers, words, cells, strict=True):
        if not (word and cell):
            raise InputError(f"{table_file}, row {number}, lacks its word or its path. Fill it in.")
    paths = [cell.replace("\\", "/") for cell in cells]
    moved = _moved_from_windows(paths, folder)
    paths = [moved.get(path, path) for path in paths]
    ordered = sorted(set(paths), key=natural_order)
    files = ahead(lambda path: _look_up(path, folder), ordered, [folder, *ordered])
    words_of_path = defaultdict(list)
    for word, path in zip(spelled_alike(words), paths, strict=True):
        words_of_path[path].append(word)
    found, unserved = PhotoFiles(defaultdict(list)), []
    for path, file in zip(ordered, files, strict=True):
        if file:
            for word in words_of_path[path]:
                found.files[word].append(file)
        elif is_served(_url(path, folder)):
            unserved.append(redacted(path))
        else:  # it is looked for again by every ingest
            found.left_out.append((redacted(path), "no such file"))
    if unserved:
        raise FetchError(
            f"{table_file} lists photos that their server does not have just now: "
            f"{some(unserved, 3)}. Run the command again once it does, or remove those rows."
        )
    return found


def _moved_from_windows(paths: Sequence[str], folder: str) -> dict[str, str]:
    """Where Windows paths now lead from the table's folder, if the table was moved with its photos.

    Only folders that all the paths share are taken off, so no photo is mistaken for another.
    """
    tails = {path: path[root.end() :] for path in paths if (root := _WINDOWS_ROOT.match(path))}
    sample = list(tails)[:: len(tails) // _PATHS_TRIED + 1]
    if not tails or any(os.path.isabs(path) and os.path.exists(path) for path in sample):
        return {}
    shared = posixpath.commonpath([f"/{posixpath.dirname(tail)}" for tail in tails.values()])
    cuts = [slash.start() for slash in re.finditer("/", shared.rstrip("/") + "/")]
    for start, cut in ((start, cut) for start in ("", "../") for cut in cuts):
        if any(_look_up(start + tails[path][cut:], folder) for path in sample):
            return {path: start + tail[cut:] for path, tail in tails.items()}
    return {}


def _look_up(path: str, folder: str) -> File | None:
    name = path if "://" in path else posixpath.normpath(path)
    if not name.isascii():  # macOS decomposes accents, in names and in what it pastes
        forms = (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
        name = next((form for form in forms if os.path.exists(absolute(form, folder))), name)
    try:
        return one_file(_url(name, folder))._replace(name=redacted(name))
    except InputError:
        return None


def _url(path: str, folder: str) -> str:
    return f"{folder}/{path}" if "://" in folder and "://" not in path else absolute(path, folder)
