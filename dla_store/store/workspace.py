"""A command's view of a store: its drafts lie over what is published, until it commits them."""

import errno
import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from uuid import uuid4

import xarray as xr
from dask.utils import format_bytes

from dla_store.core.run import runner, running_with
from dla_store.errors import InputError
from dla_store.store import drafts, lock, schema
from dla_store.store.arrays import Source, open_dataset
from dla_store.store.checkpoints import Checkpoints
from dla_store.store.commit import commit
from dla_store.store.drafts import WORK, Draft
from dla_store.store.index import METADATA, Index
from dla_store.store.location import PARTIAL, ConflictError, Location
from dla_store.store.publication import publish
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe, digest
from dla_store.store.remarks import announce
from dla_store.store.scratch import CLAIM, Scratch

log = logging.getLogger(__name__)

_VERSION = version("dla-store")
# A smaller dataset stays in memory until the commit, which saves most of its requests.
_BYTES_IN_MEMORY = 2 << 20
_CANNOT_WRITE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
RUNNING, CHECKPOINTS, INGEST_LOCK = "running.", "checkpoints.", ".ingest"
# What file managers leave in an empty folder.
_CLUTTER = (".DS_Store", "._", "Thumbs.db", "desktop.ini", ".directory", "lost+found")

# Work that a stage has checked and put off, so that bad input is found before any of it starts.
Step = Callable[[], object]


class Workspace(Store):
    """Made by `writing`. If the store cannot be written, what is computed is kept in memory."""

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self.published = Store(location, self.index.copy())
        self.saves = True
        self._base = self.index.copy()
        self._drafts: dict[str, Draft] = {}
        self._removed: set[str] = set()
        self._folders: set[Location] = set()
        self._checkpoints: dict[str, Checkpoints] = {}
        self._said: set[str] = set()
        self._running = ExitStack()
        self._claiming = threading.Lock()
        runner().require(location / METADATA)
        try:
            location.require_writable()
        except PermissionError as error:
            self.saves, self._refusal = False, str(error)

    def source(self, name: str) -> Source:
        source = super().source(name)
        return replace(source, folder=self._drafts[name].folder) if name in self._drafts else source

    def ensure(self, recipe: Recipe, build: Callable[[], xr.Dataset]) -> xr.Dataset:
        """The dataset for a recipe. `build` makes its graph, and is called only if need be."""
        if not self.has(recipe):
            self._list(recipe.name, self._draft(recipe, build))
            announce(recipe.name, self.open(recipe.name), self._said)
        return self.open(recipe.name)

    def remove(self, name: str) -> None:
        del self.index.datasets[name]
        self._drafts.pop(name, None)
        self._removed.add(name)

    def scratch(self, recipe: Recipe) -> Scratch:
        """The recipe's working folder, as an interrupted command left it."""
        folder = self.location / WORK / _folder_name(recipe)
        with self._claiming:
            if not self._folders:  # tells `verify` that the working files are in use
                self._running.enter_context(_marked_as_running(self.location))
            if folder not in self._folders:
                self._folders.add(folder)
                folder.write_files({CLAIM: b""})
        runner().require(folder / CLAIM)
        return Scratch(folder)

    def checkpoints(self, key: str) -> Checkpoints:
        """Where a long computation keeps its finished parts, for these ingested data."""
        folder = self.location / WORK / f"{checkpoint_prefix(self._base)}{digest(key)}"
        return self._checkpoints.setdefault(key, Checkpoints(folder, saves=self.saves))

    def require_space(self, what: str, size: float) -> None:
        """Refuse work that cannot fit."""
        if shortage := self._shortage(what, size):
            raise InputError(f"{shortage}. Make room, or ask for less.")

    def _shortage(self, what: str, size: float) -> str | None:
        """What an interrupted attempt has written counts as room."""
        if not (self.saves and self.location.is_local):
            return None
        free = shutil.disk_usage(self.location.url).free
        if size <= free or size <= free + sum((self.location / WORK).files().values()):
            return None
        return (
            f"{what} needs about {format_bytes(int(size))}, and the disk of {self.location} has "
            f"{format_bytes(free)} free"
        )

    def _list(self, name: str, draft: Draft) -> None:
        self._drafts[name], self.index.datasets[name] = draft, draft.node
        if draft.files is not None:
            self._opened[self.source(name)] = open_dataset(
                self.source(name), draft.node, draft.files
            )

    def _draft(self, recipe: Recipe, build: Callable[[], xr.Dataset]) -> Draft:
        dataset = build()
        if self.saves and dataset.nbytes > _BYTES_IN_MEMORY:
            try:
                if shortage := self._shortage(recipe.name, dataset.nbytes):
                    raise OSError(errno.ENOSPC, shortage)
                return self._write(recipe, dataset)
            except FileNotFoundError:
                # Commands share a recipe's draft, and the first to publish it deletes it.
                if (store := Store(self.location)).has(recipe):
                    latest = store.index
                    return Draft(latest.datasets[recipe.name], latest.folder(recipe.name))
                return self._write(recipe, dataset)
            except OSError as error:
                self._stop_saving(error)
                if any(variable.chunks for variable in dataset.variables.values()):
                    dataset = build()  # it may leave out what is only worth storing
        if self.saves:
            schema.check(recipe.name, dataset)
        return drafts.in_memory(recipe.name, dataset, _attributes(recipe, dataset))

    def _write(self, recipe: Recipe, dataset: xr.Dataset) -> Draft:
        schema.check(recipe.name, dataset)
        self.scratch(recipe)
        attributes = _attributes(recipe, dataset)
        return drafts.written(
            self.location, _draft_folder(recipe), recipe.name, dataset, attributes
        )

    def _stop_saving(self, error: OSError) -> None:
        """Carry on in memory if the error says that the store cannot be written."""
        if not (isinstance(error, PermissionError) or error.errno in _CANNOT_WRITE):
            raise error
        self.saves, self._refusal = False, str(error)

    def publish(self) -> None:
        """Commit the drafts and removals, and delete the working files that are finished with."""
        has_work = self._drafts or self._changes_inputs() or self.index.stale()
        if self.saves and (has_work or self._follows_a_cut_commit()):
            try:
                publish(self._base, self, self._drafts, self._removed)
                self._tidy()
            except OSError as error:
                self._stop_saving(error)
        if not self.saves and self._changes_inputs():
            raise InputError(f"{self.location} cannot be changed: {self._refusal}.")
        if not self.saves and self._drafts:
            log.warning("Nothing is saved, as the store is read-only or full: %s.", self._refusal)

    def _follows_a_cut_commit(self) -> bool:
        """Until someone finishes it, plain xarray cannot see its datasets."""
        return self._base.unfinished is not None and not lock.is_held(self.location)

    def _changes_inputs(self) -> bool:
        return bool(self._removed) or self.index.ingest_settings != self._base.ingest_settings

    def _tidy(self) -> None:
        finished = [own.folder for own in self._checkpoints.values() if own.is_finished]
        remove_working_files(self.location, [*self._folders, *finished])

    def close(self) -> None:
        self._running.close()
        remove_working_files(self.location, [])


