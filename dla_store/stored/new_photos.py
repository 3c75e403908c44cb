"""Reads and describes the photos that a user asks about, as the store's own were."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from dla_store.errors import InputError
from dla_store.ingestion.features import requested_features
from dla_store.ingestion.features.base import values_of
from dla_store.ingestion.files.archives import expand
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import list_files
from dla_store.ingestion.photos import kernels
from dla_store.ingestion.photos.folders import is_photo
from dla_store.ingestion.photos.selection import Photo, choose
from dla_store.settings import Ingest
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.remarks import summarise
from dla_store.urls import absolute

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewPhotos:
    photos: list[Photo]


def read_photos(store: Store, sets: Sequence[Any]) -> tuple[list[Any], list[str]]:
    """The sets, with those that are files or folders read, and the words that they could give away.

    Those are the words that hold these photos or near duplicates, and the folders' names.
    """
    read, photos, folders = list(sets), list[Photo](), list[str]()
    for place, own in enumerate(sets):
        paths = own if isinstance(own, list | tuple) else [own]
        if not paths:
            raise InputError("Give a photo or a folder of photos.")
        if all(isinstance(path, str | os.PathLike) for path in paths):
            urls = list(map(absolute, paths))
            read[place] = NewPhotos(_photos_in(store, urls))
            photos += read[place].photos
            folders += (re.split(r"[\\/]", url.rstrip("\\/"))[-1] for url in urls)
    return read, [*_words_showing(store.open("images"), photos), *folders] if photos else []


def _photos_in(store: Store, urls: Sequence[str]) -> list[Photo]:
    files: list[File] = []
    for path in urls:
        found = expand(list_files(path), None)
        files += found if len(found) == 1 else filter(is_photo, found)
    photos, skipped = choose(files, store.attributes("images")["settings"])
    if not photos:
        named = ", ".join(str(Location(path)) for path in urls)
        raise InputError(f"{named} holds no usable photo. {'; '.join(summarise(skipped))}".strip())
    for line in summarise(skipped):
        log.warning("Left out, %s", line)
    return photos


def _words_showing(images: xr.Dataset, photos: Sequence[Photo]) -> list[str]:
    words = images["word"].values
    if "signature" not in images:  # format 1 can tell only exact copies
        is_held = np.isin(images["pixel_digest"].values, [photo.digest for photo in photos])
        return list(words[is_held.any(axis=1)].tolist())
    index, last = kernels.Index.with_room_for(len(photos)), len(photos) + 1

    def is_shown(signature: np.ndarray, place: int) -> bool:
        index.signatures[place] = signature
        return bool(kernels.find_duplicate(index, place, -1))

    for place, photo in enumerate(photos, 1):
        is_shown(photo.signature, place)
        kernels.file_photo(index, place, 0)
    is_held = np.array([is_shown(signature, last) for signature in images["signature"].values])
    return list(np.repeat(words, images["n_images"].values)[is_held].tolist())


def described(store: Store, dataset: str, sets: Sequence[Any]) -> Sequence[Any]:
    """Each set as an array with a row a photo. A set that came as an array stays as it is."""
    if not any(isinstance(own, NewPhotos) for own in sets):
        return sets
    features = requested_features(Ingest.parse(store.index.ingest_settings), store)
    feature = next(own for own in features if own.dataset == dataset)
    stored = store.open(dataset)
    if not feature.describes_new_photos:
        raise InputError(
            f"{dataset} holds vectors of the stored photos only. Choose other --features."
        )
    if feature.settings != stored.attrs["settings"] or feature.length != values_of(stored).shape[2]:
        raise InputError(f"The model behind {dataset} has changed since the ingest. Restore it.")
    feature = feature.restored(stored)
    return [feature.describe(own.photos) if isinstance(own, NewPhotos) else own for own in sets]
