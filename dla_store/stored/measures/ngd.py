"""`ngd`: the normalised Google distance, with the corpus's pages in place of the web's."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dla_store.core.distances.tiles import Distances
from dla_store.ingestion.coals.text import Text, cut
from dla_store.stored.measures.corpus import CorpusMeasure

PAGE = 500
_FEWEST_TOGETHER = 0.5


@dataclass(frozen=True)
class GoogleDistances:
    together: np.ndarray  # pages with both words; the diagonal holds each word's own
    n_pages: float

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        own = np.log(np.diagonal(self.together))
        both = np.log(np.maximum(self.together[rows, columns], _FEWEST_TOGETHER))
        room = np.log(self.n_pages) - np.minimum.outer(own[rows], own[columns])
        excess = np.maximum.outer(own[rows], own[columns]) - both
        return np.asarray(np.maximum(excess, 0) / np.where(room > 0, room, 1))


def _of_text(text: Text, words: list[str]) -> tuple[list[str], Distances]:
    rows = text.rows(words)
    patterns = rows.patterns(slice(0, len(words)), len(text.lexicon.forms))
    together = np.zeros((len(words),) * 2)
    # A block's last page may go on in the next, so it is counted only then.
    n_pages, page_length, on_open_page = 0, 0, np.zeros(0, np.int32)
    for block in text.blocks(rows.entries.shape[1]):
        size = block.stop - block.start
        documents = np.union1d(
            np.flatnonzero(block.opens[block.start : block.stop]), [-page_length]
        )
        starts = cut(documents, size, PAGE)
        found = block.find(patterns)
        pages = np.searchsorted(starts, found[:, 0] - block.start, "right") - 1
        pages = np.concatenate([np.zeros_like(on_open_page), pages])
        hits = np.concatenate([on_open_page, found[:, 2]])
        is_open = pages == len(starts) - 1
        _add_pages(together, pages[~is_open], hits[~is_open])
        n_pages += len(starts) - 1
        page_length, on_open_page = size - starts[-1], hits[is_open]
    _add_pages(together, np.zeros_like(on_open_page), on_open_page)
    seen = np.flatnonzero(np.diagonal(together))
    return [words[row] for row in seen], GoogleDistances(together[np.ix_(seen, seen)], n_pages + 1)


def _add_pages(together: np.ndarray, pages: np.ndarray, words: np.ndarray) -> None:
    shape = (pages.max(initial=0) + 1, len(together))
    holds = sparse.csr_array((np.ones(len(pages), bool), (pages, words)), shape).astype(float)
    pairs = (holds.T @ holds).tocoo()
    together[pairs.coords] += pairs.data


class Pages(CorpusMeasure):
    title, of_text = "normalised Google distance (corpus-based)", staticmethod(_of_text)
