"""Reads some photos once, for all the features, and keeps the results in a working file."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np
import xarray as xr

from dla_store.errors import InputError
from dla_store.ingestion.features.base import Feature
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos.decode import THUMBNAIL_SIDE
from dla_store.ingestion.photos.selection import Photo, read_photos
from dla_store.store.scratch import Scratch

EXAMPLES = 3  # a word's first photos, whose thumbnails are stored
THUMBNAIL = "thumbnail"
THUMBNAILS_SHAPE = (EXAMPLES, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)
# An origin is a batch's number and a row in its working file. These two are no batch's numbers.
PUBLISHED, BLANK = -1, -2
Origin = tuple[int, int]


class Summary(NamedTuple):
    """What tells a photo's thumbnail from others."""

    digest: int
    checksum: int
    height: int
    width: int


class Report(TypedDict):
    """What a batch found, small enough for JSON."""

    # For each file, the values of its Summary, or the reason that it is unusable.
    photos: list[Sequence[int] | str]
    # For each array in the working file, the positions of the files that its rows describe.
    rows: dict[str, list[int]]


def describe(
    number: int,
    wanted: Mapping[File, Sequence[str]],
    features: Sequence[Feature],
    settings: Mapping[str, Any],
    scratch: Scratch,
) -> Report:
    """Save each photo's signature, and the thumbnail and features that are wanted of it."""
    found = list(read_photos(list(wanted), settings))
    photos = {at: photo for at, photo in enumerate(found) if isinstance(photo, Photo)}
    rows = defaultdict(list, signature=list(photos))
    for at, names in enumerate(wanted.values()):
        for name in names if at in photos else ():
            rows[name].append(at)
    arrays = {"signature": np.array([photo.signature for photo in photos.values()])}
    arrays[THUMBNAIL] = _framed([photos[at] for at in rows[THUMBNAIL]])
    lists: dict[tuple[int, ...], list[Photo]] = {}
    for feature in (feature for feature in features if feature.dataset in rows):
        own = rows[feature.dataset]
        batch = lists.setdefault(tuple(own), [photos[at] for at in own])
        arrays[feature.dataset] = values = feature.describe(batch)
        for row in np.flatnonzero(~np.isfinite(values).all(axis=1)):
            raise InputError(
                f"{feature.dataset} is not finite for {batch[row].file}. Remove that photo, or "
                "leave the feature out."
            )
    scratch.save(f"batch-{number}", arrays)
    return Report(photos=[p if isinstance(p, str) else _summary(p) for p in found], rows=dict(rows))


def _summary(photo: Photo) -> Summary:
    return Summary(photo.digest, zlib.crc32(photo.pixels.data), *photo.pixels.shape[:2])


def _framed(photos: Sequence[Photo]) -> np.ndarray:
    frames = np.full((len(photos), *THUMBNAILS_SHAPE[1:]), 255, np.uint8)
    for frame, photo in zip(frames, photos, strict=True):
        height, width, _ = photo.pixels.shape
        frame[:height, :width] = photo.pixels
    return frames


@dataclass(frozen=True)
class Gatherer:
    """Fetches photos' thumbnails or features from wherever each lies."""

    name: str
    shape: tuple[int, ...]  # of one photo's values
    blank: np.generic
    scratch: Scratch
    published: (
        xr.Variable[Any, Any] | None
    )  # whose rows are counted slot by slot, and then word by word

    def __call__(self, origins: np.ndarray) -> np.ndarray:
        """Takes origins by word and slot, and returns values by word and slot."""
        batches, rows = origins[..., 0], origins[..., 1]
        block = np.full((*batches.shape, *self.shape), self.blank)
        for batch in np.unique(batches[batches != BLANK]):
            block[batches == batch] = self._read(batch, rows[batches == batch])
        return block

    def _read(self, batch: int, rows: np.ndarray) -> np.ndarray:
        if batch == PUBLISHED and self.published is not None:
            words, slots = np.divmod(rows, self.published.shape[1])
            distinct, positions = np.unique(words, return_inverse=True)
            return np.asarray(self.published[distinct].values[positions, slots])
        return np.asarray(self.scratch.load(f"batch-{batch}", self.name)[0][rows])
