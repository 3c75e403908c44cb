"""Labels each pixel with its colour and its oBIF, and counts the labels."""

import numpy as np

from dla_store.jit import kernel

GRID = 32
_TRUNCATE = 5
_STRIP = 1024  # pixels filtered at a time, so that the work stays in the nearest cache
_SLOPE, _DARK_BLOB, _LIGHT_BLOB, _DARK_LINE, _LIGHT_LINE, _SADDLE = 1, 9, 10, 11, 15, 19
_TAN_22_5 = np.float32(np.tan(np.pi / 8))
_ROOT_HALF = np.float32(np.sqrt(0.5))


@kernel
def look_up_colours(samples: np.ndarray, table: np.ndarray, labels: np.ndarray) -> None:
    for at in range(len(labels)):
        red, green, blue = samples[3 * at] >> 3, samples[3 * at + 1] >> 3, samples[3 * at + 2] >> 3
        labels[at] = table[np.uint32((red * GRID + green) * GRID + blue)]


def count_labels(labels: np.ndarray, n_labels: int) -> np.ndarray:
    # Neighbours mostly agree, so they take turns over four tallies and do not wait for each other.
    tallies = np.zeros((4, n_labels), np.int32)
    _tally(labels.ravel(), tallies)
    return tallies.sum(axis=0)


@kernel
def _tally(labels: np.ndarray, tallies: np.ndarray) -> None:
    for at in range(len(labels)):
        tallies[at & 3, labels[at]] += 1


def gaussian_derivatives(sigma: float) -> np.ndarray:
    """The right half of the scale-normalised Gaussian and of its first two derivatives."""
    radius = int(_TRUNCATE * sigma + 0.5)
    steps = np.arange(radius + 1) / sigma
    bell = np.exp(-(steps**2) / 2)
    bell /= 2 * bell.sum() - 1
    return np.array([bell, steps * bell, (steps**2 - 1) * bell], np.float32)


@kernel
def _filter(
    source: np.ndarray, centre: int, stride: int, filters: np.ndarray, order: int, out: np.ndarray
) -> None:
    """Filter a flat image along one axis, whose neighbours lie `stride` apart."""
    sign = np.float32(-1 if order == 1 else 1)
    weight, middle = filters[order, 0], np.uint64(centre)
    for at in range(len(out)):
        out[at] = weight * source[middle + np.uint64(at)]
    for tap in range(1, filters.shape[1]):
        weight = filters[order, tap]
        # Without `max`, LLVM sees a pointer that moves backwards, and will not vectorise.
        ahead, behind = np.uint64(centre + tap * stride), np.uint64(max(centre - tap * stride, 0))
        for at in range(len(out)):
            step = np.uint64(at)
            out[at] += weight * (source[ahead + step] + sign * source[behind + step])


@kernel
def _classify(jet: np.ndarray, epsilon: np.float32, labels: np.ndarray) -> None:
    two = np.float32(2)
    for at in range(_STRIP):
        s, x, y, xx, xy, yy = jet[0, at], jet[1, at], jet[2, at], jet[3, at], jet[4, at], jet[5, at]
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
        best, label = _better(
            best, label, (gamma + laplacian) * _ROOT_HALF, _DARK_LINE + orientation
        )
        best, label = _better(
            best, label, (gamma - laplacian) * _ROOT_HALF, _LIGHT_LINE + orientation
        )
        labels[at] = _better(best, label, gamma, _SADDLE + orientation)[1]


@kernel
def _better(best: float, label: int, score: float, other: int) -> tuple[float, int]:
    return (score if score > best else best), (other if score > best else label)


def obifs(grey: np.ndarray, filters: np.ndarray, epsilon: float) -> np.ndarray:
    """The oBIF of each pixel. The padded image is taken as one long row, which vectorises well."""
    (height, width), radius = grey.shape, filters.shape[1] - 1
    stride = width + 2 * radius
    labels = np.empty(-(-height * stride // _STRIP) * _STRIP, np.uint16)
    smoothed = np.empty(_STRIP + -(-2 * radius // 64) * 64, np.float32)
    padded = np.zeros(len(labels) + len(smoothed) + 2 * radius * stride, np.float32)
    _pad(grey, radius, padded)
    _label(
        padded,
        stride,
        filters,
        np.float32(epsilon),
        smoothed,
        np.empty((6, _STRIP), np.float32),
        labels,
    )
    return labels[: height * stride].reshape(height, stride)[:, :width]


@kernel
def _pad(grey: np.ndarray, radius: int, padded: np.ndarray) -> None:
    """Replicate the edges. Every score is linear in grey, so there is no need to scale it."""
    height, width = grey.shape
    for row in range(height + 2 * radius):
        source, first = np.uint64(min(max(row - radius, 0), height - 1)), row * (width + 2 * radius)
        for column in range(radius):
            padded[first + column] = grey[source, 0]
            padded[first + radius + width + column] = grey[source, width - 1]
        for column in range(width):
            padded[np.uint64(first + radius) + np.uint64(column)] = grey[source, column]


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
    for start in range(0, len(labels), _STRIP):
        for y_order in range(3):
            _filter(padded, start + radius * stride, stride, filters, y_order, smoothed)
            for x_order in range(3 - y_order):
                order = x_order + y_order
                derivative = jet[order * (order + 1) // 2 + y_order]
                _filter(smoothed, radius, next_pixel, filters, x_order, derivative)
        _classify(jet, epsilon, labels[start:])
