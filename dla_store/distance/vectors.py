"""Reads stored vectors as unit rows, whose products are then correlations or cosines."""

from dataclasses import dataclass

import numpy as np
import xarray as xr


def rows_of(array: xr.Variable, positions: np.ndarray) -> np.ndarray:
    """Some rows of a stored array. Reading the slice that spans them is the quicker way."""
    first, last = int(positions.min()), int(positions.max())
    if last - first > 4 * len(positions):
        return np.asarray(array[positions].values)
    return np.asarray(array[first : last + 1].values[positions - first])


def unit_rows(vectors: np.ndarray, *, centre: bool = False) -> np.ndarray:
    """Each vector along the last axis at unit length. A zero vector stays zero."""
    if centre:
        vectors = vectors - vectors.mean(axis=-1, keepdims=True)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def euclidean(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The distances between the rows of two matrices, or of two stacks of them."""
    squares = np.vecdot(left, left)[..., None] + np.vecdot(right, right)[..., None, :]
    return np.asarray(np.sqrt(np.maximum(squares - 2 * left @ right.mT, 0)))


@dataclass(frozen=True)
class Cosines:
    """One less the cosine of stored vectors or, if they are centred, their correlation."""

    vectors: xr.Variable
    positions: np.ndarray
    centre: bool

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        left = self._unit(rows)
        return np.maximum(1 - left @ (left if rows == columns else self._unit(columns)).T, 0)

    def _unit(self, words: slice) -> np.ndarray:
        return unit_rows(rows_of(self.vectors, self.positions[words]), centre=self.centre)
