"""One feature of some words' photos, and the lazy distances between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import getitem
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from dask.tokenize import tokenize

from dla_store.core.distances import photos
from dla_store.core.distances.photos import PHOTOS_A_PRODUCT, PHOTOS_A_TILE, Photos, Scaling
from dla_store.core.distances.tiles import WORDS_A_TILE, Symmetric, upper_tiles
from dla_store.core.distances.vectors import Rows, rows_for_task
from dla_store.core.tasks import lengths, spans, task, tiled

_NEAREST_A_TILE, _MOST_VALUES_SHARED = 4_000_000, 25_000_000
_MOST_WORDS_A_CUBE_TILE = 132  # a bootstrap holds a sum for every two, for each replicate


class Unread(NamedTuple):
    """What `read_photos` needs. A task reads its own photos, which bounds its memory."""

    name: str
    values: Rows | np.ndarray
    are_histograms: bool
    scaling: Scaling | None
    chosen: np.ndarray | None

    def read(self) -> Photos:
        return photos.read_photos(*self)


@dataclass(frozen=True)
class PhotoSets:
    """`values` is by word, slot and bin or dimension. The words in use lie at `positions`."""

    name: str
    source_token: str
    values: xr.Variable[Any, Any]
    positions: np.ndarray
    are_histograms: bool
    # Each word's number of photos, unless only computing a Dask array would tell.
    known_counts: np.ndarray | None
    # By word and photo, whether it is in use, if not all are.
    chosen: np.ndarray | None = None
    # The sets whose huge dimensions these share, if not their own.
    scaled_as: PhotoSets | None = None

    @cached_property
    def token(self) -> str:
        return str(
            tokenize(
                self.source_token,
                self.positions,
                self.chosen,
                self.scaled_as and self.scaled_as.token,
            )
        )

    @property
    def n_slots(self) -> int:
        return int(self.values.shape[1])

    def tiles(self, n_photos: int = PHOTOS_A_TILE, most_words: int = WORDS_A_TILE) -> list[slice]:
        """Equal runs of words, with about this many photos in each."""
        usual = self.n_slots if self.known_counts is None else self.known_counts.mean()
        return spans(len(self.positions), int(np.clip(n_photos // usual, 1, max(1, most_words))))

    def _task(
        self, name: str, function: Callable[..., Any], *arguments: Any, at: object = ""
    ) -> Delayed:
        return task(name, function, *arguments, token=f"{self.token}-{at}")

    @cached_property
    def _surveys(self) -> list[Delayed]:
        return [
            self._task("survey-photos", photos.survey, self.name, self._rows(tile), at=tile.start)
            for tile in self.tiles()
        ]

    @cached_property
    def counts(self) -> Delayed:
        if self.known_counts is None:
            return self._task("count-photos", _counts, *self._surveys)
        return self._task("count-photos", np.asarray, self.known_counts)

    @cached_property
    def scaling(self) -> Delayed | None:
        if self.are_histograms:
            return None
        if self.scaled_as:
            return self.scaled_as.scaling
        return self._task("find-huge-dimensions", photos.scaling_of, *self._surveys)

    def _rows(self, words: slice) -> Rows | Delayed:
        rows = rows_for_task(self.values, self.positions[words])
        if self.chosen is None or self.values.size > _MOST_VALUES_SHARED:
            return rows
        # A sweep takes many samples of the same photos, and these share one reading.
        token = str(tokenize(self.source_token, self.positions[words]))
        return task("read-photos", np.asarray, rows, token=token)

    def unread(self, words: slice) -> Delayed:
        chosen = None if self.chosen is None else self.chosen[words]
        parts = (self.name, self._rows(words), self.are_histograms, self.scaling, chosen)
        return self._task("open-photos", Unread, *parts, at=f"{words.start}-{words.stop}")

    def fewer(self, count: int, order: np.ndarray, counts: np.ndarray) -> PhotoSets:
        """At most `count` of each word's photos. `order` lists them, unused slots last."""
        chosen = np.zeros((len(order), self.n_slots), bool)
        np.put_along_axis(chosen, order[:, :count], True, axis=1)
        return replace(self, known_counts=counts.clip(max=count), chosen=chosen, scaled_as=self)

    def of_some(self, words: np.ndarray) -> PhotoSets:
        counts, chosen = (
            None if own is None else own[words] for own in (self.known_counts, self.chosen)
        )
        return replace(self, positions=self.positions[words], known_counts=counts, chosen=chosen)

    def _pairs(
        self, name: str, function: Callable[..., Any], tiles: Sequence[slice], *more: Any
    ) -> dict[tuple[int, int], Delayed]:
        """A task for every two tiles. On the diagonal, the second is None."""
        unread, size = list(map(self.unread, tiles)), tiles[0].stop
        return {
            (i, j): self._task(
                f"{self.name}-{name}",
                function,
                *(unread[i], None if i == j else unread[j], *more),
                at=f"{size}-{i}-{j}",
            )
            for i, j in upper_tiles(tiles)
        }

    def matrices(
        self, *, with_nearest: bool = False
    ) -> tuple[Symmetric, Symmetric, da.Array | None]:
        """`distance`, `centroid_distance` and, if it is asked for, `nearest`."""
        n_slots = self.n_slots * with_nearest
        most = int(np.sqrt(_NEAREST_A_TILE / n_slots)) if with_nearest else WORDS_A_TILE
        tiles = self.tiles(most_words=min(most, WORDS_A_TILE))
        name = "nearest" if with_nearest else "distances"
        compared = self._pairs(name, _compare, tiles, self.counts, self.counts, n_slots)
        distance, centroids = (_picked(compared, key) for key in ("distance", "centroid_distance"))
        nearest = None
        if with_nearest:
            blocks = {(j, 0, i): own for (i, j), own in _picked(compared, "nearest_back").items()}
            blocks |= {(i, 0, j): own for (i, j), own in _picked(compared, "nearest").items()}
            nearest = tiled(blocks, [lengths(tiles), [n_slots], lengths(tiles)], np.float32)
        return Symmetric(tiles, distance), Symmetric(tiles, centroids), nearest

    def to(self, others: PhotoSets) -> Delayed:
        """A task for the distances from each of these sets to each of some others."""
        sizes = (self.counts, others.counts)
        sides = list(map(others.unread, others.tiles()))
        compared = [
            task(f"{self.name}-distances", _compare, ours, theirs, *sizes)
            for ours in map(self.unread, self.tiles())
            for theirs in sides
        ]
        return task("join-tiles", _grid, len(sides), *compared)

    @property
    def words_a_cube_tile(self) -> int:
        return int(np.clip(PHOTOS_A_PRODUCT // self.n_slots, 1, _MOST_WORDS_A_CUBE_TILE))

    def cube_tiles(self) -> list[slice]:
        return spans(len(self.positions), self.words_a_cube_tile)

    def cube(self) -> da.Array:
        tiles = self.cube_tiles()
        upper = self._pairs("cube", _cube, tiles, self.n_slots)
        blocks = {
            (j, 0, i, 0): task("mirror", np.transpose, block, (2, 3, 0, 1), token=str(block.key))
            for (i, j), block in upper.items()
        } | {(i, 0, j, 0): block for (i, j), block in upper.items()}
        return tiled(blocks, [lengths(tiles), [self.n_slots]] * 2, np.float32)


def _counts(*surveys: tuple[np.ndarray, ...]) -> np.ndarray:
    return np.concatenate([survey[0] for survey in surveys])


def _compare(
    ours: Unread,
    theirs: Unread | None,
    counts: np.ndarray,
    their_counts: np.ndarray,
    n_slots: int = 0,
) -> dict[str, np.ndarray]:
    their_size = int(their_counts.min())
    size = min(int(counts.min()), their_size)
    return photos.compare(ours.read(), theirs.read() if theirs else None, size, their_size, n_slots)


def _cube(ours: Unread, theirs: Unread | None, n_slots: int) -> np.ndarray:
    return photos.cube_block(ours.read(), theirs.read() if theirs else None, n_slots)


def _picked(tasks: Mapping[tuple[int, int], Delayed], key: str) -> dict[tuple[int, int], Delayed]:
    return {at: task(key, getitem, own, key, token=str(own.key)) for at, own in tasks.items()}


def _grid(width: int, *compared: dict[str, np.ndarray]) -> np.ndarray:
    return np.block(
        [[own["distance"] for own in compared[row]] for row in spans(len(compared), width)]
    )
