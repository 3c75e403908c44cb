"""The verbs. Each takes its command's options as keywords, and returns xarray objects.

An analysis takes a Study, and then writes nothing, or a store's path, and then saves and reuses its
results there. Work runs on the caller's Dask client or scheduler, and no cluster is started.
Modules are imported when they are needed, so that `--help` and quick look-ups do not pay for them.
"""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from dla_store.errors import InputError
from dla_store.settings import (
    Agree,
    Align,
    Bootstrap,
    Breakdown,
    Compare,
    Curriculum,
    Distances,
    Evaluate,
    Identify,
    Ingest,
    Name,
    Neighbours,
    Permute,
    Rank,
    Report,
    Run,
    Settings,
    Sweep,
    TrialSettings,
    Verify,
)
from dla_store.verbs import verb

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from dla_store.core.study import Study
    from dla_store.store.location import Location

log = logging.getLogger(__name__)

type Where = str | os.PathLike[str]
type Several = Where | Sequence[Where]


@verb("[DIR]")
def demo(folder: Where = "demo") -> xr.Dataset:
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


@verb("STORE")
def ingest(store: Where, settings: Ingest) -> xr.Dataset:
    """Read a corpus, photos and a word list into a store.

    Returns what `info` does.

    >>> ingest("study.zarr", corpus="texts", images="photos")
    """
    from dla_store.ingestion.stages import ingest
    from dla_store.store.workspace import writing

    with writing(_location(store), create=True) as workspace:
        ingest(workspace, settings)
    return info(store)


@verb("STORE")
def distances(store: Where | Study, settings: Distances) -> xr.DataTree:
    """Compute the distances between words, and between appearances.

    Returns a tree of lazy datasets, `word_distance/NAME` and `appearance/NAME`. A store keeps them.

    >>> distances("study.zarr", measure="dst")["appearance/texton"]["nearest"]
    """
    import xarray as xr

    from dla_store.core.analyses.distances import distances
    from dla_store.store.reader import Store
    from dla_store.store.workspace import writing
    from dla_store.stored.distances import store_distances

    if not _is_path(store):
        return _analyse(distances, store, settings)
    with writing(_location(store)) as workspace:
        names = store_distances(workspace, settings)
    held = Store(workspace.location) if workspace.saves else workspace
    return xr.DataTree.from_dict({name: held.open(name).chunk({}) for name in names})


@verb("STORE")
def evaluate(store: Where | Study, settings: Evaluate) -> xr.Dataset:
    """Run the identification and naming trials: the learning curve.

    Returns `accuracy`, from 0 to 1, by measure, features, algorithm, task, known and rivals.

    >>> evaluate(study, algorithm=["mirroring", "ridge"], known=[8, "max"])["accuracy"]
    """
    from dla_store.core.analyses import evaluate
    from dla_store.table_files import table_writer

    def with_table(study: Study, settings: Evaluate) -> xr.Dataset:
        if settings.trial_table:
            table_writer(settings.trial_table)(evaluate.trial_table(study, settings))
        return evaluate.evaluate(study, settings)

    return _analyse(with_table, store, settings)


@verb(None)
def trial_table(store: Where | Study, settings: TrialSettings) -> pd.DataFrame:
    """List the trials that `evaluate` runs, as for a mixed model.

    Returns a row for each trial and task: `task`, `word`, `rival`, `known`, `margin` (the right
    answer's score less the best rival's), `correct` (0 to 1), the condition and the word's columns.

    >>> trial_table(study, known=8, trials=5000).groupby("word")["correct"].mean()
    """
    from dla_store.core.analyses.evaluate import trial_table

    return _analyse(trial_table, store, settings)


@verb("STORE")
def bootstrap(store: Where | Study, settings: Bootstrap) -> xr.Dataset:
    """Give accuracies, and their paired differences, 95% intervals.

    Returns `accuracy`, `low` and `high` and, for every two conditions, `difference`,
    `difference_low` and `difference_high`.

    >>> bootstrap(study, algorithm=["ridge", "mirroring"])["difference"]
    """
    from dla_store.core.analyses.bootstrap import bootstrap

    return _analyse(bootstrap, store, settings)


