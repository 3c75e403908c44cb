"""A study's word distances and appearance distances, as lazy datasets."""

import xarray as xr

from dla_store.core.condition import parts_of
from dla_store.core.features import Feature
from dla_store.core.measures import Measure
from dla_store.core.study import Study
from dla_store.settings import Distances


def requested(
    study: Study, settings: Distances
) -> tuple[list[Measure], list[Feature], tuple[str, ...]]:
    """The measures and features, and the features' optional variables."""
    features = parts_of(study.feature_names(settings.features or study.features))
    measures = parts_of(study.measure_names(settings.measure)) or ([] if features else ["dst"])
    return (
        [study.measure(name, settings.wordnet, settings.hit_counts) for name in measures],
        list(map(study.feature, features)),
        ("nearest", "cube") if settings.full_cube else ("nearest",),
    )


def distances(study: Study, settings: Distances) -> xr.DataTree:
    measures, features, extras = requested(study, settings)
    datasets = {
        f"appearance/{own.name}": own.dataset(study.covered([own]), extras) for own in features
    }
    for own in measures:
        words = study.covered([own])
        datasets[f"word_distance/{own.name}"] = own.matrix(words).dataset(words)
    return xr.DataTree.from_dict(datasets)
