"""The `sweep` stage: accuracy with less text, or with fewer photos."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.run import compute
from dla_store.core.tasks import in_one_piece, task
from dla_store.distance import graphs
from dla_store.distance.measures import MEASURES, measure_named
from dla_store.distance.measures.base import OfText
from dla_store.distance.stages import photo_sets
from dla_store.errors import InputError
from dla_store.ingestion.coals.text import Source, Text
from dla_store.ingestion.tables.word_list import words_of
from dla_store.settings import Sweep, option
from dla_store.stats import inference
from dla_store.store.schema import AMOUNTS
from dla_store.store.workspace import Workspace
from dla_store.trials import scoring
from dla_store.trials.design import Design, Point, Purpose
from dla_store.trials.experiment import Experiment
from dla_store.trials.layout import by_task, counted
from dla_store.trials.matrices import Matrices, among, load
from dla_store.trials.system import System

_PAIRS_A_GRAPH = 5_000_000

# The matrices that a smaller study changes, and for each measure the words that its text lacks.
Reduced = tuple[Matrices, Mapping[str, np.ndarray]]


def sweep(workspace: Workspace, settings: Sweep) -> xr.DataTree:
    """A result for each amount that is swept, while the others stay whole."""
    experiment = Experiment(workspace, settings)
    sizes = {
        axis: _sizes(experiment, settings, axis) for axis in AMOUNTS if getattr(settings, axis)
    }
    results = {}
    for axis, own in sizes.items():
        build = partial(_build, experiment, settings, axis, own)
        results[axis] = experiment.results("sweep", build, {axis: own, "repeats": settings.repeats})
    return xr.DataTree.from_dict(results)


def _whole(workspace: Workspace, axis: str) -> int:
    if axis == "tokens":
        return workspace.open("corpus").sizes["position"]
    return workspace.open("images").sizes["image"]


def _of_text(workspace: Workspace, name: str) -> OfText:
    if of_text := measure_named(workspace, name).of_text:
        return of_text
    usable = ", ".join(key for key, measure in MEASURES.items() if measure.of_text)
    raise InputError(f"{name} does not come from the corpus. With --tokens, use {usable}.")


def _sizes(experiment: Experiment, settings: Sweep, axis: str) -> list[int]:
    for name in settings.measure if axis == "tokens" else ():
        _of_text(experiment.workspace, name)
    whole = _whole(experiment.workspace, axis)
    sizes = sorted({whole if size == "max" else size for size in getattr(settings, axis)})
    if sizes[-1] > whole:
        raise InputError(
            f"{option(axis)} {sizes[-1]:,} is more than the store's {whole:,}. Use max."
        )
    return sizes


def _build(
    experiment: Experiment, settings: Sweep, axis: str, sizes: list[int], systems: list[System]
) -> list[xr.Dataset]:
    design, points, seed = experiment.design, experiment.points, settings.seed
    whole = _whole(experiment.workspace, axis)
    # Every repeat of the whole is the same.
    cases = [
        (size, repeat * (size < whole)) for size in sizes for repeat in range(settings.repeats)
    ]
    distinct = list(dict.fromkeys(cases))
    full = task("load-distances", load, experiment.stored(systems))
    score = partial(_score, systems, design, points, seed, axis == "candidate_images")
    if axis == "tokens":
        reduced: Iterator[Delayed] = iter(_less_text(experiment, systems, distinct))
    else:
        reduced = (_fewer_photos(experiment, systems, axis, *case) for case in distinct)
    # A sample of the photos has tasks for every two blocks of words, so few fit in one graph.
    at_once = len(distinct) if axis == "tokens" else max(1, _PAIRS_A_GRAPH // design.n_words**2)
    found = []
    while samples := list(islice(reduced, at_once)):
        found += compute("Sweeping", [task("score-sample", score, full, one) for one in samples])
    by_case = [found[distinct.index(case)] for case in cases]
    accuracies, unseen = (np.stack(column, -1) for column in zip(*by_case, strict=True))

    def dataset(accuracy: np.ndarray, lacking: np.ndarray) -> xr.Dataset:
        repeats = accuracy.reshape(*accuracy.shape[:2], len(sizes), -1)
        result = counted(design, points).assign(
            accuracy=by_task(points, repeats.mean(axis=-1), axis),
            sd=by_task(points, inference.deviation(repeats), axis),
            repeats=by_task(points, repeats, axis, "repeat"),
        )
        if axis == "tokens":
            result["unseen"] = ((axis, "repeat"), lacking.reshape(len(sizes), -1))
        return result.assign_coords({axis: sizes})

    return list(map(dataset, accuracies, unseen))


def _less_text(
    experiment: Experiment, systems: Sequence[System], cases: Sequence[tuple[int, int]]
) -> list[Delayed]:
    source = Source.of(experiment.workspace)
    text, segments = task("read-vocabulary", source.text), task("find-documents", source.segments)
    measures = {s.paths[0]: _of_text(experiment.workspace, s.measure) for s in systems}
    measure = partial(_measure, measures, experiment.words, experiment.settings.seed)
    return [task("measure-sample", measure, text, segments, *case) for case in cases]


def _measure(
    measures: dict[str, OfText],
    words: list[str],
    seed: int,
    text: Text,
    segments: np.ndarray,
    size: int,
    repeat: int,
) -> Reduced:
    sample = text.sample(segments, size, np.random.default_rng([seed, Purpose.SWEEP, repeat]))
    matrices, unseen = {}, {}
    for path, of_text in measures.items():
        seen, distances = of_text(sample, words)
        is_seen = np.isin(words, seen)
        block = graphs.whole(path, distances, len(seen))
        # An unseen word is at the mean distance from every other, which says nothing about it.
        mean = block.sum() / max(1, block.size - len(seen))
        matrix = np.full((len(words),) * 2, mean, np.float32)
        matrix[np.ix_(is_seen, is_seen)] = block
        np.fill_diagonal(matrix, 0)
        matrices[path], unseen[path] = matrix, np.flatnonzero(~is_seen)
    return matrices, unseen


def photo_order(seed: int, repeat: int, counts: np.ndarray) -> np.ndarray:
    """Each word's slots in a random order, the unused ones last."""
    keys = np.random.default_rng([seed, Purpose.SWEEP, repeat]).random((len(counts), counts.max()))
    return np.argsort(keys + (np.arange(counts.max()) >= counts[:, None]), axis=1)


