"""Prints records for people to read."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dla_store.records import CONDITION, Record, shown
from dla_store.store.remarks import summarise

_SHARES = {
    *("accuracy", "identification", "naming", "difference", "mean", "sd", "replicate_mean"),
    *("held_out_accuracy", "random_accuracy", "low", "high", "null_mean", "null_sd"),
}
_CONTEXT = ("store", *CONDITION, "trials", "exact", "degenerate", "words")
_THUMBNAIL_DIMENSIONS = ("example", "y", "x", "channel", "axis")
_IN_PLAIN_WORDS = {"position": "tokens", "entry": "distinct"}


def show(rows: Sequence[Record]) -> None:
    """A table for each kind of record. What all of a table's rows share is said once, above it."""
    console = _console()
    for kind in dict.fromkeys(row.get("kind") for row in rows):
        table_rows = _side_by_side([row for row in rows if row.get("kind") == kind])
        keys = dict.fromkeys(key for row in table_rows for key in row)
        keys = {k: None for k in keys if any(row.get(k) not in (None, "") for row in table_rows)}
        shared = [
            key
            for key in _CONTEXT
            if key in keys and len({row.get(key) for row in table_rows}) == 1
        ]
        heading = [f"{key.replace('_', ' ')} {_cell(key, table_rows[0][key])}" for key in shared]
        if kind or heading:
            console.print(
                Text(", ".join([kind.replace("_", " "), *heading] if kind else heading), "bold")
            )
        columns = [key for key in keys if key not in (*shared, "kind")]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for key in columns:
            is_text = any(isinstance(row.get(key), str) for row in table_rows)
            table.add_column(
                Text(key.replace("_", " ")), justify="left" if is_text else "right", overflow="fold"
            )
        for row in table_rows:
            table.add_row(*(Text(_cell(_form(key, row), row.get(key))) for key in columns))
        with console.capture() as drawn:
            console.print(table)
        print(*map(str.rstrip, drawn.get().splitlines()), sep="\n")
        if kind != rows[-1].get("kind"):
            console.print()


def show_comparison(rows: Sequence[Record]) -> None:
    """Where the stores have the same words, their rows for all words would be repeats."""
    if len({row["n_words"] for row in rows if "n_words" in row}) == 1:
        rows = [row | {"word_set": None} for row in rows if row.get("word_set") != "all"]
    show(rows)


def show_faults(rows: Sequence[Record]) -> None:
    show(rows)
    if not rows:
        print("Every dataset is whole and up to date.")


def show_info(rows: Sequence[Record]) -> None:
    show_datasets(rows)
    remarks = [row for row in rows if row["kind"] != "dataset"]
    for (kind, dataset), group in groupby(remarks, lambda row: (row["kind"], row["dataset"])):
        print(f"\n{'Left out of' if kind == 'left_out' else 'Kept in'} {dataset}")
        for line in summarise((row["item"], row["reason"]) for row in group):
            print(f"  {_cell('', line)}")


def show_datasets(rows: Sequence[Record]) -> None:
    def sizes(row: Record) -> str:
        found = {key[2:]: size for key, size in row.items() if key.startswith("n_")}
        kept = (name for name in found if name not in _THUMBNAIL_DIMENSIONS)
        return "; ".join(f"{_IN_PLAIN_WORDS.get(name, name)} {found[name]:,}" for name in kept)

    datasets = (row for row in rows if row["kind"] == "dataset")
    show([{"dataset": row["dataset"], "sizes": sizes(row)} for row in datasets])


def _console() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=500)


def _side_by_side(rows: list[Record]) -> list[Record]:
    """One row for both tasks, where they differ in nothing but their accuracy."""
    merged: dict[tuple[Any, ...], Record] = {}
    for row in rows:
        if "task" not in row or "accuracy" not in row:
            return rows
        rest = {key: value for key, value in row.items() if key not in ("task", "accuracy")}
        merged.setdefault(tuple(rest.values()), rest)[row["task"]] = row["accuracy"]
    return list(merged.values()) if 2 * len(merged) == len(rows) else rows


def _form(key: str, row: Record) -> str:
    """The key whose form a cell takes. An interval is written as its estimate is."""
    if key == "score" and row.get("kind") == "word":
        return "accuracy"
    return "" if key in _SHARES and ("value" in row or "slope" in row) else key


def _cell(key: str, value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "", True: "yes", False: "no"}[value]
    if isinstance(value, float):
        plain = f"{value:g}" if key in ("depth", "unseen", "disk_gb", "seconds") else f"{value:.4f}"
        return f"{value:.1%}" if key in _SHARES else plain
    if isinstance(value, int):
        return f"{value:,}"
    if key == "measure":
        return shown(value)
    return "".join(c if c.isprintable() else "?" for c in str(value))  # names may hold escape codes
