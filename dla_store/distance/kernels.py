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


@kernel
def expected_nearest(similarity: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The distance from each column's photo to the closest photo of each word in the rows.

    The rows hold the same number of slots for every word. Many columns are handled at once, each
    photo sinking through a short sorted list of the closest so far.
    """
    n_slots, n_columns = len(similarity) // len(counts), similarity.shape[1]
    nearest = np.empty((len(counts), n_columns), np.float32)
    photos = np.zeros((n_slots, _LANES), np.float32)
    ranked = np.empty((weights.shape[1], _LANES), np.float32)
    for first in range(0, n_columns, _LANES):
        width = min(_LANES, n_columns - first)
        for word, count in enumerate(counts):
            _copy(similarity, word * n_slots, first, count, width, photos)
            depth = np.count_nonzero(weights[word])
            ranked[:depth] = -np.inf
            for photo in range(count):
                for rank in range(min(depth, photo + 1)):
                    for lane in range(_LANES):
                        held, new = ranked[rank, lane], photos[photo, lane]
                        ranked[rank, lane] = new if new > held else held
                        photos[photo, lane] = held if new > held else new
            total = np.zeros(_LANES, np.float32)
            for rank in range(depth):
                for lane in range(_LANES):
                    distance = max(np.float32(0), np.float32(1) - ranked[rank, lane])
                    total[lane] += weights[word, rank] * distance
            nearest[word, first : first + width] = total[:width]
    return nearest


@kernel
def _copy(
    source: np.ndarray, top: int, left: int, height: int, width: int, out: np.ndarray
) -> None:
    for row in range(height):
        for column in range(width):
            out[row, column] = source[np.uint64(top + row), np.uint64(left + column)]
