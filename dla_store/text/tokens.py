"""What a token is."""

import string

import regex

from dla_store.labels import fold
from dla_store.text.kernels import byte_table

# Joins a form to the lemma that its corpus format gives it.
LEMMA_MARK = "\x1f"
MAX_TOKEN_LENGTH = 1 << 16

# A run of prose holds every byte that could belong to a token. Any other run ends at white space.
PROSE = byte_table(f"{string.ascii_letters}{string.digits}'-".encode() + bytes(range(128, 256)))
SPACED = byte_table(LEMMA_MARK.encode() + bytes(range(33, 256)))

_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
_TOKEN = regex.compile(rf"{_LETTERS}(?:['-]{_LETTERS})*")


def tokenise(text: str) -> list[str]:
    """Runs of letters and digits with inner hyphens and apostrophes, less a possessive 's."""
    return [token.removesuffix("'s") for token in _TOKEN.findall(fold(text))]


def entries_of(run: str) -> list[str]:
    """A run's vocabulary entries: forms, each with its lemma if the run gives one."""
    if run.isascii() and run.isalnum():
        return [run]
    form, _, lemma = run.partition(LEMMA_MARK)
    forms = tokenise(form)
    if lemma and len(lemmas := tokenise(lemma)) == len(forms):
        return [f"{form}{LEMMA_MARK}{lemma}" for form, lemma in zip(forms, lemmas, strict=True)]
    return forms


def tagged(form: str, lemma: str) -> str:
    """How a corpus format hands over a word with its own lemma."""
    return "_".join(f"{form.strip()}{LEMMA_MARK}{lemma}".split()) + " "
