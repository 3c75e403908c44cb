"""`ort`: how differently two words are spelled. It is the paper's control."""

from functools import partial

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dla_store.distance.measures.base import Measure, Measured


def _distances(words: list[str], rows: slice, columns: slice) -> np.ndarray:
    """These weights give twice the mean length less the Needleman-Wunsch score."""
    costs = process.cdist(
        words[rows],
        words[columns],
        scorer=Levenshtein.distance,
        scorer_kwargs={"weights": (3, 3, 4)},
    )
    return np.asarray(costs / 2)


MEASURE = Measure("spelling", (), lambda _, words, __: Measured(words, partial(_distances, words)))
