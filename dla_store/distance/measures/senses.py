"""Turns distances between senses into distances between words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dla_store.distance.graphs import Distances


@dataclass(frozen=True)
class ClosestSenses:
    """Senses are numbered word by word."""

    between_senses: Distances
    edges: np.ndarray

    @classmethod
    def of(cls, senses: Sequence[Sequence[Any]], between_senses: Distances) -> "ClosestSenses":
        return cls(between_senses, np.cumsum([0, *map(len, senses)]))

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        top, side = (self.edges[words.start : words.stop + 1] for words in (rows, columns))
        block = self.between_senses(slice(top[0], top[-1]), slice(side[0], side[-1]))
        by_word = np.minimum.reduceat(block, top[:-1] - top[0], axis=0)
        return np.asarray(np.minimum.reduceat(by_word, side[:-1] - side[0], axis=1))
