"""What an analyst would write in place of each command, reading the same store with xarray.

A resampler here makes one draw, and the benchmark multiplies its cost.
"""

import numpy as np
import xarray as xr
from scipy.stats import spearmanr

from benchmarks.main_job import plain_photos
from tests import literal, plain
from tests.helpers import matrices, photo_sets, read

FEATURES = ("colour", "texton")
RNG = np.random.default_rng(0)


def _among(words, *distances):
    return [matrix[np.ix_(words, words)] for matrix in distances]


def _sets(store):
    return [[own.astype(np.float32) for own in photo_sets(store, name)] for name in FEATURES]


def loaded(store, features=FEATURES):
    """The word distances, each feature's distances, and each feature's histograms."""
    return (*matrices(store, features), _sets(store))


def ingest(corpus, photos):
    plain.text_to_coals([corpus.read_text()], [own.name for own in photos.iterdir()])
    plain_photos(photos)


def distances(store):
    np.corrcoef(read(store, "coals")["vector"])
    list(map(plain.appearance, _sets(store)))


def info(store):
    str(xr.open_datatree(store))


def neighbours(store):
    vectors = read(store, "coals")["vector"].values
    vectors = vectors - vectors.mean(axis=1, keepdims=True)
    np.argsort(-(vectors @ vectors[0]) / np.linalg.norm(vectors, axis=1))


def verify(store):
    xr.open_datatree(store).load()


def evaluate(words, looks, sets):
    plain.curve(words, looks)


def permute(words, looks, sets):
    plain.exact_accuracy(words, _among(RNG.permutation(len(words)), *looks))


def bootstrap(words, looks, sets):
    for half in np.array_split(RNG.permutation(len(words)), 2):
        plain.exact_accuracy(*_among(half, words), _among(half, *looks))


def breakdown(words, looks, sets):
    bootstrap(words, looks, sets)
    permute(words, looks, sets)


def curriculum(words, looks, sets):
    known, rest = np.split(RNG.permutation(len(words)), [4])
    for half in np.array_split(rest, 2):
        pairs = half[np.argwhere(~np.eye(len(half), dtype=bool))]
        plain.credit(plain.mirroring(words, looks, pairs, np.tile(known, (len(pairs), 1))))


def sweep(words, looks, sets):
    for size in (1, 2):
        fewer = [[own[:size] for own in feature] for feature in sets]
        plain.exact_accuracy(words, list(map(plain.appearance, fewer)))


def align(words, looks, sets):
    """The two RSA scores alone, of two halves and of a permutation."""
    order = RNG.permutation(len(words))
    for rows, columns in (
        *((half, half) for half in np.array_split(order, 2)),
        (np.sort(order), order),
    ):
        upper = np.triu_indices(len(rows), 1)
        ours = _among(rows, words)[0][upper]
        for look in _among(columns, *looks):
            spearmanr(ours, look[upper])
            np.corrcoef(ours, look[upper])


def ask(store, *folders):
    words, table = matrices(store)[0], plain.colour_table()
    asked = [[plain.histograms(file, table) for file in folder.iterdir()] for folder in folders]
    for feature, known in enumerate(_sets(store)):
        for both in asked:
            ours = np.array([pair[feature] for pair in both], np.float32)
            size = min(map(len, known))
            np.corrcoef(words[0], [literal.between(ours, own, size, size) for own in known])