class IngestWorkspace(Workspace):
    """The one ingest that runs on a store. Its drafts are all written, for a rerun to take over."""

    def __init__(self, location: Location, check: lock.Check) -> None:
        super().__init__(location)
        self._check = check
        self._earlier = {location / WORK / name for name in (location / WORK).children()}

    def has(self, recipe: Recipe) -> bool:
        """Whether the dataset is published, or was finished by this or an interrupted command."""
        folder = self.location / WORK / _folder_name(recipe)
        is_left = not super().has(recipe) and folder in self._earlier
        if is_left and (draft := drafts.finished(self.location, _draft_folder(recipe))):
            self.scratch(recipe)
            self._list(recipe.name, draft)
        return super().has(recipe)

    def scratch(self, recipe: Recipe) -> Scratch:
        scratch = super().scratch(recipe)
        # Work on the same dataset by another recipe will never be taken up, and takes room.
        kind = scratch.folder.url.rpartition(".")[0]
        self._remove([f for f in self._earlier - self._folders if f.url.rpartition(".")[0] == kind])
        return scratch

    def _draft(self, recipe: Recipe, build: Callable[[], xr.Dataset]) -> Draft:
        self.scratch(recipe)
        return self._write(recipe, build())

    def _stop_saving(self, error: OSError) -> None:
        raise error

    def publish(self) -> None:
        super().publish()
        names = {f: f.url.rpartition("/")[2] for f in self._earlier | self._folders}
        others = (RUNNING, CHECKPOINTS, drafts.STAGED)
        self._remove(
            [
                folder
                for folder, name in names.items()
                if schema.is_ingested(name.replace(".", "/")) and not name.startswith(others)
            ]
        )

    def discard(self) -> bool:
        """After bad input, delete this command's working files, but for costly finished drafts.

        Returns whether anything is left for a rerun.
        """
        kept = [draft.folder for name, draft in self._drafts.items() if name != "words"]
        finished = {self.location / folder.rpartition("/")[0] for folder in kept}
        self._remove(list(self._folders - self._earlier - finished))
        return bool(kept)

    def _remove(self, folders: list[Location]) -> None:
        with suppress(ConflictError):  # they may be another ingest's by now
            self._check()
            remove_working_files(self.location, folders)
            self._earlier = self._earlier.difference(folders)


