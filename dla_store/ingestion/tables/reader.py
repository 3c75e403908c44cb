"""Tables as people, Excel and R save them: finds the header, and names the columns."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from dla_store.errors import InputError, some
from dla_store.ingestion.files.file import File
from dla_store.ingestion.tables.rows import Row, Split, likeliest_split, splits
from dla_store.labels import column_name

log = logging.getLogger(__name__)

_MAX_TITLE_ROWS = 20
# The header of a lone column: R's and pandas's own, or one that a capital sets off from the words.
_AUTOMATIC_HEADER = re.compile(r"x|V1|0|words")
_USUAL_HEADER = re.compile(r"(word|concept|item|label|lemma|name|noun|object|term)s?|stimul(us|i)")

# Takes a row that may be the header, and gives the position of each column by its name.
Naming = Callable[[list[str]], dict[str, int]]


@dataclass(frozen=True)
class Table:
    """Cells as text, by column name, and the row of the file that each came from."""

    file: File
    columns: dict[str, list[str]]
    row_numbers: list[int]
    header: Sequence[str] = ()  # as the file spells it

    def place(self, index: int) -> str:
        """The opening of a message about a row."""
        return f"{self.file}, row {self.row_numbers[index]},"


def read_table(file: File, required: Sequence[str], headers: Mapping[str, str] = {}) -> Table:
    """The rows under the header that has the required columns. `headers` gives their other names.

    A single required column needs no header if it is a bare list, or R's or pandas's row names.
    """
    table = find_table(file, required, lambda cells: _positions(cells, required, headers))
    if table is None and len(required) == 1:
        table = _by_row_names(file, required[0], headers) or _bare_list(file, required[0])
    if table is None:
        rows = likeliest_split(file).head[:_MAX_TITLE_ROWS]
        likeliest = max((list(filter(None, row.cells)) for row in rows), key=len, default=[])
        given = {column_name(ours): theirs for ours, theirs in headers.items()}
        lacking = [
            name for name in required if name not in _positions(likeliest, required, headers)
        ]
        raise InputError(
            f"{file} has no header row with "
            f"{' and '.join(repr(given.get(name, name)) for name in required)}, only "
            f"{some(likeliest, 40) or 'nothing'}. Add one, or name your own header, as in "
            f"--columns {(lacking or required)[0]}=HEADER."
        )
    return table


def find_table(file: File, required: Sequence[str], naming: Naming) -> Table | None:
    """The rows under the first header that has the required columns, if there is one."""
    found = [
        (split, position)
        for split in splits(file)
        for position, row in enumerate(split.head[: _most_titles(split) + 1])
        if set(required) <= set(naming(row.cells)) and not _is_an_item(split.head, position)
    ]
    if not found:
        return None
    split, position = found[0]
    if not split.separator and found[-1][0] is not split:
        log.warning("%s has a table on several sheets. Only the first was read.", file)
    (_, header), *rows = split.rows(file, position)
    if _has_row_names(split, header, rows, required[0]):
        header = ["", *header]
    return _table(file, header, naming(header), rows)


def headless_table(file: File) -> Table:
    """Every row but `#` comments, in columns that are named by their numbers."""
    split = likeliest_split(file)
    start = next((n for n, row in enumerate(split.head) if not row.cells[0].startswith("# ")), 0)
    rows = split.rows(file, start)
    filled = [n for n, cell in enumerate(rows[0].cells if rows else []) if cell]
    blank = [""] * (max(filled, default=-1) + 1)
    return _table(file, blank, {str(n + 1): n for n in filled}, rows)


def _positions(
    cells: list[str], required: Sequence[str], headers: Mapping[str, str]
) -> dict[str, int]:
    own = {name: position for position, name in enumerate(map(column_name, cells)) if name}
    renamed = {
        column_name(ours): own[column_name(theirs)]
        for ours, theirs in headers.items()
        if column_name(theirs) in own
    }
    # A column whose name is given to another makes way for it.
    return renamed | {
        f"original_{name}" if name in renamed else name: position
        for name, position in own.items()
        if position not in renamed.values() or (name in required and name not in renamed)
    }


def _most_titles(split: Split) -> int:
    """Split at spaces, any phrase such as "word game" would look like a header."""
    return 0 if split.separator == " " else _MAX_TITLE_ROWS


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _is_an_item(rows: list[Row], position: int) -> bool:
    """Whether a lone `word` is one more entry of a list, since what is above it is no title."""
    above = ["".join(row.cells) for row in rows[:position]]
    is_alone = _filled(rows[position]) == 1
    return is_alone and bool(above) and all(re.fullmatch(r"[\w'’-]+", text) for text in above[-2:])


def _has_row_names(split: Split, header: list[str], rows: list[Row], key: str) -> bool:
    """Whether each row opens with a name that has no header, as R's write.table leaves it."""
    widths, names = {len(row.cells) for row in rows}, list(map(column_name, header))
    if widths != {len(header) + 1} or not any(row.cells[-1] for row in rows):
        return False
    # The cell without a header could be the last, so there must be more to go by.
    if split.starts_with_quote:
        return key not in names or all(c[0].isdigit() or c[0] in c[1:] for _, c in rows)
    return names[0] == key and all(cells[0].isdigit() for _, cells in rows)


