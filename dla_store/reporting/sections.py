"""The report's tables and galleries."""

import io
from collections import defaultdict
from importlib.metadata import version
from typing import Any

import pandas as pd
from PIL import Image

from dla_store import records
from dla_store.core.conditions import CONDITION
from dla_store.overview import overview
from dla_store.reporting.analyses import main_breakdown
from dla_store.reporting.curves import main_curve
from dla_store.reporting.held import Held, at_most_known, condition_of, uncontrolled
from dla_store.reporting.pictures import thumbnails
from dla_store.store.remarks import summarise

_WORDS_SHOWN = 8
_LIBRARIES = ("dla-store", "dask", "zarr", "xarray", "numpy", "numba", "pillow", "simplemma")


def rows_of(table: pd.DataFrame) -> list[records.Record]:
    plain = table.drop(columns="word_digest", errors="ignore").convert_dtypes().astype(object)
    return list(plain.where(plain.notna(), None).to_dict("records"))


def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def of(held: Held) -> dict[str, Any]:
    store, curve = held.store, main_curve(held)
    remarks = defaultdict(list)
    for row in records.info(overview(store)):
        if row["kind"] != "dataset":
            remarks[row["kind"], row["dataset"]].append((row["item"], row["reason"]))
    return {
        "headline": rows_of(at_most_known(curve, ["task"])),
        "condition": condition_of(curve) if len(curve) else "",
        "n_tokens": store.open("corpus").sizes["position"] if "corpus" in store else 0,
        "n_photos": int(store.open("images")["n_images"].sum()) if "images" in store else 0,
        "galleries": _galleries(held),
        "conditions": _conditions(held),
        "curricula": rows_of(held.table("curriculum")),
        "remarks": {key: summarise(own) for key, own in remarks.items()},
        "settings": {key: _brief(value) for key, value in store.index.ingest_settings.items()},
        "results": {
            name: ", ".join(
                f"{k} {_brief(v)}"
                for k, v in own.items()
                if (v not in (None, False, "any") and "digest" not in k) or k == "seed"
            )
            for name, own in held.settings.items()
        },
    }


def _brief(value: object) -> str:
    """Paths lose their folders, since reports are passed around."""
    if isinstance(value, dict):
        return ", ".join(f"{key}={_brief(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ",".join(map(_brief, value))
    return str(value).rpartition("/")[2] if str(value).startswith("/") else str(value)


def _conditions(held: Held) -> list[records.Record]:
    rows = uncontrolled(held.accuracies)
    apart = [*CONDITION, "n_words"]
    if (rows := at_most_known(rows[rows["rivals"] == 1], apart)).empty:
        return []
    table = rows.pivot_table("accuracy", [*apart, "known"], "task", "first").reset_index()
    return rows_of(table.sort_values("identification", ascending=False))


def _galleries(held: Held) -> dict[str, list[dict[str, Any]]]:
    if (rows := main_breakdown(held)).empty:
        return {}
    words = rows[rows["kind"] == "word"]
    count = min(_WORDS_SHOWN, len(words) // 2)
    return {
        title: [
            {"word": word, "score": score, "photos": list(map(_jpeg, thumbnails(held.store, word)))}
            for word, score in zip(own["word"], own["score"], strict=True)
        ]
        for title, own in (
            ("Best words", words.head(count)),
            ("Worst words", words.tail(count)[::-1]),
        )
    }


def _jpeg(pixels: Any) -> bytes:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=88)
    return content.getvalue()
