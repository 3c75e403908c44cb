"""Reading rows of arrays that may be stored or lazy, and the distances between vectors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.tasks import in_one_piece, spans
from dla_store.jit import kernel

_CELLS_A_READ = 8_000_000


@dataclass(frozen=True)
class Rows:
    """Some rows of an array, in any order. They are read when `np.asarray` asks for them."""

    array: xr.Variable[Any, Any]
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, part: slice) -> Rows:
        return Rows(self.array, self.positions[part])

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        """Stores read a slice far quicker than a list of rows, so this reads bands."""
        rows = np.empty((len(self), *self.array.shape[1:]), self.array.dtype)
        for band in spans(
            len(self.array), max(1, _CELLS_A_READ * len(self.array) // self.array.size)
        ):
            inside = (band.start <= self.positions) & (self.positions < band.stop)
            if len(wanted := self.positions[inside]):
                first, last = wanted.min(), wanted.max()
                rows[inside] = self.array[first : last + 1].values[wanted - first]
        return rows


@dataclass(frozen=True)
class Cells:
    """Some rows and columns of a large matrix. Only the rows that are asked for are copied."""

    matrix: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: np.ndarray) -> np.ndarray:
        return self.matrix[np.ix_(self.rows[part], self.columns)]


def rows_for_task(array: xr.Variable[Any, Any], positions: np.ndarray) -> Rows | Delayed:
    """The rows as a task's argument. The rows of a Dask array are computed before that task."""
    return in_one_piece(array.data[positions]) if array.chunks else Rows(array, positions)


def among(matrix: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The rows and columns of some words, in their order."""
    chosen = np.empty((len(words),) * 2, matrix.dtype)
    _gather(matrix, words.astype(np.uint32), chosen)
    return chosen


@kernel
def _gather(matrix: np.ndarray, words: np.ndarray, chosen: np.ndarray) -> None:
    for row in range(len(words)):
        source, target = matrix[words[row]], chosen[row]
        for column in range(len(words)):
            target[column] = source[words[column]]


def unit_rows(vectors: np.ndarray, *, centre: bool = False) -> np.ndarray:
    """Each vector along the last axis at unit length. A zero vector stays zero."""
    if centre:
        vectors = vectors - vectors.mean(axis=-1, keepdims=True)
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(
        np.divide(vectors, np.where(lengths > 0, lengths, 1), vectors if centre else None)
    )


def standardised(vectors: np.ndarray, n_reference: int) -> np.ndarray:
    """Each dimension centred and scaled as in the first rows, so that a huge one hides no other."""
    mean, deviation = (f(vectors[:n_reference], axis=0, dtype=float) for f in (np.mean, np.std))
    # Some dimensions are constant, or nearly so.
    divisor = deviation + (deviation.mean() / 10 or 1)
    return np.asarray((vectors - mean) / divisor, np.float32)


def euclidean(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The distances between the rows of two matrices."""
    squares = np.vecdot(left, left)[:, None] + np.vecdot(right, right)
    return np.asarray(np.sqrt(np.maximum(squares - 2 * left @ right.T, 0)))


@dataclass(frozen=True)
class Cosines:
    """One less the cosine of two slices of vectors or, if they are centred, their correlation."""

    vectors: np.ndarray | Rows
    centre: bool = False

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        left = self._unit(rows)
        return np.maximum(1 - left @ (left if rows == columns else self._unit(columns)).T, 0)

    def _unit(self, words: slice) -> np.ndarray:
        return unit_rows(np.asarray(self.vectors[words]), centre=self.centre)
