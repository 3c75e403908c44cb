"""Small tables as people save them: CSV with any separator, TSV, xlsx, or an item a line."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from dla_store.errors import InputError
from dla_store.inputs.files import File
from dla_store.labels import label

MAX_TABLE_BYTES = 256 << 20
SPREADSHEETS = (".xlsx", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 20

# A row's number in the file, and its cells.
_Row = tuple[int, list[str]]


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
    readings = _readings(file)
    for rows in readings:
        for position, (_, cells) in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
            names = _names(cells, renamed)
            if set(required) <= set(names) and not _is_an_item(rows, position):
                return _table(file, names, rows[position + 1 :])
    if len(required) == 1 and not any(_filled(cells) > 1 for rows in readings for _, cells in rows):
        rows = min(readings, key=lambda rows: sum(len("".join(cells)) for _, cells in rows))
        return Table({required[0]: ["".join(c) for _, c in rows]}, [number for number, _ in rows])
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


def _readings(file: File) -> list[list[_Row]]:
    """The file's non-empty rows, in each way that they could be split, or on each sheet."""
    try:
        if file.plain_name.endswith(SPREADSHEETS):
            content = io.BytesIO(file.read(MAX_TABLE_BYTES))
            book = CalamineWorkbook.from_filelike(content)
            sheets = (book.get_sheet_by_name(n, load_merged_cells=True) for n in book.sheet_names)
            grids = list(filter(None, map(_cells, sheets)))
        else:
            text = re.sub(r"\Asep=.\s*?$", "", read_text(file), flags=re.MULTILINE)
            grids = [
                list(csv.reader(io.StringIO(text, None), delimiter=mark, skipinitialspace=True))
                for mark in _SEPARATORS
            ]
            # The true separator gives the most cells.
            grids.sort(key=lambda grid: -sum(len(row) > 1 for row in grid))
    except (CalamineError, csv.Error) as error:
        raise InputError(f"{file} cannot be read as a table ({error}). Save it again.") from None
    stripped = [[[cell.strip() for cell in row] for row in grid] for grid in grids or [[]]]
    return [[(n, row) for n, row in enumerate(grid, 1) if any(row)] for grid in stripped]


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
