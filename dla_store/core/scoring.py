"""Runs a point's trials, in batches whose bounds and seeds depend on nothing but the point."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from dla_store.core.learners.base import Learner, both_ways
from dla_store.core.tasks import spans
from dla_store.core.trials import kernels
from dla_store.core.trials.design import TASKS, Design, Point

WORDS_A_TILE = 1024
_KNOWN_A_BATCH = 1 << 20
_TRIALS_A_BATCH = (256, 16_384)


@dataclass(frozen=True)
class WordScores:
    """The weight of the trials in which each word was correct, and the credit that they earned."""

    credit: np.ndarray  # by task and word
    weight: np.ndarray  # by word

    def __add__(self, other: WordScores) -> WordScores:
        return WordScores(self.credit + other.credit, self.weight + other.weight)

    def stacked(self) -> np.ndarray:
        """A row for each task's credit, and then one for the weight."""
        return np.vstack([self.credit, self.weight])

    @property
    def accuracy(self) -> np.ndarray:
        """By task."""
        return np.asarray(self.credit.sum(axis=1) / self.weight.sum())


@dataclass(frozen=True)
class SampledTrials:
    """Some of a point's trials, drawn at random."""

    design: Design
    point: Point
    seed: Sequence[int]
    numbers: slice

    def scored(self, learner: Learner) -> tuple[np.ndarray, np.ndarray]:
        """The candidates by trial, and the learner's scores."""
        point, numbers = self.point, self.numbers
        seeds = np.random.SeedSequence(
            self.seed, spawn_key=(point.known, point.rivals, numbers.start)
        )
        trials = self.design.draw(point, numbers.stop - numbers.start, seeds)
        return trials.candidates, learner.score(trials)

    def tally(self, learner: Learner) -> WordScores:
        candidates, scores = self.scored(learner)
        correct, size = candidates[:, 0], self.design.n_words
        credit = [np.bincount(correct, earned, size) for earned in kernels.credit(scores)]
        return WordScores(np.array(credit), np.bincount(correct, minlength=size))


@dataclass(frozen=True)
class AllPairs:
    """Two tiles of words against each other, or one in itself, with all known that may be."""

    design: Design
    first: np.ndarray
    second: np.ndarray
    # If given, the trials are resampled by weighing each at random. There is a seed for each way.
    seeds: Sequence[Sequence[int]] | None

    def _ways(self, learner: Learner) -> Iterator[tuple[np.ndarray, ...]]:
        """The correct words, their rivals, the learner's scores, and which pairs are trials."""
        design, first, second, pool = self.design, self.first, self.second, self.design.pool
        if not design.bars_only_candidates:
            category = design.known_category
            pool = pool[~np.isin(category[pool], category[[first[0], second[0]]])]
        found = learner.score_pairs(first, second, pool)
        for (correct, rivals), scores in zip(both_ways(first, second), found, strict=True):
            yield correct, rivals, scores, correct[:, None] != rivals

    def scored(self, learner: Learner) -> tuple[np.ndarray, np.ndarray]:
        candidates, found = [], []
        for correct, rivals, scores, meets in self._ways(learner):
            rows, columns = np.nonzero(meets)
            candidates.append(np.column_stack([correct[rows], rivals[columns]]))
            found.append(scores[..., meets.ravel()])
        return np.vstack(candidates), np.ascontiguousarray(np.concatenate(found, axis=-1))

    def tally(self, learner: Learner) -> WordScores:
        design = self.design
        credit, weight = np.zeros((len(TASKS), design.n_words)), np.zeros(design.n_words)
        for way, (correct, rivals, scores, meets) in enumerate(self._ways(learner)):
            earned = np.where(meets, kernels.credit(scores).reshape(-1, *meets.shape), 0)
            repeats = meets * design.copies[correct, None] * design.copies[rivals].astype(float)
            if self.seeds:
                repeats = np.random.default_rng(self.seeds[way]).poisson(repeats).astype(float)
            # Each correct word's rivals share its weight, as they do when trials are drawn.
            credit[:, correct] = np.vecdot(earned, repeats) / design.n_rivals[correct]
            weight[correct] = repeats.sum(axis=1) / design.n_rivals[correct]
        return WordScores(credit, weight)


Batch = SampledTrials | AllPairs


def batches(
    kind: type[Learner], design: Design, point: Point, seed: Sequence[int], *, reweigh: bool = False
) -> list[Batch]:
    """The work of one point. With `reweigh`, exact trials are resampled too."""
    if point.is_exact:
        size = min(WORDS_A_TILE, kind.words_a_tile(design.n_words))
        return [
            AllPairs(design, first, second, [[*seed, i, j], [*seed, j, i]] if reweigh else None)
            for tiles in _tiles(design, size)
            for (i, first), (j, second) in combinations_with_replacement(tiles, 2)
        ]
    size = int(np.clip(_KNOWN_A_BATCH // max(point.known, 8 * point.rivals), *_TRIALS_A_BATCH))
    share = point.trials_a_set
    size = share if kind.uses_unpaired else max(1, size // share) * share
    return [SampledTrials(design, point, seed, numbers) for numbers in spans(point.trials, size)]


def run(learner: Learner, work: Sequence[Batch]) -> WordScores:
    return total([batch.tally(learner) for batch in work])


def total(parts: Sequence[WordScores]) -> WordScores:
    return sum(parts[1:], parts[0])


def word_scores(
    learner: Learner, design: Design, point: Point, seed: Sequence[int], *, reweigh: bool = False
) -> WordScores:
    """Tune the learner for a point, and run all of it."""
    tuned = learner.using(learner.tune(design, point, seed))
    return run(tuned, batches(type(learner), design, point, seed, reweigh=reweigh))


def _tiles(design: Design, size: int) -> list[list[tuple[int, np.ndarray]]]:
    """For each category of rivals, its numbered tiles. A tile's words bar the same known ones."""
    words = np.unique(design.testable(1))
    barring = np.zeros_like(words) if design.bars_only_candidates else design.known_category[words]
    keys = design.rival_category[words].astype(np.int64) * (barring.max() + 1) + barring
    order = np.argsort(keys, kind="stable")
    members = np.split(words[order], np.flatnonzero(np.diff(keys[order])) + 1)
    by_category: dict[int, list[tuple[int, np.ndarray]]] = {}
    for numbered in enumerate(own[tile] for own in members for tile in spans(len(own), size)):
        by_category.setdefault(design.rival_category[numbered[1][0]], []).append(numbered)
    return list(by_category.values())
