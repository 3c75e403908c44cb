"""The tasks that run an experiment's trials on the study as it is."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed

from dla_store.core import scoring
from dla_store.core.condition import Condition
from dla_store.core.experiment import Experiment
from dla_store.core.learners.base import Learner
from dla_store.core.learners.neighbours import Proxy
from dla_store.core.tasks import spans, task
from dla_store.core.trials.design import Point

_BATCHES_A_TASK, _MOST_TASKS_A_POINT = 16, 64

# Does something with a learner, its tuning and some batches of trials.
Job = Callable[[Learner, Any, Sequence[scoring.Batch]], Any]


class PointTasks(NamedTuple):
    condition: Condition
    point: Point
    tuning: Delayed
    parts: list[Delayed]


def point_tasks(
    experiment: Experiment, conditions: Sequence[Condition], job: Job
) -> Iterator[PointTasks]:
    """For each condition and point, a task that tunes the learner and tasks that do the job."""
    arrays, design = experiment.arrays_for(conditions), experiment.design
    seed = [experiment.settings.seed]
    for condition in conditions:
        learner = task("prepare-learner", condition.learner, arrays)
        for point in experiment.points(condition):
            # Only the tuning is passed on, or a worker would be sent a learner's arrays each time.
            tuning = task("tune-learner", condition.kind.tune, learner, design, point, seed)
            work = scoring.batches(condition.kind, design, point, seed)
            is_long = point.is_exact or point.trials_a_set > 1 or condition.function
            # Categories can cut the pairs of a large study into thousands of small batches.
            size = -(-len(work) // _MOST_TASKS_A_POINT) if is_long else _BATCHES_A_TASK
            parts = [
                task("run-trials", job, learner, tuning, work[own])
                for own in spans(len(work), size)
            ]
            yield PointTasks(condition, point, tuning, parts)


def word_scores(
    experiment: Experiment, conditions: Sequence[Condition]
) -> tuple[np.ndarray, dict[Condition, list[np.ndarray]]]:
    """What `statistics.Scores` measures, and the k of PROXY and FOIL by point, task and fold."""
    every = list(point_tasks(experiment, conditions, _scores))
    tuned = [own for own in every if issubclass(own.condition.kind, Proxy)]
    tasks = [*(part for own in every for part in own.parts), *(own.tuning for own in tuned)]
    done = iter(experiment.compute("Running trials", tasks))
    scores = np.array([sum(next(done) for _ in own.parts) for own in every])
    ks: dict[Condition, list[np.ndarray]] = {}
    for own in tuned:
        ks.setdefault(own.condition, []).append(next(done))
    return scores.reshape(len(conditions), -1, *scores.shape[1:]), ks


def _scores(learner: Learner, tuning: Any, work: Sequence[scoring.Batch]) -> np.ndarray:
    return scoring.run(learner.using(tuning), work).stacked()
