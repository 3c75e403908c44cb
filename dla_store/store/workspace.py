"""A writer's view of a store: drafts lie over what is published, until they replace it together."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version

import xarray as xr

from dla_store.core.run import loaded, runner, running_with
from dla_store.errors import InputError
from dla_store.store import commit, lock
from dla_store.store.index import METADATA, Index, group_node, members_of
from dla_store.store.location import PARTIAL, Location
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import announce
from dla_store.store.schema import FORMAT_VERSION
from dla_store.store.scratch import CLAIM, Scratch
from dla_store.store.shards import write_dataset

log = logging.getLogger(__name__)

_VERSION = version("dla-store")

# Work that a stage has checked and put off, so that bad input is found before any of it starts.
Step = Callable[[], object]


class Workspace(Store):
    """Made by `writing`."""

    saves = True

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self.published = Store(location)
        self._drafts: dict[str, str] = {}
        self._was_started_here: dict[Location, bool] = {}
        self._said: set[str] = set()

    def open(self, name: str) -> xr.Dataset:
        if name in self._drafts:
            folder = self.location / commit.WORK / self._drafts[name]
            return self._open_once(folder / commit.DRAFT_GROUP)
        return super().open(name)

    def ensure(self, recipe: Recipe, build: Callable[[], xr.Dataset]) -> xr.Dataset:
        """The dataset for a recipe. `build` makes its graph, and is called only if need be."""
        if not self.has(recipe):
            self._add(recipe, build)
        return self.open(recipe.name)

    def has(self, recipe: Recipe) -> bool:
        """Whether the dataset is published, or was finished by this or an interrupted command."""
        node = self.index.datasets.get(recipe.name)
        is_current = node and node["attributes"]["fingerprint"] == recipe.fingerprint
        if node and is_current and set(recipe.extras) <= set(members_of(node)):
            return True
        return self._adopt(recipe)

    def scratch(self, recipe: Recipe) -> Scratch:
        """The recipe's working folder, as an interrupted command left it."""
        folder = self.location / commit.WORK / _folder_name(recipe)
        claim = folder / CLAIM
        # Working files are private to the version that wrote them.
        if not (claim.exists() and claim.read() == _VERSION.encode()):
            self.remove_drafts_of(recipe.name)
            folder.make_folder()
            claim.write(_VERSION.encode())
            self._was_started_here[folder] = True
        self._was_started_here.setdefault(folder, False)
        runner().require(claim)
        return Scratch(folder)

    def remove(self, name: str) -> None:
        del self.index.datasets[name]

    def require_space(self, what: str, size: float) -> None:
        """Refuse work that cannot fit, counting what an interrupted attempt has written."""
        if not (self.saves and self.location.is_local):
            return
        free = shutil.disk_usage(self.location.url).free
        if size > free and size > free + sum((self.location / commit.WORK).files().values()):
            raise InputError(
                f"{what} needs about {size / 1e9:,.2f} GB, and the disk of {self.location} has "
                f"{free / 1e9:,.2f} GB free. Make room, or ask for less."
            )

    def _add(self, recipe: Recipe, build: Callable[[], xr.Dataset]) -> None:
        folder, dataset = self.scratch(recipe).folder / commit.DRAFT_GROUP, build()
        write_dataset(folder, recipe.name, dataset, _attributes(recipe, dataset))
        self._adopt(recipe)
        announce(recipe.name, dataset, self._said)

    def _adopt(self, recipe: Recipe) -> bool:
        name = _folder_name(recipe)
        node = (self.location / commit.WORK / name / commit.DRAFT_GROUP / METADATA).read_json()
        if node is not None:
            self.index.datasets[recipe.name] = node
            self._drafts[recipe.name] = name
        return node is not None

    def remove_drafts_of(self, dataset: str) -> None:
        work = self.location / commit.WORK
        for name in work.children():
            if name.rpartition(".")[0] == dataset.replace("/", "."):
                (work / name).remove()

    def publish(self) -> None:
        """Replace what the drafts replace, and drop whatever was made from it."""
        for name in self.index.stale():
            self.remove(name)
        move = {name: folder for name, folder in self._drafts.items() if name in self}
        drop = [name for name in self.published.index.datasets if name in move or name not in self]
        if move or drop or self.index.ingest_settings != self.published.index.ingest_settings:
            commit.record(self.location, drop, move, self.index.ingest_settings)
            commit.finish(self.location)
        self._drafts, self._opened = {}, {}
        for folder in self._was_started_here:
            folder.remove()
        if outdated := [name for name in drop if name not in move]:
            log.info("Removed %d datasets that were made from what has changed.", len(outdated))

    def discard(self) -> None:
        """Delete this command's drafts, but not those that it took over from an earlier one."""
        for folder, is_ours in self._was_started_here.items():
            if is_ours:
                folder.remove()