@verb("STORE")
def permute(store: Where | Study, settings: Permute) -> xr.Dataset:
    """Test accuracies against words and appearances paired at random.

    Returns `p_value` and the `null` scores. With several conditions, `p_corrected` allows for
    choosing the best of them.

    >>> permute(study, permutations=200)["p_value"]
    """
    from dla_store.core.analyses.permute import permute

    return _analyse(permute, store, settings)


@verb("STORE")
def breakdown(store: Where | Study, settings: Breakdown) -> xr.Dataset:
    """Score each word, each category and each semantic depth.

    Returns `word_score`, `word_accuracy` by task, `category_mean`, `depth_mean` and `slope`.

    >>> breakdown(study)["word_score"].squeeze().to_series().nlargest(5)
    """
    from dla_store.core.analyses.breakdown import breakdown

    return _analyse(breakdown, store, settings)


@verb("STORE")
def curriculum(store: Where | Study, settings: Curriculum) -> xr.Dataset:
    """Search for the best few words to learn first.

    Returns `best_words`, and their `held_out_accuracy` on words that played no part in the choice.

    >>> curriculum(study, size=4, candidates=100)["best_words"]
    """
    from dla_store.core.analyses.curriculum import curriculum

    return _analyse(curriculum, store, settings)


@verb("STORE")
def sweep(store: Where | Study, settings: Sweep) -> xr.DataTree:
    """Measure accuracy with less text or fewer photos.

    Returns a dataset for each amount that is swept.

    >>> sweep(study, images_per_word=[1, 2, "max"])["images_per_word"]["accuracy"]
    """
    from dla_store.core.analyses.sweep import sweep

    return _analyse(sweep, store, settings)


@verb("STORE...")
def compare(
    stores: Where | Sequence[Where | Study] | Mapping[str, Where | Study], settings: Compare
) -> xr.Dataset:
    """Set studies side by side, on their common words and on all their own.

    Returns what `bootstrap` does, by `store` and `word_set`. A dict names the studies.

    >>> compare({"first": study, "second": "study.zarr"})["difference"]
    """
    from dla_store.core.analyses.compare import compare
    from dla_store.stored.study import named, studying, with_files_read

    with ExitStack() as stack:
        studies = {name: stack.enter_context(studying(one)) for name, one in named(stores).items()}
        return compare(studies, with_files_read(settings))


@verb("STORE")
def align(store: Where | Study, settings: Align) -> xr.Dataset:
    """Score how alike word and appearance distances are: RSA, CKA and mutual neighbours.

    Returns `value`, `low`, `high` and `p_value` by score, and the differences between measures.

    >>> align(study, scores="rsa_spearman", control="ort")["value"]
    """
    from dla_store.core.analyses.align import align

    return _analyse(align, store, settings)


@verb("STORE")
def agree(store: Where | Study, settings: Agree) -> xr.Dataset:
    """Score how well measures and features predict people's similarity judgements.

    `ratings` and `triplets` are files or DataFrames. Returns `value`, `low`, `high` and `coverage`
    by model, the differences between models, and a noise `ceiling` where answers repeat.

    >>> agree(study, ratings="ratings.csv")["value"]
    """
    from dla_store.core.analyses.agree import agree

    return _analyse(agree, store, settings)


@verb("STORE")
def rank(store: Where | Study, settings: Rank) -> xr.Dataset:
    """Measure how high the right word comes among thousands, given its photos.

    Returns `top_1`, `top_10` and `top_100`, from 0 to 1, `median_rank` and each `word_rank`.

    >>> rank(study, among=1000)["top_10"]
    """
    from dla_store.core.analyses.rank import rank

    return _analyse(rank, store, settings)


