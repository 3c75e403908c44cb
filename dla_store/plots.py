"""The report's figures, as matplotlib figures. Each takes a store's path, or a result."""

import os
from collections.abc import Callable

import xarray as xr
from matplotlib.figure import Figure

from dla_store.api import Where
from dla_store.errors import InputError
from dla_store.reporting.figures import FIGURES, draw
from dla_store.reporting.results import Results
from dla_store.store.location import Location
from dla_store.store.reader import Store

_OF_STORES = ("distance_matrices", "encodings", "example_trials")


def _plotter(name: str) -> Callable[[Where | xr.Dataset | xr.DataTree], Figure]:
    title, _, command = FIGURES[name]

    def plot(store: Where | xr.Dataset | xr.DataTree) -> Figure:
        if isinstance(store, xr.Dataset | xr.DataTree):
            if name in _OF_STORES:
                raise InputError(f"{name} draws a store's own distances or photos. Give its path.")
            source, results = "This result", Results.given(store)
        elif isinstance(store, str | os.PathLike):
            source, results = str(Location.of(store)), Results.saved(Store(Location.of(store)))
        else:
            raise InputError(f"Give a store's path or a result, not a {type(store).__name__}.")
        if (drawn := draw(name, results)) is None:
            raise InputError(f"{source} holds nothing for {name}. Run `dla-store {command}`.")
        return drawn.figure

    plot.__name__, plot.__doc__ = name, f"{title}, once `dla-store {command}` has been run."
    return plot


learning_curve = _plotter("learning_curve")
permutation_test = _plotter("permutation_test")
components = _plotter("components")
distance_matrices = _plotter("distance_matrices")
categories_and_depths = _plotter("categories_and_depths")
predictors = _plotter("predictors")
rivals = _plotter("rivals")
sweeps = _plotter("sweeps")
controls = _plotter("controls")
matching = _plotter("matching")
rank = _plotter("rank")
layers = _plotter("layers")
alignment = _plotter("alignment")
agreement = _plotter("agreement")
encodings = _plotter("encodings")
example_trials = _plotter("example_trials")
