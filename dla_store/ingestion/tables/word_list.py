"""Word lists: which words a study is about, and what the user knows about them."""

import logging
import re
from collections.abc import Iterable, Mapping

import numpy as np
import xarray as xr
from rapidfuzz import fuzz, process

from dla_store.errors import InputError, some, suggestion
from dla_store.ingestion.files.listing import one_file
from dla_store.ingestion.tables.numbers import holds_numbers, read_numbers
from dla_store.ingestion.tables.reader import Table, read_table
from dla_store.ingestion.tables.rows import is_table
from dla_store.labels import column_name, identity, label, spelled_alike

log = logging.getLogger(__name__)

_TEXT_COLUMNS = ("word", "folder", "category", "synset")
# How R, pandas, databases and Excel write an empty cell of text.
_MISSING = re.compile(r"NA|N/A|n/a|<NA>|NaN|NULL|#N/A|[-–—]")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|median|sd)\W*")
_LIST_SEPARATOR = re.compile(r"[,;|](?![^(]*\))")
_MAX_WORD_LENGTH = 80
# By --homonyms: how many of a word's rows are kept, and how to say so.
_SETTLING = {
    "drop": (0, "are left out"),
    "first": (1, "take the first"),
    "merge": (None, "have them merged"),
}


def read_word_list(
    path: str, headers: Mapping[str, str] = {}, homonyms: str | None = None
) -> xr.Dataset:
    """A dataset with the words, sorted, as its `word` coordinate, and other columns beside it.

    `homonyms` settles a word that has several different rows: drop, first or merge. If each row
    has its own folder, the word plainly has several senses, and drop is the default.
    """
    table = read_table(one_file(path), ["word"], headers)
    words = list(map(label, table.columns["word"]))
    for index, word in enumerate(words):
        if not word or len(word) > _MAX_WORD_LENGTH:
            cause = "a word too long to be one" if word else "no word"
            raise InputError(f"{table.place(index)} has {cause}. Correct or remove the row.")
    columns = {name: _typed(table, name) for name in table.columns if name != "word"}
    has_numbers = np.isfinite([v for v in columns.values() if v.dtype == float]).any(axis=0)
    for last in np.flatnonzero(has_numbers)[-1:].tolist():
        if _SUMMARY.fullmatch(words[last]):
            raise InputError(
                f"{table.place(last)} has {words[last]!r}, which seems to sum up the rows above. "
                "Remove it or, if it is one of your words, move it up."
            )
    rows = _rows_by_word(table, words, columns, homonyms)
    if not rows:
        raise InputError(f"{table.file} lists no words. Give one word a line, or a `word` column.")
    return tidied(
        word_dataset(rows).assign_coords(
            {name: ("word", _merged(name, values, rows)) for name, values in columns.items()}
        )
    )


def read_words(path: str) -> list[str]:
    """Only the words of a list."""
    words = read_table(one_file(path), ["word"]).columns["word"]
    return list(dict.fromkeys(label(word) for word in words if word))


def require_headers(headers: Mapping[str, str], word_list: str | None, images: str | None) -> None:
    """Refuse a `--columns` entry that fits neither the word list nor the table of photos."""
    unused, seen = dict(headers), []
    photo_table = images if is_table(images or "") else None
    for path, required in ((word_list, ["word"]), (photo_table, ["word", "path"])):
        if path and unused:
            seen.append(table := read_table(one_file(path), required, headers))
            present = set(map(column_name, table.header))
            for ours, theirs in headers.items():
                is_read = path == word_list or column_name(ours) in required
                if is_read and column_name(theirs) in present:
                    unused.pop(ours, None)
    for ours, theirs in unused.items():
        lists = [f"{table.file} has {some(table.header, 40) or 'no header'}" for table in seen]
        raise InputError(
            f"--columns {ours}={theirs} fits no column of a word list, nor the word or path of a "
            f"photo table: {'; '.join(lists) or 'neither was given'}."
            + suggestion(theirs, [cell for table in seen for cell in table.header])
        )


def tidied(words: xr.Dataset) -> xr.Dataset:
    """The list with `NA` as an empty cell, and one category a word. A second call changes nothing.

    A word whose cell names several categories takes the first. `all_categories` keeps the cell.
    """
    columns = {
        str(name): _emptied(column.values.tolist())
        for name, column in words.coords.items()
        if name != "word" and column.dtype != float
    }
    if given := columns.get("category"):
        labels = {c: "" if _MISSING.fullmatch(c.upper()) else label(c) for c in set(given)}
        firsts = {c: _LIST_SEPARATOR.split(c.lstrip(",;| "))[0].strip() for c in labels.values()}
        cells = [labels[cell] for cell in given]
        first = [firsts[cell] for cell in cells]
        columns["category"] = spelled_alike(first)
        if first != cells:
            columns.setdefault("all_categories", spelled_alike(cells))
    return words.assign_coords({n: ("word", np.array(v, object)) for n, v in columns.items()})


