"""Intervals for accuracies, and for their paired differences."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import xarray as xr

from dla_store.core.condition import CONDITION, Condition
from dla_store.core.experiment import Experiment
from dla_store.core.resampling import inference, paper_bootstrap, resampler
from dla_store.core.resampling.resampler import Resampler
from dla_store.core.resampling.statistics import Accuracy, accuracy_of
from dla_store.core.running_trials import word_scores
from dla_store.core.study import Study
from dla_store.core.trials import layout
from dla_store.core.trials.layout import by_task, on_grid
from dla_store.settings import Bootstrap


def bootstrap(study: Study, settings: Bootstrap) -> xr.Dataset:
    experiment = Experiment(study, settings)
    are_halves = settings.resample == ("halves",)
    usual = resampler.SPLITS if are_halves else resampler.REPLICATES
    count = resampler.default_count(settings.replicates, usual, experiment)
    more = {"replicates": count, "resample": sorted(settings.resample)}
    result = experiment.results(
        "bootstrap", partial(_build, experiment, count, settings.resample), more
    )
    resampler.explain_degenerate(int(result["degenerate"].max()), count)
    result.attrs["resample"] = ",".join(settings.resample)
    return result.merge(differences(result, CONDITION), combine_attrs="override")


def _build(
    experiment: Experiment, count: int, what: Sequence[str], conditions: list[Condition]
) -> Iterator[xr.Dataset]:
    every = list(map(experiment.points, conditions))
    estimates = accuracy_of(word_scores(experiment, conditions)[0])
    sampler = Resampler(experiment, conditions, Accuracy(conditions, experiment.design, every))
    are_halves = "halves" in what
    draws = (
        sampler.halves(count) if are_halves else paper_bootstrap.replicates(sampler, count, what)
    )
    for points, estimate, own in zip(every, estimates, draws, strict=True):
        replicates = inference.from_halves(estimate, own) if are_halves else own
        error = inference.standard_error(estimate, replicates, are_halves=are_halves)
        low, high = inference.interval(estimate, error)
        variables = {
            "accuracy": by_task(points, estimate),
            "low": by_task(points, low),
            "high": by_task(points, high),
            "replicate_mean": by_task(points, inference.mean(own.reshape(*estimate.shape, -1))),
            "replicates": by_task(points, replicates, "replicate"),
            "degenerate": on_grid(points, count - inference.usable(replicates[:, 0])),
        }
        yield layout.result(experiment.design, points, variables)


def differences(
    result: xr.Dataset, dimensions: Sequence[str], value: str = "accuracy"
) -> xr.Dataset:
    """The first less the second of every two conditions, which share their words and draws."""
    labels = list(itertools.product(*(result[name].values for name in dimensions)))
    if len(labels) < 2:
        return xr.Dataset()
    first, second = np.triu_indices(len(labels), 1)
    like = result[value].isel(dict.fromkeys(dimensions, 0), drop=True)
    estimates, replicates = (
        result[name]
        .transpose(*dimensions, *like.dims, ...)
        .values.reshape(len(labels), *like.shape, -1)
        for name in (value, "replicates")
    )
    estimate = (estimates[first] - estimates[second])[..., 0]
    gaps = replicates[first] - replicates[second]
    are_halves = result.attrs.get("resample", "halves") == "halves"
    reach = 1 if value == "accuracy" else 2
    error = inference.standard_error(estimate, gaps, are_halves=are_halves)
    low, high = inference.interval(estimate, error, (-reach, reach))
    values = {"difference": estimate, "difference_low": low, "difference_high": high}
    sides = {
        f"{side}_{name}": ("pair", np.array(labels, object)[chosen, axis])
        for side, chosen in (("first", first), ("second", second))
        for axis, name in enumerate(dimensions)
    }
    variables = {name: (("pair", *like.dims), array) for name, array in values.items()}
    return xr.Dataset(variables, {**sides, **like.coords})
