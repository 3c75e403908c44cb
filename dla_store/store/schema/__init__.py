"""The one table of what a store holds. It checks datasets, and writes the catalogs and docs."""

from fnmatch import fnmatchcase

import numpy as np
import xarray as xr

from dla_store.settings import AMOUNTS
from dla_store.store.schema import photos, results, text
from dla_store.store.schema.kinds import Group, Variable

FORMAT_VERSION = 2
RESULTS, SUPERSEDED = "results/", "superseded/"
_CACHES = ("word_distance/", "appearance/", "taxonomy")

# Any dataset may record these.
REMARKS = {
    "left_out": Variable("omission", "str", "A word or file that was left out", optional=True),
    "left_out_reason": Variable("omission", "str", "Why it was left out", optional=True),
    "noted": Variable(
        "note", "str", "A word or file that was kept but deserves a look", optional=True
    ),
    "noted_reason": Variable("note", "str", "Why it deserves a look", optional=True),
}

SCHEMA = text.DATASETS | photos.DATASETS | results.DATASETS


def is_cache(name: str) -> bool:
    """Whether the dataset is one that an analysis makes again whenever it is missing."""
    return name.startswith(_CACHES)


def is_ingested(name: str) -> bool:
    return not name.startswith((*_CACHES, RESULTS, SUPERSEDED))


def group_of(name: str) -> Group:
    """The row of the schema that a dataset's name falls under."""
    name = name.replace(SUPERSEDED, RESULTS)
    return next(group for pattern, group in SCHEMA.items() if fnmatchcase(name, pattern))


def variables_of(name: str) -> dict[str, Variable]:
    of_results = results.USED_WORDS if name.startswith((RESULTS, SUPERSEDED)) else {}
    return {**group_of(name).variables, **of_results, **REMARKS}


def check(name: str, dataset: xr.Dataset) -> None:
    """Raise TypeError unless the dataset is what the schema says."""
    declared = variables_of(name)
    required = {key for key, variable in declared.items() if not variable.optional}
    if not required <= set(dataset.data_vars) <= set(declared):
        raise TypeError(f"{name} holds {list(dataset.data_vars)}, not {list(declared)}")
    for key, array in dataset.data_vars.items():
        expected = declared[str(key)]
        dimensions = ("amount" if name in AMOUNTS else str(name) for name in array.dims)
        found = (" ".join(dimensions), type_name(array.dtype))
        if found != (expected.dimensions, expected.dtype):
            raise TypeError(f"{name}/{key} is {found}, not {expected}")


def type_name(dtype: np.dtype) -> str:
    """Every kind of string is stored with variable length, so that no later save cuts it."""
    return "str" if dtype.kind in "OUT" else dtype.name
