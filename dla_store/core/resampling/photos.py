"""Appearance distances among the photos drawn, a block of the cube at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from dla_store.core.distances.appearance import Unread
from dla_store.core.distances.photos import cube_block
from dla_store.core.distances.tiles import upper_tiles
from dla_store.core.resampling import kernels
from dla_store.core.tasks import lengths


@dataclass(frozen=True)
class StoredCube:
    """A feature's stored distances between every two photos, and the rows of the words in use."""

    values: xr.Variable[Any, Any]
    positions: np.ndarray

    def block(self, rows: slice, columns: slice) -> np.ndarray:
        top, side = self.positions[rows], self.positions[columns]
        block = self.values[top[0] : top[-1] + 1, :, side[0] : side[-1] + 1].values
        if block.shape[::2] == (len(top), len(side)):
            return np.asarray(block)
        return np.asarray(block[top - top[0]].take(side - side[0], axis=2))


def resampled_strip(
    stored: StoredCube | None,
    rows: slice,
    sides: Sequence[slice],
    groups: Sequence[slice],
    is_drawn: np.ndarray,
    *photos: tuple[Unread, np.ndarray],
) -> list[list[np.ndarray]]:
    """By group of replicates and side: the block's distances between drawn words, end to end.

    `is_drawn` is by replicate and word. `photos` has, for the rows and then for each side, the
    photos and how often each replicate draws each.
    """
    (unread, ours), *others = photos
    left = None if stored else unread.read()
    n_slots = ours.shape[1]
    size = int(ours[0, :, 0].sum())
    packed: list[list[np.ndarray]] = [[] for _ in groups]
    for columns, (right, theirs) in zip(sides, others, strict=True):
        if left:
            distances = cube_block(left, None if rows == columns else right.read(), n_slots)
        elif stored:
            distances = stored.block(rows, columns)
        forward = backward = kernels.summed_nearest(distances, ours, theirs)
        if rows != columns:
            backward = kernels.summed_nearest(distances.transpose(2, 3, 0, 1), theirs, ours)
        means = (forward + backward.transpose(1, 0, 2)).transpose(2, 0, 1) / (2 * size)
        wanted = is_drawn[:, rows, None] & is_drawn[:, None, columns]
        for own, group in zip(packed, groups, strict=True):
            own.append(means[group][wanted[group]])
    return packed


def unpacked(
    tiles: Sequence[slice], blocks: Sequence[np.ndarray], is_drawn: np.ndarray
) -> Iterator[np.ndarray]:
    """The matrices of one group's replicates in turn, from its blocks on and above the diagonal."""
    offsets = [0] * len(blocks)
    for drawn in is_drawn:
        edges = np.append(0, np.cumsum(drawn)).tolist()
        parts = [slice(edges[tile.start], edges[tile.stop]) for tile in tiles]
        matrix = np.empty((edges[-1],) * 2, np.float32)
        for index, (i, j) in enumerate(upper_tiles(tiles)):
            shape, start = lengths([parts[i], parts[j]]), offsets[index]
            offsets[index] += shape[0] * shape[1]
            block = blocks[index][start : offsets[index]].reshape(shape)
            matrix[parts[i], parts[j]], matrix[parts[j], parts[i]] = block, block.T
        np.fill_diagonal(matrix, 0)
        yield matrix
