"""The learning curve, and the trials behind it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dla_store.core import OTHER_PROTOCOL, scoring
from dla_store.core.condition import Condition
from dla_store.core.experiment import Experiment
from dla_store.core.learners.base import Learner
from dla_store.core.resampling.statistics import accuracy_of
from dla_store.core.run import compute
from dla_store.core.running_trials import point_tasks, word_scores
from dla_store.core.study import Study
from dla_store.core.trials import kernels, layout
from dla_store.core.trials.design import TASKS
from dla_store.core.trials.layout import by_task
from dla_store.errors import InputError
from dla_store.settings import TrialSettings

MOST_ROWS = 30_000_000


def evaluate(study: Study, settings: TrialSettings) -> xr.Dataset:
    experiment = Experiment(study, settings)
    return experiment.results("evaluate", partial(_curves, experiment))


def _curves(experiment: Experiment, conditions: list[Condition]) -> Iterator[xr.Dataset]:
    scores, ks = word_scores(experiment, conditions)
    for condition, own in zip(conditions, scores, strict=True):
        points = experiment.points(condition)
        variables = {"accuracy": by_task(points, accuracy_of(own))}
        if condition in ks:
            variables["k"] = by_task(points, np.median(ks[condition], axis=-1))
            variables["fold_k"] = by_task(points, ks[condition], "fold")
        yield layout.result(experiment.design, points, variables)


def trial_table(study: Study, settings: TrialSettings) -> pd.DataFrame:
    experiment = Experiment(study, settings)
    points = [point for condition in experiment.all for point in experiment.points(condition)]
    if (size := len(TASKS) * sum(map(experiment.design.n_trials, points))) > MOST_ROWS:
        raise InputError(
            f"The trial table would have {size:,} rows, and the limit is {MOST_ROWS:,}. Ask for "
            "fewer --trials, --known, conditions or --test-words."
        )
    work = list(point_tasks(experiment, experiment.all, _rows))
    done = iter(compute("Running trials", [part for *_, parts in work for part in parts]))
    tables = []
    for condition, point, _, parts in work:
        own = pd.concat([next(done) for _ in parts], ignore_index=True)
        own.insert(3, "known", point.known)
        if condition.kind.uses_unpaired:
            own["protocol"] = OTHER_PROTOCOL
        tables.append(
            own.assign(trial=own.groupby("task").cumcount(), **condition.names, rivals=point.rivals)
        )
    table = pd.concat(tables, ignore_index=True)
    words = np.array(experiment.words, object)
    columns = study.columns(
        experiment.words, settings.wordnet, with_taxonomy="category" in experiment.columns
    )
    columns = columns.rename(columns={name: f"word_{name}" for name in table})
    facts = columns.iloc[table["word"]].reset_index(drop=True)
    named = {key: words[table[key]] for key in ("word", "rival")}
    return table.assign(task=np.array(TASKS, object)[table["task"]], **named).join(facts)


def _rows(learner: Learner, tuning: Any, work: Sequence[scoring.Batch]) -> pd.DataFrame:
    """With several rivals, a row names the one that scored best."""
    tables = []
    for candidates, scores in (batch.scored(learner.using(tuning)) for batch in work):
        followed, trials = kernels.followed(scores), np.arange(len(candidates))
        columns = {
            "task": np.arange(len(TASKS))[:, None],
            "word": candidates[:, 0],
            "rival": candidates[trials, 1 + followed[:, 1:].argmax(axis=1)],
            "margin": followed[:, 0] - followed[:, 1:].max(axis=1),
            "correct": kernels.credit(scores),
        }
        shape = (len(TASKS), len(trials))
        tables.append(
            pd.DataFrame({k: np.broadcast_to(v, shape).T.ravel() for k, v in columns.items()})
        )
    return pd.concat(tables)
