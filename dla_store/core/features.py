"""Features: anything that says how different two words' things look."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed
from dask.tokenize import tokenize

from dla_store.core.distances.appearance import PhotoSets
from dla_store.core.distances.tiles import Distances, Symmetric
from dla_store.core.measures import DistanceMatrix, positions_of
from dla_store.core.tasks import task
from dla_store.errors import InputError


@dataclass(frozen=True)
class Feature:
    """`values` is by word, slot and bin or dimension or, with no photos, by word and other word."""

    name: str
    # The label of each row of `values`.
    labels: Sequence[str]
    # Changes whenever its values may.
    token: str
    values: xr.Variable[Any, Any]
    are_histograms: bool = False
    # Each row's number of photos, unless only computing a Dask array would tell.
    counts: np.ndarray | None = None

    @property
    def words(self) -> Sequence[str]:
        """Those that it covers."""
        if self.counts is None:
            return self.labels
        return [word for word, count in zip(self.labels, self.counts, strict=True) if count]

    @property
    def has_photos(self) -> bool:
        return self.values.ndim == 3

    def photos(self, words: Sequence[str], purpose: str = "This") -> PhotoSets:
        if not self.has_photos:
            raise InputError(
                f"{purpose} needs a vector for each photo, and {self.name} holds only distances. "
                "Give it as photo_vectors."
            )
        positions = positions_of(words, self.labels)
        counts = None if self.counts is None else self.counts[positions]
        return PhotoSets(self.name, self.token, self.values, positions, self.are_histograms, counts)

    def matrix(self, words: Sequence[str]) -> Symmetric:
        """Sets are compared at the size of the smallest among these words, and no others."""
        ready = self.ready_made(words)
        return ready.matrix(words) if ready else self.photos(words).matrices()[0]

    def distances(self, words: Sequence[str], n_known: int) -> Distances | Delayed:
        """A function of two slices of the words, as a measure gives."""
        if ready := self.ready_made(words):
            return ready.distances(words, n_known)
        return task("index-distances", partial, _block, self.matrix(words).whole())

    def ready_made(self, words: Sequence[str]) -> DistanceMatrix | None:
        """A matrix that already holds these words' distances, if there is one."""
        return (
            None
            if self.has_photos
            else DistanceMatrix(self.name, self.labels, self.token, self.values)
        )

    def dataset(self, words: Sequence[str], extras: Collection[str] = ()) -> xr.Dataset:
        """The lazy distances, with `nearest` and `cube` if they are among the extras."""
        if not self.has_photos:
            return self.matrix(words).dataset(words)
        sets = self.photos(words)
        distance, centroids, nearest = sets.matrices(with_nearest="nearest" in extras)
        dataset = distance.dataset(words)
        dataset["centroid_distance"] = (("word", "other_word"), centroids.lazy())
        if nearest is not None:
            dataset["nearest"] = (("word", "image", "other_word"), nearest)
        if "cube" in extras:
            dataset["cube"] = (("word", "image", "other_word", "other_image"), sets.cube())
        slots = [name for name in ("image", "other_image") if name in dataset.dims]
        return dataset.assign_coords(dict.fromkeys(slots, np.arange(sets.n_slots)))

    def stored_cube(self) -> xr.Variable[Any, Any] | None:
        """The distance between every two photos, by the rows of `values`, if that is at hand."""
        return None

    def describe(self, sets: Sequence[Any]) -> PhotoSets:
        """New sets of photos, as this feature sees them. Each is an array with a row a photo."""
        length = self.photos([], "Asking about new photos").values.shape[2]
        arrays = [np.atleast_2d(own[self.name] if isinstance(own, dict) else own) for own in sets]
        if any(own.dtype.kind not in "fiu" or own.shape[1:] != (length,) for own in arrays):
            raise InputError(
                f"For {self.name}, give each set of photos as an array with {length} columns."
            )
        arrays = [own[~np.isnan(own).all(axis=1)] for own in arrays]
        if not all(len(own) and own.any(axis=1).all() for own in arrays):
            raise InputError(f"For {self.name}, a set has no photo, or a photo of all zeros.")
        counts, values = np.array(list(map(len, arrays))), padded(arrays)
        if self.are_histograms:
            values /= values.sum(axis=2, keepdims=True)
        variable, token = xr.Variable(self.values.dims, values), str(tokenize(values))
        return PhotoSets(
            self.name, token, variable, np.arange(len(sets)), self.are_histograms, counts
        )


def padded(sets: Sequence[np.ndarray]) -> np.ndarray:
    """Sets of photos of any sizes as one array, with NaN in the unused slots."""
    counts = np.array(list(map(len, sets)))
    rows = np.concatenate(sets)
    values = np.full((len(sets), counts.max(), *rows.shape[1:]), np.nan, np.float32)
    values[np.arange(counts.max()) < counts[:, None]] = rows
    return values


def _block(matrix: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    return matrix[rows, columns]
