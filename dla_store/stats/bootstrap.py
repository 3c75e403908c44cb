"""The `bootstrap` stage."""

import itertools
import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from dla_store.errors import InputError
from dla_store.settings import Bootstrap
from dla_store.stats import inference
from dla_store.stats.resampler import Resampler
from dla_store.stats.statistic import Accuracy
from dla_store.store.schema import SYSTEM
from dla_store.store.workspace import Workspace
from dla_store.trials.experiment import Experiment
from dla_store.trials.layout import by_task, counted, on_grid
from dla_store.trials.system import System

log = logging.getLogger(__name__)

FEWEST_TO_RESAMPLE = 8


def bootstrap(
    workspace: Workspace, settings: Bootstrap, among: Sequence[str] | None = None
) -> xr.Dataset:
    experiment = Experiment(workspace, settings, among)
    if "words" in settings.resample:
        require_enough_words(int(experiment.is_sampled.sum()))
    more = {"replicates": settings.replicates, "resample": sorted(settings.resample)}
    result = experiment.results("bootstrap", partial(_build, experiment, settings), more)
    explain_degenerate(int(result["degenerate"].max()), settings.replicates)
    return result.merge(differences(result, SYSTEM), combine_attrs="override")


def require_enough_words(count: int) -> None:
    if count < FEWEST_TO_RESAMPLE:
        raise InputError(
            f"{count} words are too few to resample: most replicates would hold too few distinct "
            f"ones for a trial. Use at least {FEWEST_TO_RESAMPLE}, or in `bootstrap` give "
            "--resample images,trials."
        )


def explain_degenerate(count: int, total: int) -> None:
    if total - count < 2:
        raise InputError(
            f"{count} of {total} replicates held too few distinct words to be scored, which leaves "
            "no interval. Use more words or replicates, or fewer rivals."
        )
    if count:
        log.warning(
            "%d of %d replicates held too few distinct words to be scored. They are stored as "
            "NaN, and left out of the intervals.",
            count,
            total,
        )


def _build(experiment: Experiment, settings: Bootstrap, systems: list[System]) -> list[xr.Dataset]:
    points = experiment.points
    resampler = Resampler(experiment, systems, Accuracy(systems, experiment.design, points))

    def dataset(estimate: np.ndarray, replicates: np.ndarray) -> xr.Dataset:
        low, high = inference.interval(estimate, replicates)
        return counted(experiment.design, points).assign(
            accuracy=by_task(points, estimate),
            low=by_task(points, low),
            high=by_task(points, high),
            replicate_mean=by_task(points, inference.mean(replicates)),
            replicates=by_task(points, replicates, "replicate"),
            degenerate=on_grid(points, settings.replicates - inference.usable(replicates[:, 0])),
        )

    estimates = resampler.estimate()
    return list(
        map(dataset, estimates, resampler.replicates(settings.replicates, settings.resample))
    )


def differences(result: xr.Dataset, dimensions: Sequence[str]) -> xr.Dataset:
    """The first less the second of every two conditions, which share their words and draws."""
    labels = list(itertools.product(*(result[name].values for name in dimensions)))
    if len(labels) < 2:
        return xr.Dataset()
    first, second = np.triu_indices(len(labels), 1)
    like = result["accuracy"].isel(dict.fromkeys(dimensions, 0), drop=True)
    estimates, replicates = (
        result[name]
        .transpose(*dimensions, *like.dims, ...)
        .values.reshape(len(labels), *like.shape, -1)
        for name in ("accuracy", "replicates")
    )
    estimate = (estimates[first] - estimates[second])[..., 0]
    low, high = inference.interval(estimate, replicates[first] - replicates[second], (-1, 1))
    values = {"difference": estimate, "difference_low": low, "difference_high": high}
    sides = {
        f"{side}_{name}": ("pair", np.array(labels, object)[chosen, axis])
        for side, chosen in (("first", first), ("second", second))
        for axis, name in enumerate(dimensions)
    }
    variables = {name: (("pair", *like.dims), array) for name, array in values.items()}
    return xr.Dataset(variables, {**sides, **like.coords})
