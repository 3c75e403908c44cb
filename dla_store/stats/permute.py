"""The `permute` stage."""

from functools import partial

import numpy as np
import xarray as xr

from dla_store.settings import Permute
from dla_store.stats import inference
from dla_store.stats.resampler import Resampler
from dla_store.stats.statistic import Accuracy
from dla_store.store.recipe import digest
from dla_store.store.workspace import Workspace
from dla_store.trials.experiment import Experiment
from dla_store.trials.layout import by_task, counted
from dla_store.trials.system import System


def permute(workspace: Workspace, settings: Permute) -> xr.Dataset:
    experiment = Experiment(workspace, settings)
    more, groups = settings.pick("permutations", "within"), None
    if settings.within:
        groups = experiment.categories
        more["category_digest"] = digest(groups.tolist())
    return experiment.results("permute", partial(_build, experiment, settings, groups), more)


def _build(
    experiment: Experiment, settings: Permute, groups: np.ndarray | None, systems: list[System]
) -> list[xr.Dataset]:
    points = experiment.points
    resampler = Resampler(experiment, systems, Accuracy(systems, experiment.design, points))

    def dataset(estimate: np.ndarray, null: np.ndarray) -> xr.Dataset:
        return counted(experiment.design, points).assign(
            accuracy=by_task(points, estimate),
            null_mean=by_task(points, inference.mean(null)),
            null_sd=by_task(points, inference.deviation(null)),
            p_value=by_task(points, inference.p_value(estimate, null)),
            null=by_task(points, null, "permutation"),
        )

    return list(map(dataset, resampler.estimate(), resampler.null(settings.permutations, groups)))
