"""The lazy corpus dataset."""

from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from dla_store.core.run import compute
from dla_store.core.tasks import spans, stacked, task
from dla_store.ingestion.text import numbering
from dla_store.store.scratch import Scratch

TOKENS_A_SHARD = 1 << 22
ENTRIES_A_SHARD = 1 << 20


def corpus(parts: list[numbering.Part], n_entries: int, scratch: Scratch) -> xr.Dataset:
    """The numbered parts as one stream."""
    sizes = [part.n_tokens for part in parts if part.n_tokens]
    streams = [
        task("renumber-tokens", numbering.load_stream, p, scratch) for p in parts if p.n_tokens
    ]
    tokens, openings = ([task("pick", itemgetter(i), both) for both in streams] for i in (0, 1))
    vocabulary = task("load-vocabulary", numbering.load_vocabulary, scratch)
    columns = {"form": object, "lemma": object, "occurrences": np.int64}
    by_entry = {
        name: ("entry", stacked([task(name, itemgetter(i), vocabulary)], [n_entries], [], dtype))
        for i, (name, dtype) in enumerate(columns.items())
    }
    by_position = {
        "token": ("position", stacked(tokens, sizes, [], np.int32)),
        "opens_document": ("position", stacked(openings, sizes, [], bool)),
    }
    return sharded(xr.Dataset({**by_position, **by_entry}))


def sharded(dataset: xr.Dataset) -> xr.Dataset:
    """A corpus in the chunks that it is stored in."""
    shards = {"position": TOKENS_A_SHARD, "entry": ENTRIES_A_SHARD}
    return dataset.assign(
        {
            name: array.copy(data=_rechunked(array, shards[str(array.dims[0])]))
            for name, array in dataset.data_vars.items()
            if array.dims[0] in shards
        }
    )


def same_corpus(stored: xr.Dataset, lazy: xr.Dataset) -> bool:
    """Whether both hold the same tokens and documents."""
    if any(stored.sizes[name] != lazy.sizes[name] for name in ("position", "entry")):
        return False
    checks = [
        task("compare-corpus", _are_equal, stored.variables[name][span], block)
        for name in ("token", "opens_document", "form", "lemma")
        for span, block in zip(
            spans(lazy[name].size, lazy[name].data.chunksize[0]),
            lazy[name].data.to_delayed(optimize_graph=False),
            strict=True,
        )
    ]
    return all(compute("Comparing with the stored corpus", checks))


def _are_equal(stored: xr.Variable[Any, Any], values: np.ndarray) -> bool:
    return np.array_equal(stored.values, values)


def _rechunked(array: xr.DataArray, size: int) -> da.Array:
    # Given lazy objects, xarray's own `chunk` would compute one to see whether they are dates.
    lazy: da.Array = array.data if array.chunks else array.chunk(size).data
    return lazy.rechunk(size)
