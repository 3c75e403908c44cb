"""`ort`: how differently two words are spelled. It is the paper's control."""

from collections.abc import Sequence

from dla_store.core.measures import Spelling
from dla_store.stored.measures.base import Measured, StoredMeasure


class StoredSpelling(StoredMeasure):
    title = "spelling"

    def measure(self, words: Sequence[str]) -> Measured:
        return Measured(list(words), Spelling(words).distances(words, len(words)))
