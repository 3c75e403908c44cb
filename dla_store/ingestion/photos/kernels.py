"""Finds near duplicates among any number of photos.

Two photos are near duplicates if the RMS difference of their signatures is at most 0.15 of the
smaller deviation. So that not every pair need be tried, each photo is filed under 32 hashes, each
the signs of 32 random projections, and is compared only with those that share one. A pair at the
very threshold is missed once in about 1,500 times, and a pair at half of it in practice never.

Photos can be much alike, as things on white are. Once 8 share a hash, any more are filed under a
longer one, so that a search stays short. That misses more pairs near the threshold, but no copy.
"""

from typing import NamedTuple

import numpy as np

from dla_store.jit import brief_kernel

SIGNATURE_SIDE = 16
SIGNATURE_LENGTH = 3 * SIGNATURE_SIDE**2
_NEAR = 0.15
_HASHES = _BITS = 32
_CROWD = 8
_MIXER = 0x5851F42D4C957F2D
_SIGNS = np.random.RandomState(0).choice(np.array([-1, 1], np.int32), SIGNATURE_LENGTH)


class Index(NamedTuple):
    """The photos taken so far, numbered from 1 so that 0 can stand for none."""

    signatures: np.ndarray  # (photo, sample)
    deviations: np.ndarray  # (photo,)
    owners: np.ndarray  # (photo,): the number of its word
    hashes: np.ndarray  # (table, photo)
    earlier: np.ndarray  # (table, photo): the photo before it in its bucket
    buckets: np.ndarray  # (table, bucket): the last photo in each

    @classmethod
    def with_room_for(cls, n_photos: int) -> Index:
        rows = n_photos + 2
        return cls(
            np.empty((rows, SIGNATURE_LENGTH), np.uint8),
            np.empty(rows),
            np.empty(rows, np.int32),
            np.empty((_HASHES, rows), np.uint32),
            np.empty((_HASHES, rows), np.int32),
            np.zeros((_HASHES, 2 << rows.bit_length()), np.int32),
        )


@brief_kernel
def signature(samples: np.ndarray, width: int) -> np.ndarray:
    """The mean colour in each box of a grid over an RGB picture."""
    height, small = len(samples) // (3 * width), np.empty(SIGNATURE_LENGTH, np.uint8)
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
def find_duplicate(index: Index, photo: int, ignored_owner: int) -> int:
    """The first filed photo that is nearly the same as this one, whose signature is set, or 0."""
    centred = np.zeros((_BITS, _HASHES), np.int32)
    index.deviations[photo] = _centre(index.signatures[photo], centred.reshape(-1))
    hashes, first = np.empty(_HASHES, np.int64), photo
    _hash(centred, hashes)
    for table in range(_HASHES):
        own = hashes[table]
        for longer in range(1, _HASHES):
            own = ((own + 1) * _MIXER >> 32) & 0xFFFFFFFF  # spreads like hashes over the buckets
            index.hashes[table, photo] = own
            first, n_filed = _search(index, table, photo, ignored_owner, first)
            if n_filed < _CROWD:
                break
            own = own << 16 | hashes[(table + longer) % _HASHES] & 0xFFFF
    return first % photo


@brief_kernel
def _search(
    index: Index, table: int, photo: int, ignored_owner: int, first: int
) -> tuple[int, int]:
    """A duplicate before `first` that has the photo's hash, or `first`; and how many have it."""
    own, n_filed = index.hashes[table, photo], 0
    other = index.buckets[table, own & (index.buckets.shape[1] - 1)]
    while other:
        if index.hashes[table, other] == own:
            n_filed += 1
            if other < first and index.owners[other] != ignored_owner:
                limit = _NEAR * min(index.deviations[photo], index.deviations[other])
                if _are_within(index.signatures[photo], index.signatures[other], limit):
                    first = other
        other = index.earlier[table, other]
    return first, n_filed


@brief_kernel
def file_photo(index: Index, photo: int, owner: int) -> None:
    """Add the photo that was last searched for."""
    index.owners[photo] = owner
    for table in range(_HASHES):
        bucket = index.hashes[table, photo] & (index.buckets.shape[1] - 1)
        index.earlier[table, photo] = index.buckets[table, bucket]
        index.buckets[table, bucket] = photo


@brief_kernel
def _centre(signature: np.ndarray, centred: np.ndarray) -> float:
    """Remove each channel's mean and flip signs at random. Returns the channels' mean deviation."""
    total, count = 0.0, SIGNATURE_SIDE**2
    for channel in range(3):
        linear = squares = 0
        for at in range(channel, SIGNATURE_LENGTH, 3):
            linear += np.int64(signature[at])
            squares += np.int64(signature[at]) ** 2
        for at in range(channel, SIGNATURE_LENGTH, 3):
            centred[at] = _SIGNS[at] * (count * np.int64(signature[at]) - linear)
        total += np.sqrt(squares * count - linear**2) / count
    return total / 3


@brief_kernel
def _hash(values: np.ndarray, hashes: np.ndarray) -> None:
    """The signs of the Walsh-Hadamard transform, a fast way to 1,024 random projections."""
    _transform_columns(values)
    turned = np.empty((_HASHES, _BITS), np.int32)
    for row in range(_BITS):
        for column in range(_HASHES):
            turned[column, row] = values[row, column]
    _transform_columns(turned)
    for table in range(_HASHES):
        bits = 0
        for bit in range(_BITS):
            bits |= np.int64(turned[table, bit] > 0) << bit
        hashes[table] = bits


@brief_kernel
def _transform_columns(values: np.ndarray) -> None:
    for step in (1, 2, 4, 8, 16):
        for row in range(_BITS):
            if not row & step:
                low, high = values[row], values[row + step]
                for at in range(_BITS):
                    low[at], high[at] = low[at] + high[at], low[at] - high[at]


@brief_kernel
def _are_within(ours: np.ndarray, theirs: np.ndarray, limit: float) -> bool:
    """Whether the RMS difference is at most the limit."""
    squares = np.int32(0)
    for at in range(len(ours)):
        difference = np.int32(np.int32(ours[at]) - np.int32(theirs[at]))
        squares = np.int32(squares + difference * difference)
    return bool(np.sqrt(squares / len(ours)) <= limit)
