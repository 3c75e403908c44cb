"""Inputs of the paper's size and larger, derived from the real data. Each is made once."""

import io
import itertools
import lzma
import os
import re
import shutil
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import dla_store
from tests.helpers import REAL, REPOSITORY
from tests.plain import FUNCTION_WORDS

HOME = Path(os.environ.get("DLA_STORE_BENCHMARKS", REPOSITORY / "build/benchmarks"))
PAPER_TOKENS, PAPER_WORDS, PAPER_PHOTOS, PAPER_SIZE = 96_000_000, 660, 50, (123, 108)
_BYTES_A_TOKEN = 5.9


def kept(name, make):
    """The path of an input, made first if need be."""
    path, partial = HOME / name, HOME / f"{name}.partial"
    if not path.exists():
        HOME.mkdir(parents=True, exist_ok=True)
        make(partial)
        partial.rename(path)
    return path


def warm(folder):
    """The folder, once read, or whichever side is timed first would also pay for the disk."""
    for path in filter(Path.is_file, folder.rglob("*")):
        path.read_bytes()
    return folder


@cache
def real_texts():
    return [lzma.decompress(path.read_bytes()) for path in sorted(REAL.glob("corpus/*/*.xz"))]


def corpus(tokens=PAPER_TOKENS):
    """The real text, repeated up to about this many tokens."""

    def make(folder):
        folder.mkdir(exist_ok=True)
        left = int(tokens * _BYTES_A_TOKEN)
        for index, text in enumerate(itertools.cycle(real_texts())):
            part = text if left >= len(text) else text[: text.rindex(b"\n", 0, left)]
            (path := folder / f"{index}.txt").unlink(missing_ok=True)
            if part is text and index >= len(real_texts()):
                path.hardlink_to(folder / f"{index % len(real_texts())}.txt")
            else:
                path.write_bytes(part)
            if (left := left - len(text)) < 1 << 16:
                return

    return kept(f"corpus-{tokens}", make)


def words(count=PAPER_WORDS):
    """WordNet nouns spread over the corpus's range of frequencies, as the paper's were."""

    def make(path):
        with zipfile.ZipFile(REAL / "wordnet.zip") as wordnet:
            nouns = set(
                re.findall(r"^([a-z]{3,}) n ", wordnet.read("wordnet/index.noun").decode(), re.M)
            )
        counts = Counter(w for text in real_texts() for w in text.decode().lower().split())
        usable = nouns - FUNCTION_WORDS
        ranked = [w for w, _ in counts.most_common() if w in usable and not w.endswith("s")][:9000]
        path.write_text("\n".join(sorted(ranked[i * len(ranked) // count] for i in range(count))))

    return kept(f"words-{count}.txt", make).read_text().split()


def word_list(count=PAPER_WORDS):
    words(count)
    return HOME / f"words-{count}.txt"


def fresh(name):
    """A path at which there is nothing."""
    shutil.rmtree(path := HOME / "scratch" / name, ignore_errors=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def corpus_store():
    """A store of the real corpus, from which others copy it."""
    return kept("corpus.zarr", lambda path: dla_store.ingest(path, corpus=REAL / "corpus"))


def paper_store():
    """A copy of a store of the paper's size, with its distances."""

    def make(path):
        dla_store.ingest(path, corpus=corpus(), images=photos(), wordnet=REAL / "wordnet.zip")
        dla_store.distances(path)

    return shutil.copytree(kept("paper.zarr", make), fresh("paper.zarr"))


@cache
def real_photos():
    with zipfile.ZipFile(REAL / "photos/caltech101.zip") as archive:
        by_word = itertools.groupby(sorted(archive.namelist()), lambda name: name.split("/")[0])
        return [
            [Image.open(io.BytesIO(archive.read(n))).convert("RGB") for n in names]
            for _, names in by_word
        ]


def photos(n_words=PAPER_WORDS, per_word=PAPER_PHOTOS, size=PAPER_SIZE):
    """JPEG files: random crops of real photos, those of one word from one class."""

    def make(folder):
        rng = np.random.default_rng(0)
        for word, originals in zip(words(n_words), itertools.cycle(real_photos())):
            (folder / word).mkdir(parents=True, exist_ok=True)
            for number, original in zip(range(per_word), itertools.cycle(originals)):
                box = (rng.uniform(0, 0.25, 4) * [1, 1, -1, -1] + [0, 0, 1, 1]) * (
                    original.size * 2
                )
                crop = original.resize(size, Image.Resampling.BILINEAR, tuple(box))
                if number >= len(originals):
                    crop = crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
                crop.save(folder / word / f"{number}.jpg", quality=85)

    return kept(f"photos-{n_words}x{per_word}-{size[0]}", make)
