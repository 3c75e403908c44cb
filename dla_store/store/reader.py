"""Reading what a store has published."""

from typing import Any

import xarray as xr

from dla_store.errors import InputError
from dla_store.store.arrays import Source, open_dataset
from dla_store.store.index import Index, members_of
from dla_store.store.location import Location
from dla_store.store.recipe import Recipe

_HOW_TO_GET = {
    "corpus": "--corpus PATH",
    "coals": "--corpus PATH, and --images PATH or --words FILE",
    "words": "--images PATH or --words FILE",
    "images": "--images PATH",
}


class Store:
    """The datasets that were published when the store was opened."""

    def __init__(self, location: Location, index: Index | None = None) -> None:
        index = index or Index.read(location)
        if index is None:
            cause = "is not a dla-store store" if location.exists() else "does not exist"
            raise InputError(f"{location} {cause}. Make a store with `dla-store ingest`.")
        self.location = location
        self.index = index
        # The attributes of the datasets that a repair has taken out, to make them again.
        self.damaged: dict[str, dict[str, Any]] = {}
        self._opened: dict[Source, xr.Dataset] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.index.datasets

    def has(self, recipe: Recipe) -> bool:
        """Whether it holds what the recipe would give."""
        node = self.index.datasets.get(recipe.name)
        return bool(
            node and recipe.made(node["attributes"]) and {*recipe.extras} <= {*members_of(node)}
        )

    def members(self, parent: str) -> list[str]:
        """The short names of the datasets in a group such as `histograms`."""
        prefix = f"{parent}/"
        return [n.removeprefix(prefix) for n in sorted(self.index.datasets) if n.startswith(prefix)]

    def attributes(self, name: str) -> dict[str, Any]:
        if name not in self:
            option = _HOW_TO_GET.get(name, "the options that make it")
            raise InputError(
                f"{self.location} has no {name}. Run `dla-store ingest` with {option}."
            )
        return dict(self.index.datasets[name]["attributes"])

    def fingerprints(self, *names: str) -> dict[str, str]:
        return {name: self.attributes(name)["fingerprint"] for name in names}

    def open(self, name: str) -> xr.Dataset:
        """A dataset whose arrays read only the slices asked for, and can be sent to a task."""
        source = self.source(name)
        if source not in self._opened:
            self._opened[source] = open_dataset(source, self.index.datasets[name])
        return self._opened[source].copy()

    def source(self, name: str) -> Source:
        fingerprint = self.attributes(name)["fingerprint"]
        return Source(self.location, name, fingerprint, self.index.folder(name))
