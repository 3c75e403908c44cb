"""The counts of a whole corpus, kept in working files until it is known which words stay."""

from dataclasses import dataclass, fields
from functools import reduce
from operator import add

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.ingestion.coals import kernels
from dla_store.ingestion.coals.counting import Counter, blocks
from dla_store.ingestion.coals.text import Source
from dla_store.ingestion.tables.word_list import near_spellings
from dla_store.store.remarks import Remark
from dla_store.store.scratch import Scratch

TOKENS_A_TASK = 1 << 25
_COMMON_FORMS = 100_000


def prepare(
    source: Source, top_words: int, scratch: Scratch
) -> tuple[list[str], list[str], list[Remark], list[list[tuple[int, int]]]]:
    """Save what counting needs. Return the rows' words, the contexts, any doubts and the passes."""
    text = source.text()
    rows = text.lexicon.rows(source.listed, top_words)
    contexts, counter = text.counter(rows)
    scratch.save("counter", vars(counter))
    passes = [[(band.start, band.stop) for band in bands] for bands in counter.passes()]
    return rows.words, contexts, text.lexicon.homographs(source.listed), passes


@dataclass(frozen=True)
class Tally:
    """A task makes one pass over one stretch of the stream, and saves a file for each band."""

    scratch: Scratch
    passes: list[list[slice]]
    n_contexts: int
    n_tokens: int

    @property
    def bands(self) -> list[slice]:
        return [band for bands in self.passes for band in bands]

    @property
    def stretches(self) -> list[slice]:
        """Equal, and even in number, so that no core is left to finish alone."""
        # With many bands, longer stretches mean fewer partial sums.
        pairs = -(-self.n_tokens // (2 * TOKENS_A_TASK * len(self.bands)))
        return spans(self.n_tokens, -(-self.n_tokens // (2 * pairs)))

    def count(self, corpus: xr.Dataset, bands: list[slice], stretch: slice) -> None:
        counter = Counter(*self.scratch.load("counter", *(field.name for field in fields(Counter))))
        stream = blocks(corpus, stretch, counter.longest_phrase)
        for band, sums in zip(bands, counter.count(stream, bands), strict=True):
            cells = np.flatnonzero(sums.counts != 0)
            sparse = {"cells": cells.astype(np.int32), "values": sums.counts.ravel()[cells]}
            others = {"frequency": sums.frequency, "totals": sums.context_total}
            self.scratch.save(_name(band, stretch), sparse | others)

    def _sum(self, band: slice, key: str) -> np.ndarray:
        return reduce(add, (self.scratch.load(_name(band, s), key)[0] for s in self.stretches))

    def context_total(self) -> np.ndarray:
        return self._sum(self.bands[0], "totals")

    def counts(self, rows: np.ndarray) -> np.ndarray:
        """The counts of some rows, given in ascending order."""
        first, width = int(rows[0]), self.n_contexts
        counts = np.zeros((rows[-1] + 1 - first) * width, np.int64)
        for band in (b for b in self.bands if b.start <= rows[-1] and first < b.stop):
            shift = (first - band.start) * width
            for stretch in self.stretches:
                cells, values = self.scratch.load(_name(band, stretch), "cells", "values")
                inside = slice(*np.searchsorted(cells, [shift, shift + len(counts)]))
                counts[cells[inside] - shift] += values[inside]
        return counts.reshape(-1, width)[rows - first]

    def survey(self, band: slice) -> tuple[list[int], list[bool]]:
        """Each row's frequency, and whether its vector is constant."""
        vectors = kernels.coals(self.counts(np.arange(band.start, band.stop)), self.context_total())
        return self._sum(band, "frequency").tolist(), (np.ptp(vectors, axis=1) == 0).tolist()


def _name(band: slice, stretch: slice) -> str:
    return f"counts-{band.start}-{stretch.start}"


def reasons_to_drop(
    corpus: xr.Dataset, words: list[str], frequency: np.ndarray, min_count: int
) -> list[Remark]:
    """Why each of these words gets no vector."""
    common = corpus.variables["form"][:_COMMON_FORMS].values.tolist() if 0 in frequency else []
    reasons = []
    for word, count in zip(words, frequency.tolist(), strict=True):
        if count == 0:
            reason = f"not in the corpus: {near_spellings(word, common)}".removesuffix(": ")
        elif count < min_count:
            reason = f"too rare for --min-count {min_count}: {count}"
        else:
            reason = "its vector is constant"
        reasons.append((word, reason))
    return reasons
