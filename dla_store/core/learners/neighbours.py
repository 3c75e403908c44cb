"""PROXY and FOIL: the known words nearest to, or farthest from, what is given stand in for it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import ClassVar, Self

import numpy as np

from dla_store.core.distances.vectors import among
from dla_store.core.learners.base import Learner, Observations
from dla_store.core.trials.design import TASKS, Design, Point, Purpose, Trials
from dla_store.core.trials.kernels import credit
from dla_store.jit import kernel

FOLDS, TUNING_TRIALS = 5, 1024
_K_GRID = np.unique(np.round(np.sqrt(2) ** np.arange(40))).astype(np.int64)


@dataclass(frozen=True)
class _Domain:
    """A distance matrix, with each row's columns in the order that they are taken."""

    distances: np.ndarray
    order: np.ndarray
    deviation: float

    @classmethod
    def of(cls, distances: np.ndarray, known: np.ndarray, farthest: bool) -> Self:
        order = np.argsort(-distances if farthest else distances, axis=1).astype(np.int32)
        square = known[: known.shape[1]]
        return cls(distances, order, square[~np.eye(len(square), dtype=bool)].std(dtype=float) or 1)

    def shuffled(self, order: np.ndarray) -> Self:
        renumbered = np.argsort(order).astype(np.int32).take(self.order[order])
        return replace(self, distances=among(self.distances, order), order=renumbered)


