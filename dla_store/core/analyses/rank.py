"""How high the right word comes, given its photos, among thousands of others."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr

from dla_store.core.analyses import unfamiliar
from dla_store.core.analyses.sweep import fewer_photos
from dla_store.core.condition import Arrays, Condition, SetsByFeature, parts_of
from dla_store.core.conditions import Conditions
from dla_store.core.study import Study
from dla_store.core.tasks import spans, task
from dla_store.core.trials.design import TASKS, Purpose
from dla_store.core.trials.kernels import TIE
from dla_store.settings import Rank

FOLDS, TOPS = 10, (1, 10, 100)
_APPEARANCES_A_BAND = 64  # each has a score for every word of the vocabulary


def rank(study: Study, settings: Rank) -> xr.Dataset:
    owner = unfamiliar.conditions(study, settings)
    more = {"n_folds": FOLDS, **settings.pick("among", "candidate_images", "k")}
    more["listed_digest"] = sorted(study.source.words() or ())  # these are not among the others
    return owner.results("rank", partial(_build, owner, settings), more)


def folds(seed: int, n_words: int) -> list[np.ndarray]:
    """The words that are held out in turn, two or more at a time."""
    order = np.random.default_rng([seed, Purpose.FOLDS]).permutation(n_words)
    return [np.sort(own) for own in np.array_split(order, min(FOLDS, n_words // 2))]


def _build(owner: Conditions, settings: Rank, conditions: list[Condition]) -> Iterator[xr.Dataset]:
    words, listed = owner.words, {*owner.study.available(), *(owner.study.source.words() or ())}
    held_out = folds(settings.seed, len(words))
    shown: SetsByFeature = {}
    if settings.candidate_images:
        shown = fewer_photos(owner, settings.candidate_images, [settings.seed, Purpose.SWEEP, 0])
    measured = {
        name: owner.measures[name].to_vocabulary(words, listed, settings.among)
        for name in parts_of(condition.measure for condition in conditions)
    }
    for condition in conditions:
        covered, to_words = unfamiliar.in_common(
            {n: measured[n] for n in condition.measure.split("+")}
        )
        looks = unfamiliar.HeldOutLooks(owner, condition, shown)
        tasks = []
        for held in held_out:
            known = np.setdiff1d(np.arange(len(words)), held)
            rows = np.concatenate([known, held, np.arange(len(words), len(covered))])
            arrays = unfamiliar.arrays(condition, to_words, rows, known, looks.of(known, held))
            tasks.append(task("rank-words", _places, condition, settings, arrays, len(known)))
        found = owner.compute(f"Ranking ({', '.join(condition.names.values())})", tasks)
        above, tied, *accuracy = np.hstack(found)[:, np.argsort(np.concatenate(held_out))]
        ranks = above + (tied + 1) / 2
        variables = {
            "among": len(covered) - len(words),
            # Words that tie share the places.
            **{f"top_{n}": np.clip((n - above) / tied, 0, 1).mean() for n in TOPS},
            "median_rank": np.median(ranks),
            "word_rank": ("word", ranks),
            "accuracy": ("task", np.mean(accuracy, axis=1)),
        }
        yield xr.Dataset(
            variables, {"word": np.array(words, object), "task": np.array(TASKS, object)}
        )


def _places(condition: Condition, settings: Rank, arrays: Arrays, n_known: int) -> np.ndarray:
    """By held-out word: how many words come above it, how many tie, and each task's accuracy."""
    scores = unfamiliar.scores(condition, settings, arrays, n_known)
    size, counts, among_held = scores.shape[-1], [], []
    for band in spans(size, _APPEARANCES_A_BAND):
        named = unfamiliar.naming(scores[..., band])
        gaps = named - np.diagonal(named[band])
        counts.append([(gaps > TIE).sum(axis=0), (np.abs(gaps) <= TIE).sum(axis=0)])
        among_held.append(named[:size].copy())
    pairs = (unfamiliar.identification(scores[:, :, :size]), np.hstack(among_held))
    margins = [np.diagonal(own) - own for own in pairs]
    wins = [((own > TIE) + (np.abs(own) <= TIE) / 2).sum(axis=0) - 0.5 for own in margins]
    return np.vstack([np.hstack(counts), np.array(wins) / (size - 1)])
