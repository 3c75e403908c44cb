"""Writes tables as CSV that a spreadsheet opens safely, or as Parquet."""

import os
from collections.abc import Callable

import pandas as pd

from dla_store.errors import InputError, needing
from dla_store.store.location import Location

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(table: pd.DataFrame) -> bytes:
    """With a byte-order mark, for Excel's sake, and with no text that it would run as a formula."""
    text = table.select_dtypes(["object", "string"])
    risky = {
        name: {cell: _as_text(cell) for cell in column.unique() if _as_text(cell) is not cell}
        for name, column in text.items()
    }
    safe = table.replace({name: cells for name, cells in risky.items() if cells}).rename(
        columns=_as_text
    )
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def table_writer(path: str) -> Callable[[pd.DataFrame], None]:
    """Checks the file's name now, so that no work is done in vain."""
    file = Location.of(path)
    if file.is_local and not os.path.isdir(os.path.dirname(file.url)):
        raise InputError(f"The folder of {file} does not exist. Make it, or choose another.")
    if not path.lower().endswith((".parquet", ".pq")):
        return lambda table: file.write(as_csv(table))
    with needing("formats", "Writing Parquet"):
        import pyarrow  # noqa: F401
    return lambda table: file.write(table.to_parquet(index=False))
