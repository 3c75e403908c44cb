"""The figures that a plain version of the methods gives on the real data."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import dla_store
from tests.helpers import write

EXPECTED = {
    "tiny-imagenet": [
        (53.7, 52.3),
        (60.2, 57.3),
        (71.8, 67.2),
        (80.2, 75.8),
        (83.0, 79.6),
        (79.3, 73.4),
        (81.0, 69.3),
    ],
    "caltech101": [
        (53.2, 51.9),
        (58.2, 56.0),
        (67.9, 63.3),
        (77.6, 72.5),
        (79.3, 74.8),
        (75.5, 71.2),
        (74.3, 65.8),
    ],
}
RATINGS = {"rg": 0.73, "mc": 0.76, "ws": 0.67, "men": 0.73, "simlex": 0.29}


@pytest.fixture(scope="module")
def corpus(real, tmp_path_factory):
    dla_store.ingest(
        store := tmp_path_factory.mktemp("real") / "corpus.zarr", corpus=real / "corpus"
    )
    return store


@pytest.mark.parametrize("photos", EXPECTED)
def test_the_learning_curve(real, corpus, tmp_path, photos):
    dla_store.ingest(
        store := tmp_path / "s.zarr", corpus=corpus, images=real / f"photos/{photos}.zip"
    )
    curve = dla_store.evaluate(store, known="2,4,16,64,max")["accuracy"].squeeze().values.T
    alone = (
        dla_store.evaluate(store, known="max", features="colour,texton")["accuracy"]
        .squeeze()
        .values
    )
    np.testing.assert_allclose(100 * np.vstack([curve, alone]), EXPECTED[photos], atol=1.5)
    if photos == "tiny-imagenet":
        np.testing.assert_allclose(dla_store.permute(store)["null_mean"], 0.5, atol=0.005)
        resampled = dla_store.bootstrap(store, replicates=50)
        assert (resampled["replicate_mean"] <= resampled["accuracy"]).all()
        assert dla_store.evaluate(store, known="max", algorithm="ridge")["accuracy"].min() >= 0.9


def rating_correlations(real, corpus, folder):
    tables = {
        path.stem: pd.read_csv(
            path, sep=None, engine="python", names=["a", "b", "score"], keep_default_na=False
        )
        for path in sorted((real / "wordsim").iterdir())
    }
    words = sorted(
        {word.lower() for table in tables.values() for word in [*table["a"], *table["b"]]}
    )
    dla_store.ingest(
        folder / "s.zarr", corpus=corpus, words=write(folder / "w.txt", "\n".join(["word", *words]))
    )
    distance, found = dla_store.distances(folder / "s.zarr").leaves[0]["distance"].to_pandas(), {}
    for name, table in tables.items():
        rows = [
            (-distance.loc[a.lower(), b.lower()], s)
            for a, b, s in table.values
            if {a.lower(), b.lower()} <= set(distance)
        ]
        found[name] = spearmanr(rows)[0]
    return found


def test_vectors_agree_with_human_ratings(real, corpus, tmp_path):
    found = rating_correlations(real, corpus, tmp_path)
    for name, expected in RATINGS.items():
        assert (
            next(value for key, value in found.items() if name in key.lower()) >= expected - 0.03
        ), found
