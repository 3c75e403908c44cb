"""Lays values that are by point out on the `known` and `rivals` dimensions of a result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dla_store.core.trials.design import TASKS, Design, Point

# The dimensions and the values of one variable.
Variable = tuple[tuple[str, ...], np.ndarray]


def _axes(points: Sequence[Point]) -> dict[str, list[int]]:
    return {
        "known": sorted({p.known for p in points}),
        "rivals": sorted({p.rivals for p in points}),
    }


def on_grid(points: Sequence[Point], values: ArrayLike, *trailing: str) -> Variable:
    """Where no point was asked for, a float is NaN and anything else is zero."""
    (known, rivals), array = _axes(points).values(), np.asarray(values)
    blank = np.nan if array.dtype.kind == "f" else 0
    grid = np.full((len(known), len(rivals), *array.shape[1:]), blank, array.dtype)
    for point, value in zip(points, array, strict=True):
        grid[known.index(point.known), rivals.index(point.rivals)] = value
    return ("known", "rivals", *trailing), grid


def by_task(points: Sequence[Point], values: ArrayLike, *trailing: str) -> Variable:
    """For values by point, task and any trailing dimensions."""
    dimensions, grid = on_grid(points, np.asarray(values, float), *trailing)
    return ("task", *dimensions), np.moveaxis(grid, 2, 0)


def result(
    design: Design | None,
    points: Sequence[Point],
    variables: Mapping[str, Any],
    coordinates: Mapping[str, Any] = {},
) -> xr.Dataset:
    """With a design, it also says how many trials each point has, and whether those are all."""
    counts = design and {
        "trials": on_grid(points, [design.n_trials(point) for point in points]),
        "exact": on_grid(points, [point.is_exact for point in points]),
    }
    labels = {"task": np.array(TASKS, object), **_axes(points), **coordinates}
    return xr.Dataset({**(counts or {}), **variables}, labels)
