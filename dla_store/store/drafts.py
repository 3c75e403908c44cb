"""Drafts: finished datasets that wait for a commit, in `.work` or in memory."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr
from dask.task_spec import Task, TaskRef

from dla_store.core.run import loaded, merged_graph, runner
from dla_store.store import chunks, schema
from dla_store.store.index import METADATA, Node, as_read, group_node, members_of
from dla_store.store.location import Location

WORK, STAGED = ".work", "commit."


@dataclass(frozen=True)
class Draft:
    node: Node
    # Its folder within the store, which for a draft in memory is not there until the commit.
    folder: str
    files: dict[str, bytes] | None = None


def new_folder() -> str:
    """A folder of `.work` that no other command uses."""
    return f"{WORK}/{STAGED}{uuid4().hex}"


def in_memory(name: str, dataset: xr.Dataset, attributes: Mapping[str, Any]) -> Draft:
    dataset = loaded(f"Computing {name}", dataset)
    node = _node(name, dataset, attributes)
    return Draft(node, new_folder(), _ready_files(dataset, members_of(node)))


def written(
    store: Location, folder: str, name: str, dataset: xr.Dataset, attributes: Mapping[str, Any]
) -> Draft:
    """Write a lazy dataset, a task to a block, skipping the blocks that are already there."""
    node, place = _node(name, dataset, attributes), store / folder
    arrays, present = members_of(node), _present(place)
    place.make_folders_for([METADATA, *chunks.files_of(node)])
    place.write_files(_ready_files(dataset, arrays))
    lazy, run_id = [], uuid4().hex
    writes: dict[Any, Task] = {}
    for key, array in arrays.items():
        variable = dataset.variables[key]
        if variable.chunks is None:
            continue
        shape = chunks.block_shape(variable)
        lazy.append(data := variable.data.rechunk(shape))
        for index in np.ndindex(data.numblocks):
            region = tuple(
                slice(i * size, min((i + 1) * size, length))
                for i, size, length in zip(index, shape, data.shape, strict=True)
            )
            if any(f"{key}/{file}" not in present for file in chunks.file_regions(array, region)):
                call = (f"write-{key.replace('_', '-')}-{run_id}", *index)
                block = TaskRef((data.name, *index))
                writes[call] = Task(call, _write_block, place / key, array, region, block)
    runner().run(f"Writing {name}", {**merged_graph(lazy), **writes}, list(writes))
    if missing := missing_files(place, node):
        raise FileNotFoundError(f"{place / missing[0]} was written but is not there")
    (place / METADATA).write_json(node)  # last, to mark the draft as finished
    return Draft(node, folder)


def finished(store: Location, folder: str) -> Draft | None:
    """The draft that an interrupted command left in this folder, if it is whole."""
    node = (store / folder / METADATA).read_json()
    return (
        Draft(as_read(node), folder) if node and not missing_files(store / folder, node) else None
    )


def missing_files(folder: Location, node: Node) -> list[str]:
    """The chunk files that a dataset's folder should have and lacks."""
    present = _present(folder)
    return [file for file in chunks.files_of(node) if file not in present]


def _present(folder: Location) -> set[str]:
    return {file for file, size in folder.files().items() if size}


def _node(name: str, dataset: xr.Dataset, attributes: Mapping[str, Any]) -> Node:
    declared, arrays = schema.variables_of(name), {}
    for key, variable in dataset.variables.items():
        # xarray tells the other coordinates by their names. One may have to name itself.
        coordinates = [str(c) for c in dataset[key].coords if c not in dataset.dims]
        arrays[str(key)] = chunks.describe(variable, declared.get(str(key)), coordinates)
    named = {
        n for array in arrays.values() for n in array["attributes"].get("coordinates", "").split()
    }
    if others := [str(c) for c in dataset.coords if c not in dataset.dims and c not in named]:
        attributes = {**attributes, "coordinates": " ".join(others)}
    return json.loads(json.dumps(group_node(attributes, arrays)))


def _ready_files(dataset: xr.Dataset, arrays: Mapping[str, Node]) -> dict[str, bytes]:
    """The chunk files of the arrays that need no computing."""
    files: dict[str, bytes] = {}
    for key, array in arrays.items():
        if (variable := dataset.variables[key]).chunks is None:
            encoded = chunks.encode(array, (slice(None),) * variable.ndim, variable.values)
            files |= {f"{key}/{file}": content for file, content in encoded.items()}
    return files


def _write_block(folder: Location, array: Node, region: chunks.Region, block: np.ndarray) -> None:
    # No folder is made, so a worker that cannot see the store fails, and writes nothing of its own.
    files = chunks.encode(array, region, block)
    folder.each(lambda file: (folder / file).write(files[file]), files)
