"""The lazy learning curve."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.execution.tasks import spans, task, tiled
from dla_store.trials import scoring
from dla_store.trials.algorithms.base import Learner
from dla_store.trials.design import TASKS, Design, Point
from dla_store.trials.matrices import StoredStudy

_BATCHES_A_TASK = 16


def curve(
    algorithm: type[Learner], study: StoredStudy, design: Design, points: Sequence[Point], seed: int
) -> xr.Dataset:
    learner = task("prepare-learner", _prepare, algorithm, study)
    tuned = [
        task("tune-learner", algorithm.tuned, learner, design, point, [seed]) for point in points
    ]
    outcomes = [outcome(one, design, point, seed) for one, point in zip(tuned, points, strict=True)]
    dataset = xr.Dataset(
        {
            "accuracy": by_point(task("accuracy", _accuracies, *outcomes), points),
            "trials": on_grid(points, [scoring.n_trials(design, point) for point in points], 0),
            "exact": on_grid(points, [point.is_exact for point in points], False),
        }
    )
    if algorithm.tuned is not Learner.tuned:
        dataset["k"] = by_point(task("tuned-k", _tuned_settings, *tuned), points)
    return dataset


def outcome(learner: Delayed, design: Design, point: Point, seed: int) -> Delayed:
    """A task for the outcome of all of one point's trials."""
    work = scoring.pieces(design, point, [seed])
    groups = spans(len(work), 1 if point.is_exact else _BATCHES_A_TASK)
    parts = [task("run-trials", scoring.run, learner, work[group]) for group in groups]
    return task("sum-trials", scoring.total, *parts)


def on_grid(
    points: Sequence[Point], values: Sequence[object] | np.ndarray, blank: object
) -> xr.DataArray:
    """One value or array for each point, laid out by `known` and `rivals`, which come first."""
    known, rivals = (sorted({point[axis] for point in points}) for axis in (0, 1))
    array = np.asarray(values)
    grid = np.full((len(known), len(rivals), *array.shape[1:]), blank, array.dtype)
    for point, value in zip(points, array, strict=True):
        grid[known.index(point.known), rivals.index(point.rivals)] = value
    extra = [f"axis_{axis}" for axis in range(1, array.ndim)]
    return xr.DataArray(grid, {"known": known, "rivals": rivals}, ["known", "rivals", *extra])


def by_point(values: Delayed, points: Sequence[Point], **trailing: int) -> xr.DataArray:
    """The lazy array of a task's result, which is by point, task and any trailing dimensions."""
    layout = on_grid(points, np.zeros(len(points)), 0)
    shape = (len(TASKS), *layout.shape, *trailing.values())
    block = task("lay-out", _task_first, points, values)
    data = tiled({(0,) * len(shape): block}, [[size] for size in shape], float)
    coordinates = {"task": np.array(TASKS, object), **layout.coords}
    return xr.DataArray(data, coordinates, ["task", "known", "rivals", *trailing])


def _task_first(points: Sequence[Point], values: np.ndarray) -> np.ndarray:
    return np.moveaxis(on_grid(points, np.asarray(values, float), np.nan).values, 2, 0)


def _prepare(algorithm: type[Learner], study: StoredStudy) -> Learner:
    return algorithm(study.load())


def _accuracies(*outcomes: scoring.Outcome) -> list[np.ndarray]:
    return [outcome.accuracy for outcome in outcomes]


def _tuned_settings(*learners: Learner) -> list[tuple[int, int] | None]:
    return [learner.k for learner in learners]
