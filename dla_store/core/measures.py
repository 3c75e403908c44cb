"""Word measures: anything that says how far apart two words are."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed
from dask.tokenize import tokenize

from dla_store.core.distances.tiles import Distances, Symmetric, to_first
from dla_store.core.distances.vectors import Cosines, Rows, rows_for_task, standardised
from dla_store.core.tasks import in_one_piece, task
from dla_store.errors import InputError


class Measure(ABC):
    name: str
    # The words that it has ready.
    words: Sequence[str]
    # Changes whenever its values may.
    token: str

    @abstractmethod
    def distances(self, words: Sequence[str], n_known: int) -> Distances | Delayed:
        """Between slices of some covered words. Any scaling is set by the first `n_known`."""

    def of_any(
        self, first: Sequence[str], rest: Sequence[str]
    ) -> tuple[list[str], Distances | Delayed]:
        """Those that it covers of any words, listed or not, and `distances` scaled by the first."""
        is_covered = set(self.words).__contains__
        covered = list(filter(is_covered, [*first, *rest]))
        return covered, self.distances(covered, sum(map(is_covered, first)))

    def to_known(
        self, known: Sequence[str], others: Sequence[str] = ()
    ) -> tuple[list[str], Delayed]:
        """The words covered, known ones first, and a task for their distances to the known ones."""
        covered, distances = self.of_any(known, others)
        return covered, to_first(self.name, len(covered), len(set(known) & set(covered)), distances)

    def to_vocabulary(
        self, known: Sequence[str], listed: Collection[str], count: int, others: Sequence[str] = ()
    ) -> tuple[list[str], Delayed]:
        """`to_known` for some other listed words, and then for the commonest unlisted ones."""
        if not count:
            return self.to_known(known, others)
        # Vectors are scaled over all of them, or the listed words would stand out from the rest.
        covered, distances = self.of_any([*known, *others, *self.vocabulary(listed, count)], [])
        return covered, to_first(self.name, len(covered), len(known), distances)

    def vocabulary(self, listed: Collection[str], count: int) -> list[str]:
        """The commonest unlisted words. An array's rows are taken to be in order of frequency."""
        return [word for word in self.words if word not in listed][:count]

    def matrix(self, words: Sequence[str]) -> Symmetric:
        token = str(tokenize(self.token, "\n".join(words)))
        return Symmetric.of(self.name, token, len(words), self.distances(words, len(words)))

    @property
    def n_tokens(self) -> int:
        """The length of the corpus that it can be measured on parts of."""
        raise InputError(
            f"{self.name} does not come from the corpus. With --tokens, use dst, svd, ngd."
        )

    def on_less_text(self, words: Sequence[str], size: int, seed: Sequence[int]) -> Delayed:
        """A task for the words that a random sample of the corpus has, and their distances."""
        raise NotImplementedError


def positions_of(words: Sequence[str], labels: Sequence[str]) -> np.ndarray:
    """Arrays meet by label, never by position."""
    places = {label: place for place, label in enumerate(labels)}
    return np.array([places[word] for word in words], np.int64)


@dataclass(frozen=True)
class _Submatrix:
    matrix: xr.Variable[Any, Any] | np.ndarray
    positions: np.ndarray

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        wanted, top = self.positions[columns], self.positions[rows]
        if isinstance(self.matrix, np.ndarray):
            return self.matrix[top].take(wanted, axis=1)
        band = self.matrix[:, wanted.min() : wanted.max() + 1]
        return np.asarray(Rows(band, top)).take(wanted - wanted.min(), axis=1)


@dataclass(frozen=True)
class DistanceMatrix(Measure):
    """Distances that were computed beforehand: between words, or between their appearances."""

    name: str
    words: Sequence[str]
    token: str
    values: xr.Variable[Any, Any]

    def distances(self, words: Sequence[str], n_known: int) -> Distances | Delayed:
        positions = positions_of(words, self.words)
        if not self.values.chunks:
            return _Submatrix(self.values, positions)
        whole = in_one_piece(self.values.data)
        token = str(tokenize(self.token, positions))
        return task(
            "check-distances", _checked, self.name, self.words, whole, positions, token=token
        )


def _checked(
    name: str, words: Sequence[str], matrix: np.ndarray, positions: np.ndarray
) -> Distances:
    check_distances(name, words, matrix)
    return _Submatrix(matrix, positions)


def check_distances(name: str, words: Sequence[str], matrix: np.ndarray) -> None:
    """Raise unless the matrix could hold distances."""

    def pair(cell: int | np.integer) -> str:
        return " and ".join(repr(words[index]) for index in divmod(int(cell), len(matrix)))

    if not (is_finite := np.isfinite(matrix)).all():
        raise InputError(
            f"The array {name} is not finite for {pair(is_finite.argmin())}. Fill such cells in, "
            "or leave those words out."
        )
    if (gaps := np.abs(matrix - matrix.T)).max() > 1e-3 * np.abs(matrix).max():
        raise InputError(
            f"The array {name} is not symmetric: the two distances of {pair(gaps.argmax())} "
            "differ. Average it with its transpose."
        )
    if (np.diagonal(matrix) >= matrix.max(axis=1)).all() and np.ptp(matrix):
        raise InputError(
            f"The array {name} is largest on its diagonal, so it holds similarities. Give "
            "distances, such as 1 - similarity."
        )


@dataclass(frozen=True)
class WordVectors(Measure):
    """One less the cosine, once each dimension is centred and scaled over the words in use."""

    name: str
    words: Sequence[str]
    token: str
    values: xr.Variable[Any, Any]

    def distances(self, words: Sequence[str], n_known: int) -> Delayed:
        positions = positions_of(words, self.words)
        rows = rows_for_task(self.values, positions)
        token = str(tokenize(self.token, positions, n_known))
        return task("scale-vectors", scaled_cosines, self.name, rows, n_known, token=token)


def scaled_cosines(name: str, rows: Rows | np.ndarray, n_known: int) -> Distances:
    if not np.isfinite(vectors := np.asarray(rows)).all():
        raise InputError(f"The array {name} has values that are not finite. Leave those words out.")
    return Cosines(standardised(vectors, n_known))


@dataclass(frozen=True)
class Spelling(Measure):
    """`ort`, the paper's control: the mean length less the Needleman-Wunsch score."""

    words: Sequence[str]
    name: str = "ort"
    token: str = "ort"

    def distances(self, words: Sequence[str], n_known: int) -> Distances:
        return partial(spelling_distances, words)

    def of_any(self, first: Sequence[str], rest: Sequence[str]) -> tuple[list[str], Distances]:
        return [*first, *rest], self.distances([*first, *rest], len(first))


def spelling_distances(words: Sequence[str], rows: slice, columns: slice) -> np.ndarray:
    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    doubled = {"weights": (3, 3, 4)}
    costs = process.cdist(
        words[rows], words[columns], scorer=Levenshtein.distance, scorer_kwargs=doubled
    )
    return np.asarray(costs / 2)
