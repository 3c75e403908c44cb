"""The counts of a whole corpus, kept in working files until it is known which words stay."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.ingestion.coals import counting, kernels
from dla_store.ingestion.coals.lexicon import Lexicon, Rows, Rules
from dla_store.ingestion.tables.word_list import near_spellings
from dla_store.store.remarks import Remark
from dla_store.store.scratch import Scratch

CELLS_A_TASK = 14_000_000
TOKENS_A_TASK = 1 << 25
_COMMON_FORMS = 100_000


def prepare(
    corpus: xr.Dataset, rules: Rules, listed: list[str], top_words: int, scratch: Scratch
) -> tuple[list[str], list[str], list[Remark]]:
    """Save what counting needs. Return the rows' words, the contexts and any doubts."""
    lexicon = Lexicon(corpus, rules)
    contexts, context_of = lexicon.commonest(rules.contexts, lexicon.occurrences)
    rows = lexicon.rows(listed, top_words)
    scratch.save("lexicon", {"rows": rows.rows, "entries": rows.entries, "context_of": context_of})
    return rows.words, contexts, lexicon.homographs(listed)


@dataclass(frozen=True)
class Tally:
    """The work is split into bands of rows, and stretches of the stream."""

    scratch: Scratch
    n_rows: int
    n_contexts: int
    n_tokens: int

    @property
    def bands(self) -> list[slice]:
        return spans(self.n_rows, max(1, CELLS_A_TASK // self.n_contexts))

    @property
    def stretches(self) -> list[slice]:
        """Equal, and even in number, so that no core is left to finish alone."""
        # With many bands there are tasks enough, and longer stretches mean fewer partial sums.
        pairs = -(-self.n_tokens // (2 * TOKENS_A_TASK * len(self.bands)))
        return spans(self.n_tokens, -(-self.n_tokens // (2 * pairs)))

    def count(self, corpus: xr.Dataset, band: slice, stretch: slice) -> None:
        row_of, entries, context_of = self.scratch.load("lexicon", "rows", "entries", "context_of")
        patterns = Rows([], row_of, entries).patterns(band, len(context_of))
        stream = counting.blocks(corpus, stretch, entries.shape[1])
        shape = (band.stop - band.start, self.n_contexts)
        sums = counting.count(stream, patterns, context_of, shape, with_totals=band.start == 0)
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
