"""Publishes drafts, so that a reader finds each dataset whole or absent.

A commit takes effect in one write of the store's root, which also records what is left to do to
the files. Every step of that can be repeated, so the next writer finishes a commit that was cut
short. The root is written only if nobody else has written it, and the lock is checked before each
request, so a writer whose lease has lapsed stops.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from dla_store.store import catalog, chunks, drafts, lock
from dla_store.store.drafts import Draft
from dla_store.store.index import METADATA, Index, Node, Plan, as_stored, members_of
from dla_store.store.location import ConflictError, Location
from dla_store.store.reader import Store
from dla_store.store.schema import is_ingested

_ATTEMPTS = 8


def commit(store: Location, change: Callable[[Transaction], None]) -> None:
    """Lock the store, finish any earlier commit, and let `change` publish."""
    interrupted: Plan | None = None
    for _ in range(_ATTEMPTS):
        with lock.exclusive(store) as check:
            transaction = Transaction(store, check)
            try:
                transaction.finish()
                if interrupted:
                    transaction.mend(interrupted)
                return change(transaction)
            except ConflictError:
                interrupted = transaction.index.unfinished or interrupted
    raise ConflictError(
        f"The lock on {store} lapsed {_ATTEMPTS} times, because the connection is too slow or this "
        "machine too busy. Run the command again: the finished work is kept."
    )


class Transaction:
    """The store as it is while its lock is held."""

    def __init__(self, store: Location, check: lock.Check) -> None:
        self.store, self._check = store, check
        self._version = (store / METADATA).version()
        self.index = Store(store).index

    def publish(self, index: Index, new: Mapping[str, Draft]) -> None:
        """Make `index` the store's. The drafts hold the datasets whose files are new."""
        old = self.index.datasets
        plan = Plan(
            drafts={name: draft.folder for name, draft in new.items()},
            cleared=[name for name in old if name in new or name not in index.datasets],
            relabelled=[
                name
                for name in old.keys() & index.datasets.keys() - new.keys()
                if _text(old[name]["attributes"]) != _text(index.datasets[name]["attributes"])
            ],
        )
        if plan == Plan() and index.ingest_settings == self.index.ingest_settings:
            return
        self.store.require_writable([*plan.drafts, *plan.cleared, *plan.relabelled])
        staged: dict[str, bytes] = {}
        for name, draft in new.items():
            if draft.files is None:
                plan.files[name] = chunks.files_of(draft.node)
            else:
                plan.files[name] = list(draft.files)
                staged |= {f"{draft.folder}/{file}": own for file, own in draft.files.items()}
        try:
            self.store.write_files(staged)
            self._write_root(replace(index, unfinished=plan))
        except OSError:
            # Give a full disk its room back. Over a network, the root may have been written.
            for draft in new.values() if self.store.is_local else ():
                if draft.files is not None:
                    (self.store / draft.folder).remove()
            raise
        self.finish()

    def finish(self) -> None:
        for _ in self.steps():
            pass

    def steps(self) -> Iterator[str]:
        """Carry out the recorded plan, pausing after each step."""
        if (plan := self.index.unfinished) is None:
            return
        store, index = self.store, replace(self.index.copy(), unfinished=None)
        self._write_files(_parent_metadata(self.index, plan.cleared))
        self._delete(f"{name}/{METADATA}" for name in plan.cleared)
        yield "closed"
        # Files that will be overwritten are not deleted, so that a late request destroys nothing.
        copies = [(name, file) for name, files in plan.files.items() for file in files]
        arrays = _array_metadata(index, plan.drafts)
        new = {*arrays, *(f"{name}/{file}" for name, file in copies)}
        listings = zip(
            plan.cleared, store.each(lambda n: (store / n).files(), plan.cleared), strict=True
        )
        self._delete({f"{name}/{file}" for name, files in listings for file in files} - new)
        for name in plan.cleared:
            (store / name).remove_empty_folders()
        yield "cleared"
        store.make_folders_for(new)
        lost = set(store.each(lambda copy: self._copy(plan, *copy), copies))
        index.datasets = {name: node for name, node in index.datasets.items() if name not in lost}
        self._write_files(arrays)
        yield "copied"
        named = [*plan.drafts, *plan.relabelled]
        self._write_files(_group_metadata(index, named, plan.cleared))
        yield "opened"
        self._write_root(index)
        yield "listed"
        marks = [(name, METADATA) for name in plan.drafts]
        self._delete(f"{plan.drafts[name]}/{file}" for name, file in marks + copies)
        for name in plan.cleared:
            (store / name.partition("/")[0]).remove_empty_folders()
        for folder in plan.drafts.values():
            (store / folder).remove_empty_folders()

    def mend(self, plan: Plan) -> None:
        """Undo what requests that were under way when a lease lapsed may have done since."""
        index = self.index.copy()
        named = [*plan.drafts, *plan.relabelled, *plan.cleared]
        self.rewrite_metadata(named)
        for name in filter(index.datasets.__contains__, plan.cleared):
            if not is_ingested(name) and drafts.missing_files(
                self.store / name, index.datasets[name]
            ):
                del index.datasets[name]
        self.publish(index, {})

    def rewrite_metadata(self, names: list[str]) -> None:
        """Write these datasets' metadata, their parents' and the catalog, from the index."""
        self._write_files(_array_metadata(self.index, names))
        self._write_files(_group_metadata(self.index, names, []))

    def _write_files(self, files: Mapping[str, bytes | None]) -> None:
        """None stands for a file that must not be there."""

        def write(name: str) -> None:
            self._check()
            (self.store / name).write(present[name])

        present = {name: content for name, content in files.items() if content}
        self.store.make_folders_for(present)
        self.store.each(write, present)
        self._delete(files.keys() - present.keys())

    def _delete(self, files: Iterable[str]) -> None:
        self._check()
        self.store.remove_files(files)

    def _copy(self, plan: Plan, name: str, file: str) -> str | None:
        """Returns the dataset's name if somebody has deleted its draft."""
        self._check()
        try:
            (self.store / plan.drafts[name] / file).copy_to(self.store / name / file)
        except FileNotFoundError:
            return name
        return None

    def _write_root(self, index: Index) -> None:
        self._check()
        self._version = (self.store / METADATA).write_if(self._version, index.root())
        self.index = index


def _array_metadata(index: Index, names: Iterable[str]) -> dict[str, bytes | None]:
    return {
        f"{name}/{key}/{METADATA}": _encoded(array)
        for name in names
        for key, array in members_of(index.datasets.get(name, {})).items()
    }


def _group_metadata(index: Index, names: list[str], gone: list[str]) -> dict[str, bytes | None]:
    files = {f"{name}/{METADATA}": _encoded(index.datasets.get(name)) for name in names}
    listed = catalog.render(index.datasets).encode()
    return files | _parent_metadata(index, names + gone) | {catalog.FILE: listed}


def _parent_metadata(index: Index, names: list[str]) -> dict[str, bytes | None]:
    groups, parents = index.groups(), {name.rpartition("/")[0] for name in names} - {""}
    return {f"{parent}/{METADATA}": _encoded(groups.get(parent)) for parent in parents}


def _encoded(node: Node | None) -> bytes | None:
    return json.dumps(as_stored(node)).encode() if node else None


def _text(attributes: Mapping[str, object]) -> str:
    """For comparing, since NaN equals itself only as text."""
    return json.dumps(attributes, sort_keys=True)
