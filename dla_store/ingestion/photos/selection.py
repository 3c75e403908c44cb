"""Chooses the photos that stand for a word."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dla_store.errors import InputError
from dla_store.ingestion.files.ahead import fetched
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos import kernels
from dla_store.ingestion.photos.decode import MAX_FILE_BYTES, UnreadableError, decode
from dla_store.store.remarks import Remark

DUPLICATE = "duplicate"
_GREY_TOLERANCE = 3  # JPEG leaves a trace of colour in a grey photo


@dataclass(frozen=True)
class Photo:
    file: File
    pixels: np.ndarray  # of its thumbnail
    signature: np.ndarray

    @classmethod
    def read(cls, file: File) -> "Photo":
        if file.size > MAX_FILE_BYTES:
            raise UnreadableError(f"over the limit of {MAX_FILE_BYTES >> 20} MB")
        try:
            thumbnail = decode(file.read(MAX_FILE_BYTES))
        except InputError as error:
            raise UnreadableError(str(error).removeprefix(f"{file} ")) from None
        samples, (width, height) = np.frombuffer(thumbnail.tobytes(), np.uint8), thumbnail.size
        pixels, signature = samples.reshape(height, width, 3), kernels.signature(samples, width)
        return cls(file._replace(content=None) if file.content else file, pixels, signature)

    @property
    def digest(self) -> int:
        return int.from_bytes(hashlib.sha256(self.signature.tobytes()).digest()[:8], signed=True)


def choose(files: Sequence[File], settings: Mapping[str, Any]) -> tuple[list[Photo], list[Remark]]:
    """The first usable photos, and the files that were passed over on the way."""
    wanted = min(len(files), settings["images_per_word"])
    signatures = np.empty((wanted, 3 * kernels.SIGNATURE_SIDE**2), np.uint8)
    deviations, drops_twins = np.empty(wanted), not settings["keep_duplicates"]
    photos: list[Photo] = []
    skipped = []
    for file in _as_needed(files, lambda: wanted - len(photos)):
        slot = len(photos)
        try:
            photo = Photo.read(file)
        except UnreadableError as error:
            skipped.append((file.name, f"unreadable: {error}"))
            continue
        signatures[slot], deviations[slot] = photo.signature, kernels.deviation(photo.signature)
        if settings["colour_only"] and np.ptp(photo.pixels, axis=2).max() <= _GREY_TOLERANCE:
            skipped.append((file.name, "greyscale"))
        elif drops_twins and (twin := kernels.first_duplicate(signatures, deviations, slot)) >= 0:
            skipped.append((file.name, f"{DUPLICATE}: of {photos[twin].file.name}"))
        else:
            photos.append(photo)
    return photos, skipped


def _as_needed(files: Sequence[File], lacking: Callable[[], int]) -> Iterator[File]:
    """Fetches no more files at a time than there are photos still to find."""
    start = 0
    while batch := files[start : start + lacking()]:
        yield from fetched(batch)
        start += len(batch)