class Proxy(Learner):
    """Prefers the candidate nearest to the k known words that are nearest to what is given.

    Its tuning is k, by task and by the fold of the given word or appearance.
    """

    farthest: ClassVar[bool] = False
    version = 2

    def __init__(self, seen: Observations) -> None:
        known = seen.known or seen
        self._words, self._looks = (
            [_Domain.of(*both, self.farthest) for both in zip(ours, theirs, strict=True)]
            for ours, theirs in ((seen.words, known.words), (seen.looks, known.looks))
        )

    def shuffled(self, order: np.ndarray) -> Self:
        learner = copy.copy(self)
        learner._looks = [look.shuffled(order) for look in self._looks]
        return learner

    def score(self, trials: Trials) -> np.ndarray:
        return np.asarray(self._scores(trials, self.tuning[..., None].copy())[0])

    def score_new(self, words: np.ndarray, looks: np.ndarray, known: np.ndarray) -> np.ndarray:
        ks = np.median(self.tuning, axis=1).astype(np.int64).reshape(-1, 1, 1)

        def one(
            given: _Domain, sought: _Domain, ours: np.ndarray, theirs: np.ndarray, task: int
        ) -> np.ndarray:
            # The first candidate stands for what is given. Its own mean is not wanted.
            rows = np.vstack(
                [sought.distances, np.zeros_like(given.distances[len(sought.distances) :])]
            )
            candidates = np.column_stack([ours, np.tile(theirs, (len(ours), 1))]).astype(np.int32)
            return self._means(
                given, replace(sought, distances=rows), Trials.knowing(known, candidates), ks[task]
            )[0, 1:]

        pairs = list(product(self._words, self._looks))
        identified = [one(word, look, words, looks, 0).T for word, look in pairs]
        return np.array([identified, [one(look, word, looks, words, 1) for word, look in pairs]])

    def tune(self, design: Design, point: Point, seed: Sequence[int]) -> np.ndarray:
        """Each fold's k is chosen with none of its words as a candidate, or known."""
        ks = np.full((len(TASKS), FOLDS), min(point.k or round(point.known**0.5), point.known))
        for fold in () if point.k else range(FOLDS):
            held_out = design.test[design.test % FOLDS == fold]
            test, pool = (own[~np.isin(own, held_out)] for own in (design.test, design.pool))
            rest = replace(design, test=test, pool=pool)
            if rest.is_degenerate(1):
                continue
            rivals = 1 if rest.is_degenerate(point.rivals) else point.rivals
            smaller = Point(min(point.known, rest.capacity(rivals)), rivals, 0, point.is_max)
            seeds = np.random.SeedSequence([*seed, Purpose.TUNING], spawn_key=(point.known, fold))
            trials = rest.draw(smaller, max(256, TUNING_TRIALS // rivals), seeds)
            grid = np.append(_K_GRID[smaller.known > _K_GRID], smaller.known)
            earned = [
                credit(scores).sum(axis=1) for scores in self._scores(trials, [grid[None]] * 2)
            ]
            # Neighbouring values of k share their luck, so each is judged with those beside it.
            padded = np.pad(earned, ((1, 1), (0, 0)), "edge")
            ks[:, fold] = grid[np.argmax(padded[:-2] + 2 * padded[1:-1] + padded[2:], axis=0)]
        return ks

    def _scores(self, trials: Trials, ks: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """`score` for each of some ascending values of k, which come by task and fold."""
        pairs = list(product(self._words, self._looks))
        scores = [
            [self._means(*(pair[::-1] if task else pair), trials, ks[task]) for pair in pairs]
            for task in range(len(TASKS))
        ]
        return np.ascontiguousarray(np.moveaxis(np.array(scores), 2, 0))

    def _means(self, given: _Domain, sought: _Domain, trials: Trials, ks: np.ndarray) -> np.ndarray:
        """By k, candidate and trial."""
        means = np.empty((ks.shape[1], *trials.candidates.shape[::-1]))
        copies = np.zeros(max(len(given.distances), len(sought.distances)), np.int32)
        _means(given.order, given.distances, sought.distances, *trials[:4], ks, copies, means)
        return means * ((1 if self.farthest else -1) / sought.deviation)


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
    ks_by_fold: np.ndarray,
    copies: np.ndarray,
    means: np.ndarray,
) -> None:
    """Each candidate's mean distance to the first k known words. Words tied for last share it."""
    taken, weights = np.empty(order.shape[1] + 1, np.uint32), np.empty(order.shape[1] + 1)
    before, put_aside = np.empty(len(taken), np.int32), np.empty(candidates.shape[1], np.int32)
    # For each k: where the words tied for last start and stop, their share, and how many count.
    ties, shares = np.empty((2, ks_by_fold.shape[1]), np.uint64), np.empty((2, ks_by_fold.shape[1]))
    # The last trial whose search passed each word, and the last that searched. -1 means none.
    passed, searched = np.empty(len(copies), np.int32), -1
    for word in range(len(passed)):
        passed[word] = -1
    for trial in range(len(candidates)):
        correct = np.uint32(candidates[trial, 0])
        if trial == 0 or sets[trial] != sets[trial - 1]:
            searched = -1
            for word in range(len(copies)):
                copies[word] = 0
            for at in range(sizes[sets[trial]]):
                copies[np.uint32(known[sets[trial], at])] += 1
        # A search holds for the next trial of the same word, unless it passed a rival of either.
        holds = searched >= 0 and candidates[searched, 0] == correct
        for place in range(1, candidates.shape[1] if holds else 0):
            holds &= passed[np.uint32(candidates[trial, place])] != searched
            holds &= passed[np.uint32(candidates[searched, place])] != searched
        if not holds:
            searched, ks = trial, ks_by_fold[correct % len(ks_by_fold)]
            for place in range(candidates.shape[1]):
                word = candidates[trial, place]
                put_aside[place], copies[word] = copies[word], 0
            count, reach = _take(order[correct], given[correct], copies, ks[-1], taken, before)
            for at in range(reach):
                passed[np.uint32(order[correct, at])] = trial
            for at in range(count):
                weights[at] = before[at + 1] - before[at]
            _find_ties(given[correct], taken, before, count, ks, ties, shares)
            for place in range(candidates.shape[1]):
                copies[candidates[trial, place]] += put_aside[place]
        for index in range(ties.shape[1] if holds else 0):
            means[index, 0, trial] = means[index, 0, searched]
        for place in range(1 if holds else 0, candidates.shape[1]):
            word, total, done = np.uint32(candidates[trial, place]), 0.0, np.uint64(0)
            for index in range(ties.shape[1]):
                tied = 0.0
                for at in range(done, ties[0, index]):
                    total += weights[at] * sought[word, taken[at]]
                for at in range(ties[0, index], ties[1, index]):
                    tied += weights[at] * sought[word, taken[at]]
                means[index, place, trial] = (total + shares[0, index] * tied) / shares[1, index]
                done = ties[0, index]


@kernel
def _take(
    order: np.ndarray,
    distances: np.ndarray,
    copies: np.ndarray,
    k: int,
    taken: np.ndarray,
    before: np.ndarray,
) -> tuple[int, int]:
    """List the first k known words and their ties, and the copies before each.

    Returns how many are listed, and how many were passed.
    """
    count, total, at, end = np.uint64(0), 0, np.uint64(0), np.uint64(len(order))
    while at < end and (total < k or distances[order[at]] == distances[order[at - np.uint64(1)]]):
        word = np.uint32(order[at])
        taken[count], before[count] = word, total
        total += copies[word]
        count += np.uint64(copies[word] > 0)
        at += np.uint64(1)
    before[count] = total
    return np.int64(count), np.int64(at)


@kernel
def _find_ties(
    distances: np.ndarray,
    taken: np.ndarray,
    before: np.ndarray,
    count: int,
    ks: np.ndarray,
    ties: np.ndarray,
    shares: np.ndarray,
) -> None:
    done = 0
    for index in range(len(ks)):
        k, first = min(ks[index], before[count]), done
        while before[first + 1] < k:
            first += 1
        stop, last = first + 1, distances[taken[first]]
        while first > done and distances[taken[first - 1]] == last:
            first -= 1
        while stop < count and distances[taken[stop]] == last:
            stop += 1
        ties[0, index], ties[1, index], done = first, stop, first
        shares[0, index], shares[1, index] = (k - before[first]) / (before[stop] - before[first]), k
