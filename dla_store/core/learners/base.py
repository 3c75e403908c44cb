"""What a learner is, and what it is given."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from dla_store.core import FEWEST_KNOWN
from dla_store.core.distances.vectors import among
from dla_store.core.trials.design import Design, Point, Trials

Form = Literal["distances", "points"]
_CELLS_A_TILE = 2_500_000


def of_words(array: np.ndarray, form: Form, words: np.ndarray) -> np.ndarray:
    """The distances between some words, or their points, in the order given."""
    return among(array, words) if form == "distances" else array[words]


def both_ways(first: np.ndarray, second: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The correct words and their rivals: each of two lists against the other, or one in itself."""
    return [(first, second), (second, first)][: 1 if np.array_equal(first, second) else 2]


@dataclass(frozen=True)
class Observations:
    """An array for each word measure and for each feature, with a row for each word.

    Distances have a column for each word that may be known. Any further rows are of new words or
    appearances. Points place the words in a space, and one array of them joins all the measures.
    """

    words: Sequence[np.ndarray]
    looks: Sequence[np.ndarray]
    # What is seen of the known words, if candidates have other photos than they do.
    known: Observations | None = None


class Learner(ABC):
    """Scores are by task, then by "feature", which is each pair of a measure and a feature."""

    needs: ClassVar[Form] = "distances"
    # Raise this when the same arrays come to give other scores, so that no old result is reused.
    version: ClassVar[int] = 1
    most_words: ClassVar[float] = np.inf
    # Whether it learns from the unpaired words and appearances too, unlike the paper's learners.
    uses_unpaired: ClassVar[bool] = False
    # What `tune` gave.
    tuning: Any = None

    def __init__(self, seen: Observations) -> None:
        self.seen = seen

    @classmethod
    def adapted(cls, point: Point, design: Design) -> Point:
        """The point, with trials drawn as this learner needs them."""
        return point

    @classmethod
    def most_known(cls, design: Design, rivals: int) -> int:
        return design.capacity(rivals)

    @classmethod
    def words_a_tile(cls, n_words: int) -> int:
        """The most words to give `score_pairs` on each side."""
        return max(1, _CELLS_A_TILE // n_words)

    @abstractmethod
    def score(self, trials: Trials) -> np.ndarray:
        """Scores by task, feature, candidate and trial. The highest is the answer.

        Identification pairs the first candidate's word with each appearance, and naming pairs its
        appearance with each word. A learner that combines the features itself returns one.
        """

    def score_pairs(
        self, first: np.ndarray, second: np.ndarray, pool: np.ndarray
    ) -> list[np.ndarray]:
        """For each of `both_ways`, `score` for each correct word with each rival in turn.

        The rest of the pool is known.
        """
        is_known = np.bincount(pool, minlength=max(first.max(), second.max()) + 1) > 0
        fewest = is_known.sum() - sum(is_known[side].any() for side in (first, second))
        if fewest > FEWEST_KNOWN:
            return self._score_both_ways(first, second, pool)
        # With two known words, ties are the rule, and sums over the pool would round them apart.
        return [Learner._score_all(self, *way, pool) for way in both_ways(first, second)]

    def _score_both_ways(
        self, first: np.ndarray, second: np.ndarray, pool: np.ndarray
    ) -> list[np.ndarray]:
        """A learner may share work between the two ways."""
        return [self._score_all(*way, pool) for way in both_ways(first, second)]

    def _score_all(self, correct: np.ndarray, rivals: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """A learner may share work among the pairs."""
        pairs = np.stack(np.meshgrid(correct, rivals, indexing="ij"), axis=-1).reshape(-1, 2)
        is_trial = pairs[:, 0] != pairs[:, 1]
        found = self.score(Trials.knowing(pool, pairs[is_trial]))
        scores = np.zeros((*found.shape[:-1], len(pairs)))
        scores[..., is_trial] = found
        return scores

    def score_new(self, words: np.ndarray, looks: np.ndarray, known: np.ndarray) -> np.ndarray:
        """By task, feature, word and appearance: the scores of some that are not known."""
        raise NotImplementedError

    def prepare_to_shuffle(self, design: Design) -> None:  # noqa: B027
        """Do once whatever `shuffled` can reuse."""

    def shuffled(self, order: np.ndarray) -> Self:
        """The learner for whom word i has the appearance of word `order[i]`."""
        learner = copy.copy(self)
        looks = [of_words(look, self.needs, order) for look in self.seen.looks]
        learner.seen = Observations(self.seen.words, looks)
        return learner

    def tune(self, design: Design, point: Point, seed: Sequence[int]) -> Any:
        """Whatever small value the learner needs for one point's trials."""
        return None

    def using(self, tuning: Any) -> Self:
        learner = copy.copy(self)
        learner.tuning = tuning
        return learner
