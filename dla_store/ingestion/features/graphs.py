"""The lazy datasets of the photos and their features."""

from collections.abc import Mapping, Sequence

import dask.array as da
import numpy as np
import xarray as xr

from dla_store.core.tasks import lengths, spans, stacked, task
from dla_store.ingestion.features.base import Feature, words_a_block
from dla_store.ingestion.features.batches import THUMBNAILS_SHAPE, Choice, Gatherer, Origin
from dla_store.store.scratch import Scratch


def images(
    choices: Mapping[str, Choice],
    origins: Sequence[Origin],
    scratch: Scratch,
    published: xr.Variable | None,
) -> xr.Dataset:
    counts = np.array([len(choice["file"]) for choice in choices.values()], np.int32)
    in_use = np.arange(counts.max()) < counts[:, None]

    def slots(name: str, blank: object, dtype: type) -> tuple[tuple[str, str], np.ndarray]:
        values: np.ndarray = np.full(in_use.shape, blank, dtype)
        values[in_use] = [value for choice in choices.values() for value in choice[name]]  # type: ignore[literal-required]
        return ("word", "image"), values

    gatherer = Gatherer("thumbnail", THUMBNAILS_SHAPE, np.uint8(255), scratch, published)
    sizes = np.array([choice["thumbnail_size"] for choice in choices.values()], np.int32)
    return xr.Dataset(
        {
            "file": slots("file", "", object),
            "stamp": slots("stamp", "", object),
            "pixel_digest": slots("pixel_digest", 0, np.int64),
            "n_images": ("word", counts),
            "thumbnail": (("word", "example", "y", "x", "channel"), _gathered(gatherer, origins)),
            "thumbnail_size": (("word", "example", "axis"), sizes),
        },
        coords={"word": np.array(list(choices), object), "image": np.arange(counts.max())},
    )


def described(
    feature: Feature,
    slots: xr.DataArray,
    origins: Sequence[Origin],
    scratch: Scratch,
    published: xr.Variable | None,
) -> xr.Dataset:
    """A feature's values, in the slots of the `images` dataset."""
    shape = (slots.sizes["image"], feature.length)
    gatherer = Gatherer(feature.dataset, shape, np.float32("nan"), scratch, published)
    values = _gathered(gatherer, origins)
    return feature.labelled(values).assign_coords(slots.reset_coords(drop=True).coords)


def _gathered(gatherer: Gatherer, origins: Sequence[Origin]) -> da.Array:
    shards = spans(len(origins), words_a_block(gatherer.shape[0]))
    name = f"gather-{gatherer.what.rpartition('/')[2]}"
    blocks = [task(name, gatherer, origins[shard]) for shard in shards]
    return stacked(blocks, lengths(shards), gatherer.shape, gatherer.blank.dtype)
