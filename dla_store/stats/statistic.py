"""What is measured on a study, whether that is the real one, a replicate or a permutation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dla_store.trials import scoring
from dla_store.trials.design import TASKS, Design, Point
from dla_store.trials.matrices import Matrices
from dla_store.trials.system import System


@dataclass(frozen=True)
class Sample:
    """The matrices are over the words that have a copy or more."""

    matrices: Matrices
    copies: np.ndarray
    seed: Sequence[int]
    # Whether trials that are all run are resampled too.
    reweigh: bool = False


# Its first axis is by system. NaN means that the sample is too small to say.
Statistic = Callable[[Sample], np.ndarray]


@dataclass(frozen=True)
class Scores:
    """Each word's credit for each task, and then its weight, by system and point."""

    systems: Sequence[System]
    design: Design
    points: Sequence[Point]

    def __call__(self, sample: Sample) -> np.ndarray:
        design, is_drawn = self.design.resampled(sample.copies), sample.copies > 0
        scores = np.zeros((len(self.systems), len(self.points), len(TASKS) + 1, len(is_drawn)))
        usable = [
            i for i, point in enumerate(self.points) if not design.is_degenerate(point.rivals)
        ]
        for system, own in zip(self.systems, scores, strict=True):
            learner = system.learner(sample.matrices)
            for i in usable:
                point = self.points[i]
                found = scoring.outcome(learner, design, point, sample.seed, reweigh=sample.reweigh)
                own[i][:, is_drawn] = np.vstack([found.credit, found.weight])
        return scores


class Accuracy(Scores):
    """By system, point and task."""

    def __call__(self, sample: Sample) -> np.ndarray:
        return accuracy_of(super().__call__(sample))


def accuracy_of(scores: np.ndarray) -> np.ndarray:
    totals = scores.sum(axis=-1)
    return ratio(totals[..., :-1], totals[..., -1:])


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))
