"""The paper's bootstrap, which draws words, photos and trials with replacement."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import getitem
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.condition import Arrays, Key, gathered, of_some, parts_of
from dla_store.core.distances import points
from dla_store.core.distances.appearance import PhotoSets, Unread
from dla_store.core.distances.photos import Photos
from dla_store.core.resampling import draws
from dla_store.core.resampling.photos import StoredCube, resampled_strip, unpacked
from dla_store.core.resampling.resampler import Resampler, require_enough_words
from dla_store.core.resampling.statistics import Sample, Statistic
from dla_store.core.tasks import spans, task
from dla_store.core.trials.design import Purpose

BYTES_A_PASS = 800_000_000
_MOST_A_PASS, _PACKED_GROUPS, _BLOCKS_A_STRIP = 1024, 10, 8
_SHARE_DRAWN = 1 - np.exp(-1)


@dataclass(frozen=True)
class _Plan:
    """What a task needs in order to score replicates."""

    statistic: Statistic
    seed: int
    words: Sequence[str]
    redraws_trials: bool
    # The appearance arrays that each replicate makes afresh.
    redrawn: Sequence[Key]
    # For each feature whose cube is resampled, its tiles of words.
    tiles: Mapping[str, Sequence[slice]]


def replicates(resampler: Resampler, count: int, what: Collection[str]) -> np.ndarray:
    """One pass over the cubes serves as many replicates as fit in memory."""
    owner, seed = resampler.owner, resampler.seed
    is_free = owner.is_sampled & ("words" in what)
    if "words" in what:
        require_enough_words(int(is_free.sum()))
    redrawn = [key for key in resampler.keys if key.is_appearance and "images" in what]
    whitened = {
        key: points.whitened_photos(owner.photos(key.name))
        for key in redrawn
        if owner.reads_photos(key)
    }
    sets = {
        name: owner.photos(name, "--resample images")[0]
        for name in parts_of(key.name for key in redrawn if key not in whitened)
    }
    stored = {name: owner.features[name].stored_cube() for name in sets}
    tiles = {name: _tiles(own, is_stored=stored[name] is not None) for name, own in sets.items()}
    plan = _Plan(resampler.statistic, seed, owner.words, "trials" in what, redrawn, tiles)
    fixed = (
        plan,
        owner.arrays(key for key in resampler.keys if key not in redrawn),
        gathered(whitened),
    )

    def one_pass(numbers: slice) -> np.ndarray:
        size = numbers.stop - numbers.start
        groups = spans(size, -(-size // _PACKED_GROUPS)) if sets else resampler.parts(size)
        copies = task("draw-words", draws.word_copies, seed, numbers, is_free)
        drawn = task("mark-drawn", np.greater, copies, 0)
        strips = [
            strip
            for name, own in sets.items()
            for strip in _strips(plan, own, stored[name], numbers, groups, drawn)
        ]
        tasks = [
            task("score-replicates", _score, *fixed, numbers.start, copies, group, *picked)
            for index, group in enumerate(groups)
            for picked in [[task("pick", getitem, strip, index) for strip in strips]]
        ]
        return resampler.joined(
            f"Drawing replicates {numbers.start + 1:,} to {numbers.stop:,}", tasks
        )

    # A pass holds the upper half of each replicate's matrices, over the words drawn.
    each = 2 * np.where(is_free, _SHARE_DRAWN, 1).sum() ** 2 * len(sets)
    passes = -(-count // int(np.clip(BYTES_A_PASS // each, 1, _MOST_A_PASS))) if sets else 1
    return np.concatenate(list(map(one_pass, spans(count, -(-count // passes)))), axis=-1)


def _tiles(sets: PhotoSets, *, is_stored: bool) -> list[slice]:
    """Those of a stored cube follow its shards, so that none is read twice."""
    if not is_stored:
        return sets.cube_tiles()
    cuts = np.flatnonzero(np.diff(sets.positions // sets.words_a_cube_tile)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(sets.positions)])]


def _strips(
    plan: _Plan,
    sets: PhotoSets,
    stored: xr.Variable[Any, Any] | None,
    numbers: slice,
    groups: list[slice],
    drawn: Delayed,
) -> list[Delayed]:
    """Tasks for a few blocks each, in the order of `upper_tiles`."""
    tiles = plan.tiles[sets.name]
    cube = None if stored is None else StoredCube(stored, sets.positions)
    photos = [
        task(
            "draw-photos",
            _draw,
            plan.seed,
            plan.words[tile],
            numbers,
            tile,
            sets.unread(tile),
            sets.counts,
            sets.n_slots,
        )
        for tile in tiles
    ]
    return [
        task(
            "resample-photos",
            resampled_strip,
            cube,
            tiles[i],
            tiles[sides],
            groups,
            drawn,
            photos[i],
            *photos[sides],
        )
        for i in range(len(tiles))
        for sides in (slice(j, j + _BLOCKS_A_STRIP) for j in range(i, len(tiles), _BLOCKS_A_STRIP))
    ]


def _draw(
    seed: int,
    words: Sequence[str],
    numbers: slice,
    tile: slice,
    unread: Unread,
    counts: np.ndarray,
    n_slots: int,
) -> tuple[Unread, np.ndarray]:
    return unread, draws.photo_copies(
        seed, numbers, words, counts[tile], int(counts.min()), n_slots
    )


def _score(
    plan: _Plan,
    fixed: Arrays,
    whitened: Mapping[Key, Photos],
    first: int,
    copies: np.ndarray,
    group: slice,
    *strips: list[np.ndarray],
) -> np.ndarray:
    blocks = [b for strip in strips for b in strip]
    copies = copies[group]
    numbers = slice(first + group.start, first + group.stop)
    matrices = {}
    for name, tiles in plan.tiles.items():
        count = len(tiles) * (len(tiles) + 1) // 2
        matrices[name] = unpacked(tiles, blocks[:count], copies > 0)
        blocks = blocks[count:]
    means = {key: _means(plan, numbers, photos) for key, photos in whitened.items()}
    values = []
    for number, own in enumerate(copies, numbers.start):
        words = np.flatnonzero(own)
        drawn = {name: next(made) for name, made in matrices.items()}
        arrays = of_some(fixed, words)
        for key in plan.redrawn:
            if key in means:
                arrays[key] = points.look_points(
                    next(means[key])[words], len(words), whitened[key].counts.mean()
                )
            elif key.form == "points":
                arrays[key] = points.look_points_from_distances(
                    *map(drawn.__getitem__, key.name.split("+"))
                )
            else:
                arrays[key] = drawn[key.name]
        seed = [plan.seed, *([Purpose.TRIALS, number] if plan.redraws_trials else [])]
        values.append(plan.statistic(Sample(arrays, own, seed, reweigh=plan.redraws_trials)))
    return np.stack(values, axis=-1)


def _means(plan: _Plan, numbers: slice, photos: Photos) -> Iterator[np.ndarray]:
    """For each replicate in turn, every word's mean over the photos drawn."""
    counts, size = photos.counts, int(photos.counts.min())
    copies = draws.photo_copies(plan.seed, numbers, plan.words, counts, size, counts.max())
    for own in copies[np.arange(counts.max()) < counts[:, None]].T:
        yield np.add.reduceat(photos.vectors * own[:, None], photos.edges[:-1]).astype(float) / size
