"""An array's chunk files: how they are laid out, encoded and decoded."""

import asyncio
import itertools
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
import zarr
from zarr.abc.store import ByteRequest
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import MemoryStore, StorePath

from dla_store.store import schema
from dla_store.store.index import Node, members_of
from dla_store.store.location import REQUESTS_AT_ONCE
from dla_store.store.schema.kinds import Variable

_CHUNK_BYTES = 2 << 20
# An array of more chunks is sharded. A smaller one is not, since xarray cannot save its slices.
_MOST_CHUNK_FILES = 256

Region = tuple[slice, ...]
# Gives the bytes of a chunk file, or of a part of it.
Fetch = Callable[[str, ByteRequest | None], bytes]


def describe(
    variable: xr.Variable[Any, Any], declared: Variable | None, coordinates: list[str]
) -> Node:
    """The Zarr metadata for a variable. Each of its Dask blocks is a whole number of files."""
    blocks = block_shape(variable)
    wanted = dict(declared.chunk) if declared else {}
    sizes = [min(b, wanted.get(str(d), b)) for d, b in zip(variable.dims, blocks, strict=True)]
    if "word" in wanted:  # words with few photos or short vectors go many to a chunk
        growth = _CHUNK_BYTES / (variable.dtype.itemsize * math.prod(sizes))
        sizes[variable.get_axis_num("word")] = int(max(1, growth) * wanted["word"])
    if file_per_word := bool(declared and declared.file_per_word):
        sizes[variable.get_axis_num("word")] = 1
    chunks = tuple(
        min(size, block) if block >= length else _largest_divisor(block, size)
        for size, block, length in zip(sizes, blocks, variable.shape, strict=True)
    )
    shards = tuple(math.ceil(b / chunk) * chunk for b, chunk in zip(blocks, chunks, strict=True))
    has_many_chunks = variable.size > _MOST_CHUNK_FILES * math.prod(chunks)
    is_sharded = shards != chunks and has_many_chunks and not file_per_word
    attributes: dict[str, Any] = {"long_name": declared.meaning} if declared else {}
    if coordinates:
        attributes["coordinates"] = " ".join(coordinates)
    is_text = schema.type_name(variable.dtype) == "str"
    compressor = (
        ZstdCodec(level=1) if is_text else BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")
    )
    return zarr.create_array(
        MemoryStore(),
        shape=variable.shape,
        dtype=str if is_text else variable.dtype,
        chunks=chunks,
        shards=shards if is_sharded else None,
        compressors=[compressor, Crc32cCodec()],
        fill_value=np.nan if variable.dtype.kind == "f" else None,
        dimension_names=[str(dimension) for dimension in variable.dims],
        attributes=attributes,
    ).metadata.to_dict()


def block_shape(variable: xr.Variable[Any, Any]) -> tuple[int, ...]:
    """The shape of the part of a variable that one task writes."""
    return tuple(
        max(1, n) for n in (map(max, variable.chunks) if variable.chunks else variable.shape)
    )


def file_shape(array: Node) -> tuple[int, ...]:
    return tuple(array["chunk_grid"]["configuration"]["chunk_shape"])


def file_regions(array: Node, within: Region | None = None) -> dict[str, Region]:
    """The part of an array that each of its files holds, for all of it or for a region."""
    sizes = file_shape(array)
    within = within or tuple(slice(0, length) for length in array["shape"])
    ranges = [
        range(part.start // size, math.ceil(part.stop / size))
        for part, size in zip(within, sizes, strict=True)
    ]
    return {
        "/".join(["c", *map(str, index)]): tuple(
            slice(i * size, (i + 1) * size) for i, size in zip(index, sizes, strict=True)
        )
        for index in itertools.product(*ranges)
    }


def files_of(group: Node) -> list[str]:
    """The chunk files of a group's arrays."""
    return [f"{key}/{file}" for key, own in members_of(group).items() for file in file_regions(own)]


def encode(array: Node, region: Region, values: np.ndarray) -> dict[str, bytes]:
    """The files that hold these values of the array."""
    files: dict[str, Buffer] = {}
    # All-zero chunks are written too, so that a missing file always means missing data.
    everything: Any = {"write_empty_chunks": True}
    zarr.Array.from_dict(StorePath(MemoryStore(files)), array).with_config(everything)[region] = (
        values
    )
    return {name: content.to_bytes() for name, content in files.items()}


def decoder(array: Node, fetch: Fetch) -> zarr.Array[Any]:
    """A Zarr array that gets its files from `fetch`, and so never fills in for a missing one."""
    return zarr.Array.from_dict(StorePath(_Fetching(fetch)), array)


class _Fetching(MemoryStore):
    def __init__(self, fetch: Fetch) -> None:
        super().__init__(read_only=True)
        self._fetch = fetch

    async def get(
        self,
        key: str,
        prototype: BufferPrototype | None = None,
        byte_range: ByteRequest | None = None,
    ) -> Buffer:
        assert prototype is not None
        fetching = _fetchers(os.getpid()).submit(self._fetch, key, byte_range)
        return prototype.buffer.from_bytes(await asyncio.wrap_future(fetching))


@cache
def _fetchers(process: int) -> ThreadPoolExecutor:
    """A pool for each process, since a forked one has none of its parent's threads."""
    return ThreadPoolExecutor(REQUESTS_AT_ONCE)


def _largest_divisor(number: int, most: int) -> int:
    return next(n for n in range(min(number, most), 0, -1) if number % n == 0)
