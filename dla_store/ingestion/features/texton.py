"""Histograms of pairs of oriented Basic Image Features (oBIFs), at a fine and a coarse scale."""

from collections.abc import Sequence
from typing import Self

import dask.array as da
import numpy as np
import xarray as xr

from dla_store.ingestion.features import kernels
from dla_store.ingestion.features.base import Feature, histogram_dataset, shares
from dla_store.ingestion.photos.selection import Photo
from dla_store.settings import Ingest
from dla_store.store.reader import Store

OBIFS = (
    "flat",
    *(f"slope {45 * step}" for step in range(8)),
    "dark blob",
    "light blob",
    *(f"{kind} {45 * step}" for kind in ("dark line", "light line", "saddle") for step in range(4)),
)


class Texton(Feature):
    dataset = "histograms/texton"
    length = len(OBIFS) ** 2

    def __init__(self, sigmas: Sequence[float], epsilon: float) -> None:
        self.settings = {"sigmas": list(sigmas), "epsilon": epsilon}
        self._epsilon = float(epsilon)
        self._filters = [kernels.gaussian_derivatives(sigma) for sigma in sigmas]

    @classmethod
    def requested(cls, settings: Ingest, store: Store) -> list[Self]:
        return [cls(settings.sigmas, settings.epsilon)]

    def maps(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Each pixel's oBIF, at the fine scale and at the coarse."""
        grey = kernels.grey(kernels.Batch.of([pixels]).samples, pixels.shape[1])
        return [
            kernels.obifs(grey, own, self._epsilon).reshape(grey.shape) for own in self._filters
        ]

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        tallies = np.zeros((len(photos), kernels.TALLIES, self.length), np.int32)
        (fine, coarse), batch = self._filters, kernels.Batch.of([p.pixels for p in photos])
        kernels.count_textons(batch, fine, coarse, self._epsilon, tallies)
        return shares(tallies.sum(axis=1))

    def labelled(self, values: da.Array) -> xr.Dataset:
        fine, coarse = np.repeat(OBIFS, len(OBIFS)), np.tile(OBIFS, len(OBIFS))
        dataset = histogram_dataset(
            values, [f"{a} / {b}" for a, b in zip(fine, coarse, strict=True)]
        )
        return dataset.assign_coords(fine=("bin", fine), coarse=("bin", coarse))
