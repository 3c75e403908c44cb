"""Drawing and scoring trials."""

import numpy as np
import pytest
from dla_store.trials import kernels, scoring
from dla_store.trials.algorithms import ALGORITHMS, ridge
from dla_store.trials.algorithms.base import Study
from dla_store.trials.design import Design, Point, Trials
from dla_store.trials.matrices import among
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import chisquare

import dla_store
from dla_store import InputError
from tests import literal, plain
from tests.helpers import files_of, matrices, read, write


def random_study(rng, size, *, tied=False):
    def distances():
        matrix = squareform(pdist(rng.normal(size=(size, 5))))
        return (np.ceil(matrix) if tied else matrix).astype(np.float32)

    return Study(distances(), [{view: distances() for view in ridge.Ridge.views} for _ in range(2)])


def oracle(name, study, k):
    """The literal scorer, and what it takes in place of the words and the looks."""
    looks = [views["distance"] for views in study.looks]
    if name != "ridge":
        scorers = {
            "mirroring": plain.mirroring,
            "proxy": literal.neighbours(k, 1),
            "foil": literal.neighbours(k, -1),
        }
        return scorers[name], study.words, looks
    centre = np.eye(len(study.words)) - 1 / len(study.words)
    likeness = centre @ -study.words @ centre
    values, vectors = np.linalg.eigh(centre @ (likeness - np.diag(np.diag(likeness))) @ centre)
    points = vectors * np.sqrt(values.clip(0))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    blends = [
        -(
            0.2 * v["distance"] / v["distance"].mean()
            + 0.8 * v["centroid_distance"] / v["centroid_distance"].mean()
        )
        for v in study.looks
    ]
    penalised = [(blend, 1 - np.linalg.eigvalsh(centre @ blend @ centre)[0]) for blend in blends]
    return literal.ridge, (points @ points.T, 8), penalised


@pytest.mark.parametrize("name", ALGORITHMS)
@given(
    seed=st.integers(0, 999),
    known=st.integers(3, 9),
    rivals=st.integers(1, 3),
    k=st.integers(1, 3),
    tied=st.booleans(),
)
def test_scores_match_the_literal_learner(name, seed, known, rivals, k, tied):
    study = random_study(np.random.default_rng(seed), 13, tied=tied)
    design, point = Design.open(13), Point(known, rivals, 20, known + rivals == 12, k)
    learner = ALGORITHMS[name](study).tuned(design, point, [seed])
    trials = design.draw(
        point, 20, np.random.SeedSequence(seed), min(7, learner.trials_a_set(point))
    )
    pools = [
        np.setdiff1d(trials.known[s, : trials.sizes[s]], c)
        for s, c in zip(trials.sets, trials.candidates, strict=True)
    ]
    score, words, looks = oracle(name, study, k)
    expected, found = score(words, looks, trials.candidates, np.array(pools)), learner.score(trials)
    np.testing.assert_allclose(found.transpose(0, 1, 3, 2), expected, atol=1e-4)
    if name != "ridge":
        np.testing.assert_allclose(kernels.credit(found), plain.credit(expected))


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("tile", [1024, 4])
def test_every_trial_at_max_with_copies(name, tile, monkeypatch):
    monkeypatch.setattr(scoring, "WORDS_A_TILE", tile)
    study, copies = random_study(np.random.default_rng(1), 9), np.array([1, 3, 1, 2, 1, 1, 1, 2, 1])
    found = scoring.outcome(
        ALGORITHMS[name](study), Design.open(9).resampled(copies), Point(7, 1, 0, True, 2), [0]
    )
    score, words, looks = oracle(name, study, 2)
    slots = np.repeat(np.arange(9), copies)
    places, earned = map(
        np.array, zip(*plain.literal_credit(words, looks, slots, score), strict=True)
    )
    np.testing.assert_allclose(
        found.accuracy, np.mean([earned[places == p].mean(axis=0) for p in range(13)], axis=0)
    )


@pytest.mark.parametrize("name", ["mirroring", "ridge"])
@given(seed=st.integers(0, 999), n_words=st.integers(4, 12), tied=st.booleans())
@example(seed=150, n_words=4, tied=False)
@example(seed=5, n_words=5, tied=False)
def test_pairs_from_products_score_as_single_trials_do(name, seed, n_words, tied):
    rng = np.random.default_rng(seed)
    learner = ALGORITHMS[name](random_study(rng, n_words, tied=tied))
    correct, rivals, known = (
        np.sort(rng.permutation(n_words)[: rng.integers(fewest, n_words + 1)]).astype(np.int32)
        for fewest in (2, 1, 4)
    )
    pool = np.repeat(known, rng.integers(1, 4, len(known)))
    for others in (rivals, correct):
        pairs = np.array([(word, rival) for word in correct for rival in others])
        differ = pairs[:, 0] != pairs[:, 1]
        found = learner.score_pairs(correct, others, pool)[..., differ]
        expected = learner.score(Trials.knowing(pool, pairs[differ]))
        np.testing.assert_allclose(found, expected, atol=1e-6)
        np.testing.assert_allclose(kernels.credit(found.copy()), kernels.credit(expected.copy()))


def test_ties_share_credit():
    study = random_study(np.random.default_rng(0), 8)
    flat = Study(1 - np.eye(8, dtype=np.float32), study.looks)
    for point in (Point(6, 1, 0, True), Point(2, 3, 500, False)):
        found = scoring.outcome(ALGORITHMS["mirroring"](flat), Design.open(8), point, [0])
        np.testing.assert_allclose(found.accuracy, 1 / (point.rivals + 1))


