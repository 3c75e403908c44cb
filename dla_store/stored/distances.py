"""Stores the distances between words and between appearances."""

from functools import partial

from dla_store.core.analyses.distances import requested
from dla_store.core.study import Study
from dla_store.settings import Distances
from dla_store.store.workspace import Workspace
from dla_store.stored.features import appearance_bytes
from dla_store.stored.source import SavingSource


def store_distances(workspace: Workspace, settings: Distances) -> list[str]:
    """Returns the datasets' names."""
    study = Study()
    study.source = source = SavingSource(workspace)
    asked_measures, asked_features, extras = requested(study, settings)
    measures = [
        source.measure(own.name, settings.wordnet, settings.hit_counts) for own in asked_measures
    ]
    features = [source.feature(own.name) for own in asked_features]
    missing = [own for own in features if not workspace.has(own.recipe(own.labels, extras))]
    size = sum(appearance_bytes(len(own.labels), own.values.shape[1], extras) for own in missing)
    workspace.require_space("Storing the appearance distances", size)
    for measure in measures:
        workspace.ensure(measure.recipe, measure.dataset)
    for own in missing:
        workspace.ensure(own.recipe(own.labels, extras), partial(own.to_store, own.labels, extras))
    return [own.recipe(own.labels).name for own in features] + [own.recipe.name for own in measures]
