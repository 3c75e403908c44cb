"""Tells near duplicates apart from distinct photos."""

import numpy as np

from dla_store.jit import brief_kernel

SIGNATURE_SIDE = 16
_NEAR = 0.15


@brief_kernel
def signature(samples: np.ndarray, width: int) -> np.ndarray:
    """The mean colour in each box of a grid over an RGB picture."""
    height, small = len(samples) // (3 * width), np.empty(3 * SIGNATURE_SIDE**2, np.uint8)
    sums = np.empty(3 * width, np.int32)
    for band in range(SIGNATURE_SIDE):
        top, bottom = _box(band, height)
        for at in range(len(sums)):
            sums[at] = 0
        for row in range(top, bottom):
            for at in range(len(sums)):
                sums[at] += samples[np.uint64(row * len(sums)) + np.uint64(at)]
        for box in range(SIGNATURE_SIDE):
            left, right = _box(box, width)
            for channel in range(3):
                total = 0
                for column in range(left, right):
                    total += sums[np.uint64(3 * column + channel)]
                mean = total / ((bottom - top) * (right - left))
                small[3 * (band * SIGNATURE_SIDE + box) + channel] = int(mean + 0.5)
    return small


@brief_kernel
def _box(box: int, length: int) -> tuple[int, int]:
    """The pixels whose centres lie in a box, or else the one under the box's centre."""
    scale = length / SIGNATURE_SIDE
    centre, reach = (box + 0.5) * scale, max(scale, 1) / 2
    return int(centre - reach + 0.5), int(centre + reach + 0.5)


@brief_kernel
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


@brief_kernel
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
