"""Compares the photos of some words with those of others."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dla_store.core.distances import kernels
from dla_store.core.distances.vectors import Rows, euclidean, unit_rows
from dla_store.core.tasks import spans
from dla_store.errors import InputError

PHOTOS_A_PRODUCT = 1650
PHOTOS_A_TILE = 4 * PHOTOS_A_PRODUCT
# A dimension is huge if it is this many times the size of the upper quartile.
_HUGE = 8


class Scaling(NamedTuple):
    """Brings an embedding's huge dimensions down to the usual size. The rest stay as they are."""

    dimensions: np.ndarray
    means: np.ndarray
    factors: np.ndarray


@dataclass(frozen=True)
class Photos:
    """A unit vector for each photo, one word after another. Products are similarities."""

    vectors: np.ndarray
    counts: np.ndarray

    @cached_property
    def edges(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.counts))

    def rows(self, words: slice) -> slice:
        return slice(self.edges[words.start], self.edges[words.stop])

    def blocks(self) -> list[slice]:
        """Runs of words whose photos make a matrix product of a good size."""
        cuts = np.flatnonzero(np.diff((self.edges[1:] - 1) // PHOTOS_A_PRODUCT)) + 1
        return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(self.counts)])]

    def means(self, values: np.ndarray) -> np.ndarray:
        """For values with a row for each photo, the mean of each word's rows."""
        from scipy.sparse import csr_array

        shares = np.repeat(1 / self.counts, self.counts)
        return np.asarray(csr_array((shares, np.arange(len(shares)), self.edges)) @ values)

    def padded(self, values: np.ndarray, n_slots: int) -> np.ndarray:
        """The same values by word and slot, with NaN in unused slots."""
        slots = np.full((len(self.counts), n_slots, *values.shape[1:]), np.nan, np.float32)
        slots[np.arange(n_slots) < self.counts[:, None]] = values
        return slots


def used_rows(
    name: str, values: Rows | np.ndarray, chosen: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """From values by word and slot, the rows that are not padding, and each word's count.

    `chosen` says, by word and photo, which to take, if not all of them.
    """
    shape = values.array.shape if isinstance(values, Rows) else values.shape
    rows, counts = [], []
    for part in spans(len(values), max(1, PHOTOS_A_TILE // shape[1])):
        block = np.asarray(values[part])
        is_used = ~np.isnan(block[..., 0])
        if chosen is not None:
            is_used &= np.take_along_axis(chosen[part], is_used.cumsum(axis=1) - 1, axis=1)
        rows.append(block[is_used])
        counts.append(is_used.sum(axis=1))
    used, count = np.concatenate(rows, dtype=np.float32), np.concatenate(counts)
    if not (count.all() and np.isfinite(used).all()):
        raise InputError(
            f"The array {name} has a word with no photo, or values that are not finite. Only an "
            "unused slot may be NaN, and then all through."
        )
    return used, count


def read_photos(
    name: str,
    values: Rows | np.ndarray,
    are_histograms: bool,
    scaling: Scaling | None = None,
    chosen: np.ndarray | None = None,
) -> Photos:
    vectors, counts = used_rows(name, values, chosen)
    if scaling is not None:
        huge = scaling.dimensions
        vectors[:, huge] = (vectors[:, huge] - scaling.means) * scaling.factors
    return Photos(np.sqrt(vectors, out=vectors) if are_histograms else unit_rows(vectors), counts)


def survey(name: str, values: Rows | np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each word's count, each dimension's sum and sum of squares, and whether these are roots."""
    rows, counts = used_rows(name, values)
    squares = np.square(rows, dtype=float)
    totals = squares.sum(axis=1)
    are_roots = bool(rows.min() >= 0 and np.ptp(totals) <= 2e-3 * totals.max())
    return counts, np.array([rows.sum(axis=0, dtype=float), squares.sum(axis=0)]), are_roots


def scaling_of(*surveys: tuple[np.ndarray, np.ndarray, bool]) -> Scaling | None:
    """None for ordinary vectors, and for the roots of histograms, whose large bins are meant."""
    counts, sums, are_roots = zip(*surveys, strict=True)
    means, squares = sum(sums) / np.concatenate(counts).sum()
    usual = np.sqrt(np.quantile(squares[squares > 0], 0.75, method="lower")) if squares.any() else 0
    if all(are_roots) or not len(huge := np.flatnonzero(squares > (_HUGE * usual) ** 2)):
        return None
    deviations = np.sqrt(np.maximum(squares - means**2, usual**2))
    return Scaling(huge, means[huge], usual / deviations[huge])


def compare(
    ours: Photos, theirs: Photos | None, our_size: int, their_size: int, n_slots: int = 0
) -> dict[str, np.ndarray]:
    """The distances from our words to theirs, or else to our own, as sets of the given sizes.

    With `n_slots`, each photo's nearest is given too, in both directions.
    """
    is_square, theirs = theirs is None, theirs or ours
    forward = np.empty((len(ours.vectors), len(theirs.counts)), np.float32)
    backward = (
        forward if is_square else np.empty((len(theirs.vectors), len(ours.counts)), np.float32)
    )
    our_weights = kernels.rank_weights(ours.counts, our_size)
    their_weights = kernels.rank_weights(theirs.counts, their_size)
    for top in ours.blocks():
        for side in (side for side in theirs.blocks() if not is_square or side.start >= top.start):
            rows, columns = ours.rows(top), theirs.rows(side)
            product = ours.vectors[rows] @ theirs.vectors[columns].T
            if is_square and top == side:
                np.fill_diagonal(product, 1)
            else:
                their_sets = theirs.counts[side], their_weights[side]
                forward[rows, side] = kernels.expected_nearest(product.T, *their_sets).T
            our_sets = ours.counts[top], our_weights[top]
            backward[columns, top] = kernels.expected_nearest(product, *our_sets).T
    matrices = {
        "distance": (ours.means(forward) + theirs.means(backward).T) / 2,
        "centroid_distance": euclidean(ours.means(ours.vectors), theirs.means(theirs.vectors)),
    }
    for matrix in matrices.values() if is_square else ():
        np.fill_diagonal(matrix, 0)
    if n_slots:
        matrices["nearest"] = ours.padded(forward, n_slots)
        matrices["nearest_back"] = theirs.padded(backward, n_slots)
    return {name: np.asarray(matrix, np.float32) for name, matrix in matrices.items()}


def cube_block(ours: Photos, theirs: Photos | None, n_slots: int) -> np.ndarray:
    """By word, slot, other word and slot, the distance between two photos. NaN if unused."""
    left = ours.padded(ours.vectors, n_slots).reshape(-1, ours.vectors.shape[1])
    right = theirs.padded(theirs.vectors, n_slots).reshape(-1, left.shape[1]) if theirs else left
    product = left @ right.T
    if theirs is None:
        np.fill_diagonal(product, np.where(np.isnan(left[:, 0]), np.nan, 1))
    np.maximum(np.subtract(1, product, out=product), 0, out=product)
    return np.asarray(product.reshape(len(ours.counts), n_slots, -1, n_slots))
