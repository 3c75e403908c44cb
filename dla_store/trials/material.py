"""The words and systems that a command compares, and their stored results."""

import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from dla_store.distance import stages as distances
from dla_store.errors import InputError, some
from dla_store.ingestion.tables.word_list import read_words, words_of
from dla_store.labels import identity
from dla_store.settings import Comparison, option
from dla_store.store.recipe import Recipe, digest
from dla_store.store.workspace import Workspace
from dla_store.trials.design import FEWEST_WORDS
from dla_store.trials.matrices import StoredMatrix
from dla_store.trials.system import System

log = logging.getLogger(__name__)


class Material:
    """Keeps to the words that all the measures and features have, so that they can be compared."""

    def __init__(
        self, workspace: Workspace, settings: Comparison, among: Sequence[str] | None = None
    ) -> None:
        self.workspace, self.settings = workspace, settings
        features = ("+".join(distances.parts_of((joined,))) for joined in settings.features)
        self.values = {"measure": list(settings.measure), "features": list(dict.fromkeys(features))}
        for feature in distances.parts_of(settings.features):
            distances.feature_dataset(workspace, feature)
        for measure in settings.measure:
            distances.word_distance_recipe(workspace, measure, settings)
        pictured = words_of(workspace.open("images"))
        common = set(pictured if among is None else among)
        for measure in settings.measure:
            common &= set(words_of(distances.word_distance(workspace, measure, settings)))
        self.words = [word for word in pictured if word in common]
        if settings.words:
            self.words = [self.words[position] for position in self.positions("words")]
        if len(self.words) < FEWEST_WORDS:
            raise InputError(
                f"Too few words have both photos and {' and '.join(settings.measure)} distances: "
                f"{some(self.words) or 'none'}, where {FEWEST_WORDS} are needed. `dla-store info` "
                "shows what was left out."
            )

    @cached_property
    def systems(self) -> list[System]:
        return [System(*names) for names in itertools.product(*self.values.values())]

    @property
    def is_sampled(self) -> np.ndarray:
        """By word: whether it stands for others like it, so that a bootstrap resamples it."""
        return np.ones(len(self.words), bool)

    @cached_property
    def described(self) -> dict[str, Any]:
        """The settings that every result depends on."""
        return {
            "seed": self.settings.seed,
            "words": self.settings.words is not None,
            "n_words": len(self.words),
            "word_digest": digest(self.words),
        }

    def positions(self, setting: str) -> np.ndarray:
        """The positions of the words in the file that a setting names."""
        path = getattr(self.settings, setting)
        listed = {identity(word): word for word in read_words(path)}
        ours = [identity(word) for word in self.words]
        if absent := [listed[key] for key in sorted(listed.keys() - set(ours))]:
            log.warning(
                "Left out of %s, lacking photos or distances: %s", option(setting), some(absent, 20)
            )
        return np.flatnonzero([key in listed for key in ours]).astype(np.int32)

    def stored(self, systems: Sequence[System]) -> dict[str, StoredMatrix]:
        """The matrices that some systems read."""
        paths = {path: path.rpartition("/") for system in systems for path in system.paths}
        return {
            path: StoredMatrix.over(self.words, self.workspace.open(dataset)[variable])
            for path, (dataset, _, variable) in paths.items()
        }

    def results(
        self,
        command: str,
        build: Callable[[list[System]], Sequence[xr.Dataset]],
        more: Mapping[str, Any] = {},
    ) -> xr.Dataset:
        """Every system's stored result. `build` makes those that are missing, all in one go."""
        for feature in distances.parts_of(self.settings.features):
            distances.appearance(self.workspace, feature)
        recipes = {system: self._recipe(command, system, more) for system in self.systems}
        missing = [system for system, recipe in recipes.items() if not self.workspace.has(recipe)]
        built = cache(lambda: dict(zip(missing, build(missing), strict=True)))
        results = [
            self.workspace.ensure(recipe, partial(lambda one: built()[one], system))
            for system, recipe in recipes.items()
        ]
        return combine(results, self.values).assign_attrs(
            n_words=len(self.words), seed=self.settings.seed
        )

    def _recipe(self, command: str, system: System, more: Mapping[str, Any]) -> Recipe:
        settings = {**self.described, **more}
        name = "-".join([command, *system.names.values(), digest(settings)[:8]])
        inputs = self.workspace.fingerprints(*system.datasets)
        return Recipe(f"results/{name}", {"command": command, **system.names, **settings}, inputs)


def combine(results: Sequence[xr.Dataset], values: Mapping[str, Sequence[str]]) -> xr.Dataset:
    """Results in the order of `itertools.product`, as one dataset with a dimension for each key."""
    shape = [len(names) for names in values.values()]
    examples = {name: array for result in results for name, array in result.data_vars.items()}
    variables = {}
    for name, like in examples.items():
        blank = np.full(like.shape, np.nan)
        arrays = [result[name].values if name in result else blank for result in results]
        stacked = np.reshape(arrays, (*shape, *like.shape))
        meaning = {"long_name": like.attrs.get("long_name", "")}
        variables[name] = ((*values, *like.dims), stacked, meaning)
    labels = {key: np.array(names, object) for key, names in values.items()}
    return xr.Dataset(variables, {**labels, **results[0].coords}).load()
