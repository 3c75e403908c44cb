"""Runs a point's trials, in pieces whose bounds and seeds depend on nothing but the point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dla_store.core.tasks import spans
from dla_store.trials import kernels
from dla_store.trials.algorithms.base import Learner
from dla_store.trials.design import Design, Point

WORDS_A_TILE = 1024
_CELLS_A_TILE = 2_500_000
_KNOWN_A_BATCH = 1 << 20
_TRIALS_A_BATCH = (256, 16_384)


@dataclass(frozen=True)
class Outcome:
    """The weight of the trials in which each word was correct, and the credit that they earned."""

    credit: np.ndarray  # by task and word
    weight: np.ndarray  # by word

    def __add__(self, other: "Outcome") -> "Outcome":
        return Outcome(self.credit + other.credit, self.weight + other.weight)

    @property
    def accuracy(self) -> np.ndarray:
        """By task."""
        return np.asarray(self.credit.sum(axis=1) / self.weight.sum())


Piece = Callable[[Learner], Outcome]


def pieces(
    design: Design, point: Point, seed: Sequence[int], *, reweigh: bool = False
) -> list[Piece]:
    """The work of one point. With `reweigh`, exact trials are resampled too."""
    if point.is_exact:
        tiles = _tiles(design)
        return [
            partial(_all_pairs, design, correct, rivals, [*seed, i, j] if reweigh else None)
            for i, correct in enumerate(tiles)
            for j, rivals in enumerate(tiles)
            if np.isin(design.group[correct], design.group[rivals]).any()
        ]
    size = int(np.clip(_KNOWN_A_BATCH // max(point.known, 8 * point.rivals), *_TRIALS_A_BATCH))
    return [partial(_sampled, design, point, seed, batch) for batch in spans(point.trials, size)]


def run(learner: Learner, work: Sequence[Piece]) -> Outcome:
    return total(*(piece(learner) for piece in work))


def total(*outcomes: Outcome) -> Outcome:
    return sum(outcomes[1:], outcomes[0])


def outcome(
    learner: Learner, design: Design, point: Point, seed: Sequence[int], *, reweigh: bool = False
) -> Outcome:
    """Tune the learner for a point, and run all of it."""
    return run(learner.tuned(design, point, seed), pieces(design, point, seed, reweigh=reweigh))


def n_trials(design: Design, point: Point) -> int:
    members = np.bincount(design.group[design.test])
    return int(members @ (members - 1)) if point.is_exact else point.trials


def _sampled(
    design: Design, point: Point, seed: Sequence[int], batch: slice, learner: Learner
) -> Outcome:
    seeds = np.random.SeedSequence(seed, spawn_key=(point.known, point.rivals, batch.start))
    trials = design.draw(point, batch.stop - batch.start, seeds, learner.trials_a_set(point))
    count = partial(np.bincount, trials.candidates[:, 0], minlength=design.n_words)
    return Outcome(
        np.array([count(task) for task in kernels.credit(learner.score(trials))]), count()
    )


def _tiles(design: Design) -> list[np.ndarray]:
    """Sets of test words, such that any two sets' trials bar the same words from being known."""
    words = np.unique(design.testable(1))
    families = np.zeros_like(words) if design.bars_only_candidates else design.kin[words]
    members = [words[families == family] for family in np.unique(families)]
    size = min(WORDS_A_TILE, max(1, _CELLS_A_TILE // design.n_words))
    return [family[tile] for family in members for tile in spans(len(family), size)]


def _all_pairs(
    design: Design,
    correct: np.ndarray,
    rivals: np.ndarray,
    seed: Sequence[int] | None,
    learner: Learner,
) -> Outcome:
    pool = design.pool
    if not design.bars_only_candidates:
        pool = pool[~np.isin(design.kin[pool], design.kin[[correct[0], rivals[0]]])]
    earned = kernels.credit(learner.score_pairs(correct, rivals, pool))
    copies = np.bincount(design.test, minlength=design.n_words)
    meets = (design.group[correct, None] == design.group[rivals]) & (correct[:, None] != rivals)
    repeats = np.outer(copies[correct].astype(float), copies[rivals])
    repeats *= meets
    if seed is not None:
        repeats = np.random.default_rng(seed).poisson(repeats).astype(float)
    earned = earned.reshape(-1, *meets.shape)
    _, selves, their_places = np.intersect1d(
        correct, rivals, assume_unique=True, return_indices=True
    )
    earned[:, selves, their_places] = 0  # a word against itself has no meaningful score
    # Each correct word's rivals share its weight, as they do when trials are drawn.
    n_rivals = np.bincount(design.group[design.test])[design.group[correct]] - copies[correct]
    credit, weight = np.zeros((len(earned), design.n_words)), np.zeros(design.n_words)
    credit[:, correct] = np.vecdot(earned, repeats) / n_rivals
    weight[correct] = repeats.sum(axis=1) / n_rivals
    return Outcome(credit, weight)
