"""The `curriculum` stage: which few words are best learnt first."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from dla_store.core.run import compute
from dla_store.core.tasks import spans, task
from dla_store.errors import InputError
from dla_store.settings import Curriculum
from dla_store.stats.graphs import DRAWS_A_TASK
from dla_store.store.workspace import Workspace
from dla_store.trials import scoring
from dla_store.trials.design import Design, Point, Purpose
from dla_store.trials.experiment import Experiment
from dla_store.trials.layout import by_task
from dla_store.trials.matrices import Matrices, load
from dla_store.trials.system import System


def curriculum(workspace: Workspace, settings: Curriculum) -> xr.Dataset:
    experiment = Experiment(workspace, settings.model_copy(update={"known": (settings.size,)}))
    point = experiment.points[0]._replace(is_max=True)
    sets, halves = draw(experiment.design, settings.size, settings.candidates, settings.seed)
    if any(_knowing(half, known).is_degenerate(point.rivals) for known in sets for half in halves):
        raise InputError(
            f"{len(experiment.design.test)} test words are too few for a curriculum of "
            f"{settings.size}: half must choose it and half must check it. Use more words, or a "
            "smaller --size."
        )
    build = partial(_build, experiment, point, sets, halves)
    return experiment.results("curriculum", build, settings.pick("size", "candidates"))


def draw(design: Design, size: int, count: int, seed: int) -> tuple[np.ndarray, list[Design]]:
    """Random sets of known words, and the designs that choose among them and check the choice."""
    rng = np.random.default_rng([seed, Purpose.CURRICULUM])
    shuffled = rng.permutation(design.test)
    shuffled = shuffled[np.argsort(design.group[shuffled], kind="stable")]
    halves = [replace(design, test=np.sort(shuffled[start::2])) for start in (0, 1)]
    return np.sort([rng.choice(design.pool, size, replace=False) for _ in range(count)]), halves


def _knowing(half: Design, known: np.ndarray) -> Design:
    return replace(half.beside(known), pool=known)


def _score(
    system: System,
    matrices: Matrices,
    point: Point,
    sets: np.ndarray,
    halves: Sequence[Design],
    seed: int,
) -> np.ndarray:
    """By set, half and task. Anything tuned is tuned on the first half."""
    learner, scores = system.learner(matrices), []
    for known in sets:
        designs = [_knowing(half, known) for half in halves]
        tuned = learner.tuned(designs[0], point, [seed])
        scores.append(
            [scoring.run(tuned, scoring.pieces(d, point, [seed])).accuracy for d in designs]
        )
    return np.array(scores)


def _build(
    experiment: Experiment,
    point: Point,
    sets: np.ndarray,
    halves: list[Design],
    systems: list[System],
) -> list[xr.Dataset]:
    matrices = task("load-distances", load, experiment.stored(systems))
    words, seed = np.array(experiment.words, object)[sets], experiment.settings.seed

    def dataset(system: System) -> xr.Dataset:
        tasks = [
            task("score-curricula", _score, system, matrices, point, sets[part], halves, seed)
            for part in spans(len(sets), DRAWS_A_TASK)
        ]
        choosing, held_out = np.concatenate(compute("Trying curricula", tasks)).transpose(1, 2, 0)
        best = int(choosing.mean(axis=0).argmax())
        variables = {
            "accuracy": by_task([point], [choosing[:, best]]),
            "held_out_accuracy": by_task([point], [held_out[:, best]]),
            "random_accuracy": by_task([point], [held_out.mean(axis=1)]),
            "best_words": ("place", words[best]),
            "candidate_accuracy": by_task([point], [choosing], "candidate"),
            "candidate_held_out": by_task([point], [held_out], "candidate"),
        }
        return xr.Dataset(variables, {"candidate_words": (("candidate", "place"), words)})

    return list(map(dataset, systems))
