"""A store's histograms and embeddings as features, whose distances are kept there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
import xarray as xr

from dla_store.core.distances.appearance import PhotoSets
from dla_store.core.features import Feature
from dla_store.core.measures import DistanceMatrix
from dla_store.core.run import compute
from dla_store.ingestion.features.base import values_of
from dla_store.ingestion.tables.word_list import words_of
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe, digest
from dla_store.store.remarks import remark_variables
from dla_store.store.workspace import Workspace
from dla_store.stored.caches import cached


def feature_datasets(store: Store) -> dict[str, str]:
    """The dataset of each feature."""
    parents = ("histograms", "embeddings")
    return {name: f"{parent}/{name}" for parent in parents for name in store.members(parent)}


def appearance_bytes(n_words: float, n_slots: float, extras: Sequence[str]) -> float:
    return 4 * n_words**2 * (2 + n_slots * ("nearest" in extras) + n_slots**2 * ("cube" in extras))


@dataclass(frozen=True)
class StoredFeature(Feature):
    store: Store = field(kw_only=True)
    inputs: tuple[str, str] = field(kw_only=True)
    counts: np.ndarray = field(kw_only=True)

    @classmethod
    def of(cls, store: Store, name: str) -> Self:
        inputs = ("images", dataset := feature_datasets(store)[name])
        values = values_of(store.open(dataset))
        token = digest(store.fingerprints(*inputs))
        counts = store.open("images")["n_images"].to_series()[words_of(values)].to_numpy()
        parts = (name, words_of(values), token, values.variable, dataset.startswith("histograms"))
        return cls(*parts, counts=counts, store=store, inputs=inputs)

    def recipe(self, words: Sequence[str], extras: tuple[str, ...] = ()) -> Recipe:
        """Distances among only some of the words have a name of their own."""
        source = digest(sorted(words)) if len(words) < len(self.labels) else ""
        name = f"appearance/{self.name}{source and '.' + source[:8]}"
        inputs = self.store.fingerprints(*self.inputs)
        method = 1 if self.are_histograms else 2
        return Recipe(name, {}, inputs, source, method, extras)

    def to_store(self, words: Sequence[str], extras: tuple[str, ...] = ()) -> xr.Dataset:
        sets, store = self.photos(words), self.store
        if isinstance(store, Workspace) and not store.saves:
            extras = ()  # what cannot be saved is held in memory, where only the matrices belong
        scaling = sets.scaling is not None and compute("Checking the vectors", [sets.scaling])[0]
        counts = self.counts[sets.positions]
        is_smallest = counts == (smallest := int(counts.min()))
        reason = f"the fewest photos, so every word is compared as a set of {smallest}"
        noted = (
            [] if is_smallest.all() else [(word, reason) for word in compress(words, is_smallest)]
        )
        dataset = self.dataset(words, extras).assign(remark_variables(noted=noted))
        return dataset.assign_attrs(
            set_size=smallest, huge_dimensions=len(scaling.dimensions) if scaling else 0
        )

    def ready_made(self, words: Sequence[str]) -> DistanceMatrix | None:
        """A matrix of more words serves too, unless they change the set size or the scaling."""
        smallest = self.counts[self.photos(words).positions].min(initial=self.counts.max())
        for among in (list(compress(self.labels, self.counts >= smallest)), words):
            recipe, is_most = self.recipe(among), 2 * len(words) >= len(self.labels)
            found = cached(self.store, recipe, partial(self.to_store, among), is_most)
            if found and (len(among) == len(words) or not found.attrs.get("huge_dimensions")):
                return DistanceMatrix(
                    self.name, words_of(found), recipe.fingerprint, found["distance"].variable
                )
        return None

    def stored_cube(self) -> xr.Variable[Any, Any] | None:
        recipe = self.recipe(self.labels, ("cube",))
        if not self.store.has(recipe) or list(self.labels) != sorted(self.labels):
            return None
        found = self.store.open(recipe.name)
        return None if found.attrs.get("huge_dimensions") else found["cube"].variable

    def describe(self, sets: Sequence[Any]) -> PhotoSets:
        from dla_store.stored.new_photos import described

        return super().describe(described(self.store, self.inputs[1], sets))
