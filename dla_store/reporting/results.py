"""Results as tables, in the order in which the report prefers them. docs/report.md has the rule."""

import itertools
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import pandas as pd
import xarray as xr

from dla_store import records
from dla_store.core.condition import CONDITION, combine
from dla_store.core.resampling.resampler import PERMUTATIONS, REPLICATES, SPLITS
from dla_store.settings import AMOUNTS, USUAL_VOCABULARY, Sweep
from dla_store.store.reader import Store
from dla_store.stored.source import loaded_result
from dla_store.summaries.numbers import condition

PAPERS = {"measure": "dst", "features": "colour+texton", "algorithm": "mirroring"}
# Results are of one curve if these are equal.
CURVE = [*CONDITION, "word_digest", "standard", "control"]
POINT = ["task", "known", "rivals"]
HALVES, PAPERS_BOOTSTRAP = ["halves"], ["images", "trials", "words"]
# With fewer trials than this, a result is a quick try, and never joins a better one's curve.
FEWEST_TRIALS = 1000

Settings = Mapping[str, Any]


def preference(settings: Settings) -> tuple[Any, ...]:
    """A sort key, best first. Only the settings count, never the scores or when they were run."""
    are_halves = settings.get("resample", HALVES) == HALVES
    usual = {
        "trials": Sweep.model_fields["trials"].default,
        "replicates": SPLITS if are_halves else REPLICATES,
        "permutations": PERMUTATIONS,
        "among": USUAL_VOCABULARY,
        "known_sets": 100,
        "repeats": Sweep.model_fields["repeats"].default,
    }
    return (
        bool(settings.get("words")),
        settings.get("algorithm") == "matching",
        _is_quick(settings),
        sum(settings.get(key, name) != name for key, name in PAPERS.items()),
        [-version for version in settings.get("method", [1])],
        -settings.get("n_words", 0),
        settings.get("seed", 0) != 0,
        not are_halves,
        [(settings.get(key) or amount) < amount for key, amount in usual.items()],
        -len(settings.get("models", ())),
        [-settings[key] for key in usual if settings.get(key)],
        json.dumps({k: v for k, v in settings.items() if "digest" not in k}, sort_keys=True),
    )


def _is_quick(settings: Settings) -> bool:
    return bool(settings.get("trials", FEWEST_TRIALS) < FEWEST_TRIALS)


def _control(settings: Settings) -> str:
    """How a result's trials differ from the usual ones, or nothing."""
    differences = {
        "rivals of the same category": settings.get("rivals_from") == "same-category",
        "known words of other categories": settings.get("known_from") == "other-categories",
        "chosen known words": settings.get("known_words"),
        "chosen test words": settings.get("test_words"),
        "shuffled within categories": settings.get("within"),
        f"k = {settings.get('k')}": settings.get("k"),
        f"overlap {settings.get('overlap')}": settings.get("overlap", 1) < 1,
        "all rivals": settings.get("rivals") == ["all"],
        f"beyond {', '.join(settings.get('control', ()))}": settings.get("control"),
    }
    return ", ".join(text for text, applies in differences.items() if applies)


