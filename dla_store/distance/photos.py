"""Compares blocks of words' photos."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.distance import kernels
from dla_store.distance.vectors import euclidean, unit_rows
from dla_store.ingestion.features.base import words_a_block

_MOST_BLOCKS_JOINED = 8


def comparable(values: np.ndarray, *, are_histograms: bool) -> np.ndarray:
    """Vectors whose product is one less the image distance. Unused slots become zero."""
    vectors = np.sqrt(values) if are_histograms else unit_rows(values)
    vectors[np.isnan(vectors[..., 0])] = 0
    return np.asarray(vectors)


@dataclass(frozen=True)
class PhotoSets:
    """One feature of every word's photos, read as it is needed."""

    values: xr.Variable
    counts: np.ndarray
    smallest: int
    # For each word, the slots in use, if those are not all of them.
    slots: np.ndarray | None = None

    @property
    def n_slots(self) -> int:
        return int((self.values if self.slots is None else self.slots).shape[1])

    @property
    def block(self) -> int:
        """More words go together when fewer of their photos are in use."""
        n_stored = self.values.shape[1]
        return words_a_block(n_stored) * min(_MOST_BLOCKS_JOINED, n_stored // self.n_slots)

    @cached_property
    def weights(self) -> np.ndarray:
        return kernels.rank_weights(self.counts, self.smallest)

    def read(self, words: slice) -> np.ndarray:
        if self.slots is None:
            values = self.values[words].values
        else:
            stored, slots = self.values[words], self.slots[words, :, None]
            parts = spans(len(slots), words_a_block(stored.shape[1]))
            values = np.vstack([np.take_along_axis(stored[p].values, slots[p], 1) for p in parts])
        return comparable(values, are_histograms="bin" in self.values.dims)

    def first(self, count: int, order: np.ndarray) -> "PhotoSets":
        """At most `count` photos of each word, taken in an order that puts unused slots last."""
        slots = np.sort(order[:, :count], axis=1)
        return PhotoSets(self.values, self.counts.clip(max=count), min(self.smallest, count), slots)

    def cube(self, similarity: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
        """Turn a block of similarities, in place, into distances. Unused slots become NaN."""
        n_slots = self.n_slots
        cube = similarity.reshape(-1, n_slots, columns.stop - columns.start, n_slots)
        np.maximum(np.subtract(1, cube, out=cube), 0, out=cube)
        cube[np.arange(n_slots) >= self.counts[rows, None]] = np.nan
        cube[:, :, np.arange(n_slots) >= self.counts[columns, None]] = np.nan
        return np.asarray(cube)


def similarities(left: np.ndarray, right: np.ndarray, *, is_diagonal: bool) -> np.ndarray:
    """The product of every two photos of two blocks of words."""
    product = left.reshape(-1, left.shape[2]) @ right.reshape(-1, right.shape[2]).T
    if is_diagonal:
        np.fill_diagonal(product, 1)
    return np.asarray(product)


def compare(
    ours: PhotoSets,
    theirs: PhotoSets | None,
    rows: slice,
    columns: slice,
    *,
    with_cube: bool = False,
) -> dict[str, np.ndarray]:
    """Each variable's block at (rows, columns) and, by symmetry, at (columns, rows).

    The rows are our words and the columns theirs, which by default are ours too.
    """
    is_square, theirs = theirs is None and rows == columns, theirs or ours
    left = ours.read(rows)
    right = left if is_square else theirs.read(columns)
    forward = np.empty((*left.shape[:2], len(right)), np.float32)
    backward = forward if is_square else np.empty((*right.shape[:2], len(left)), np.float32)
    blocks = {"nearest": forward, "nearest_mirrored": backward}
    for top in spans(len(left), ours.block):
        for side in spans(len(right), theirs.block):
            if is_square and side.start < top.start:
                continue
            is_diagonal = is_square and top == side
            product = similarities(left[top], right[side], is_diagonal=is_diagonal)
            backward[side, :, top] = _nearest(ours, product, rows, top, theirs.n_slots)
            if not is_diagonal:
                forward[top, :, side] = _nearest(theirs, product.T, columns, side, ours.n_slots)
            if with_cube:
                blocks["cube"] = ours.cube(product, rows, columns)
                blocks["cube_mirrored"] = blocks["cube"].transpose(2, 3, 0, 1)
    our_counts, their_counts = ours.counts[rows], theirs.counts[columns]
    distance = (_mean(forward, our_counts) + _mean(backward, their_counts).T) / 2
    apart = euclidean(centroids(left, our_counts), centroids(right, their_counts))
    for name, matrix in (("distance", distance), ("centroid_distance", apart)):
        if is_square:
            np.fill_diagonal(matrix, 0)
        blocks[name] = matrix.astype(np.float32)
        blocks[f"{name}_mirrored"] = blocks[name].T
    return blocks


def centroids(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.asarray(vectors.sum(axis=1, dtype=float) / counts[:, None])


def _nearest(
    sets: PhotoSets, product: np.ndarray, tile: slice, block: slice, n_slots: int
) -> np.ndarray:
    counts, weights = sets.counts[tile][block], sets.weights[tile][block]
    return kernels.expected_nearest(product, counts, weights).T.reshape(-1, n_slots, len(counts))


def _mean(nearest: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean over each word's photos. The unused slots are then marked."""
    unused = np.arange(nearest.shape[1]) >= counts[:, None]
    nearest[unused] = 0
    mean = nearest.sum(axis=1, dtype=float) / counts[:, None]
    nearest[unused] = np.nan
    return np.asarray(mean)
