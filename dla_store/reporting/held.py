"""The results that a store holds, as tables, and which of them a figure should show."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from dla_store import records
from dla_store.core.conditions import CONDITION, combine
from dla_store.settings import AMOUNTS
from dla_store.store.reader import Store
from dla_store.stored.source import loaded_result
from dla_store.summaries.numbers import shown

PAPERS = {"measure": "dst", "features": "colour+texton", "algorithm": "mirroring"}


class Held:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._tables: dict[str, pd.DataFrame] = {}

    @cached_property
    def settings(self) -> dict[str, dict[str, Any]]:
        names = (f"results/{name}" for name in self.store.members("results"))
        return {name: self.store.attributes(name)["settings"] for name in names}

    def table(self, command: str) -> pd.DataFrame:
        """The records of every result of a command, with the columns that tell results apart."""
        if command not in self._tables:
            names = [name for name, own in self.settings.items() if own["command"] == command]
            self._tables[command] = pd.DataFrame([r for name in names for r in self._records(name)])
        return self._tables[command]

    def _records(self, name: str) -> list[records.Record]:
        settings = self.settings[name]
        names = {key: [settings[key]] for key in CONDITION if key in settings}
        result: Any = combine([loaded_result(self.store, name)], names).assign_attrs(
            n_words=settings["n_words"]
        )
        if settings["command"] == "sweep":
            result = xr.DataTree.from_dict({a: result for a in AMOUNTS if a in settings})
        apart = {
            "control": _control(settings),
            "word_digest": settings["word_digest"],
            "result": name,
        }
        return [row | apart for row in getattr(records, settings["command"])(result)]

    @cached_property
    def accuracies(self) -> pd.DataFrame:
        """From `evaluate` and `bootstrap` alike."""
        columns = ["task", *CONDITION, "known", "rivals", "n_words", "accuracy", "low", "high"]
        both = pd.concat([self.table("bootstrap"), self.table("evaluate")], ignore_index=True)
        return both.reindex(columns=[*columns, "control", "word_digest", "result"])


def _control(settings: Mapping[str, Any]) -> str:
    """How a result's trials differ from the paper's, or nothing."""
    differences = {
        "rivals of the same category": settings.get("rivals_from") == "same-category",
        "known words of other categories": settings.get("known_from") == "other-categories",
        "chosen known words": settings.get("known_words"),
        "chosen test words": settings.get("test_words"),
        "shuffled within categories": settings.get("within"),
        f"k = {settings.get('k')}": settings.get("k"),
    }
    return ", ".join(text for text, applies in differences.items() if applies)


def uncontrolled(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["control"] == ""] if len(table) else table


def fullest(table: pd.DataFrame, varied: str, apart: list[str]) -> pd.DataFrame:
    """Of the groups told `apart`, one with several values of `varied`, the paper's if possible."""

    def merit(rows: pd.DataFrame) -> tuple[bool, int, int, int]:
        likeness = sum(rows[key].eq(name).any() for key, name in PAPERS.items() if key in rows)
        return rows[varied].nunique() > 1, likeness, rows[varied].nunique(), rows["n_words"].max()

    groups = [rows for _, rows in table.groupby(apart)] if len(table) else []
    return max(groups, key=merit, default=table)


def at_most_known(table: pd.DataFrame, apart: list[str]) -> pd.DataFrame:
    """Within each group, the rows with the fewest rivals and then the most known."""
    for column, end in (("rivals", "min"), ("known", "max")) if len(table) else ():
        table = table[table[column] == table.groupby(apart)[column].transform(end)]
    return table


def condition_of(rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    return ", ".join(shown(first[key]) for key in CONDITION if key in rows)
