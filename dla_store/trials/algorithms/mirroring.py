"""MIRRORING: a pairing scores the correlation of its two sets of distances to the known words."""

from typing import NamedTuple

import numpy as np

from dla_store.jit import kernel
from dla_store.trials.algorithms.base import Learner, Study
from dla_store.trials.design import Trials
from dla_store.trials.kernels import without_candidates

_CONSTANT = 1e-6  # a range this small, relative to the values, is no range


class Mirroring(Learner):
    def __init__(self, study: Study) -> None:
        self._matrices = (study.words, *(views["distance"] for views in study.looks))

    def score(self, trials: Trials) -> np.ndarray:
        candidates, known, sizes, _ = trials
        if len(known) == 1:
            known, sizes = without_candidates(known[0, : sizes[0]], candidates)
        return _score(self._matrices, candidates, known, sizes)

    def _score_all(self, correct: np.ndarray, rivals: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Sums over the whole pool come from matrix products, less the candidates' terms."""
        copies = np.bincount(pool, minlength=len(self._matrices[0])).astype(float)
        known = np.flatnonzero(copies).astype(np.int32)
        is_square = np.array_equal(correct, rivals)
        ours = [_rows(matrix, correct, rivals, known, copies) for matrix in self._matrices]
        theirs = ours
        if not is_square:
            theirs = [_rows(matrix, rivals, correct, known, copies) for matrix in self._matrices]
        scores = np.empty((2, len(ours) - 1, 2, len(correct), len(rivals)))
        sizes = (len(pool) - copies[correct], copies[rivals])
        word, their_word = ours[0], theirs[0]
        for feature, (look, their_look) in enumerate(zip(ours[1:], theirs[1:], strict=True)):
            own = np.vecdot(word.weighted, look.weighted)
            forward = word.weighted @ their_look.weighted.T
            _own_pairings(own, word, look, *sizes, scores[0, feature, 0], scores[1, feature, 0])
            _crossed(forward, word, their_look, *sizes, scores[0, feature, 1])
            if is_square:
                scores[1, feature, 1] = scores[0, feature, 1].T
            else:
                backward = look.weighted @ their_word.weighted.T
                _crossed(backward, look, their_word, *sizes, scores[1, feature, 1])
        return scores.reshape(*scores.shape[:3], -1)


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
                row, word = domain * n_candidates + place, np.uint32(candidates[trial, place])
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


def _rows(
    matrix: np.ndarray, words: np.ndarray, others: np.ndarray, known: np.ndarray, copies: np.ndarray
) -> _Rows:
    left_out, sums, scales = np.empty((3, len(words), len(others)))
    rows = _Rows(np.empty((len(words), len(known))), left_out, sums, scales)
    roots, other_copies = np.sqrt(copies[known]), copies[others]
    _fill_rows(matrix, words, others, known, copies, roots, other_copies, copies.sum(), rows)
    return rows


@kernel
def _fill_rows(
    matrix: np.ndarray,
    words: np.ndarray,
    others: np.ndarray,
    known: np.ndarray,
    copies: np.ndarray,
    roots: np.ndarray,
    other_copies: np.ndarray,
    total: float,
    rows: _Rows,
) -> None:
    weighted, left_out, sums, scales = rows
    for row, word in enumerate(words):
        low = next_low = np.inf
        high = next_high = -np.inf
        for column in known:
            if column != word:
                value = np.float64(matrix[word, np.uint32(column)])
                if value < next_low:
                    low, next_low = min(low, value), max(low, value)
                if value > next_high:
                    high, next_high = max(high, value), min(high, value)
        origin, linear, squares = (next_low + next_high) / 2, 0.0, 0.0
        for at in range(len(known)):
            # A word's distance to itself is zeroed, which leaves it out of every product.
            value = matrix[word, np.uint32(known[at])] - origin if known[at] != word else 0.0
            weighted[row, at] = value * roots[at]
            linear += weighted[row, at] * roots[at]
            squares += weighted[row, at] ** 2
        for at in range(len(others)):
            left_out[row, at] = matrix[word, np.uint32(others[at])]
        for at in range(len(others)):
            distance, gone = left_out[row, at], other_copies[at]
            rest_low = next_low if (gone > 0) & (distance == low) else low
            rest_high = next_high if (gone > 0) & (distance == high) else high
            value = distance - origin
            rest = linear - gone * value
            spread = squares - gone * value * value - rest * rest / (total - copies[word] - gone)
            left_out[row, at], sums[row, at] = value, rest
            scales[row, at] = (
                0.0 if _is_constant(rest_low, rest_high) | (spread <= 0) else 1 / np.sqrt(spread)
            )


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
