"""Results as flat records, for `--json`, CSV files and printed tables."""

import csv
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from dla_store.store.schema import SYSTEM

Record = dict[str, Any]

CONDITION = (*SYSTEM, "known", "rivals", "n_words")
_LEADING = ("kind", "store", "word_set", "task", *CONDITION)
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


def shown(name: str) -> str:
    """A measure's name for readers, who must not take `ngd` for a search engine's."""
    return "ngd (corpus-based)" if name == "ngd" else name


def as_csv(rows: Sequence[Record]) -> bytes:
    """With a byte-order mark, for Excel's sake, and with no text that it would run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    lines: list[list[Any]] = [columns, *([row.get(key) for key in columns] for row in rows)]
    for cells in lines:
        writer.writerow(
            [f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in cells]
        )
    return text.getvalue().encode("utf-8-sig")


def _curve(result: xr.Dataset, *names: str, **constants: Any) -> list[Record]:
    constants |= {key: result.attrs[key] for key in ("n_words",) if key in result.attrs}
    return records(result, ["accuracy", *names, "trials", "exact"], **constants)


def evaluate(result: xr.Dataset) -> list[Record]:
    return [row | {"k": int(row["k"])} if row.get("k") else row for row in _curve(result, "k")]


def bootstrap(result: xr.Dataset) -> list[Record]:
    names = ("low", "high", "replicate_mean", "degenerate", "n_words")
    return _curve(result, *names, kind="accuracy") + _differences(result)


def _differences(result: xr.Dataset) -> list[Record]:
    """`first` and `second` name what the two sides do not share with every other."""
    if "difference" not in result:
        return []
    keys = [key for key in ("store", *SYSTEM) if key in result.dims]
    shared = {key: result[key].item() for key in keys if result.sizes[key] == 1}
    sides = {
        side: ("pair", [" ".join(names) for names in zip(*columns, strict=True)])
        for side in ("first", "second")
        for columns in [[result[f"{side}_{key}"].values for key in keys if key not in shared]]
    }
    pairs = result[["difference", "difference_low", "difference_high"]].assign(sides)
    pairs = pairs.rename(difference_low="low", difference_high="high")
    rows = records(pairs, ["difference", "low", "high", *sides], kind="difference", **shared)
    return [
        {key: row[key] for key in ("kind", *sides)} | {k: v for k, v in row.items() if k != "pair"}
        for row in rows
    ]


def permute(result: xr.Dataset) -> list[Record]:
    return _curve(result, "null_mean", "null_sd", "p_value")


def breakdown(result: xr.Dataset) -> list[Record]:
    words = result.reset_coords(["word_category", "word_depth"])[
        ["word_score", "word_category", "word_depth"]
    ]
    words = words.rename({name: str(name).removeprefix("word_") for name in words.data_vars})
    rows = records(words, ["score", "category", "depth"], kind="word")
    rows.sort(key=lambda row: (*(row[key] for key in _LEADING if key in row), -row["score"]))
    for by in (by for by in ("category", "depth") if by in result.dims):
        names = {
            f"{by}_{name}": name
            for name in ("mean", "low", "high", "p_value", "gap_low", "gap_high")
        }
        groups = result.rename(names | {f"{by}_size": "n_words"}).reset_coords("n_words")
        for row in records(groups, [*names.values(), "n_words"], kind=by):
            low, high = row.pop("gap_low") or 0, row.pop("gap_high") or 0
            versus = "above" if low > 0 else "below" if high < 0 else ""
            rows.append(row | {"above_chance": row["p_value"] < 0.05, "versus_overall": versus})
    if "slope" in result:
        fit = result.rename(slope_low="low", slope_high="high").reset_coords(
            ["n_fitted", "n_missing"]
        )
        rows += records(fit, ["slope", "low", "high", "n_fitted", "n_missing"], kind="slope")
    return rows + _curve(result, "degenerate", kind="overall")


def curriculum(result: xr.Dataset) -> list[Record]:
    words = xr.apply_ufunc(
        ", ".join,
        result["best_words"],
        input_core_dims=[["place"]],
        vectorize=True,
        output_dtypes=[object],
    )
    return _curve(result.assign(words=words), "held_out_accuracy", "random_accuracy", "words")


def sweep(result: xr.DataTree) -> list[Record]:
    rows = []
    for amount, node in result.children.items():
        dataset = node.to_dataset()
        if "unseen" in dataset:
            dataset["unseen"] = dataset["unseen"].mean("repeat")
        rows += _curve(dataset, "sd", "unseen", kind=amount)
    return rows


def align(result: xr.Dataset) -> list[Record]:
    names = ["value", "low", "high", "null_mean", "p_value"]
    return records(result, names, n_words=result.attrs["n_words"])


def ranking(result: xr.DataArray) -> list[Record]:
    return records(result.to_dataset(), ["score"])


def report(result: xr.DataArray) -> list[Record]:
    return [{"file": file} for file in result.values.tolist()]


def table(result: xr.Dataset) -> list[Record]:
    """For a result whose variables are the columns of a table."""
    columns = {str(name): column.values for name, column in result.data_vars.items()}
    return [
        dict(zip(columns, map(_plain, row), strict=True))
        for row in zip(*columns.values(), strict=True)
    ]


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
