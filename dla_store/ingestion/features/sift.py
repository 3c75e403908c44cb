"""Histograms of dense SIFT descriptors, over a codebook learnt from the photos."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Self

import dask.array as da
import numpy as np
import xarray as xr
from PIL import Image

from dla_store.core.tasks import spans
from dla_store.errors import needing
from dla_store.ingestion.features.base import Feature, histogram_dataset, shares
from dla_store.ingestion.files.ahead import fetched
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos.decode import UnreadableError
from dla_store.ingestion.photos.selection import Photo
from dla_store.settings import Ingest
from dla_store.store.reader import Store
from dla_store.store.scratch import Scratch

CELL = 4  # pixels; a descriptor covers 4 x 4 cells, and one starts at every cell
_TRAINING_PHOTOS, _DESCRIPTORS_A_PHOTO, _ROUNDS, _SEED = 1000, 100, 10, 0


class Sift(Feature):
    dataset = "histograms/sift"
    length = 1000
    learns = True
    photos_a_task = 200

    def __init__(self, codebook: np.ndarray) -> None:
        self.codebook = codebook

    @classmethod
    def requested(cls, settings: Ingest, store: Store) -> list[Self]:
        if settings.sift and cls.dataset not in store:
            descriptors(np.zeros((1, 1, 3), np.uint8))  # fails now, not later, without OpenCV
        return [cls(np.empty(0))] if settings.sift else []

    def trained(self, files: Sequence[Sequence[File]], scratch: Scratch) -> Self:
        each = -(-_TRAINING_PHOTOS // len(files))
        chosen = [file for own in files for file in own[:each]]
        chosen = chosen[:: max(1, len(chosen) // _TRAINING_PHOTOS)]
        parts = {f"sift-{part.start}": chosen[part] for part in spans(len(chosen), 100)}
        jobs = [partial(_save_sample, name, part, scratch) for name, part in parts.items()]
        scratch.once("Sampling SIFT descriptors", "sample-sift", jobs)
        learn = partial(_save_codebook, list(parts), self.length, scratch)
        scratch.once("Learning the SIFT codebook", "sift-codebook", [learn])
        return type(self)(*scratch.load("sift-codebook", "codebook"))

    def restored(self, stored: xr.Dataset) -> Self:
        return type(self)(stored["codebook"].values)

    def describe(self, photos: Sequence[Photo]) -> np.ndarray:
        offsets = (self.codebook**2).sum(axis=1) / 2
        codes = ((descriptors(p.pixels) @ self.codebook.T - offsets).argmax(1) for p in photos)
        return shares([np.bincount(own, minlength=self.length) for own in codes])

    def labelled(self, values: da.Array) -> xr.Dataset:
        dataset = histogram_dataset(values, np.arange(self.length))
        return dataset.assign(codebook=(("bin", "descriptor"), self.codebook))


def descriptors(pixels: np.ndarray) -> np.ndarray:
    """Upright descriptors on a regular grid. A photo smaller than one has one, at its centre."""
    with needing("sift", "--sift"):
        import cv2

    grey = np.asarray(Image.fromarray(pixels).convert("L"))
    rows, columns = (
        range(2 * CELL, side - 2 * CELL + 1, CELL) or [side // 2] for side in grey.shape
    )
    points = [cv2.KeyPoint(x, y, CELL * 2 / 3, 0) for y in rows for x in columns]
    return np.asarray(cv2.SIFT.create().compute(grey, points)[1])


def _save_sample(name: str, files: Sequence[File], scratch: Scratch) -> None:
    rng, sample = np.random.default_rng(_SEED), [np.zeros((1, 128), np.float32)]
    for file in fetched(files):
        with suppress(UnreadableError):  # it is named when the photos are chosen
            found = descriptors(Photo.read(file).pixels)
            sample.append(rng.permutation(found)[:_DESCRIPTORS_A_PHOTO])
    scratch.save(name, {"sample": np.concatenate(sample).astype(np.uint8)})


def _save_codebook(parts: Sequence[str], size: int, scratch: Scratch) -> None:
    from scipy.cluster.vq import vq  # slow to import

    sample = np.concatenate([scratch.load(name, "sample")[0] for name in parts])
    distinct = np.random.default_rng(_SEED).permutation(np.unique(sample, axis=0))
    codebook = np.resize(distinct, (size, sample.shape[1])).astype(np.float32)
    sample = np.asfortranarray(sample, np.float32)
    for _ in range(_ROUNDS):  # SciPy's own k-means warns of empty clusters, which may stay put
        codes = np.concatenate([vq(sample[part], codebook)[0] for part in spans(len(sample), 5000)])
        counts = np.bincount(codes, minlength=size)[:, None]
        sums = np.transpose([np.bincount(codes, column, size) for column in sample.T])
        np.divide(sums, counts, out=codebook, where=counts > 0)
    scratch.save("sift-codebook", {"codebook": codebook})