class ReadOnlyWorkspace(Workspace):
    """Keeps what it computes in memory, for a store that cannot be written."""

    saves = False

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        self._unsaved: dict[str, xr.Dataset] = {}

    def open(self, name: str) -> xr.Dataset:
        return self._unsaved[name] if name in self._unsaved else super().open(name)

    def _adopt(self, recipe: Recipe) -> bool:
        return False

    def _add(self, recipe: Recipe, build: Callable[[], xr.Dataset]) -> None:
        if not self._unsaved:
            log.warning("%s is read-only, so nothing is saved.", self.location)
        runner().require(self.location / METADATA)
        dataset = build()
        attributes = _attributes(recipe, dataset)
        dataset = loaded(f"Computing {recipe.name}", dataset).assign_attrs(attributes)
        self._unsaved[recipe.name] = dataset
        self.index.datasets[recipe.name] = group_node(attributes, {})
        announce(recipe.name, dataset, self._said)


@contextmanager
def writing(location: Location, *, create: bool = False) -> Iterator[Workspace]:
    """Hold the store, and publish on success. Bad input leaves it as it was."""
    is_new = create and Index.read(location) is None
    if is_new:
        _require_empty(location)
    else:
        Store(location)
    existed = location.exists()
    with running_with(runner()):
        if not is_new and not _is_writable(location):
            if create:
                raise InputError(f"{location} is read-only. Ingest into a copy of it.")
            yield ReadOnlyWorkspace(location)
            return
        location.make_folder()
        with lock.exclusive(location) as still_held:
            if is_new := Index.read(location) is None:
                Index().write(location, [])
            commit.finish(location)
            workspace = Workspace(location)
            try:
                yield workspace
                if not still_held():
                    raise OSError(f"{location} was removed, or taken over by another writer")
                workspace.publish()
            except InputError:
                workspace.discard()
                if is_new:
                    _unmake(location, keep_folder=existed)
                raise
            finally:
                if location.is_local and not (location / commit.WORK).children():
                    (location / commit.WORK).remove()


def _require_empty(location: Location) -> None:
    # A store's first moment leaves at most its lock and a partly written root.
    strangers = [n for n in location.children() if n != lock.LOCK and not n.endswith(PARTIAL)]
    filesystem, path = location.resolve()
    if strangers or filesystem.isfile(path):
        raise InputError(f"{location} exists and is not a dla-store store. Choose another name.")


def _unmake(location: Location, *, keep_folder: bool) -> None:
    for name in location.children() if keep_folder else [""]:
        (location / name).remove()


def _is_writable(location: Location) -> bool:
    if location.is_local:
        return os.access(location.url, os.W_OK)
    probe = location / commit.WORK / "probe"
    try:
        probe.write(b"")
        probe.remove()
    except (PermissionError, NotImplementedError):
        return False
    return True


def _folder_name(recipe: Recipe) -> str:
    return f"{recipe.name.replace('/', '.')}.{'-'.join([recipe.fingerprint, *recipe.extras])}"


def _attributes(recipe: Recipe, dataset: xr.Dataset) -> dict[str, object]:
    return {
        **dataset.attrs,
        "format_version": FORMAT_VERSION,
        "software_version": _VERSION,
        "settings": dict(recipe.settings),
        "inputs": dict(recipe.inputs),
        "source": recipe.source,
        "fingerprint": recipe.fingerprint,
    }
