"""Works out which word each photo stands for."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import xarray as xr

from dla_store.errors import InputError, some
from dla_store.ingestion.files.ahead import ahead
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import is_clutter, one_file
from dla_store.ingestion.photos.decode import SUFFIXES
from dla_store.ingestion.tables.reader import SPREADSHEETS, read_table
from dla_store.ingestion.tables.word_list import near_spellings, words_of
from dla_store.ingestion.wordnet.database import SYNSET_ID, synset_words
from dla_store.labels import identity, label, natural_order, spelled_alike
from dla_store.settings import Ingest
from dla_store.store.remarks import Remark
from dla_store.urls import absolute, redacted

_NUMBERED = re.compile(r"(\D{2,}?) ?([1-9])")
_MOST_SENSES = 5


@dataclass
class Sorted:
    """Each word's files in the order that they are tried, and remarks on the rest."""

    files: dict[str, list[File]] = field(default_factory=dict)
    left_out: list[Remark] = field(default_factory=list)
    noted: list[Remark] = field(default_factory=list)
    # Whether the keys are folders' paths, of which the last part is the word.
    by_path: bool = False


def is_photo(file: File) -> bool:
    return file.name.lower().endswith(SUFFIXES) and not is_clutter(file.name)


def is_table(file: File) -> bool:
    return file.plain_name.endswith((".csv", ".tsv", ".txt", *SPREADSHEETS))


def read_photo_table(table_file: File, headers: Mapping[str, str]) -> Sorted:
    """The files of a `word,path` table, under the words as it spells them."""
    table = read_table(table_file, ["word", "path"], headers)
    folder = table_file.url.rpartition("/")[0] or "/"
    words, paths = table.columns["word"], table.columns["path"]
    for number, word, path in zip(table.row_numbers, words, paths, strict=True):
        if not (word and path):
            raise InputError(f"{table_file}, row {number}, lacks its word or its path. Fill it in.")
    rows = sorted(
        zip(spelled_alike(words), paths, strict=True), key=lambda row: natural_order(row[1])
    )
    looked_up = ahead(lambda row: _look_up(row[1], folder), rows, [folder, *paths])
    found = Sorted(defaultdict(list))
    for (word, _), (name, file) in zip(rows, looked_up, strict=True):
        if file:
            found.files[word].append(file._replace(name=name))
        else:
            found.left_out.append((name, "no such file"))
    return found


