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


def loaded(store):
    """The word distances, each feature's distances, and each feature's histograms."""
    return (*matrices(store), _sets(store))


def ingest(corpus, photos):
    plain.text_to_coals([corpus.read_text()], [own.name for own in photos.iterdir()])
    plain_photos(photos)


def distances(store):
    np.corrcoef(read(store, "coals")["vector"])
    list(map(plain.appearance, _sets(store)))


def info(store):
    str(xr.open_datatree(store))


def neighbours(store):
    np.argsort(-np.corrcoef(read(store, "coals")["vector"])[0])


def verify(store):
    xr.open_datatree(store).load()


def evaluate(words, looks, sets):
    plain.curve(words, looks)


def permute(words, looks, sets):
    plain.exact_accuracy(words, _among(RNG.permutation(len(words)), *looks))


def breakdown(words, looks, sets):
    drawn = np.unique(RNG.integers(len(words), size=len(words)))
    plain.exact_accuracy(*_among(drawn, words), _among(drawn, *looks))
    permute(words, looks, sets)


def bootstrap(words, looks, sets):
    drawn = np.unique(RNG.integers(len(words), size=len(words)))
    size = min(map(len, sets[0]))
    photos = [RNG.integers(len(sets[0][word]), size=size) for word in drawn]
    redrawn = [[own[w][chosen] for w, chosen in zip(drawn, photos, strict=True)] for own in sets]
    plain.exact_accuracy(*_among(drawn, words), list(map(plain.appearance, redrawn)))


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
    """The two RSA scores alone, of a replicate and of a permutation."""
    upper = np.triu_indices(len(words), 1)
    for order in (RNG.integers(len(words), size=len(words)), RNG.permutation(len(words))):
        for look in _among(order, *looks):
            spearmanr(words[upper], look[upper])
            np.corrcoef(words[upper], look[upper])


def ask(store, *folders):
    words, table = matrices(store)[0], plain.colour_table()
    asked = [[plain.histograms(file, table) for file in folder.iterdir()] for folder in folders]
    for feature, known in enumerate(_sets(store)):
        for both in asked:
            ours = np.array([pair[feature] for pair in both], np.float32)
            size = min(map(len, known))
            np.corrcoef(words[0], [literal.between(ours, own, size, size) for own in known])
