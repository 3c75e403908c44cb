"""Embeddings of the original photos, from a Hugging Face vision model."""

import threading
from collections.abc import Sequence
from typing import Self

import dask.array as da
import numpy as np
import xarray as xr
from PIL import Image

from dla_store.core.tasks import spans
from dla_store.errors import InputError
from dla_store.ingestion.features.base import Feature, embedding_dataset
from dla_store.ingestion.models.network import Vectors, joined
from dla_store.ingestion.models.outputs import PHOTOS, Output, outputs
from dla_store.ingestion.models.vision import VisionNetwork
from dla_store.ingestion.photos.decode import MAX_FILE_BYTES, decode
from dla_store.ingestion.photos.selection import Photo
from dla_store.settings import Ingest
from dla_store.store.reader import Store

_PHOTOS_A_BATCH = {"cpu": 8, "cuda": 32, "mps": 32}
# An encoder's layers are handed the same photos in turn, and share the thread's last forward pass.
_last_pass = threading.local()


class Encoder(Feature):
    """One layer of a vision model, or its final output."""

    photos_a_task = 50

    def __init__(self, output: Output) -> None:
        self.dataset, self.settings = output.dataset, output.settings
        self._model, self._layer = output.model, output.layer

    @classmethod
    def requested(cls, settings: Ingest, store: Store) -> list[Self]:
        return [cls(output) for own in outputs(PHOTOS, settings, store) for output in own]

    @property
    def _network(self) -> VisionNetwork:
        return VisionNetwork.of(self._model)

    @property
    def length(self) -> int:
        return self._network.lengths[self._layer]

    def restored(self, stored: xr.Dataset) -> Self:
        # Version 0.1 recorded no precision. It masked patches, and took channels to come first.
        was_masked = "precision" not in stored.attrs and self._network.masks_patches
        if was_masked or stored.sizes["dimension"] != self.length:
            raise InputError(
                f"{self.dataset} is wrong: an earlier dla-store misread {self._model.name}. Delete "
                "it with `dla-store remove`, and give --encoder again."
            )
        return self

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        if getattr(_last_pass, "photos", None) is not photos or _last_pass.model != self._model:
            _last_pass.vectors = self._forward(photos)
            _last_pass.photos, _last_pass.model = photos, self._model
        if not np.isfinite(vectors := _last_pass.vectors[self._layer]).all():
            raise InputError(f"{self._model.name} overflows. Try --precision float32.")
        return vectors

    def _forward(self, photos: Sequence[Photo]) -> Vectors:
        network = self._network

        def original(photo: Photo) -> Image.Image:
            # Large photos are decoded at reduced size, though never below twice the model's.
            sides = photo.pixels.shape[:2]
            longer = 2 * network.side * max(sides) // min(sides)
            return decode(photo.file.read(MAX_FILE_BYTES), longer)

        batches = spans(len(photos), _PHOTOS_A_BATCH[network.device.type])
        return joined([network.embed(list(map(original, photos[batch]))) for batch in batches])

    def labelled(self, values: da.Array) -> xr.Dataset:
        return embedding_dataset(values).assign_attrs(self._network.attributes(self._layer))
