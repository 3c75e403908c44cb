"""Prints a result for people to read: the finding, a few rows, and where the rest is."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from dla_store.cli.wrapping import wrapped
from dla_store.labels import printable
from dla_store.records import Record
from dla_store.store.remarks import OPENINGS, summarise
from dla_store.summaries.findings import finding
from dla_store.summaries.tables import Table, tables

_THUMBNAIL_DIMENSIONS = ("example", "y", "x", "channel", "axis")
_IN_PLAIN_WORDS = {"position": "tokens", "entry": "distinct"}
_EVERY_ROW = "--csv FILE or --json gives every row."


def show(verb: str, rows: Sequence[Record], attributes: Mapping[str, Any]) -> None:
    remarks = [row for row in rows if row.get("kind") in OPENINGS]
    if verb in ("ingest", "info"):
        rows = [_sizes(row) for row in rows if row["kind"] == "dataset"]
    if verb == "compare" and len({row["n_words"] for row in rows if "n_words" in row}) == 1:
        # The stores have the same words, so their rows for all words would be repeats.
        rows = [row | {"word_set": None} for row in rows if row.get("word_set") != "all"]
    if verb == "verify" and not rows:
        print("Every dataset is whole and up to date.")
    found = tables(rows, short=True)
    parts = [wrapped(finding(verb, rows, attributes)), *map(_drawn, found)]
    if omitted := sum(table.n_omitted for table in found):
        parts.append(f"{omitted:,} more rows are not shown. {_EVERY_ROW}")
    if verb == "info" and remarks:
        for (kind, dataset), own in groupby(remarks, lambda row: (row["kind"], row["dataset"])):
            causes = summarise(((row["item"], row["reason"]) for row in own), 400)
            lines = [wrapped(line, "  ", "    ") for line in causes]
            parts.append("\n".join([f"{OPENINGS[kind]} {printable(dataset)}", *lines]))
        parts.append(_EVERY_ROW)
    if any(parts):
        print(*filter(None, parts), sep="\n\n")


def _sizes(row: Record) -> Record:
    found = {key[2:]: size for key, size in row.items() if key.startswith("n_")}
    if row["dataset"].startswith("results/") and "member" in found:
        found = {"word": found["member"]}
    kept = (name for name in found if name not in _THUMBNAIL_DIMENSIONS)
    sizes = "; ".join(f"{_IN_PLAIN_WORDS.get(name, name)} {found[name]:,}" for name in kept)
    return {"dataset": row["dataset"], "sizes": sizes}


def _drawn(table: Table) -> str:
    console = Console(highlight=False)
    console = console if console.is_terminal else Console(highlight=False, width=500)
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header, is_number in zip(table.headers, table.are_numbers, strict=True):
        grid.add_column(Text(header), justify="right" if is_number else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(Text, row))
    with console.capture() as drawn:
        console.print(*[Text(table.title, "bold")] * bool(table.title), grid)
    lines = [*map(str.rstrip, drawn.get().splitlines()), wrapped(table.note)]
    return "\n".join(filter(None, lines))
