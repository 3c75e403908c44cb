"""Results as flat records, for `--json`, CSV files and printed tables."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dla_store import table_files
from dla_store.core import OTHER_PROTOCOL

Record = dict[str, Any]

_NAMES = ("measure", "features", "algorithm")
CONDITION = (*_NAMES, "known", "rivals", "n_words")
_LEADING = ("kind", "store", "word_set", "task", *CONDITION)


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
            if record.get("algorithm") == "matching":
                record["protocol"] = OTHER_PROTOCOL
            found.append({key: record[key] for key in _LEADING if key in record} | record)
    return found


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def of(verb: str, result: Any) -> list[Record]:
    """The records of what a verb returned."""
    return _BY_VERB[verb](result)


def as_csv(rows: Sequence[Record], header_if_empty: Sequence[str] = ()) -> bytes:
    columns = list(dict.fromkeys(key for row in rows for key in row) or header_if_empty)
    return table_files.as_csv(
        pd.DataFrame([[r.get(k) for k in columns] for r in rows], None, columns, object)
    )


def _curve(result: xr.Dataset, *names: str, **constants: Any) -> list[Record]:
    constants |= {key: result.attrs[key] for key in ("n_words",) if key in result.attrs}
    return records(result, ["accuracy", *names, "trials", "exact"], **constants)


def evaluate(result: xr.Dataset) -> list[Record]:
    return [row | {"k": int(row["k"])} if row.get("k") else row for row in _curve(result, "k")]


def bootstrap(result: xr.Dataset) -> list[Record]:
    names = ("low", "high", "replicate_mean", "degenerate", "n_words")
    return _curve(result, *names, kind="accuracy") + differences(result)


def differences(result: xr.Dataset) -> list[Record]:
    """`first` and `second` name what the two sides do not share with every other."""
    if "difference" not in result:
        return []
    keys = [key for key in ("store", *_NAMES, "model") if f"first_{key}" in result.coords]
    shared = {key: result[key].item() for key in keys if result.sizes[key] == 1}
    sides = {
        side: ("pair", [" ".join(names) for names in zip(*columns, strict=True)])
        for side in ("first", "second")
        for columns in [[result[f"{side}_{key}"].values for key in keys if key not in shared]]
    }
    pairs = result[["difference", "difference_low", "difference_high"]].assign(sides)
    pairs = pairs.rename(difference_low="low", difference_high="high")
    rows = records(pairs, ["difference", "low", "high", *sides], kind="difference", **shared)
    for row in rows:
        if "matching" in f"{row['first']} {row['second']}".split():
            row["protocol"] = OTHER_PROTOCOL
    return [
        {key: row[key] for key in ("kind", *sides)} | {k: v for k, v in row.items() if k != "pair"}
        for row in rows
    ]


def permute(result: xr.Dataset) -> list[Record]:
    return _curve(result, "null_mean", "null_sd", "p_value", "p_corrected")


def breakdown(result: xr.Dataset) -> list[Record]:
    names = {f"word_{name}": name for name in ("score", "category", "depth")}
    words = result.reset_coords(["word_category", "word_depth"])[list(names)].rename(names)
    if "word_accuracy" in result:  # a format-1 result lacks it
        words.update(result["word_accuracy"].reset_coords(drop=True).to_dataset("task"))
    rows = records(words, ["score", *result["task"].values, "category", "depth"], kind="word")
    rows.sort(key=lambda row: (*(row[key] for key in _LEADING if key in row), -row["score"]))
    for by in (by for by in ("category", "depth") if by in result.dims):
        keys = ("mean", "low", "high", "p_value", "gap", "gap_p_value")
        names = {f"{by}_{key}": key for key in keys if f"{by}_{key}" in result}
        groups = result.rename(names | {f"{by}_size": "n_words"}).reset_coords("n_words")
        for row in records(groups, [*names.values(), "n_words"], kind=by):
            gap, gap_p_value = row.pop("gap"), row.pop("gap_p_value", None)
            differs = gap_p_value is not None and gap_p_value < 0.05
            above = None if row["p_value"] is None else row["p_value"] < 0.05
            versus = ("above" if gap > 0 else "below") if differs else ""
            rows.append(row | {"above_chance": above, "versus_overall": versus})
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
    control = {"control": result.attrs["control"]} if result.attrs.get("control") else {}
    rows = records(result, names, kind="score", n_words=result.attrs["n_words"], **control)
    return rows + [row | control for row in differences(result)]


def agree(result: xr.Dataset) -> list[Record]:
    names = ["value", "low", "high", "n", "coverage", "ceiling"]
    return records(result, names, kind="agreement") + differences(result)


def rank(result: xr.Dataset) -> list[Record]:
    names = ["top_1", "top_10", "top_100", "median_rank", "among"]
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


_BY_VERB: dict[str, Callable[[Any], list[Record]]] = {
    **{own.__name__: own for own in (evaluate, bootstrap, permute, breakdown, curriculum, sweep)},
    **{own.__name__: own for own in (align, agree, rank, neighbours, report, info, distances)},
    "demo": evaluate,
    "ingest": info,
    "compare": bootstrap,
    **dict.fromkeys(("identify", "name"), ranking),
    **dict.fromkeys(("run", "verify", "remove"), table),
}
