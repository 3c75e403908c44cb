"""Small tables as people save them: CSV with any separator, TSV, xlsx, or an item a line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.labels import label

MAX_TABLE_BYTES = 256 << 20
SPREADSHEETS = (".xlsx", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS, _HEAD = 20, 1000
_NO_ROW = re.compile(r"(\Asep=.|^```\w*)\s*?$", re.MULTILINE)  # Excel's hint, Markdown's fence

# A row's number in the file, and its cells.
_Row = tuple[int, list[str]]
# The first rows that are not empty, and the rest, which are split only if those fit.
_Reading = tuple[list[_Row], Iterator[_Row]]


@dataclass(frozen=True)
class Table:
    """Cells as text, by lower-case header, and the row of the file that each came from."""

    columns: dict[str, list[str]]
    row_numbers: list[int]


def read_text(file: File) -> str:
    """A small file that a person saved, in any encoding that Excel or Notepad writes."""
    content = file.read(MAX_TABLE_BYTES)
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if re.search("[\x00-\x08]", text):
        raise InputError(f"{file} is not text in a known encoding. Save it as UTF-8.")
    return text


def read_table(file: File, required: Sequence[str], headers: Mapping[str, str] = {}) -> Table:
    """The rows under the header that has the required columns. `headers` gives their other names.

    With one required column, a bare list needs no header.
    """
    renamed = {_header(theirs): _header(ours) for ours, theirs in headers.items()}
    try:
        readings = _readings(file)
        for head, rest in readings:
            for position, (_, cells) in enumerate(head[: _MAX_TITLE_ROWS + 1]):
                names = _names(cells, renamed)
                if set(required) <= set(names) and not _is_an_item(head, position):
                    return _table(file, names, [*head[position + 1 :], *rest])
        if len(required) == 1 and (rows := _bare_list(readings)) is not None:
            return Table({required[0]: ["".join(c) for _, c in rows]}, [n for n, _ in rows])
    except (CalamineError, csv.Error) as error:
        raise InputError(f"{file} cannot be read as a table ({error}). Save it again.") from None
    raise InputError(
        f"{file} has no header row with {' and '.join(map(repr, required))}. Add one, or name "
        f"your own header, as in --columns {required[-1]}=HEADER."
    )


def _header(cell: str) -> str:
    return "_".join(re.findall(r"\w+", label(cell)))


def _names(cells: list[str], renamed: Mapping[str, str]) -> list[str]:
    names = [_header(cell) for cell in cells]
    # A column that has been given another's name makes way for it.
    taken = {renamed[name] for name in names if name in renamed}
    return [renamed.get(name, f"original_{name}" if name in taken else name) for name in names]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_an_item(rows: list[_Row], position: int) -> bool:
    """Whether a lone `word` is one more entry of a list, since what is above it is no title."""
    above = ["".join(cells) for _, cells in rows[:position]]
    is_alone = _filled(rows[position][1]) == 1
    return is_alone and bool(above) and all(re.fullmatch(r"[\w'’-]+", text) for text in above[-2:])


def _bare_list(readings: list[_Reading]) -> list[_Row] | None:
    """The rows, if no way of splitting them gives two cells."""
    lists: list[list[_Row]] = []
    for reading in readings:
        lists.append([])
        for row in chain(*reading):
            if _filled(row[1]) > 1:
                return None
            lists[-1].append(row)
    return min(lists, key=lambda rows: sum(len("".join(cells)) for _, cells in rows))


def _readings(file: File) -> list[_Reading]:
    """The file's rows in each way that they could be split, or on each sheet."""
    if file.plain_name.endswith(SPREADSHEETS):
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.read(MAX_TABLE_BYTES)))
        sheets = (book.get_sheet_by_name(n, load_merged_cells=True) for n in book.sheet_names)
        return list(map(_reading, list(filter(None, map(_cells, sheets))) or [[]]))
    text = _NO_ROW.sub("", re.sub("\r\n?", "\n", read_text(file)))
    lines = re.findall(".*\n|.+", text)
    readings = [
        _reading(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in _SEPARATORS
    ]
    # The true separator splits the most rows.
    return sorted(readings, key=lambda reading: -sum(len(cells) > 1 for _, cells in reading[0]))


def _reading(grid: Iterable[list[str]]) -> _Reading:
    stripped = enumerate(([cell.strip() for cell in row] for row in grid), 1)
    rows = (row for row in stripped if any(row[1]))
    return list(islice(rows, _HEAD)), rows


def _cells(sheet: CalamineSheet) -> list[list[str]]:
    """A cell that is merged down several rows holds for each of them."""
    rows = [list(map(_cell_text, row)) for row in sheet.to_python(False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _cell_text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _table(file: File, names: list[str], rows: list[_Row]) -> Table:
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{file} has two columns named {twice[0]!r}. Rename or remove one.")
    for number, cells in rows:
        if any(cells[len(names) :]):
            raise InputError(
                f"{file}, row {number}, has more cells than the header. Put quotes round a cell "
                "that holds the separator."
            )
    columns = {
        name: [cells[index] if index < len(cells) else "" for _, cells in rows]
        for index, name in enumerate(names)
        if name
    }
    return Table(columns, [number for number, _ in rows])
