"""What a corpus format is, and the plumbing that formats share."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.settings import Ingest

END_OF_DOCUMENT = "\n\n"
END_OF_SENTENCE = " .\n"  # the stop keeps an empty sentence from making a blank line
MAX_RECORD_LENGTH = 64 << 20


@dataclass(frozen=True)
class Format:
    """Reads a file as stretches of text. None may end inside a word or a blank line."""

    read: Callable[[File, Ingest], Iterator[str]]
    # Matches the names of its files, in lower case and without a compression suffix.
    names: str
    # Matches the start of its files, to catch one that is named as plain text.
    opening: str = "(?!)"
    # Whether its words come with lemmas, through `tokens.tagged`.
    has_lemmas: bool = False


@contextmanager
def decoded(file: File, settings: Ingest) -> Iterator[IO[str]]:
    """The file as text, without a byte-order mark and with every line end as a line feed."""
    encoding = "utf-8-sig" if settings.encoding == "utf-8" else settings.encoding
    try:
        with file.open() as raw, io.TextIOWrapper(raw, encoding) as text:
            yield text
    except UnicodeError as error:
        raise InputError(
            f"{file} is not {settings.encoding} text ({getattr(error, 'reason', error)}). Name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16, or save it as UTF-8."
        ) from None


def numbered_lines(file: File, settings: Ingest) -> Iterator[tuple[int, str]]:
    with decoded(file, settings) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_LENGTH), ""), 1):
            if len(line) == MAX_RECORD_LENGTH:
                raise record_too_long(f"{file}, line {number},")
            yield number, line


def record_too_long(where: str) -> InputError:
    return InputError(
        f"{where} is over the limit of {MAX_RECORD_LENGTH >> 20} MB a record. Split it."
    )
