"""Turns pieces of text into numbered parts, each with its own vocabulary, and then merges those.

Zarr needs an array's length before anything is written, so the parts wait in working files.
"""

import threading
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import groupby
from typing import NamedTuple

import numpy as np

from dla_store.errors import InputError
from dla_store.ingestion.files.ahead import fetched
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text import kernels, tokens
from dla_store.ingestion.text.formats import FORMATS
from dla_store.ingestion.text.formats.base import END_OF_DOCUMENT, NotCorpusError, undecodable
from dla_store.ingestion.text.selection import Segment, format_by_content
from dla_store.settings import Ingest
from dla_store.store.remarks import Remark
from dla_store.store.scratch import Scratch
from dla_store.urls import is_served

# In characters. A word past the limit fills a block, so the file that it ends in is to blame.
_BLOCK = tokens.MAX_TOKEN_LENGTH // 4
_RUNS_A_PART = 8 << 20
_FETCHED = 64 << 20  # bytes that are fetched from a server in one request
# A larger file in a corpus format is more likely the corpus itself than something about it.
_LARGEST_SIDE_FILE = 1 << 20
# Threads that read small files take turns: handing the GIL over for each costs more than its text.
_SMALL_FILE, _READING_SMALL_FILES = 8 << 10, threading.Lock()


class Part(NamedTuple):
    """What is known of a working file without opening it."""

    name: str
    n_tokens: int
    follows_break: bool


class Reading(NamedTuple):
    """What became of a piece of the corpus."""

    parts: list[str]  # the names of its working files
    formats: list[str]  # that of each file that starts in it, if it was read
    skipped: list[Remark]


def number_piece(name: str, segments: list[Segment], settings: Ingest, scratch: Scratch) -> Reading:
    """Save a piece as one part, or as several if it cannot be cut beforehand."""
    is_small = sum(each.stop - each.start for each in segments) < _SMALL_FILE * len(segments)
    with (
        _READING_SMALL_FILES if is_small and not is_served(segments[0].file.url) else nullcontext()
    ):
        return _number(name, segments, settings, scratch)


def _number(name: str, segments: list[Segment], settings: Ingest, scratch: Scratch) -> Reading:
    parts: list[str] = []
    reading = Reading(parts, [], [])
    numbering, runs, held = kernels.Numbering(), [], 0
    for block, table, file in _blocks(segments, settings, reading):
        runs.append(numbering.number(block, table))
        if numbering.longest > tokens.MAX_TOKEN_LENGTH:
            raise InputError(
                f"{file} has a word of over {tokens.MAX_TOKEN_LENGTH:,} bytes, which is the limit. "
                "Put spaces between its words, or leave it out."
            )
        if (held := held + len(runs[-1])) >= _RUNS_A_PART:
            parts.append(_save(f"{name}-{len(parts)}", numbering, runs, scratch))
            numbering, runs, held = kernels.Numbering(), [], 0
    if runs:
        parts.append(_save(f"{name}-{len(parts)}", numbering, runs, scratch))
    return reading


def _blocks(
    segments: list[Segment], settings: Ingest, reading: Reading
) -> Iterator[tuple[bytes, np.ndarray, File]]:
    """UTF-8 in blocks worth a kernel's call, with their byte table and the file they end in."""
    for has_lemmas, alike in groupby(segments, lambda segment: FORMATS[segment.format].has_lemmas):
        table = tokens.SPACED if has_lemmas else tokens.PROSE
        pending: list[str] = []
        size = 0
        run = list(alike)
        for segment, file in zip(run, fetched([each.part for each in run], _FETCHED), strict=True):
            for text in _texts(segment, file, settings, reading):
                pending.append(text)
                if (size := size + len(text)) >= _BLOCK:
                    yield _encoded(pending, settings), table, file
                    pending, size = [], 0
        yield _encoded(pending, settings), table, file


def _texts(segment: Segment, part: File, settings: Ingest, reading: Reading) -> Iterator[str]:
    """The segment's text, from its bytes in `part`. The file is noted as read or as skipped."""
    file, name, starts_file = segment.file, segment.format, segment.start == 0
    try:
        if name == "text":
            name = format_by_content(part if part.size == file.size else file, settings)
        yield from FORMATS[name].read(part, settings)
    except UnicodeError:
        raise undecodable(file, settings) from None
    except NotCorpusError as error:
        if segment.format != "text" and file.size > _LARGEST_SIDE_FILE:
            raise InputError(f"{file} is {error}. Repair that, or leave it out.") from None
        if starts_file:
            reading.skipped.append((file.name, str(error)))
        return
    if starts_file:
        reading.formats.append(name)
    if segment.stop == file.size:
        yield END_OF_DOCUMENT