class Results:
    """A store's saved results, or one that an analysis returned, by name and best first."""

    def __init__(self, settings: Mapping[str, Settings], store: Store | None = None) -> None:
        self.settings = dict(sorted(settings.items(), key=lambda item: preference(item[1])))
        self.store = store
        self._data: dict[str, xr.Dataset] = {}
        self._tables: dict[str, pd.DataFrame] = {}

    @classmethod
    def saved(cls, store: Store) -> Self:
        names = (f"results/{name}" for name in store.members("results"))
        return cls({name: store.attributes(name)["settings"] for name in names}, store)

    @classmethod
    def given(cls, result: xr.Dataset | xr.DataTree) -> Self:
        """Taken apart by condition, as a store keeps it."""
        settings, data = dict[str, Settings](), dict[str, xr.Dataset]()
        is_tree = isinstance(result, xr.DataTree)
        for whole in [node.to_dataset() for node in result.leaves] if is_tree else [result]:
            whole = whole.drop_dims("pair", errors="ignore")
            # A dimension that was selected away has left its label behind.
            keys = [key for key in (*CONDITION, "judgements") if key in whole.coords]
            whole = whole.expand_dims(
                [k for k in (*keys, *POINT) if k in whole.coords and k not in whole.dims]
            )
            facts = {key: whole.attrs.get(key) for key in ("command", "n_words")}
            facts["control"] = list(filter(None, whole.attrs.get("control", "").split(",")))
            for labels in itertools.product(*(whole[key].values for key in keys)):
                names, name = dict(zip(keys, labels, strict=True)), str(len(data))
                data[name] = whole.sel(names, drop=True)
                settings[name] = names | {key: value for key, value in facts.items() if value}
        results = cls(settings)
        results._data = data
        return results

    def data(self, name: str) -> xr.Dataset:
        """One condition's arrays."""
        if name not in self._data and self.store:
            self._data[name] = loaded_result(self.store, name)
        return self._data[name]

    def table(self, command: str) -> pd.DataFrame:
        """The records of a command's results, best first, with the columns that tell them apart."""
        if command not in self._tables:
            rows = [
                row | self._apart(name) | {"preference": place}
                for place, (name, own) in enumerate(self.settings.items())
                if own.get("command") == command
                # A bootstrap that leaves out a source of noise gives too narrow an interval.
                and own.get("resample", HALVES) in (HALVES, PAPERS_BOOTSTRAP)
                for row in self._records(name)
            ]
            self._tables[command] = pd.DataFrame(rows)
        return self._tables[command]

    def _apart(self, name: str) -> records.Record:
        own = self.settings[name]
        return {
            "control": _control(own),
            "word_digest": own.get("word_digest")
            or own.get("item_digest")
            or own.get("judgements", ""),
            "standard": str([own.get("method"), _is_quick(own)]),
            **({"file": own.get("file", "")} if own["command"] == "agree" else {}),
            "result": name,
        }

    def _records(self, name: str) -> list[records.Record]:
        own = self.settings[name]
        names = {key: [own[key]] for key in (*CONDITION, "judgements") if key in own}
        result: Any = combine([self.data(name)], names, {"n_words": own.get("n_words")})
        if own["command"] == "sweep":
            result = xr.DataTree.from_dict({a: result for a in AMOUNTS if a in result.dims})
        return records.of(own["command"], result)

    @cached_property
    def accuracies(self) -> pd.DataFrame:
        """Every command's accuracies, each with the preferred interval of its point, if any."""
        columns = [*CURVE, *POINT, "protocol", "n_words", "trials", "accuracy", "result"]
        found = [self.table(command) for command in ("evaluate", "bootstrap", "permute")]
        rows = pd.concat(found, ignore_index=True).reindex(columns=[*columns, "preference"])
        rows = rows[~rows["control"].astype(str).str.contains("shuffled")]
        rows = rows.sort_values("preference", kind="stable")
        if found[1].empty:
            return rows.assign(low=float("nan"), high=float("nan"))
        own = found[1].dropna(subset="low")
        # One curve's intervals are all of one kind.
        kind = own["result"].map(lambda name: str(self.settings[name].get("resample")))
        own = own[kind == kind.groupby([own[key] for key in CURVE]).transform("first")]
        own = own.drop_duplicates([*CURVE, *POINT])
        own = own[[*CURVE, *POINT, "low", "high"]].assign(
            interval_from=own["result"], centre=own["accuracy"]
        )
        rows = rows.merge(own, "left")
        # Another result may have run more trials, and the interval goes round its estimate.
        shift = rows["accuracy"] - rows.pop("centre")
        return rows.assign(**{end: (rows[end] + shift).clip(0, 1) for end in ("low", "high")})

    @cached_property
    def curves(self) -> list[pd.DataFrame]:
        """Accuracy against one rival by the number known, for each condition and control."""
        rows = self.accuracies[self.accuracies["rivals"] == 1]
        curves = [_curve(own) for own in groups(rows, CURVE)]
        return sorted(curves, key=lambda own: any(own["control"]))

    def draws(self, name: str) -> str:
        """Results were resampled with the same draws if this is equal."""
        own, keys = self.settings[name], ("word_digest", "seed", "replicates", "permutations")
        more = [own.get("resample"), own.get("trials"), own.get("method", [1])[0], _control(own)]
        return str([*map(own.get, keys), *more])


def _curve(rows: pd.DataFrame) -> pd.DataFrame:
    """The points of the first result that is a whole curve. Without one, every point."""
    for own in groups(rows, "result"):
        most, known = int(own["known"].max()), set(own["known"])
        # `matching` and the controls stop short of all the words.
        if {2**n for n in range(1, most.bit_length())} <= known and 2 * most + 1 >= own[
            "n_words"
        ].max():
            rows = rows[rows["known"].isin(known)]
            break
    return rows.drop_duplicates(POINT).sort_values(["known", "task"])


def groups(rows: pd.DataFrame, by: str | list[str]) -> list[pd.DataFrame]:
    """In the order of their first rows."""
    return [own for _, own in rows.groupby(by, sort=False)] if len(rows) else []


def uncontrolled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["control"] == ""] if len(rows) else rows


def preferred(rows: pd.DataFrame, varied: str = "result") -> pd.DataFrame:
    """The first result's rows. One with several `varied`, and without a control, comes first."""

    def lacks(own: pd.DataFrame) -> tuple[bool, bool]:
        return own[varied].nunique() < 2, any(own["control"])

    return min(groups(rows, "result"), key=lacks, default=rows)


def at_most_known(rows: pd.DataFrame, apart: Sequence[str] = ("control",)) -> pd.DataFrame:
    """Within each group, the rows with the fewest rivals and then the most known."""
    for column, end in (("rivals", "min"), ("known", "max")) if len(rows) else ():
        rows = rows[rows[column] == rows.groupby(list(apart))[column].transform(end)]
    return rows


def condition_of(rows: pd.DataFrame) -> str:
    first = rows.iloc[0].dropna().to_dict()
    return ", ".join(filter(None, [condition(first), first.get("control")]))


def rows_of(table: pd.DataFrame, *unwanted: str) -> list[records.Record]:
    """A table's records, without the columns that only served to choose them."""
    table = table.drop(
        columns=["word_digest", "standard", "preference", *unwanted], errors="ignore"
    )
    plain = table.dropna(axis=1, how="all").convert_dtypes().astype(object)
    return list(plain.where(plain.notna(), None).to_dict("records"))
