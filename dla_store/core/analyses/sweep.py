"""Accuracy with less text, or with fewer photos."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core import scoring
from dla_store.core.condition import Arrays, Condition, Key, SetsByFeature, gathered, parts_of
from dla_store.core.conditions import Conditions
from dla_store.core.distances import points
from dla_store.core.experiment import Experiment
from dla_store.core.resampling import inference
from dla_store.core.study import Study
from dla_store.core.tasks import spans, task
from dla_store.core.trials import layout
from dla_store.core.trials.design import Design, Point, Purpose
from dla_store.core.trials.layout import by_task
from dla_store.errors import InputError
from dla_store.settings import AMOUNTS, Sweep, option

_PAIRS_A_GRAPH = 50_000_000


def sweep(study: Study, settings: Sweep) -> xr.DataTree:
    """A result for each amount that is swept, while the others stay whole."""
    experiment = Experiment(study, settings)
    wholes = {amount: _whole(experiment, amount) for amount in AMOUNTS if getattr(settings, amount)}
    sizes = {
        a: sorted({whole if n == "max" else n for n in getattr(settings, a)})
        for a, whole in wholes.items()
    }
    for amount in (amount for amount, own in sizes.items() if own[-1] > wholes[amount]):
        raise InputError(
            f"{option(amount)} {sizes[amount][-1]:,} is more than the study's "
            f"{wholes[amount]:,}. Use max."
        )
    results = {
        amount: experiment.results(
            "sweep",
            partial(_build, experiment, amount, own, wholes[amount], settings.repeats),
            {amount: own, "repeats": settings.repeats},
        )
        for amount, own in sizes.items()
    }
    return xr.DataTree.from_dict(results)


def _whole(experiment: Experiment, amount: str) -> int:
    if amount == "tokens":
        return min([measure.n_tokens for measure in experiment.measures.values()])
    return max(
        int(experiment.photo_counts(name, option(amount)).max()) for name in experiment.features
    )


def _build(
    experiment: Experiment,
    amount: str,
    sizes: list[int],
    whole: int,
    repeats: int,
    conditions: list[Condition],
) -> Iterator[xr.Dataset]:
    design = experiment.design
    seed = experiment.settings.seed
    every = list(map(experiment.points, conditions))
    keys = list(dict.fromkeys(key for condition in conditions for key in condition.keys))
    # Every repeat of the whole is the same.
    cases = [(size, repeat * (size < whole)) for size in sizes for repeat in range(repeats)]
    distinct = list(dict.fromkeys(cases))
    needs_all = whole in sizes or amount == "candidate_images"
    full = experiment.arrays(
        key for key in keys if needs_all or key.is_appearance == (amount == "tokens")
    )
    score = partial(_score, conditions, design, every, seed, amount == "candidate_images")

    def sample(size: int, repeat: int) -> Delayed:
        draw = [seed, Purpose.SWEEP, repeat]
        if size == whole:
            return task("score-sample", score, full, {}, {})
        if amount == "tokens":
            return task("score-sample", score, full, *_less_text(experiment, keys, size, draw))
        own = fewer_photos(experiment, size, draw)
        changed = {
            key: experiment.appearances(key, own)
            if amount == "images_per_word"
            else task("new-rows", _last_rows, experiment.appearances(key, {}, own), design.n_words)
            for key in keys
            if key.is_appearance
        }
        return task("score-sample", score, full, gathered(changed), {})

    found = []
    for part in spans(len(distinct), max(1, _PAIRS_A_GRAPH // design.n_words**2)):
        label = f"Sweeping samples {part.start + 1} to {part.stop} of {len(distinct)}"
        found += experiment.compute(label, [sample(*case) for case in distinct[part]])
    by_case = np.stack([found[distinct.index(case)] for case in cases], -1)
    for own_points, values in zip(
        every, by_case.reshape(*by_case.shape[:3], len(sizes), -1), strict=True
    ):
        accuracy = values[:, :-1]
        variables = {
            "accuracy": by_task(own_points, accuracy.mean(axis=-1), amount),
            "sd": by_task(own_points, inference.deviation(accuracy), amount),
            "repeats": by_task(own_points, accuracy, amount, "repeat"),
        }
        if amount == "tokens":
            variables["unseen"] = ((amount, "repeat"), values[0, -1].astype(np.int64))
        yield layout.result(design, own_points, variables, {amount: sizes})


def _last_rows(array: np.ndarray, count: int) -> np.ndarray:
    return array[-count:].copy()


def photo_order(seed: Sequence[int], counts: np.ndarray) -> np.ndarray:
    """Each word's slots in a random order, the unused ones last."""
    keys = np.random.default_rng(seed).random((len(counts), counts.max()))
    return np.argsort(keys + (np.arange(counts.max()) >= counts[:, None]), axis=1)


def fewer_photos(owner: Conditions, size: int, seed: Sequence[int]) -> SetsByFeature:
    """Some of each word's photos. With one seed, a smaller sample lies within a larger."""
    counts = {name: owner.photo_counts(name, "A sample of the photos") for name in owner.features}
    return {
        name: owner.photos(name)[0].fewer(size, photo_order(seed, n), n)
        for name, n in counts.items()
    }


def _less_text(
    experiment: Experiment, keys: Sequence[Key], size: int, seed: Sequence[int]
) -> tuple[Delayed, Delayed]:
    """Tasks for the words' arrays in a sample of the corpus, and for the words that each lacks."""
    words, own = experiment.words, [key for key in keys if not key.is_appearance]
    samples = {
        name: experiment.measures[name].on_less_text(words, size, seed)
        for name in parts_of(key.name for key in own)
    }
    parts = {key: [samples[name] for name in key.name.split("+")] for key in own}
    changed = {key: task("measure-sample", _filled_in, key, *parts[key]) for key in own}
    unseen = {key: task("find-unseen", _unseen, *parts[key]) for key in own}
    return gathered(changed), gathered(unseen)


def _filled_in(key: Key, *samples: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """An unseen word is put at the mean distance from every other, which says nothing about it."""
    matrices = []
    for is_seen, block in samples:
        mean = block.sum() / max(1, block.size - len(block))
        matrix = np.full((len(is_seen),) * 2, mean, np.float32)
        matrix[np.ix_(is_seen, is_seen)] = block
        np.fill_diagonal(matrix, 0)
        matrices.append(matrix)
    if key.form == "distances":
        return matrices[0]
    return points.word_points(
        len(matrix), *(own[:, points.landmarks(len(own))] for own in matrices)
    )


def _unseen(*samples: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return ~np.all([is_seen for is_seen, _ in samples], axis=0)


def _score(
    conditions: Sequence[Condition],
    design: Design,
    every: Sequence[Sequence[Point]],
    seed: int,
    only_candidates: bool,
    full: Arrays,
    changed: Arrays,
    unseen: Mapping[Key, np.ndarray],
) -> np.ndarray:
    """By condition and point: each task's accuracy, and then the number of unseen words."""
    values = []
    for condition, own_points in zip(conditions, every, strict=True):
        learner = condition.learner(
            {**full, **changed}, full if only_candidates and changed else None
        )
        lacking = np.any(
            [unseen.get(key, np.zeros(design.n_words, bool)) for key in condition.keys], axis=0
        )
        for point in own_points:
            found = scoring.word_scores(learner, design, point, [seed])
            found.credit[:, lacking] = found.weight[lacking] / (point.rivals + 1)
            values.append([*found.accuracy, lacking.sum()])
    return np.reshape(values, (len(conditions), len(every[0]), -1))