def _look_up(path: str, folder: str) -> tuple[str, File | None]:
    """The name of a photo in a table, and its file if there is one."""
    name = posixpath.normpath(path.replace("\\", "/")) if "://" not in path else path
    is_remote = "://" in folder and "://" not in name
    if not name.isascii():  # macOS decomposes accents, in names and in what it pastes
        forms = (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
        name = next((form for form in forms if os.path.exists(absolute(form, folder))), name)
    shown = redacted(name)
    try:
        return shown, one_file(f"{folder}/{name}" if is_remote else absolute(name, folder))
    except InputError:
        return shown.partition("?")[0], None


def by_folder(files: Sequence[File], listed: xr.Dataset | None) -> Sorted:
    """The photos under the name of the folder that stands for their word."""
    found = Sorted(defaultdict(list), by_path=True)
    paths = []
    for file in files:
        if is_photo(file):
            paths.append((file, file.name.split("/")[:-1]))
        elif not is_clutter(file.name):
            found.left_out.append((file.name, "not a photo"))
    level = _word_level([parts for _, parts in paths], _folder_words(listed))
    nested = defaultdict(set)
    for file, parts in paths:
        if len(parts) <= level:
            found.left_out.append((file.name, "in no word's folder"))
            continue
        folder = "/".join(parts[: level + 1])
        found.files[folder].append(file)
        nested[folder].update(parts[level + 1 : level + 2])
    found.noted += [
        (folder, f"its subfolders count as one word: {some(sorted(inner), 3)}")
        for folder, inner in nested.items()
        if len(inner) > 1
    ]
    return found


def _folder_words(listed: xr.Dataset | None) -> dict[str, str]:
    """The listed word that each folder name would stand for."""
    if listed is None:
        return {}
    words = words_of(listed)
    blank = [""] * len(words)
    folders, synsets = (
        listed[c].values.tolist() if c in listed else blank for c in ("folder", "synset")
    )
    names = {synset.lower(): word for word, synset in zip(words, synsets, strict=True) if synset}
    for word, folder in zip(words, folders, strict=True):
        name = identity(folder.replace("\\", "/").strip("/").rpartition("/")[2] or word)
        if names.setdefault(name, word) != word:
            raise InputError(
                f"The word list gives one folder, {name}, to {names[name]} and {word}."
            )
    return names


def _word_level(paths: list[list[str]], known: Mapping[str, str]) -> int:
    """How many folders wrap the words' own."""
    distinct = {tuple(parts) for parts in paths}
    levels = [
        {identity(parts[level]) for parts in distinct if len(parts) > level}
        for level in range(max(map(len, distinct), default=0))
    ]
    matches = [
        sum(name in known or bool(SYNSET_ID.fullmatch(name)) for name in names) for names in levels
    ]
    if any(matches):
        return matches.index(max(matches))
    return next(
        (level for level, names in enumerate(levels) if len(names) > 1), max(len(levels) - 1, 0)
    )


def by_word(folders: Sorted, listed: xr.Dataset | None, settings: Ingest) -> Sorted:
    """The folders' photos under their words' labels."""
    found = Sorted({}, list(folders.left_out), list(folders.noted))
    known = _folder_words(listed)
    names = {k: label(k.rpartition("/")[2] if folders.by_path else k) for k in folders.files}
    unlisted = [name for name in names.values() if identity(name) not in known]
    synsets = [name for name in unlisted if SYNSET_ID.fullmatch(name)]
    aliases = _senses(unlisted, known)
    if synsets and (listed is None or "synset" not in listed):
        aliases |= synset_words(synsets, settings.wordnet)
    groups: dict[str, list[str]] = defaultdict(list)
    spellings = dict(known)
    for folder, name in names.items():
        word = aliases.get(name, name)
        # Beside ImageNet's classes lie folders such as `val/images`, which are no words.
        if (
            listed is None
            and identity(word)
            and (name in synsets or 2 * len(synsets) <= len(names))
        ):
            spellings.setdefault(identity(word), word)
        if identity(word) in spellings:
            groups[spellings[identity(word)]].append(folder)
        else:
            near = near_spellings(name, known.values())
            found.left_out.append(
                (folder, f"a folder without a listed word: {near}".removesuffix(": "))
            )
    for word in sorted(set(known.values()) - set(groups)):
        near = near_spellings(word, unlisted)
        found.left_out.append((word, f"a word without photos: {near}".removesuffix(": ")))
    _settle_homonyms(groups, settings, found)
    found.files = {
        word: [file for folder in groups[word] for file in folders.files[folder]]
        for word in sorted(groups)
    }
    return found


def _senses(names: list[str], known: Mapping[str, str]) -> dict[str, str]:
    """The word behind `bat1` and `bat2`. Longer series, such as `class1` to `class9`, are words."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if numbered := _NUMBERED.fullmatch(name):
            series[numbered[1]][int(numbered[2])] = name
    senses: dict[str, str] = {}
    for stem, members in series.items():
        count = len(members) + (stem in names or identity(stem) in known)
        is_short = 1 < count <= _MOST_SENSES and max(members) <= count
        if is_short and (known or count < len(names)):
            senses |= dict.fromkeys(members.values(), stem)
    return senses


def _settle_homonyms(groups: dict[str, list[str]], settings: Ingest, found: Sorted) -> None:
    shared = {word: folders for word, folders in groups.items() if len(folders) > 1}
    if shared and settings.homonyms is None:
        cases = [f"{word} ({', '.join(folders)})" for word, folders in shared.items()]
        raise InputError(
            f"Several folders stand for one word: {some(cases)}. Choose --homonyms drop, first or "
            "merge, or pick each word's folder in the word list's `folder` column."
        )
    for word, folders in shared.items():
        if settings.homonyms == "merge":
            found.noted.append((word, f"its folders were merged: {', '.join(folders)}"))
            continue
        kept = 1 if settings.homonyms == "first" else 0
        found.left_out += [
            (folder, f"one of several folders for a word: {word}") for folder in folders[kept:]
        ]
        groups[word] = folders[:kept]
        if not kept:
            del groups[word]
