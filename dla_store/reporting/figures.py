"""The table of figures, in the report's order."""

from collections.abc import Callable

from dla_store.reporting import analyses, curves, pictures
from dla_store.reporting.held import Held
from dla_store.reporting.style import Plot

# Each figure's title, how it is drawn, and the command that stores what it needs.
FIGURES: dict[str, tuple[str, Callable[[Held], Plot | None], str]] = {
    "learning_curve": ("The learning curve", curves.learning_curve, "evaluate"),
    "encodings": ("How photos are described", pictures.encodings, "ingest --images"),
    "example_trials": ("Example trials", pictures.example_trials, "evaluate"),
    "permutation_test": ("Against chance", analyses.permutation_test, "permute"),
    "categories_and_depths": ("By category and depth", analyses.categories_and_depths, "breakdown"),
    "predictors": ("What predicts a word's score", analyses.predictors, "breakdown --predictors"),
    "components": (
        "Measures, features and algorithms",
        curves.components,
        "evaluate --measure dst,ort",
    ),
    "rivals": ("More rivals", curves.rivals, "evaluate --rivals 1,2,4,8"),
    "sweeps": ("Less data", curves.sweeps, "sweep"),
    "controls": ("Controls", analyses.controls, "evaluate --rivals-from same-category"),
    "alignment": ("Alignment", analyses.alignment, "align"),
}
