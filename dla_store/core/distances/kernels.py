"""Finds each photo's nearest among another word's photos."""

import math

import numpy as np

from dla_store.jit import kernel

_LANES = 256
_DEEPEST_LIST = 64  # past this many ranks, sorting is quicker than keeping a list


def rank_weights(counts: np.ndarray, smallest: int) -> np.ndarray:
    """For each set, the chance that its j-th closest photo is the closest of `smallest` drawn."""
    weights = np.zeros((len(counts), int(counts.max()) - smallest + 1))
    for count in np.unique(counts).tolist():
        ways = math.comb(count, smallest)
        chances = [
            math.comb(count - j, smallest - 1) / ways for j in range(1, count - smallest + 2)
        ]
        weights[counts == count, : len(chances)] = chances
    return weights.astype(np.float32)


def expected_nearest(similarity: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By word and column, the distance from the column's photo to that word's nearest.

    The rows of `similarity` are the words' photos, one word after another.
    """
    (n_rows, n_columns), starts = similarity.shape, np.cumsum(counts) - counts
    nearest = np.zeros((len(counts), -(-n_columns // _LANES) * _LANES), np.float32)
    depths = (weights > 0).sum(axis=1)
    # Flat, so that a block and its transpose share one compiled kernel.
    row_step, column_step = (1, n_rows) if similarity.flags.f_contiguous else (n_columns, 1)
    lanes, is_deep = np.zeros((1 + _DEEPEST_LIST, _LANES), np.float32), depths > _DEEPEST_LIST
    listed = np.where(is_deep, 0, depths)
    flat = similarity.ravel("K")
    _rank(
        flat,
        row_step,
        column_step,
        n_columns,
        starts,
        counts,
        listed,
        weights,
        lanes[0],
        lanes[1:],
        nearest,
    )
    for word in np.flatnonzero(is_deep):
        own = np.subtract(1, similarity[starts[word] :][: counts[word]].T, order="C").clip(0)
        own.sort()
        nearest[word, :n_columns] = own[:, : depths[word]] @ weights[word, : depths[word]]
    return nearest[:, :n_columns]


@kernel
def _rank(
    similarity: np.ndarray,
    row_step: int,
    column_step: int,
    n_columns: int,
    starts: np.ndarray,
    counts: np.ndarray,
    depths: np.ndarray,
    weights: np.ndarray,
    sinking: np.ndarray,
    ranked: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """For many columns at once, each photo sinks through a short list of the closest so far."""
    for first in range(0, n_columns, _LANES):
        for word in range(len(counts)):
            depth = depths[word]
            for rank in range(depth):
                for lane in range(_LANES):
                    ranked[rank, lane] = -np.inf
            for photo in range(counts[word] if depth else 0):
                start = np.uint64((starts[word] + photo) * row_step + first * column_step)
                for lane in range(min(_LANES, n_columns - first)):
                    sinking[lane] = similarity[start + np.uint64(lane * column_step)]
                for rank in range(min(depth, photo + 1)):
                    for lane in range(_LANES):
                        held, new = ranked[rank, lane], sinking[lane]
                        ranked[rank, lane] = np.maximum(held, new)
                        sinking[lane] = held if new > held else new
            total = nearest[word, first:]
            for rank in range(depth):
                for lane in range(_LANES):
                    distance = max(np.float32(0), np.float32(1) - ranked[rank, lane])
                    total[lane] += weights[word, rank] * distance
