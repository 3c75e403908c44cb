"""The figures that a plain version of the methods gives on the real data."""

import numpy as np
import pytest

import dla_store

# With 2, 4, 16, 64 and `max` known, and then at `max` with colour alone and with textons alone.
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
RATINGS = {"RG-65": 0.73, "MC-30": 0.76, "WS-353-ALL": 0.67, "MEN-TR-3k": 0.73, "SIMLEX-999": 0.29}


@pytest.fixture(scope="module")
def tiny(real, tmp_path_factory):
    store = tmp_path_factory.mktemp("real") / "tiny.zarr"
    dla_store.ingest(store, corpus=real / "corpus", images=real / "photos/tiny-imagenet.zip")
    return store


def percent(study, **options):
    return (
        100 * dla_store.evaluate(study, **{"known": "max"} | options)["accuracy"].squeeze().values
    )


def assert_the_curve(study, name):
    curve, alone = percent(study, known="2,4,16,64,max").T, percent(study, features="colour,texton")
    np.testing.assert_allclose(np.vstack([curve, alone]), EXPECTED[name], atol=1.5)


def test_tiny_imagenet(tiny):
    assert_the_curve(study := dla_store.Study.open(tiny), "tiny-imagenet")
    np.testing.assert_allclose(dla_store.permute(study)["null_mean"], 0.5, atol=0.005)
    resampled = dla_store.bootstrap(study, replicates=50, resample="words,images,trials")
    assert (resampled["replicate_mean"] <= resampled["accuracy"]).all()
    assert percent(study, algorithm="ridge").round().min() >= 91
    assert percent(study, algorithm="matching", known=8).round().min() >= 76


def test_caltech(real, tiny, tmp_path):
    dla_store.ingest(
        store := tmp_path / "s.zarr", corpus=tiny, images=real / "photos/caltech101.zip"
    )
    assert_the_curve(store, "caltech101")
    # What ridge gave from distances alone, before it read the photos.
    assert (percent(store, algorithm="ridge") > [81.6, 80.5]).all()


def test_things(real, tiny, wordnet, tmp_path):
    table = {"words": real / "photos/things-concepts.tsv", "columns": {"folder": "uniqueID"}}
    options = {"images": real / "photos/things.zip", "homonyms": "drop", "wordnet": wordnet}
    dla_store.ingest(store := tmp_path / "s.zarr", corpus=tiny, **table, **options)
    assert percent(store, algorithm="ridge").round().min() >= 85
    triplets = {"triplets": real / "wordsim/things-triplets.csv", "replicates": 2}
    found = dla_store.agree(store, measure="dst", features="colour", **triplets)
    dst, colour = 100 * found["value"].values.ravel()
    assert dst == pytest.approx(44, abs=1.5)
    assert colour > 39 - 1.5  # only a shortfall needs explaining


def test_vectors_agree_with_human_ratings(real, tiny):
    study = dla_store.Study.open(tiny)
    for name, expected in RATINGS.items():
        found = dla_store.agree(
            study, measure="dst", ratings=real / f"wordsim/{name}.tsv", replicates=2
        )
        assert found["value"].item() >= expected - 0.03, name
        assert found["coverage"].item() > 0.9
