"""Reads every file of a store, to find what is missing, damaged or out of date."""

import json

import numpy as np
import xarray as xr
import zarr
from dask.delayed import Delayed

from dla_store.core.run import compute, runner
from dla_store.core.tasks import spans, task
from dla_store.errors import InputError
from dla_store.store.index import METADATA, Node, members_of
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.shards import missing_files, shard_regions
from dla_store.store.workspace import Workspace

_FILES_A_TASK = 8

# A file within a dataset, and what is wrong with it.
Fault = tuple[str, str]


def verify(workspace: Workspace, *, repair: bool) -> xr.Dataset:
    """With `repair`, the faulty datasets are dropped, so that the next command makes them again."""
    faults = find_faults(workspace)
    if repair and faults:
        if not workspace.saves:
            raise InputError(f"{workspace.location} is read-only, so it cannot be repaired.")
        for name in {name for name, *_ in faults}:
            workspace.remove(name)
    columns = np.array(faults, object).reshape(-1, 3).T
    variables = zip(("dataset", "file", "problem"), columns, strict=True)
    counts = {"n_datasets": len(workspace.published.index.datasets), "repaired": repair}
    return xr.Dataset({name: ("fault", column) for name, column in variables}, attrs=counts)


def find_faults(store: Store) -> list[tuple[str, str, str]]:
    faults = [(name, "", "stale: made from what has since changed") for name in store.index.stale()]
    owners: list[str] = []
    tasks: list[Delayed] = []
    for name, node in store.index.datasets.items():
        folder, arrays = store.location / name, members_of(node)
        missing = missing_files(folder, arrays)
        faults += [(name, file, "missing") for file in missing]
        descriptions = {METADATA: node} | {f"{key}/{METADATA}": own for key, own in arrays.items()}
        descriptions = {file: own for file, own in descriptions.items() if file not in missing}
        own_tasks = [task("check-metadata", _check_metadata, folder, descriptions)]
        for key, array in arrays.items():
            regions = [
                item for item in shard_regions(array).items() if f"{key}/{item[0]}" not in missing
            ]
            parts = spans(len(regions), _FILES_A_TASK)
            own_tasks += [
                task("check-shards", _check_shards, folder, key, regions[p]) for p in parts
            ]
        owners, tasks = owners + [name] * len(own_tasks), tasks + own_tasks
    runner().require(store.location / METADATA)
    for name, found in zip(owners, compute("Verifying", tasks), strict=True):
        faults += [(name, file, problem) for file, problem in found]
    return sorted(faults)


def _check_metadata(folder: Location, expected: dict[str, Node]) -> list[Fault]:
    faults = []
    for file, node in expected.items():
        try:
            # Compared as text, in which NaN equals itself.
            found = json.loads((folder / file).read())
            if json.dumps(found, sort_keys=True) != json.dumps(node, sort_keys=True):
                faults.append((file, "damaged: it differs from the store's index"))
        except FileNotFoundError:
            faults.append((file, "missing"))
        except ValueError:
            faults.append((file, "damaged: it is not JSON"))
    return faults


def _check_shards(
    folder: Location, key: str, regions: list[tuple[str, tuple[slice, ...]]]
) -> list[Fault]:
    faults = []
    for file, region in regions:
        try:
            if not (folder / key / file).size():  # Zarr would take an empty shard for fill values
                raise ValueError("it is empty")
            zarr.open_array((folder / key).for_zarr(), mode="r", zarr_format=3)[region]
        except Exception as error:  # noqa: BLE001 - each codec fails in its own way
            faults.append((f"{key}/{file}", f"damaged: {str(error).partition('. ')[0]}"))
    return faults
