"""Histograms of the eleven basic colours."""

from collections.abc import Sequence
from functools import cache
from typing import Self

import dask.array as da
import numpy as np
import xarray as xr

from dla_store.ingestion.features import kernels
from dla_store.ingestion.features.base import Feature, histogram_dataset, shares
from dla_store.ingestion.photos.selection import Photo
from dla_store.settings import Ingest
from dla_store.store.reader import Store

TERMS = (
    "black",
    "grey",
    "white",
    "red",
    "orange",
    "yellow",
    "green",
    "blue",
    "purple",
    "pink",
    "brown",
)
_SPREAD = 200.0  # squared CIELAB units


class Colour(Feature):
    dataset = "histograms/colour"
    length = len(TERMS)

    @classmethod
    def requested(cls, settings: Ingest, store: Store) -> list[Self]:
        return [cls()]

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        tallies = np.zeros((len(photos), kernels.TALLIES, self.length), np.int32)
        kernels.count_colours(kernels.Batch.of([p.pixels for p in photos]), colour_table(), tallies)
        return shares(tallies.sum(axis=1))

    def labelled(self, values: da.Array) -> xr.Dataset:
        return histogram_dataset(values, TERMS)


def colour_map(pixels: np.ndarray) -> np.ndarray:
    """The basic colour of each RGB pixel."""
    samples = kernels.Batch.of([pixels]).samples
    return kernels.colours(samples, colour_table()).reshape(pixels.shape[:2])


@cache
def colour_table() -> np.ndarray:
    """The winning term in each cell of the RGB grid, by the vote of the survey's names."""
    from matplotlib.colors import XKCD_COLORS, to_rgb
    from skimage.color import rgb2lab

    cells = rgb2lab((np.indices((kernels.GRID,) * 3).reshape(3, -1).T + 0.5) / kernels.GRID)
    votes = []
    for term in TERMS:
        named = [code for name, code in XKCD_COLORS.items() if name[5:].split()[-1] == term]
        total = np.zeros(len(cells))
        for point in rgb2lab(np.array([to_rgb(code) for code in named])):
            total += np.exp(
                -sum((cells[:, axis] - point[axis]) ** 2 for axis in range(3)) / _SPREAD
            )
        votes.append(total / np.sqrt(len(named)))
    return np.argmax(votes, axis=0).astype(np.uint8)