@verb("STORE WORD")
def neighbours(store: Where | Study, word: str, settings: Neighbours) -> xr.DataArray:
    """List the words that are used, or that look, most like a word.

    Returns their distances, nearest first.

    >>> neighbours(study, study.words[0], count=5)
    """
    from dla_store.core.analyses.neighbours import neighbours

    return _analyse(lambda study, chosen: neighbours(study, word, chosen), store, settings)


@verb("STORE WORD CANDIDATE...")
def identify(
    store: Where | Study, word: str, candidates: Several | Mapping[str, Any], settings: Identify
) -> xr.DataArray:
    """Rank photos or folders by how likely each is to show a word.

    A dict names the candidates, which may then be arrays with a row for each photo. Returns their
    scores, best first. The attribute `reliability` says how often such an answer is right.

    >>> identify("study.zarr", "adze", ["one.jpg", "two.jpg"])
    """
    from dla_store.core.analyses.ask import identify

    if not isinstance(candidates, Mapping):
        given = enumerate(_several(candidates))
        candidates = {str(_location(one) if _is_path(one) else place): one for place, one in given}
    return _analyse(
        lambda study, chosen: identify(study, word, candidates, chosen), store, settings
    )


@verb("STORE PHOTO...")
def name(store: Where | Study, photos: Several | Any, settings: Name) -> xr.DataArray:
    """Rank words by how likely each is to name what some photos show.

    The photos may also be an array with a row for each. Returns the words' scores, best first. The
    attribute `reliability` says how often such an answer is right.

    >>> name("study.zarr", "one.jpg")
    """
    from dla_store.core.analyses.ask import name

    return _analyse(lambda study, chosen: name(study, photos, chosen), store, settings)


@verb("STORE...")
def report(stores: Several, settings: Report) -> xr.DataArray:
    """Write what stores hold as one HTML page, with its figures and their numbers.

    Returns the names of the files.

    >>> report("study.zarr", output="report.html")
    """
    from dla_store.reporting.page import report

    return report(list(map(_location, _several(stores))), settings)


@verb("PIPELINE")
def run(pipeline: Where, settings: Run) -> xr.Dataset:
    """Do a whole study from a YAML file, skipping what is up to date.

    Returns a row for each step.
    """
    from dla_store.pipeline.stages import run

    return run(_location(pipeline), settings)


@verb("STORE")
def info(store: Where) -> xr.Dataset:
    """Show what a store holds, and what was left out of it.

    Returns a row for each dataset, and one for each remark.
    """
    from dla_store.overview import overview
    from dla_store.store.reader import Store

    return overview(Store(_location(store)))


@verb("STORE")
def verify(store: Where, settings: Verify) -> xr.Dataset:
    """Read all of a store, and list what is missing, damaged or stale.

    Returns a row for each fault.
    """
    from dla_store.ingestion.repair import verify

    return verify(_location(store), repair=settings.repair, drop=settings.drop)


@verb("STORE DATASET...")
def remove(store: Where, datasets: str | Sequence[str]) -> xr.Dataset:
    """Delete features, measures or results from a store, or all of `superseded`.

    Returns the names of the datasets that went.
    """
    import numpy as np
    import xarray as xr

    from dla_store.store.remove import remove
    from dla_store.store.workspace import writing

    with writing(_location(store)) as workspace:
        names = remove(workspace, _several(datasets))
    return xr.Dataset({"removed": ("dataset", np.array(names, object))})


def _analyse[Chosen: Settings, Result](
    analysis: Callable[[Study, Chosen], Result], store: Where | Study, settings: Chosen
) -> Result:
    from dla_store.stored.study import studying, with_files_read

    with studying(store) as study:
        return analysis(study, with_files_read(settings))


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _several(paths: Any) -> list[Any]:
    return list(paths) if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]


def _location(store: Any) -> Location:
    from dla_store.store.location import Location

    if not _is_path(store):
        raise InputError(f"This needs a path, and was given a {type(store).__name__}.")
    return Location.of(store)
