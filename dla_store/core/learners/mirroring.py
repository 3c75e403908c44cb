"""MIRRORING: a pairing scores the correlation of its two sets of distances to the known words."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from dla_store.core.distances.vectors import unit_rows
from dla_store.core.learners.base import Learner, both_ways
from dla_store.core.trials.design import Trials
from dla_store.core.trials.kernels import without_candidates
from dla_store.jit import kernel

_CONSTANT = 1e-6  # a range this small, relative to the values, is no range
_ROUNDING = 1e-12  # of a sum of squares, from which one term has been taken


class Mirroring(Learner):
    def score(self, trials: Trials) -> np.ndarray:
        candidates, known, sizes, *_ = trials
        if len(known) == 1:
            known, sizes = without_candidates(known[0, : sizes[0]], candidates)
        looks = self.seen.looks
        scores = [_score((words, *looks), candidates, known, sizes) for words in self.seen.words]
        return scores[0] if len(scores) == 1 else np.concatenate(scores, axis=1)

    def _score_both_ways(
        self, first: np.ndarray, second: np.ndarray, pool: np.ndarray
    ) -> list[np.ndarray]:
        """Sums over the whole pool come from matrix products, less the candidates' terms."""
        copies = np.bincount(pool, minlength=len(self.seen.words[0])).astype(float)
        known = np.flatnonzero(copies > 0).astype(np.uint32)
        roots, ways = np.sqrt(copies[known]), both_ways(first, second)

        def rows(matrices: Sequence[np.ndarray], words: np.ndarray, others: np.ndarray) -> _Rows:
            weighted = np.empty((len(matrices), len(words), len(known)))
            terms = np.empty((len(matrices), 3, len(words), len(others)))
            for matrix, *filled in zip(matrices, weighted, terms, strict=True):
                _fill_rows(matrix, words, others, known, roots, copies, *filled)
            return _Rows(weighted, terms)

        words, looks = (
            [rows(own, *way) for way in ways] for own in (self.seen.words, self.seen.looks)
        )
        found = []
        for (correct, rivals), word, look, theirs in zip(
            ways, words, looks, looks[::-1], strict=True
        ):
            sizes = (len(pool) - copies[correct], copies[rivals])
            scores = np.empty((2, len(word.terms), len(look.terms), 2, len(correct), len(rivals)))
            own = np.vecdot(word.weighted[:, None], look.weighted)
            _own_pairings(own, word.terms, look.terms, *sizes, scores)
            _crossed(word.products(theirs), word.terms, theirs.terms, *sizes, scores)
            found.append(scores)
        # A rival's word with our appearance is also a pairing of its own trial against us.
        for ours, other in zip(found, found[::-1], strict=True):
            ours[1, :, :, 1] = other[0, :, :, 1].mT
        return [scores.reshape(2, -1, 2, len(first) * len(second)) for scores in found]

    def score_new(self, words: np.ndarray, looks: np.ndarray, known: np.ndarray) -> np.ndarray:
        def standard(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
            own = matrix[rows].take(known, axis=1).astype(float)
            varies = np.ptp(own, axis=1) > _CONSTANT * np.abs(own).max(axis=1)
            return np.asarray(unit_rows(own, centre=True) * varies[:, None])

        sides = product(
            [standard(matrix, words) for matrix in self.seen.words],
            [standard(matrix, looks) for matrix in self.seen.looks],
        )
        return np.array([[left @ right.T for left, right in sides]] * 2)


@kernel
def _is_constant(low: float, high: float) -> bool:
    return high - low <= _CONSTANT * max(abs(low), abs(high))


@kernel
def _score(
    matrices: tuple[np.ndarray, ...], candidates: np.ndarray, known: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    n_trials, n_candidates = candidates.shape
    scores = np.empty((2, len(matrices) - 1, n_candidates, n_trials))
    rows = np.empty((len(matrices) * n_candidates, known.shape[1]))
    sums, scales = np.empty(len(rows)), np.empty(len(rows))
    for trial in range(n_trials):
        size = sizes[trial]
        for domain in range(len(matrices)):
            matrix = matrices[domain]
            for place in range(n_candidates):
                row = domain * n_candidates + place
                word = np.uint32(candidates[trial, place])
                # Measuring from the first value keeps the sums exact enough for ties.
                origin = np.float64(matrix[word, np.uint32(known[trial, 0])])
                linear = squares = 0.0
                for at in range(size):
                    value = matrix[word, np.uint32(known[trial, at])] - origin
                    rows[row, at] = value
                    linear += value
                    squares += value * value
                spread = squares - linear * linear / size
                sums[row], scales[row] = linear, 1 / np.sqrt(spread)
                if spread <= size * (_CONSTANT * origin) ** 2:
                    low = high = 0.0
                    for at in range(size):
                        low, high = min(low, rows[row, at]), max(high, rows[row, at])
                    if _is_constant(low + origin, high + origin):
                        scales[row] = 0
        for feature in range(len(matrices) - 1):
            looks = (feature + 1) * n_candidates
            for pairing in range(2 * n_candidates - 1):
                task, place = (pairing + 1) % 2 if pairing else 0, (pairing + 1) // 2
                word_row, look_row = (place, looks) if task else (0, looks + place)
                product = 0.0
                for at in range(size):
                    product += rows[word_row, at] * rows[look_row, at]
                product -= sums[word_row] * sums[look_row] / size
                scores[task, feature, place, trial] = product * scales[word_row] * scales[look_row]
            scores[1, feature, 0, trial] = scores[0, feature, 0, trial]
    return scores


class _Rows(NamedTuple):
    """Some words' distances to the pool, in each of some matrices."""

    weighted: np.ndarray  # by matrix, word and known word
    # By matrix, term, word, and the other word that is left out. The terms are the value that goes,
    # the sum of the rest, and the scale that standardises the rest.
    terms: np.ndarray

    def products(self, other: _Rows) -> np.ndarray:
        """By our matrix, our word, their matrix and their word."""
        ours, theirs = self.weighted, other.weighted
        found = ours.reshape(-1, ours.shape[2]) @ theirs.reshape(-1, ours.shape[2]).T
        return np.asarray(found.reshape(*ours.shape[:2], *theirs.shape[:2]))


@kernel
def _fill_rows(
    matrix: np.ndarray,
    words: np.ndarray,
    others: np.ndarray,
    known: np.ndarray,
    roots: np.ndarray,
    copies: np.ndarray,
    rows: np.ndarray,
    terms: np.ndarray,
) -> None:
    total, gone = 0.0, np.empty(len(others))
    for at in range(len(copies)):
        total += copies[at]
    for at in range(len(others)):
        gone[at] = copies[others[at]]
    for row, word in enumerate(words):
        distances, weighted, size = matrix[word], rows[row], total - copies[word]
        # Measuring from one of the values keeps the sums exact enough for ties.
        origin = np.float64(distances[known[1 if known[0] == word else 0]])
        if known[-1] == len(known) - 1:  # no gaps, and so no gathering
            for at in range(len(known)):
                weighted[at] = (distances[at] - origin) * roots[at]
            if word < len(known):
                weighted[word] = 0  # which leaves the word itself out of every product
        else:
            for at in range(len(known)):
                weighted[at] = (distances[known[at]] - origin) * roots[at] * (known[at] != word)
        linear = squares = 0.0
        for at in range(len(known)):
            linear += weighted[at] * roots[at]
            squares += weighted[at] * weighted[at]
        least = max(_ROUNDING * squares, size * (_CONSTANT * origin / 2) ** 2)
        left_out, sums, scales = terms[0, row], terms[1, row], terms[2, row]
        for at in range(len(others)):
            left_out[at] = distances[np.uint32(others[at])] - origin
        for at in range(len(others)):
            rest = linear - gone[at] * left_out[at]
            spread = squares - gone[at] * left_out[at] ** 2 - rest * rest / (size - gone[at])
            sums[at], scales[at] = rest, 1 / np.sqrt(spread) if spread > least else 0.0


@kernel
def _own_pairings(
    products: np.ndarray,
    words: np.ndarray,
    looks: np.ndarray,
    sizes: np.ndarray,
    gone: np.ndarray,
    scores: np.ndarray,
) -> None:
    for measure in range(len(words)):
        for feature in range(len(looks)):
            word, look = words[measure], looks[feature]
            identified, named = scores[0, measure, feature, 0], scores[1, measure, feature, 0]
            for i in range(len(sizes)):
                whole = products[measure, feature, i]
                for j in range(len(gone)):
                    product = whole - gone[j] * word[0, i, j] * look[0, i, j]
                    product -= word[1, i, j] * look[1, i, j] / (sizes[i] - gone[j])
                    identified[i, j] = named[i, j] = product * word[2, i, j] * look[2, i, j]


@kernel
def _crossed(
    products: np.ndarray,
    words: np.ndarray,
    looks: np.ndarray,
    sizes: np.ndarray,
    gone: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Each correct word with each rival's appearance."""
    for measure in range(len(words)):
        for feature in range(len(looks)):
            word, look, identified = words[measure], looks[feature], scores[0, measure, feature, 1]
            for i in range(len(sizes)):
                for j in range(len(gone)):
                    expected = word[1, i, j] * look[1, j, i] / (sizes[i] - gone[j])
                    scale = word[2, i, j] * look[2, j, i]
                    identified[i, j] = (products[measure, i, feature, j] - expected) * scale
