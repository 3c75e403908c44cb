"""Symmetric matrices as tasks, each of which serves a tile on both sides of the diagonal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.tasks import lengths, spans, task, tiled
from dla_store.errors import InputError

WORDS_A_TILE = 1024

# Gives the distances between two slices of the words.
Distances = Callable[[slice, slice], np.ndarray]


def upper_tiles(tiles: Sequence[slice]) -> Iterator[tuple[int, int]]:
    return ((i, j) for i in range(len(tiles)) for j in range(i, len(tiles)))


@dataclass(frozen=True)
class Symmetric:
    """The tasks for a matrix's tiles on and above the diagonal."""

    tiles: Sequence[slice]
    upper: Mapping[tuple[int, int], Delayed]

    @classmethod
    def of(cls, name: str, token: str, size: int, distances: Distances | Delayed) -> Self:
        tiles = spans(size, WORDS_A_TILE)
        label = f"{name}-distances"
        upper = {
            (i, j): task(label, tile, name, distances, tiles[i], tiles[j], token=f"{token}-{i}-{j}")
            for i, j in upper_tiles(tiles)
        }
        return cls(tiles, upper)

    def lazy(self) -> da.Array:
        lower = {
            (j, i): task("mirror", np.transpose, block, token=str(block.key))
            for (i, j), block in self.upper.items()
        }
        return tiled({**lower, **self.upper}, [lengths(self.tiles)] * 2, np.float32)

    def dataset(self, words: Sequence[str]) -> xr.Dataset:
        labels = dict.fromkeys(("word", "other_word"), np.array(words, object))
        return xr.Dataset({"distance": (tuple(labels), self.lazy())}, labels)

    def whole(self) -> Delayed:
        return task("join-tiles", _joined, self.tiles, *self.upper.values())


def whole(name: str, distances: Distances, size: int) -> np.ndarray:
    """The matrix that `Symmetric.of` describes, computed here and now."""
    tiles = spans(size, WORDS_A_TILE)
    return _joined(
        tiles, *(tile(name, distances, tiles[i], tiles[j]) for i, j in upper_tiles(tiles))
    )


def to_first(name: str, size: int, n_first: int, distances: Distances | Delayed) -> Delayed:
    """A task for the distances from every word to the first few."""
    bands = [
        task(f"{name}-distances", _band, name, distances, band, n_first)
        for band in spans(size, WORDS_A_TILE)
    ]
    return task("join-bands", stack_rows, *bands)


def _band(name: str, distances: Distances, rows: slice, width: int) -> np.ndarray:
    return np.hstack([tile(name, distances, rows, side) for side in spans(width, WORDS_A_TILE)])


def tile(name: str, distances: Distances, rows: slice, columns: slice) -> np.ndarray:
    block = distances(rows, columns).astype(np.float32)
    if not np.isfinite(block).all():
        raise InputError(f"The array {name} has values that are not finite. Leave those words out.")
    if rows == columns:
        block = np.triu(block, 1)
        block += block.T
    return block


def _joined(tiles: Sequence[slice], *upper: np.ndarray) -> np.ndarray:
    matrix = np.empty((tiles[-1].stop if tiles else 0,) * 2, np.float32)
    for (i, j), block in zip(upper_tiles(tiles), upper, strict=True):
        matrix[tiles[i], tiles[j]], matrix[tiles[j], tiles[i]] = block, block.T
    return matrix


def stack_rows(*bands: np.ndarray) -> np.ndarray:
    """Rows of distances as one matrix, in which the first words are those of the columns."""
    matrix = np.vstack(bands)
    np.fill_diagonal(matrix, 0)
    return matrix
