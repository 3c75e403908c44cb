"""Which words may be candidates and which may be known, and the trials drawn from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from dla_store.core import FEWEST_KNOWN
from dla_store.core.trials import kernels

TASKS = ("identification", "naming")


class Purpose(IntEnum):
    """Joins the user's seed, so that draws for different ends are independent."""

    TUNING = 1
    WORDS = 2
    IMAGES = 3
    TRIALS = 4
    PERMUTATION = 5
    CURRICULUM = 6
    SWEEP = 7
    HALVES = 8
    GROUPS = 9
    FOLDS = 10
    ITEMS = 11


class Point(NamedTuple):
    """One point of a learning curve."""

    known: int
    rivals: int
    trials: int
    # Whether every word allowed is known, of which `known` is the fewest in any trial.
    is_max: bool
    # How many neighbours PROXY and FOIL take, if that is not to be tuned.
    k: int | None = None
    # How many trials in a row know the same words. Some learners find a new set costly.
    trials_a_set: int = 1
    # Whether trials are drawn at random even where all of them could be run.
    is_sampled: bool = False
    # For `matching`: the share of the unpaired words whose appearance is among the unpaired.
    overlap: float = 1.0
    # Whether every word that is not known is a rival.
    has_all_rivals: bool = False

    @property
    def is_exact(self) -> bool:
        return self.is_max and self.rivals == 1 and not self.is_sampled


class Trials(NamedTuple):
    """Words by their positions. The first candidate is correct, which no learner is told."""

    candidates: np.ndarray  # by trial and candidate
    known: np.ndarray  # by set and place; a trial does not know those that are its candidates
    sizes: np.ndarray  # by set
    sets: np.ndarray  # by trial
    # By set: the unpaired words and the unpaired appearances, if those are not all the rest.
    unpaired: Sequence[tuple[np.ndarray, np.ndarray]] = ()

    @classmethod
    def knowing(cls, pool: np.ndarray, candidates: np.ndarray) -> Trials:
        """Trials that each know the whole pool but for their own candidates."""
        sizes = np.array([len(pool)], np.int32)
        return cls(candidates, pool[None], sizes, np.zeros(len(candidates), np.int32))

    def by_set(self) -> Iterator[tuple[np.ndarray, slice]]:
        """Each set's known words, and which trials know them."""
        edges = np.searchsorted(self.sets, np.arange(len(self.known) + 1))
        for known, size, ends in zip(self.known, self.sizes, pairwise(edges), strict=True):
            yield known[:size], slice(*ends)


