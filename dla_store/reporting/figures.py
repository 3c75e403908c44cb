"""The table of figures, in the report's order."""

from collections.abc import Callable

from dla_store.reporting import analyses, curves, layers, pictures, words
from dla_store.reporting.results import Results
from dla_store.reporting.style import Plot
from dla_store.summaries.numbers import MATCHING

# Each figure's title, how it is drawn, and the command that stores what it needs.
FIGURES: dict[str, tuple[str, Callable[[Results], Plot | None], str]] = {
    "learning_curve": ("The learning curve", curves.learning_curve, "evaluate"),
    "permutation_test": ("Against chance", analyses.permutation_test, "permute"),
    "components": (
        "Measures, features and learners",
        curves.components,
        "evaluate --measure dst,ort",
    ),
    "distance_matrices": ("The two kinds of distance", words.distance_matrices, "distances"),
    "categories_and_depths": ("By category and depth", analyses.categories_and_depths, "breakdown"),
    "predictors": ("What predicts a word's score", analyses.predictors, "breakdown --predictors"),
    "rivals": ("More rivals", curves.rivals, "evaluate --rivals 1,2,4,8"),
    "sweeps": ("Less data", curves.sweeps, "sweep"),
    "controls": ("Controls", analyses.controls, "evaluate --rivals-from same-category"),
    "matching": ("Matching: another protocol", curves.matching, "evaluate --algorithm matching"),
    "rank": ("Naming in an open vocabulary", analyses.rank, "rank"),
    "layers": ("Layer by layer", layers.layers, "evaluate --features NAME@all"),
    "alignment": ("Alignment", analyses.alignment, "align"),
    "agreement": ("Agreement with people", analyses.agreement, "agree"),
    "encodings": ("How photos are described", pictures.encodings, "ingest --images"),
    "example_trials": ("Example trials", pictures.example_trials, "distances"),
}


def draw(name: str, results: Results) -> Plot | None:
    """A figure that shows `matching` says what that is, wherever the figure is taken."""
    plot = FIGURES[name][1](results)
    if plot and "protocol" in plot.numbers and plot.numbers["protocol"].any():
        plot.figure.supxlabel(MATCHING, fontsize=8.5, color="#555555")
    return plot
