"""What a trial algorithm is."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from dla_store.trials.design import FEWEST_KNOWN, Design, Point, Trials


@dataclass(frozen=True)
class Study:
    """Float32 distances from each word as a candidate (rows) to each as a known word (columns)."""

    words: np.ndarray
    # For each feature, the variables of its `appearance` dataset that the learner asked for.
    looks: Sequence[dict[str, np.ndarray]]
    # The known words' distances to each other, if candidates are other words or have other photos.
    known: "Study | None" = None


class Learner(ABC):
    """Scores pairings of words with appearances, from each one's distances to the known words."""

    views: ClassVar[tuple[str, ...]] = ("distance",)
    most_words: ClassVar[float] = np.inf
    # The setting that `tuned` chose for each task, if it chose any.
    k: tuple[int, ...] | None = None

    @abstractmethod
    def __init__(self, study: Study) -> None: ...

    @abstractmethod
    def score(self, trials: Trials) -> np.ndarray:
        """Scores by task, feature, candidate and trial. The highest is the answer.

        Identification pairs the first candidate's word with each appearance, and naming pairs its
        appearance with each word. A learner that combines the features itself returns one.
        """

    def score_pairs(self, correct: np.ndarray, rivals: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """`score` for each correct word with each rival in turn, knowing the rest of the pool."""
        fewest = len(np.unique(pool)) - sum(np.isin(side, pool).any() for side in (correct, rivals))
        # With two known words, ties are the rule, and sums over the pool would round them apart.
        learner = type(self) if fewest > FEWEST_KNOWN else Learner
        return learner._score_all(self, correct, rivals, pool)

    def _score_all(self, correct: np.ndarray, rivals: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """A learner may share work among the pairs."""
        pairs = np.stack(np.meshgrid(correct, rivals, indexing="ij"), axis=-1).reshape(-1, 2)
        return self.score(Trials.knowing(pool, pairs))

    def tuned(self, design: Design, point: Point, seed: Sequence[int]) -> Self:
        """The learner with whatever it tunes chosen, on trials of its own."""
        return self

    def with_k(self, k: tuple[int, ...] | None) -> Self:
        learner = copy.copy(self)
        learner.k = k
        return learner

    def trials_a_set(self, point: Point) -> int:
        """How many trials may know the same words, if each set is costly to prepare."""
        return 1
