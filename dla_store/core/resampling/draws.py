"""The random draws of every resampler. Each depends on the seed and its own number alone."""

import zlib
from collections.abc import Sequence

import numpy as np

from dla_store.core.trials.design import Purpose


def word_copies(seed: int, replicates: slice, is_drawn: np.ndarray) -> np.ndarray:
    """By replicate and word, how many copies there are. A word that is not drawn has one."""
    copies = np.ones((replicates.stop - replicates.start, len(is_drawn)), np.int32)
    if count := int(is_drawn.sum()):
        for row, replicate in zip(copies, range(replicates.start, replicates.stop), strict=True):
            picks = np.random.default_rng([seed, Purpose.WORDS, replicate]).integers(
                count, size=count
            )
            row[is_drawn] = np.bincount(picks, minlength=count)
    return copies


def photo_copies(
    seed: int, replicates: slice, words: Sequence[str], counts: np.ndarray, size: int, n_slots: int
) -> np.ndarray:
    """By word, slot and replicate, how often a photo is among the `size` drawn for its word."""
    n_replicates = replicates.stop - replicates.start
    copies = np.empty((len(words), n_slots, n_replicates), np.min_scalar_type(size))
    for row, word, count in zip(copies, words, counts, strict=True):
        stream = np.random.PCG64([seed, Purpose.IMAGES, zlib.crc32(word.encode())])
        rng = np.random.Generator(stream.advance(replicates.start * size))
        picks = (rng.random((n_replicates, size)) * count).astype(np.int64)
        cells = picks * n_replicates + np.arange(n_replicates)[:, None]
        row[:] = np.bincount(cells.ravel(), minlength=row.size).reshape(row.shape)
    return copies


def permutation(seed: int, number: int, groups: np.ndarray) -> np.ndarray:
    """For each word, the word of its own group whose appearance it takes."""
    keys = np.random.default_rng([seed, Purpose.PERMUTATION, number]).random(len(groups))
    order = np.empty(len(groups), np.int64)
    order[np.argsort(groups, kind="stable")] = np.lexsort([keys, groups])
    return order


def halves(seed: int, number: int, is_split: np.ndarray) -> np.ndarray:
    """By half and word, whether it is in that half. A word that is not split is in both."""
    order = np.random.default_rng([seed, Purpose.HALVES, number]).permutation(
        np.flatnonzero(is_split)
    )
    members = np.array([~is_split] * 2, np.int32)
    members[0, order[::2]] = members[1, order[1::2]] = 1
    return members


def small_groups(seed: Sequence[int], categories: np.ndarray, size: int) -> np.ndarray:
    """Deals each category's words into groups of about this size. Returns each word's group."""
    rng = np.random.default_rng([*seed, Purpose.GROUPS])
    groups = np.zeros(len(categories), np.int32)
    for category in np.unique(categories):
        words = rng.permutation(np.flatnonzero(categories == category))
        groups[words] = groups.max() + 1 + np.arange(len(words)) % max(1, round(len(words) / size))
    return groups
