"""What is measured on a study, whether that is the real one, a half, a replicate or a shuffle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from dla_store.core import scoring
from dla_store.core.condition import Arrays, Condition
from dla_store.core.learners.base import Learner
from dla_store.core.resampling import draws
from dla_store.core.resampling.inference import ratio
from dla_store.core.trials.design import TASKS, Design, Point

# With more words than this, a permutation or a half scores only the pairs within groups of words.
MOST_WORDS_UNGROUPED, WORDS_A_GROUP, WORDS_A_GROUP_IN_A_HALF = 300, 30, 100
_SETS_A_PERMUTATION = 4


@dataclass(frozen=True)
class Sample:
    """`copies` is by word of the study, and the arrays are of the words that have one or more."""

    arrays: Arrays
    copies: np.ndarray
    seed: Sequence[int]
    is_half: bool = False
    # Whether trials that are all run are resampled too.
    reweigh: bool = False


# Measures the study in which word i has the appearance of word `order[i]`, with a seed.
OfShuffle = Callable[[np.ndarray, Sequence[int]], np.ndarray]


class Statistic(Protocol):
    """Its first axis is by condition. NaN means that the sample is too small to say."""

    def __call__(self, sample: Sample) -> np.ndarray: ...

    def shuffler(self, arrays: Arrays, seed: int) -> OfShuffle:
        """Does once whatever all the permutations share."""


@dataclass(frozen=True)
class Scores:
    """By condition and point: each word's credit for each task, and then its weight."""

    conditions: Sequence[Condition]
    design: Design
    points: Sequence[Sequence[Point]]  # by condition

    def __call__(self, sample: Sample) -> np.ndarray:
        design, is_drawn = self.design.resampled(sample.copies), sample.copies > 0
        grouped = design
        if sample.is_half:
            grouped = _grouped(design, sample.seed, WORDS_A_GROUP_IN_A_HALF)
        scores = np.zeros((len(self.points), len(self.points[0]), len(TASKS) + 1, len(is_drawn)))
        for condition, points, own in zip(self.conditions, self.points, scores, strict=True):
            learner = condition.learner(sample.arrays)
            points = [_of_half(p, design, condition.kind) if sample.is_half else p for p in points]
            points = [_with_rivals_left(point, design) for point in points]
            found = {}
            for point in dict.fromkeys(points):
                if design.is_degenerate(1 if point.has_all_rivals else point.rivals):
                    continue
                used = grouped if _may_be_grouped(learner, point) else design
                found[point] = scoring.word_scores(
                    learner, used, point, sample.seed, reweigh=sample.reweigh
                )
            for row, point in zip(own, points, strict=True):
                row[:, is_drawn] = found[point].stacked() if point in found else 0
        return self.summary(scores)

    def summary(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def shuffler(self, arrays: Arrays, seed: int) -> OfShuffle:
        learners = [condition.learner(arrays) for condition in self.conditions]
        for learner in learners:
            learner.prepare_to_shuffle(self.design)
        return partial(self._shuffled, learners, _grouped(self.design, [seed], WORDS_A_GROUP))

    def _shuffled(
        self, learners: Sequence[Learner], grouped: Design, order: np.ndarray, seed: Sequence[int]
    ) -> np.ndarray:
        def scored(learner: Learner, point: Point) -> np.ndarray:
            if learner.uses_unpaired:
                point = point._replace(
                    trials=min(point.trials, _SETS_A_PERMUTATION * point.trials_a_set)
                )
            if grouped is not self.design:  # tuning k would then take most of the time
                point = point._replace(k=point.k or round(point.known**0.5))
            design = grouped if _may_be_grouped(learner, point) else self.design
            return scoring.word_scores(learner, design, point, seed).stacked()

        shuffled = (learner.shuffled(order) for learner in learners)
        scores = [
            [scored(own, p) for p in points]
            for own, points in zip(shuffled, self.points, strict=True)
        ]
        return self.summary(np.array(scores))


class Accuracy(Scores):
    """By condition, point and task."""

    def summary(self, scores: np.ndarray) -> np.ndarray:
        return accuracy_of(scores)


def accuracy_of(scores: np.ndarray) -> np.ndarray:
    totals = scores.sum(axis=-1)
    return ratio(totals[..., :-1], totals[..., -1:])


def _may_be_grouped(learner: Learner, point: Point) -> bool:
    return point.is_exact and not learner.uses_unpaired


def _grouped(design: Design, seed: Sequence[int], size: int) -> Design:
    """With many words, the design in which a word's rivals are those of its own random group."""
    if len(design.test) <= MOST_WORDS_UNGROUPED or not design.bars_only_candidates:
        return design
    categories = np.where(design.copies > 0, design.rival_category, -1)
    return replace(design, rival_category=draws.small_groups(seed, categories, size))


def _of_half(point: Point, design: Design, kind: type[Learner]) -> Point:
    """A half has half the trials, and knows no more words than it can."""
    least = 1 if point.has_all_rivals else point.rivals
    known = min(point.known, kind.most_known(design, least))
    is_max = point.is_max or (known == design.capacity(least) and not kind.uses_unpaired)
    return point._replace(known=known, trials=-(-point.trials // 2), is_max=is_max)


def _with_rivals_left(point: Point, design: Design) -> Point:
    """With `--rivals all`, a draw has as many rivals as its own words allow."""
    rivals = design.all_rivals(point.known, point.overlap) if point.has_all_rivals else point.rivals
    return point._replace(rivals=rivals)
