"""How the choice of photos scales."""

import tempfile
import time
from pathlib import Path

import numpy as np

import dla_store
from dla_store.ingestion.files.file import File
from dla_store.ingestion.photos.selection import Dealer
from tests.helpers import photo, saved, write


def dealing_seconds(n_photos, *, on_white):
    """CPU time to deal smooth random pictures, 50 to a word, once they have been read."""
    rng = np.random.default_rng(0)
    signatures = np.array([photo(seed, (16, 16)) for seed in range(n_photos)])
    if on_white:
        y, x = np.mgrid[:16, :16] - 7.5
        for picture, (height, width) in zip(
            signatures, rng.uniform(3, 8, (n_photos, 2)), strict=True
        ):
            picture[(y / height) ** 2 + (x / width) ** 2 > 1] = 255
    files = [File(str(number), "", 0, "") for number in range(n_photos)]
    known = dict(zip(files, signatures.reshape(n_photos, -1), strict=True))
    words = {str(first): files[first : first + 50] for first in range(0, n_photos, 50)}
    start = time.process_time()
    Dealer(words, {"images_per_word": 50, "keep_duplicates": False}).deal(known, print)
    return time.process_time() - start


def ingest_seconds(counts):
    """CPU time to ingest words that have these numbers of photos."""
    with tempfile.TemporaryDirectory() as folder:
        for word, count in enumerate(counts):
            for number in range(count):
                content = saved(photo([word, number], (64, 64)), "JPEG")
                write(Path(folder, f"photos/word{word:02}/{number}.jpg"), content)
        start = time.process_time()
        dla_store.ingest(f"{folder}/s.zarr", images=f"{folder}/photos", images_per_word=5000)
        return time.process_time() - start


def run():
    ingest_seconds([10] * 4)  # compiles the kernels
    yield f"5,000 photos and 20 words of 10: {ingest_seconds([5000] + [10] * 20):.1f} s"
    yield f"104 words of 50: {ingest_seconds([50] * 104):.1f} s"
    for on_white in (False, True):
        for n_photos in (33_000, 330_000):
            seconds = dealing_seconds(n_photos, on_white=on_white)
            yield f"Dealing {n_photos:,} photos{' on white' * on_white}: {seconds:.1f} s"
