"""Labels each pixel with its colour and its oBIF, and counts the labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dla_store.jit import kernel

GRID, N_OBIFS, TALLIES = 32, 23, 4
_TRUNCATE = 5
_TAPS = 5
_ORDERS = np.int64(3)
_Five = tuple[Any, Any, Any, Any, Any]
_ROW = 1024  # pixels filtered at a time, so that the work stays in the nearest cache
_SLOPE, _DARK_BLOB, _LIGHT_BLOB, _DARK_LINE, _LIGHT_LINE, _SADDLE = 1, 9, 10, 11, 15, 19
_TAN_22_5 = np.float32(np.tan(np.pi / 8))
_ROOT_HALF = np.float32(np.sqrt(0.5))


class Batch(NamedTuple):
    """Some RGB pictures, end to end. One call for many leaves the GIL free for long stretches."""

    samples: np.ndarray
    starts: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, pictures: Sequence[np.ndarray]) -> Batch:
        samples = np.frombuffer(b"".join(picture.data for picture in pictures), np.uint8)
        starts = np.cumsum([0, *(picture.size for picture in pictures)])
        return cls(samples, starts, np.array([picture.shape[1] for picture in pictures]))


@kernel
def colours(samples: np.ndarray, table: np.ndarray) -> np.ndarray:
    labels = np.empty(len(samples) // 3, np.uint16)
    for at in range(len(labels)):
        red, green, blue = samples[3 * at] >> 3, samples[3 * at + 1] >> 3, samples[3 * at + 2] >> 3
        labels[at] = table[np.uint32((red * GRID + green) * GRID + blue)]
    return labels


@kernel
def count_colours(batch: Batch, table: np.ndarray, tallies: np.ndarray) -> None:
    for index in range(len(tallies)):
        samples = batch.samples[batch.starts[index] : batch.starts[index + 1]]
        _tally(colours(samples, table), tallies[index])


@kernel
def count_textons(
    batch: Batch, fine: np.ndarray, coarse: np.ndarray, epsilon: float, tallies: np.ndarray
) -> None:
    for index in range(len(tallies)):
        samples = batch.samples[batch.starts[index] : batch.starts[index + 1]]
        picture = grey(samples, batch.widths[index])
        first, second = obifs(picture, fine, epsilon), obifs(picture, coarse, epsilon)
        for at in range(len(first)):
            first[at] = first[at] * N_OBIFS + second[at]
        _tally(first, tallies[index])


@kernel
def _tally(labels: np.ndarray, tallies: np.ndarray) -> None:
    """Neighbours mostly agree, so they take turns over the tallies, and need not wait."""
    for at in range(len(labels)):
        tallies[at & (TALLIES - 1), labels[at]] += 1


@kernel
def grey(samples: np.ndarray, width: int) -> np.ndarray:
    """As Pillow's mode L."""
    levels = np.empty(len(samples) // 3, np.uint8)
    for at in range(len(levels)):
        red, green, blue = samples[3 * at], samples[3 * at + 1], samples[3 * at + 2]
        levels[at] = np.int32(19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16
    return levels.reshape(-1, width)


def gaussian_derivatives(sigma: float) -> np.ndarray:
    """The right half of the scale-normalised Gaussian and of its first two derivatives."""
    radius = int(_TRUNCATE * sigma + 0.5)
    steps = np.arange(radius + 1) / sigma
    bell = np.exp(-(steps**2) / 2)
    bell /= 2 * bell.sum() - 1
    filters = np.array([bell, steps * bell, (steps**2 - 1) * bell], np.float32)
    return np.pad(filters, [(0, 0), (0, -radius % _TAPS)])


@kernel
def _filter(
    source: np.ndarray, centre: int, stride: int, filters: np.ndarray, orders: int, out: np.ndarray
) -> None:
    """Filter a flat image along an axis whose neighbours lie `stride` apart, for some orders.

    The orders go to the three thirds of `out`. They share each load, as do five taps each store.
    """
    middle, second, third = np.uint64(centre), np.uint64(_ROW), np.uint64(2 * _ROW)
    smooth, bend = filters[0, 0], filters[2, 0]
    for at in range(np.uint64(_ROW)):
        out[at], out[second + at] = smooth * source[middle + at], 0
        out[third + at] = bend * source[middle + at]
    for tap in range(1, filters.shape[1], _TAPS):
        weights = _five(filters[0], tap), _five(filters[1], tap), _five(filters[2], tap)
        ahead = _places(centre + tap * stride, stride)
        behind = _places(centre - tap * stride, -stride)
        for at in range(np.uint64(_ROW)):
            a, b = _values(source, ahead, at), _values(source, behind, at)
            sums = (a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4])
            gaps = (a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3], a[4] - b[4])
            out[at] += _dot(weights[0], sums)
            if orders > 1:
                out[second + at] += _dot(weights[1], gaps)
            if orders > 2:
                out[third + at] += _dot(weights[2], sums)


