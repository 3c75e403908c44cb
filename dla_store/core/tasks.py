"""Building blocks for graphs. Nothing here computes.

Tasks take lazily indexed arrays, as the store opens them, and read their own slices. That keeps
data off the client, and bounds memory whatever order the scheduler picks.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef
from dask.tokenize import tokenize
from numpy.typing import DTypeLike


@dataclass(frozen=True)
class _Call:
    key: str
    function: Callable[..., Any]
    # By position. The places left out are those of other tasks' results.
    constants: Mapping[int, Any]

    def __call__(self, *results: Any) -> Any:
        arguments = list(results)
        for place, value in self.constants.items():
            arguments.insert(place, value)
        return self.function(*arguments)

    def __dask_tokenize__(self) -> str:
        """Otherwise Dask hashes the arguments, and so reads whole stored arrays on the client."""
        return self.key


def task(name: str, function: Callable[..., Any], *arguments: Any, token: str = "") -> Delayed:
    """A call that the dashboard shows as `name`. Delayed arguments are computed first.

    Calls with one name and `token` get one key, so a token must stand for all that a call reads.
    """
    key = f"{name}-{token or uuid4().hex}"
    needed: list[Any] = [argument for argument in arguments if isinstance(argument, Delayed)]
    constants = {place: a for place, a in enumerate(arguments) if not isinstance(a, Delayed)}
    call = Task(key, _Call(key, function, constants), *(TaskRef(one.key) for one in needed))
    return Delayed(key, HighLevelGraph.from_collections(key, {key: call}, dependencies=needed))


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def lengths(slices: Sequence[slice]) -> tuple[int, ...]:
    """The chunk sizes that these slices stand for."""
    return tuple(piece.stop - piece.start for piece in slices)


def tiled(
    blocks: Mapping[Any, Delayed], chunks: Sequence[Sequence[int]], dtype: DTypeLike
) -> da.Array:
    """The lazy array whose chunk at each index is the result of that task."""
    name = f"tile-{tokenize([block.key for block in blocks.values()])}"
    layer: dict[Any, Alias] = {
        (name, *index): Alias((name, *index), block.key) for index, block in blocks.items()
    }
    needed: list[Any] = list(blocks.values())
    graph = HighLevelGraph.from_collections(name, layer, dependencies=needed)
    meta = np.empty((0,) * len(chunks), dtype)
    return da.Array(graph, name, tuple(map(tuple, chunks)), meta=meta)


def in_one_piece(array: da.Array) -> Delayed:
    """A task for the whole of a lazy array."""
    whole = array.rechunk(-1)
    return Delayed((whole.name, *(0,) * whole.ndim), whole.dask, layer=whole.name)


def stacked(
    blocks: Sequence[Delayed], rows: Sequence[int], trailing: Sequence[int], dtype: DTypeLike
) -> da.Array:
    """The lazy array that joins the tasks' results along their first axis."""
    indexed = {(index, *(0 for _ in trailing)): block for index, block in enumerate(blocks)}
    return tiled(indexed, [rows, *([size] for size in trailing)], dtype)
