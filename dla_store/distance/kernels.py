"""Distances between vectors, and between sets of photos."""

import math

import numpy as np

from dla_store.jit import kernel

_LANES = 256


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
    """The distance from each column's photo to the closest photo of each word in the rows.

    The rows hold the same number of slots for every word.
    """
    (n_rows, n_columns), n_slots = similarity.shape, len(similarity) // len(counts)
    nearest = np.zeros((len(counts), -(-n_columns // _LANES) * _LANES), np.float32)
    # Flat, so that a block and its transpose share one compiled kernel.
    down, across = (1, n_rows) if similarity.flags.f_contiguous else (n_columns, 1)
    lanes = np.zeros((1 + weights.shape[1], _LANES), np.float32)
    flat = similarity.ravel("K")
    _rank(flat, down, across, n_columns, n_slots, counts, weights, lanes[0], lanes[1:], nearest)
    return nearest[:, :n_columns]


@kernel
def _rank(
    similarity: np.ndarray,
    row_step: int,
    column_step: int,
    n_columns: int,
    n_slots: int,
    counts: np.ndarray,
    weights: np.ndarray,
    sinking: np.ndarray,
    ranked: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """For many columns at once, each photo sinks through a short list of the closest so far."""
    for first in range(0, n_columns, _LANES):
        for word in range(len(counts)):
            depth = len(ranked)
            while weights[word, depth - 1] == 0:
                depth -= 1
            for rank in range(depth):
                for lane in range(_LANES):
                    ranked[rank, lane] = -np.inf
            for photo in range(counts[word]):
                start = np.uint64((word * n_slots + photo) * row_step + first * column_step)
                for lane in range(min(_LANES, n_columns - first)):
                    sinking[lane] = similarity[start + np.uint64(lane * column_step)]
                for rank in range(min(depth, photo + 1)):
                    for lane in range(_LANES):
                        held, new = ranked[rank, lane], sinking[lane]
                        ranked[rank, lane] = new if new > held else held
                        sinking[lane] = held if new > held else new
            total = nearest[word, first:]
            for rank in range(depth):
                for lane in range(_LANES):
                    distance = max(np.float32(0), np.float32(1) - ranked[rank, lane])
                    total[lane] += weights[word, rank] * distance
