"""How the schema describes a dataset and its arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Variable:
    """An array's dimensions, type and meaning, and the size of its chunks within a shard."""

    dimensions: str
    dtype: str
    meaning: str
    chunk: Mapping[str, int] = field(default_factory=dict)
    optional: bool = False
    # Whether each word has a file of its own, so that xarray can save any slice of the words.
    file_per_word: bool = False


@dataclass(frozen=True)
class Group:
    """A kind of dataset."""

    meaning: str
    variables: Mapping[str, Variable]
