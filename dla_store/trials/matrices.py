"""Stored distance matrices, to be loaded over the same words by whichever task needs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.errors import InputError

_ROWS_A_READ = 1056

# Square float32 matrices over the same words, by their paths in the store.
Matrices = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class StoredMatrix:
    values: xr.Variable
    positions: np.ndarray

    @classmethod
    def over(cls, words: Sequence[str], matrix: xr.DataArray) -> "StoredMatrix":
        """Datasets meet by label, never by position."""
        return cls(matrix.variable, matrix.indexes["word"].get_indexer(list(words)))

    def load(self) -> np.ndarray:
        matrix = np.empty((len(self.positions),) * 2, np.float32)
        for band in spans(self.values.shape[0], _ROWS_A_READ):
            inside = (band.start <= self.positions) & (self.positions < band.stop)
            if inside.any():
                rows = self.values[band].values[self.positions[inside] - band.start]
                matrix[inside] = rows.take(self.positions, axis=1)
        if not np.isfinite(matrix).all():
            raise InputError("Some stored distances are not finite. Run `dla-store verify`.")
        return matrix


def load(stored: Mapping[str, StoredMatrix]) -> Matrices:
    return {path: matrix.load() for path, matrix in stored.items()}


def among(matrix: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The rows and columns of some words, in their order."""
    return matrix.take(words, axis=0).take(words, axis=1)


def is_appearance(path: str) -> bool:
    return path.startswith("appearance/")
