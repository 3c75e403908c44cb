"""The report's headline, tables and settings."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from dla_store import records
from dla_store.core import OTHER_PROTOCOL
from dla_store.core.analyses.bootstrap import differences
from dla_store.core.condition import CONDITION, combine
from dla_store.overview import overview
from dla_store.reporting import paper
from dla_store.reporting.results import (
    CURVE,
    HALVES,
    POINT,
    Results,
    at_most_known,
    groups,
    preferred,
    rows_of,
    uncontrolled,
)
from dla_store.store.reader import Store
from dla_store.store.remarks import OPENINGS, summarise
from dla_store.urls import redacted

_CURRICULA = (
    "The best of many sets is flattered by luck, so the score on other words is the fair one. The "
    f"paper's best was {paper.BEST_QUADRUPLE}."
)
_ALL_RIVALS = "Every word that is not known is a rival, so chance is one in their number."
_DIFFERENCES = (
    "Both sides are scored on the same words and draws, so an interval that leaves out zero shows "
    "a difference even where the two accuracies' own intervals overlap."
)


class Part(NamedTuple):
    """A section of the page."""

    title: str
    text: str
    rows: Sequence[records.Record]
    svg: bytes = b""


def paired_differences(results: Results) -> pd.DataFrame:
    """Between every two conditions whose saved replicates come from the same draws."""
    found = []
    for own in _by_draws(results, "bootstrap"):
        for point in groups(own.drop_duplicates([*CONDITION, *POINT]), POINT[1:]):
            at = {key: [point[key].iloc[0]] for key in POINT[1:]}
            found += _between(results, point, "accuracy", at)
    keys = ["sides", "n_words", "control", *POINT]
    return pd.DataFrame(found).drop_duplicates(keys) if found else pd.DataFrame()


def alignment_differences(results: Results) -> list[records.Record]:
    """Between measures, for the same feature."""
    found = []
    for own in _by_draws(results, "align"):
        for score in groups(own, ["features", "score"]):
            at = {"score": [score["score"].iloc[0]]}
            found += _between(results, score.drop_duplicates("measure"), "value", at)
    keys = ["sides", "control", "score"]
    return rows_of(pd.DataFrame(found).drop_duplicates(keys), "sides") if found else []


def agreement_differences(results: Results) -> list[records.Record]:
    return [
        row | own.iloc[0][["judgements", "file", "n"]].to_dict()
        for own in map(preferred, groups(results.table("agree"), "word_digest"))
        for saved in [results.data(own["result"].iloc[0])]
        for row in _differences(saved.assign_attrs(resample="items"), "value")
    ]


def _by_draws(results: Results, command: str) -> list[pd.DataFrame]:
    rows = results.table(command)
    return groups(rows.assign(draws=list(map(results.draws, rows.get("result", ())))), "draws")


def _between(
    results: Results, rows: pd.DataFrame, value: str, at: dict[str, list[Any]]
) -> list[records.Record]:
    """Each side is named by what varies. `sides` names both in full, to tell repeats by."""
    keys = [key for key in CONDITION if key in rows]
    varied = [key for key in keys if rows[key].nunique() > 1]
    rows, first = rows.drop_duplicates("result"), rows.iloc[0]
    full = {" ".join(row[varied]): " ".join(row[keys]) for _, row in rows.iterrows()}
    resample = ",".join(results.settings[first["result"]].get("resample", HALVES))
    saved = [results.data(name)[[value, "replicates"]].sel(at) for name in rows["result"]]
    shared = first[[*(key for key in keys if key not in varied), "n_words", "control"]].to_dict()
    if first.get("algorithm") == "matching" and "algorithm" in shared:
        shared["protocol"] = OTHER_PROTOCOL
    return [
        row | shared | {"sides": str(sorted([full[row["first"]], full[row["second"]]]))}
        for row in _differences(
            combine(saved, {"model": list(full)}, {"resample": resample}), value
        )
    ]


def _differences(result: xr.Dataset, value: str) -> list[records.Record]:
    return records.differences(result.merge(differences(result, ["model"], value)))


def tables(results: Results, paired: pd.DataFrame) -> dict[str, list[Part]]:
    """The tables that stand alone, by the figure that they follow."""
    rows = results.accuracies
    ends = [at_most_known(own) for own in results.curves if not any(own["control"])]
    ends.sort(key=lambda own: -own["accuracy"].mean())
    firsts = uncontrolled(rows).drop_duplicates([*CONDITION, "word_digest"])
    newest = [own for own in ends if len(own[CURVE].merge(firsts[CURVE]))]
    conditions = rows_of(pd.concat(newest), "trials") if len(newest) > 1 else []
    against_all = rows[rows["control"].astype(str).str.contains("all rivals")]
    against_all = against_all.drop_duplicates([*CURVE, "known", "task"])
    if len(curricula := results.table("curriculum")):
        curricula = curricula.drop_duplicates([*CONDITION, "control", *POINT])
    at_the_end = at_most_known(paired, ["sides", "n_words", "control"])
    return {
        "components": [
            Part("Every condition, best first", "", conditions),
            Part("Paired differences", _DIFFERENCES, rows_of(at_the_end, "sides")),
        ],
        "sweeps": [Part("The best words to learn first", _CURRICULA, rows_of(curricula, "trials"))],
        "matching": [
            Part("Against every unknown word", _ALL_RIVALS, rows_of(against_all, "trials"))
        ],
        "alignment": [Part("Differences in alignment", "", alignment_differences(results))],
        "agreement": [Part("Differences in agreement", "", agreement_differences(results))],
    }


def headline(results: Results) -> list[records.Record]:
    return rows_of(at_most_known(results.curves[0])) if results.curves else []


def provenance(store: Store, results: Results) -> dict[str, Any]:
    """What was left out, and the settings of the store and of each result."""
    remarks = defaultdict(list)
    for row in records.info(overview(store)):
        if row["kind"] != "dataset":
            remarks[OPENINGS[row["kind"]], row["dataset"]].append((row["item"], row["reason"]))
    return {
        "remarks": {key: summarise(own, 400) for key, own in remarks.items()},
        "settings": {key: brief(value) for key, value in store.index.ingest_settings.items()},
        "results": {
            name: ", ".join(
                f"{k} {brief(v)}"
                for k, v in own.items()
                if (v not in (None, False, "any", []) and "digest" not in k) or k == "seed"
            )
            for name, own in results.settings.items()
        },
    }


def brief(value: object) -> str:
    """Paths lose their folders, since reports are passed around."""
    if isinstance(value, dict):
        return ", ".join(f"{key}={brief(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(brief, value))
    text = redacted(str(value))
    return os.path.basename(text) if os.path.isabs(text) else text
