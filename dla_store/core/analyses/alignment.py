"""The field's usual scores of how alike two distance matrices are.

Each score standardises both matrices in its own way, and then sums over their cells. A shuffle only
reorders the cells, so a permutation test standardises once.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dla_store.jit import kernel

NEIGHBOURS = 10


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


def _unit(values: np.ndarray, length: float = 1) -> np.ndarray:
    """NaN if there is no variation, and so no score."""
    squares = np.vdot(values, values)
    return np.asarray(
        values * (length / np.sqrt(squares) if squares > 1e-18 else np.nan), np.float32
    )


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
        return np.asarray(squareform(_unit(values, 0.5**0.5)))

    return Score(standardised, allows_control=True)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Mid-ranks of float32 values. A key holds a value and its place, to sort quickly."""
    bits = (values + np.float32(0)).view(np.int32).astype(np.int64)
    keys = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) << 32 | np.arange(len(values))
    keys.sort()
    ranks = np.empty(len(values))
    _rank_in_order(keys, ranks)
    return ranks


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
    return _unit(matrix - means - (means - means.mean())[:, None])


def _unbiased_cka(matrix: np.ndarray, *_: object) -> np.ndarray:
    """From the unbiased HSIC, which is near 0 for unrelated matrices, as plain CKA is not."""
    sums = matrix.sum(axis=0, dtype=float) / (len(matrix) - 2)
    centred = matrix - sums - (sums - sums.sum() / (len(matrix) - 1))[:, None]
    np.fill_diagonal(centred, 0)
    return _unit(centred)


def _nearest(matrix: np.ndarray, _: object, k: int) -> np.ndarray:
    """Marks each word's k nearest. Words tied for last place share it."""
    others = matrix.copy()
    np.fill_diagonal(others, np.inf)
    last = np.partition(others, k - 1, axis=1)[:, k - 1 : k]
    nearer, tied = others < last, others == last
    shares = ((k - nearer.sum(axis=1)) / tied.sum(axis=1)).astype(np.float32)
    return np.asarray((nearer + tied * shares[:, None]) / np.float32(k * len(matrix)))


SCORES = {
    "rsa_spearman": _correlating(_ranks),
    "rsa_pearson": _correlating(lambda values: values.astype(float)),
    "cka": Score(_cka),
    "cka_unbiased": Score(_unbiased_cka),
    "mutual_neighbours": Score(_nearest, takes_minimum=True),
}