@kernel
def _five(row: np.ndarray, at: int) -> _Five:
    return row[at], row[at + 1], row[at + 2], row[at + 3], row[at + 4]


@kernel
def _places(first: int, step: int) -> _Five:
    # Without `max`, LLVM sees a pointer that moves backwards, and will not vectorise.
    a, b, c = max(first, 0), max(first + step, 0), max(first + 2 * step, 0)
    d, e = max(first + 3 * step, 0), max(first + 4 * step, 0)
    return np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(d), np.uint64(e)


@kernel
def _values(source: np.ndarray, places: _Five, at: int) -> _Five:
    a, b, c, d, e = places
    return source[a + at], source[b + at], source[c + at], source[d + at], source[e + at]


@kernel
def _dot(a: _Five, b: _Five) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4]


@kernel
def _classify(jet: np.ndarray, epsilon: np.float32, labels: np.ndarray) -> None:
    two = np.float32(2)
    for at in range(_ROW):
        s, x, xx = jet[0, at], jet[0, _ROW + at], jet[0, 2 * _ROW + at]
        y, xy, yy = jet[1, at], jet[1, _ROW + at], jet[2, at]
        laplacian, along, across = xx + yy, xx - yy, two * xy
        gamma = np.sqrt(along * along + across * across)
        # The rounded angles of the definition, found by comparisons.
        direction = (1 if x > 0 else 3) if y > 0 else (7 if x > 0 else 5)
        direction = (2 if y > 0 else 6) if abs(x) < _TAN_22_5 * abs(y) else direction
        direction = (0 if x >= 0 else 4) if abs(y) <= _TAN_22_5 * abs(x) else direction
        orientation = (
            (0 if along >= 0 else 2) if abs(across) <= abs(along) else (1 if across > 0 else 3)
        )
        best, label = epsilon * s, 0
        best, label = _better(best, label, two * np.sqrt(x * x + y * y), _SLOPE + direction)
        best, label = _better(best, label, laplacian, _DARK_BLOB)
        best, label = _better(best, label, -laplacian, _LIGHT_BLOB)
        dark, light = (gamma + laplacian) * _ROOT_HALF, (gamma - laplacian) * _ROOT_HALF
        best, label = _better(best, label, dark, _DARK_LINE + orientation)
        best, label = _better(best, label, light, _LIGHT_LINE + orientation)
        labels[at] = _better(best, label, gamma, _SADDLE + orientation)[1]


@kernel
def _better(best: float, label: int, score: float, other: int) -> tuple[float, int]:
    return (score if score > best else best), (other if score > best else label)


@kernel
def obifs(picture: np.ndarray, filters: np.ndarray, epsilon: float) -> np.ndarray:
    """Each pixel's oBIF, in a row. The padded picture is one row too, which vectorises well."""
    (height, width), radius = picture.shape, filters.shape[1] - 1
    stride = width + 2 * radius
    labels = np.empty(height * stride + _ROW, np.uint16)
    padded = np.zeros(len(labels) + 2 * radius * stride, np.float32)
    _pad(picture, radius, padded)
    work = np.zeros((4, 3 * _ROW + 2 * radius), np.float32)
    _label(padded, stride, filters, np.float32(epsilon), work[0], work[1:], labels)
    unpadded = np.empty(height * width, np.uint16)
    for row in range(height):
        source, target = labels[row * stride :], unpadded[row * width :]
        for column in range(width):
            target[column] = source[column]
    return unpadded


@kernel
def _pad(picture: np.ndarray, radius: int, padded: np.ndarray) -> None:
    """Replicate the edges. Every score is linear in grey, so there is no need to scale it."""
    height, width = picture.shape
    for row in range(height + 2 * radius):
        source, first = np.uint64(min(max(row - radius, 0), height - 1)), row * (width + 2 * radius)
        for column in range(radius):
            padded[first + column] = picture[source, 0]
            padded[first + radius + width + column] = picture[source, width - 1]
        for column in range(width):
            padded[np.uint64(first + radius) + np.uint64(column)] = picture[source, column]


@kernel
def _label(
    padded: np.ndarray,
    stride: int,
    filters: np.ndarray,
    epsilon: np.float32,
    smoothed: np.ndarray,
    jet: np.ndarray,
    labels: np.ndarray,
) -> None:
    radius, next_pixel = filters.shape[1] - 1, np.int64(1)
    # A strip's last few labels lack their neighbours, so the next strip does them again.
    for start in range(0, len(labels) - _ROW, _ROW - 2 * radius):
        _filter(padded, start + radius * stride, stride, filters, _ORDERS, smoothed)
        for y_order in range(_ORDERS):
            centre = y_order * _ROW + radius
            _filter(smoothed, centre, next_pixel, filters, _ORDERS - y_order, jet[y_order])
        _classify(jet, epsilon, labels[start:])
