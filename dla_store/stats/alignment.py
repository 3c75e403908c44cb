"""The field's usual scores of how alike two distance matrices are.

In a replicate, `copies` weighs the words, and no pair of copies of one word counts.
"""

from collections.abc import Callable

import numpy as np

from dla_store.jit import kernel

NEIGHBOURS = 10


def pearson(words: np.ndarray, looks: np.ndarray, copies: np.ndarray) -> float:
    return _correlation(_pairs(words), _pairs(looks), _pair_weights(copies))


def spearman(words: np.ndarray, looks: np.ndarray, copies: np.ndarray) -> float:
    weights = _pair_weights(copies)
    return _correlation(_ranks(_pairs(words), weights), _ranks(_pairs(looks), weights), weights)


def cka(words: np.ndarray, looks: np.ndarray, copies: np.ndarray) -> float:
    """Linear CKA, taking each distance as a squared Euclidean one."""
    shares = copies / copies.sum()

    def centred(matrix: np.ndarray) -> np.ndarray:
        means = matrix @ shares
        return np.asarray(matrix - means - means[:, None] + means @ shares)

    return _cosine(centred(words), centred(looks), copies, with_diagonal=True)


def unbiased_cka(words: np.ndarray, looks: np.ndarray, copies: np.ndarray) -> float:
    """From the unbiased HSIC, which is near 0 for unrelated matrices, as plain CKA is not."""
    size = copies.sum()
    if len(copies) < 4:
        return np.nan

    def centred(matrix: np.ndarray) -> np.ndarray:
        sums = matrix @ copies * (size - 1) / (size - copies) / (size - 2)
        return np.asarray(matrix - sums - sums[:, None] + sums @ copies / (size - 1))

    return _cosine(centred(words), centred(looks), copies, with_diagonal=False)


def _cosine(
    left: np.ndarray, right: np.ndarray, copies: np.ndarray, *, with_diagonal: bool
) -> float:
    weights = np.outer(copies, copies).astype(float)
    np.fill_diagonal(weights, copies * with_diagonal)
    lengths = np.vdot(left * weights, left) * np.vdot(right * weights, right)
    return float(np.vdot(left * weights, right) / np.sqrt(lengths)) if lengths else np.nan


def mutual_neighbours(words: np.ndarray, looks: np.ndarray, copies: np.ndarray) -> float:
    """The share of a word's ten nearest that both have. Words tied for last place share it."""
    k = min(NEIGHBOURS, int(copies.sum()) // 4)
    if len(copies) <= k:
        return np.nan

    def nearest(matrix: np.ndarray) -> np.ndarray:
        others = matrix.copy()
        np.fill_diagonal(others, np.inf)
        last = np.partition(np.repeat(others, copies, axis=1), k - 1, axis=1)[:, k - 1 : k]
        nearer, tied = others < last, others == last
        return np.asarray(nearer + tied * ((k - nearer @ copies) / (tied @ copies))[:, None])

    return float(copies @ np.minimum(nearest(words), nearest(looks)) @ copies / (k * copies.sum()))


SCORES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], float]] = {
    "rsa_spearman": spearman,
    "rsa_pearson": pearson,
    "cka": cka,
    "cka_unbiased": unbiased_cka,
    "mutual_neighbours": mutual_neighbours,
}


def _pair_weights(copies: np.ndarray) -> np.ndarray:
    weights = copies.astype(np.float32)
    return _pairs(np.outer(weights, weights))


@kernel
def _pairs(matrix: np.ndarray) -> np.ndarray:
    """The upper triangle."""
    size, written = len(matrix), 0
    pairs = np.empty(size * (size - 1) // 2, np.float32)
    for row in range(size):
        source, target = matrix[row, row + 1 :], pairs[written:]
        for at in range(len(source)):
            target[at] = source[at]
        written += len(source)
    return pairs


@kernel
def _correlation(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> float:
    total = x = y = xx = yy = xy = 0.0
    for at in range(len(weights)):
        a, b, weight = np.float64(left[at]) - left[0], np.float64(right[at]) - right[0], weights[at]
        total, x, y = total + weight, x + weight * a, y + weight * b
        xx, yy, xy = xx + weight * a * a, yy + weight * b * b, xy + weight * a * b
    return float((xy - x * y / total) / np.sqrt((xx - x * x / total) * (yy - y * y / total)))


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Mid-ranks, with each value repeated as often as its weight says."""
    order = np.argsort(values)
    ranks = np.empty(len(values))
    _rank_in_order(values, weights, order, ranks)
    return ranks


@kernel
def _rank_in_order(
    values: np.ndarray, weights: np.ndarray, order: np.ndarray, ranks: np.ndarray
) -> None:
    first, below, tied = 0, 0.0, 0.0
    for at in range(len(order)):
        tied += weights[order[at]]
        if at + 1 == len(order) or values[order[at + 1]] != values[order[at]]:
            for member in range(first, at + 1):
                ranks[order[member]] = below + tied / 2
            first, below, tied = at + 1, below + tied, 0.0