@contextmanager
def writing(location: Location, *, create: bool = False) -> Iterator[Workspace]:
    """Work on a store, and publish on success. The store is locked only for that commit.

    With `create` the work is an ingest, which makes the store if need be and waits for any other.
    """
    with (
        running_with(runner()),
        _ingesting(location) if create else closing(Workspace(location)) as workspace,
    ):
        yield workspace
        workspace.publish()


@contextmanager
def _ingesting(location: Location) -> Iterator[Workspace]:
    if Index.read(location) is None:
        _require_empty(location)
    existed = location.exists()
    with ExitStack() as held:
        try:
            location.require_writable()
            (location / INGEST_LOCK).make_folder()
            check = held.enter_context(lock.exclusive(location / INGEST_LOCK))
        except PermissionError as error:
            raise InputError(f"{location} is read-only ({error}). Ingest elsewhere.") from None
        except FileNotFoundError as error:
            raise InputError(f"{location} cannot be made ({error}). Check its name.") from None
        if (found := Index.read(location)) is None:
            (location / METADATA).write_if(None, Index().root())
        elif found.unfinished:
            commit(location, lambda _: None)
        workspace = IngestWorkspace(location, check)
        try:
            with closing(workspace):
                yield workspace
        except InputError:
            if not workspace.discard() and found is None:
                for name in location.children() if existed else [""]:
                    if not name.startswith(_CLUTTER):
                        (location / name).remove()
            raise


def _require_empty(location: Location) -> None:
    # A store's first moment leaves at most its locks and a partly written root.
    harmless = (lock.LOCK, INGEST_LOCK, *_CLUTTER)
    names = [
        n for n in location.children() if not n.startswith(harmless) and not n.endswith(PARTIAL)
    ]
    filesystem, path = location.resolve()
    if (names or filesystem.isfile(path)) and Index.read(location) is None:
        raise InputError(f"{location} exists and is not a dla-store store. Choose another name.")


@contextmanager
def _marked_as_running(store: Location) -> Iterator[None]:
    work = store / WORK
    # On S3 it would take a lease's time to tell which of these were left by a kill.
    earlier = [work / n for n in work.children() if n.startswith(RUNNING)] if store.is_local else []
    (folder := work / f"{RUNNING}{uuid4().hex}").make_folder()
    try:
        with lock.exclusive(folder):
            yield
    finally:
        for own in [folder, *earlier] if store.is_local else []:
            if not lock.is_held(own):
                own.remove()


def remove_working_files(store: Location, folders: list[Location]) -> None:
    """Delete some folders of `.work`, and that too once it is empty."""
    store.each(Location.remove, folders)
    if store.is_local:
        with suppress(OSError):
            os.rmdir((store / WORK).url)


def checkpoint_prefix(index: Index) -> str:
    return f"{CHECKPOINTS}{digest([_VERSION, index.ingested()])}."


def _draft_folder(recipe: Recipe) -> str:
    return f"{WORK}/{_folder_name(recipe)}/dataset"


def _folder_name(recipe: Recipe) -> str:
    """Working files are private to the version that wrote them."""
    return (
        f"{recipe.name.replace('/', '.')}.{digest([recipe.fingerprint, recipe.extras, _VERSION])}"
    )


def _attributes(recipe: Recipe, dataset: xr.Dataset) -> dict[str, object]:
    own = {
        key: v for key, v in dataset.attrs.items() if key not in ("first_inputs", "used_columns")
    }
    return own | {
        "format_version": schema.FORMAT_VERSION,
        "software_version": _VERSION,
        "settings": dict(recipe.settings),
        "inputs": dict(recipe.inputs),
        "source": recipe.source,
        "fingerprint": recipe.fingerprint,
    }
