"""Records as tables for people to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from dla_store.records import Record
from dla_store.summaries.numbers import MATCHING, cell

AMOUNTS = {
    "tokens": "tokens of text",
    "images_per_word": "photos of every word",
    "candidate_images": "photos of each candidate",
}
# Each kind of record, in the order shown: its title, and how many rows a short table has.
_KINDS = {
    "accuracy": ("Accuracy", 40),
    "overall": ("All words", 40),
    "score": ("Alignment of word and appearance distances", 40),
    "agreement": ("Agreement with people", 40),
    "difference": ("Paired differences, first less second", 12),
    "slope": ("Change in a word's score for one unit, in percentage points", 12),
    "category": ("By category", 10),
    "depth": ("By depth", 10),
    "word": ("The best and worst words", 10),
    **{amount: (f"With fewer {text}", 40) for amount, text in AMOUNTS.items()},
}
# What all of a table's rows share is said once, above it.
_SHARED = {
    "store": "store {}",
    "word_set": "on {} words",
    "measure": "measure {}",
    "features": "features {}",
    "algorithm": "learner {}",
    "judgements": "people's {}",
    "file": "from {}",
    "control": "control: {}",
    "n_words": "{} words",
    "known": "{} known",
    "rivals": "{} rivals",
    "trials": "{} trials",
    "among": "among {} other words",
    "n": "{} judgements",
    "n_fitted": "fitted to {} words",
    "ceiling": "noise ceiling {}",
    "degenerate": "{} draws too small to score",
}
_HEADERS = {
    "algorithm": "learner",
    "n_words": "words",
    "n_missing": "words lacking it",
    "p_value": "p",
    "p_corrected": "p, allowing for choice",
    "null_mean": "shuffled mean",
    "null_sd": "shuffled SD",
    "held_out_accuracy": "on other words",
    "random_accuracy": "random sets",
    "value": "result",
    "ceiling": "noise ceiling",
}
# What tells rows apart comes before their numbers.
_PLACES = {"file": -2, "judgements": -1, "n_words": 2}
_PLACES |= dict.fromkeys(("difference", "identification", "naming", "n"), 1)
_UNSHOWN = ("kind", "low", "high", "replicate_mean", "exact", "protocol", "result", "interval_from")


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headers: list[str]
    are_numbers: list[bool]
    rows: list[list[str]]
    n_omitted: int


def tables(records: Sequence[Record], *, short: bool = False) -> list[Table]:
    """A table for each kind of record. A `short` one leaves out the middle of many rows."""
    kinds = [kind for kind in (*_KINDS, None) if any(r.get("kind") == kind for r in records)]
    return [_table(kind, [r for r in records if r.get("kind") == kind], short) for kind in kinds]


def _table(kind: str | None, records: list[Record], short: bool) -> Table:
    title, limit = _KINDS.get(kind or "", ("", 40 if "task" in records[0] else len(records)))
    if kind == "category":
        records = sorted(records, key=lambda row: -row["mean"])
    rows = _tasks_side_by_side(list(map(_cells, records)))
    keys = [k for k in dict.fromkeys(k for row in rows for k in row) if any(r.get(k) for r in rows)]
    shared = [key for key in _SHARED if key in keys and len({r.get(key) for r in rows}) == 1]
    facts = "; ".join(_SHARED[key].format(rows[0][key]) for key in shared)
    if are_points := kind == "difference" and all(" points" in cell(r, kind) for r in records):
        rows = [{k: text.replace(" points (", " (") for k, text in row.items()} for row in rows]
    notes = [
        facts and f"{facts[0].upper()}{facts[1:].replace('; 1 rivals', '; 1 rival')}.",
        "Differences are in percentage points." * are_points,
        "Brackets hold 95% intervals." * any(row.get("low") is not None for row in records),
        "p has Holm's correction, and a group of under five words gets its mean only."
        * ("above_chance" in records[0]),
        MATCHING * any(row.get("protocol") for row in records),
    ]
    columns = sorted(
        (key for key in keys if key not in shared), key=lambda key: _PLACES.get(key, 0)
    )
    n_rows = len(rows)
    if short and n_rows > limit and "above_chance" in records[0]:
        rows = [row for row in rows if row["above_chance"]] or rows  # the small groups go first
    if short and len(rows) > limit:
        rows = [*rows[: limit // 2], {columns[0]: "..."}, *rows[-(limit // 2) :]]
    return Table(
        title,
        " ".join(filter(None, notes)),
        [_HEADERS.get(key, key.replace("_", " ")) for key in columns],
        [not any(isinstance(row.get(key), str) for row in records) for key in columns],
        [[row.get(key, "") for key in columns] for row in rows],
        n_rows - min(len(rows), limit if short else n_rows),
    )


def _cells(row: Record) -> dict[str, str]:
    cells = {key: cell(row, key) for key in row if key not in _UNSHOWN}
    if row.get("exact"):
        cells["trials"] = f"all {cells['trials']}"
    return cells | {key: "" for key in ("degenerate", "n_missing") if row.get(key) == 0}


def _tasks_side_by_side(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    """One row for both tasks, where they differ in nothing but their estimate."""
    value = "difference" if "difference" in rows[0] else "accuracy"
    if not all("task" in row and value in row for row in rows):
        return rows
    alike = groupby(rows, lambda row: {k: v for k, v in row.items() if k not in ("task", value)})
    merged = [rest | {row["task"]: row[value] for row in own} for rest, own in alike]
    return merged if 2 * len(merged) == len(rows) else rows
