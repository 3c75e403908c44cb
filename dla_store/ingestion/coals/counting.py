"""Counts co-occurrences in the stored stream, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.ingestion.coals import kernels
from dla_store.ingestion.coals.lexicon import Rows

TOKENS_A_BLOCK = 1 << 22
# Of 8 bytes each: a band is an array by row and context, and a pass holds `kernels.Windows`.
CELLS_A_BAND, CELLS_A_PASS = 14_000_000, 24_000_000


@dataclass(frozen=True)
class Block:
    """Tokens `start` to `stop`, with enough on both sides for any window or phrase."""

    tokens: np.ndarray
    opens: np.ndarray
    start: int
    stop: int
    offset: int  # the position in the stream of tokens[0]

    def find(self, patterns: kernels.Patterns) -> np.ndarray:
        return kernels.find_words(self.tokens, self.opens, self.start, self.stop, patterns)


def blocks(corpus: xr.Dataset, stretch: slice, longest_phrase: int = 1) -> Iterator[Block]:
    margin = kernels.WINDOW + longest_phrase
    for span in spans(stretch.stop - stretch.start, TOKENS_A_BLOCK):
        start, stop = stretch.start + span.start, stretch.start + span.stop
        wide = slice(max(0, start - margin), stop + margin)
        tokens, opens = (
            corpus.variables[name][wide].values for name in ("token", "opens_document")
        )
        yield Block(tokens, opens, start - wide.start, stop - wide.start, wide.start)


class Counts(NamedTuple):
    """Sums over part of the stream, which add up to those of the whole."""

    counts: np.ndarray
    frequency: np.ndarray
    context_total: np.ndarray


@dataclass(frozen=True)
class Counter:
    """Counts the contexts of some words, with as many of them in one pass as memory allows."""

    rows: np.ndarray  # by pattern: the row that it counts for
    entries: np.ndarray  # by pattern and place
    context_of: np.ndarray  # by entry
    room: np.ndarray  # by row: the cells that it needs while it is counted

    @classmethod
    def of(cls, rows: Rows, context_of: np.ndarray, occurrences: np.ndarray) -> Counter:
        most = np.bincount(rows.rows, occurrences[rows.entries[:, 0]], len(rows.words))
        room = np.minimum(2 * kernels.WINDOW * most.astype(np.int64), _width(context_of))
        return cls(rows.rows, rows.entries, context_of, room)

    @property
    def longest_phrase(self) -> int:
        return int(self.entries.shape[1])

    def passes(self, share: float = 1) -> list[list[slice]]:
        """The bands of rows that each pass counts. A band has this share of the usual rows."""
        passes: list[list[slice]] = []
        size = max(1, int(share * CELLS_A_BAND) // _width(self.context_of))
        for band in spans(len(self.room), size):
            if not passes or self.room[passes[-1][0].start : band.stop].sum() > CELLS_A_PASS:
                passes.append([])
            passes[-1].append(band)
        return passes

    def count(self, stream: Iterator[Block], bands: list[slice]) -> Iterator[Counts]:
        """One pass over the stream, and then the counts of each band."""
        rows, width = slice(bands[0].start, bands[-1].stop), _width(self.context_of)
        patterns = Rows([], self.rows, self.entries).patterns(rows, len(self.context_of))
        starts = np.concatenate([[0], np.cumsum(self.room[rows])])
        frequency, used = np.zeros((2, len(starts) - 1), np.int64)
        windows = kernels.Windows(np.zeros(starts[-1], np.int64), starts, used, width)
        weights = np.zeros(len(self.context_of), np.int64)
        for block in stream:
            found = block.find(patterns)
            kernels.add_counts(block.tokens, block.opens, found, self.context_of, windows)
            kernels.add_window_weights(block.tokens, block.opens, block.start, block.stop, weights)
            frequency += np.bincount(found[:, 2], minlength=len(frequency))
        totals, is_context = np.zeros(width, np.int64), self.context_of != kernels.NO_CONTEXT
        np.add.at(totals, self.context_of[is_context], weights[is_context])
        for band in bands:
            first = band.start - rows.start
            counts = np.zeros((band.stop - band.start, width), np.int64)
            kernels.fill_counts(windows, first, counts)
            yield Counts(counts, frequency[first : first + len(counts)], totals)


def _width(context_of: np.ndarray) -> int:
    return int(context_of.max(initial=0)) + 1