def _by_row_names(file: File, name: str, headers: Mapping[str, str]) -> Table | None:
    """The table whose first column has no header. It holds the items, or numbers a lone column."""
    split = likeliest_split(file)
    if len(split.head) < 2:
        return None
    (_, header), *rows = split.head
    if _has_row_names(split, header, rows, name):
        header = ["", *header]
    if header[0] or not all(row.cells[0] for row in rows):
        return None
    if not rows[0].cells[0].isdigit():
        header = [name, *header[1:]]
    elif len(header) == 2 and _AUTOMATIC_HEADER.fullmatch(header[1]):
        header = ["", name]
    else:
        return None
    return _table(file, header, _positions(header, [name], headers), split.rows(file)[1:])


def _bare_list(file: File, name: str) -> Table | None:
    """An item a row, but for `#` comments, if no separator gives any row two cells."""
    ways = [split for split in splits(file) if split.separator != " "]
    lists = [split.rows(file) for split in ways if all(_filled(row) == 1 for row in split.head)]
    if len(lists) < len(ways) or any(_filled(row) > 1 for rows in lists for row in rows):
        return None
    if ways[0].separator:  # the shortest reading has shed any trailing separators
        lists.sort(key=lambda rows: sum(len("".join(row.cells)) for row in rows))
    elif len(lists) > 1:
        log.warning("%s has several sheets. Only the first was read.", file)
    items = {number: "".join(cells) for number, cells in lists[0] if not cells[0].startswith("# ")}
    if _has_header(list(items.values())):
        log.info("%s starts with %r, which was read as a header.", file, items.pop(min(items)))
    return Table(file, {name: list(items.values())}, list(items))


def _has_header(items: list[str]) -> bool:
    if len(items) < 2 or all(len(item) < 3 for item in items):  # letters may be the very items
        return False
    is_set_off = items[0][0].isupper() and not items[1][0].isupper()
    is_usual = is_set_off and _USUAL_HEADER.fullmatch(items[0].lower())
    return bool(is_usual or _AUTOMATIC_HEADER.fullmatch(items[0]))


def _table(file: File, header: list[str], positions: Mapping[str, int], rows: list[Row]) -> Table:
    names = list(filter(None, map(column_name, header)))
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{file} has two columns named {twice[0]!r}. Rename or remove one.")
    if len(names) > 1:  # files that were joined end to end repeat their header
        rows = [row for row in rows if row.cells != header]
    for number, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"{file}, row {number}, has more cells than the {'header' if names else 'first'}. "
                "Put quotes round a cell that holds the separator"
                + ("." if names else ", and remove any title.")
            )
    columns = {
        name: [cells[position] if position < len(cells) else "" for _, cells in rows]
        for name, position in sorted(positions.items(), key=lambda item: item[1])
    }
    return Table(file, columns, [row.number for row in rows], list(filter(None, header)))
