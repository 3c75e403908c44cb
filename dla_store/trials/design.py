"""Which words may be candidates and which may be known, and the trials drawn from them."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from dla_store.trials import kernels

TASKS = ("identification", "naming")
FEWEST_KNOWN = 2
FEWEST_WORDS = FEWEST_KNOWN + 2


class Purpose(IntEnum):
    """Joins the user's seed, so that draws for different ends are independent."""

    TUNING = 1
    WORDS = 2
    IMAGES = 3
    TRIALS = 4
    PERMUTATION = 5
    CURRICULUM = 6
    SWEEP = 7


class Point(NamedTuple):
    """One point of a learning curve."""

    known: int
    rivals: int
    trials: int
    # Whether every word allowed is known, of which `known` is the fewest in any trial.
    is_max: bool
    # How many neighbours PROXY and FOIL take, if that is not to be tuned.
    k: int | None = None

    @property
    def is_exact(self) -> bool:
        return self.is_max and self.rivals == 1


class Trials(NamedTuple):
    """Words by their positions. The first candidate is correct, which no learner is told."""

    candidates: np.ndarray  # by trial and candidate
    known: np.ndarray  # by set and place; a trial does not know those that are its candidates
    sizes: np.ndarray  # by set
    sets: np.ndarray  # by trial

    @classmethod
    def knowing(cls, pool: np.ndarray, candidates: np.ndarray) -> "Trials":
        """Trials that each know the whole pool but for their own candidates."""
        sizes = np.array([len(pool)], np.int32)
        return cls(candidates, pool[None], sizes, np.zeros(len(candidates), np.int32))


@dataclass(frozen=True)
class Design:
    """`test` and `pool` are slots, each holding a word. In a bootstrap, a word fills several."""

    test: np.ndarray
    pool: np.ndarray
    # By word. Rivals are of the correct word's group, and no known word is a candidate's kin.
    group: np.ndarray
    kin: np.ndarray

    @classmethod
    def open(cls, n_words: int) -> Self:
        """Any word may play any part."""
        words = np.arange(n_words, dtype=np.int32)
        return cls(words, words, np.zeros(n_words, np.int32), words)

    @property
    def n_words(self) -> int:
        return len(self.kin)

    @cached_property
    def bars_only_candidates(self) -> bool:
        return len(np.unique(self.kin)) == self.n_words

    def resampled(self, copies: np.ndarray) -> Self:
        """The design over the words with a copy or more, which are numbered afresh."""
        drawn = copies > 0
        position = (np.cumsum(drawn) - 1).astype(np.int32)
        test, pool = (position[np.repeat(slots, copies[slots])] for slots in (self.test, self.pool))
        return type(self)(test, pool, self.group[drawn], self.kin[drawn])

    def testable(self, rivals: int) -> np.ndarray:
        """The test slots whose group has rivals enough, in order of group."""
        members = np.bincount(self.group[np.unique(self.test)], minlength=self.group.max() + 1)
        slots = self.test[members[self.group[self.test]] > rivals]
        return slots[np.argsort(self.group[slots], kind="stable")]

    def capacity(self, rivals: int) -> int:
        """How many slots every trial can know, or 0 if there is no trial."""
        words = np.unique(self.testable(rivals))
        family = np.bincount(self.kin[self.pool], minlength=self.kin.max() + 1)
        groups = (words[self.group[words] == group] for group in np.unique(self.group[words]))
        barred = [np.sort(family[np.unique(self.kin[own])])[-rivals - 1 :].sum() for own in groups]
        return len(self.pool) - int(max(barred)) if barred else 0

    def is_degenerate(self, rivals: int) -> bool:
        """Whether, copies aside, there are too few words for a trial."""
        distinct = replace(self, test=np.unique(self.test), pool=np.unique(self.pool))
        return distinct.capacity(rivals) < FEWEST_KNOWN

    def draw(
        self, point: Point, n_trials: int, seeds: np.random.SeedSequence, share: int = 1
    ) -> Trials:
        """Fresh trials. Runs of `share` trials know the same words."""
        n_sets = -(-n_trials // share)
        states = seeds.generate_state(3 + (n_sets if share > 1 else 0), np.uint64)
        if point.is_max and self.bars_only_candidates:
            return Trials.knowing(self.pool, self._candidates(point.rivals, n_trials, states[0]))
        candidates = self._candidates(point.rivals, n_sets, states[0])
        size = len(self.pool) if point.is_max else point.known
        known, sizes = kernels.draw_known(self.pool, self.kin, candidates, size, states[1])
        if share > 1:
            runs = [
                self.beside(words[:count])._candidates(point.rivals, share, state)
                for words, count, state in zip(known, sizes, states[3:], strict=True)
            ]
            candidates = np.concatenate(runs)[:n_trials]
        return Trials(candidates, known, sizes, np.arange(n_trials, dtype=np.int32) // share)

    def beside(self, known: np.ndarray) -> Self:
        """The design that tests only words for which these may all be known."""
        is_barred = np.zeros(self.kin.max() + 1, bool)
        is_barred[self.kin[known]] = True
        return replace(self, test=self.test[~is_barred[self.kin[self.test]]])

    def _candidates(self, rivals: int, n_trials: int, state: np.uint64) -> np.ndarray:
        slots = self.testable(rivals)
        return kernels.draw_candidates(slots, self.group[slots], n_trials, rivals + 1, state)
