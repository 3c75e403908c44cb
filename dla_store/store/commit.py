"""Publishes finished drafts, so that a reader finds each dataset whole or absent.

The plan is recorded first. Every step after that can be repeated, so the next writer finishes
a commit that was cut short.
"""

from collections.abc import Iterator
from typing import Any

from dla_store.store import catalog
from dla_store.store.index import METADATA, Index
from dla_store.store.location import PARTIAL, Location

WORK = ".work"
JOURNAL = f"{WORK}/commit.json"
DRAFT_GROUP = "dataset"


def record(
    store: Location, drop: list[str], move: dict[str, str], ingest_settings: dict[str, Any]
) -> None:
    """Record which datasets will go, and which folder of `.work` holds each new one."""
    (store / WORK).make_folder()
    (store / JOURNAL).write_json({"drop": drop, "move": move, "ingest_settings": ingest_settings})


def finish(store: Location) -> None:
    """Carry out the recorded plan, if there is one."""
    for _ in steps(store):
        pass


def steps(store: Location) -> Iterator[str]:
    """Carry out the recorded plan, pausing after each step."""
    plan = (store / JOURNAL).read_json()
    index = Index.read(store)
    if plan is None or index is None:
        return
    if plan["drop"]:
        index.datasets = {k: node for k, node in index.datasets.items() if k not in plan["drop"]}
        index.write(store, plan["drop"])
        yield "delisted"
        for name in plan["drop"]:
            (store / name / METADATA).remove()
            yield f"closed {name}"
        for name in plan["drop"]:
            (store / name).remove()
            yield f"deleted {name}"
        # From here on the same names hold new data, which a repeat must not delete.
        record(store, [], plan["move"], plan["ingest_settings"])
        yield "cleared"
    for name, folder in plan["move"].items():
        draft = store / WORK / folder / DRAFT_GROUP
        files = [file for file in draft.files() if not file.endswith(PARTIAL)]
        for last in (False, True):
            draft.move_files([file for file in files if (file == METADATA) == last], store / name)
            yield f"{'opened' if last else 'moved'} {name}"
        index.datasets[name] = (store / name / METADATA).read_json()
    index.ingest_settings = plan["ingest_settings"]
    index.write(store, list(plan["move"]))
    yield "listed"
    (store / catalog.FILE).write(catalog.render(index.datasets).encode())
    for folder in plan["move"].values():
        (store / WORK / folder).remove()
    yield "tidied"
    (store / JOURNAL).remove()
