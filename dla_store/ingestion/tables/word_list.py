"""Word lists: which words a study is about, and what the user knows about them."""

import re
from collections.abc import Iterable, Mapping
from unicodedata import normalize

import numpy as np
import xarray as xr
from rapidfuzz import fuzz, process

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import one_file
from dla_store.ingestion.tables.reader import read_table
from dla_store.labels import identity, label, spelled_alike

_TEXT_COLUMNS = {"folder", "category", "synset"}
_MISSING = re.compile(r"|n/?a|nan|null|none|[-–—.?]|#[a-z/0]+[!?]?", re.IGNORECASE)
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}\b)")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_MAX_WORD_LENGTH = 80


def read_word_list(path: str, headers: Mapping[str, str] = {}) -> xr.Dataset:
    """A dataset with the words, sorted, as its `word` coordinate, and other columns beside it."""
    file = one_file(path)
    table = read_table(file, ["word"], headers)
    rows: dict[str, dict[str, str]] = {}
    for index, number in enumerate(table.row_numbers):
        row = {name: cells[index] for name, cells in table.columns.items()}
        row["word"] = label(row["word"])
        if not row["word"] or len(row["word"]) > _MAX_WORD_LENGTH:
            cause = "a word too long to be one" if row["word"] else "no word"
            raise InputError(f"{file}, row {number}, has {cause}. Correct or remove the row.")
        first = rows.setdefault(identity(row["word"]), row)
        if {**first, "word": ""} != {**row, "word": ""}:
            raise InputError(
                f"{file}, row {number}, lists {row['word']!r} again with other values. Keep one "
                "row. To join two folders, leave `folder` empty and use --homonyms merge."
            )
    if not rows:
        raise InputError(f"{file} lists no words. Give one word a line, or a `word` column.")
    ordered = sorted(rows.values(), key=lambda row: row["word"])
    cells = {name: [row[name] for row in ordered] for name in table.columns}
    words = word_dataset(cells.pop("word"))
    _require_one_decimal_mark(file, [cell for column in cells.values() for cell in column])
    return words.assign_coords(
        {
            n: ("word", typed_column(file, n, column, must_be_numbers=n == "depth"))
            for n, column in cells.items()
        }
    )


def read_words(path: str) -> list[str]:
    """Only the words of a list."""
    words = read_table(one_file(path), ["word"]).columns["word"]
    return list(dict.fromkeys(label(word) for word in words if word))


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
    """The detail of a remark on a word that was not found, or nothing."""
    near = process.extract(word, choices, scorer=fuzz.ratio, limit=3, score_cutoff=75)
    return f"near {', '.join(match for match, *_ in near)}" if near else ""


def _require_one_decimal_mark(file: File, cells: list[str]) -> None:
    """Beside 4,25 the cell 1.200 may well mean twelve hundred."""
    if any(re.fullmatch(r"-?\d+,(\d{1,2}|\d{4,})", cell) for cell in cells):
        for cell in filter(re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?").fullmatch, cells):
            raise InputError(
                f"{file} has decimal commas, and also {cell!r}, where the point could mark "
                "decimals or thousands. Write the numbers with no separators."
            )


def _blank(values: np.ndarray) -> float | str:
    return np.nan if values.dtype.kind == "f" else ""


def typed_column(file: File, name: str, cells: list[str], *, must_be_numbers: bool) -> np.ndarray:
    """Numbers if every filled cell is one, and otherwise text."""
    if name == "category":
        return np.array(spelled_alike(cells), object)
    if name in _TEXT_COLUMNS:
        return np.array(cells, object)
    typed = cells
    cells = [_GROUPING.sub("", normalize("NFKC", cell)).replace("−", "-") for cell in typed]
    filled = [cell for cell in cells if not _MISSING.fullmatch(cell)]
    if odd := [
        cell for cell in filled if not (_NUMBER.fullmatch(cell) or _THOUSANDS.fullmatch(cell))
    ]:
        if must_be_numbers:
            raise InputError(
                f"{file} has {odd[0]!r} as a {name}, and that is no number. Correct it."
            )
        return np.array(typed, object)
    commas = [cell for cell in filled if "," in cell]
    is_decimal = not all(map(_THOUSANDS.fullmatch, commas))
    if commas and not is_decimal and all(_NUMBER.fullmatch(cell) for cell in commas):
        raise InputError(
            f"{file} has {commas[0]!r} in its column {name!r}, where the comma could mark "
            "decimals or thousands. Write the numbers with a decimal point and no separators."
        )
    plain = {cell: cell.replace(",", "." if is_decimal else "") for cell in filled}
    try:
        return np.array([float(plain.get(cell, "nan")) for cell in cells])
    except ValueError:
        raise InputError(f"{file} mixes number formats in its column {name!r}. Use one.") from None
