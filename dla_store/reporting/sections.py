"""The report's headline, tables and settings."""

from collections import defaultdict
from typing import Any

import pandas as pd
import xarray as xr

from dla_store import records
from dla_store.core.analyses.bootstrap import differences
from dla_store.core.conditions import CONDITION, combine
from dla_store.overview import overview
from dla_store.reporting import paper
from dla_store.reporting.results import (
    CURVE,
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
_DIFFERENCES = (
    "Both sides are scored on the same words and draws, so an interval that leaves out zero shows "
    "a difference even where the two accuracies' own intervals overlap."
)


def paired_differences(results: Results) -> pd.DataFrame:
    """Between every two conditions whose saved replicates come from the same draws."""
    rows, found = results.table("bootstrap"), []
    for own in groups(
        rows.assign(draws=[results.paired(n) for n in rows.get("result", ())]), "draws"
    ):
        own = own.drop_duplicates([*CONDITION, *POINT])
        varied = [key for key in CONDITION if own[key].nunique() > 1]
        for point in groups(own, POINT[1:]):
            sides, first = point.drop_duplicates("result"), point.iloc[0]
            at = {key: [first[key]] for key in POINT[1:]}
            joined = combine(
                [
                    results.data(name)[["accuracy", "replicates"]].sel(at)
                    for name in sides["result"]
                ],
                {"model": [" ".join(names) for names in sides[varied].to_numpy()]},
                {
                    "resample": ",".join(
                        results.settings[first["result"]].get("resample", ["halves"])
                    )
                },
            )
            shared = first[[*(k for k in CONDITION if k not in varied), "n_words", "control"]]
            names = [", ".join(names) for names in sides[list(CONDITION)].to_numpy()]
            full = dict(zip(joined["model"].values, names, strict=True))
            found += [
                row
                | shared.to_dict()
                | {"sides": str(sorted(full[row[s]] for s in ("first", "second")))}
                for row in _differences(joined, "accuracy")
            ]
    if not found:
        return pd.DataFrame()
    table = pd.DataFrame(found).drop_duplicates(["sides", "n_words", "control", *POINT])
    return table.assign(
        protocol=table["sides"].str.contains(", matching'").map({True: records.OTHER_PROTOCOL})
    )


def agreement_differences(results: Results) -> list[records.Record]:
    return [
        row | own.iloc[0][["judgements", "n"]].to_dict()
        for own in map(preferred, groups(results.table("agree"), "word_digest"))
        for row in _differences(
            results.data(own["result"].iloc[0]).assign_attrs(resample="items"), "value"
        )
    ]


def _differences(result: xr.Dataset, value: str) -> list[records.Record]:
    return records.differences(result.merge(differences(result, ["model"], value)))


def tables(
    results: Results, paired: pd.DataFrame
) -> dict[str, list[tuple[str, str, list[records.Record]]]]:
    """Each table's title, note and records, by the figure that it follows."""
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
            ("Every condition, best first", "", conditions),
            ("Paired differences", _DIFFERENCES, rows_of(at_the_end, "sides")),
        ],
        "sweeps": [("The best words to learn first", _CURRICULA, rows_of(curricula, "trials"))],
        "matching": [("Against every unknown word", "", rows_of(against_all, "trials"))],
        "agreement": [("Differences in agreement", "", agreement_differences(results))],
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
    return text.rpartition("/")[2] if text.startswith("/") else text
