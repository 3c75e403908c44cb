"""Tests accuracies against words and appearances that are paired at random."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xarray as xr

from dla_store.core.condition import CONDITION, Condition
from dla_store.core.experiment import Experiment
from dla_store.core.resampling import inference
from dla_store.core.resampling.resampler import PERMUTATIONS, Resampler, default_count
from dla_store.core.resampling.statistics import Accuracy, accuracy_of
from dla_store.core.running_trials import word_scores
from dla_store.core.study import Study
from dla_store.core.trials import layout
from dla_store.core.trials.kernels import TIE
from dla_store.core.trials.layout import by_task
from dla_store.settings import Permute


def permute(study: Study, settings: Permute) -> xr.Dataset:
    experiment = Experiment(study, settings)
    count = default_count(settings.permutations, PERMUTATIONS, experiment)
    groups = experiment.categories if settings.within else None
    more = {"permutations": count, "within": settings.within}
    if groups is not None:
        more["category_digest"] = groups.tolist()
    result = experiment.results("permute", partial(_build, experiment, count, groups), more)
    if len(experiment.all) > 1:
        result["p_corrected"] = allowing_for_choice(result)
    return result


def allowing_for_choice(result: xr.Dataset) -> xr.DataArray:
    """Each condition's p-value against the best of all the conditions in each shuffle."""
    best, tested = result["null"].fillna(-1).max(CONDITION), result["tested_accuracy"]
    p_values = (1 + (best >= tested - TIE).sum("permutation")) / (1 + result.sizes["permutation"])
    return p_values.where(tested.notnull()).transpose(*tested.dims)


def _build(
    experiment: Experiment, count: int, groups: np.ndarray | None, conditions: list[Condition]
) -> Iterator[xr.Dataset]:
    every = list(map(experiment.points, conditions))
    estimates = accuracy_of(word_scores(experiment, conditions)[0])
    sampler = Resampler(experiment, conditions, Accuracy(conditions, experiment.design, every))
    for points, estimate, tested, null in zip(
        every, estimates, *sampler.null(count, groups), strict=True
    ):
        values = {
            "accuracy": estimate,
            "tested_accuracy": tested,
            "null_mean": inference.mean(null),
            "null_sd": inference.deviation(null),
            "p_value": inference.p_value(tested, null),
        }
        variables = {name: by_task(points, array) for name, array in values.items()}
        yield layout.result(
            experiment.design, points, variables | {"null": by_task(points, null, "permutation")}
        )
