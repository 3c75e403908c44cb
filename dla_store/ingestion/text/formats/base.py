"""What a corpus format is, and the plumbing that formats share."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from dla_store.errors import InputError, some
from dla_store.ingestion.files.file import LOCAL_BUFFER, File
from dla_store.settings import Ingest

END_OF_DOCUMENT = "\n\n"
END_OF_SENTENCE = " .\n"  # the stop keeps an empty sentence from making a blank line
MAX_RECORD_LENGTH = 64 << 20
_BAD_BYTE, _NOT_ASCII = re.compile(r"[\udc80-\udcff]"), re.compile(r"[^\0-\x7f\udc80-\udcff]")


class NotCorpusError(InputError):
    """The start of a file shows that it holds no corpus text. The message says what it holds."""


@dataclass(frozen=True)
class Format:
    """Reads a file as stretches of text. None may end inside a word or a blank line."""

    read: Callable[[File, Ingest], Iterator[str]]
    # Matches the names of its files, in lower case and without a compression suffix.
    names: str = "(?!)"
    # Matches the start of its files, to catch one that is named as plain text.
    opening: str = "(?!)"
    # Whether its words come with lemmas, through `tokens.tagged`.
    has_lemmas: bool = False


def decoded(
    file: File, settings: Ingest, errors: str = "strict"
) -> AbstractContextManager[IO[str]]:
    """The file as text, without a byte-order mark and with every line end as a line feed."""
    encoding = "utf-8-sig" if settings.encoding == "utf-8" else settings.encoding
    # Setting up a stream costs more than a small file's text.
    if file.content is not None and file.size <= LOCAL_BUFFER and not file.compression:
        return io.StringIO(file.content.decode(encoding, errors), None)
    return _streamed(file, encoding, errors)


@contextmanager
def _streamed(file: File, encoding: str, errors: str) -> Iterator[IO[str]]:
    with file.open() as raw, io.TextIOWrapper(raw, encoding, errors) as text:
        yield text


def undecodable(file: File, settings: Ingest) -> InputError:
    """Says where a file first breaks its encoding, and whether the rest of it keeps to that."""
    place, line, n_bad, n_good = "", 1, 0, 0
    with suppress(UnicodeError), decoded(file, settings, "surrogateescape") as text:
        while not place and (block := text.read(1 << 20)):
            n_good += len(_NOT_ASCII.findall(block))
            if found := _BAD_BYTE.search(block):
                line += block.count("\n", 0, found.start())
                place = f": line {line:,} has the byte 0x{ord(found[0]) & 0xFF:02X}"
                n_bad = len(_BAD_BYTE.findall(block))
            line += block.count("\n")
    advice = (
        "Repair that line: the text around it is UTF-8, which another encoding would garble."
        if settings.encoding == "utf-8" and n_good >= n_bad > 0
        else "Save it as UTF-8 or, if the whole corpus is in one other encoding, name that, as in "
        "--encoding cp1252 or --encoding utf-16."
    )
    return InputError(f"{file} is not {settings.encoding} text{place}. {advice}")


def numbered_lines(file: File, settings: Ingest) -> Iterator[tuple[int, str]]:
    with decoded(file, settings) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_LENGTH), ""), 1):
            if len(line) == MAX_RECORD_LENGTH:
                raise record_too_long(f"{file}, line {number},")
            yield number, line


def no_text_column(column: str, others: Iterable[str]) -> NotCorpusError:
    names = [name for name in others if name != column]
    found = f": it has {some(names)}" if names else ""
    return NotCorpusError(f"without text under --text-column {column}{found}")


def record_too_long(where: str) -> InputError:
    return InputError(
        f"{where} is over the limit of {MAX_RECORD_LENGTH >> 20} MB a record. Split it."
    )
