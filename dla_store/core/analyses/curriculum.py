"""Which few words are best learnt first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from dla_store.core import scoring
from dla_store.core.condition import Condition
from dla_store.core.experiment import Experiment
from dla_store.core.learners.base import Learner
from dla_store.core.resampling.resampler import draws_a_task
from dla_store.core.study import Study
from dla_store.core.tasks import spans, task
from dla_store.core.trials import layout
from dla_store.core.trials.design import Design, Point, Purpose
from dla_store.core.trials.layout import by_task
from dla_store.errors import InputError
from dla_store.settings import Curriculum


def curriculum(study: Study, settings: Curriculum) -> xr.Dataset:
    experiment = Experiment(study, settings.model_copy(update={"known": (settings.size,)}))
    rivals = experiment.points(experiment.all[0])[0].rivals
    sets, halves = draw(experiment.design, settings.size, settings.candidates, settings.seed)
    if any(_knowing(half, known).is_degenerate(rivals) for known in sets for half in halves):
        raise InputError(
            f"{len(experiment.design.test)} test words are too few for a curriculum of "
            f"{settings.size}: half must choose it and half must check it. Use more words, or a "
            "smaller --size."
        )
    build = partial(_build, experiment, sets, halves)
    return experiment.results("curriculum", build, settings.pick("size", "candidates"))


def draw(design: Design, size: int, count: int, seed: int) -> tuple[np.ndarray, list[Design]]:
    """Random sets of known words, and the designs that choose among them and check the choice."""
    rng = np.random.default_rng([seed, Purpose.CURRICULUM])
    shuffled = rng.permutation(design.test)
    shuffled = shuffled[np.argsort(design.rival_category[shuffled], kind="stable")]
    halves = [replace(design, test=np.sort(shuffled[start::2])) for start in (0, 1)]
    return np.sort([rng.choice(design.pool, size, replace=False) for _ in range(count)]), halves


def _knowing(half: Design, known: np.ndarray) -> Design:
    return replace(half.beside(known), pool=known)


def _score(
    learner: Learner, point: Point, sets: np.ndarray, halves: Sequence[Design], seed: int
) -> np.ndarray:
    """By set, half and task. Anything tuned is tuned on the first half."""
    scores = []
    for known in sets:
        designs = [_knowing(half, known) for half in halves]
        tuned = learner.using(learner.tune(designs[0], point, [seed]))
        work = (scoring.batches(type(learner), design, point, [seed]) for design in designs)
        scores.append([scoring.run(tuned, own).accuracy for own in work])
    return np.array(scores)


def _build(
    experiment: Experiment, sets: np.ndarray, halves: list[Design], conditions: list[Condition]
) -> Iterator[xr.Dataset]:
    arrays, seed = experiment.arrays_for(conditions), experiment.settings.seed
    words = np.array(experiment.words, object)[sets]
    for condition in conditions:
        point = experiment.points(condition)[0]._replace(is_max=True)
        point = point._replace(trials_a_set=point.trials)
        learner = task("prepare-learner", condition.learner, arrays)
        tasks = [
            task("score-curricula", _score, learner, point, sets[part], halves, seed)
            for part in spans(len(sets), draws_a_task([condition], len(experiment.words)))
        ]
        found = experiment.compute(
            f"Trying curricula ({', '.join(condition.names.values())})", tasks
        )
        choosing, held_out = np.concatenate(found).transpose(1, 2, 0)
        best = int(choosing.mean(axis=0).argmax())
        variables = {
            "accuracy": by_task([point], [choosing[:, best]]),
            "held_out_accuracy": by_task([point], [held_out[:, best]]),
            "random_accuracy": by_task([point], [held_out.mean(axis=1)]),
            "best_words": ("place", words[best]),
            "candidate_accuracy": by_task([point], [choosing], "candidate"),
            "candidate_held_out": by_task([point], [held_out], "candidate"),
        }
        yield layout.result(
            None, [point], variables, {"candidate_words": (("candidate", "place"), words)}
        )
