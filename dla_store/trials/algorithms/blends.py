"""The cosines of ridge blends for every pair of candidates at once, from matrix products."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

_ROUNDING = 1e-13


class Side(NamedTuple):
    """The correct words or the rivals, in one domain."""

    weights: np.ndarray  # by word and known word
    removers: np.ndarray  # the rows that take each word out of a blend; zero if it is not known
    places: np.ndarray  # among the known words, or -1

    def at(self, rows: np.ndarray) -> np.ndarray:
        """Each row's values at these words' places."""
        return np.asarray(rows[:, self.places] * (self.places >= 0))

    def own(self, rows: np.ndarray, blank: float) -> np.ndarray:
        """Each word's row at its own place."""
        return np.where(self.places >= 0, rows[np.arange(len(rows)), self.places], blank)


class _Term(NamedTuple):
    factor: np.ndarray | float  # by correct word and rival
    rows: np.ndarray
    axis: int  # 0 if the rows are by correct word, and 1 if by rival


class Products:
    """Multiplies any two matrices once, in whichever order they are asked for."""

    def __init__(self) -> None:
        # The factors are kept, so that their ids stay theirs.
        self._made: dict[tuple[int, int], tuple[np.ndarray, ...]] = {}

    def __call__(self, down: np.ndarray, across: np.ndarray) -> np.ndarray:
        if (id(down), id(across)) not in self._made:
            made = down @ across.T
            self._made[id(across), id(down)] = made.T, down, across
            self._made[id(down), id(across)] = (made,)
        return self._made[id(down), id(across)][0]


@dataclass(frozen=True)
class Blends:
    """For each pair, one candidate's weights once neither is known, as a sum of three rows."""

    terms: tuple[_Term, ...]
    n_known: np.ndarray
    products: Products

    @classmethod
    def of(
        cls, ours: Side, theirs: Side, axis: int, n_known: np.ndarray, products: Products
    ) -> "Blends":
        """Adds as much of both removers as leaves no weight on either candidate."""
        a, b = ours.own(ours.removers, 1)[:, None], ours.at(theirs.removers).T
        c, d = theirs.at(ours.removers), theirs.own(theirs.removers, 1)
        x, y = ours.own(ours.weights, 0)[:, None], theirs.at(ours.weights)
        determinant = a * d - b * c
        determinant[determinant == 0] = 1  # a word against itself
        first, second = (b * y - d * x) / determinant, (c * x - a * y) / determinant
        terms = (
            _Term(1.0, ours.weights, axis),
            _Term(first.T if axis else first, ours.removers, axis),
            _Term(second.T if axis else second, theirs.removers, 1 - axis),
        )
        return cls(terms, n_known, products)

    def cosines(self, other: "Blends") -> np.ndarray:
        return np.asarray(self._dot(other) * self._scales * other._scales)

    @cached_property
    def _scales(self) -> np.ndarray:
        squares = self._dot(self)
        return 1 / np.sqrt(np.where(squares > _ROUNDING / self.n_known, squares, np.inf))

    def _dot(self, other: "Blends") -> np.ndarray:
        """Weights sum to one, so measuring them from an even blend takes off a constant."""
        total = -1 / self.n_known
        for left, right in product(self.terms, other.terms):
            if left.axis == right.axis:
                products = np.expand_dims(np.vecdot(left.rows, right.rows), 1 - left.axis)
            else:
                down, across = (right, left) if left.axis else (left, right)
                products = self.products(down.rows, across.rows)
            total += left.factor * right.factor * products
        return np.asarray(total)
