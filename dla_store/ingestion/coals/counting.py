"""Scans stretches of the stored stream, a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.ingestion.coals import kernels

TOKENS_A_BLOCK = 1 << 22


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


def count(
    stream: Iterator[Block],
    patterns: kernels.Patterns,
    context_of: np.ndarray,
    shape: tuple[int, int],
    *,
    with_totals: bool = True,
) -> Counts:
    counts, frequency = np.zeros(shape, np.int64), np.zeros(shape[0], np.int64)
    weights = np.zeros(len(context_of), np.int64)
    for block in stream:
        found = block.find(patterns)
        kernels.add_counts(block.tokens, block.opens, found, context_of, counts)
        frequency += np.bincount(found[:, 2], minlength=shape[0])
        if with_totals:
            kernels.add_window_weights(block.tokens, block.opens, block.start, block.stop, weights)
    totals = np.zeros(shape[1], np.int64)
    is_context = context_of != kernels.NO_CONTEXT
    np.add.at(totals, context_of[is_context], weights[is_context])
    return Counts(counts, frequency, totals)
