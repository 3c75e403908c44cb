"""Brings word distances and appearance distances up to date."""

from itertools import compress

import xarray as xr

from dla_store.distance import graphs
from dla_store.distance.measures import measure_named
from dla_store.distance.photos import PhotoSets
from dla_store.errors import InputError, suggestion
from dla_store.ingestion.features.base import values_of
from dla_store.ingestion.tables.word_list import words_of
from dla_store.settings import Distances, Measures
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import remark_variables, summarise
from dla_store.store.workspace import Workspace


def distances(workspace: Workspace, settings: Distances) -> list[str]:
    """Store what is asked for or, by default, what there are inputs for. Return the names."""
    wants_words = "measure" in settings.model_fields_set or "coals" in workspace
    measures = settings.measure if wants_words else ()
    features = parts_of(settings.features) or list(stored_features(workspace))
    if not (measures or features):
        workspace.attributes("coals")
    recipes = [appearance_recipe(workspace, name, settings.full_cube) for name in features]
    recipes += [word_distance_recipe(workspace, name, settings) for name in measures]
    size = sum(_size(workspace, r) for r in recipes[: len(features)] if not workspace.has(r))
    workspace.require_space("Storing the appearance distances", size)
    for name in measures:
        word_distance(workspace, name, settings)
    for name in features:
        appearance(workspace, name, full_cube=settings.full_cube)
    return [recipe.name for recipe in recipes]


def parts_of(combinations: tuple[str, ...]) -> list[str]:
    """The distinct features in values such as `colour+texton`."""
    return list(dict.fromkeys(p.strip() for combined in combinations for p in combined.split("+")))


def stored_features(store: Store) -> dict[str, str]:
    """The dataset of each feature."""
    parents = ("histograms", "embeddings")
    return {name: f"{parent}/{name}" for parent in parents for name in store.members(parent)}


def feature_dataset(store: Store, name: str) -> str:
    store.attributes("images")
    if name not in (stored := stored_features(store)):
        raise InputError(
            f"{store.location} has no feature {name!r}, only {', '.join(stored)}."
            f"{suggestion(name, stored) or ' `dla-store ingest` adds features.'}"
        )
    return stored[name]


def photo_sets(store: Store, feature: str) -> PhotoSets:
    counts = store.open("images")["n_images"].values
    values = values_of(store.open(feature_dataset(store, feature)))
    return PhotoSets(values.variable, counts, int(counts.min()))


def word_distance_recipe(store: Store, name: str, settings: Measures) -> Recipe:
    measure, dataset = measure_named(store, name), f"word_distance/{name}"
    stored = store.attributes(dataset)["settings"] if dataset in store else {}
    resources = measure.resources(store, settings, stored)
    return Recipe(dataset, resources, store.fingerprints(*measure.inputs, "words"))


def word_distance(workspace: Workspace, name: str, settings: Measures) -> xr.Dataset:
    def build() -> xr.Dataset:
        measure = measure_named(workspace, name)
        measured = measure.measure(workspace, words_of(workspace.open("words")), settings)
        if not measured.words:
            reasons = "; ".join(summarise(measured.left_out))
            raise InputError(f"The measure {name} covers none of the words. {reasons}")
        dataset = graphs.word_distance(name, measured.words, measured.distances)
        return dataset.assign(remark_variables(measured.left_out)).assign_attrs(title=measure.title)

    return workspace.ensure(word_distance_recipe(workspace, name, settings), build)


def appearance_recipe(store: Store, feature: str, full_cube: bool = False) -> Recipe:
    inputs = store.fingerprints("images", feature_dataset(store, feature))
    return Recipe(f"appearance/{feature}", inputs=inputs, extras=("cube",) if full_cube else ())


def appearance(workspace: Workspace, feature: str, *, full_cube: bool = False) -> xr.Dataset:
    recipe = appearance_recipe(workspace, feature, full_cube)

    def build() -> xr.Dataset:
        workspace.require_space(f"Storing {recipe.name}", _size(workspace, recipe))
        sets, words = photo_sets(workspace, feature), words_of(workspace.open("images"))
        dataset = graphs.appearance(feature, words, sets, with_cube=full_cube)
        is_smallest = sets.counts == sets.smallest
        reason = f"the fewest photos, so every word is compared as a set of {sets.smallest}"
        noted = [] if is_smallest.all() else [(w, reason) for w in compress(words, is_smallest)]
        dataset = dataset.assign(remark_variables(noted=noted)).assign_attrs(set_size=sets.smallest)
        # What cannot be saved is held in memory, where only the matrices belong.
        return (
            dataset if workspace.saves else dataset.drop_vars(["nearest", "cube"], errors="ignore")
        )

    return workspace.ensure(recipe, build)


def appearance_bytes(n_words: float, n_slots: float, with_cube: bool) -> float:
    return 4 * n_words**2 * (2 + n_slots + n_slots**2 * with_cube)


def _size(store: Store, recipe: Recipe) -> float:
    n_words, n_slots = store.open("images")["file"].shape
    return appearance_bytes(n_words, n_slots, "cube" in recipe.extras)
