"""The Python API. Each verb takes its command's options as keywords, and returns xarray objects.

Work runs on the caller's Dask client or scheduler, and no cluster is started. The stages are
imported when they are called, so that `--help` and quick look-ups do not pay for them.
"""

import logging
import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeAlias

from dla_store import settings

if TYPE_CHECKING:
    import xarray as xr

    from dla_store.store.location import Location
    from dla_store.store.workspace import Workspace

log = logging.getLogger(__name__)

Where: TypeAlias = str | os.PathLike[str]


def ingest(store: Where, **options: Any) -> "xr.Dataset":
    """Read a corpus, photos and a word list into a store. Returns what `info` does."""
    from dla_store.ingestion import ingest

    chosen = settings.Ingest.parse(options)
    with _writing(store, create=True) as workspace:
        ingest(workspace, chosen)
    return info(store)


def distances(store: Where, **options: Any) -> "xr.DataTree":
    """Store the distances between words and between appearances. Returns them, lazily."""
    import xarray as xr

    from dla_store.distance.stages import distances

    chosen = settings.Distances.parse(options)
    with _writing(store) as workspace:
        names = distances(workspace, chosen)
    return xr.DataTree.from_dict({name: workspace.open(name).chunk({}) for name in names})


def evaluate(store: Where, **options: Any) -> "xr.Dataset":
    """Run the identification and naming trials: the learning curve."""
    from dla_store.trials.stages import evaluate

    chosen = settings.Evaluate.parse(options)
    with _writing(store) as workspace:
        return evaluate(workspace, chosen)


def neighbours(store: Where, word: str, **options: Any) -> "xr.DataArray":
    """List the words that are used, or that look, most like a word."""
    from dla_store.distance.neighbours import neighbours

    return neighbours(_location(store), word, settings.Neighbours.parse(options))


def info(store: Where) -> "xr.Dataset":
    """Show what a store holds, and what was left out of it."""
    from dla_store.overview import overview
    from dla_store.store.reader import Store

    return overview(Store(_location(store)))


def demo(folder: Where = "demo") -> "xr.Dataset":
    """Make up a small study, and run it from ingest to the learning curve."""
    from dla_store import synthetic

    home = _location(folder)
    log.warning("The demo's corpus and pictures are synthetic: they say nothing about real words.")
    home.make_folder()
    files = {home / name: content for name, content in synthetic.study().items()}
    for file, content in files.items():
        if not file.exists() or file.read() != content:
            file.write(content)
    corpus, images, words = (file.url for file in files)
    store = (home / "demo.zarr").url
    ingest(store, corpus=corpus, images=images, words=words, overwrite=True)
    distances(store, full_cube=True)
    curve = evaluate(store)
    log.info("The store is %s.", home / "demo.zarr")
    return curve


def _location(store: Where) -> "Location":
    from dla_store.store.location import Location

    return Location.of(store)


def _writing(store: Where, *, create: bool = False) -> "AbstractContextManager[Workspace]":
    from dla_store.store.workspace import writing

    return writing(_location(store), create=create)
