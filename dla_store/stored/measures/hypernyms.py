"""`pth` and `jcs`: each is the cheapest way up from two senses to a common hypernym."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from dla_store.core.distances.tiles import Distances
from dla_store.errors import InputError
from dla_store.ingestion.wordnet import hierarchy
from dla_store.jit import kernel
from dla_store.stored.measures.senses import ClosestSenses, WordNetMeasure

_UNRELATED = np.float32(np.inf)


@dataclass(frozen=True)
class Climbs:
    """For each sense, its ancestors and the cost of reaching each."""

    edges: np.ndarray
    ancestors: np.ndarray
    costs: np.ndarray

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        entries = np.arange(self.edges[columns.start], self.edges[columns.stop])
        entries = entries[np.argsort(self.ancestors[entries], kind="stable")]
        owners = np.searchsorted(self.edges, entries, "right") - 1 - columns.start
        starts, stops = (
            np.searchsorted(self.ancestors[entries], self.ancestors, side)
            for side in ("left", "right")
        )
        block = np.full((rows.stop - rows.start, columns.stop - columns.start), _UNRELATED)
        _meet(
            self.edges[rows.start :], self.costs, starts, stops, owners, self.costs[entries], block
        )
        return block


@kernel
def _meet(
    edges: np.ndarray,
    costs: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    owners: np.ndarray,
    their_costs: np.ndarray,
    block: np.ndarray,
) -> None:
    """Each of a sense's ancestors has a run of the other senses that it is an ancestor of."""
    for row in range(len(block)):
        for entry in range(edges[row], edges[row + 1]):
            for theirs in range(starts[entry], stops[entry]):
                cost = costs[entry] + their_costs[theirs]
                block[row, owners[theirs]] = min(block[row, owners[theirs]], cost)


def _climbing(
    wordnet: Any, senses: list[list[Any]], cost: Callable[[int, int, int], float]
) -> Distances:
    """`cost` takes a sense, its ancestor and the fewest steps between them."""
    parents = hierarchy.parents(wordnet)
    offsets = [s.offset() for own in senses for s in own]
    steps = [hierarchy.ancestors(parents, offset) for offset in offsets]
    costs = [cost(s, a, n) for s, own in zip(offsets, steps, strict=True) for a, n in own.items()]
    ancestors = np.array([ancestor for own in steps for ancestor in own], np.int64)
    edges = np.cumsum([0, *map(len, steps)])
    return ClosestSenses.of(senses, Climbs(edges, ancestors, np.array(costs, np.float32)))


def path_lengths(wordnet: Any, senses: list[list[Any]]) -> Distances:
    return _climbing(wordnet, senses, lambda sense, ancestor, steps: steps)


def jiang_conrath(wordnet: Any, senses: list[list[Any]], smoothing: int = 1) -> Distances:
    counts = subtree_counts(wordnet, smoothing)
    return _climbing(
        wordnet,
        senses,
        lambda sense, ancestor, _: math.log(counts[ancestor] / (counts[sense] or math.nan)),
    )


@cache
def subtree_counts(wordnet: Any, smoothing: int) -> Counter[int]:
    """SemCor's counts, passed up once along each hypernym path."""
    parents = hierarchy.parents(wordnet)
    try:
        tagged = hierarchy.semcor_counts(wordnet)
    except OSError:
        raise InputError(
            "jcs needs WordNet's cntlist.rev, which this copy lacks. Use another."
        ) from None
    counts = Counter({offset: tagged[offset] + smoothing for offset in parents})
    waiting = Counter(parent for own in parents.values() for parent in own)
    ready = [offset for offset in parents if not waiting[offset]]
    for offset in ready:
        for parent in parents[offset]:
            counts[parent] += counts[offset]
            waiting[parent] -= 1
            if not waiting[parent]:
                ready.append(parent)
    return counts


class PathLength(WordNetMeasure):
    title, of_senses = "WordNet path length", staticmethod(path_lengths)


class JiangConrath(WordNetMeasure):
    title, of_senses = "Jiang-Conrath", staticmethod(jiang_conrath)
