"""`matching` beside SciPy's seeded quadratic assignment: the share of words paired exactly."""

import numpy as np
from scipy.optimize import quadratic_assignment

import dla_store
from benchmarks import data
from tests.helpers import REAL

KNOWN, SETS = 8, 100


def _centred(distances):
    matrix = distances - distances.mean(axis=0)
    matrix -= matrix.mean(axis=1, keepdims=True)
    np.fill_diagonal(matrix, 0)
    return matrix / matrix.std()


def paired_by_scipy(words, looks, rng):
    order, known = rng.permutation(len(words)), rng.permutation(len(words))[:KNOWN]
    truth = np.argsort(order)
    options = {"maximize": True, "partial_match": np.column_stack([known, truth[known]])}
    found = quadratic_assignment(words, looks[np.ix_(order, order)], options=options).col_ind
    return np.delete(found == truth, known).mean()


def run():
    def make(path):
        photos = REAL / "photos/tiny-imagenet.zip"
        dla_store.ingest(path, corpus=data.corpus_store(), images=photos)
        dla_store.ingest(path, encoder={"dino": "facebook/dinov2-small"}, encoder_size=112)

    study, rng = (
        dla_store.Study.open(data.kept("tiny-imagenet.zarr", make)),
        np.random.default_rng(0),
    )
    words = _centred(study.word_distance().values)
    for features in ("colour+texton", "dino"):
        looks = sum(_centred(study.appearance(name).values) for name in features.split("+"))
        theirs = np.mean([paired_by_scipy(words, looks, rng) for _ in range(SETS)])
        options = {"algorithm": "matching", "known": KNOWN, "rivals": "all", "known_sets": SETS}
        ours = dla_store.evaluate(study, features=features, **options)["accuracy"].mean()
        yield f"{features}, {KNOWN} known: matching {ours:.1%}, quadratic_assignment {theirs:.1%}"
