"""Describes the user's photos as the store's own were described, and compares them with those."""

import logging
from collections.abc import Sequence

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.distance.graphs import BLOCKS_A_TILE
from dla_store.distance.photos import PhotoSets, compare
from dla_store.distance.stages import feature_dataset, photo_sets
from dla_store.errors import InputError
from dla_store.ingestion.features import requested_features
from dla_store.ingestion.features.base import Feature, values_of
from dla_store.ingestion.files.archives import expand
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import list_files
from dla_store.ingestion.photos.folders import is_photo
from dla_store.ingestion.photos.selection import Photo, choose
from dla_store.settings import Ingest
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.remarks import summarise

log = logging.getLogger(__name__)


def read_set(store: Store, paths: Sequence[str]) -> list[Photo]:
    """The photos in some files or folders, chosen by the store's own rules."""
    files: list[File] = []
    for path in paths:
        found = expand(list_files(path), None)
        files += found if len(found) == 1 else filter(is_photo, found)
    photos, skipped = choose(files, store.attributes("images")["settings"])
    if not photos:
        named = ", ".join(str(Location(path)) for path in paths)
        raise InputError(f"{named} holds no usable photo. {'; '.join(summarise(skipped))}".strip())
    for line in summarise(skipped):
        log.warning("Left out, %s", line)
    return photos


def words_showing(store: Store, sets: Sequence[Sequence[Photo]]) -> list[str]:
    """The words under which the store holds any of these very photos."""
    stored = store.open("images")["pixel_digest"]
    is_held = np.isin(stored.values, [photo.digest for photos in sets for photo in photos])
    return list(stored["word"].values[is_held.any(axis=1)].tolist())


def distances_to_stored(
    store: Store, name: str, sets: Sequence[Sequence[Photo]], views: Sequence[str]
) -> dict[str, np.ndarray]:
    """Each view's distances, by set and stored word. Sets are compared as of one size."""
    feature, theirs = _feature(store, name), photo_sets(store, name)
    counts = np.array([len(photos) for photos in sets], theirs.counts.dtype)
    values = np.full((len(sets), counts.max(), theirs.values.shape[2]), np.nan, np.float32)
    for row, photos in zip(values, sets, strict=True):
        row[: len(photos)] = feature.describe(photos)
    smallest = min(int(counts.min()), theirs.smallest)
    ours = PhotoSets(xr.Variable(theirs.values.dims, values), counts, smallest)
    tiles = spans(len(theirs.counts), theirs.block * BLOCKS_A_TILE)
    blocks = [compare(ours, theirs, slice(0, len(sets)), tile) for tile in tiles]
    return {view: np.hstack([block[view] for block in blocks]) for view in views}


def _feature(store: Store, name: str) -> Feature:
    dataset = feature_dataset(store, name)
    features = requested_features(Ingest.parse(store.index.ingest_settings), store)
    feature = next(feature for feature in features if feature.dataset == dataset)
    if not feature.describes_new_photos:
        raise InputError(
            f"{name} holds vectors of the stored photos only. Choose other --features."
        )
    stored = store.open(dataset)
    if feature.settings != stored.attrs["settings"] or feature.length != values_of(stored).shape[2]:
        raise InputError(f"The model behind {name} has changed since the ingest. Restore it.")
    return feature.restored(stored)
