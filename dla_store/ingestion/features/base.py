"""What an image feature is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Self

import dask.array as da
import numpy as np
import xarray as xr

from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos.selection import Photo
from dla_store.settings import Ingest
from dla_store.store.reader import Store
from dla_store.store.scratch import Scratch

_PHOTOS_A_BLOCK = 1650


class Feature(ABC):
    """Describes each photo by a fixed number of values."""

    dataset: str  # `histograms/NAME` or `embeddings/NAME`
    settings: Mapping[str, Any] = {}
    learns = False
    describes_new_photos = True
    photos_a_task = 500

    @property
    @abstractmethod
    def length(self) -> int:
        """How many values describe a photo."""

    @classmethod
    @abstractmethod
    def requested(cls, settings: Ingest, store: Store) -> list[Self]:
        """The features of this kind that the settings ask for."""

    @abstractmethod
    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        """A float32 row for each photo.

        The features that need the same photos are given the very same list, one after another.
        """

    @abstractmethod
    def labelled(self, values: da.Array) -> xr.Dataset:
        """The dataset that holds these values, by word and image."""

    def covers(self, file: File) -> bool:
        """Whether the feature can describe this photo."""
        return True

    def identifier(self) -> Callable[[File], Hashable] | None:
        """A function that gives equal values for photos that this feature takes to be one."""
        return None

    def trained(self, files: Sequence[Sequence[File]], scratch: Scratch) -> Self:
        """The feature, having learnt what it must from each word's files."""
        return self

    def restored(self, stored: xr.Dataset) -> Self:
        """The feature, having learnt what the stored one did."""
        return self


def histogram_dataset(values: da.Array, bins: Sequence[str] | np.ndarray) -> xr.Dataset:
    return xr.Dataset(
        {"histogram": (("word", "image", "bin"), values)}, coords={"bin": np.array(bins)}
    )


def embedding_dataset(values: da.Array) -> xr.Dataset:
    return xr.Dataset({"vector": (("word", "image", "dimension"), values)})


def shares(counts: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Each photo's counts, scaled to unit sum."""
    stacked = np.array(counts, float)
    return (stacked / stacked.sum(axis=1, keepdims=True)).astype(np.float32)


def values_of(dataset: xr.Dataset) -> xr.DataArray:
    return dataset["histogram" if "histogram" in dataset else "vector"]


def words_a_block(n_images: int) -> int:
    """How many words' photos make a good unit of storage."""
    return max(1, _PHOTOS_A_BLOCK // n_images)
