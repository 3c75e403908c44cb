"""A user's learner: a plain function, which is shown nothing that gives the answer away."""

import zlib
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from dla_store.core.distances.vectors import among
from dla_store.core.learners.base import Learner, Observations
from dla_store.core.trials.design import Design, Point, Trials
from dla_store.errors import InputError

# Takes distances by (candidate, known) for words and appearances, then by (known, known) for both.
LearnerFunction = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], ArrayLike]


class FunctionLearner(Learner):
    """Calls the function once for each trial, measure and feature. Its tuning is the seed."""

    def __init__(self, seen: Observations, name: str, function: LearnerFunction) -> None:
        super().__init__(seen)
        self._name, self._function = name, function

    @classmethod
    def adapted(cls, point: Point, design: Design) -> Point:
        return point._replace(is_sampled=design.n_rivals @ design.copies > point.trials)

    @classmethod
    def words_a_tile(cls, n_words: int) -> int:
        return 24

    def tune(self, design: Design, point: Point, seed: Sequence[int]) -> Sequence[int]:
        return seed

    def score(self, trials: Trials) -> np.ndarray:
        n_features = len(self.seen.words) * len(self.seen.looks)
        scores = np.zeros((2, n_features, *trials.candidates.shape[::-1]))
        for pool, run in trials.by_set():
            for trial, own in enumerate(trials.candidates[run], run.start):
                matrices = self._call(own, own, pool[(pool[:, None] != own).all(axis=1)])
                scores[..., trial] = matrices[:, 0], matrices[:, :, 0]
        return scores

    def score_new(self, words: np.ndarray, looks: np.ndarray, known: np.ndarray) -> np.ndarray:
        return np.array([self._call(words, looks, known)] * 2)

    def _call(self, words: np.ndarray, looks: np.ndarray, known: np.ndarray) -> np.ndarray:
        """By feature, word and appearance. The function gets both in shuffled orders."""
        rng = np.random.default_rng([*self.tuning, zlib.crc32(np.append(words, known).tobytes())])
        rows, columns = rng.permutation(len(words)), rng.permutation(len(looks))
        seen, seen_known = self.seen, self.seen.known or self.seen
        pairs = product(
            zip(seen.words, seen_known.words, strict=True),
            zip(seen.looks, seen_known.looks, strict=True),
        )
        scores = np.empty((len(seen.words) * len(seen.looks), len(words), len(looks)))
        for own, ((word, known_word), (look, known_look)) in zip(scores, pairs, strict=True):
            given = (
                word[words[rows, None], known],
                look[looks[columns, None], known],
                among(known_word, known),
                among(known_look, known),
            )
            found = np.asarray(self._function(*(array.astype(float) for array in given)), float)
            if found.shape != own.shape or not np.isfinite(found).all():
                fault = (
                    f"the shape {found.shape}" if found.shape != own.shape else "NaN or infinity"
                )
                raise InputError(
                    f"The learner {self._name} returned {fault}. It must return a finite score for "
                    f"each word (rows) and appearance (columns), which is {own.shape} here."
                )
            own[rows[:, None], columns] = found
        return scores
