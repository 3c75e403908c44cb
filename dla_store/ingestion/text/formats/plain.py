"""Plain text, in which a blank line ends a document."""

import html
import re
from collections.abc import Iterator
from functools import partial

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats.base import Format, decoded, numbered_lines
from dla_store.settings import Ingest

BLOCK = 1 << 18
MAX_WITHOUT_SPACE = 4 << 20
# A cut where white space ends splits neither a word nor a blank line. Nor may it split a tag.
_FIRST_CUT = re.compile(rb"[ \t\r\n\f\v](?=[^ \t\r\n\f\v])(?![^<>\n]{0,500}>)")
_LAST_CUT = re.compile(r"(?s:.*)[ \t\n\f\v](?=[^ \t\n\f\v])")
TAG = re.compile(r"</?[A-Za-z][\w:.-]*(\s[^<>\n]*)?/?>")


def read(file: File, settings: Ingest) -> Iterator[str]:
    with decoded(file, settings) as text:
        carried = ""
        while block := text.read(BLOCK):
            if "\0" in block:
                raise InputError(
                    f"{file} holds NUL bytes, so it is not {settings.encoding} text. Leave it out, "
                    "or name its encoding, as in --encoding utf-16-le."
                )
            is_last, block = len(block) < BLOCK, carried + block
            if is_last:
                yield block
                return
            cut = found.end() if (found := _LAST_CUT.match(block)) else 0
            yield block[:cut]
            carried = block[cut:]
            if len(carried) > MAX_WITHOUT_SPACE:
                raise _no_words(file)
        yield carried


def next_cut(file: File, offset: int) -> int:
    """The first place from `offset` on where UTF-8 text can be cut."""
    for reach in (1 << 12, MAX_WITHOUT_SPACE):
        stop = min(file.size, offset + reach)
        if found := _FIRST_CUT.search(file.part(offset, stop).read(reach)):
            return offset + found.end()
        if stop == file.size:
            return stop
    raise _no_words(file)


def _no_words(file: File) -> InputError:
    return InputError(
        f"{file} runs for over {MAX_WITHOUT_SPACE >> 20} MB with no gap between words, which is "
        "the limit. Put spaces between its words, or leave it out."
    )


def _without(markup: str) -> Format:
    """Plain text from which some markup is removed."""
    remove = partial(re.compile(markup, re.MULTILINE).sub, "")
    return Format(lambda file, settings: map(remove, read(file, settings)))


def _read_marked_up(file: File, settings: Ingest) -> Iterator[str]:
    """A tag becomes a stop, so that a line of tags alone ends no document."""
    return (html.unescape(TAG.sub(" . ", line)) for _, line in numbered_lines(file, settings))


FORMAT = Format(read, names=r".*\.te?xt|[^.]+")
# `otter/nn` or `otter_NN`. The Penn Treebank's `'s/POS` and `-LRB-/-LRB-` are no words.
TAGGED = _without(r"(?<!\S)'s[/_|]POS\b|(?<!\S)-[LR][RSC]B-|(?<=\S)[/_|][^\s/_|]+(?!\S)")
# A number and a tab before each sentence, as in the Leipzig corpora.
NUMBERED = _without(r"^\d+\t")
# Text between tags, such as `<s>`, `<text id="1">` or `<w NN1>`.
MARKED_UP = Format(_read_marked_up)
