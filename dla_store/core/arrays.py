"""Turns a user's NumPy, pandas, xarray or Dask arrays into measures and features, checking each."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.tokenize import tokenize

from dla_store.core.features import Feature, padded
from dla_store.core.measures import (
    DistanceMatrix,
    Measure,
    WordVectors,
    check_distances,
    positions_of,
)
from dla_store.errors import InputError, some

_SQUARE, _VECTORS = ("word", "other_word"), ("word", "dimension")
# The dimensions of each kind of array that a Study takes.
KINDS = {
    "word_distances": _SQUARE,
    "word_vectors": _VECTORS,
    "appearance_distances": _SQUARE,
    "photo_vectors": ("word", "image", "dimension"),
    "photo_histograms": ("word", "image", "bin"),
}


def distinct_labels(name: str, labels: Any) -> list[str]:
    if isinstance(labels, str):
        raise InputError(f"{name} must be a list of words, not the one string {labels!r}.")
    words = list(map(str, labels.values.tolist() if isinstance(labels, xr.DataArray) else labels))
    if len(set(words)) < len(words):
        repeated = [word for word, count in Counter(words).items() if count > 1]
        raise InputError(f"{name} has repeated labels: {some(repeated)}. Give each word once.")
    return words


def _ordered(array: Any, dimensions: Sequence[str]) -> Any:
    """A DataArray whose dimensions have our names may have them in any order."""
    if not isinstance(array, xr.DataArray) or array.ndim != len(dimensions):
        return array
    others = (name for name in array.dims if name not in dimensions)
    return array.transpose(*(name if name in array.dims else next(others) for name in dimensions))


def own_labels(name: str, array: Any, axis: int = 0) -> list[str] | None:
    """None if the array does not name that axis, or only numbers it."""
    index = None
    if isinstance(array, pd.DataFrame):
        index = array.axes[axis]
    elif isinstance(array, xr.DataArray) and array.ndim > axis:
        index = array.indexes.get(array.dims[axis])
    if index is None or isinstance(index, pd.RangeIndex):
        return None
    return distinct_labels(f"The array {name}", index)


def checked(kind: str, name: str, array: Any, words: Sequence[str] | None) -> Measure | Feature:
    """`words` labels an array that has no labels. A Dask array is checked when it is used."""
    if not isinstance(name, str) or not name.strip() or {"+", ","} & set(name):
        raise InputError(f"{name!r} cannot name an array. Use text without + or a comma.")
    dimensions = KINDS[kind]
    array = _ordered(array, dimensions)
    values = _numbers(name, array.data if isinstance(array, xr.DataArray) else array)
    if values.ndim != len(dimensions) or not values.size:
        raise InputError(
            f"The array {name} has the shape {values.shape}, and {kind} are by "
            f"({', '.join(dimensions)})."
        )
    if dimensions == _SQUARE and values.shape[0] != values.shape[1]:
        raise InputError(f"The array {name} is not square: its shape is {values.shape}.")
    columns = own_labels(name, array, 1) if dimensions == _SQUARE else None
    labels = own_labels(name, array) or columns or words
    if labels is None:
        raise InputError(f"The array {name} has no labels. Give words=[...], one for each row.")
    if len(labels) != len(values):
        raise InputError(
            f"The array {name} has {len(values):,} rows, and there are {len(labels):,} words "
            "to label them."
        )
    if columns and columns != labels:
        if unmatched := sorted(set(columns) ^ set(labels)):
            raise InputError(
                f"The array {name} has other labels on its rows than on its columns: "
                f"{some(unmatched)}."
            )
        values = values[:, positions_of(labels, columns)]
    parts = (
        name,
        labels,
        str(tokenize(kind, values, "\n".join(labels))),
        xr.Variable(dimensions, values),
    )
    is_lazy = isinstance(values, da.Array)
    if dimensions == _SQUARE:
        if not is_lazy:
            check_distances(name, labels, values)
        return DistanceMatrix(*parts) if kind == "word_distances" else Feature(*parts)
    if dimensions == _VECTORS:
        if not is_lazy:
            _require_each(name, labels, np.isfinite(values).all(axis=1), "is not finite")
        return WordVectors(*parts)
    counts = None if is_lazy else _counts(name, labels, values, kind)
    if is_lazy:
        check, rows = partial(_checked_block, name, labels, kind), values.rechunk({1: -1, 2: -1})
        values = parts[3].data = rows.map_blocks(check, meta=np.empty((0, 0, 0), np.float32))
    are_histograms = "bin" in dimensions
    if are_histograms:  # which may come as counts
        parts[3].data = values / values.sum(axis=2, keepdims=True)
    return Feature(*parts, are_histograms, counts)


def _numbers(name: str, array: Any) -> Any:
    """A copy, so that a later change to the user's array changes no Study."""
    try:
        if isinstance(array, list | tuple) and array and np.ndim(array[0]) == 2:
            array = padded(array)
        values: Any = array if isinstance(array, da.Array) else np.ma.asarray(array)
        if values.dtype.kind not in "fiubO":
            raise TypeError(f"its type is {values.dtype}")
        with np.errstate(over="ignore"):
            values = values.astype(np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"The array {name} does not hold numbers alone ({error}).") from None
    return values if isinstance(values, da.Array) else np.asarray(values.filled(np.nan))


def _checked_block(
    name: str, labels: Sequence[str], kind: str, block: np.ndarray, block_info: Any = None
) -> np.ndarray:
    _counts(name, labels[slice(*block_info[0]["array-location"][0])], block, kind)
    return block


def _counts(name: str, labels: Sequence[str], values: Any, kind: str) -> np.ndarray:
    is_photo, is_unused = np.isfinite(values).all(axis=2), np.isnan(values).all(axis=2)
    _require_each(
        name, labels, (is_photo | is_unused).all(axis=1), "has a photo that is not finite"
    )
    _require_each(name, labels, is_photo.any(axis=1), "has only NaN, and so no photo,")
    _require_each(
        name, labels, values.any(axis=2).all(axis=1), "has a photo of all zeros (pad with NaN)"
    )
    if kind == "photo_histograms":
        _require_each(name, labels, ~(values < 0).any(axis=(1, 2)), "has a negative count")
    return np.asarray(is_photo.sum(axis=1))


def _require_each(name: str, labels: Sequence[str], is_good: np.ndarray, fault: str) -> None:
    if not is_good.all():
        bad = [labels[row] for row in np.flatnonzero(~is_good).tolist()]
        raise InputError(
            f"The array {name} {fault} for {some(bad)}. Correct it, or leave those out."
        )


def word_table(columns: Any, words: Sequence[str] | None) -> pd.DataFrame:
    """Facts about the words, such as `category`, indexed by word."""
    try:
        table = pd.DataFrame(columns)
    except ValueError as error:
        raise InputError(f"`columns` is no table ({error}).") from None
    table = table.set_index("word") if "word" in table else table
    if (labels := own_labels("columns", table) or words) is None or len(labels) != len(table):
        raise InputError("`columns` needs a row for each word, or the words as its index.")
    return table.set_axis(pd.Index(labels, object, name="word"))