def _encoded(texts: list[str], settings: Ingest) -> bytes:
    block = "".join(texts).encode(errors="replace")  # JSON can hold half a surrogate pair
    return block.replace(b"\n", b"\n\n") if settings.line_is_document else block


def _save(
    name: str, numbering: kernels.Numbering, blocks: list[np.ndarray], scratch: Scratch
) -> str:
    runs, counts = np.concatenate(blocks), np.zeros(numbering.count, np.int64)
    kernels.tally(runs, counts)
    breaks = np.flatnonzero(runs == kernels.BREAK)
    after_last_break = np.zeros_like(counts)
    kernels.tally(runs[breaks[-1] if len(breaks) else 0 :], after_last_break)
    scratch.save_numbers(name, runs)
    arrays = {"spelled": numbering.spelled(), "counts": counts}
    scratch.save(
        name, arrays | {"tail": after_last_break > 0, "has_break": np.array(len(breaks) > 0)}
    )
    return name


def merge_vocabularies(names: list[str], scratch: Scratch) -> tuple[list[Part], int]:
    """Save the one vocabulary, commonest first, and each part's runs in it. Return its size too."""
    runs, totals = kernels.Numbering(), np.zeros(0, np.int64)
    for name in names:
        spelled, counts = scratch.load(name, "spelled", "counts")
        numbers = runs.number(spelled, tokens.SPACED)
        scratch.save_numbers(f"{name}-runs", numbers)
        totals = np.pad(totals, (0, runs.count - len(totals)))
        totals[numbers] += counts
    offsets, entries = _save_vocabulary(runs.spelled(), totals, scratch)
    parts, follows_break = [], True
    for name in names:
        counts, tail, has_break = scratch.load(name, "counts", "tail", "has_break")
        numbers = scratch.load_numbers(f"{name}-runs")
        lengths = offsets[numbers + 1] - offsets[numbers]
        own = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(offsets[numbers] - own[:-1], lengths) + np.arange(own[-1])
        scratch.save(
            f"{name}-entries", {"offsets": own.astype(np.int32), "entries": entries[places]}
        )
        parts.append(Part(name, int(counts @ lengths), follows_break))
        follows_break = bool((follows_break or has_break) and not lengths[tail].any())
    return parts, int(entries.max(initial=-1)) + 1


def _save_vocabulary(
    runs: np.ndarray, totals: np.ndarray, scratch: Scratch
) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run's entries start, and the entries."""
    numbering = kernels.Numbering(expected=len(totals))
    lines = tokens.entries_of(runs.tobytes().decode()).encode()
    marked = numbering.number(lines.replace(b"\n", b" .\n\n"), tokens.ENTRIES)
    ends = np.flatnonzero(marked == kernels.BREAK)
    offsets, entries = np.append(0, ends - np.arange(len(ends))), marked[marked != kernels.BREAK]
    occurrences = np.bincount(entries, np.repeat(totals, np.diff(offsets))).astype(np.int64)
    order = np.argsort(-occurrences, kind="stable")
    arrays = {"spelled": numbering.spelled(), "order": order, "occurrences": occurrences[order]}
    scratch.save("vocabulary", arrays)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return offsets, ranks[entries]


def load_stream(part: Part, scratch: Scratch) -> tuple[np.ndarray, np.ndarray]:
    """The part's tokens, and which of them open a document."""
    stream, opens = np.empty(part.n_tokens, np.int32), np.zeros(part.n_tokens, bool)
    opens[0] = part.follows_break
    offsets, entries = scratch.load(f"{part.name}-entries", "offsets", "entries")
    kernels.runs_to_tokens(scratch.load_numbers(part.name), offsets, entries, stream, opens)
    return stream, opens


def load_vocabulary(scratch: Scratch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry's form, its format's lemma and its number of occurrences."""
    spelled, order, occurrences = scratch.load("vocabulary", "spelled", "order", "occurrences")
    forms = np.array(spelled.tobytes().decode().split("\n"), object)[order]
    lemmas = np.full(len(forms), "", object)
    if ord(tokens.LEMMA_MARK) in spelled:
        for index, entry in enumerate(forms):
            forms[index], _, lemmas[index] = entry.partition(tokens.LEMMA_MARK)
    return forms, lemmas, occurrences
