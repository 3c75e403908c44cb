"""Merges one command's work into the store, which others may have changed since it began."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import count

from dla_store.store import chunks, drafts
from dla_store.store.arrays import StoreError
from dla_store.store.commit import Transaction, commit
from dla_store.store.drafts import Draft
from dla_store.store.index import Index, members_of, without_blanks
from dla_store.store.reader import Store
from dla_store.store.schema import RESULTS, SUPERSEDED, is_ingested
from dla_store.store.staleness import Comparison

log = logging.getLogger(__name__)


def publish(base: Index, ours: Store, new: Mapping[str, Draft], removed: Collection[str]) -> None:
    """`base` is the store as the command found it, and `ours` is that with the command's work."""
    comparison = Comparison(ours)
    rebuilt = {*new, *removed}
    comparison.survivors(Store(ours.location, base), rebuilt)  # the slow part, before the lock

    def merge(transaction: Transaction) -> None:
        latest = transaction.index
        old, index = Store(ours.location, latest), latest.copy()
        if _ingested(ours.index) != _ingested(base):
            if _ingested(latest) not in (_ingested(base), _ingested(ours.index)):
                raise StoreError(
                    f"Another command changed what {ours.location} holds while this one ran, so "
                    "nothing was published. Run it again: the finished work is kept."
                )
            index.ingest_settings = ours.index.ingest_settings
        gone = {name for name in removed if latest.fingerprint(name) == base.fingerprint(name)}
        fresh = {n: d for n, d in new.items() if n in gone or not _is_published(latest, n, d)}
        fresh = {name: draft for name, draft in fresh.items() if _is_whole(old, name, draft)}
        index.datasets = {name: node for name, node in index.datasets.items() if name not in gone}
        late = _add(index, fresh)
        outdated = {
            name: _copied(old, name) for name in fresh.keys() - gone if _is_result(old, name)
        }
        for name, node in comparison.survivors(old, {*fresh, *gone}).items():
            if node is not None:
                index.datasets[name] = node
                continue
            del index.datasets[name]
            if _is_result(old, name):
                outdated[name] = _copied(old, name)
        superseded = [
            *outdated.items(),
            *(item for item in late.items() if item[0].startswith(RESULTS)),
        ]
        for name, draft in superseded:
            free = _superseded_name(index, name, draft)
            index.datasets[free], fresh[free] = draft.node, draft
        transaction.publish(index, fresh)
        if superseded:
            log.warning(
                "The values that %d results were made from have changed, so they are now in %s.",
                len(superseded),
                ours.location / SUPERSEDED.rstrip("/"),
            )

    commit(ours.location, merge)


def _ingested(index: Index) -> tuple[object, ...]:
    return index.ingested(), without_blanks(index.ingest_settings)


def _is_result(store: Store, name: str) -> bool:
    return name.startswith(RESULTS) and name in store


def _is_published(index: Index, name: str, draft: Draft) -> bool:
    """Whether another command has made the same dataset meanwhile."""
    is_same = index.fingerprint(name) == draft.node["attributes"]["fingerprint"]
    return is_same and members_of(draft.node).keys() <= members_of(index.datasets[name]).keys()


def _is_whole(store: Store, name: str, draft: Draft) -> bool:
    if draft.files is not None or not drafts.missing_files(
        store.location / draft.folder, draft.node
    ):
        return True
    if is_ingested(name):
        raise StoreError(f"{store.location / draft.folder} was deleted. Run the command again.")
    return False


def _add(index: Index, fresh: dict[str, Draft]) -> dict[str, Draft]:
    """List the drafts. Those whose inputs were replaced meanwhile are taken out and returned."""
    before, late = dict(index.datasets), dict[str, Draft]()
    while True:
        index.datasets = before | {name: draft.node for name, draft in fresh.items()}
        if not (stale := [n for n, draft in fresh.items() if not index.has_inputs_of(draft.node)]):
            return late
        late |= {name: fresh.pop(name) for name in stale}


def _copied(store: Store, name: str) -> Draft:
    """A published result as a draft, with those of its files that are there."""
    node, files = store.index.datasets[name], {}

    def read(file: str) -> None:
        with suppress(FileNotFoundError):
            files[file] = (store.location / name / file).read()

    store.location.each(read, chunks.files_of(node))
    return Draft(node, drafts.new_folder(), files)


def _superseded_name(index: Index, name: str, draft: Draft) -> str:
    """The result's own name, with a number if a different result has that already."""
    first = name.replace(RESULTS, SUPERSEDED, 1)
    choices = (first if number == 1 else f"{first}-{number}" for number in count(1))
    acceptable = (None, draft.node["attributes"]["fingerprint"])
    return next(choice for choice in choices if index.fingerprint(choice) in acceptable)
