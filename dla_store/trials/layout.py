"""Lays values that are by point out on the `known` and `rivals` dimensions of a result."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dla_store.trials.design import TASKS, Design, Point
from dla_store.trials.scoring import n_trials


def on_grid(points: Sequence[Point], values: ArrayLike, *trailing: str) -> xr.DataArray:
    """Where no point was asked for, a float is NaN and anything else is zero."""
    known, rivals = sorted({p.known for p in points}), sorted({p.rivals for p in points})
    array = np.asarray(values)
    blank = np.nan if array.dtype.kind == "f" else 0
    grid = np.full((len(known), len(rivals), *array.shape[1:]), blank, array.dtype)
    for point, value in zip(points, array, strict=True):
        grid[known.index(point.known), rivals.index(point.rivals)] = value
    return xr.DataArray(grid, {"known": known, "rivals": rivals}, ["known", "rivals", *trailing])


def by_task(points: Sequence[Point], values: ArrayLike, *trailing: str) -> xr.DataArray:
    """For values by point, task and any trailing dimensions."""
    grid = on_grid(points, np.asarray(values, float), "task", *trailing)
    return grid.assign_coords(task=np.array(TASKS, object)).transpose("task", ...)


def counted(design: Design, points: Sequence[Point]) -> xr.Dataset:
    """How many trials each point has, and whether those are all that there are."""
    return xr.Dataset(
        {
            "trials": on_grid(points, [n_trials(design, point) for point in points]),
            "exact": on_grid(points, [point.is_exact for point in points]),
        }
    )
