"""WikiExtractor's output, with or without its --json. An article is a document."""

import html
import re
from collections.abc import Iterator

from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import (
    END_OF_DOCUMENT,
    END_OF_SENTENCE,
    Format,
    numbered_lines,
)
from dla_store.ingestion.text.formats.jsonl import parsed, text_of
from dla_store.settings import Ingest

# Links and stray tags survive extraction, escaped or not. Only these can lie inside a word.
_INLINE = re.compile(
    r"</?(?:a|abbr|b|big|em|font|i|nowiki|s|small|span|strong|su[bp]|u|wbr)\b[^<>\n]*>", re.I
)
_MARKUP = re.compile(r"</?[a-zA-Z][^<>\n]*>|__[A-Z]+__|\b(?:formula|codice)_\d+\b")


def read(file: File, settings: Ingest) -> Iterator[str]:
    in_article = False
    for number, line in numbered_lines(file, settings):
        if line.startswith(("<doc ", "</doc>")):
            in_article = line.startswith("<doc ")
            yield END_OF_DOCUMENT
        elif not in_article and line.startswith("{"):
            text = text_of(parsed(line, file, number), "text", file, f"line {number}")
            yield from map(_paragraph, text.split("\n"))
            yield END_OF_DOCUMENT
        else:
            yield _paragraph(line)


def _paragraph(line: str) -> str:
    text = html.unescape(html.unescape(line.rstrip()))  # the dump's own escapes are escaped again
    needs_cleaning = "<" in text or "_" in text
    return (_MARKUP.sub(" ", _INLINE.sub("", text)) if needs_cleaning else text) + END_OF_SENTENCE


FORMAT = Format(read, names=r"(.*[-_.])?wiki_\d+", opening=r"<doc id=")