def test_draws_are_fair_and_distinct():
    trials = Design.open(7).draw(Point(3, 2, 0, False), 20_000, np.random.SeedSequence(0))
    words = np.hstack([trials.candidates, trials.known])
    assert (np.diff(np.sort(words), axis=1) > 0).all()
    for a, b in ((0, 1), (1, 2), (0, 3), (3, 5)):
        cells = np.bincount(7 * words[:, a] + words[:, b])
        assert chisquare(cells[cells > 0]).pvalue > 0.001
        assert (cells > 0).sum() == 42


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("point", [Point(18, 1, 0, True, 3), Point(6, 1, 300, False, 3)])
def test_random_pairings_score_chance(name, point):
    rng = np.random.default_rng(0)
    learners = (ALGORITHMS[name](random_study(rng, 20)) for _ in range(300))
    scores = [
        scoring.outcome(one, Design.open(20), point, [n]).accuracy for n, one in enumerate(learners)
    ]
    np.testing.assert_allclose(np.mean(scores, axis=0), 0.5, atol=0.015)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_swapping_the_candidates_pairing_changes_no_score(name):
    study, everyone = random_study(np.random.default_rng(0), 12), np.arange(12, dtype=np.int32)
    order = np.array([1, 0, *range(2, 12)])
    swapped = Study(
        study.words, [{v: among(m, order) for v, m in views.items()} for views in study.looks]
    )
    before, after = (
        ALGORITHMS[name](s).score_pairs(everyone, everyone, everyone)[..., 1]
        for s in (study, swapped)
    )
    np.testing.assert_allclose(before[0], after[0, :, ::-1], atol=1e-6)


def test_the_curve_matches_plain(store):
    ours = dla_store.evaluate(store)
    assert ours["known"].values.tolist() == [2, 4, 8, 16, 18]
    assert ours["exact"].values.ravel().tolist() == [False] * 4 + [True]
    assert ours["trials"].values.ravel().tolist() == [100_000] * 4 + [380]
    theirs = np.array(list(plain.curve(*matrices(store)).values())).T
    np.testing.assert_allclose(ours["accuracy"].squeeze(), theirs, atol=0.008)
    np.testing.assert_allclose(
        ours["accuracy"].squeeze()[:, -1], literal.accuracy(*matrices(store))
    )


def test_a_seed_gives_the_same_trials_whatever_else_is_asked(store):
    alone = dla_store.evaluate(store, known=4, trials=2000, algorithm="proxy")
    several = dla_store.evaluate(
        store,
        known="2,4",
        rivals="1,3",
        trials=2000,
        algorithm="foil,proxy",
        features="colour,colour+texton",
    )
    assert several.sel(alone.coords).equals(alone)
    assert 1 <= alone["k"].min() <= alone["k"].max() <= 4
    assert not dla_store.evaluate(store, known=4, trials=2000, algorithm="proxy", seed=1).equals(
        alone
    )


@pytest.mark.parametrize(
    "control", ["words", "known_words", "test_words", "rivals_from", "known_from"]
)
def test_controls_match_literal_trials(store, inputs, tmp_path, control):
    names, category = read(store, "words")["word"].values, np.arange(20) % 4
    table = "\n".join(
        ["word,category", *(f"{w},c{c}" for w, c in zip(names, category, strict=True))]
    )
    dla_store.ingest(store, words=write(tmp_path / "w.csv", table), overwrite=True)
    value = {"rivals_from": "same-category", "known_from": "other-categories"}.get(control)
    ours = dla_store.evaluate(
        store, known="max", **{control: value or write(tmp_path / "l.txt", "\n".join(names[:8]))}
    )
    few, everyone = range(8), range(20)
    test = {"words": few, "test_words": few, "known_words": range(8, 20)}.get(control, everyone)
    pool, (words, looks) = few if control in ("words", "known_words") else everyone, matrices(store)

    def earned(a, b):
        barred = category[[a, b]] if control == "known_from" else []
        known = [w for w in pool if w not in (a, b) and category[w] not in barred]
        return plain.credit(plain.mirroring(words, looks, np.array([[a, b]]), np.array([known])))[
            :, 0
        ]

    pairs = [
        (a, b)
        for a in test
        for b in test
        if a != b and (control != "rivals_from" or category[a] == category[b])
    ]
    np.testing.assert_allclose(
        ours["accuracy"].squeeze(), np.mean([earned(*pair) for pair in pairs], axis=0)
    )
    assert ours["trials"].item() == len(pairs)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"known": 19}, "--known 19 is impossible.*2 to 18"),
        ({"known": 1}, "--known 1 is impossible"),
        ({"known": "many"}, "--known cannot be 'many'"),
        ({"rivals": 20}, "--rivals 20 needs 21"),
        ({"features": "color"}, "Did you mean colour"),
        ({"measure": "dts"}, "no measure 'dts'"),
        ({"algorithm": "mirror"}, "Did you mean mirroring"),
        ({"trails": 5}, "Did you mean trials"),
    ],
)
def test_an_impossible_request_changes_nothing(store, options, cause):
    before = files_of(store)
    with pytest.raises(InputError, match=cause):
        dla_store.evaluate(store, **options)
    assert files_of(store) == before
