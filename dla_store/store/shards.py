"""Writes a lazy dataset as a Zarr group, one task to a shard, skipping shards already there."""

import itertools
import math
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr
import zarr
from dask.task_spec import Task, TaskRef
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec

from dla_store.core.run import merged_graph, runner
from dla_store.store import schema
from dla_store.store.index import METADATA, Node, group_node
from dla_store.store.location import Location
from dla_store.store.schema.kinds import Variable

# All-zero chunks are written too, so that a missing file always means missing data.
_WRITE_EVERYTHING: Any = {"write_empty_chunks": True}


def write_dataset(
    folder: Location, name: str, dataset: xr.Dataset, attributes: Mapping[str, Any]
) -> Node:
    """Write every array, then the metadata that lets the group be opened, and return that."""
    schema.check(name, dataset)
    declared = schema.variables_of(name)
    present = folder.files()
    arrays, lazy = {}, []
    writes: dict[Any, Task] = {}
    run_id = uuid4().hex
    for key, variable in ((str(key), value) for key, value in dataset.variables.items()):
        if f"{key}/{METADATA}" in present:  # left by an interrupted run, whose shards are kept
            (folder / key / METADATA).remove()
        array = _create(folder / key, variable, declared.get(key), _coordinates(dataset, key))
        arrays[key] = array.metadata.to_dict()
        if variable.chunks is None:
            array[...] = variable.values
            continue
        data = variable.data.rechunk(array.shards or array.chunks)
        lazy.append(data)
        for index in np.ndindex(data.numblocks):
            if f"{key}/{_shard_name(index)}" not in present:
                call = (f"write-{key.replace('_', '-')}-{run_id}", *index)
                block = TaskRef((data.name, *index))
                writes[call] = Task(call, _write_shard, folder / key, index, block)
    runner().run(f"Writing {name}", {**merged_graph(lazy), **writes}, list(writes))
    if missing := missing_files(folder, arrays):
        raise OSError(f"{folder / missing[0]} was written but is not there")
    node = group_node(attributes, arrays)
    (folder / METADATA).write_json(node)
    return node


def missing_files(folder: Location, arrays: Mapping[str, Node]) -> list[str]:
    """The files that a group with these arrays should have and lacks."""
    present = folder.files()
    expected = []
    for key, node in arrays.items():
        expected += [f"{key}/{METADATA}", *(f"{key}/{name}" for name in shard_regions(node))]
    return [name for name in expected if name not in present]


def shard_regions(array: Node) -> dict[str, tuple[slice, ...]]:
    """The part of an array that each of its files holds."""
    shard = array["chunk_grid"]["configuration"]["chunk_shape"]
    counts = [range(math.ceil(n / size)) for n, size in zip(array["shape"], shard, strict=True)]
    return {_shard_name(index): _region(index, shard) for index in itertools.product(*counts)}


def _shard_name(index: tuple[int, ...]) -> str:
    return "/".join(["c", *map(str, index)])


def _region(index: tuple[int, ...], shard: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(slice(i * size, (i + 1) * size) for i, size in zip(index, shard, strict=True))


def _write_shard(location: Location, index: tuple[int, ...], block: np.ndarray) -> None:
    # Opening fails on a worker that cannot see the store, so it never writes to its own disk.
    array = zarr.open_array(location.for_zarr(), mode="r+", zarr_format=3)
    array.with_config(_WRITE_EVERYTHING)[_region(index, array.shards or array.chunks)] = block


def _coordinates(dataset: xr.Dataset, key: str) -> list[str]:
    """The coordinates that xarray cannot tell from their names."""
    return [str(name) for name in dataset[key].coords if name not in dataset.dims and name != key]


def _create(
    location: Location,
    variable: xr.Variable,
    declared: Variable | None,
    coordinates: list[str],
) -> "zarr.Array[Any]":
    blocks = [max(sizes) for sizes in variable.chunks] if variable.chunks else variable.shape
    chunks, shards = [], []
    for dimension, length, block in zip(variable.dims, variable.shape, blocks, strict=True):
        wanted = max(
            1, min(block, declared.chunk.get(str(dimension), block) if declared else block)
        )
        chunk = (
            wanted if block == length else max(n for n in range(1, wanted + 1) if block % n == 0)
        )
        chunks.append(chunk)
        shards.append(max(1, math.ceil(block / chunk)) * chunk)
    attributes: dict[str, Any] = {"long_name": declared.meaning} if declared else {}
    if coordinates:
        attributes["coordinates"] = " ".join(coordinates)
    is_text = schema.type_name(variable.dtype) == "str"
    squeeze = (
        ZstdCodec(level=1) if is_text else BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")
    )
    return zarr.create_array(
        location.for_zarr(),
        shape=variable.shape,
        dtype=str if is_text else variable.dtype,
        chunks=tuple(chunks),
        shards=tuple(shards) if shards != chunks else None,
        compressors=[squeeze, Crc32cCodec()],
        fill_value=np.nan if variable.dtype.kind == "f" else None,
        dimension_names=[str(dimension) for dimension in variable.dims],
        attributes=attributes,
        config=_WRITE_EVERYTHING,
    )
