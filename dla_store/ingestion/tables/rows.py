"""Splits a file into rows of cells: CSV with any separator, or the sheets of a workbook."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File, plain_name
from dla_store.urls import redacted

MAX_TABLE_BYTES = 256 << 20
SPREADSHEETS = (".xlsx", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD = 1000
_NO_ROW = re.compile(r"(\Asep=.|^```\w*)[ \t]*$", re.MULTILINE)  # Excel's hint, Markdown's fence
_END = "\x01"  # follows the last line, so it ends up in any cell whose quote is never closed


class Row(NamedTuple):
    number: int
    cells: list[str]


class Split:
    """The rows that are not empty, by one separator or on one sheet. Most are split on demand."""

    def __init__(self, grid: Iterable[list[str]], separator: str = "", quoted: bool = False):
        stripped = (Row(n, list(map(str.strip, row))) for n, row in enumerate(grid, 1))
        self._rest = (row for row in stripped if any(row.cells))
        self.head = list(islice(self._rest, _HEAD))
        self.separator, self.starts_with_quote = separator, quoted
        # The share of the first rows that have several cells.
        self.fit = sum(len(row.cells) > 1 for row in self.head) / max(len(self.head), 1)

    def rows(self, file: File, start: int = 0) -> list[Row]:
        """The rows from a position on. This can be asked once."""
        rows = list(chain(self.head[start:], self._rest))
        for row in rows if self.separator else ():
            if self._has_stray_quote(row, len(rows[0].cells)):
                raise InputError(
                    f'{file}, row {row.number}, opens a quote (") that is not closed in that row, '
                    "and so swallows the rows below. Close or remove it."
                )
        return rows

    def _has_stray_quote(self, row: Row, width: int) -> bool:
        """A cell may hold line breaks, but not lines that are whole rows."""
        text = self.separator.join(row.cells)
        if _END in text or "\n" not in text:
            return _END in text
        lines = list(filter(None, text.split("\n")))
        return len(lines) > 1 and all(line.count(self.separator) >= width - 1 for line in lines)


def is_table(path: str) -> bool:
    return plain_name(redacted(path)).endswith((".csv", ".tsv", ".txt", *SPREADSHEETS))


def read_text(file: File) -> str:
    """A small file that a person saved, in any encoding that Excel or Notepad writes."""
    from charset_normalizer import from_bytes

    # A short list is too little to guess from, so Windows-1252 serves only where Unicode fails.
    matches = from_bytes(file.read(MAX_TABLE_BYTES), cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or re.search("[\x00-\x08]", text := str(match)):
        raise InputError(f"{file} is not text in a known encoding. Save it as UTF-8.")
    return text


def splits(file: File) -> list[Split]:
    """Each sheet, or each way that the text could be split, with the likeliest first."""
    if file.plain_name.endswith(SPREADSHEETS):
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(file.read(MAX_TABLE_BYTES)))
            sheets = (book.get_sheet_by_name(n, load_merged_cells=True) for n in book.sheet_names)
            return list(map(Split, list(filter(None, map(_cells, sheets))) or [[]]))
        except CalamineError as error:
            raise InputError(
                f"{file} is not a readable workbook ({error}). Save it again."
            ) from None
    text = _NO_ROW.sub("", re.sub("\r\n?", "\n", read_text(file)))
    lines = [f"{line}\n" for line in text.split("\n")]
    marks = [" ", ",", *(mark for mark in ";\t|" if mark in text)]
    spaced, *others = (Split(_records(lines, mark), mark, text.startswith('"')) for mark in marks)
    others.sort(key=lambda split: -split.fit)
    # Words hold spaces too, so spaces separate cells only where nothing else does.
    return [*others, spaced] if spaced.fit > 0.5 >= others[0].fit else others


def likeliest_split(file: File) -> Split:
    """The best guess without a header. Where another separator fits too, commas mark decimals."""

    def merit(split: Split) -> tuple[bool, float]:
        return split.fit > 0.5 and split.separator != ",", round(split.fit, 1)

    return max(splits(file), key=merit)


def _records(lines: list[str], separator: str) -> Iterator[list[str]]:
    records = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    try:
        yield from (cells for cells in records if cells != [_END])
    except csv.Error:  # an open quote made a cell longer than the module allows
        yield [_END]


def _cells(sheet: CalamineSheet) -> list[list[str]]:
    """A cell that is merged down several rows holds for each of them."""
    rows = [list(map(_cell_text, row)) for row in sheet.to_python(False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _cell_text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
