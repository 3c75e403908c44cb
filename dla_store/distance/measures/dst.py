"""One less the correlation of the COALS vectors, or the cosine of any other stored vectors."""

from functools import partial

import numpy as np
import xarray as xr

from dla_store.distance.graphs import Distances
from dla_store.distance.measures.base import Measure, Measured
from dla_store.distance.vectors import Cosines
from dla_store.ingestion.coals.text import Text
from dla_store.settings import Measures
from dla_store.store.reader import Store


def _measure(dataset: str, store: Store, listed: list[str], _: Measures) -> Measured:
    vectors = store.open(dataset)
    positions = vectors.indexes["word"].get_indexer(listed)
    words = [word for word, position in zip(listed, positions, strict=True) if position >= 0]
    # The words that are missing were named when the vectors were made.
    return Measured(
        words, Cosines(vectors["vector"].variable, positions[positions >= 0], dataset == "coals")
    )


def of_word_vectors(name: str) -> Measure:
    dataset = f"word_vectors/{name}"
    return Measure(f"{name} vectors", (dataset,), partial(_measure, dataset))


def seen_vectors(text: Text, words: list[str]) -> tuple[list[str], np.ndarray]:
    """The words whose COALS vectors in this text are not constant, and those vectors."""
    vectors = np.concatenate(list(text.vectors(text.rows(words))))
    seen = np.flatnonzero(np.ptp(vectors, axis=1))
    return [words[row] for row in seen], vectors[seen]


def correlations(vectors: np.ndarray) -> Distances:
    return Cosines(xr.Variable(("word", "context"), vectors), np.arange(len(vectors)), centre=True)


def _of_text(text: Text, words: list[str]) -> tuple[list[str], Distances]:
    seen, vectors = seen_vectors(text, words)
    return seen, correlations(vectors)


MEASURE = Measure(
    "distributional (COALS)", ("coals",), partial(_measure, "coals"), of_text=_of_text
)
