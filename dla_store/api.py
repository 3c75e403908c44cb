"""The Python API. Each verb takes its command's options as keywords, and returns xarray objects.

Work runs on the caller's Dask client or scheduler, and no cluster is started. The stages are
imported when they are called, so that `--help` and quick look-ups do not pay for them.
"""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from dla_store import settings

if TYPE_CHECKING:
    import xarray as xr

    from dla_store.store.location import Location
    from dla_store.store.workspace import Workspace

log = logging.getLogger(__name__)

Where: TypeAlias = str | os.PathLike[str]
Several: TypeAlias = Where | Sequence[Where]
Chosen = TypeVar("Chosen", bound=settings.Settings)
Result = TypeVar("Result")


def ingest(store: Where, **options: Any) -> "xr.Dataset":
    """Read a corpus, photos and a word list into a store. Returns what `info` does."""
    from dla_store.ingestion.stages import ingest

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

    return _stage(evaluate, store, settings.Evaluate.parse(options))


def bootstrap(store: Where, **options: Any) -> "xr.Dataset":
    """Give accuracies, and their paired differences, 95% intervals."""
    from dla_store.stats.bootstrap import bootstrap

    return _stage(bootstrap, store, settings.Bootstrap.parse(options))


def permute(store: Where, **options: Any) -> "xr.Dataset":
    """Test accuracies against words and appearances paired at random."""
    from dla_store.stats.permute import permute

    return _stage(permute, store, settings.Permute.parse(options))


def breakdown(store: Where, **options: Any) -> "xr.Dataset":
    """Score each word, each category and each semantic depth."""
    from dla_store.stats.breakdown import breakdown

    return _stage(breakdown, store, settings.Breakdown.parse(options))


def curriculum(store: Where, **options: Any) -> "xr.Dataset":
    """Search for the best few words to learn first."""
    from dla_store.stats.curriculum import curriculum

    return _stage(curriculum, store, settings.Curriculum.parse(options))


def sweep(store: Where, **options: Any) -> "xr.DataTree":
    """Measure accuracy with less text or fewer photos. Returns a dataset for each that is swept."""
    from dla_store.stats.sweep import sweep

    return _stage(sweep, store, settings.Sweep.parse(options))


def compare(stores: Several, **options: Any) -> "xr.Dataset":
    """Set stores side by side, on their common words and on all their own."""
    from dla_store.stats.compare import compare

    return compare(list(map(_location, _several(stores))), settings.Compare.parse(options))


def align(store: Where, **options: Any) -> "xr.Dataset":
    """Score how alike word and appearance distances are: RSA, CKA and mutual neighbours."""
    from dla_store.stats.align import align

    return _stage(align, store, settings.Align.parse(options))


def identify(store: Where, word: str, candidates: Several, **options: Any) -> "xr.DataArray":
    """Rank photos or folders by how likely each is to show a word."""
    from dla_store.asking.stages import identify

    chosen = settings.Ask.parse(options)
    with _writing(store) as workspace:
        return identify(workspace, word, _several(candidates), chosen)


def name(store: Where, photos: Several, **options: Any) -> "xr.DataArray":
    """Rank words by how likely each is to name what some photos show."""
    from dla_store.asking.stages import name

    chosen = settings.Name.parse(options)
    with _writing(store) as workspace:
        return name(workspace, _several(photos), chosen)


def report(stores: Several, **options: Any) -> "xr.DataArray":
    """Write what stores hold as one HTML page, with its figures and their numbers."""
    from dla_store.reporting.page import report

    return report(list(map(_location, _several(stores))), settings.Report.parse(options))


def run(pipeline: Where, **options: Any) -> "xr.Dataset":
    """Do a whole study from a YAML file, skipping what is up to date."""
    from dla_store.pipeline.stages import run

    return run(_location(pipeline), settings.Run.parse(options))


def verify(store: Where, **options: Any) -> "xr.Dataset":
    """Read all of a store, and list what is missing, damaged or stale."""
    from dla_store.store.verify import verify

    chosen = settings.Verify.parse(options)
    with _writing(store) as workspace:
        return verify(workspace, repair=chosen.repair)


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
    """Make up a small study, and run it from ingest to the learning curve and the report."""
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
    report(store, output=(home / "demo-report.html").url)
    log.info("The store is %s, and its report %s.", home / "demo.zarr", home / "demo-report.html")
    return curve


def _stage(stage: "Callable[[Workspace, Chosen], Result]", store: Where, chosen: Chosen) -> Result:
    with _writing(store) as workspace:
        return stage(workspace, chosen)


def _several(paths: Several) -> list[str]:
    return [os.fspath(one) for one in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _location(store: Where) -> "Location":
    from dla_store.store.location import Location

    return Location.of(store)


def _writing(store: Where, *, create: bool = False) -> "AbstractContextManager[Workspace]":
    from dla_store.store.workspace import writing

    return writing(_location(store), create=create)
