"""The field's usual scores of how alike two distance matrices are.

Each score standardises both matrices in its own way, and then sums over their cells. A shuffle only
reorders the cells, so a permutation test standardises once.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dla_store.core.tasks import spans
from dla_store.jit import kernel

NEIGHBOURS = 10
_ROWS_A_BAND = 128


class Score(NamedTuple):
    # Takes a matrix, any matrices to control for, and the number of nearest neighbours.
    standardised: Callable[[np.ndarray, Sequence[np.ndarray], int], np.ndarray]
    # Whether a cell adds the smaller of the two values, and not their product.
    takes_minimum: bool = False
    allows_control: bool = False

    def __call__(self, words: np.ndarray, looks: np.ndarray, order: np.ndarray) -> float:
        """For standardised matrices, where word i has the appearance of word `order[i]`."""
        return _summed(words, looks, order.astype(np.uint32), self.takes_minimum)


@kernel
def _summed(left: np.ndarray, right: np.ndarray, order: np.ndarray, takes_minimum: bool) -> float:
    total = 0.0
    for row in range(len(order)):
        ours, theirs = left[row], right[order[row]]
        if takes_minimum:
            for at in range(len(order)):
                total += min(ours[at], theirs[order[at]]) if ours[at] else 0.0
        else:  # the matrices are symmetric
            part = 0.0
            for at in range(row):
                part += np.float64(ours[at]) * theirs[order[at]]
            total += 2 * part + np.float64(ours[row]) * theirs[order[row]]
    return total


def deviation(matrix: np.ndarray) -> float:
    """The standard deviation of its cells, with no copy of them in double precision."""
    mean, mean_square = np.divide(_sums(matrix.ravel()), matrix.size)
    return float(np.sqrt(max(mean_square - mean**2, 0)))


def _unit(values: np.ndarray, length: float = 1) -> np.ndarray:
    """Scales in place. NaN if there is no variation, and so no score."""
    _, squares = _sums(values.ravel())
    values *= np.float32(length / np.sqrt(squares) if squares > 1e-18 else np.nan)
    return values


@kernel
def _sums(values: np.ndarray) -> tuple[float, float]:
    """The sum of the values, and that of their squares."""
    total = squares = 0.0
    for at in range(len(values)):
        total += np.float64(values[at])
        squares += np.float64(values[at]) * values[at]
    return total, squares


def _correlating(transform: Callable[[np.ndarray], np.ndarray]) -> Score:
    """RSA. With controls, it is the partial correlation: that of what they leave unexplained."""

    def standardised(matrix: np.ndarray, controls: Sequence[np.ndarray], _: int) -> np.ndarray:
        from scipy.spatial.distance import squareform

        values, *others = (transform(squareform(own, checks=False)) for own in (matrix, *controls))
        values -= values.mean()
        if others:
            terms = np.array([own - own.mean() for own in others])
            left = values - np.linalg.lstsq(terms @ terms.T, terms @ values)[0] @ terms
            values = left * (left @ left > 1e-10 * (values @ values))
        values = values.astype(np.float32)
        return np.asarray(squareform(_unit(values, 0.5**0.5)))

    return Score(standardised, allows_control=True)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Mid-ranks of float32 values. A key holds a value and its place, to sort quickly."""
    keys, ranks = np.empty(len(values), np.int64), np.empty(len(values))
    _fill_keys(values.view(np.int32), keys)
    keys.sort()
    _rank_in_order(keys, ranks)
    return ranks


@kernel
def _fill_keys(bits: np.ndarray, keys: np.ndarray) -> None:
    for at in range(len(bits)):
        size = np.int64(bits[at] & 0x7FFFFFFF)
        keys[at] = (-size if bits[at] < 0 else size) << 32 | at


@kernel
def _rank_in_order(keys: np.ndarray, ranks: np.ndarray) -> None:
    first = 0
    for at in range(len(keys)):
        if at + 1 == len(keys) or keys[at + 1] >> 32 != keys[at] >> 32:
            for member in range(first, at + 1):
                ranks[keys[member] & 0xFFFFFFFF] = (first + at) / 2
            first = at + 1


def _cka(matrix: np.ndarray, *_: object) -> np.ndarray:
    """Linear CKA, taking each distance as a squared Euclidean one."""
    means = matrix.mean(axis=0, dtype=float)
    return _unit(_less(matrix, means, means - means.mean()))


def _unbiased_cka(matrix: np.ndarray, *_: object) -> np.ndarray:
    """From the unbiased HSIC, which is near 0 for unrelated matrices, as plain CKA is not."""
    sums = matrix.sum(axis=0, dtype=float) / (len(matrix) - 2)
    centred = _less(matrix, sums, sums - sums.sum() / (len(matrix) - 1))
    np.fill_diagonal(centred, 0)
    return _unit(centred)


@kernel
def _less(matrix: np.ndarray, by_column: np.ndarray, by_row: np.ndarray) -> np.ndarray:
    left = np.empty(matrix.shape, np.float32)
    for row in range(len(by_row)):
        for at in range(len(by_column)):
            left[row, at] = matrix[row, at] - by_column[at] - by_row[row]
    return left


def _nearest(matrix: np.ndarray, _: object, k: int) -> np.ndarray:
    """Marks each word's k nearest. Words tied for last place share it."""
    marks = matrix.copy()
    np.fill_diagonal(marks, np.inf)
    for band in spans(len(marks), _ROWS_A_BAND):
        others = marks[band]
        last = np.partition(others, k - 1, axis=1)[:, k - 1 : k]
        nearer, tied = others < last, others == last
        shares = ((k - nearer.sum(axis=1)) / tied.sum(axis=1)).astype(np.float32)
        marks[band] = (nearer + tied * shares[:, None]) / np.float32(k * len(matrix))
    return marks


SCORES = {
    "rsa_spearman": _correlating(_ranks),
    "rsa_pearson": _correlating(lambda values: values.astype(float)),
    "cka": Score(_cka),
    "cka_unbiased": Score(_unbiased_cka),
    "mutual_neighbours": Score(_nearest, takes_minimum=True),
}
