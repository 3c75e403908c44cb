"""Lazy symmetric arrays, in which one task serves both sides of the diagonal."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import getitem

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.tasks import lengths, spans, task, tiled
from dla_store.distance.photos import PhotoSets, compare
from dla_store.errors import InputError

WORDS_A_TILE = 1024
BLOCKS_A_TILE = 4

# Gives the distances between two slices of the words.
Distances = Callable[[slice, slice], np.ndarray]


def upper_tiles(tiles: Sequence[slice]) -> Iterator[tuple[int, int]]:
    return ((i, j) for i in range(len(tiles)) for j in range(i, len(tiles)))


def word_pairs(words: Sequence[str]) -> dict[str, np.ndarray]:
    return dict.fromkeys(("word", "other_word"), np.array(words, object))


def word_distance(name: str, words: Sequence[str], distances: Distances | Delayed) -> xr.Dataset:
    tiles = spans(len(words), WORDS_A_TILE)
    blocks: dict[tuple[int, ...], Delayed] = {}
    for i, j in upper_tiles(tiles):
        blocks[i, j] = task(f"{name}-distances", _checked, name, distances, tiles[i], tiles[j])
        if i != j:
            blocks[j, i] = task("mirror", np.transpose, blocks[i, j])
    matrix = tiled(blocks, [lengths(tiles)] * 2, np.float32)
    return xr.Dataset({"distance": (("word", "other_word"), matrix)}, coords=word_pairs(words))


def whole(name: str, distances: Distances, size: int) -> np.ndarray:
    """The matrix of `word_distance`, here and now."""
    tiles, matrix = spans(size, WORDS_A_TILE), np.empty((size, size), np.float32)
    for rows, columns in ((tiles[i], tiles[j]) for i, j in upper_tiles(tiles)):
        matrix[rows, columns] = _checked(name, distances, rows, columns)
        matrix[columns, rows] = matrix[rows, columns].T
    return matrix


def _checked(name: str, distances: Distances, rows: slice, columns: slice) -> np.ndarray:
    block = distances(rows, columns).astype(np.float32)
    if rows == columns:
        block = np.triu(block, 1)
        block += block.T
    if not np.isfinite(block).all():
        raise InputError(
            f"Some {name} distances are not finite. Run `dla-store verify` on the store."
        )
    return block


def appearance(
    name: str,
    words: Sequence[str],
    sets: PhotoSets,
    others: PhotoSets | None = None,
    *,
    with_cube: bool = False,
) -> xr.Dataset:
    """The distances among the words' photos or, with no symmetry, from those to their others."""
    # A task reads more words at once when it need not keep their cube.
    tiles = spans(len(words), (others or sets).block * (1 if with_cube else BLOCKS_A_TILE))
    shared = [task("open-photos", _itself, each) for each in (sets, others)]
    work = partial(compare, with_cube=with_cube)
    places = np.ndindex(len(tiles), len(tiles)) if others else upper_tiles(tiles)
    results = {
        (i, j): task(f"{name}-distances", work, *shared, tiles[i], tiles[j]) for i, j in places
    }
    layouts = {
        "distance": ("word", "other_word"),
        "centroid_distance": ("word", "other_word"),
        "nearest": ("word", "image", "other_word"),
        **({"cube": ("word", "image", "other_word", "other_image")} if with_cube else {}),
    }
    n_slots = sets.n_slots
    variables = {}
    for variable, dimensions in layouts.items():
        blocks = {}
        for (i, j), result in results.items():
            mirrored = {} if others else {(j, i): f"{variable}_mirrored"}
            for (row, column), key in {**mirrored, (i, j): variable}.items():
                index = tuple({"word": row, "other_word": column}.get(d, 0) for d in dimensions)
                blocks[index] = task("pick", getitem, result, key)
        chunks = [lengths(tiles) if "word" in d else [n_slots] for d in dimensions]
        variables[variable] = (dimensions, tiled(blocks, chunks, np.float32))
    slots = dict.fromkeys(("image", "other_image")[: 1 + with_cube], np.arange(n_slots))
    return xr.Dataset(variables, coords=word_pairs(words) | slots)


def _itself(value: PhotoSets | None) -> PhotoSets | None:
    return value
