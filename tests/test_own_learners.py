"""Learners that users write as functions, and the table of trials."""

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import dla_store
from dla_store import InputError
from tests import plain
from tests.helpers import library
from tests.worlds import PAPERS_PROTOCOL, observed, pearson, world


@pytest.fixture(scope="module")
def study():
    made = world(14, n_unlisted=10)
    second = made.photos + np.random.default_rng(1).normal(size=made.photos.shape)
    columns = {"category": list("aabb" * 4)[:14], "margin": range(14)}
    return made.study(columns=columns).assign(photo_vectors={"second": second})


@pytest.mark.parametrize(
    ("verb", "options", "variable"),
    [
        ("evaluate", {"known": [2, 5, "max"], "rivals": [1, 3], "trials": 200}, "accuracy"),
        ("bootstrap", {"replicates": 2}, "replicates"),
        ("bootstrap", {"replicates": 2, "resample": "words,images"}, "replicates"),
        ("permute", {"permutations": 2}, "null"),
        ("breakdown", {"replicates": 2, "permutations": 1}, "word_accuracy"),
        ("curriculum", {"candidates": 3, "size": 3}, "candidate_held_out"),
        ("rank", {}, "word_rank"),
    ],
)
def test_a_pearson_function_equals_mirroring(study, verb, options, variable):
    found = getattr(dla_store, verb)(
        study, algorithm=[pearson, "mirroring"], features="look+second", **options
    )[variable]
    np.testing.assert_allclose(found.sel(algorithm="pearson"), found.sel(algorithm="mirroring"))


def test_a_function_sees_the_candidates_own_photos_in_a_sweep(study):
    found = dla_store.sweep(
        study, algorithm=[pearson, "mirroring"], features="look", candidate_images=1, repeats=1
    )["candidate_images/accuracy"]
    np.testing.assert_allclose(found.sel(algorithm="pearson"), found.sel(algorithm="mirroring"))


def test_a_function_reaches_a_cluster_of_processes(study):
    def local(*arrays):
        return np.corrcoef(*arrays[:2])[:2, 2:]

    options = {"algorithm": [local, "mirroring"], "known": [4, "max"], "trials": 200}
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **places) as cluster,
        Client(cluster) as client,
    ):
        found = dla_store.evaluate(study, **options)["accuracy"]
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    np.testing.assert_allclose(found.sel(algorithm="local"), found.sel(algorithm="mirroring"))
    assert found.equals(dla_store.evaluate(study, **options)["accuracy"])


@pytest.mark.parametrize(("known", "rivals"), [("max", 1), (4, 1), (4, 3)])
@pytest.mark.parametrize(
    "guess",
    [np.eye, lambda n: np.outer(np.arange(n) == 0, np.ones(n)) + (np.arange(n) == 0)],
    ids=["the same place", "the first place"],
)
def test_the_candidates_order_tells_nothing(known, rivals, guess):
    found = dla_store.evaluate(
        world(40).study(),
        algorithm=lambda words, *_: guess(len(words)),
        known=known,
        rivals=rivals,
        trials=1560,
    )
    np.testing.assert_allclose(found["accuracy"], 1 / (rivals + 1), atol=0.04)


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("evaluate", {"known": [3, "max"], "rivals": [1, 2], "trials": 200}),
        ("bootstrap", {"known": [3, "max"], "trials": 50, "replicates": 3, "resample": "words"}),
        ("curriculum", {"candidates": 3, "size": 3}),
        ("rank", {}),
    ],
)
def test_no_candidate_is_among_the_known(study, verb, options):
    nearest = []

    def watching(word_to_known, look_to_known, known_words, known_looks):
        nearest.append(min(word_to_known.min(), look_to_known.min()))
        assert known_words.shape == known_looks.shape == (word_to_known.shape[1],) * 2
        assert not known_words.diagonal().any()
        return np.zeros((len(word_to_known), len(look_to_known)))

    getattr(dla_store, verb)(study, algorithm=watching, **options)
    assert min(nearest) > 0.01


def test_a_redefined_function_gives_new_results(store):
    def accuracy(sign):
        def mine(*arrays):
            return sign * pearson(*arrays)

        return dla_store.evaluate(store, algorithm=mine, known="max")["accuracy"].values

    np.testing.assert_allclose(accuracy(1), dla_store.evaluate(store, known="max")["accuracy"])
    np.testing.assert_allclose(accuracy(-1), 1 - accuracy(1))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(np.zeros(2), r"the shape \(2,\)"), (np.full((2, 2), np.nan), "NaN"), (None, "the shape")],
)
def test_a_function_s_bad_answer_is_explained(study, answer, cause):
    with pytest.raises(InputError, match=f"learner lambda returned {cause}"):
        dla_store.evaluate(study, algorithm=lambda *_: answer, known="max")


@pytest.mark.parametrize(
    "options",
    [{"known": [4, "max"], "rivals": [1, 3]}, {"known": "max", "known_from": "other-categories"}],
)
def test_the_trial_table_agrees_with_evaluate(options):
    study = world(16).study(columns={"category": np.arange(16) % 4})
    options = options | {
        "algorithm": [*PAPERS_PROTOCOL, "matching", pearson],
        "trials": 60,
        "known_sets": 3,
    }
    keys, result = ["algorithm", "task", "known", "rivals"], dla_store.evaluate(study, **options)
    expected = (
        result[["accuracy", "trials"]]
        .to_dataframe()
        .dropna()
        .reset_index()
        .set_index(keys)
        .sort_index()
    )
    found = dla_store.trial_table(study, **options).groupby(keys)["correct"].agg(["mean", "size"])
    assert found.index.equals(expected.index)
    np.testing.assert_allclose(found, expected[["accuracy", "trials"]])


def test_a_row_describes_its_trial(study):
    table = dla_store.trial_table(study, features="look")
    assert len(table.drop_duplicates(["task", "word", "rival"])) == len(table) == 2 * 14 * 13
    words, looks = observed(study, features="look")
    for row in table.sample(20, random_state=0).itertuples():
        pair = [study.words.index(row.word), study.words.index(row.rival)]
        scores = plain.mirroring(words, looks, np.array([pair]), np.delete(range(14), pair)[None])
        right, wrong = scores[int(row.task == "naming"), 0, 0]
        assert (row.margin, row.correct) == (pytest.approx(right - wrong), right > wrong)
        assert (row.category, row.word_margin, row.known) == ("aabb"[pair[0] % 4], pair[0], 12)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_trial_table_as_a_file(study, tmp_path, suffix):
    library("pyarrow")
    options, file = {"known": [4, "max"], "trials": 50}, tmp_path / f"trials.{suffix}"
    with dask.config.set(scheduler="sync"):
        dla_store.evaluate(study, trial_table=file, **options)
    pd.testing.assert_frame_equal(
        getattr(pd, f"read_{suffix}")(file),
        dla_store.trial_table(study, **options),
        check_dtype=False,
    )
