"""Reads every file of a store, to find what is missing, damaged, stale or abandoned."""

import json
from typing import NamedTuple

from dla_store.core.run import compute, runner, running_with
from dla_store.core.tasks import spans, task
from dla_store.store import catalog, chunks, lock
from dla_store.store.arrays import BadFileError, StoredArray
from dla_store.store.drafts import WORK
from dla_store.store.index import METADATA, Node, as_read, members_of
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.workspace import RUNNING, checkpoint_prefix

_FILES_A_TASK = 8
STALE = "stale: made from what has since changed"
ABANDONED = "abandoned: left by an interrupted command"


class Fault(NamedTuple):
    dataset: str
    file: str  # within the dataset
    problem: str

    @property
    def is_in_metadata(self) -> bool:
        """Such a file can be written again from the store's index."""
        return self.file.endswith((METADATA, catalog.FILE))


def find_faults(location: Location) -> tuple[Store, list[Fault]]:
    """The store and its faults. It is read again if another command commits meanwhile."""
    while True:
        store = Store(location)
        with running_with(runner()):  # one runner, which remembers what its workers must see
            faults = _faults(store)
        if not faults or Store(location).index.root() == store.index.root():
            return store, sorted(faults)


def _faults(store: Store) -> list[Fault]:
    index = store.index
    tasks = []
    for name, node in index.datasets.items():
        source, arrays = store.source(name), members_of(node)
        if not index.unfinished:  # or else the next writer is about to write them
            expected = {METADATA: node} | {f"{key}/{METADATA}": a for key, a in arrays.items()}
            tasks.append(task("check-metadata", _check_metadata, name, source.location, expected))
        for key, array in arrays.items():
            regions = list(chunks.file_regions(array).values())
            tasks += [
                task("check-chunks", _check_chunks, StoredArray(source, key, array), regions[part])
                for part in spans(len(regions), _FILES_A_TASK)
            ]
    runner().require(store.location / METADATA)
    faults = [fault for found in compute("Verifying", tasks) for fault in found]
    faults += [Fault(name, "", STALE) for name in index.stale()]
    if index.unfinished:
        return faults
    for name, group in index.groups().items():
        if name not in store:
            faults += _check_metadata(name, store.location / name, {METADATA: group})
    if index.datasets and not (store.location / catalog.FILE).exists():
        faults.append(Fault("", catalog.FILE, "missing"))
    return faults + [Fault(WORK, name, ABANDONED) for name in abandoned(store)]


def abandoned(store: Store) -> list[str]:
    """The folders of `.work` that no command is using. Usable checkpoints do not count."""
    work = store.location / WORK
    names = [] if work.is_web else work.children()
    # On S3, each dead command takes a lease's time to tell, so they are watched together.
    if any(work.each(lock.is_held, [work / name for name in names if name.startswith(RUNNING)])):
        return []
    spared = checkpoint_prefix(store.index)
    # A command may have ended since the listing.
    return [name for name in names if not name.startswith(spared) and (work / name).files()]


def _check_metadata(dataset: str, folder: Location, expected: dict[str, Node]) -> list[Fault]:
    def problem(file: str) -> str | None:
        try:
            found = as_read(json.loads((folder / file).read()))
        except FileNotFoundError, NotADirectoryError:
            return "missing"
        except ValueError, KeyError, TypeError:
            return "damaged: it is not Zarr metadata"
        # Compared as text, in which NaN equals itself.
        ours, theirs = (json.dumps(node, sort_keys=True) for node in (expected[file], found))
        return None if ours == theirs else "damaged: it differs from the store's index"

    problems = zip(expected, folder.each(problem, expected), strict=True)
    return [Fault(dataset, file, found) for file, found in problems if found]


def _check_chunks(array: StoredArray, regions: list[chunks.Region]) -> list[Fault]:
    faults = []
    for region in regions:
        try:
            array.decode(region)
        except BadFileError as error:
            faults.append(Fault(array.source.name, *error.args))
    return faults
