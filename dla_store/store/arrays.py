"""Lazy arrays that give the values that were published, or refuse.

Zarr alone would read a missing chunk as fill values, and would mix old chunks with new ones if
the dataset were replaced while it is open.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing
from zarr.abc.store import ByteRequest, RangeByteRequest, SuffixByteRequest

from dla_store.store import chunks
from dla_store.store.index import METADATA, Index, Node, members_of
from dla_store.store.location import Location

# Over a network, smaller arrays are fetched when their dataset is opened, and smaller shards whole.
_SMALL_ARRAY, _SMALL_SHARD = 1 << 15, 1 << 21  # elements
_ATTEMPTS = 3


class StoreError(OSError):
    """A file of a store is missing or damaged, or was replaced. The message gives the remedy."""


class BadFileError(Exception):
    """Its arguments are a file within a dataset, and what is wrong with it."""


@dataclass(frozen=True)
class Source:
    """One version of a dataset, and the folder of the store where it was last seen."""

    store: Location
    name: str
    fingerprint: str
    folder: str

    @property
    def location(self) -> Location:
        return self.store / self.folder

    def confirm(self, arrays: Mapping[str, Node]) -> None:
        """Raise unless what was just read is of this version.

        A commit deletes a dataset's zarr.json before it touches the other files, and writes the
        new one last. A draft's folder only ever holds one version.
        """
        if self.folder != self.name:
            return
        try:
            node = json.loads((self.location / METADATA).read())
            if not self.describes(node, arrays):
                raise BadFileError(METADATA, "damaged")
        except FileNotFoundError:
            raise BadFileError(METADATA, "missing") from None
        except ValueError, KeyError, TypeError:
            raise BadFileError(METADATA, "damaged") from None

    def describes(self, node: Node, arrays: Mapping[str, Node]) -> bool:
        found = members_of(node)
        return node["attributes"]["fingerprint"] == self.fingerprint and all(
            key in found
            and found[key]["codecs"] == array["codecs"]
            and chunks.file_shape(found[key]) == chunks.file_shape(array)
            for key, array in arrays.items()
        )


@dataclass
class StoredArray(BackendArray):
    """Reads only the chunks that are asked for, in whichever process asks."""

    source: Source
    key: str
    node: Node
    # Its files, if they are at hand.
    held: Mapping[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.node["shape"])

    @cached_property
    def dtype(self) -> np.dtype:
        name = self.node["data_type"]
        return np.dtypes.StringDType() if name == "string" else np.dtype(name)

    def __dask_tokenize__(self) -> tuple[str, ...]:
        return (self.source.store.url, self.source.fingerprint, self.key)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, selection: tuple[Any, ...]) -> np.ndarray:
        for _ in range(_ATTEMPTS):
            source = self.source
            try:
                values = self.decode(selection)
                if not self.held:
                    source.confirm({self.key: self.node})
                return values
            except BadFileError as error:
                file, problem = error.args
                self._follow()
        raise StoreError(
            f"{source.location / file} is {problem}. Restore it from a copy, or run "
            "`dla-store verify --repair`."
        )

    def _follow(self) -> None:
        """Find the dataset again, in case a commit has moved it."""
        source, index = self.source, Index.read(self.source.store) or Index()
        node = index.datasets.get(source.name)
        if node and source.describes(node, {self.key: self.node}):
            self.source, self.held = replace(source, folder=index.folder(source.name)), {}
        elif source.folder == source.name or not (source.location / METADATA).exists():
            raise StoreError(
                f"{source.store / source.name} was replaced or removed while it was being read. "
                "Run the command again, or open the store again."
            )

    def decode(self, selection: tuple[Any, ...]) -> np.ndarray:
        """The selected values. Raises BadFileError for the first file that is at fault."""
        whole, asked = cache(self._whole_file), set()

        def fetch(file: str, part: ByteRequest | None) -> bytes:
            asked.add(file)
            try:
                in_parts = part and self._reads_parts()
                content = self._part(file, _span(part)) if in_parts else whole(file)[_span(part)]
            except FileNotFoundError, NotADirectoryError:
                raise BadFileError(f"{self.key}/{file}", "missing") from None
            if not content:  # Zarr would take an empty shard for fill values
                raise BadFileError(f"{self.key}/{file}", "damaged")
            return content

        try:
            return np.asarray(chunks.decoder(self.node, fetch).oindex[selection], self.dtype)
        except ValueError, RuntimeError:  # a checksum failed, and Zarr does not say whose
            for file, region in chunks.file_regions(self.node).items():
                if file in asked:
                    try:
                        chunks.decoder(self.node, fetch)[region]
                    except ValueError, RuntimeError:
                        raise BadFileError(f"{self.key}/{file}", "damaged") from None
            raise BadFileError(self.key, "changing") from None

    def _reads_parts(self) -> bool:
        store, is_large = self.source.store, math.prod(chunks.file_shape(self.node)) > _SMALL_SHARD
        return not self.held and (store.is_local or (is_large and not store.is_web))

    def _whole_file(self, file: str) -> bytes:
        return self.held[file] if self.held else (self.source.location / self.key / file).read()

    def _part(self, file: str, span: slice) -> bytes:
        filesystem, path = (self.source.location / self.key / file).resolve()
        return bytes(filesystem.cat_file(path, start=span.start, end=span.stop))


def _span(part: ByteRequest | None) -> slice:
    if isinstance(part, SuffixByteRequest):
        return slice(-part.suffix, None)
    return slice(part.start, part.end) if isinstance(part, RangeByteRequest) else slice(None)


def open_dataset(
    source: Source, node: Node, files: Mapping[str, bytes] | None = None
) -> xr.Dataset:
    """The dataset with only its labels read. `files` holds it, if it is not in the store yet."""
    arrays = members_of(node)
    files = _small_files(source, arrays) if files is None else files
    variables, overall = {}, dict(node["attributes"])
    coordinates = set(overall.pop("coordinates", "").split())
    for key, array in arrays.items():
        held = {f.partition("/")[2]: own for f, own in files.items() if f.startswith(f"{key}/c")}
        dimensions, attributes = array.get("dimension_names") or (), dict(array["attributes"])
        coordinates.update(attributes.pop("coordinates", "").split())
        lazy = indexing.LazilyIndexedArray(StoredArray(source, key, array, held))
        preferred = dict(zip(dimensions, chunks.file_shape(array), strict=True))
        variables[key] = xr.Variable(dimensions, lazy, attributes, {"preferred_chunks": preferred})
    return xr.Dataset(variables, attrs=overall).set_coords(sorted(coordinates))


def _small_files(source: Source, arrays: Mapping[str, Node]) -> dict[str, bytes]:
    """Saves a round trip or two for each small array. A fault shows when the array is read."""
    small = {key: a for key, a in arrays.items() if math.prod(a["shape"]) <= _SMALL_ARRAY}
    names = [f"{key}/{file}" for key, array in small.items() for file in chunks.file_regions(array)]
    if not source.store.is_local:
        with suppress(BadFileError, FileNotFoundError):
            contents = source.store.each(lambda name: (source.location / name).read(), names)
            source.confirm(small)
            return dict(zip(names, contents, strict=True))
    return {}
