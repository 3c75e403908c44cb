"""JSON Lines. A record is a document."""

import json
from collections.abc import Iterator

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import END_OF_DOCUMENT, Format, numbered_lines
from dla_store.settings import Ingest


def read(file: File, settings: Ingest) -> Iterator[str]:
    for number, line in numbered_lines(file, settings):
        if not line.isspace():
            yield text_of(line, settings.text_column, file, number) + END_OF_DOCUMENT


def text_of(line: str, column: str, file: File, number: int) -> str:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{file}, line {number}, is not JSON ({error}). Give one object a line."
        ) from None
    if not isinstance(record, dict) or not isinstance(record.get(column, 0), str | None):
        found = f", only {', '.join(record)}" if isinstance(record, dict) else ""
        raise InputError(
            f"{file}, line {number}, has no text under {column!r}{found}. Name it with "
            "--text-column."
        )
    return record[column] or ""


FORMAT = Format(read, names=r".*\.(jsonl|ndjson|json)", opening=r'\{ *"[^"\n]*" *:')
