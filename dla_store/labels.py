"""How a word is spelled as a label, and when two spellings are one word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

_NUMBERS = re.compile(r"0*([0-9]+)")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TYPOGRAPHY = str.maketrans(
    {"\u2019": "'", "\u2018": "'", "\u02bc": "'", "\u2010": "-", "\u2011": "-", "\u00ad": None}
)


def fold(text: str) -> str:
    """Lower-case NFC, with plain apostrophes and hyphens and no soft hyphens."""
    lowered = text.lower()
    if lowered.isascii():
        return lowered
    return unicodedata.normalize("NFC", lowered.translate(_TYPOGRAPHY))


def printable(text: str) -> str:
    """Users' text on one line, without the codes that a terminal would obey."""
    return _CONTROLS.sub(lambda code: " " if code[0] in "\t\r\n" else "?", text)


def label(name: str) -> str:
    """The label of a listed word or photo folder: `Ice_Cream` becomes `ice cream`."""
    return " ".join(fold(name).replace("_", " ").split())


def identity(name: str) -> str:
    """What `Ice_Cream`, `ice cream` and `ice-cream` have in common."""
    return " ".join(fold(name).replace("_", " ").replace("-", " ").split())


def column_name(header: str) -> str:
    """The name that a table's column is stored under: `Concreteness (M)` is `concreteness_m`."""
    return "_".join(re.findall(r"\w+", label(header)))


def spelled_alike(cells: Sequence[str]) -> list[str]:
    """Labels for a column of repeated names, where a slip such as `cat.` joins the usual `cat`."""
    labels = list(map(cache(label), cells))
    counts, usual = Counter(labels), dict[str, str]()
    chosen = {
        own: usual.setdefault(identity(unicodedata.normalize("NFKC", own)).rstrip("."), own)
        for own in sorted(counts, key=lambda own: (-counts[own], len(own), own))
    }
    return [chosen[own] for own in labels]


def natural_order(name: str) -> str:
    """A sort key that puts `2.jpg` before `10.jpg`. Strings sort faster than lists of parts."""
    return f"{_NUMBERS.sub(_by_length, fold(name))}\0\0{name}"


def _by_length(number: re.Match[str]) -> str:
    return f"\0{chr(len(number[1]))}{number[1]}"