def _fewer_photos(
    experiment: Experiment, systems: Sequence[System], axis: str, size: int, repeat: int
) -> Delayed:
    workspace, matrices = experiment.workspace, dict[str, Delayed]()
    images = workspace.open("images")
    features = dict.fromkeys(part for system in systems for part in system.parts)
    views = dict.fromkeys(view for system in systems for view in system.views)
    for feature in features if size < _whole(workspace, axis) else ():
        sets = photo_sets(workspace, feature)
        fewer = sets.first(size, photo_order(experiment.settings.seed, repeat, sets.counts))
        known = sets if axis == "candidate_images" else None
        lazy = graphs.appearance(feature, words_of(images), fewer, known)
        matrices |= {f"appearance/{feature}/{v}": in_one_piece(lazy[v].data) for v in views}
    positions = images.indexes["word"].get_indexer(experiment.words)
    return task("choose-words", _over_words, positions, list(matrices), *matrices.values())


def _over_words(positions: np.ndarray, paths: list[str], *matrices: np.ndarray) -> Reduced:
    return {path: among(own, positions) for path, own in zip(paths, matrices, strict=True)}, {}


def _score(
    systems: Sequence[System],
    design: Design,
    points: Sequence[Point],
    seed: int,
    only_candidates: bool,
    full: Matrices,
    reduced: Reduced,
) -> tuple[np.ndarray, np.ndarray]:
    """Accuracy by system, point and task, and each system's count of unseen words."""
    changed, unseen = reduced
    accuracies, lacking = [], [unseen.get(s.paths[0], np.zeros(0, int)) for s in systems]
    for system, words in zip(systems, lacking, strict=True):
        learner = system.learner({**full, **changed}, full if only_candidates else None)
        for point in points:
            found = scoring.outcome(learner, design, point, [seed])
            found.credit[:, words] = found.weight[words] / (point.rivals + 1)
            accuracies.append(found.accuracy)
    n_unseen = np.array([len(words) for words in lacking])
    return np.reshape(accuracies, (len(systems), len(points), -1)), n_unseen
