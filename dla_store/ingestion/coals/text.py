"""The stored corpus, or a sample of it, as lemmas and their co-occurrences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.ingestion.coals import counting, kernels
from dla_store.ingestion.coals.counting import Block
from dla_store.ingestion.coals.lexicon import Lexicon, Rows, Rules
from dla_store.ingestion.text.kernels import tally
from dla_store.store.reader import Store

LONGEST_SEGMENT = 1000


@dataclass(frozen=True)
class Source:
    """What a task needs in order to read the corpus as the store's vectors did."""

    corpus: xr.Dataset
    rules: Rules
    listed: Sequence[str]

    @classmethod
    def of(cls, store: Store) -> Source:
        rules = Rules.of(store.attributes("coals")["settings"])
        return cls(store.open("corpus"), rules, store.open("words")["word"].values.tolist())

    def text(self) -> Text:
        return Text(self, Lexicon(self.corpus, self.rules))

    def segments(self) -> np.ndarray:
        """The edges of the documents, long ones cut."""
        opens, size = self.corpus.variables["opens_document"], self.corpus.sizes["position"]
        starts = [
            part.start + np.flatnonzero(opens[part].values)
            for part in spans(size, counting.TOKENS_A_BLOCK)
        ]
        return np.append(cut(np.concatenate(starts), size, LONGEST_SEGMENT), size)


def cut(starts: np.ndarray, end: int, longest: int) -> np.ndarray:
    """Where the pieces start, once each run from one start to the next is cut to length."""
    counts = -(-np.diff(starts, append=end) // longest)
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.asarray(np.repeat(starts, counts) + within * longest)


@dataclass(frozen=True)
class Text:
    source: Source
    lexicon: Lexicon
    # The start and stop of each stretch in the sample, in order. None means the whole corpus.
    edges: np.ndarray | None = None

    def sample(self, segments: np.ndarray, size: int, rng: np.random.Generator) -> Text:
        """Exactly `size` tokens. With one generator, a smaller sample lies within a larger."""
        order = rng.permutation(len(segments) - 1)
        lengths = np.diff(segments)[order]
        taken = np.empty_like(lengths)
        taken[order] = np.clip(size - (np.cumsum(lengths) - lengths), 0, lengths)
        starts = segments[:-1][taken > 0]
        return replace(self, edges=np.column_stack([starts, starts + taken[taken > 0]]).ravel())

    def blocks(self, longest_phrase: int = 1) -> Iterator[Block]:
        corpus = self.source.corpus
        for block in counting.blocks(corpus, slice(0, corpus.sizes["position"]), longest_phrase):
            sampled = block if self.edges is None else _kept(block, self.edges)
            if sampled.stop > sampled.start:
                yield sampled

    @cached_property
    def occurrences(self) -> np.ndarray:
        if self.edges is None:
            return self.lexicon.occurrences
        counts = np.zeros_like(self.lexicon.occurrences)
        for block in self.blocks():
            tally(block.tokens[block.start : block.stop], counts)
        return counts

    def rows(self, words: Sequence[str]) -> Rows:
        return self.lexicon.rows(words, among=self.source.listed)

    def counter(self, rows: Rows) -> tuple[list[str], counting.Counter]:
        """This text's contexts, and what counts them for the rows."""
        contexts, context_of = self.lexicon.commonest(self.source.rules.contexts, self.occurrences)
        return contexts, counting.Counter.of(rows, context_of, self.occurrences)

    def vectors(self, rows: Rows) -> Iterator[np.ndarray]:
        """The rows' COALS vectors, a band at a time, with this text's own contexts and totals."""
        counter = self.counter(rows)[1]
        for bands in counter.passes(share=0.25):  # no band is a file here, so small ones are free
            for sums in counter.count(self.blocks(counter.longest_phrase), bands):
                yield kernels.coals(sums.counts, sums.context_total)


def _kept(block: Block, edges: np.ndarray) -> Block:
    """The block's tokens that are in the sample. No window crosses a gap."""
    size = len(block.tokens)
    first, last = np.searchsorted(edges, [block.offset, block.offset + size], "right")
    runs = np.diff(edges[first:last] - block.offset, prepend=0, append=size)
    keep = np.repeat(np.arange(first, last + 1) % 2 == 1, runs)
    opens = block.opens.copy()
    opens[1:] |= ~keep[:-1]
    start, stop = (np.count_nonzero(keep[:end]) for end in (block.start, block.stop))
    return Block(block.tokens[keep], opens[keep], int(start), int(stop), block.offset)
