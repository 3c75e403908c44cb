"""What a token is."""

import re
import string

import regex

from dla_store.ingestion.text.kernels import byte_table
from dla_store.labels import fold

# Joins a form to the lemma that its corpus format gives it.
LEMMA_MARK = "\x10"
MAX_TOKEN_LENGTH = 1 << 16

# A run of prose holds every byte that could belong to a token. Any other run ends at white space.
_IN_A_TOKEN = f"{string.ascii_letters}{string.digits}'-".encode() + bytes(range(128, 256))
PROSE = byte_table(_IN_A_TOKEN)
ENTRIES = byte_table(_IN_A_TOKEN + LEMMA_MARK.encode())
SPACED = byte_table(LEMMA_MARK.encode() + bytes(range(33, 256)))

_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
_TOKEN = regex.compile(rf"{_LETTERS}(?:['-]{_LETTERS})*")
_NOT_ONE_PLAIN_TOKEN = re.compile(r"^(?![a-z0-9]++(?:-[a-z0-9]++)*+$).+", re.MULTILINE)


def tokenise(text: str) -> list[str]:
    """Runs of letters and digits with inner hyphens and apostrophes, less a possessive 's."""
    return [token.removesuffix("'s") for token in _TOKEN.findall(fold(text))]


def entries_of(runs: str) -> str:
    """For runs on a line each, their vocabulary entries, between spaces."""
    return _NOT_ONE_PLAIN_TOKEN.sub(lambda found: _entries_of(found[0]), runs)


def _entries_of(run: str) -> str:
    """Forms, each with its lemma if the run has one."""
    form, _, lemma = run.partition(LEMMA_MARK)
    forms = tokenise(form)
    if lemma and len(lemmas := tokenise(lemma)) == len(forms):
        return " ".join(f"{a}{LEMMA_MARK}{b}" for a, b in zip(forms, lemmas, strict=True))
    return " ".join(forms)


def tagged(form: str, lemma: str) -> str:
    """How a corpus format hands over a word with its own lemma."""
    return "_".join(f"{form.strip()}{LEMMA_MARK}{lemma}".split()) + " "
