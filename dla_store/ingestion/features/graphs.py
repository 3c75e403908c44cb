"""The lazy datasets of the photos and their features."""

from collections.abc import Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from dla_store.core.tasks import lengths, spans, stacked, task
from dla_store.ingestion.features.base import Feature, words_a_block
from dla_store.ingestion.features.batches import (
    BLANK,
    EXAMPLES,
    THUMBNAIL,
    THUMBNAILS_SHAPE,
    Gatherer,
    Origin,
)
from dla_store.ingestion.features.descriptions import Descriptions
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos.selection import FilesByWord

_WORDS_A_THUMBNAIL_TASK = 64


def images(
    chosen: FilesByWord, found: Descriptions, published: xr.Variable[Any, Any] | None
) -> xr.Dataset:
    counts = np.array([len(own) for own in chosen.values()], np.int32)
    files = [file for own in chosen.values() for file in own]
    summaries = np.array([found.summaries[file] for file in files], np.int64)
    sizes = _in_slots(counts, summaries[:, 2:], np.int32(0), max(int(counts.max()), EXAMPLES))
    gatherer = Gatherer(THUMBNAIL, THUMBNAILS_SHAPE[1:], np.uint8(255), found.scratch, published)
    thumbnails = _gathered(
        gatherer, chosen, found.origins[THUMBNAIL], EXAMPLES, _WORDS_A_THUMBNAIL_TASK
    )

    def slots(values: Sequence[Any] | np.ndarray, blank: Any) -> tuple[Any, np.ndarray]:
        return ("word", "image"), _in_slots(counts, values, blank, int(counts.max()))

    return xr.Dataset(
        {
            "file": slots([file.name for file in files], np.array("", object)),
            "stamp": slots([file.stamp for file in files], np.array("", object)),
            "pixel_digest": slots(summaries[:, 0], np.int64(0)),
            "n_images": ("word", counts),
            "signature": (("photo", "sample"), np.array([found.signatures[f] for f in files])),
            "checksum": ("photo", summaries[:, 1]),
            "thumbnail": (("word", "example", "y", "x", "channel"), thumbnails),
            "thumbnail_size": (("word", "example", "axis"), sizes[:, :EXAMPLES]),
        },
        coords={"word": np.array(list(chosen), object), "image": np.arange(counts.max())},
    )


def described(
    feature: Feature,
    chosen: FilesByWord,
    images: xr.Dataset,
    found: Descriptions,
    published: xr.Variable[Any, Any] | None,
) -> xr.Dataset:
    """A feature's values for some or all of the words, in the slots of the `images` dataset."""
    name, n_slots = feature.dataset, images.sizes["image"]
    gatherer = Gatherer(name, (feature.length,), np.float32("nan"), found.scratch, published)
    values = _gathered(gatherer, chosen, found.origins[name], n_slots, words_a_block(n_slots))
    labels = {"word": np.array(list(chosen), object), "image": np.arange(n_slots)}
    return feature.labelled(values).assign_coords(labels)


def _in_slots(
    counts: np.ndarray, values: Sequence[Any] | np.ndarray, blank: Any, n_slots: int
) -> np.ndarray:
    """Values that are given word by word, padded to the shape (word, slot, ...)."""
    slots = np.full((len(counts), n_slots, *np.shape(values[0])), blank)
    slots[np.arange(n_slots) < counts[:, None]] = values
    return slots


def _gathered(
    gatherer: Gatherer,
    chosen: FilesByWord,
    origins: Mapping[File, Origin],
    n_slots: int,
    words_a_task: int,
) -> da.Array:
    counts = np.array([min(len(own), n_slots) for own in chosen.values()])
    places = [origins[file] for own in chosen.values() for file in own[:n_slots]]
    slots = _in_slots(counts, places, np.int32(BLANK), n_slots)
    shards = spans(len(chosen), words_a_task)
    name = f"gather-{gatherer.name.rpartition('/')[2]}"
    blocks = [task(name, gatherer, slots[shard]) for shard in shards]
    return stacked(blocks, lengths(shards), (n_slots, *gatherer.shape), gatherer.blank.dtype)
