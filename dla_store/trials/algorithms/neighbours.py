"""PROXY and FOIL: the known words nearest to, or farthest from, what is given stand in for it."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from dla_store.jit import kernel
from dla_store.trials.algorithms.base import Learner, Study
from dla_store.trials.design import Design, Point, Purpose, Trials
from dla_store.trials.kernels import credit

TUNING_TRIALS = 4096
_K_GRID = np.unique(np.round(np.sqrt(2) ** np.arange(40))).astype(np.int64)


class _Domain:
    """A distance matrix, with each row's columns in the order that they are taken."""

    def __init__(self, distances: np.ndarray, among_known: np.ndarray, farthest: bool) -> None:
        self.distances = distances
        self.order = np.argsort(-distances if farthest else distances, axis=1).astype(np.int32)
        self.deviation = among_known[~np.eye(len(among_known), dtype=bool)].std(dtype=float) or 1.0


class Proxy(Learner):
    """Prefers the candidate nearest to the k known words that are nearest to what is given."""

    farthest: ClassVar[bool] = False
    k: tuple[int, ...] = (1, 1)

    def __init__(self, study: Study) -> None:
        known = study.known or study
        self._words = _Domain(study.words, known.words, self.farthest)
        self._looks = [
            _Domain(ours["distance"], theirs["distance"], self.farthest)
            for ours, theirs in zip(study.looks, known.looks, strict=True)
        ]

    def score(self, trials: Trials) -> np.ndarray:
        return self._scores(trials, np.array(self.k)[:, None])[0]

    def tuned(self, design: Design, point: Point, seed: Sequence[int]) -> Self:
        if point.k:
            return self.with_k((min(point.k, point.known),) * 2)
        seeds = np.random.SeedSequence([*seed, Purpose.TUNING], spawn_key=(point.known,))
        trials = design.draw(point, max(256, TUNING_TRIALS // point.rivals), seeds)
        grid = np.append(_K_GRID[point.known > _K_GRID], point.known)
        earned = [credit(scores).sum(axis=1) for scores in self._scores(trials, [grid, grid])]
        return self.with_k(tuple(grid[np.argmax(earned, axis=0)].tolist()))

    def _scores(self, trials: Trials, ks: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """`score`, for each of the ascending values of k that each task is given."""
        scores = np.empty((2, len(self._looks), len(ks[0]), *trials.candidates.shape[::-1]))
        for feature, look in enumerate(self._looks):
            for task, (given, sought) in enumerate([(self._words, look), (look, self._words)]):
                copies = np.zeros(max(given.distances.shape), np.int32)
                means = scores[task, feature]
                _means(
                    given.order, given.distances, sought.distances, *trials, ks[task], copies, means
                )
                means *= (1 if self.farthest else -1) / sought.deviation
        return np.ascontiguousarray(np.moveaxis(scores, 2, 0))


class Foil(Proxy):
    """Prefers the candidate farthest from the k known words farthest from what is given."""

    farthest = True


@kernel
def _means(
    order: np.ndarray,
    given: np.ndarray,
    sought: np.ndarray,
    candidates: np.ndarray,
    known: np.ndarray,
    sizes: np.ndarray,
    sets: np.ndarray,
    ks: np.ndarray,
    copies: np.ndarray,
    means: np.ndarray,
) -> None:
    """Each candidate's mean distance to the first k known words. Words tied for last share it."""
    taken, before = np.empty(order.shape[1] + 1, np.uint32), np.empty(order.shape[1] + 1, np.int32)
    weights, totals = np.empty(len(taken)), np.empty(candidates.shape[1])
    put_aside = np.empty(candidates.shape[1], np.int32)
    for trial in range(len(candidates)):
        if trial == 0 or sets[trial] != sets[trial - 1]:
            for word in range(len(copies)):
                copies[word] = 0
            for at in range(sizes[sets[trial]]):
                copies[np.uint32(known[sets[trial], at])] += 1
        for place, word in enumerate(candidates[trial]):
            put_aside[place], copies[word], totals[place] = copies[word], 0, 0
        correct = np.uint32(candidates[trial, 0])
        count = _take(order[correct], given[correct], copies, ks[-1], taken, before)
        for at in range(count):
            weights[at] = before[at + 1] - before[at]
        done = 0
        for index in range(len(ks)):
            k, first = min(ks[index], before[count]), done
            while before[first + 1] < k:
                first += 1
            stop, last = first + 1, given[correct, taken[first]]
            while first > done and given[correct, taken[first - 1]] == last:
                first -= 1
            while stop < count and given[correct, taken[stop]] == last:
                stop += 1
            share = (k - before[first]) / (before[stop] - before[first])
            for place, word in enumerate(candidates[trial]):
                totals[place] += _weighted_sum(sought[word], taken, weights, done, first)
                tied = _weighted_sum(sought[word], taken, weights, first, stop)
                means[index, place, trial] = (totals[place] + share * tied) / k
            done = first
        for place, word in enumerate(candidates[trial]):
            copies[word] += put_aside[place]


@kernel
def _take(
    order: np.ndarray,
    distances: np.ndarray,
    copies: np.ndarray,
    k: int,
    taken: np.ndarray,
    before: np.ndarray,
) -> int:
    """List the first k known words and their ties, and the copies before each. Return how many."""
    count, total, at, end = np.uint64(0), 0, np.uint64(0), np.uint64(len(order))
    while at < end and (total < k or distances[order[at]] == distances[order[at - np.uint64(1)]]):
        word = np.uint32(order[at])
        taken[count], before[count] = word, total
        total += copies[word]
        count += np.uint64(copies[word] > 0)
        at += np.uint64(1)
    before[count] = total
    return np.int64(count)


@kernel
def _weighted_sum(
    row: np.ndarray, taken: np.ndarray, weights: np.ndarray, start: int, stop: int
) -> float:
    total = 0.0
    for at in range(start, stop):
        total += weights[np.uint64(at)] * row[taken[np.uint64(at)]]
    return total
