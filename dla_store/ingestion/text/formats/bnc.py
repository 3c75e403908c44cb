"""The BNC XML Edition. A file is a document, and only `w` elements are words."""

from collections.abc import Iterator
from functools import lru_cache
from xml.parsers import expat

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import (
    END_OF_SENTENCE,
    MAX_RECORD_LENGTH,
    Format,
    NotCorpusError,
    record_too_long,
)
from dla_store.ingestion.text.tokens import tagged
from dla_store.settings import Ingest

_NOT_TEXT = {"teiHeader", "unclear"}
_POSSESSIVE = "POS"
_tagged = lru_cache(1 << 16)(tagged)


def read(file: File, settings: Ingest) -> Iterator[str]:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    words: list[str] = []
    letters: list[str] = []
    lemma: str | None = None
    hidden = 0

    def start_root(name: str, _: dict[str, str]) -> None:
        if name != "bncDoc":
            raise NotCorpusError("XML, but no BNC text")
        parser.StartElementHandler = start

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal lemma, hidden
        letters.clear()
        if name == "w":
            is_word = not hidden and attributes.get("c5") != _POSSESSIVE
            lemma = attributes.get("hw", "") if is_word else None
        elif name in _NOT_TEXT:
            hidden += 1

    def end(name: str) -> None:
        nonlocal hidden
        if name == "w":
            if lemma is not None:
                words.append(_tagged("".join(letters), lemma))
        elif name == "s":
            words.append(END_OF_SENTENCE)
        elif name in _NOT_TEXT:
            hidden -= 1

    def refuse_entities(*_: object) -> None:
        raise InputError(f"{file} declares XML entities, which are not expanded. Remove them.")

    parser.StartElementHandler, parser.EndElementHandler = start_root, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = letters.append, refuse_entities
    try:
        with file.open() as stream:
            fed = 0
            while block := stream.read(1 << 18):
                parser.Parse(block)
                fed += len(block)
                if max(fed - parser.CurrentByteIndex, sum(map(len, letters))) > MAX_RECORD_LENGTH:
                    raise record_too_long(f"An element of {file}")
                yield "".join(words)
                words.clear()
            parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InputError(f"{file} is not well-formed XML ({error}). Repair it.") from None
    yield "".join(words)


FORMAT = Format(read, names=r".*\.xml", opening=r"<(\?xml|bncDoc)\b", has_lemmas=True)
