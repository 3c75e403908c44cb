"""Scores words and photos that play no part in what the learner knows.

`rank`, `identify` and `name` share this. A held-out word is placed exactly as an unlisted one is,
or it would stand out from them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from dla_store.core import FEWEST_KNOWN
from dla_store.core.condition import Arrays, Condition, Key, SetsByFeature, gathered
from dla_store.core.conditions import Conditions
from dla_store.core.distances import points
from dla_store.core.distances.appearance import PhotoSets
from dla_store.core.distances.vectors import Cells
from dla_store.core.run import runner
from dla_store.core.study import Study
from dla_store.core.tasks import task
from dla_store.core.trials.design import Design, Point
from dla_store.core.trials.kernels import followed
from dla_store.errors import InputError
from dla_store.settings import Ranking

# Telling a word from thousands takes finer detail than telling it from one rival, so `ridge` gets
# more dimensions for the words, and a smaller penalty on the appearances. Chosen on THINGS.
WORD_DIMENSIONS, LOOK_PENALTY_SHARE = 384, 0.25


def conditions(study: Study, settings: Ranking) -> Conditions:
    owner = Conditions(study, settings)
    if any(condition.kind.uses_unpaired for condition in owner.all):
        raise InputError("`matching` pairs up a closed set of words, so it ranks none. Use ridge.")
    return owner


def in_common(
    measured: Mapping[str, tuple[list[str], Delayed]],
) -> tuple[list[str], dict[str, Delayed]]:
    """The words that all the measures cover, and each measure's rows for those."""
    lists = [covered for covered, _ in measured.values()]
    common = list(filter(set.intersection(*map(set, lists)).__contains__, lists[0]))
    rows = [
        lazy
        if covered == common
        else task("common-words", np.take, lazy, pd.Index(covered).get_indexer(common), 0)
        for covered, lazy in measured.values()
    ]
    return common, dict(zip(measured, runner().keep("Measuring words", rows), strict=True))


class HeldOutLooks:
    """A condition's appearance arrays for some known words, with rows for held-out words below."""

    def __init__(self, owner: Conditions, condition: Condition, shown: SetsByFeature) -> None:
        self._owner, self._shown = owner, shown
        self._keys = [key for key in condition.keys if key.is_appearance]
        # Distances, unlike points, do not depend on which words are known.
        names = [] if owner.reads_photos(self._keys[0]) else condition.features.split("+")
        matrices = [owner.appearances(Key(True, name), {}, shown) for name in names]
        self._matrices = dict(
            zip(names, runner().keep("Computing distances", matrices), strict=True)
        )

    def of(self, known: np.ndarray, held: np.ndarray) -> dict[Key, Delayed]:
        if self._matrices:
            rows = np.append(known, held + len(self._owner.words) * bool(self._shown))
            return {key: _placed(key, self._matrices, rows, known) for key in self._keys}
        (key,) = self._keys
        every = self._owner.photos(key.name)
        own = [sets.of_some(known) for sets in every]
        new = [self._shown.get(sets.name, sets).of_some(held) for sets in every]
        return {key: points.from_photos(own, scaled_as(new, own))}


def scaled_as(new: Sequence[PhotoSets], own: Sequence[PhotoSets]) -> list[PhotoSets]:
    return [replace(ours, scaled_as=theirs) for ours, theirs in zip(new, own, strict=True)]


def arrays(
    condition: Condition,
    to_words: Mapping[str, Delayed],
    rows: np.ndarray,
    known: np.ndarray,
    looks: Mapping[Key, Delayed],
) -> Delayed:
    """A task for all that the learner is given. `rows` starts with the known words."""
    keys = [key for key in condition.keys if not key.is_appearance]
    matrices = gathered({Key(False, name): own for name, own in to_words.items()})
    # The words' arrays are large, so they wait for the appearances', and are not all made at once.
    return task("place-words", _with_words, gathered(looks), keys, rows, known, matrices)


def _with_words(
    looks: Arrays, keys: Sequence[Key], rows: np.ndarray, known: np.ndarray, matrices: Arrays
) -> Arrays:
    return {
        key: _place(key, rows, known, *(matrices[Key(False, n)] for n in key.name.split("+")))
        for key in keys
    } | dict(looks)


def _placed(
    key: Key, matrices: Mapping[str, Delayed], rows: np.ndarray, known: np.ndarray
) -> Delayed:
    return task(
        "place-unfamiliar", _place, key, rows, known, *(matrices[n] for n in key.name.split("+"))
    )


def _place(key: Key, rows: np.ndarray, known: np.ndarray, *matrices: np.ndarray) -> np.ndarray:
    if key.form == "points" and not key.is_appearance:
        columns = known[points.landmarks(len(known))]
        return points.word_points(
            len(known), *(Cells(own, rows, columns) for own in matrices), count=WORD_DIMENSIONS
        )
    parts = [own[np.ix_(rows, known)] for own in matrices]
    return parts[0] if key.form == "distances" else points.look_points_from_distances(*parts)


def scores(condition: Condition, settings: Ranking, given: Arrays, n_known: int) -> np.ndarray:
    """By task, feature, unfamiliar word and unfamiliar appearance."""
    if (look := condition.keys[-1]).form == "points":
        given = {**given, look: given[look] / np.sqrt(LOOK_PENALTY_SHARE)}
    learner, design = condition.learner(given), Design.open(n_known)
    point = Point(max(n_known - 2, FEWEST_KNOWN), 1, 1, True, settings.k)
    words, looks = (
        np.arange(n_known, len(given[key])) for key in (condition.keys[0], condition.keys[-1])
    )
    tuned = learner.using(learner.tune(design, point, [settings.seed]))
    return tuned.score_new(words, looks, design.pool)


def naming(every: np.ndarray) -> np.ndarray:
    """By word and appearance. Each appearance follows the feature that is surest of its word."""
    return np.asarray(followed(every[1:])[0], float)


def identification(every: np.ndarray) -> np.ndarray:
    """By appearance and word."""
    return np.asarray(followed(every[:1].swapaxes(2, 3))[0], float)
