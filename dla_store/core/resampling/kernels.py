"""Finds the nearest of the photos drawn, for many bootstrap replicates in one pass."""

import numpy as np

from dla_store.jit import kernel

_HALF, _LOW_BITS = np.uint64(32), np.uint64(0xFFFFFFFF)


def summed_nearest(cube: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """By word, other word and replicate: the sum, over our photos drawn, of the nearest of theirs.

    `ours` and `theirs` count each photo's draws, by word, slot and replicate.
    """
    sums = np.zeros((len(ours), len(theirs), ours.shape[2]), np.float32)
    nearest, keys = np.empty(ours.shape[2], np.float32), np.empty(cube[:, :, 0].shape, np.uint64)
    for other, drawn in enumerate(theirs):
        _fill_keys(np.ascontiguousarray(cube[:, :, other]).view(np.uint32), keys)
        keys.sort(axis=2)
        _add_nearest(keys, ours, drawn, nearest, sums, other)
    return sums


@kernel
def _fill_keys(bits: np.ndarray, keys: np.ndarray) -> None:
    """The bits of distances sort as they do, NaN last, so one key holds a distance and its slot."""
    for word in range(len(keys)):
        for photo in range(keys.shape[1]):
            for slot in range(keys.shape[2]):
                high = np.uint64(bits[word, photo, slot]) << _HALF
                keys[word, photo, slot] = high | np.uint64(slot)


@kernel
def _distance(key: np.uint64) -> np.float32:
    return np.uint32(key >> _HALF).view(np.float32)


@kernel
def _add_nearest(
    keys: np.ndarray,
    ours: np.ndarray,
    theirs: np.ndarray,
    nearest: np.ndarray,
    sums: np.ndarray,
    other: int,
) -> None:
    """The first few photos in order settle nearly every replicate, so they go four at a time."""
    unsettled, last = np.float32(np.inf), keys.shape[2] - 1
    for word in range(len(keys)):
        for photo in range(keys.shape[1]):
            order = keys[word, photo]
            if np.isnan(_distance(order[0])):
                continue
            for replicate in range(len(nearest)):
                nearest[replicate] = unsettled
            for rank in range(0, last + 1, 4):
                a, b, c, d = rank, min(rank + 1, last), min(rank + 2, last), min(rank + 3, last)
                has_a, has_b = theirs[order[a] & _LOW_BITS], theirs[order[b] & _LOW_BITS]
                has_c, has_d = theirs[order[c] & _LOW_BITS], theirs[order[d] & _LOW_BITS]
                to_a, to_b = _distance(order[a]), _distance(order[b])
                to_c, to_d = _distance(order[c]), _distance(order[d])
                left = np.int32(0)
                for replicate in range(len(nearest)):
                    first = to_d if has_d[replicate] else unsettled
                    first = to_c if has_c[replicate] else first
                    first = to_b if has_b[replicate] else first
                    first = to_a if has_a[replicate] else first
                    first = np.minimum(first, nearest[replicate])
                    nearest[replicate] = first
                    left = np.int32(left | np.int32(first == unsettled))
                if not left:
                    break
            total, draws = sums[word, other], ours[word, photo]
            for replicate in range(len(nearest)):
                total[replicate] += np.float32(draws[replicate]) * nearest[replicate]
