"""Places words, or their appearances, as points in a space, for `ridge` and `matching`.

Each domain is placed alone, so no pairing plays a part. The first `n_known` rows set the space up,
and any further rows are placed in it. The constants were chosen on Tiny ImageNet and THINGS.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from dask.delayed import Delayed

from dla_store.core.distances.appearance import PhotoSets, Unread
from dla_store.core.distances.photos import Photos
from dla_store.core.distances.vectors import Cells, unit_rows
from dla_store.core.tasks import spans, task

MOST_LANDMARKS = 2048
WORD_DIMENSIONS, LOOK_DIMENSIONS = 192, 256
LONGEST_WHITENED = 4096
_WORDS_A_BAND = 2048
_WORD_PENALTY, _LOOK_PENALTY = 0.8, 75.0  # times the root of the words; over a word's photos
_USUAL_PHOTOS = 15  # taken for appearances that come as distances
_SHRINKAGE, _SHARPNESS = 3.0, 2.0
_FEW_BINS, _WEIGHT_OF_FEW_BINS = 16, 0.5  # or colour's few bins would outweigh texture's many


def landmarks(n_known: int) -> np.ndarray:
    """The words whose distances set the space up. Their number bounds time and memory."""
    return np.linspace(0, n_known - 1, min(n_known, MOST_LANDMARKS)).round().astype(int)


def _centred(likeness: np.ndarray, column_means: np.ndarray) -> np.ndarray:
    likeness = likeness - column_means
    likeness -= likeness.mean(axis=1, keepdims=True)
    return likeness


def _principal(among_marks: np.ndarray, count: int) -> Callable[[np.ndarray], np.ndarray]:
    """Kernel PCA. It gives the unit points of any words, from their likeness to the landmarks."""
    means = among_marks.mean(axis=0)
    values, vectors = np.linalg.eigh(_centred(among_marks, means))
    kept = np.flatnonzero(values > 1e-6 * values[-1] + 1e-12)[-count:]
    axes = vectors[:, kept] / np.sqrt(values[kept]) if len(kept) else np.zeros((len(means), 1))
    return lambda likeness: unit_rows(_centred(likeness, means) @ axes)


def from_distances(distances: np.ndarray | Cells, marks: np.ndarray, count: int) -> np.ndarray:
    """Unit points, from distances by word and landmark."""
    among_marks = distances[marks]
    scale = -np.float64(np.ptp(among_marks) or 1)
    means = among_marks.mean(axis=0, dtype=float) / scale
    among_marks = _centred(among_marks / scale, means)
    np.fill_diagonal(among_marks, 0)  # a word's likeness to itself is mostly its own noise
    place = _principal(among_marks, count)
    placed = place(among_marks)
    points = np.empty((len(distances), placed.shape[1]))
    points[marks], others = placed, np.setdiff1d(np.arange(len(points)), marks)
    for band in spans(len(others), _WORDS_A_BAND):
        points[others[band]] = place(_centred(distances[others[band]] / scale, means))
    return points


def word_points(
    n_known: int, *distances: np.ndarray | Cells, count: int = WORD_DIMENSIONS
) -> np.ndarray:
    """From each measure's distances to the landmarks. Joining points averages their kernels."""
    points = np.hstack([from_distances(own, landmarks(n_known), count) for own in distances])
    points /= np.sqrt(len(distances) * _WORD_PENALTY * np.sqrt(n_known))
    return points


def look_points(vectors: np.ndarray, n_known: int, n_photos: float) -> np.ndarray:
    """From a vector for each word, by a Gaussian kernel. Few photos get a larger penalty."""
    marks = landmarks(n_known)
    vectors = unit_rows(vectors - vectors[:n_known].mean(axis=0))

    def likeness(words: np.ndarray | slice) -> np.ndarray:
        return np.asarray(np.exp(_SHARPNESS * vectors[words] @ vectors[marks].T))

    place = _principal(likeness(marks), LOOK_DIMENSIONS)
    points = np.vstack([place(likeness(band)) for band in spans(len(vectors), _WORDS_A_BAND)])
    return np.asarray(points * np.sqrt(min(n_photos, _LOOK_PENALTY) / _LOOK_PENALTY))