@dataclass(frozen=True)
class Design:
    """Who may play which part. In the paper's bootstrap, a word is listed once for each copy."""

    # The words that may be candidates, and those that may be known.
    test: np.ndarray
    pool: np.ndarray
    # Category of each word, for `--rivals-from`: a rival is of the correct word's.
    rival_category: np.ndarray
    # Category of each word, for `--known-from`: a known word is of no candidate's.
    known_category: np.ndarray

    @classmethod
    def open(cls, n_words: int) -> Self:
        """Any word may play any part."""
        words = np.arange(n_words, dtype=np.int32)
        return cls(words, words, np.zeros(n_words, np.int32), words)

    @property
    def n_words(self) -> int:
        return len(self.known_category)

    @cached_property
    def bars_only_candidates(self) -> bool:
        return len(np.unique(self.known_category)) == self.n_words

    def resampled(self, copies: np.ndarray) -> Self:
        """The design over the words with a copy or more, which are numbered afresh."""
        drawn = copies > 0
        position = (np.cumsum(drawn) - 1).astype(np.int32)
        test, pool = (position[np.repeat(slots, copies[slots])] for slots in (self.test, self.pool))
        return type(self)(test, pool, self.rival_category[drawn], self.known_category[drawn])

    @cached_property
    def copies(self) -> np.ndarray:
        """By word, how often it is listed for testing."""
        return np.bincount(self.test, minlength=self.n_words)

    @cached_property
    def n_rivals(self) -> np.ndarray:
        """By word, how many rivals it could meet."""
        sizes = np.bincount(self.rival_category, self.copies)
        return np.asarray(sizes[self.rival_category] - self.copies)

    def testable(self, rivals: int) -> np.ndarray:
        """The test words whose category has rivals enough, in order of category."""
        members = np.bincount(self.rival_category, self.copies > 0)
        words = self.test[members[self.rival_category[self.test]] > rivals]
        return words[np.argsort(self.rival_category[words], kind="stable")]

    def capacity(self, rivals: int) -> int:
        """How many words every trial can know, or 0 if there is no trial."""
        words, category = np.unique(self.testable(rivals)), self.known_category
        sizes = np.bincount(category[self.pool], minlength=category.max(initial=0) + 1)
        own = self.rival_category[words]
        barred = [
            np.sort(sizes[np.unique(category[words[own == name]])])[-rivals - 1 :].sum()
            for name in np.unique(own)
        ]
        return len(self.pool) - int(max(barred)) if barred else 0

    def n_trials(self, point: Point) -> int:
        return int(self.n_rivals @ self.copies) if point.is_exact else point.trials

    def all_rivals(self, known: int, overlap: float) -> int:
        """How many rivals every trial can have, with this many words known."""
        unknown = int((self.copies > 0).sum()) - min(known, int((self.copies[self.pool] > 0).sum()))
        return max(1, _n_shared(unknown, overlap) - 1)

    def is_degenerate(self, rivals: int) -> bool:
        """Whether, copies aside, there are too few words for a trial."""
        distinct = replace(self, test=np.unique(self.test), pool=np.unique(self.pool))
        return distinct.capacity(rivals) < FEWEST_KNOWN

    def draw(self, point: Point, n_trials: int, seeds: np.random.SeedSequence) -> Trials:
        share = point.trials_a_set
        n_sets = -(-n_trials // share)
        states = seeds.generate_state(3 + (n_sets if share > 1 else 0), np.uint64)
        if point.is_max and self.bars_only_candidates:
            return Trials.knowing(self.pool, self._candidates(point.rivals, n_trials, states[0]))
        candidates = self._candidates(point.rivals, n_sets, states[0])
        size = len(self.pool) if point.is_max else point.known
        known, sizes = kernels.draw_known(
            self.pool, self.known_category, candidates, size, states[1]
        )
        sets, runs, unpaired = np.arange(n_trials, dtype=np.int32) // share, [], []
        for index, state in enumerate(states[3:]):
            design = self.beside(words := known[index, : sizes[index]])
            if point.overlap < 1:
                unpaired.append(self._unpaired(words, candidates[index], point.overlap, state))
                shared = np.isin(design.test, np.intersect1d(*unpaired[-1]))
                design = replace(design, test=design.test[shared])
            runs.append(design._candidates(point.rivals, share, state))
        candidates = np.concatenate(runs)[:n_trials] if runs else candidates
        return Trials(candidates, known, sizes, sets, unpaired)

    def beside(self, known: np.ndarray) -> Self:
        """The design that tests only words for which these may all be known."""
        is_barred = np.zeros(self.known_category.max() + 1, bool)
        is_barred[self.known_category[known]] = True
        return replace(self, test=self.test[~is_barred[self.known_category[self.test]]])

    def _unpaired(
        self, known: np.ndarray, first: np.ndarray, overlap: float, state: np.uint64
    ) -> tuple[np.ndarray, np.ndarray]:
        """Some words, `first` among them, are heard and seen. The rest are one or the other."""
        rest = np.setdiff1d(np.arange(self.n_words), np.append(known, first))
        order = np.append(first, np.random.default_rng(state).permutation(rest))
        shared, apart = np.split(order, [max(len(first), _n_shared(len(order), overlap))])
        return np.append(shared, apart[::2]), np.append(shared, apart[1::2])

    def _candidates(self, rivals: int, n_trials: int, state: np.uint64) -> np.ndarray:
        slots = self.testable(rivals)
        return kernels.draw_candidates(
            slots, self.rival_category[slots], n_trials, rivals + 1, state
        )


def _n_shared(n_words: int, overlap: float) -> int:
    """How many words are in both of two equal sets that cover them and overlap by this share."""
    return round(n_words * overlap / (2 - overlap))
