"""What a word measure is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dask.delayed import Delayed

from dla_store.distance.graphs import Distances
from dla_store.settings import Measures
from dla_store.store.reader import Store
from dla_store.store.remarks import Remark


@dataclass(frozen=True)
class Measured:
    """The listed words that a measure covers, their distances, and why it lacks the others."""

    words: list[str]
    distances: Distances | Delayed
    left_out: list[Remark] = field(default_factory=list)


@dataclass(frozen=True)
class Measure:
    title: str
    # The datasets that it reads, besides `words`.
    inputs: tuple[str, ...]
    measure: Callable[[Store, list[str], Measures], Measured]
    # Identifies any outside resource that it would read now. None means "whichever it read before".
    resources: Callable[[Measures], Mapping[str, Any] | None] = lambda _: {}