def word_dataset(words: Iterable[str]) -> xr.Dataset:
    return xr.Dataset(coords={"word": np.array(list(words), object)})


def words_of(dataset: xr.Dataset | xr.DataArray) -> list[str]:
    return list(dataset["word"].values.tolist())


def columns_of(words: xr.Dataset) -> dict[str, list[str | float | None]]:
    """The other columns as JSON holds them."""
    return {
        str(name): [None if value != value else value for value in column.values.tolist()]
        for name, column in words.coords.items()
        if name != "word"
    }


def with_columns(dataset: xr.Dataset, words: xr.Dataset) -> xr.Dataset:
    """The dataset, with the word list's columns as coordinates wherever their names are free."""
    positions = words.indexes["word"].get_indexer(dataset.indexes["word"])
    free = set(words.coords) - set(dataset.variables) - set(dataset.dims)
    columns = {name: words[name].values for name in words.coords if name in free}
    return dataset.assign_coords(
        {
            name: ("word", np.where(positions >= 0, values[positions], _blank(values)))
            for name, values in columns.items()
        }
    )


def near_spellings(word: str, choices: Iterable[str]) -> str:
    """The choices that are spelled most like a word that was not found, or nothing."""
    near = process.extract(word, choices, scorer=fuzz.ratio, limit=3, score_cutoff=75)
    return f"near {', '.join(dict.fromkeys(match for match, *_ in near))}" if near else ""


def _blank(values: np.ndarray) -> float | str:
    return np.nan if values.dtype.kind == "f" else ""


def _emptied(cells: list[str]) -> list[str]:
    return ["" if _MISSING.fullmatch(cell) else cell for cell in cells]


def _typed(table: Table, name: str) -> np.ndarray:
    if name == "depth" or (name not in _TEXT_COLUMNS and holds_numbers(table, name)):
        return read_numbers(table, name)
    return np.array(_emptied(table.columns[name]), object)


def _rows_by_word(
    table: Table, words: list[str], columns: Mapping[str, np.ndarray], homonyms: str | None
) -> dict[str, list[int]]:
    """The positions of the rows that count for each word, with the words sorted."""
    positions: dict[str, list[int]] = {}
    for index, word in enumerate(words):
        positions.setdefault(identity(word), []).append(index)
    rows = {words[own[0]]: own for own in positions.values()}
    for own in (own for own in rows.values() if len(own) > 1):  # a repeated row counts once
        contents = {tuple(str(values[i]) for values in columns.values()): i for i in own[::-1]}
        own[:] = sorted(contents.values())
    if shared := [word for word, own in rows.items() if len(own) > 1]:
        cases = [
            f"{word} (rows {', '.join(str(table.row_numbers[index]) for index in rows[word])})"
            for word in shared
        ]
        folders = columns.get("folder", np.zeros(len(words)))
        if not homonyms and any(len(set(folders[rows[word]])) < len(rows[word]) for word in shared):
            raise InputError(
                f"{table.file} lists some words again with other values: {some(cases)}. Keep one "
                "row for each, or add --homonyms first (use its first row), drop (leave the word "
                "out) or merge (pool its folders)."
            )
        kept, outcome = _SETTLING[homonyms or "drop"]
        log.warning(
            "Words with several rows %s (--homonyms %s): %s.",
            *(outcome, homonyms or "first or merge would keep them", some(cases, 6)),
        )
        rows |= {word: rows[word][:kept] for word in shared}
    return {word: rows[word] for word in sorted(rows) if rows[word]}


def _merged(name: str, values: np.ndarray, rows: Mapping[str, list[int]]) -> np.ndarray:
    """A value for each word. Merged rows pool their folders, and keep only what they agree on."""
    merged = values[[own[0] for own in rows.values()]]
    for position, (word, own) in enumerate(rows.items()):
        if len(own) > 1 and len(set(values[own])) > 1:
            folders = dict.fromkeys(str(folder or word) for folder in values[own])
            merged[position] = "|".join(folders) if name == "folder" else _blank(values)
    return merged
