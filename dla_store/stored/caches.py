"""Datasets that an analysis can make again, and stores only to save time."""

from collections.abc import Callable

import xarray as xr

from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.workspace import Workspace


def cached(
    store: Store, recipe: Recipe, build: Callable[[], xr.Dataset], is_worth_storing: bool = True
) -> xr.Dataset | None:
    """The stored dataset. Only a command stores a missing one: a Study never writes."""
    if is_worth_storing and isinstance(store, Workspace):
        return store.ensure(recipe, build)
    return store.open(recipe.name) if store.has(recipe) else None
