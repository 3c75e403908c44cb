"""MIRRORING: a pairing scores the correlation of its two sets of distances to the known words."""

from itertools import product
from typing import NamedTuple

import numpy as np

from dla_store.core.distances.vectors import unit_rows
from dla_store.core.learners.base import Learner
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

    def _score_all(self, correct: np.ndarray, rivals: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Sums over the whole pool come from matrix products, less the candidates' terms."""
        copies = np.bincount(pool, minlength=len(self.seen.words[0])).astype(float)
        is_square = np.array_equal(correct, rivals)

        def both_sides(matrix: np.ndarray) -> tuple[_Rows, _Rows]:
            ours = _rows(matrix, correct, rivals, copies)
            return ours, ours if is_square else _rows(matrix, rivals, correct, copies)

        pairs = list(product(map(both_sides, self.seen.words), map(both_sides, self.seen.looks)))
        scores = np.empty((2, len(pairs), 2, len(correct), len(rivals)))
        sizes = (len(pool) - copies[correct], copies[rivals])
        for index, ((word, their_word), (look, their_look)) in enumerate(pairs):
            own = np.vecdot(word.weighted, look.weighted)
            forward = word.weighted @ their_look.weighted.T
            _own_pairings(own, word, look, *sizes, scores[0, index, 0], scores[1, index, 0])
            _crossed(forward, word, their_look, *sizes, scores[0, index, 1])
            if is_square:
                scores[1, index, 1] = scores[0, index, 1].T
            else:
                backward = look.weighted @ their_word.weighted.T
                _crossed(backward, look, their_word, *sizes, scores[1, index, 1])
        return scores.reshape(*scores.shape[:3], -1)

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
    """Some words' distances to the pool."""

    weighted: np.ndarray  # and centred
    # With each other word left out in turn:
    left_out: np.ndarray  # the value that goes
    sums: np.ndarray  # of the rest
    scales: np.ndarray  # which standardise the rest


def _rows(matrix: np.ndarray, words: np.ndarray, others: np.ndarray, copies: np.ndarray) -> _Rows:
    known = np.flatnonzero(copies).astype(np.uint32)
    rows = _Rows(np.empty((len(words), len(known))), *np.empty((3, len(words), len(others))))
    places = np.where(copies[words] > 0, np.searchsorted(known, words), -1)
    roots, sizes = np.sqrt(copies[known]), copies.sum() - copies[words]
    _fill_rows(
        matrix, words, places, others.astype(np.uint32), known, roots, sizes, copies[others], rows
    )
    return rows


@kernel
def _fill_rows(
    matrix: np.ndarray,
    words: np.ndarray,
    places: np.ndarray,
    others: np.ndarray,
    known: np.ndarray,
    roots: np.ndarray,
    sizes: np.ndarray,
    gone: np.ndarray,
    rows: _Rows,
) -> None:
    for row in range(len(words)):
        distances, weighted = matrix[words[row]], rows.weighted[row]
        # Measuring from one of the values keeps the sums exact enough for ties.
        origin = np.float64(distances[known[1 if places[row] == 0 else 0]])
        if known[-1] == len(known) - 1:  # no gaps, and so no gathering
            for at in range(len(known)):
                weighted[at] = (distances[at] - origin) * roots[at]
        else:
            for at in range(len(known)):
                weighted[at] = (distances[known[at]] - origin) * roots[at]
        if places[row] >= 0:
            weighted[places[row]] = 0  # which leaves the word itself out of every product
        linear = squares = 0.0
        for at in range(len(known)):
            linear += weighted[at] * roots[at]
            squares += weighted[at] * weighted[at]
        least = max(_ROUNDING * squares, sizes[row] * (_CONSTANT * origin / 2) ** 2)
        left_out, sums, scales = rows.left_out[row], rows.sums[row], rows.scales[row]
        for at in range(len(others)):
            left_out[at] = distances[others[at]] - origin
        for at in range(len(others)):
            rest = linear - gone[at] * left_out[at]
            spread = squares - gone[at] * left_out[at] ** 2 - rest * rest / (sizes[row] - gone[at])
            sums[at], scales[at] = rest, 1 / np.sqrt(spread) if spread > least else 0.0


@kernel
def _own_pairings(
    products: np.ndarray,
    word: _Rows,
    look: _Rows,
    sizes: np.ndarray,
    gone: np.ndarray,
    identification: np.ndarray,
    naming: np.ndarray,
) -> None:
    for i in range(len(sizes)):
        for j in range(len(gone)):
            product = products[i] - gone[j] * word.left_out[i, j] * look.left_out[i, j]
            product -= word.sums[i, j] * look.sums[i, j] / (sizes[i] - gone[j])
            identification[i, j] = naming[i, j] = product * word.scales[i, j] * look.scales[i, j]


@kernel
def _crossed(
    products: np.ndarray,
    ours: _Rows,
    theirs: _Rows,
    sizes: np.ndarray,
    gone: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(sizes)):
        for j in range(len(gone)):
            product = products[i, j] - ours.sums[i, j] * theirs.sums[j, i] / (sizes[i] - gone[j])
            out[i, j] = product * ours.scales[i, j] * theirs.scales[j, i]
