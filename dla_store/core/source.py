"""Where a Study finds what it was not given as arrays, and where its results go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from dla_store.core.features import Feature
from dla_store.core.measures import Measure
from dla_store.errors import InputError


@dataclass(frozen=True)
class Request:
    """All that one result depends on."""

    command: str
    # The condition's `measure`, `features` and `algorithm`.
    names: Mapping[str, str]
    # A key that ends in `_digest` holds something too long to keep.
    settings: Mapping[str, Any]
    words: Sequence[str]
    measures: Sequence[Measure]
    features: Sequence[Feature]


class Checkpoints(Protocol):
    """The finished parts of some long work."""

    def load(self, name: str) -> np.ndarray | None: ...

    def save(self, name: str, array: np.ndarray) -> None: ...


class Source:
    """This one holds nothing and keeps nothing. A store's does both."""

    name = "The Study"
    # The measures and features that it holds, and the other measures that it can make.
    measure_names: Sequence[str] = ()
    feature_names: Sequence[str] = ()
    other_measure_names: Sequence[str] = ()
    how_to_give_categories = "Give the Study columns={'category': [...]}."

    def words(self) -> list[str] | None:
        return None

    def measure(self, name: str, wordnet: str | None, hit_counts: str | None) -> Measure:
        raise KeyError(name)

    def feature(self, name: str) -> Feature:
        raise InputError("The Study has no feature. Give it appearance_distances or photo_vectors.")

    def columns(self, wordnet: str | None, *, with_taxonomy: bool) -> pd.DataFrame:
        """Facts about the words. `with_taxonomy` asks for their categories and depths too."""
        return pd.DataFrame()

    def why_absent(self, word: str) -> str:
        return "is not listed"

    def saved(self, request: Request) -> xr.Dataset | None:
        return None

    def save(self, request: Request, result: xr.Dataset) -> None:
        """Keep a result, if results are kept."""

    def checkpoints(self, requests: Sequence[Request]) -> Checkpoints | None:
        return None

    def read_photos(self, sets: Sequence[Any]) -> tuple[Sequence[Any], list[str]]:
        """Sets of new photos as its features take them, and the words that they may give away."""
        return sets, []
