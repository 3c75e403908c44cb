"""A vision model's vectors for photos."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from dla_store.ingestion.models.network import Network, Vectors, convolutions


class VisionNetwork(Network):
    """Takes the class token if the model has one, and otherwise the mean over positions."""

    kind = "an image model"

    def _prepare(self, transformers: Any, whole: Any) -> Any:
        import torch

        module = getattr(whole, "vision_model", whole)
        self._processor = transformers.AutoImageProcessor.from_pretrained(
            self.model.name, **self._source
        )
        self._sizing: dict[str, Any] = {}
        own_side = self._pixels(self._examples()[0]).shape[-1]
        for key in ("size", "crop_size") if self.model.size else ():
            if own := getattr(self._processor, key, None):
                scale = (self.model.size or own_side) / own_side
                self._sizing[key] = {k: round(v * scale) for k, v in dict(own).items() if v}
        self.side = self._pixels(self._examples()[0]).shape[-1]
        if self.model.size not in (None, self.side):
            raise ValueError(f"it takes photos of {self.side} pixels. Drop --encoder-size.")
        weights = " ".join(name for name, _ in module.named_parameters())
        has_class_token = "cls_token" in weights or "class_embedding" in weights
        self.pooling = "class token" if has_class_token else "mean"
        self._accepts = inspect.signature(module.forward).parameters
        # A masked autoencoder hides and shuffles patches at random, even in evaluation mode.
        self.masks_patches = "noise" in self._accepts and hasattr(module.config, "mask_ratio")
        if self.masks_patches:
            module.config.mask_ratio = 0.0
        # Convolutions run faster with channels last in memory. The order of the axes is unchanged.
        for part in convolutions(module):
            part.to(memory_format=torch.channels_last)
        return module

    def _examples(self) -> list[Image.Image]:
        """Smooth random pictures of two shapes."""
        coarse = np.random.default_rng(0).integers(0, 256, (2, 12, 12, 3), np.uint8)
        wide, tall = map(Image.fromarray, coarse)
        return [wide.resize((320, 240)), tall.resize((240, 320))]

    def _pixels(self, image: Image.Image) -> Any:
        return self._processor([image], return_tensors="pt", **self._sizing)["pixel_values"]

    def embed(self, inputs: Sequence[Image.Image]) -> Vectors:
        import torch

        # Prepared outside `_running`, so that a GPU works on another task's photos meanwhile.
        pixels = torch.from_numpy(np.concatenate([self._pixels(i).numpy() for i in inputs]))
        options: dict[str, Any] = {}
        if "interpolate_pos_encoding" in self._accepts:
            options["interpolate_pos_encoding"] = True
        if self.masks_patches:
            patches = (self.side // self._module.config.patch_size) ** 2
            options["noise"] = torch.arange(float(patches)).expand(len(inputs), -1)
        with self._running():
            states = self._states(pixel_values=pixels, **options)
            self._feature_maps = {layer for layer, values in states.items() if values.ndim == 4}
            return {n: np.array(self._pooled(values).cpu().numpy()) for n, values in states.items()}

    def _pooled(self, states: Any) -> Any:
        if states.ndim == 3:
            return states[:, 0] if self.pooling == "class token" else states.mean(1)
        # A feature map is square, which tells where its channels are: timm's Swin puts them last.
        _, first, second, last = states.shape
        return states.mean((1, 2) if first == second != last else (2, 3))

    def attributes(self, layer: int | None) -> dict[str, Any]:
        pooling = "mean" if layer in self._feature_maps else self.pooling
        return super().attributes(layer) | {"pooling": pooling, "input_size": self.side}
