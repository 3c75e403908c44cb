"""One condition, the arrays that it needs, and how several conditions' results are joined."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.distances.appearance import PhotoSets
from dla_store.core.learners import LEARNERS
from dla_store.core.learners.base import Form, Learner, Observations, of_words
from dla_store.core.learners.function import FunctionLearner, LearnerFunction
from dla_store.core.tasks import task

# The dimensions of a result that say which condition it is of.
CONDITION = ("measure", "features", "algorithm")


class Key(NamedTuple):
    """Names an array. Points may join several measures or features, as in `colour+texton`."""

    is_appearance: bool
    name: str
    form: Form = "distances"


Arrays = Mapping[Key, np.ndarray]
SetsByFeature = Mapping[str, PhotoSets]


def of_some(arrays: Arrays, words: np.ndarray) -> dict[Key, np.ndarray]:
    """The arrays of some words alone."""
    return {key: of_words(array, key.form, words) for key, array in arrays.items()}


@dataclass(frozen=True)
class Condition:
    """A word measure, a feature and, for trials, a learner. `+` joins measures or features."""

    measure: str
    features: str
    algorithm: str = ""
    function: LearnerFunction | None = None

    @property
    def names(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in CONDITION if getattr(self, key)}

    @property
    def kind(self) -> type[Learner]:
        return FunctionLearner if self.function else LEARNERS.get(self.algorithm, Learner)

    @property
    def keys(self) -> list[Key]:
        form = self.kind.needs
        return [
            Key(is_appearance, name, form)
            for is_appearance, joined in ((False, self.measure), (True, self.features))
            for name in (joined.split("+") if form == "distances" else [joined])
        ]

    def observations(self, arrays: Arrays, known: Arrays | None = None) -> Observations:
        words, looks = (
            [arrays[k] for k in self.keys if k.is_appearance == side] for side in (False, True)
        )
        return Observations(words, looks, self.observations(known) if known else None)

    def learner(self, arrays: Arrays, known: Arrays | None = None) -> Learner:
        seen = self.observations(arrays, known)
        if self.function:
            return FunctionLearner(seen, self.algorithm, self.function)
        return self.kind(seen)


def parts_of(names: Iterable[str]) -> list[str]:
    """The distinct parts of names such as `colour+texton`."""
    return list(dict.fromkeys(part.strip() for name in names for part in name.split("+")))


def gathered(arrays: Mapping[Key, Delayed]) -> Delayed:
    """One task for all the arrays."""
    return task("gather-arrays", _by_key, list(arrays), *arrays.values())


def _by_key(keys: Sequence[Key], *arrays: np.ndarray) -> Arrays:
    return dict(zip(keys, arrays, strict=True))


def combine(
    results: Sequence[xr.Dataset],
    labels: Mapping[str, Sequence[str]],
    attributes: Mapping[str, Any] = {},
) -> xr.Dataset:
    """Results in the order of `itertools.product`, as one dataset with a dimension for each key."""
    if len(results) > 1 and "known" in results[0].dims:  # learners may differ in their points
        blanks = {"trials": 0, "exact": False, "degenerate": 0}
        results = xr.align(*results, join="outer", fill_value=blanks, copy=False)
    shape = [len(names) for names in labels.values()]
    examples = {n: own.variables[n] for own in results for n in own.data_vars}
    variables = {}
    for name, like in examples.items():
        blank = np.full(like.shape, np.nan)
        arrays = [own.variables[name].values if name in own else blank for own in results]
        variables[name] = ((*labels, *like.dims), np.reshape(arrays, (*shape, *like.shape)))
    coordinates = {key: np.array(names, object) for key, names in labels.items()}
    others = {n: (c.dims, c.values) for own in results for n, c in own.coords.variables.items()}
    return xr.Dataset(variables, coordinates | others, dict(attributes))
