"""`verify`, and the repair of what it finds."""

from collections.abc import Collection

import numpy as np
import xarray as xr

from dla_store.errors import InputError
from dla_store.ingestion.stages import remake
from dla_store.store.arrays import StoreError
from dla_store.store.commit import Transaction, commit
from dla_store.store.drafts import WORK
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.schema import SUPERSEDED, is_ingested
from dla_store.store.verify import ABANDONED, STALE, Fault, abandoned, find_faults
from dla_store.store.workspace import remove_working_files, writing

_PHOTOS = ("images", "histograms/", "embeddings/")


def verify(location: Location, *, repair: bool = False, drop: bool = False) -> xr.Dataset:
    """A row for each fault. After a repair, `outcome` says what was done about it.

    The attribute `repaired` is true if a repair has left no fault. `drop` allows the removal of
    damaged datasets that cannot be made again.
    """
    if drop and not repair:
        raise InputError("--drop applies only with --repair.")
    store, faults = find_faults(location)
    columns = dict(zip(Fault._fields, np.array(faults, object).reshape(-1, 3).T, strict=True))
    is_repaired = repair
    if repair and faults:
        outcomes = _repair(store, faults, drop)
        columns["outcome"] = np.array(outcomes, object)
        is_repaired = not any(outcome.startswith("kept") for outcome in outcomes)
    attributes = {"n_datasets": len(store.index.datasets), "repaired": int(is_repaired)}
    return xr.Dataset({name: ("fault", own) for name, own in columns.items()}, attrs=attributes)


def _repair(store: Store, faults: list[Fault], drop: bool) -> list[str]:
    try:
        store.location.require_writable()
    except PermissionError as error:
        raise InputError(f"{store.location} cannot be repaired: {error}.") from None
    commit(store.location, lambda transaction: _rewrite_and_tidy(transaction, faults))
    damaged = {
        f.dataset for f in faults if not f.is_in_metadata and f.problem not in (STALE, ABANDONED)
    }
    obstacles = _rebuild(store.location, set(filter(is_ingested, damaged)))
    outcomes = {name: "rebuilt from its inputs" for name in damaged if is_ingested(name)}
    for name in damaged - outcomes.keys():
        if obstacle := _obstacle(store, name, obstacles):
            obstacles[name] = obstacle
        else:
            outcomes[name] = "dropped: the next command that needs it makes it again"
    for name, obstacle in obstacles.items():
        outcomes[name] = (
            "dropped" if drop else f"kept: {obstacle} --drop removes it, and what was made from it."
        )
    with writing(store.location) as workspace:
        for name in (name for name in outcomes if outcomes[name].startswith("dropped")):
            workspace.remove(name)
    usual = {ABANDONED: "deleted", STALE: "dropped, or superseded if it is a result"}
    return [
        "rewritten" if fault.is_in_metadata else usual.get(fault.problem) or outcomes[fault.dataset]
        for fault in faults
    ]


def _rewrite_and_tidy(transaction: Transaction, faults: list[Fault]) -> None:
    store = Store(transaction.store, transaction.index)
    remove_working_files(store.location, [store.location / WORK / n for n in abandoned(store)])
    if any(fault.is_in_metadata for fault in faults):
        transaction.rewrite_metadata(list(store.index.datasets))


def _rebuild(location: Location, damaged: set[str]) -> dict[str, str]:
    """Rebuild all the datasets, or else as many as can be. Returns why the others cannot."""
    text = damaged & {"words", "corpus", "coals"}
    photos = {name for name in damaged if name.startswith(_PHOTOS)}
    obstacles, tried = dict.fromkeys(damaged, ""), []
    for group in (damaged, text, photos, *({name} for name in sorted(damaged, reverse=True))):
        if (names := sorted(group & obstacles.keys())) and names not in tried:
            tried.append(names)
            try:
                with writing(location, create=True) as workspace:
                    remake(workspace, names)
                obstacles = {name: why for name, why in obstacles.items() if name not in names}
            except (InputError, StoreError) as error:
                obstacles |= dict.fromkeys(names, str(error))
    return obstacles


def _obstacle(store: Store, name: str, lost: Collection[str]) -> str | None:
    """Why an analysis could not make this dataset again, if it could not."""
    attributes = store.attributes(name)
    if name.startswith(SUPERSEDED):
        return "The data that it was made from have been replaced."
    if name == "word_distance/ngd-hits":
        return "It was made from a file of hit counts, which the store does not hold."
    for source in attributes["inputs"]:
        if source in lost or (
            source in store and not is_ingested(source) and _obstacle(store, source, lost)
        ):
            return f"It was made from {source}, which cannot be made again."
    return None
