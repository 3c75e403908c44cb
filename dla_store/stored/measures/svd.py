"""`svd`: COALS-SVD-800, the vectors projected on the common words' leading singular vectors."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from dla_store.core.distances.tiles import Distances
from dla_store.core.distances.vectors import Cosines
from dla_store.ingestion.coals.text import Text
from dla_store.stored.measures.corpus import CorpusMeasure
from dla_store.stored.measures.dst import seen_vectors

DIMENSIONS, COMMON_WORDS = 800, 15_000
_SPARE_DIMENSIONS, _ITERATIONS = 100, 3


def _of_text(text: Text, words: list[str]) -> tuple[list[str], Distances]:
    common = text.lexicon.common_rows(COMMON_WORDS, text.occurrences)
    bands = [sparse.csr_array(band) for band in text.vectors(common)]
    seen, vectors = seen_vectors(text, words)
    return seen, Cosines(vectors @ projection(bands) if seen else vectors, centre=True)


def projection(bands: Sequence[sparse.csr_array]) -> np.ndarray:
    """The right singular vectors, each over its value, by seeded subspace iteration."""

    def images(basis: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # The bands are kept sparse, but dense products are much the quicker.
        return ((dense, dense @ basis) for dense in (band.toarray() for band in bands))

    width = bands[0].shape[1]
    shape = (width, min(width, DIMENSIONS + _SPARE_DIMENSIONS))
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(np.asarray(sum(dense.T @ image for dense, image in images(basis))))[0]
    gram = sum(image.T.astype(float) @ image for _, image in images(basis))
    squares, turns = np.linalg.eigh(gram)
    kept = np.flatnonzero(squares > 1e-8 * squares[-1])[-DIMENSIONS:]
    vectors = basis @ turns[:, kept]
    # A correlation depends on each vector's sign, so its largest entry is made positive.
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    return np.asarray(vectors * signs / np.sqrt(squares[kept]), np.float32)


class ReducedCoals(CorpusMeasure):
    title, of_text = "COALS-SVD-800", staticmethod(_of_text)
