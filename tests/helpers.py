"""Ways to make inputs, run the command line and read stores as a user would."""

import importlib.util
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import dla_store
from dla_store import synthetic

REPOSITORY = Path(__file__).parents[1]
REAL = Path(os.environ.get("DLA_STORE_DATA", REPOSITORY.parent / "shared/data"))
PROGRAMS = Path(sys.executable).parent
DLA_STORE = str(PROGRAMS / "dla-store")


def _lacking(what):
    (pytest.fail if os.environ.get("DLA_STORE_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")


def tool(name):
    return shutil.which(name) or _lacking(name)


def library(name):
    return importlib.util.find_spec(name) or _lacking(name)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_study(folder, n_words=20, seed=0, names=None):
    """Returns the options of `ingest`."""
    rng = np.random.default_rng(seed)
    world = synthetic.things(n_words, rng)
    if names:
        world = [synthetic.Thing(n, t.hues, t.grains) for n, t in zip(names, world, strict=True)]
    for index, thing in enumerate(world):
        for number in range(4 + index % 4):
            write(folder / f"photos/{thing.name}/{number}.png", synthetic.picture(thing, rng))
    rows = [f"{t.name},{'ab'[i % 2]},{i % 5},{rng.normal():.3f}" for i, t in enumerate(world)]
    extra = "".join(
        f"\n\n{t.name}" * (i % 7) for i, t in enumerate(world)
    ).encode()  # frequencies differ
    return {
        "corpus": write(folder / "corpus.txt", synthetic.corpus(world, 100, rng) + extra),
        "images": folder / "photos",
        "words": write(folder / "words.csv", "\n".join(["word,category,depth,aoa", *rows])),
        "min_images": 4,
    }


def photo(seed, size=(40, 30)):
    """A smooth picture that is like no other."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 5, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def saved(image, kind="PNG", **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def flags(options):
    pairs = ((f"--{key.replace('_', '-')}", value) for key, value in options.items())
    return [text for flag, value in pairs for text in [flag, str(value)][: 1 + (value is not True)]]


def command(*arguments, **options):
    """The command line, with its dashboard on a free port unless it is given a scheduler."""
    arguments = list(map(str, arguments))
    if arguments[0] not in ("info", "--help") and not {"scheduler", "dashboard"} & set(options):
        options["dashboard"] = "127.0.0.1:0"
    return [DLA_STORE, *arguments, *flags(options)]


def cli(*arguments, status=0, cwd=None, **options):
    done = subprocess.run(
        command(*arguments, **options), capture_output=True, text=True, cwd=cwd, timeout=300
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def read(store, group):
    return xr.open_zarr(store, group=group).load()


def contents(store):
    """Every dataset's values, without the attributes and stamps that tell of paths and times."""
    names = dla_store.info(store)["dataset"].values
    return {
        n: read(store, n).drop_attrs().drop_vars(["stamp", "folder_digest"], errors="ignore")
        for n in names
    }


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in ours:
        xr.testing.assert_allclose(ours[name], theirs[name], rtol=0, atol=1e-6)


def files_of(folder):
    return {p: p.read_bytes() for p in Path(folder).rglob("*") if p.is_file() and p.name != ".lock"}


def remarks(store, kind="left_out"):
    held = dla_store.info(store)
    rows = zip(held["kind"].values, held["item"].values, held["reason"].values, strict=True)
    return {item: reason for own, item, reason in rows if own == kind}


def stored_documents(store, what="form"):
    corpus = read(store, "corpus")
    tokens = corpus[what].values[corpus["token"].values]
    return [own.tolist() for own in np.split(tokens, np.flatnonzero(corpus["opens_document"]))[1:]]


def documents_of(corpus, what="form", **options):
    with tempfile.TemporaryDirectory() as folder:
        dla_store.ingest(f"{folder}/s.zarr", corpus=corpus, **options)
        return stored_documents(f"{folder}/s.zarr", what)


def matrices(store, features=("colour", "texton"), view="distance"):
    """The word distances, and those of each feature."""
    words = read(store, "word_distance/dst")["distance"].values
    return words, [read(store, f"appearance/{name}")[view].values for name in features]


def photo_sets(store, feature):
    counts = read(store, "images")["n_images"].values
    histograms = read(store, f"histograms/{feature}")["histogram"].values.astype(float)
    return [own[:count] for own, count in zip(histograms, counts, strict=True)]
