"""Measures a statistic on a study's halves and on its permutations."""

import logging
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from dask.delayed import Delayed

from dla_store.core import FEWEST_WORDS
from dla_store.core.condition import Arrays, Condition, Key, of_some
from dla_store.core.conditions import Conditions
from dla_store.core.resampling import draws
from dla_store.core.resampling.statistics import OfShuffle, Sample, Statistic
from dla_store.core.tasks import spans, task
from dla_store.core.trials.design import Purpose
from dla_store.errors import InputError

log = logging.getLogger(__name__)

SPLITS, REPLICATES, PERMUTATIONS = 250, 1000, 1000
# `matching` solves its whole problem afresh in each draw, so by default it makes fewer.
_SHARE_FOR_MATCHING = 0.2
FEWEST_TO_RESAMPLE = 2 * FEWEST_WORDS
_PAIRS_A_TASK, _MOST_DRAWS_A_TASK = 25_000_000, 25


def default_count(asked: int | None, usual: int, conditions: Conditions) -> int:
    is_slow = any(condition.kind.uses_unpaired for condition in conditions.all)
    return asked or round(usual * (_SHARE_FOR_MATCHING if is_slow else 1))


def draws_a_task(conditions: Sequence[Condition], n_words: int, n_points: int = 1) -> int:
    """Short tasks keep progress smooth, and lose little when they are interrupted."""
    if any(c.function or c.kind.uses_unpaired for c in conditions):
        return 1
    draws = min(_PAIRS_A_TASK // n_words**2, _MOST_DRAWS_A_TASK)
    return max(1, draws // (len(conditions) * n_points))


class Resampler:
    """The last axis of what it returns is by draw."""

    def __init__(
        self,
        owner: Conditions,
        conditions: Sequence[Condition],
        statistic: Statistic,
        more: Sequence[Key] = (),
        name: str = "",
    ) -> None:
        """`name` tells several statistics of one analysis apart, in progress and checkpoints."""
        self.owner, self.conditions, self.statistic = owner, conditions, statistic
        self._suffix = name and f" ({name})"
        self.keys = list(dict.fromkeys([*(key for own in conditions for key in own.keys), *more]))
        self.seed, self.n_words = owner.settings.seed, len(owner.words)

    @cached_property
    def arrays(self) -> Delayed:
        return self.owner.arrays(self.keys)

    def parts(self, count: int) -> list[slice]:
        n_points = len(getattr(self.statistic, "points", [[None]])[0])
        return spans(count, draws_a_task(self.conditions, self.n_words, n_points))

    def joined(self, label: str, tasks: Sequence[Delayed]) -> np.ndarray:
        return np.concatenate(self.owner.compute(label + self._suffix, tasks), axis=-1)

    def halves(self, count: int) -> np.ndarray:
        """The last axis but one is by half."""
        is_split = self.owner.is_sampled
        require_enough_words(int(is_split.sum()))
        fixed = (self.statistic, self.arrays, is_split, self.seed)
        tasks = [task("score-halves", _halves, *fixed, numbers) for numbers in self.parts(count)]
        return self.joined("Splitting in halves", tasks)

    def null(self, count: int, groups: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The true pairing's score, and those with appearances shuffled, within any groups."""
        groups = np.zeros(self.n_words, int) if groups is None else groups
        shuffler = task("prepare-shuffles", self.statistic.shuffler, self.arrays, self.seed)
        tasks = [
            task("permutations", _permute, shuffler, self.seed, numbers, groups)
            for numbers in [slice(-1, 0), *self.parts(count)]
        ]
        scores = self.joined("Permuting", tasks)
        return scores[..., 0], scores[..., 1:]


def _halves(
    statistic: Statistic, arrays: Arrays, is_split: np.ndarray, seed: int, numbers: slice
) -> np.ndarray:
    def both(number: int) -> np.ndarray:
        samples = (
            Sample(
                of_some(arrays, np.flatnonzero(own)),
                own,
                [seed, Purpose.HALVES, number, side],
                is_half=True,
            )
            for side, own in enumerate(draws.halves(seed, number, is_split))
        )
        return np.stack(list(map(statistic, samples)), axis=-1)

    return np.stack(list(map(both, range(numbers.start, numbers.stop))), axis=-1)


def _permute(shuffled: OfShuffle, seed: int, numbers: slice, groups: np.ndarray) -> np.ndarray:
    """Number -1 is the true pairing."""
    values = [
        shuffled(draws.permutation(seed, number, groups), [seed, Purpose.PERMUTATION, number])
        if number >= 0
        else shuffled(np.arange(len(groups)), [seed])
        for number in range(numbers.start, numbers.stop)
    ]
    return np.stack(values, axis=-1)


def require_enough_words(count: int) -> None:
    if count < FEWEST_TO_RESAMPLE:
        raise InputError(
            f"{count} words are too few to resample, since each draw needs enough for a trial. Use "
            f"at least {FEWEST_TO_RESAMPLE}, or in `bootstrap` give --resample images,trials."
        )


def explain_degenerate(count: int, total: int) -> None:
    cause = f"{count} of {total} replicates held too few distinct words to be scored"
    if total - count < 2:
        raise InputError(f"{cause}, which leaves no interval. Use more words, or fewer rivals.")
    if count:
        log.warning("%s. They are stored as NaN, and left out of the intervals.", cause)
