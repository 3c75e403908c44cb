"""Drawing and scoring trials."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import chisquare

import dla_store
from dla_store import InputError
from dla_store.core import scoring
from dla_store.core.learners import LEARNERS
from dla_store.core.learners.base import Observations
from dla_store.core.learners.neighbours import FOLDS
from dla_store.core.trials import kernels
from dla_store.core.trials.design import Design, Point, Trials
from tests import literal, plain
from tests.helpers import files_of, matrices, read
from tests.worlds import PAPERS_PROTOCOL, observed, world


def unrelated(name, rng, size, *, tied=False):
    """What a learner might be given: points, or the distances of the words and of two features."""

    def distances():
        matrix = squareform(pdist(rng.normal(size=(size, 5))))
        return (np.ceil(matrix) if tied else matrix).astype(np.float32)

    if name == "ridge":  # with more dimensions than known words, and with fewer
        return Observations([rng.normal(size=(size, 14))], [rng.normal(size=(size, 3))])
    return Observations([distances()], [distances(), distances()])


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
@given(
    seed=st.integers(0, 999),
    known=st.integers(3, 9),
    rivals=st.integers(1, 3),
    k=st.integers(1, 3),
    tied=st.booleans(),
)
def test_scores_match_the_literal_learner(name, seed, known, rivals, k, tied):
    seen, design = unrelated(name, np.random.default_rng(seed), 13, tied=tied), Design.open(13)
    point = Point(known, rivals, 20, known + rivals == 12, k, 7 if name == "ridge" else 1)
    learner = LEARNERS[name](seen)
    trials = design.draw(point, 20, np.random.SeedSequence(seed))
    pools = [
        np.setdiff1d(trials.known[s, : trials.sizes[s]], c)
        for s, c in zip(trials.sets, trials.candidates, strict=True)
    ]
    expected = literal.scorer(name, k)(*seen.words, seen.looks, trials.candidates, np.array(pools))
    found = learner.using(learner.tune(design, point, [seed])).score(trials)
    np.testing.assert_allclose(found.transpose(0, 1, 3, 2), expected, atol=1e-6)
    np.testing.assert_allclose(kernels.credit(np.ascontiguousarray(found)), plain.credit(expected))


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
@pytest.mark.parametrize("tile", [1024, 4])
def test_every_trial_at_max_with_copies(name, tile, monkeypatch):
    monkeypatch.setattr(scoring, "WORDS_A_TILE", tile)
    seen, copies = (
        unrelated(name, np.random.default_rng(1), 9),
        np.array([1, 3, 1, 2, 1, 1, 1, 2, 1]),
    )
    design, point = Design.open(9).resampled(copies), Point(7, 1, 0, True, 2)
    np.testing.assert_allclose(
        scoring.word_scores(LEARNERS[name](seen), design, point, [0]).accuracy,
        literal.accuracy(*seen.words, seen.looks, copies, literal.scorer(name, 2)),
    )


@pytest.mark.parametrize("name", ["mirroring", "ridge"])
@given(seed=st.integers(0, 999), n_words=st.integers(4, 12), tied=st.booleans())
@example(seed=150, n_words=4, tied=False)
@example(seed=5, n_words=5, tied=False)
def test_pairs_from_products_score_as_single_trials_do(name, seed, n_words, tied):
    rng = np.random.default_rng(seed)
    learner = LEARNERS[name](unrelated(name, rng, n_words, tied=tied))
    correct, rivals, known = (
        np.sort(rng.permutation(n_words)[: rng.integers(fewest, n_words + 1)]).astype(np.int32)
        for fewest in (2, 1, 4)
    )
    pool = np.repeat(known, rng.integers(1, 4, len(known)))
    ways = [(correct, rivals), (rivals, correct), (correct, correct)]
    both, (within,) = (learner.score_pairs(correct, others, pool) for others in (rivals, correct))
    for (words, others), scores in zip(ways, [both[0], both[-1], within], strict=True):
        pairs = np.array([(word, rival) for word in words for rival in others])
        differ = pairs[:, 0] != pairs[:, 1]
        found = scores[..., differ]
        expected = learner.score(Trials.knowing(pool, pairs[differ]))
        np.testing.assert_allclose(found, expected, atol=1e-6)
        np.testing.assert_allclose(kernels.credit(found.copy()), kernels.credit(expected.copy()))


def test_ridge_in_single_precision_leaves_out_as_the_literal_one_does():
    study, everyone = world(260).study(), np.arange(260, dtype=np.int32)
    words, looks = observed(study, "ridge")
    found = LEARNERS["ridge"](Observations([words], looks)).score_pairs(
        everyone[:2], everyone[2:4], everyone
    )[0]
    pairs = np.array([[0, 2], [0, 3], [1, 2], [1, 3]])
    expected = literal.ridge(words, looks, pairs, [np.setdiff1d(everyone, pair) for pair in pairs])
    np.testing.assert_allclose(found.transpose(0, 1, 3, 2), expected, atol=1e-4)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(("known", "rivals"), [("max", 1), (2, 3)])
def test_words_that_are_all_used_alike_score_chance(name, known, rivals):
    made = world(8)
    study = dla_store.Study(
        made.words, word_distances={"flat": 1 - np.eye(8)}, photo_vectors={"look": made.photos}
    )
    found = dla_store.evaluate(
        study,
        algorithm=name,
        known=known,
        rivals=rivals,
        trials=4000 if name != "matching" else 200,
    )
    # Naming compares the words' own distances, so every learner finds a tie there.
    tasks = ["identification", "naming"] if name == "mirroring" else ["naming"]
    np.testing.assert_allclose(
        found["accuracy"].sel(task=tasks), 1 / (rivals + 1), atol=0.1 * (name == "matching") + 1e-9
    )


def test_draws_are_fair_and_distinct():
    trials = Design.open(7).draw(Point(3, 2, 0, False), 20_000, np.random.SeedSequence(0))
    words = np.hstack([trials.candidates, trials.known])
    assert (np.diff(np.sort(words), axis=1) > 0).all()
    for a, b in ((0, 1), (1, 2), (0, 3), (3, 5)):
        cells = np.bincount(7 * words[:, a] + words[:, b])
        assert chisquare(cells[cells > 0]).pvalue > 0.001
        assert (cells > 0).sum() == 42


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
def test_shuffled_photos_score_chance(name):
    """Each shuffle tunes its own k. Tuned on the words that it scores, PROXY would get 53%."""
    known = "max" if name in ("proxy", "foil") else [6, "max"]  # tuning takes most of the time
    options = {"algorithm": name, "known": known, "trials": 300, "permutations": 300}
    null = dla_store.permute(world(30).study(), **options)
    np.testing.assert_allclose(null["null_mean"], 0.5, atol=0.012)


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
def test_swapping_the_candidates_pairing_changes_no_score(name):
    made, everyone, point = world(12), np.arange(12, dtype=np.int32), Point(10, 1, 0, True, 3)

    def scores(study):
        words, looks = observed(study, name)
        learner = LEARNERS[name](Observations([words], looks))
        tuned = learner.using(learner.tune(Design.open(12), point, [0]))
        return tuned.score_pairs(everyone, everyone, everyone)[0][..., 1]

    before, after = scores(made.study()), scores(made.shuffled([1, 0, *range(2, 12)]).study())
    np.testing.assert_allclose(before[0], after[0, :, ::-1], atol=1e-5)


@pytest.mark.parametrize(("name", "sign"), [("proxy", 1), ("foil", -1)])
def test_a_word_s_k_is_tuned_without_its_fold(name, sign):
    made, order = world(30), np.arange(30)
    order[::FOLDS] = np.roll(order[::FOLDS], 1)
    found, changed = (
        dla_store.evaluate(own.study(), algorithm=name, known="max").squeeze()
        for own in (made, made.shuffled(order))
    )
    np.testing.assert_array_equal(found["fold_k"][:, 0], changed["fold_k"][:, 0])
    assert len(np.unique(found["fold_k"])) > 1
    words, looks = observed(made.study())
    by_k = {
        k: literal.word_scores(words, looks, score=literal.neighbours(int(k), sign))[1]
        for k in np.unique(found["fold_k"])
    }
    expected = [
        np.mean([by_k[ks[word % FOLDS]][word, task] for word in range(30)])
        for task, ks in enumerate(found["fold_k"].values)
    ]
    np.testing.assert_allclose(found["accuracy"], expected)


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
def test_plus_combines_measures(name):
    made, rng = world(14), np.random.default_rng(1)
    study = made.study().assign(word_vectors={"other": made.use + rng.normal(size=made.use.shape)})
    found = dla_store.evaluate(study, measure="use+other", algorithm=name, known="max", k=3)
    (first, looks), (second, _) = (observed(study, name, measure=own) for own in ("use", "other"))
    score = literal.scorer(name, 3)
    if name == "ridge":  # the mean of the two kernels
        expected = literal.accuracy(np.hstack([first, second]) / np.sqrt(2), looks, score=score)
    else:  # the wider margin

        def both(_, *rest):
            return np.concatenate([score(first, *rest), score(second, *rest)], axis=1)

        expected = literal.accuracy(first, looks, score=both)
    np.testing.assert_allclose(found["accuracy"].squeeze(), expected)


def test_ridge_works_from_distances_alone():
    study = world(60).study()
    alone = dla_store.Study(
        word_distances={"use": study.word_distance().load()},
        appearance_distances={"look": study.appearance().load()},
    )
    found = dla_store.evaluate(alone, algorithm="ridge", known="max")["accuracy"]
    assert found.min() > 0.75
    words, looks = observed(alone.sel(alone.words[:12]), "ridge")
    np.testing.assert_allclose(
        dla_store.evaluate(alone, algorithm="ridge", known="max", words=alone.words[:12])[
            "accuracy"
        ].squeeze(),
        literal.accuracy(words, looks, score=literal.ridge),
    )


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


def test_a_seed_gives_the_same_trials_whatever_else_is_asked(ingested):
    study, options = (
        dla_store.Study.open(ingested),
        {"known": 4, "trials": 2000, "algorithm": "proxy"},
    )
    alone = dla_store.evaluate(study, **options)
    several = dla_store.evaluate(
        study,
        known="2,4",
        rivals="1,3",
        trials=2000,
        algorithm="foil,proxy",
        features="colour,colour+texton",
    )
    assert several.sel(alone.coords).equals(alone)
    assert 1 <= alone["k"].min() <= alone["k"].max() <= 4
    assert not dla_store.evaluate(study, seed=1, **options).equals(alone)


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
@pytest.mark.parametrize(
    "control", ["words", "known_words", "test_words", "rivals_from", "known_from"]
)
def test_controls_match_literal_trials(name, control):
    made, category = world(16), np.arange(16) % 4
    study = made.study(columns={"category": category})
    value = {"rivals_from": "same-category", "known_from": "other-categories"}.get(
        control, made.words[:8]
    )
    ours = dla_store.evaluate(study, algorithm=name, k=2, known="max", **{control: value})
    few, everyone = range(8), range(16)
    test = {"words": few, "test_words": few, "known_words": range(8, 16)}.get(control, everyone)
    pool = few if control in ("words", "known_words") else everyone
    words, looks = observed(study.sel(value) if control == "words" else study, name)

    def earned(a, b):
        barred = category[[a, b]] if control == "known_from" else []
        known = [w for w in pool if w not in (a, b) and category[w] not in barred]
        return plain.credit(
            literal.scorer(name, 2)(words, looks, np.array([[a, b]]), np.array([known]))
        )[:, 0]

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


def test_a_file_of_words_is_as_good_as_a_list(ingested, tmp_path):
    study, names = dla_store.Study.open(ingested), read(ingested, "words")["word"].values[:8]
    (file := tmp_path / "w.txt").write_text("\n".join(names).upper())
    for control in ("words", "known_words", "test_words"):
        from_file, from_list = (
            dla_store.evaluate(study, known="max", **{control: own}) for own in (file, names)
        )
        assert from_file.equals(from_list)
        assert from_file["trials"] < 380


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"known": 19}, "--known 19 is impossible.*2 to 18"),
        ({"known": 1}, "--known 1 is impossible"),
        ({"known": 0}, "Only `matching` can start from none"),
        ({"overlap": 0.5}, "go with --algorithm matching"),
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
