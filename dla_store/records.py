"""Results as flat records, for `--json`, CSV files and printed tables."""

import csv
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

Record = dict[str, Any]

_LEADING = ("kind", "task", "measure", "features", "algorithm", "known", "rivals", "n_words")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def records(dataset: xr.Dataset, names: Sequence[str], **constants: Any) -> list[Record]:
    """A record for each cell in which the first named variable has a value."""
    arrays = xr.broadcast(*(dataset[name] for name in names if name in dataset))
    dimensions = sorted(arrays[0].dims, key=lambda name: name == "task")
    columns = {str(a.name): a.transpose(*dimensions).values for a in arrays}
    labels = {str(name): arrays[0][name].values.tolist() for name in dimensions}
    found = []
    for index in np.ndindex(columns[names[0]].shape):
        values = {name: _plain(column[index]) for name, column in columns.items()}
        if values[names[0]] is not None:
            place = {name: labels[name][i] for name, i in zip(labels, index, strict=True)}
            record = {**constants, **place, **values}
            found.append({key: record[key] for key in _LEADING if key in record} | record)
    return found


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def as_csv(rows: Sequence[Record]) -> bytes:
    """With a byte-order mark, for Excel's sake, and with no text that it would run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    for cells in [columns, *([row.get(key) for key in columns] for row in rows)]:
        writer.writerow(
            [f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in cells]
        )
    return text.getvalue().encode("utf-8-sig")


def evaluate(result: xr.Dataset) -> list[Record]:
    rows = records(result, ["accuracy", "trials", "exact", "k"], n_words=result.attrs["n_words"])
    return [row | {"k": int(row["k"])} if row.get("k") else row for row in rows]


def neighbours(result: xr.DataArray) -> list[Record]:
    return records(result.drop_vars("word").rename(other_word="word").to_dataset(), ["distance"])


def info(result: xr.Dataset) -> list[Record]:
    sizes = zip(result["dataset"].values, result["dimensions"].values, strict=True)
    datasets = [
        {
            "kind": "dataset",
            "dataset": name,
            **{f"n_{key}": size for key, size in dimensions.items()},
        }
        for name, dimensions in sizes
    ]
    columns = [result[name].values for name in ("kind", "about", "item", "reason")]
    keys = ("kind", "dataset", "item", "reason")
    return datasets + [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def distances(result: xr.DataTree) -> list[Record]:
    return [
        {
            "dataset": node.path[1:],
            "n_words": node.sizes["word"],
            "variables": ", ".join(map(str, node.data_vars)),
        }
        for node in result.leaves
    ]
