"""Reads a few words' photos once, for all the features, and keeps the results in a working file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import xarray as xr

from dla_store.ingestion.features.base import Feature
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos.decode import THUMBNAIL_SIDE
from dla_store.ingestion.photos.selection import Photo, choose
from dla_store.store.remarks import Remark
from dla_store.store.scratch import Scratch

EXAMPLES = 3
THUMBNAILS_SHAPE = (EXAMPLES, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)


class Choice(TypedDict):
    """The photos chosen for one word."""

    file: list[str]
    stamp: list[str]
    pixel_digest: list[int]
    thumbnail_size: list[tuple[int, int]]
    skipped: list[Remark]


@dataclass(frozen=True)
class Order:
    """One word's files, and the features that it still needs."""

    files: Sequence[File]
    features: Sequence[Feature]


def describe(
    name: str, orders: Sequence[Order], settings: Mapping[str, Any], scratch: Scratch
) -> list[Choice]:
    choices = []
    # By thumbnail or feature: the rows of each word that has any, by its place.
    rows: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for place, order in enumerate(orders):
        photos, skipped = choose(order.files, settings)
        rows["thumbnail"][place] = _thumbnails(photos)
        for feature in order.features if photos else []:
            rows[feature.dataset][place] = feature.describe(photos)
        sizes = [photo.pixels.shape[:2] for photo in photos[:EXAMPLES]]
        choices.append(
            Choice(
                file=[photo.file.name for photo in photos],
                stamp=[photo.file.stamp for photo in photos],
                pixel_digest=[photo.digest for photo in photos],
                thumbnail_size=(sizes + [(0, 0)] * EXAMPLES)[:EXAMPLES],
                skipped=skipped,
            )
        )
    arrays = {what: np.concatenate(list(own.values())) for what, own in rows.items()}
    for what, own in rows.items():
        arrays[f"{what}.places"] = np.repeat(list(own), list(map(len, own.values())))
    scratch.save(name, arrays)
    return choices


def _thumbnails(photos: Sequence[Photo]) -> np.ndarray:
    frames = np.full(THUMBNAILS_SHAPE, 255, np.uint8)
    for frame, photo in zip(frames, photos, strict=False):
        height, width, _ = photo.pixels.shape
        frame[:height, :width] = photo.pixels
    return frames


# Where a word's values are: its place in a working file or, with none, in the published array.
Origin = tuple[str | None, int]


@dataclass(frozen=True)
class Gatherer:
    """Fetches words' thumbnails or features from wherever each lies, padded to one shape."""

    what: str
    shape: tuple[int, ...]
    blank: np.generic
    scratch: Scratch
    published: xr.Variable | None

    def __call__(self, origins: Sequence[Origin]) -> np.ndarray:
        block = np.full((len(origins), *self.shape), self.blank)
        wanted: dict[str | None, dict[int, int]] = defaultdict(dict)
        for row, (batch, place) in enumerate(origins):
            wanted[batch][row] = place
        for batch, places in wanted.items():
            for row, values in zip(places, self._read(batch, list(places.values())), strict=True):
                block[row, : len(values)] = values[: self.shape[0]]
        return block

    def _read(self, batch: str | None, places: list[int]) -> list[np.ndarray]:
        if batch is None and self.published is not None:
            return list(self.published[places].values)
        saved, owners = self.scratch.load(str(batch), self.what, f"{self.what}.places")
        return [saved[slice(*np.searchsorted(owners, [place, place + 1]))] for place in places]
