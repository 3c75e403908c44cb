"""All the conditions of an analysis: their words, their arrays, and their saved or new results."""

import itertools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core import FEWEST_WORDS
from dla_store.core.condition import (
    Condition,
    Key,
    SetsByFeature,
    combine,
    gathered,
    parts_of,
)
from dla_store.core.distances import points
from dla_store.core.distances.appearance import PhotoSets
from dla_store.core.distances.tiles import stack_rows, to_first
from dla_store.core.learners import LEARNERS
from dla_store.core.learners.function import LearnerFunction
from dla_store.core.measures import Measure, positions_of
from dla_store.core.run import compute, runner
from dla_store.core.source import Checkpoints, Request
from dla_store.core.study import Study, match
from dla_store.core.tasks import task
from dla_store.errors import InputError, require_one_of, some
from dla_store.settings import Comparison, option

log = logging.getLogger(__name__)

# Raise this when the same arrays and settings come to give other results.
METHOD = 2


class Conditions:
    """Every combination of the measures, features and learners asked for.

    All keep to the words that every measure and feature covers, in alphabetical order, so that they
    can be compared and the order of an array's rows changes nothing.
    """

    def __init__(self, study: Study, settings: Comparison, controls: Sequence[str] = ()) -> None:
        self.study, self.settings = study, settings
        functions = _algorithms(getattr(settings, "algorithm", ()))
        self.labels = {
            "measure": study.measure_names(settings.measure) or ["dst"],
            "features": study.feature_names(settings.features) or ["colour+texton"],
            **({"algorithm": list(functions)} if functions else {}),
        }
        # A name that is controlled for may be of either kind.
        looks = [name for name in controls if name in study.features and name not in study.measures]
        self.features = {
            name: study.feature(name) for name in parts_of([*self.labels["features"], *looks])
        }
        measures = parts_of([*self.labels["measure"], *(n for n in controls if n not in looks)])
        self.measures = {
            name: study.measure(name, settings.wordnet, settings.hit_counts) for name in measures
        }
        self.words = sorted(study.covered([*self.features.values(), *self.measures.values()]))
        if settings.words is not None:
            self.words = [self.words[position] for position in self.positions("words")]
        if len(self.words) < FEWEST_WORDS:
            raise InputError(
                f"Too few words have both photos and {' and '.join(self.measures)} distances: "
                f"{some(self.words) or 'none'}, where {FEWEST_WORDS} are needed. `dla-store info` "
                "shows what a store left out."
            )
        self.all = [
            Condition(*names, function=functions.get(names[-1]))  # type: ignore[misc, arg-type]
            for names in itertools.product(*self.labels.values())
        ]
        for condition in self.all:
            if len(self.words) > condition.kind.most_words:
                raise InputError(
                    f"{condition.algorithm} takes at most {condition.kind.most_words:,} words, and "
                    f"there are {len(self.words):,}. Choose some with --words."
                )
        self._checkpoints: Checkpoints | None = None
        self._arrays: dict[Any, Any] = {}

    @property
    def is_sampled(self) -> np.ndarray:
        """By word: whether it stands for others like it, so that intervals resample it."""
        return np.ones(len(self.words), bool)

    def positions(self, setting: str) -> np.ndarray:
        """The positions of the words that a setting lists."""
        found, absent = match(getattr(self.settings, setting), self.words)
        if absent:
            log.warning(
                "Left out of %s, lacking photos or distances: %s", option(setting), some(absent)
            )
        return np.sort(positions_of(found, self.words)).astype(np.int32)

    def photos(self, features: str, purpose: str = "This") -> list[PhotoSets]:
        return [self.features[name].photos(self.words, purpose) for name in features.split("+")]

    def photo_counts(self, feature: str, purpose: str) -> np.ndarray:
        (sets,) = self.photos(feature, purpose)
        if sets.known_counts is None:
            return compute("Counting photos", [sets.counts])[0]
        return sets.known_counts

    def reads_photos(self, key: Key) -> bool:
        """Whether these points come from the photos' vectors, and not from distances."""
        features = [self.features[name] for name in key.name.split("+")]
        if key.form != "points" or not all(own.has_photos for own in features):
            return False
        counts = [own.known_counts for own in self.photos(key.name) if own.known_counts is not None]
        are_same_photos = all(np.array_equal(own, counts[0]) for own in counts)
        length = sum(own.values.shape[2] for own in features)
        return are_same_photos and length <= points.LONGEST_WHITENED

    def lazy_array(self, key: Key) -> Delayed:
        if key.is_appearance:
            return self.appearances(key)
        if key.form == "distances":
            return self.measures[key.name].matrix(self.words).whole()
        columns = (_to_landmarks(self.measures[name], self.words) for name in key.name.split("+"))
        return task("place-words", points.word_points, len(self.words), *columns)

    def appearances(
        self, key: Key, own: SetsByFeature = {}, further: SetsByFeature = {}
    ) -> Delayed:
        """The array of the words' photos, or of `own` in their place. Rows for `further` follow."""
        names = key.name.split("+")
        if key.form == "points" and not self.reads_photos(key):
            matrices = (self.appearances(Key(True, name), own, further) for name in names)
            return task("place-appearances", points.look_points_from_distances, *matrices)
        if key.form == "points":
            sets = [own[name] for name in names] if own else self.photos(key.name)
            return points.from_photos(sets, [further[name] for name in names if further])
        feature = self.features[key.name]
        matrix = (own[key.name].matrices()[0] if own else feature.matrix(self.words)).whole()
        if not further:
            return matrix
        rows = further[key.name].to(own[key.name] if own else feature.photos(self.words))
        return task("add-rows", stack_rows, matrix, rows)

    def arrays(self, keys: Iterable[Key]) -> Delayed:
        """A task that gives the arrays at once. Each is computed only the first time."""
        # A cluster keeps arrays on its workers, which may be gone by the next analysis.
        held = self._arrays if runner().client() else self.study.last_arrays
        place = (self.settings.wordnet, self.settings.hit_counts, tuple(self.words))
        ready = held.get(place, {}).copy()
        keys = list(dict.fromkeys(keys))
        missing = [key for key in keys if key not in ready]
        made = runner().keep("Computing distances", list(map(self.lazy_array, missing)))
        ready |= dict(zip(missing, made, strict=True))
        held.clear()
        held[place] = ready
        return gathered({key: ready[key] for key in keys})

    def arrays_for(self, conditions: Sequence[Condition]) -> Delayed:
        return self.arrays(key for condition in conditions for key in condition.keys)

    def compute(self, label: str, tasks: Sequence[Delayed]) -> list[np.ndarray]:
        """The tasks' arrays. Where results are saved, an interrupted command's are taken up."""
        if (saved := self._checkpoints) is None:
            return compute(label, tasks)
        names = [f"{label}-{len(tasks)}-{index}" for index in range(len(tasks))]
        found: list[Any] = list(map(saved.load, names))
        missing = [i for i, array in enumerate(found) if array is None]

        def finished(place: int, array: np.ndarray) -> None:
            saved.save(names[missing[place]], array)

        arrays = compute(label, [tasks[index] for index in missing], on_result=finished)
        for index, array in zip(missing, arrays, strict=True):
            found[index] = array
        return found

    def described(self, condition: Condition) -> dict[str, Any]:
        """The settings that any result of this condition depends on."""
        return {
            "seed": self.settings.seed,
            "words": self.settings.words is not None,
            "n_words": len(self.words),
            "word_digest": self.words,
            "method": [METHOD, condition.kind.version],
        }

    def groups(self, conditions: list[Condition]) -> list[list[Condition]]:
        """The conditions that can be worked on together."""
        return [conditions] if conditions else []

    def results(
        self,
        command: str,
        build: Callable[[list[Condition]], Iterable[xr.Dataset]],
        more: Mapping[str, Any] = {},
    ) -> xr.Dataset:
        """Every condition's result, as one dataset. `build` makes those that were not saved."""
        source, requests = self.study.source, {c: self._request(command, c, more) for c in self.all}
        # Nothing tells whether a user's function has changed, so its results are never kept.
        found = {c: None if c.function else source.saved(own) for c, own in requests.items()}
        for group in self.groups([c for c, result in found.items() if result is None]):
            has_function = any(condition.function for condition in group)
            self._checkpoints = (
                None if has_function else source.checkpoints([requests[c] for c in group])
            )
            for condition, result in zip(group, list(build(group)), strict=True):
                found[condition] = result
                if not condition.function:
                    source.save(requests[condition], result)
        attributes = {"command": command, "n_words": len(self.words), "seed": self.settings.seed}
        sizes = [
            own.photos(self.words).known_counts for own in self.features.values() if own.has_photos
        ]
        if smallest := [int(own.min()) for own in sizes if own is not None]:
            attributes["set_size"] = min(smallest)
        return combine(list(found.values()), self.labels, attributes)  # type: ignore[arg-type]

    def _request(self, command: str, condition: Condition, more: Mapping[str, Any]) -> Request:
        measures, features = (
            [held[name] for name in parts_of([own, *more.get("control", ())]) if name in held]
            for held, own in (
                (self.measures, condition.measure),
                (self.features, condition.features),
            )
        )
        settings = {**self.described(condition), **more}
        return Request(command, condition.names, settings, self.words, measures, features)  # type: ignore[arg-type]


def _algorithms(asked: Sequence[str | LearnerFunction]) -> dict[str, LearnerFunction | None]:
    """Each learner's name, and its function if it is the user's."""
    named: dict[str, LearnerFunction | None] = {}
    for one in asked:
        if isinstance(one, str):
            require_one_of("algorithm", one, LEARNERS)
            named[one] = None
        else:
            stem = getattr(getattr(one, "func", one), "__name__", type(one).__name__).strip("<>")
            names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
            named[next(name for name in names if name not in (*named, *asked))] = one
    return named


def _to_landmarks(measure: Measure, words: Sequence[str]) -> Delayed:
    """Distances by word and landmark, with no whole matrix if the words are many."""
    if len(words) <= points.MOST_LANDMARKS:
        return measure.matrix(words).whole()
    marks = points.landmarks(len(words))
    order = np.append(marks, np.setdiff1d(np.arange(len(words)), marks))
    distances = measure.distances([words[place] for place in order], len(words))
    columns = to_first(measure.name, len(words), len(marks), distances)
    return task("restore-order", np.take, columns, np.argsort(order), 0)
