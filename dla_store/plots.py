"""The report's figures, each drawn from what a store holds, as a matplotlib figure."""

from collections.abc import Callable

from matplotlib.figure import Figure

from dla_store.api import Where
from dla_store.errors import InputError
from dla_store.reporting.figures import FIGURES
from dla_store.reporting.held import Held
from dla_store.store.location import Location
from dla_store.store.reader import Store


def _plotter(name: str) -> Callable[[Where], Figure]:
    title, draw, command = FIGURES[name]

    def plot(store: Where) -> Figure:
        location = Location.of(store)
        if (drawn := draw(Held(Store(location)))) is None:
            raise InputError(f"{location} holds nothing for {name}. Run `dla-store {command}`.")
        return drawn.figure

    plot.__name__, plot.__doc__ = name, f"{title}, once `dla-store {command}` has been run."
    return plot


learning_curve = _plotter("learning_curve")
encodings = _plotter("encodings")
example_trials = _plotter("example_trials")
permutation_test = _plotter("permutation_test")
categories_and_depths = _plotter("categories_and_depths")
predictors = _plotter("predictors")
components = _plotter("components")
rivals = _plotter("rivals")
sweeps = _plotter("sweeps")
controls = _plotter("controls")
alignment = _plotter("alignment")
