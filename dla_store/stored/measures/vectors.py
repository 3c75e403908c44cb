"""The measure of any stored word vectors: the user's own, or a text encoder's."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from dask.delayed import Delayed

from dla_store.core.distances.tiles import Distances
from dla_store.core.measures import Measure, WordVectors, scaled_cosines
from dla_store.core.run import runner
from dla_store.ingestion.models.text_encoder import encode_words
from dla_store.ingestion.tables.word_list import words_of
from dla_store.store.reader import Store
from dla_store.stored.measures.base import Measured, StoredMeasure


class StoredVectors(StoredMeasure):
    """Vectors are scaled over the words in use, so no stored matrix could serve every analysis."""

    method = 2

    def __init__(
        self, store: Store, name: str, wordnet: str | None, hit_counts: str | None
    ) -> None:
        self.title, self.inputs = f"{name} vectors", (f"word_vectors/{name}",)
        super().__init__(store, name, wordnet, hit_counts)

    @cached_property
    def words(self) -> list[str]:  # type: ignore[override]
        return words_of(self.store.open(self.inputs[0]))

    def measure(self, words: Sequence[str]) -> Measured:
        covered = list(filter(set(self.words).__contains__, words))
        return Measured(covered, self.distances(covered, len(covered)))

    def distances(self, words: Sequence[str], n_known: int) -> Delayed:
        vectors = self.store.open(self.inputs[0])["vector"].variable
        return WordVectors(self.name, self.words, self.token, vectors).distances(words, n_known)

    def of_any(
        self, first: Sequence[str], rest: Sequence[str]
    ) -> tuple[list[str], Distances | Delayed]:
        words = [*first, *rest]
        if (vectors := encode_words(self.store, self.inputs[0], words)) is None:
            return Measure.of_any(self, first, rest)
        rows = np.flatnonzero(np.isfinite(vectors).all(axis=1))
        distances = scaled_cosines(self.name, vectors[rows], int((rows < len(first)).sum()))
        return [words[row] for row in rows], runner().share(distances)
