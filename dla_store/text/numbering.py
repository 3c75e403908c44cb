"""Turns pieces of text into numbered parts, each with its own vocabulary, and then merges those.

Zarr needs an array's length before anything is written, so the parts wait in working files.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dla_store.errors import InputError
from dla_store.settings import Ingest
from dla_store.store.scratch import Scratch
from dla_store.text import kernels, tokens
from dla_store.text.formats import FORMATS
from dla_store.text.formats.base import END_OF_DOCUMENT
from dla_store.text.pieces import Segment

_BLOCK = 1 << 18
_RUNS_A_PART = 8 << 20
_OPENINGS = re.compile("|".join(f"(?P<{name}>{known.opening})" for name, known in FORMATS.items()))


@dataclass(frozen=True)
class Part:
    """What is known of a working file without opening it."""

    name: str
    n_tokens: int
    ends_document: bool


def number_piece(
    name: str, segments: list[Segment], settings: Ingest, scratch: Scratch
) -> list[tuple[str, int, bool]]:
    """Save a piece as one part, or as several if it cannot be cut beforehand."""
    parts: list[tuple[str, int, bool]] = []
    numbering, runs, held = kernels.Numbering(), [], 0
    for segment in segments:
        table = tokens.SPACED if FORMATS[segment.format].has_lemmas else tokens.PROSE
        for block in _blocks(segment, settings):
            runs.append(numbering.number(block, table))
            if numbering.longest > tokens.MAX_TOKEN_LENGTH:
                raise InputError(
                    f"{segment.file} has a word of over {tokens.MAX_TOKEN_LENGTH:,} bytes, which "
                    "is the limit. Put spaces between its words, or leave it out."
                )
            if (held := held + len(runs[-1])) >= _RUNS_A_PART:
                parts.append(_save(f"{name}-{len(parts)}", numbering, runs, scratch))
                numbering, runs, held = kernels.Numbering(), [], 0
    if runs:
        parts.append(_save(f"{name}-{len(parts)}", numbering, runs, scratch))
    return parts


def _blocks(segment: Segment, settings: Ingest) -> Iterator[bytes]:
    """The segment's text as UTF-8, in blocks large enough to be worth a kernel's call."""
    check_opening = segment.starts_file and segment.format == "text" and not settings.format
    pending: list[str] = []
    size = 0
    for text in FORMATS[segment.format].read(segment.file, settings):
        if check_opening and text:
            check_opening = False
            if found := _OPENINGS.match(text.lstrip()):
                raise InputError(
                    f"{segment.file} is named as plain text, but starts like {found.lastgroup}. "
                    f"Say which it is, with --format {found.lastgroup} or --format text."
                )
        pending.append(text)
        if (size := size + len(text)) >= _BLOCK // 2:
            yield _encoded(pending, settings)
            pending, size = [], 0
    yield _encoded([*pending, END_OF_DOCUMENT if segment.ends_file else ""], settings)


def _encoded(texts: list[str], settings: Ingest) -> bytes:
    block = "".join(texts).encode(errors="replace")  # JSON can hold half a surrogate pair
    return block.replace(b"\n", b"\n\n") if settings.line_is_document else block


def _save(
    name: str, numbering: kernels.Numbering, blocks: list[np.ndarray], scratch: Scratch
) -> tuple[str, int, bool]:
    runs = np.concatenate(blocks)
    entries_by_run = [tokens.entries_of(run) for run in numbering.runs()]
    lengths = np.fromiter(map(len, entries_by_run), np.int32, len(entries_by_run))
    counts = np.zeros(len(lengths), np.int64)
    kernels.tally(runs, counts)
    occurrences = np.repeat(counts, lengths)
    n_tokens = int(occurrences.sum())
    stream, opens = np.empty(n_tokens, np.int32), np.zeros(n_tokens + 1, bool)
    kernels.runs_to_tokens(runs, np.concatenate([[0], np.cumsum(lengths)]), stream, opens)
    spelled = " ".join(entry for entries in entries_by_run for entry in entries).encode()
    scratch.save(
        name,
        {
            "tokens": stream,
            "openings": np.flatnonzero(opens[:-1]),
            "entries": np.frombuffer(spelled, np.uint8),
            "occurrences": occurrences,
        },
    )
    return name, n_tokens, bool(opens[-1])


def merge_vocabularies(parts: list[Part], scratch: Scratch) -> int:
    """Save the one vocabulary, commonest first, and each part's numbers in it. Return its size."""
    numbering = kernels.Numbering()
    totals = np.zeros(0, np.int64)
    renumberings = []
    for part in parts:
        entries, occurrences = scratch.load(part.name, "entries", "occurrences")
        numbers = numbering.number(entries, tokens.SPACED)
        counted = np.bincount(numbers, occurrences, minlength=len(totals)).astype(np.int64)
        counted[: len(totals)] += totals
        totals = counted
        renumberings.append(numbers)
    order = np.argsort(-totals, kind="stable")
    rank = np.argsort(order).astype(np.int32)
    for part, numbers in zip(parts, renumberings, strict=True):
        scratch.save(f"{part.name}-numbers", {"numbers": rank[numbers]})
    spelled = " ".join(np.array(numbering.runs(), object)[order]).encode()
    entries = np.frombuffer(spelled, np.uint8)
    scratch.save("vocabulary", {"entries": entries, "occurrences": totals[order]})
    return len(totals)


def load_tokens(part: Part, scratch: Scratch) -> np.ndarray:
    (numbers,) = scratch.load(f"{part.name}-numbers", "numbers")
    return numbers[scratch.load(part.name, "tokens")[0]]


def load_openings(part: Part, follows_break: bool, scratch: Scratch) -> np.ndarray:
    opens = np.zeros(part.n_tokens, bool)
    opens[scratch.load(part.name, "openings")[0]] = True
    opens[0] |= follows_break
    return opens


def load_vocabulary(scratch: Scratch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry's form, its format's lemma and its number of occurrences."""
    spelled, occurrences = scratch.load("vocabulary", "entries", "occurrences")
    forms = np.array(spelled.tobytes().decode().split(" "), object)
    lemmas = np.full(len(forms), "", object)
    if ord(tokens.LEMMA_MARK) in spelled:
        for index, entry in enumerate(forms):
            forms[index], _, lemmas[index] = entry.partition(tokens.LEMMA_MARK)
    return forms, lemmas, occurrences
