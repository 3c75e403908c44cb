"""Tells near duplicates apart from distinct photos."""

import numpy as np

from dla_store.jit import kernel

SIGNATURE_SIDE = 16
_NEAR = 0.15


@kernel
def deviation(signature: np.ndarray) -> float:
    """The mean of the channels' standard deviations."""
    total = 0.0
    for channel in range(3):
        linear = squares = 0
        for value in signature[channel::3]:
            linear += np.int64(value)
            squares += np.int64(value) ** 2
        count = len(signature) // 3
        total += np.sqrt(squares * count - linear**2) / count
    return total / 3


@kernel
def first_duplicate(signatures: np.ndarray, deviations: np.ndarray, newest: int) -> int:
    """The first earlier signature that is nearly the same as the newest, or -1."""
    length = signatures.shape[1]
    for earlier in range(newest):
        squares = np.int32(0)
        for at in range(length):
            difference = np.int32(
                np.int32(signatures[earlier, at]) - np.int32(signatures[newest, at])
            )
            squares = np.int32(squares + difference * difference)
        if np.sqrt(squares / length) <= _NEAR * min(deviations[earlier], deviations[newest]):
            return earlier
    return -1
