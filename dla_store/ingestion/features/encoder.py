"""Embeddings of the original photos, from a Hugging Face vision model."""

import copy
import inspect
import os
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import dask.array as da
import numpy as np
import xarray as xr
from PIL import Image

from dla_store.core.tasks import spans
from dla_store.errors import InputError, needing
from dla_store.ingestion.features.base import Feature, embedding_dataset
from dla_store.ingestion.files.listing import is_clutter, list_files, listing_digest
from dla_store.ingestion.photos.decode import MAX_FILE_BYTES, decode
from dla_store.ingestion.photos.selection import Photo
from dla_store.settings import Ingest
from dla_store.store.reader import Store
from dla_store.store.scratch import Scratch

BATCH = 8
_LOADING = threading.Lock()


class Encoder(Feature):
    photos_a_task = 50

    def __init__(self, name: str, model: str, size: int | None, store: Store) -> None:
        self.dataset = f"embeddings/{name}"
        self._model, self._size = model, size
        self.settings = {"encoder": model, "encoder_size": size}
        stored = store.attributes(self.dataset) if self.dataset in store else {}
        if os.path.isdir(model):
            files = (file for file in list_files(model) if not is_clutter(file.name))
            self.settings = {**self.settings, "model_files": listing_digest(files)}
        elif stored.get("settings", {}).get("encoder") == model:
            self.settings = stored["settings"] | self.settings
        # Photos added later meet the very weights that the stored ones did.
        self._revision = stored["revision"] if stored.get("settings") == self.settings else ""

    @classmethod
    def requested(cls, settings: Ingest, store: Store) -> list[Self]:
        return [cls(*named, settings.encoder_size, store) for named in settings.encoder.items()]

    @property
    def network(self) -> "Network":
        with _LOADING:
            return _load(self._model, self._revision, self._size, self.settings.get("model_files"))

    @cached_property
    def length(self) -> int:
        return int(self.network.embed([Image.new("RGB", (64, 64))]).shape[1])

    def trained(self, files: object, scratch: Scratch) -> Self:
        pinned = copy.copy(self)
        pinned._revision = self.network.revision
        return pinned

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        network = self.network

        def original(photo: Photo) -> Image.Image:
            # Large photos are decoded at reduced size, though never below twice the model's.
            sides = photo.pixels.shape[:2]
            longer = 2 * network.side * max(sides) // min(sides)
            return decode(photo.file.read(MAX_FILE_BYTES), longer)

        batches = (photos[batch] for batch in spans(len(photos), BATCH))
        return np.concatenate([network.embed(list(map(original, batch))) for batch in batches])

    def labelled(self, values: da.Array) -> xr.Dataset:
        network = self.network
        return embedding_dataset(values).assign_attrs(
            revision=network.revision, pooling=network.pooling, input_size=network.side
        )


class Network:
    """A model and its own preprocessing. No code from its repository is run."""

    def __init__(self, name: str, revision: str, size: int | None) -> None:
        with needing("encoder", "--encoder"):
            import torch  # noqa: F401
            import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.revision = revision
            if not (revision or os.path.isdir(name)):
                # The cache files each download under its commit.
                config = transformers.utils.hub.cached_file(name, "config.json")
                self.revision = Path(config or "").parent.name
            options: dict[str, Any] = {
                "revision": self.revision or "main",
                "trust_remote_code": False,
            }
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, **options)
            model = transformers.AutoModel.from_pretrained(name, dtype="float32", **options)
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{name} cannot be loaded as an image model: {cause}") from None
        self.model = getattr(model, "vision_model", model).eval()
        weights = " ".join(name for name, _ in self.model.named_parameters())
        has_class_token = "cls_token" in weights or "class_embedding" in weights
        self.pooling = "class token" if has_class_token else "mean"
        self._sizing: dict[str, Any] = {}
        self.side = self.pixels([Image.new("RGB", (64, 64))]).shape[-1]
        if size:
            self._resize(size)

    def _resize(self, size: int) -> None:
        for key in ("size", "crop_size"):
            if own := getattr(self._processor, key, None):
                self._sizing[key] = {
                    k: round(v * size / self.side) for k, v in dict(own).items() if v
                }
        self.side = size

    def pixels(self, images: list[Image.Image]) -> Any:
        return self._processor(images, return_tensors="pt", **self._sizing)["pixel_values"]

    def embed(self, images: list[Image.Image]) -> np.ndarray:
        import torch

        torch.set_num_threads(1)  # Dask already runs a task on each core
        accepts = inspect.signature(self.model.forward).parameters
        options = (
            {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in accepts else {}
        )
        with torch.inference_mode():
            states = self.model(self.pixels(images), **options).last_hidden_state.numpy()
        if states.ndim == 4:
            return np.asarray(states.mean(axis=(2, 3)))
        return np.array(states[:, 0] if self.pooling == "class token" else states.mean(axis=1))


_loaded: dict[tuple[object, ...], Network] = {}


def _load(name: str, revision: str, size: int | None, files: str | None) -> Network:
    """Once a process, whether it is asked for by its revision or not."""
    if (name, revision, size, files) not in _loaded:
        network = _loaded[name, revision, size, files] = Network(name, revision, size)
        _loaded[name, network.revision, size, files] = network
    return _loaded[name, revision, size, files]
