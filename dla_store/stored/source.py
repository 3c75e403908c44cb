"""Gives a Study what a store holds. In a command, it also saves and reuses results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dla_store.core.source import Request, Source
from dla_store.ingestion.tables.word_list import tidied, words_of
from dla_store.ingestion.wordnet.taxonomy import HOW_TO_GIVE, word_facts
from dla_store.labels import identity
from dla_store.store.checkpoints import Checkpoints
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe, digest
from dla_store.store.remarks import remarks_of
from dla_store.store.schema import RESULTS
from dla_store.store.workspace import Workspace
from dla_store.stored.features import StoredFeature, feature_datasets
from dla_store.stored.measures import MEASURES
from dla_store.stored.measures.base import StoredMeasure
from dla_store.stored.measures.vectors import StoredVectors


class StoreSource(Source):
    """Reads, and never writes."""

    how_to_give_categories = HOW_TO_GIVE

    def __init__(self, store: Store) -> None:
        self.store, self.name = store, str(store.location)
        usual = ["dst"] if "coals" in store else []
        computed = [name for name in store.members("word_distance") if name in MEASURES]
        self.measure_names = list(
            dict.fromkeys([*usual, *computed, *store.members("word_vectors")])
        )
        self.feature_names = list(feature_datasets(store))
        self.other_measure_names = list(MEASURES)
        self._made: dict[tuple[str | None, ...], Any] = {}

    def words(self) -> list[str] | None:
        return words_of(self.store.open("words")) if "words" in self.store else None

    def measure(self, name: str, wordnet: str | None, hit_counts: str | None) -> StoredMeasure:
        if (key := (name, wordnet, hit_counts)) not in self._made:
            self._made[key] = MEASURES.get(name, StoredVectors)(self.store, *key)
        return self._made[key]

    def feature(self, name: str) -> StoredFeature:
        self.store.attributes("images")  # says how to get photos, if there are none
        if (name,) not in self._made:
            self._made[name,] = StoredFeature.of(self.store, name)
        return self._made[name,]

    def columns(self, wordnet: str | None, *, with_taxonomy: bool) -> pd.DataFrame:
        if not (words := self.words()):
            return pd.DataFrame()
        facts = (
            word_facts(self.store, words, wordnet)
            if with_taxonomy
            else tidied(self.store.open("words")).reset_coords()
        )
        table = pd.DataFrame(
            {name: _plain(own.values) for name, own in facts.data_vars.items()}, words
        )
        if "coals" in self.store and "log_frequency" not in table:
            coals = self.store.open("coals")
            table["log_frequency"] = pd.Series(np.log10(coals["frequency"].values), words_of(coals))
        return table

    def why_absent(self, word: str) -> str:
        names = [name for name in ("coals", "images") if name in self.store]
        reasons = {
            identity(item): why for name in names for item, why in remarks_of(self.store.open(name))
        }
        why = reasons.get(identity(word))
        return f"{f'was left out ({why})' if why else 'is not listed'} in {self.name}"

    def read_photos(self, sets: Sequence[Any]) -> tuple[Sequence[Any], list[str]]:
        from dla_store.stored.new_photos import read_photos

        return read_photos(self.store, sets)


class SavingSource(StoreSource):
    store: Workspace

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._checkpoints: dict[str, Checkpoints] = {}

    def saved(self, request: Request) -> xr.Dataset | None:
        recipe = self._recipe(request)
        return loaded_result(self.store, recipe.name) if self.store.has(recipe) else None

    def save(self, request: Request, result: xr.Dataset) -> None:
        recipe = self._recipe(request)
        used = ("member", np.array(request.words, object))
        self.store.ensure(recipe, lambda: result.assign(used_word=used))
        if parts := self._checkpoints.get(recipe.name):
            parts.finish()

    def checkpoints(self, requests: Sequence[Request]) -> Checkpoints:
        recipes = list(map(self._recipe, requests))
        parts = self.store.checkpoints(digest([recipe.fingerprint for recipe in recipes]))
        self._checkpoints |= {recipe.name: parts for recipe in recipes}
        return parts

    def _recipe(self, request: Request) -> Recipe:
        settings = {
            k: digest(v) if k.endswith("_digest") else v for k, v in request.settings.items()
        }
        inputs = ["corpus"] if "tokens" in settings else []
        if "log_frequency" in settings.get("columns", ()) and "coals" in self.store:
            inputs.append("coals")
        for part in (*request.measures, *request.features):
            assert isinstance(part, StoredMeasure | StoredFeature)
            inputs += part.inputs
            settings |= part.recipe.settings if isinstance(part, StoredMeasure) else {}
        name = "-".join([request.command, *request.names.values(), digest(settings)[:8]])
        named = {"command": request.command, **request.names, **settings}
        return Recipe(RESULTS + name, named, self.store.fingerprints(*inputs))


def loaded_result(store: Store, name: str) -> xr.Dataset:
    """A saved result in memory, as the analysis made it."""
    stored = store.open(name).drop_vars("used_word", errors="ignore")
    arrays = {key: (own.dims, _plain(own.values)) for key, own in stored.variables.items()}
    return xr.Dataset(arrays, attrs=stored.attrs).set_coords(list(stored.coords))


def _plain(values: np.ndarray) -> np.ndarray:
    return values.astype(object) if values.dtype.kind == "T" else values
