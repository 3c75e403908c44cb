"""The lazy learning curve."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.tasks import spans, task, tiled
from dla_store.trials import scoring
from dla_store.trials.algorithms import algorithm_named
from dla_store.trials.algorithms.base import Learner
from dla_store.trials.design import TASKS, Design, Point
from dla_store.trials.layout import by_task, counted
from dla_store.trials.matrices import StoredMatrix, load
from dla_store.trials.system import System

_BATCHES_A_TASK = 16
_K = tuple[int, ...] | None


def curve(
    system: System,
    stored: Mapping[str, StoredMatrix],
    design: Design,
    points: Sequence[Point],
    seed: int,
) -> xr.Dataset:
    algorithm = algorithm_named(system.algorithm)
    learner = task("prepare-learner", _prepare, system, stored)
    ks = [task("tune-learner", _tuned_k, learner, design, point, seed) for point in points]
    outcomes = [_outcome(learner, k, design, p, seed) for k, p in zip(ks, points, strict=True)]
    accuracy = _by_point(task("accuracy", _accuracies, *outcomes), points)
    dataset = counted(design, points).assign(accuracy=accuracy)
    if algorithm.tuned is not Learner.tuned:
        dataset["k"] = _by_point(task("tuned-k", _listed, *ks), points)
    return dataset


def _outcome(learner: Delayed, k: Delayed, design: Design, point: Point, seed: int) -> Delayed:
    """A task for the outcome of all of one point's trials."""
    work = scoring.pieces(design, point, [seed])
    groups = spans(len(work), 1 if point.is_exact else _BATCHES_A_TASK)
    parts = [task("run-trials", _run, learner, k, work[group]) for group in groups]
    return task("sum-trials", scoring.total, *parts)


def _by_point(values: Delayed, points: Sequence[Point]) -> xr.DataArray:
    """The lazy array of a task's result, which is by point and task."""
    layout = by_task(points, np.zeros((len(points), len(TASKS))))
    block = task("lay-out", _laid_out, points, values)
    return layout.copy(data=tiled({(0, 0, 0): block}, [[size] for size in layout.shape], float))


def _laid_out(points: Sequence[Point], values: np.ndarray) -> np.ndarray:
    return by_task(points, values).values


def _prepare(system: System, stored: Mapping[str, StoredMatrix]) -> Learner:
    return system.learner(load(stored))


def _accuracies(*outcomes: scoring.Outcome) -> list[np.ndarray]:
    return [outcome.accuracy for outcome in outcomes]


def _tuned_k(learner: Learner, design: Design, point: Point, seed: int) -> _K:
    """Only k is passed on, since a worker would be sent each tuned learner's matrices afresh."""
    return learner.tuned(design, point, [seed]).k


def _run(learner: Learner, k: _K, work: Sequence[scoring.Piece]) -> scoring.Outcome:
    return scoring.run(learner.with_k(k), work)


def _listed(*ks: _K) -> list[_K]:
    return list(ks)
