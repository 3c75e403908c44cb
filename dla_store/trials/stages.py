"""The `evaluate` stage."""

import xarray as xr

from dla_store.settings import Condition
from dla_store.store.workspace import Workspace
from dla_store.trials import graphs
from dla_store.trials.experiment import Experiment
from dla_store.trials.system import System


def evaluate(workspace: Workspace, settings: Condition) -> xr.Dataset:
    experiment = Experiment(workspace, settings)

    def curve(system: System) -> xr.Dataset:
        stored = experiment.stored([system])
        return graphs.curve(system, stored, experiment.design, experiment.points, settings.seed)

    return experiment.results("evaluate", lambda systems: list(map(curve, systems)))
