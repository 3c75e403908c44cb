"""Compares blocks of words' photos."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from dla_store.distance import kernels
from dla_store.distance.vectors import unit_rows
from dla_store.execution.tasks import spans
from dla_store.features.base import words_a_block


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

    @property
    def block(self) -> int:
        return words_a_block(self.values.shape[1])

    @cached_property
    def weights(self) -> np.ndarray:
        return kernels.rank_weights(self.counts, self.smallest)

    def read(self, words: slice) -> np.ndarray:
        return comparable(self.values[words].values, are_histograms="bin" in self.values.dims)

    def cube(self, similarity: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
        """The distances behind a block of similarities, with NaN in the unused slots."""
        n_slots = self.values.shape[1]
        cube = np.maximum(1 - similarity, 0).reshape(
            -1, n_slots, columns.stop - columns.start, n_slots
        )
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
    sets: PhotoSets, rows: slice, columns: slice, *, with_cube: bool
) -> dict[str, np.ndarray]:
    """The blocks of each variable at (rows, columns) and, by symmetry, at (columns, rows)."""
    left = sets.read(rows)
    right = left if rows == columns else sets.read(columns)
    n_slots = left.shape[1]
    forward = np.empty((len(left), n_slots, len(right)), np.float32)
    backward = (
        forward if rows == columns else np.empty((len(right), n_slots, len(left)), np.float32)
    )
    blocks = {"nearest": forward, "nearest_mirrored": backward}
    for top in spans(len(left), sets.block):
        for side in spans(len(right), sets.block):
            if rows == columns and side.start < top.start:
                continue
            is_diagonal = rows == columns and top == side
            product = similarities(left[top], right[side], is_diagonal=is_diagonal)
            backward[side, :, top] = _nearest(sets, product, rows, top)
            if not is_diagonal:
                forward[top, :, side] = _nearest(sets, product.T, columns, side)
            if with_cube:
                blocks["cube"] = sets.cube(product, rows, columns)
                blocks["cube_mirrored"] = blocks["cube"].transpose(2, 3, 0, 1)
    distance = (_mean(forward, sets.counts[rows]) + _mean(backward, sets.counts[columns]).T) / 2
    if rows == columns:
        np.fill_diagonal(distance, 0)
    mean = 1 - centroids(left, sets.counts[rows]) @ centroids(right, sets.counts[columns]).T
    for name, matrix in (("distance", distance), ("mean_distance", mean)):
        blocks[name] = matrix.astype(np.float32)
        blocks[f"{name}_mirrored"] = blocks[name].T
    return blocks


def centroids(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.asarray(vectors.sum(axis=1, dtype=float) / counts[:, None])


def _nearest(sets: PhotoSets, product: np.ndarray, tile: slice, block: slice) -> np.ndarray:
    counts, weights = sets.counts[tile][block], sets.weights[tile][block]
    return kernels.expected_nearest(product, counts, weights).T.reshape(
        -1, sets.values.shape[1], len(counts)
    )


def _mean(nearest: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean over each word's photos. The unused slots are then marked."""
    unused = np.arange(nearest.shape[1]) >= counts[:, None]
    nearest[unused] = 0
    mean = nearest.sum(axis=1, dtype=float) / counts[:, None]
    nearest[unused] = np.nan
    return np.asarray(mean)
