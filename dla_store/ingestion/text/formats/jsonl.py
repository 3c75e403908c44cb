"""JSON Lines, or a JSON array. A record is a document."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import (
    END_OF_DOCUMENT,
    MAX_RECORD_LENGTH,
    Format,
    no_text_column,
    numbered_lines,
)
from dla_store.settings import Ingest

_RECORDS_TRIED = 10  # before a file is taken to hold something other than text


def read(file: File, settings: Ingest) -> Iterator[str]:
    column, records = settings.text_column, _records(file, settings)
    opening = list(islice(records, _RECORDS_TRIED))
    if opening and not any(_has_text(record, column) for record, _ in opening):
        first = opening[0][0]
        raise no_text_column(column, first if isinstance(first, dict) else [])
    for record, place in chain(opening, records):
        yield text_of(record, column, file, place) + END_OF_DOCUMENT


def _records(file: File, settings: Ingest) -> Iterator[tuple[Any, str]]:
    """Each record, and where it is."""
    lines, is_first = numbered_lines(file, settings), True
    for number, line in lines:
        if line.isspace():
            continue
        if is_first and (line.lstrip()[0] == "[" or line.rstrip()[-1] != "}"):
            whole = parsed(line + _rest(lines, file), file, number)
            records = whole if isinstance(whole, list) else [whole]
            yield from ((record, f"record {n}") for n, record in enumerate(records, 1))
        else:
            yield parsed(line, file, number), f"line {number}"
        is_first = False


def _rest(lines: Iterator[tuple[int, str]], file: File) -> str:
    rest, size = [], 0
    for _, line in lines:
        if (size := size + len(line)) > MAX_RECORD_LENGTH:
            raise InputError(
                f"{file} is one JSON value, over the limit of {MAX_RECORD_LENGTH >> 20} MB. Save "
                "it as JSON Lines, with one object a line."
            )
        rest.append(line)
    return "".join(rest)


def parsed(text: str, file: File, first_line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file}, line {first_line + getattr(error, 'lineno', 1) - 1}, is not JSON "
            f"({getattr(error, 'msg', error)}). Give one object a line, or one array of objects."
        ) from None


def _has_text(record: Any, column: str) -> bool:
    return isinstance(record, dict) and isinstance(record.get(column, 0), str | None)


def text_of(record: Any, column: str, file: File, place: str) -> str:
    if not _has_text(record, column):
        raise InputError(f"{file}, {place}, has no text under {column!r}. Repair or remove it.")
    return record[column] or ""


FORMAT = Format(read, names=r".*\.(jsonl|ndjson|json)", opening=r'(\[\s*)?\{\s*"[^"\n]*" *:')
