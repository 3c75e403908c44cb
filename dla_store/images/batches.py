"""Reads a few words' photos once, for all the features, and keeps the results in a working file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import xarray as xr

from dla_store.features.base import Feature
from dla_store.images.decode import THUMBNAIL_SIDE
from dla_store.images.selection import Photo, choose
from dla_store.inputs.files import File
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
    choices, arrays = [], {}
    for place, order in enumerate(orders):
        photos, skipped = choose(order.files, settings)
        arrays[_key("thumbnail", place)] = _thumbnails(photos)
        for feature in order.features if photos else []:
            arrays[_key(feature.dataset, place)] = feature.describe(photos)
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
    scratch.save(name, arrays)
    return choices


def _key(what: str, place: int) -> str:
    return f"{what.replace('/', '.')}.{place}"


def _thumbnails(photos: Sequence[Photo]) -> np.ndarray:
    frames = np.full(THUMBNAILS_SHAPE, 255, np.uint8)
    for frame, photo in zip(frames, photos, strict=False):
        height, width, _ = photo.pixels.shape
        frame[:height, :width] = photo.pixels
    return frames


# Where a word's values are: a working file and its place there, or a row of the published array.
Origin = tuple[str, int] | int


def gather(
    what: str,
    origins: Sequence[Origin],
    shape: tuple[int, ...],
    blank: np.generic,
    scratch: Scratch,
    published: xr.Variable | None,
) -> np.ndarray:
    """Some words' values, padded with `blank` to one shape."""
    block = np.full((len(origins), *shape), blank)
    wanted: dict[str, list[tuple[int, int]]] = {}
    for row, origin in enumerate(origins):
        name, place = ("", origin) if isinstance(origin, int) else origin
        wanted.setdefault(name, []).append((row, place))
    for name, pairs in wanted.items():
        rows, places = zip(*pairs, strict=True)
        if published is not None and not name:
            found = list(published[list(places)].values)
        else:
            found = scratch.load(name, *(_key(what, place) for place in places))
        for row, values in zip(rows, found, strict=True):
            block[row, : len(values)] = values[: shape[0]]
    return block