def look_points_from_distances(*distances: np.ndarray) -> np.ndarray:
    marks = landmarks(n_known := distances[0].shape[1])
    parts = [from_distances(own[:, marks], marks, LOOK_DIMENSIONS) for own in distances]
    return look_points(np.hstack(parts), n_known, _USUAL_PHOTOS)


def joined(features: Sequence[Photos]) -> Photos:
    """Each photo's features in one vector."""
    weights = [_WEIGHT_OF_FEW_BINS if own.vectors.shape[1] <= _FEW_BINS else 1 for own in features]
    parts = [
        own.vectors * np.float32(weight) for own, weight in zip(features, weights, strict=True)
    ]
    return Photos(np.hstack(parts), features[0].counts)


class Whitening(NamedTuple):
    """Plays down the directions in which one word's photos vary."""

    mean: np.ndarray
    matrix: np.ndarray
    photos_a_word: float

    def __call__(self, photos: Photos) -> Photos:
        return Photos(unit_rows((photos.vectors - self.mean) @ self.matrix), photos.counts)

    def means(self, photos: Photos) -> np.ndarray:
        return photos.means(self(photos).vectors)


def _read(*unread: Unread) -> Photos:
    return joined([own.read() for own in unread])


def _moments(*unread: Unread) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    photos = _read(*unread)
    within = photos.vectors - np.repeat(photos.means(photos.vectors), photos.counts, axis=0)
    return photos.counts, photos.vectors.sum(axis=0, dtype=float), within.T @ within


def _whitening(*moments: tuple[np.ndarray, np.ndarray, np.ndarray]) -> Whitening:
    counts, sums, scatters = zip(*moments, strict=True)
    sizes, scatter = np.concatenate(counts), np.asarray(sum(scatters))
    scatter /= np.trace(scatter) / len(scatter) + 1e-9
    matrix = np.linalg.inv(np.linalg.cholesky(scatter + _SHRINKAGE * np.eye(len(scatter)))).T
    mean = np.asarray(sum(sums) / sizes.sum(), np.float32)
    return Whitening(mean, matrix.astype(np.float32), float(sizes.mean()))


def _tiles(features: Sequence[PhotoSets]) -> list[list[Delayed]]:
    return [[own.unread(tile) for own in features] for tile in features[0].tiles()]


def whitening(features: Sequence[PhotoSets]) -> Delayed:
    moments = [task("photo-scatter", _moments, *tile) for tile in _tiles(features)]
    return task("whitening", _whitening, *moments)


def whitened_photos(features: Sequence[PhotoSets]) -> Delayed:
    """A task for all the whitened photos, from which the paper's bootstrap draws."""
    whiten = whitening(features)
    tiles = [task("whiten-photos", _whitened, whiten, *tile) for tile in _tiles(features)]
    return task("join-photos", _all_photos, *tiles)


def from_photos(features: Sequence[PhotoSets], further: Sequence[PhotoSets] = ()) -> Delayed:
    """A task for the points of the words' appearances, and then of any further sets of photos."""
    whiten = whitening(features)
    tiles = _tiles(features) + (_tiles(further) if further else [])
    means = [task("mean-photos", _whitened_means, whiten, *tile) for tile in tiles]
    return task("place-appearances", _placed, whiten, len(features[0].positions), *means)


def _whitened(whiten: Whitening, *unread: Unread) -> Photos:
    return whiten(_read(*unread))


def _whitened_means(whiten: Whitening, *unread: Unread) -> np.ndarray:
    return whiten.means(_read(*unread))


def _all_photos(*tiles: Photos) -> Photos:
    return Photos(np.vstack([t.vectors for t in tiles]), np.concatenate([t.counts for t in tiles]))


def _placed(whiten: Whitening, n_known: int, *means: np.ndarray) -> np.ndarray:
    return look_points(np.vstack(means), n_known, whiten.photos_a_word)
