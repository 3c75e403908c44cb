"""`align` and `agree`, against other people's implementations and literal counts."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import squareform

import dla_store
from dla_store import InputError, Study
from dla_store.core.resampling import draws
from tests import literal
from tests.helpers import matrices, write
from tests.literal import of_words
from tests.worlds import world

FEW = {"replicates": 2, "permutations": 2}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_align_matches_rsatoolbox_and_textbook_cka(store):
    import rsatoolbox

    ours = dla_store.align(store, features="texton", replicates=2, permutations=9).squeeze()
    words, (look,) = matrices(store, ["texton"])
    theirs = [rsatoolbox.rdm.RDMs(matrix[None].astype(float)) for matrix in (words, look)]
    for score, method in (("rsa_pearson", "corr"), ("rsa_spearman", "spearman")):
        own = ours.sel(score=score)
        whole, a, b = (
            rsatoolbox.rdm.compare(
                *(rdms.subset_pattern("index", np.flatnonzero(part)) for rdms in theirs), method
            ).item()
            for part in (np.ones(20), *draws.halves(0, 0, np.ones(20, bool)))
        )
        np.testing.assert_allclose(
            [own["value"], own["replicates"][0]], [whole, whole + (a - b) / 2], atol=1e-6
        )

    def unbiased_hsic(a, b):
        return np.trace(a @ b) + a.sum() * b.sum() / (19 * 18) - 2 * (a @ b).sum() / 18

    centre, (a, b) = np.eye(20) - 1 / 20, (words.astype(float), look.astype(float))
    for score, hsic in (
        ("cka", lambda a, b: np.trace(a @ centre @ b @ centre)),
        ("cka_unbiased", unbiased_hsic),
    ):
        assert ours["value"].sel(score=score) == pytest.approx(
            hsic(a, b) / np.sqrt(hsic(a, a) * hsic(b, b)), abs=1e-5
        )
    shared = [
        len(set(x.argsort()[1:6]) & set(y.argsort()[1:6])) / 5 for x, y in zip(a, b, strict=True)
    ]
    assert ours["value"].sel(score="mutual_neighbours") == pytest.approx(np.mean(shared))
    assert (ours["p_value"] == 0.1).all()


def test_spearman_with_ties():
    a, b = np.random.default_rng(0).integers(1, 4, (2, 36))
    study = Study(
        world(9).words,
        word_distances={"a": squareform(a)},
        appearance_distances={"b": squareform(b)},
    )
    found = dla_store.align(study, scores="rsa_spearman", **FEW)
    assert found["value"].item() == pytest.approx(stats.spearmanr(a, b)[0], abs=1e-6)


def test_align_does_not_depend_on_the_units():
    a, b = map(squareform, np.random.default_rng(0).random((2, 36)))
    usual, tiny = (
        dla_store.align(
            Study(world(9).words, word_distances={"a": a}, appearance_distances={"b": b * unit}),
            **FEW,
        )["value"]
        for unit in (1, 1e-26)
    )
    np.testing.assert_allclose(tiny, usual, atol=1e-6, equal_nan=False)


def partial_correlation(columns):
    """Of the first two, from the inverse of the correlation matrix."""
    precision = np.linalg.inv(np.corrcoef(columns))
    return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])


@pytest.mark.parametrize("control", [["taxonomy"], ["taxonomy", "outline"]])
def test_partial_rsa_matches_the_precision_matrix(control):
    made, rng = world(18), np.random.default_rng(1)
    use, look = (literal.cosine_distances(own) for own in (made.use, made.photos[:, 0]))
    blurred = [
        literal.cosine_distances(own + rng.normal(size=own.shape))
        for own in (made.use, made.use, made.photos[:, 1])
    ]
    measures = {"use": use, "other": blurred[0], "taxonomy": np.round(4 * blurred[1])}
    features = {"look": look, "outline": blurred[2]}
    study = Study(made.words, word_distances=measures, appearance_distances=features)
    ours = dla_store.align(study, features="look", control=control, **FEW).squeeze()
    assert ours["measure"].values.tolist() == ["use", "other"]

    def expected(measure, transform, among=np.arange(18)):  # noqa: B008
        chosen = [(measures | features)[name] for name in (measure, "look", *control)]
        return partial_correlation(
            [transform(squareform(of_words(own, among), checks=False)) for own in chosen]
        )

    for score, transform in (("rsa_pearson", np.asarray), ("rsa_spearman", stats.rankdata)):
        own, values = (
            ours.sel(score=score),
            [expected(name, transform) for name in ("use", "other")],
        )
        np.testing.assert_allclose(own["value"], values, atol=1e-5)
        assert own["difference"] == pytest.approx(values[0] - values[1], abs=1e-5)
        a, b = (
            expected("use", transform, np.flatnonzero(half))
            for half in draws.halves(0, 1, np.ones(18, bool))
        )
        assert own["replicates"][0, 1] == pytest.approx(values[0] + (a - b) / 2, abs=1e-5)


def test_a_control_removes_a_link_that_runs_through_it():
    def found(seed, **options):
        rng, category = np.random.default_rng(seed), np.arange(24) % 4
        shared = category[:, None] != category
        use, look = (shared + literal.cosine_distances(rng.normal(size=(24, 6))) for _ in "ab")
        study = Study(
            world(24).words,
            word_distances={"use": use, "category": shared},
            appearance_distances={"look": look},
        )
        counts = {"replicates": 2, "permutations": 19}
        return dla_store.align(
            study, measure="use", scores="rsa_pearson", seed=seed, **counts, **options
        )["p_value"].item()

    assert found(0) == 0.05
    assert (
        stats.kstest(
            [found(seed, control="category") - 0.025 for seed in range(40)], "uniform"
        ).pvalue
        > 0.01
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scores": "cka", "control": "ort"}, "score with --control"),
        ({"measure": "use", "control": "use"}, "both compared and controlled"),
    ],
)
def test_what_cannot_be_controlled(options, cause):
    with pytest.raises(InputError, match=cause):
        dla_store.align(world().study(), **options)


@pytest.fixture(scope="module")
def made():
    """Twelve words have photos, and four more have vectors alone."""
    return world(12, n_unlisted=4)


def distances(made, among):
    return {
        "use": literal.cosine_distances(made.use[among]),
        "look": literal.embedding_distances(made.photos),
    }


def test_ratings_match_scipy_on_the_pairs_that_all_models_cover(made, tmp_path):
    pairs, rng = list(itertools.combinations(range(13), 2)), np.random.default_rng(0)
    scores = [np.round(made.use[a] @ made.use[b] / 4 + rng.normal()) for a, b in pairs]
    rows = [
        (made.vocabulary[a].upper(), made.vocabulary[b], s)
        for (a, b), s in zip(pairs, scores, strict=True)
    ]
    table = pd.DataFrame([*rows, ("adze", "w0000", 1)])
    ours = dla_store.agree(made.study(), ratings=table, replicates=200).squeeze()
    common = [(a, b, score) for (a, b), score in zip(pairs, scores, strict=True) if b < 12]
    expected = [
        stats.spearmanr([(-own[a, b], score) for a, b, score in common])[0]
        for own in distances(made, slice(13)).values()
    ]
    np.testing.assert_allclose(ours["value"], expected)
    np.testing.assert_allclose(ours["coverage"], [78 / 79, 66 / 79])
    assert (ours["model"].values.tolist(), ours["n"], ours["ceiling"].isnull()) == (
        ["use", "look"],
        66,
        True,
    )
    assert ours["difference"] == pytest.approx(expected[0] - expected[1])
    own = distances(made, slice(13))["use"]
    sample = np.transpose([(-own[a, b], score) for a, b, score in common])
    theirs = stats.bootstrap(
        sample,
        lambda x, y: stats.spearmanr(x, y)[0],
        paired=True,
        n_resamples=200,
        method="basic",
        rng=0,
    )
    assert (ours["value"] - ours["low"])[0].item() == pytest.approx(
        1.96 * theirs.standard_error, rel=0.2
    )
    file = write(tmp_path / "ratings.csv", table.to_csv(header=False, index=False))
    assert dla_store.agree(made.study(), ratings=file, replicates=200).squeeze().equals(ours)


def test_triplets_and_their_ceiling_match_a_literal_count(made):
    rng = np.random.default_rng(0)
    questions = [rng.choice(12, 3, replace=False) for _ in range(30)]
    answers = [
        (rng.permutation(own), rng.choice(own, p=[0.7, 0.2, 0.1]))
        for n, own in enumerate(questions)
        for _ in range(1 + n % 4)
    ]
    table = pd.DataFrame([[made.words[word] for word in (*shown, odd)] for shown, odd in answers])
    tied = np.round(distances(made, slice(12))["look"] * 3)
    study = made.study().assign(appearance_distances={"tied": tied * (1 - np.eye(12))})
    ours = dla_store.agree(study, triplets=table, replicates=2).squeeze()

    def credit(costs, odd):
        best = [word for word, cost in costs.items() if cost == min(costs.values())]
        return (odd in best) / len(best)

    for name, matrix in (distances(made, slice(12)) | {"tied": tied}).items():
        earned = [
            credit({word: matrix[*np.setdiff1d(shown, word)] for word in shown}, odd)
            for shown, odd in answers
        ]
        assert ours["value"].sel(model=name) == pytest.approx(np.mean(earned))
    earned = []
    for place, (shown, odd) in enumerate(answers):
        if others := [
            a for n, (own, a) in enumerate(answers) if n != place and set(own) == set(shown)
        ]:
            earned.append(credit({word: -others.count(word) for word in shown}, odd))
    assert (ours["ceiling"], ours["n_repeated"]) == (pytest.approx(np.mean(earned)), len(earned))


def test_the_ratings_ceiling_leaves_each_answer_out(made):
    ratings = np.random.default_rng(0).normal(np.arange(8)[:, None] / 3, size=(8, 3))
    rows = [
        (*[made.words[n], made.words[n + 1]][:: (-1) ** rater], rating)
        for (n, rater), rating in np.ndenumerate(ratings)
    ]
    ours = dla_store.agree(made.study(), ratings=pd.DataFrame(rows), replicates=2)
    others = (ratings.sum(axis=1, keepdims=True) - ratings) / 2
    assert ours["ceiling"].item() == pytest.approx(
        stats.spearmanr(others.ravel(), ratings.ravel())[0]
    )


def test_a_model_that_covers_few_items_is_left_out_unless_it_is_named(made, caplog):
    pairs = itertools.combinations(made.vocabulary[8:], 2)
    table = pd.DataFrame([(*pair, n % 5) for n, pair in enumerate(pairs)])
    found = dla_store.agree(made.study(), ratings=table, replicates=2)
    assert (found["model"].values.tolist(), found["n"].item()) == (["use"], 28)
    assert "cover few of the ratings: look" in caplog.text
    assert (
        dla_store.agree(made.study(), ratings=table, replicates=2, measure="use", features="look")[
            "n"
        ]
        == 6
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give --ratings FILE"),
        ({"ratings": pd.DataFrame([("a", "b")])}, "needs the columns"),
        ({"ratings": pd.DataFrame([("a", "b", "high")])}, "not numbers"),
        ({"ratings": pd.DataFrame([("a", "b", 1)])}, "Only 0 of the 1 ratings"),
        ({"triplets": pd.DataFrame([("a", "b", "c", "d")])}, "none of the three"),
    ],
)
def test_judgements_that_cannot_be_used(made, options, cause):
    with pytest.raises(InputError, match=cause):
        dla_store.agree(made.study(), **options)
