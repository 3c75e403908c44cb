"""Reads a command's CONDITION against a store: which conditions, over which words, at which points."""

import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from dla_store.distance import stages as distances
from dla_store.errors import InputError, some
from dla_store.inputs.categories import word_facts
from dla_store.inputs.word_list import read_words, words_of
from dla_store.labels import identity
from dla_store.settings import Comparison, Condition, option
from dla_store.store.recipe import Recipe, digest
from dla_store.store.workspace import Workspace
from dla_store.trials.algorithms import algorithm_named
from dla_store.trials.design import FEWEST_KNOWN, FEWEST_WORDS, Design, Point
from dla_store.trials.matrices import StoredMatrix, StoredStudy

log = logging.getLogger(__name__)

CONDITION = ("measure", "features", "algorithm")


@dataclass(frozen=True)
class System:
    """One word measure, one combination of features and one algorithm."""

    measure: str
    features: str
    algorithm: str

    @property
    def parts(self) -> list[str]:
        return self.features.split("+")

    @property
    def datasets(self) -> list[str]:
        return [f"word_distance/{self.measure}", *(f"appearance/{part}" for part in self.parts)]


class Material:
    """The words that every measure and feature asked for has, so that conditions can be compared."""

    def __init__(
        self, workspace: Workspace, settings: Comparison, among: Sequence[str] | None = None
    ) -> None:
        self.workspace, self.settings = workspace, settings
        self.features = list(
            dict.fromkeys("+".join(distances.parts_of((f,))) for f in settings.features)
        )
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

    def prepare(self) -> None:
        """Do the heavy work, once everything that could be refused has been checked."""
        for feature in distances.parts_of(self.settings.features):
            distances.appearance(self.workspace, feature)

    def study(self, system: System, views: Sequence[str]) -> StoredStudy:
        words, *looks = map(self.workspace.open, system.datasets)
        return StoredStudy(
            StoredMatrix.over(self.words, words["distance"]),
            [{view: StoredMatrix.over(self.words, look[view]) for view in views} for look in looks],
        )


class Experiment(Material):
    settings: Condition

    def __init__(
        self, workspace: Workspace, settings: Condition, among: Sequence[str] | None = None
    ) -> None:
        for name in settings.algorithm:
            algorithm_named(name)
        super().__init__(workspace, settings, among)
        self.values = {
            "measure": list(settings.measure),
            "features": self.features,
            "algorithm": list(settings.algorithm),
        }
        self.systems = [System(*names) for names in itertools.product(*self.values.values())]
        self.design = self._design()
        self.points = [point for rivals in settings.rivals for point in self._points(rivals)]

    @cached_property
    def categories(self) -> np.ndarray:
        """A number for each word's category."""
        facts = word_facts(self.workspace, self.words, self.settings.wordnet)
        names = facts.require_categories()
        return np.unique(names, return_inverse=True)[1].astype(np.int32)

    def _design(self) -> Design:
        settings, design = self.settings, Design.open(len(self.words))
        pool = self.positions("known_words") if settings.known_words else design.pool
        if settings.test_words:
            test = self.positions("test_words")
        else:
            test = np.setdiff1d(design.test, pool) if settings.known_words else design.test
        group = self.categories if settings.rivals_from == "same-category" else design.group
        kin = self.categories if settings.known_from == "other-categories" else design.kin
        return Design(test, pool, group, kin)

    def _points(self, rivals: int) -> list[Point]:
        if not len(self.design.testable(rivals)):
            where = " in any one category" if self.settings.rivals_from == "same-category" else ""
            raise InputError(
                f"--rivals {rivals} needs {rivals + 1} candidate words{where}, of "
                f"{len(self.design.test)} in all. Ask for fewer rivals, or test more words."
            )
        most = self.design.capacity(rivals)
        asked = self.settings.known or (
            *(2**power for power in range(1, max(most, 1).bit_length())),
            "max",
        )
        sizes = sorted({most if size == "max" else int(size) for size in asked})
        if impossible := [size for size in sizes if not FEWEST_KNOWN <= size <= most]:
            remedy = (
                f"Choose from {FEWEST_KNOWN} to {most}, or max"
                if most >= FEWEST_KNOWN
                else "Use more words"
            )
            raise InputError(
                f"--known {impossible[-1]} is impossible: a trial needs at least {FEWEST_KNOWN} known "
                f"words, and with {len(self.words)} words and {rivals + 1} candidates it can have "
                f"{most}. {remedy}."
            )
        return [Point(size, rivals, self.settings.trials, size == most) for size in sizes]

    def study_for(self, system: System) -> StoredStudy:
        return self.study(system, algorithm_named(system.algorithm).views)

    def recipe(self, command: str, system: System, more: Mapping[str, Any] = {}) -> Recipe:
        """The recipe of one system's result. Its name tells it from those with other settings."""
        settings = self.settings.pick("trials", "seed", "rivals_from", "known_from") | {
            "known": sorted({point.known for point in self.points}),
            "rivals": sorted(self.settings.rivals),
            "n_words": len(self.words),
            "design": digest([self.words, self.points, [a.tolist() for a in astuple(self.design)]]),
            **{
                key: getattr(self.settings, key) is not None
                for key in ("words", "known_words", "test_words")
            },
            **more,
        }
        name = "-".join([command, *vars(system).values(), digest(settings)[:8]])
        inputs = self.workspace.fingerprints(*system.datasets)
        return Recipe(f"results/{name}", {"command": command, **vars(system), **settings}, inputs)

    def results(
        self, command: str, build: Callable[[System], xr.Dataset], more: Mapping[str, Any] = {}
    ) -> xr.Dataset:
        """Every system's stored result, computing those that are missing."""
        self.prepare()
        return self.combined(
            [
                self.workspace.ensure(self.recipe(command, system, more), partial(build, system))
                for system in self.systems
            ]
        )

    def combined(self, results: Sequence[xr.Dataset]) -> xr.Dataset:
        return combine(results, self.values).assign_attrs(
            n_words=len(self.words), seed=self.settings.seed
        )


def combine(results: Sequence[xr.Dataset], values: Mapping[str, Sequence[str]]) -> xr.Dataset:
    """Results in the order of `itertools.product`, as one dataset with a dimension for each key."""
    shape = [len(names) for names in values.values()]
    loaded = [result.load() for result in results]
    variables = {}
    for name, like in {
        name: a for result in loaded for name, a in result.data_vars.items()
    }.items():
        arrays = [
            result[name].values if name in result else np.full(like.shape, np.nan)
            for result in loaded
        ]
        variables[name] = (
            (*values, *like.dims),
            np.reshape(arrays, (*shape, *like.shape)),
            like.attrs,
        )
    labels = {key: np.array(names, object) for key, names in values.items()}
    return xr.Dataset(variables, {**labels, **loaded[0].coords})
