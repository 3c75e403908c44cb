"""The photos that a store already holds, which need not be read or described again."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from dla_store.ingestion.features.batches import EXAMPLES, Summary
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos.selection import FilesByWord
from dla_store.store.reader import Store


class StoredPhoto(NamedTuple):
    word: str
    slot: int
    name: str
    stamp: str
    summary: Summary  # its size is known for the examples only
    signature: np.ndarray | None  # format 1 has none, and no checksum

    def shows(self, other: Summary) -> bool:
        """Whether the pixels are the same."""
        is_equal = self.signature is None or self.summary.checksum == other.checksum
        return is_equal and self.summary.digest == other.digest


def stored_photos(store: Store) -> list[StoredPhoto]:
    if "images" not in store:
        return []
    images = store.open("images")
    in_use = np.arange(images.sizes["image"]) < images["n_images"].values[:, None]
    rows, slots = np.nonzero(in_use)
    names, stamps, digests = (images[n].values[in_use] for n in ("file", "stamp", "pixel_digest"))
    sizes = images["thumbnail_size"].values[rows, slots.clip(max=EXAMPLES - 1)]
    if "signature" in images:
        signatures, checksums = list(images["signature"].values), images["checksum"].values
    else:
        signatures, checksums = [None] * len(rows), np.zeros_like(digests)
        # Format 1 may hold NaN for a very thin photo, which must not be taken over.
        if "histograms/colour" in store:
            digests[np.isnan(store.open("histograms/colour")["histogram"].values[in_use, 0])] = 0
    summaries = map(Summary._make, np.column_stack([digests, checksums, sizes]).tolist())
    words = images["word"].values[rows].tolist()
    return list(
        map(StoredPhoto, words, slots.tolist(), names, stamps, summaries, signatures, strict=False)
    )


def untouched(stored: list[StoredPhoto], files: FilesByWord) -> Iterator[tuple[File, StoredPhoto]]:
    """The files whose names and stamps show them to be stored photos."""
    photos = {(photo.word, photo.name, photo.stamp): photo for photo in stored}
    for word in {photo.word for photo in stored} & files.keys():
        keys = {file: (word, file.name, file.stamp) for file in files[word]}
        counts = Counter(keys.values())  # URLs that differ only in their queries share a name
        for file, key in keys.items():
            if key in photos and counts[key] == 1:
                yield file, photos[key]


def matched(stored: list[StoredPhoto], read: Mapping[File, Summary]) -> dict[File, StoredPhoto]:
    """The stored photo that has each file's pixels, and if possible its name too."""
    by_pixels = {photo.summary.digest: photo for photo in stored}
    by_name = {(photo.summary.digest, photo.name): photo for photo in stored}
    return {
        file: photo
        for file, summary in read.items()
        if (photo := by_name.get((summary.digest, file.name)) or by_pixels.get(summary.digest))
        and photo.shows(summary)
    }
