"""The `evaluate` stage."""

import xarray as xr

from dla_store.settings import Condition
from dla_store.store.workspace import Workspace
from dla_store.trials import graphs
from dla_store.trials.algorithms import algorithm_named
from dla_store.trials.experiment import Experiment, System


def evaluate(workspace: Workspace, settings: Condition) -> xr.Dataset:
    experiment = Experiment(workspace, settings)
    return experiment.results("evaluate", lambda system: curve(experiment, system))


def curve(experiment: Experiment, system: System) -> xr.Dataset:
    algorithm, study = algorithm_named(system.algorithm), experiment.study_for(system)
    return graphs.curve(
        algorithm, study, experiment.design, experiment.points, experiment.settings.seed
    )
