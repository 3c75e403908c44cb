"""Columns of numbers, as spreadsheets and R write them in any locale."""

import logging
import re
from collections.abc import Callable
from itertools import chain
from unicodedata import normalize

import numpy as np

from dla_store.errors import InputError, some
from dla_store.ingestion.tables.reader import Table

log = logging.getLogger(__name__)

_MISSING = re.compile(r"|n/?a|<na>|nan|null|none|[-–—.?]|#[a-z/0]+[!?]?", re.IGNORECASE)
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}\b)")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_COMMA_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_POINT_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_ANY_NUMBER = re.compile(
    "|".join(form.pattern for form in (_NUMBER, _COMMA_THOUSANDS, _POINT_THOUSANDS)), re.IGNORECASE
)

_ALL_ONES = str.maketrans("23456789", "1" * 8)


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(_plain(cell)))


def holds_numbers(table: Table, name: str) -> bool:
    """Whether every filled cell is a number. If most are, a warning names the others."""
    cells = table.columns[name]
    if not (odd := _odd_cells(cells)):
        return True
    if 2 * len(odd) <= len(cells) and sum(map(is_number, cells)) >= len(odd):
        named = [f"row {table.row_numbers[index]} has {cells[index]!r}" for index in odd]
        log.warning(
            "%s has a column of numbers, %r, in which %s. It is kept as text, and cannot be a "
            "predictor until that is corrected.",
            *(table.file, name, some(named, 5)),
        )
    return False


def read_numbers(table: Table, name: str) -> np.ndarray:
    """The column's numbers, with NaN for those that are missing."""
    cells = table.columns[name]
    for index in _odd_cells(cells):
        raise InputError(
            f"{table.place(index)} has {cells[index]!r} in the column {name!r}, and that is no "
            "number. Correct it."
        )
    # 1,520 could be either of two numbers. Its column, or else the table, may show which.
    marks = _decimal_marks(cells)
    if not marks and any("," in cell or "." in cell for cell in cells):
        marks = set(chain(*map(_decimal_marks, table.columns.values())))
    forms = _forms(cells)
    readers = {form: _reader(_plain(form), marks) for form in set(forms)}
    values = []
    for index, (cell, form) in enumerate(zip(cells, forms, strict=True)):
        if (reader := readers[form]) is None:
            raise InputError(
                f"{table.place(index)} has {cell!r} in the column {name!r}, which could have "
                "decimals or thousands. Write the numbers with a decimal point and no separators."
            )
        values.append(reader(_plain(cell)))
    return np.array(values, float)


def _forms(cells: list[str]) -> list[str]:
    """Cells that differ only in their digits from 1 to 9 have one form, which is judged once."""
    return "\0".join(cells).translate(_ALL_ONES).split("\0")[: len(cells)]


def _plain(cell: str) -> str:
    """Without full-width digits, a typeset minus, or the spaces and apostrophes of 1 200."""
    return _GROUPING.sub("", normalize("NFKC", cell)).replace("−", "-")


def _odd_cells(cells: list[str]) -> list[int]:
    forms = _forms(cells)
    odd = {form for form in set(forms) if not (is_number(form) or _MISSING.fullmatch(form))}
    return [index for index, form in enumerate(forms) if form in odd]


def _decimal_marks(cells: list[str]) -> set[str]:
    """The marks that are surely decimal marks in a column of numbers, as in 4.25 or 1,200,000."""
    marks = set()
    for form in map(_plain, set(_forms(cells))):
        if _COMMA_THOUSANDS.fullmatch(form):
            marks |= set() if _NUMBER.fullmatch(form) else {"."}
        elif _POINT_THOUSANDS.fullmatch(form):
            marks |= set() if _NUMBER.fullmatch(form) else {","}
        elif _NUMBER.fullmatch(form):
            marks |= set(form) & set(".,")
        elif not _MISSING.fullmatch(form):
            return set()
    return marks


def _reader(form: str, marks: set[str]) -> Callable[[str], float] | None:
    """What reads numbers of this form, or None if the decimal marks in use leave that in doubt."""
    if _MISSING.fullmatch(form):
        return lambda _: np.nan
    is_in_doubt = bool(_NUMBER.fullmatch(form))
    if _COMMA_THOUSANDS.fullmatch(form):
        if not is_in_doubt or marks == {"."}:
            return lambda cell: float(cell.replace(",", ""))
        if marks != {","}:
            return None
    elif _POINT_THOUSANDS.fullmatch(form):
        if not is_in_doubt:
            return lambda cell: float(cell.replace(".", "").replace(",", "."))
        if "," in marks:
            return None
    return lambda cell: float(cell.replace(",", "."))
