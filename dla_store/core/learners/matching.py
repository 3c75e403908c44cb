"""Matching: also learns from the words and appearances whose pairing it was never told.

It keeps a soft guess at how those pair up, treats the guess as further evidence, and sharpens it.
"""

import copy
import zlib
from collections.abc import Sequence
from typing import Self

import numpy as np

from dla_store.core.distances.vectors import unit_rows
from dla_store.core.learners.base import Learner, Observations
from dla_store.core.trials.design import Design, Point, Trials

DIMENSIONS = 256
WORD_PENALTY, LOOK_PENALTY = 0.09, 0.05  # for each word of the study
KNOWN_WEIGHT, SHARE_DROPPED, STEP = 1.5, 0.1, 0.8
STARTS, SHARPNESS = 2, np.geomspace(0.3, 4, 24).tolist()
_SINKHORN_STEPS, _TINY = 4, 1e-20


class Matching(Learner):
    """Its tuning is the seed, and whether to answer with a one-to-one assignment."""

    needs = "points"
    most_words = 5000
    uses_unpaired = True

    def __init__(self, seen: Observations) -> None:
        known = seen.known or seen
        self._known_words, self._words = _embedded(known.words[0], seen.words[0], WORD_PENALTY)
        self._known_looks, self._looks = _embedded(known.looks[0], seen.looks[0], LOOK_PENALTY)

    @classmethod
    def default_sets(cls, n_words: int) -> int:
        """Accuracy varies far more between known sets than between trials."""
        return int(np.clip(6_000_000 // n_words**2, 10, 100))

    @classmethod
    def adapted(cls, point: Point, design: Design) -> Point:
        is_fixed = point.is_max and point.overlap == 1 and not design.copies[design.pool].any()
        return point._replace(is_max=is_fixed)

    @classmethod
    def most_known(cls, design: Design, rivals: int) -> int:
        """With few words left unpaired, it could answer by elimination."""
        return min(design.capacity(rivals), design.n_words // 2)

    @classmethod
    def words_a_tile(cls, n_words: int) -> int:
        return 1024

    def shuffled(self, order: np.ndarray) -> Self:
        learner = copy.copy(self)
        learner._known_looks, learner._looks = self._known_looks[order], self._looks[order]
        return learner

    def tune(self, design: Design, point: Point, seed: Sequence[int]) -> tuple[Sequence[int], bool]:
        return seed, point.has_all_rivals

    def score(self, trials: Trials) -> np.ndarray:
        scores = np.empty((2, 1, *trials.candidates.shape[::-1]))
        for index, (known, run) in enumerate(trials.by_set()):
            rest = np.setdiff1d(np.arange(len(self._words)), known)
            candidates = trials.candidates[run].T
            words, looks = trials.unpaired[index] if trials.unpaired else (rest, rest)
            matrix = self._pairings(words, looks, known, candidates)
            scores[:, 0, :, run] = (
                matrix[candidates[0], candidates],
                matrix[candidates, candidates[0]],
            )
        return scores

    def _pairings(
        self, words: np.ndarray, looks: np.ndarray, known: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        """Scores by word and appearance. Both are shuffled first, so that order tells nothing."""
        seed, is_one_to_one = self.tuning
        # With none known, sets differ only in their random starts.
        drawn = np.ascontiguousarray(known if len(known) else candidates)
        rng = np.random.default_rng([*seed, zlib.crc32(drawn.tobytes())])
        words, looks = rng.permutation(words), rng.permutation(looks)
        prior = KNOWN_WEIGHT * self._known_words[known].T @ self._known_looks[known]
        found = sum(
            _annealed(self._words[words], self._looks[looks], prior, rng) for _ in range(STARTS)
        )
        # A correct answer that the assignment passes over earns nothing, not a share of a tie.
        matrix = -np.eye(len(self._words), dtype=np.float32)
        if is_one_to_one:
            from scipy.optimize import linear_sum_assignment

            rows, columns = linear_sum_assignment(found, maximize=True)
            matrix[words[rows], looks[columns]] = 1
        else:
            matrix[words[:, None], looks] = found
        return matrix


def _embedded(known: np.ndarray, own: np.ndarray, penalty: float) -> list[np.ndarray]:
    """Both sets of points on the leading principal axes, each shrunk as ridge would shrink it."""
    mean = unit_rows(known).mean(axis=0)
    centred = [unit_rows(points) - mean for points in (known, own)]
    count = min(DIMENSIONS, len(known))
    variances, axes = (part[..., -count:] for part in np.linalg.eigh(centred[0].T @ centred[0]))
    axes = axes / np.sqrt(variances + penalty * len(known))
    return [unit_rows(points @ axes).astype(np.float32) for points in centred]


def _annealed(
    words: np.ndarray, looks: np.ndarray, prior: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The log-probability of each pairing of the unpaired, from one random start."""
    known_evidence = words @ prior @ looks.T
    guess = rng.standard_exponential(known_evidence.shape, np.float32)
    guess /= guess.sum(axis=1, keepdims=True)
    for sharpness in SHARPNESS:
        scores = guess - guess.mean()
        scores[rng.random(len(words)) < SHARE_DROPPED] = 0
        # Each word and appearance is judged by the others' guesses, never by its own.
        scores = words @ (words.T @ scores) - scores
        scores = (scores @ looks) @ looks.T - scores + known_evidence
        scores -= scores.mean(axis=0)
        scores -= scores.mean(axis=1, keepdims=True)
        # Otherwise the words and appearances whose scores vary most would claim every partner.
        spreads = [np.einsum(f"ij,ij->{axis}", scores, scores) + _TINY for axis in "ij"]
        scores *= spreads[0][:, None] ** -0.25
        scores *= spreads[1] ** -0.25
        scores *= sharpness / (np.sqrt(np.vdot(scores, scores) / scores.size) or 1)
        scores -= scores.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(scores, -30))
        across = np.ones(len(looks), np.float32)
        for _ in range(_SINKHORN_STEPS):
            down = 1 / (weights @ across)
            across = 1 / (down @ weights)
        guess *= 1 - STEP
        guess += weights * across * (STEP * down[:, None])
    return np.asarray(scores + np.log(across) + np.log(down)[:, None])
