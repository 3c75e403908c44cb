"""Tasks that measure a statistic on the study, on its replicates and on its permutations.

Each gives an array whose last axis is by replicate or permutation.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from operator import getitem

import numpy as np
from dask.delayed import Delayed

from dla_store.core.tasks import spans, task
from dla_store.distance.graphs import upper_tiles
from dla_store.stats import draws
from dla_store.stats.photos import Cube, Packed, Unpacker, resampled_strip
from dla_store.stats.statistic import Sample, Statistic
from dla_store.trials.design import Purpose
from dla_store.trials.matrices import Matrices, StoredMatrix, among, is_appearance, load

DRAWS_A_TASK = 50
_PACKED_GROUPS = 10
_BLOCKS_A_STRIP = 8

Stored = Mapping[str, StoredMatrix]


@dataclass(frozen=True)
class Resampling:
    seed: int
    what: Collection[str]
    # By word: whether it is resampled, or stays as it is.
    is_free: np.ndarray


def observed(statistic: Statistic, stored: Stored, seed: int) -> Delayed:
    return task("estimate", _observe, statistic, task("load-distances", load, stored), seed)


def permuted(
    statistic: Statistic, stored: Stored, seed: int, count: int, groups: np.ndarray
) -> list[Delayed]:
    matrices = task("load-distances", load, stored)
    return [
        task("permutations", _permute, statistic, matrices, seed, numbers, groups)
        for numbers in spans(count, DRAWS_A_TASK)
    ]


def bootstrapped(
    statistic: Statistic,
    stored: Stored,
    cubes: Mapping[str, Cube],
    resampling: Resampling,
    replicates: slice,
) -> list[Delayed]:
    """One pass over the cubes serves all of these replicates."""
    count = replicates.stop - replicates.start
    groups = spans(count, -(-count // _PACKED_GROUPS) if cubes else DRAWS_A_TASK)
    fixed = {path: m for path, m in stored.items() if not (cubes and is_appearance(path))}
    matrices = task("load-distances", load, fixed)
    copies = task("draw-words", draws.word_copies, resampling.seed, replicates, resampling.is_free)
    strips = _cube_strips(cubes, resampling.seed, replicates, copies, groups)
    return [
        task(
            "score-replicates",
            _replicate,
            *(statistic, matrices, cubes, resampling, replicates.start, copies, group),
            *(task("pick", getitem, strip, index) for strip in strips),
        )
        for index, group in enumerate(groups)
    ]


def _cube_strips(
    cubes: Mapping[str, Cube], seed: int, replicates: slice, copies: Delayed, groups: list[slice]
) -> list[Delayed]:
    if not cubes:
        return []
    first = next(iter(cubes.values()))  # every feature uses the same slots, and so the same draws
    photos = [task("draw-photos", first.draw, seed, replicates, block) for block in first.blocks]
    drawn, blocks = task("mark-drawn", np.greater, copies, 0), first.blocks
    strips = [
        (i, slice(j, j + _BLOCKS_A_STRIP))
        for i in range(len(blocks))
        for j in range(i, len(blocks), _BLOCKS_A_STRIP)
    ]
    return [
        task(
            "resample-photos",
            resampled_strip,
            *(cube, blocks[i], blocks[sides], groups, drawn, photos[i], *photos[sides]),
        )
        for cube in (task("open-cube", getitem, cubes, name) for name in cubes)
        for i, sides in strips
    ]


def _all_words(matrices: Matrices) -> np.ndarray:
    return np.ones(len(next(iter(matrices.values()))), np.int32)


def _observe(statistic: Statistic, matrices: Matrices, seed: int) -> np.ndarray:
    return statistic(Sample(matrices, _all_words(matrices), [seed]))[..., None]


def _permute(
    statistic: Statistic, matrices: Matrices, seed: int, numbers: slice, groups: np.ndarray
) -> np.ndarray:
    values = []
    for number in range(numbers.start, numbers.stop):
        order = draws.permutation(seed, number, groups)
        shuffled = {p: among(m, order) if is_appearance(p) else m for p, m in matrices.items()}
        trial_seed = [seed, Purpose.PERMUTATION, number]
        values.append(statistic(Sample(shuffled, _all_words(matrices), trial_seed)))
    return np.stack(values, axis=-1)


def _replicate(
    statistic: Statistic,
    fixed: Matrices,
    cubes: Mapping[str, Cube],
    resampling: Resampling,
    first: int,
    copies: np.ndarray,
    group: slice,
    *strips: list[Packed],
) -> np.ndarray:
    unpackers = _unpackers(cubes, [block for strip in strips for block in strip])
    values, new_trials = [], "trials" in resampling.what
    for row in range(group.start, group.stop):
        words = np.flatnonzero(copies[row])
        matrices = {path: among(matrix, words) for path, matrix in fixed.items()}
        for dataset, unpacker in unpackers.items():
            views = unpacker.next(copies[row] > 0)
            matrices |= {f"{dataset}/{view}": matrix for view, matrix in views.items()}
        seed = [resampling.seed, *([Purpose.TRIALS, first + row] if new_trials else [])]
        values.append(statistic(Sample(matrices, copies[row], seed, reweigh=new_trials)))
    return np.stack(values, axis=-1)


def _unpackers(cubes: Mapping[str, Cube], blocks: Sequence[Packed]) -> dict[str, Unpacker]:
    shares = spans(len(blocks), len(blocks) // len(cubes)) if cubes else []
    return {
        dataset: Unpacker(cube, list(upper_tiles(cube.blocks)), blocks[share])
        for (dataset, cube), share in zip(cubes.items(), shares, strict=True)
    }
