"""Appearance distances among the photos drawn, a block of the cube at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from dla_store.core.tasks import lengths, spans
from dla_store.distance.photos import PhotoSets, similarities
from dla_store.distance.vectors import euclidean
from dla_store.stats import draws, kernels

# A view's values in one block for some replicates, between the words drawn only, end to end.
Packed = dict[str, np.ndarray]


@dataclass(frozen=True)
class Cube:
    """One feature's distances between every two photos: stored, or formed as they are needed."""

    sets: PhotoSets
    stored: xr.Variable | None
    words: Sequence[str]
    # The positions of the words in use.
    positions: np.ndarray
    views: tuple[str, ...]

    @property
    def blocks(self) -> list[slice]:
        every = spans(len(self.words), self.sets.block)
        return [block for block in every if len(self.used(block))]

    def used(self, block: slice) -> np.ndarray:
        """Which of the words in use lie in a block."""
        return np.arange(*np.searchsorted(self.positions, [block.start, block.stop]))

    def distances(self, rows: slice, sides: Sequence[slice]) -> Iterator[np.ndarray]:
        """The block at these rows and each of the sides."""
        if self.stored is not None:
            yield from (self.stored[rows, :, columns].values for columns in sides)
            return
        left = self.sets.read(rows)
        for columns in sides:
            right = left if rows == columns else self.sets.read(columns)
            product = similarities(left, right, is_diagonal=rows == columns)
            yield self.sets.cube(product, rows, columns)

    def centroids(self, block: slice, copies: np.ndarray) -> np.ndarray:
        """By replicate and word, the mean vector of the photos drawn."""
        shares = copies.mT / np.float32(self.sets.smallest)
        return np.swapaxes(shares @ self.sets.read(block), 0, 1)

    def draw(self, seed: int, replicates: slice, block: slice) -> np.ndarray:
        sets = self.sets
        counts = sets.counts[block]
        return draws.photo_copies(
            seed, replicates, self.words[block], counts, sets.smallest, sets.n_slots
        )


def resampled_strip(
    cube: Cube,
    rows: slice,
    sides: Sequence[slice],
    groups: Sequence[slice],
    is_drawn: np.ndarray,
    ours: np.ndarray,
    *theirs: np.ndarray,
) -> list[list[Packed]]:
    """By group of replicates and side. `is_drawn` is by replicate and word in use."""
    in_store = np.zeros((len(is_drawn), len(cube.words)), bool)
    in_store[:, cube.positions] = is_drawn
    left = cube.centroids(rows, ours) if "centroid_distance" in cube.views else None
    packed: list[list[Packed]] = [[] for _ in groups]
    for columns, copies, distances in zip(sides, theirs, cube.distances(rows, sides), strict=True):
        forward = backward = kernels.summed_nearest(distances, ours, copies)
        if rows != columns:
            backward = kernels.summed_nearest(distances.transpose(2, 3, 0, 1), copies, ours)
        total = (forward + backward.transpose(1, 0, 2)).transpose(2, 0, 1)
        views = {"distance": total / (2 * cube.sets.smallest)}
        if left is not None:
            origin = left[0, 0]  # small numbers round less
            right = cube.centroids(columns, copies)
            views["centroid_distance"] = euclidean(left - origin, right - origin)
        wanted = in_store[:, rows, None] & in_store[:, None, columns]
        for own, group in zip(packed, groups, strict=True):
            own.append({view: views[view][group][wanted[group]] for view in cube.views})
    return packed


class Unpacker:
    """Gives the matrices of a group's replicates, one after another."""

    def __init__(
        self, cube: Cube, pairs: Sequence[tuple[int, int]], blocks: Sequence[Packed]
    ) -> None:
        self._views, self._pairs, self._blocks = cube.views, pairs, blocks
        self._edges = [*(cube.used(block)[0] for block in cube.blocks), len(cube.positions)]
        self._offsets = [0] * len(blocks)

    def next(self, is_drawn: np.ndarray) -> dict[str, np.ndarray]:
        edges = np.concatenate([[0], np.cumsum(is_drawn)])[self._edges].tolist()
        matrices = {view: np.empty((edges[-1],) * 2, np.float32) for view in self._views}
        for index, (i, j) in enumerate(self._pairs):
            rows, columns = slice(edges[i], edges[i + 1]), slice(edges[j], edges[j + 1])
            shape, start = lengths([rows, columns]), self._offsets[index]
            self._offsets[index] += shape[0] * shape[1]
            for view, matrix in matrices.items():
                block = self._blocks[index][view][start : self._offsets[index]].reshape(shape)
                matrix[rows, columns], matrix[columns, rows] = block, block.T
        for matrix in matrices.values():
            np.fill_diagonal(matrix, 0)
        return matrices
