"""Measures of WordNet's noun senses. Two words are as close as their closest senses."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dla_store.core.distances.tiles import Distances
from dla_store.ingestion.wordnet import database as wordnet
from dla_store.stored.measures.base import Measured, StoredMeasure


class WordNetMeasure(StoredMeasure):
    """WordNet is read by the caller, so no worker needs it."""

    @staticmethod
    @abstractmethod
    def of_senses(wordnet: Any, senses: list[list[Any]]) -> Distances:
        """The distances between words that have these senses."""

    def _path(self) -> str:
        found = wordnet.wordnet_for(self.store, self.wordnet)
        return wordnet.required(found, f"The measure {self.name} ({self.title})")

    def resources(self, stored: Mapping[str, Any]) -> Mapping[str, Any]:
        return stored if stored and not self.wordnet else wordnet.edition(self._path())

    def measure(self, words: Sequence[str]) -> Measured:
        reader = wordnet.open_wordnet(self._path())
        senses = dict(
            zip(words, wordnet.senses_of(reader, self.store.open("words"), words), strict=True)
        )
        nouns = [word for word in words if senses[word]]
        left_out = [(word, "no noun in WordNet") for word in words if not senses[word]]
        return Measured(nouns, self.of_senses(reader, [senses[word] for word in nouns]), left_out)


@dataclass(frozen=True)
class ClosestSenses:
    """Senses are numbered word by word."""

    between_senses: Distances
    edges: np.ndarray

    @classmethod
    def of(cls, senses: Sequence[Sequence[Any]], between_senses: Distances) -> ClosestSenses:
        return cls(between_senses, np.cumsum([0, *map(len, senses)]))

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        top, side = (self.edges[words.start : words.stop + 1] for words in (rows, columns))
        block = self.between_senses(slice(top[0], top[-1]), slice(side[0], side[-1]))
        by_word = np.minimum.reduceat(block, top[:-1] - top[0], axis=0)
        return np.asarray(np.minimum.reduceat(by_word, side[:-1] - side[0], axis=1))
