"""Each resampler against a literal version that is given the same draws."""

import itertools
from operator import itemgetter

import dask
import numpy as np
import pytest
from scipy import stats

import dla_store
from dla_store import InputError, records
from dla_store.core.analyses import curriculum
from dla_store.core.distances import appearance, points
from dla_store.core.resampling import draws, paper_bootstrap, statistics
from dla_store.core.trials.design import Design
from tests import literal, plain
from tests.helpers import matrices, photo_sets, read, write, write_study
from tests.literal import of_words
from tests.worlds import PAPERS_PROTOCOL, observed, world


def words_of(store):
    return read(store, "images")["word"].values.tolist()


def literal_replicate(words, features, number, resample):
    """The copies of each word drawn, those words' places, and each feature's photos drawn."""
    part, counts = slice(number, number + 1), np.array(list(map(len, features[0])))
    copies = draws.word_copies(0, part, np.full(len(words), "words" in resample))[0]
    picks = draws.photo_copies(0, part, words, counts, 4, 7)[..., 0]
    assert (picks.sum(axis=1) == 4).all()
    if "images" in resample:
        features = [
            [
                np.repeat(own, times[: len(own)], axis=0)
                for own, times in zip(sets, picks, strict=True)
            ]
            for sets in features
        ]
    return copies[copies > 0], np.flatnonzero(copies), features


@pytest.mark.parametrize(
    ("resample", "full_cube", "algorithm"),
    [
        ("words", False, "mirroring"),
        ("images", False, "mirroring"),
        ("words,images", False, "mirroring"),
        ("words,images", True, "mirroring"),
        ("words,images", False, "ridge"),
        ("words,images", False, "proxy"),
    ],
)
def test_the_paper_s_bootstrap_matches_literal(store, monkeypatch, resample, full_cube, algorithm):
    monkeypatch.setattr(appearance, "_MOST_WORDS_A_CUBE_TILE", 4)
    monkeypatch.setattr(paper_bootstrap, "_BLOCKS_A_STRIP", 2)
    monkeypatch.setattr(paper_bootstrap, "_MOST_A_PASS", 2)
    if full_cube:
        dla_store.distances(store, full_cube=True)
    used = np.array([0, 1, 2, 6, 8, 9, 10, 11, 12, 14, 17, 19])
    study = dla_store.Study.open(store).sel(np.array(words_of(store))[used])
    ours = dla_store.bootstrap(
        study, replicates=3, resample=resample, algorithm=algorithm, k=2
    ).squeeze()
    words = observed(study, algorithm)[0]
    everything = [itemgetter(*used)(photo_sets(store, name)) for name in ("colour", "texton")]
    for number in range(3):
        copies, drawn, features = literal_replicate(study.words, everything, number, resample)
        if algorithm == "ridge":
            means = literal.whitened_means(everything, features)[drawn]
            looks = [points.look_points(means, len(drawn), np.mean(list(map(len, everything[0]))))]
        else:
            looks = [of_words(plain.appearance(sets), drawn) for sets in features]
        np.testing.assert_allclose(
            ours["replicates"][:, number],
            literal.accuracy(
                of_words(words, drawn, algorithm), looks, copies, literal.scorer(algorithm, 2)
            ),
        )
    reach = 1.96 * ours["replicates"].std("replicate", ddof=1)
    np.testing.assert_allclose(ours["low"], (ours["accuracy"] - reach).clip(0))


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
def test_halves_match_literal(name):
    """Each half knows all that it can, since twelve known words are more than it has."""
    study = world(15, noise=1.2).study()
    ours = dla_store.bootstrap(study, algorithm=name, k=2, replicates=3).squeeze()
    capped = dla_store.bootstrap(
        study, algorithm=name, k=2, replicates=3, known=12, trials=500
    ).squeeze()
    (words, looks), gaps = observed(study, name), []
    for number in range(3):
        halves = list(map(np.flatnonzero, draws.halves(0, number, np.ones(15, bool))))
        assert (sorted([*halves[0], *halves[1]]), len(halves[1])) == (list(range(15)), 7)
        a, b = (
            literal.accuracy(
                of_words(words, half, name),
                [of_words(looks[0], half, name)],
                score=literal.scorer(name, 2),
            )
            for half in halves
        )
        gaps.append(a - b)
    reach = 1.96 * np.sqrt(np.mean(np.square(gaps) / 4, axis=0))
    for found in (ours, capped):
        np.testing.assert_allclose(found["low"], found["accuracy"] - reach)
        np.testing.assert_allclose(found["high"], (found["accuracy"] + reach).clip(max=1))


def test_named_known_words_are_in_both_halves():
    study = world(20, noise=1.2).study()
    ours = dla_store.bootstrap(study, known_words=study.words[:6], replicates=2).squeeze()
    words, looks = observed(study)

    def score(half):
        assert half[:6].all()
        pairs = np.array(list(itertools.permutations(np.flatnonzero(half)[6:], 2)))
        known = np.tile(range(6), (len(pairs), 1))
        return plain.credit(plain.mirroring(words, looks, pairs, known)).mean(axis=1)

    a, b = map(score, draws.halves(0, 1, np.arange(20) >= 6))
    np.testing.assert_allclose(ours["replicates"][:, 1], ours["accuracy"] + (a - b) / 2)


@pytest.mark.parametrize(("known", "count"), [("max", 380), (4, 1000)])
def test_resampled_trials_vary_as_a_binomial(ingested, known, count):
    found = dla_store.bootstrap(
        dla_store.Study.open(ingested), resample="trials", known=known, trials=1000, replicates=300
    ).squeeze()
    share = found["accuracy"]
    np.testing.assert_allclose(
        found["replicates"].std("replicate"), np.sqrt(share * (1 - share) / count), rtol=0.15
    )


@pytest.mark.parametrize("resample", ["halves", "words,images,trials"])
def test_conditions_share_their_draws(store, resample):
    both = dla_store.bootstrap(store, features="colour,texton", replicates=20, resample=resample)
    with dask.config.set(scheduler="sync"):
        alone = dla_store.bootstrap(store, features="texton", replicates=10, resample=resample)
    np.testing.assert_array_equal(
        both["replicates"].sel(features=["texton"])[..., :10], alone["replicates"]
    )
    gaps = (
        both.sel(features="colour")[["accuracy", "replicates"]]
        - both.sel(features="texton")[["accuracy", "replicates"]]
    ).squeeze()
    rows = [row for row in records.of("bootstrap", both) if row["kind"] == "difference"]
    assert [(row["first"], row["second"]) for row in rows] == [("colour", "texton")] * 2
    error = gaps["replicates"].std("replicate", ddof=1)
    if resample == "halves":
        error = ((gaps["replicates"] - gaps["accuracy"]) ** 2).mean("replicate") ** 0.5
    np.testing.assert_allclose([row["difference"] for row in rows], gaps["accuracy"])
    np.testing.assert_allclose([row["high"] - row["difference"] for row in rows], 1.96 * error)


def test_degenerate_replicates_are_counted(caplog):
    study = world(20).study()
    with pytest.raises(InputError, match="5 words are too few to resample"):
        dla_store.bootstrap(study, words=study.words[:5])
    with pytest.raises(InputError, match=r"4 of 4 replicates.*no interval"):
        dla_store.bootstrap(study, rivals=9, trials=50, replicates=4)
    found = dla_store.bootstrap(study, rivals=9, trials=50, replicates=40, resample="words,trials")
    expected = ((draws.word_copies(0, slice(0, 40), np.ones(20, bool)) > 0).sum(axis=1) < 12).sum()
    assert found["degenerate"].item() == expected > 0
    assert f"{expected} of 40 replicates" in caplog.text
    assert found["low"].notnull().all()


@pytest.mark.parametrize(
    ("name", "within"), [*((name, None) for name in PAPERS_PROTOCOL), ("mirroring", "category")]
)
def test_permute_matches_literal(name, within):
    made, groups = world(12, noise=1.5), np.arange(12) % 2 * bool(within)
    study = made.study(columns={"category": groups})
    ours = dla_store.permute(study, algorithm=name, k=2, permutations=4, within=within).squeeze()
    orders = [draws.permutation(0, number, groups) for number in range(4)]
    assert all(
        (groups[order] == groups).all() and sorted(order) == list(range(12)) for order in orders
    )
    seen = (observed(made.shuffled(order).study(), name) for order in orders)
    null = np.array([literal.accuracy(*own, score=literal.scorer(name, 2)) for own in seen]).T
    np.testing.assert_allclose(ours["null"], null)
    as_high = null >= ours["accuracy"].values[:, None] - 1e-9
    np.testing.assert_allclose(ours["p_value"], (1 + as_high.sum(axis=1)) / 5)


@pytest.mark.parametrize("name", ["mirroring", "ridge"])
def test_many_words_are_permuted_within_groups(name, monkeypatch):
    monkeypatch.setattr(statistics, "MOST_WORDS_UNGROUPED", 10)
    monkeypatch.setattr(statistics, "WORDS_A_GROUP", 5)
    made, groups = world(15, noise=1.5), draws.small_groups([0], np.zeros(15), 5)
    ours = dla_store.permute(made.study(), algorithm=name, permutations=2).squeeze()
    pairs = np.array(
        [(a, b) for a, b in itertools.permutations(range(15), 2) if groups[a] == groups[b]]
    )
    known = np.array([np.delete(range(15), pair) for pair in pairs])
    assert len(pairs) == 3 * 5 * 4
    for found, order in (
        (ours["tested_accuracy"], np.arange(15)),
        (ours["null"][:, 1], draws.permutation(0, 1, np.zeros(15))),
    ):
        scores = literal.scorer(name)(*observed(made.shuffled(order).study(), name), pairs, known)
        np.testing.assert_allclose(found, plain.credit(scores).mean(axis=1))
    np.testing.assert_allclose(
        ours["accuracy"],
        dla_store.evaluate(made.study(), algorithm=name, known="max")["accuracy"].squeeze(),
    )


def test_the_corrected_p_value_allows_for_the_best_of_the_conditions():
    layers = {f"net@{seed}": world(12, seed).photos for seed in (1, 2, 10)}
    study = world(12).study().assign(photo_vectors=layers)
    found = dla_store.permute(study, features="net@all", permutations=30).squeeze()
    assert found["features"].values.tolist() == list(layers)
    best = found["null"].values.max(axis=0)
    expected = (1 + (best >= found["accuracy"].values[..., None] - 1e-9).sum(axis=-1)) / 31
    np.testing.assert_allclose(found["p_corrected"], expected)
    assert (found["p_corrected"] >= found["p_value"]).all()
    assert (found["p_corrected"] > found["p_value"]).any()


def test_breakdown_matches_literal(store):
    ours = dla_store.breakdown(
        store, replicates=3, permutations=2, predictors="depth,AoA,log_frequency"
    ).squeeze()
    (words, looks), coals = matrices(store), read(store, "coals")
    terms = np.column_stack(
        [np.ones(20), coals["depth"], coals["aoa"], np.log10(coals["frequency"])]
    )

    def summary(among=np.arange(20), order=np.arange(20)):  # noqa: B008
        by_task = literal.word_scores(
            of_words(words, among), [of_words(look, order[among]) for look in looks]
        )[1]
        scores = by_task.mean(axis=1)
        return {
            "word_accuracy": by_task.T,
            "word_score": scores,
            "category_mean": np.array([scores[among % 2 == c].mean() for c in (0, 1)]),
            "slope": np.linalg.lstsq(terms[among], scores)[0][1:],
        }

    for name, expected in summary().items():
        np.testing.assert_allclose(ours[name], expected, atol=1e-9)
    halves = list(map(np.flatnonzero, draws.halves(0, 1, np.ones(20, bool))))
    (a, b), (n, m) = map(summary, halves), (np.bincount(half % 2) for half in halves)
    gap = (a["category_mean"] - b["category_mean"]) * np.sqrt(n * m) / (n + m)
    np.testing.assert_allclose(ours["category_replicates"][:, 1], ours["category_mean"] + gap)
    np.testing.assert_allclose(
        ours["slope_replicates"][:, 1], ours["slope"] + (a["slope"] - b["slope"]) / 2, atol=1e-9
    )
    error = np.sqrt(((ours["category_replicates"] - ours["category_mean"]) ** 2).mean("replicate"))
    np.testing.assert_allclose(
        ours["category_low"], ours["category_mean"] - stats.t.ppf(0.975, 9) * error
    )
    shuffled = summary(order=draws.permutation(0, 0, np.zeros(20)))
    np.testing.assert_allclose(ours["category_null"][:, 0], shuffled["category_mean"])
    assert ours["depth_size"].values.tolist() == [4] * 5


def test_breakdown_corrects_for_its_groups_and_gives_a_small_one_its_mean_alone():
    study = world(24, noise=1.3).study(columns={"category": [*"aaaaaaaabbbbbbbcccccdddd"]})
    found = dla_store.breakdown(study, replicates=10, permutations=60).squeeze()
    as_high = found["category_null"] >= found["category_mean"] - 1e-9
    raw = (1 + as_high.sum("permutation").values[:3]) / 61
    np.testing.assert_allclose(found["category_p_value"][:3], literal.holm(raw))
    small = found.sel(category="d")
    assert small["category_mean"] == pytest.approx(found["word_score"][20:].mean().item())
    for name in ("low", "high", "p_value", "gap_p_value"):
        assert small[f"category_{name}"].isnull()


def test_breakdown_with_missing_facts(store, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("dla_store.ingestion.wordnet.database.find_wordnet", lambda _: None)
    rows = [f"{word},{'NA' if n < 3 else n % 4},1" for n, word in enumerate(words_of(store))]
    dla_store.ingest(
        store, words=write(tmp_path / "w.csv", "\n".join(["word,aoa,one", *rows])), overwrite=True
    )
    found = dla_store.breakdown(store, replicates=5, permutations=5, predictors="aoa")
    assert (found["n_missing"].item(), found["n_fitted"].item(), found["word_score"].count()) == (
        3,
        17,
        20,
    )
    assert "category" not in found.dims
    assert "--wordnet PATH" in caplog.text
    for predictors, cause in (("one", "constant"), ("aao", "Did you mean aoa")):
        with pytest.raises(InputError, match=cause):
            dla_store.breakdown(store, predictors=predictors)


def test_breakdown_takes_facts_from_wordnet(tmp_path, wordnet):
    names = ["apple", "cat", "cherry", "dog", "hammer", "owl", "pear", "piano"]
    dla_store.ingest(
        store := tmp_path / "s.zarr", **write_study(tmp_path, 8, names=names) | {"words": None}
    )
    found = dla_store.breakdown(store, wordnet=wordnet, replicates=20, permutations=5)
    assert (found["word_category"].sel(word="dog"), found["word_depth"].sel(word="dog")) == (
        "animal",
        8,
    )
    assert dla_store.breakdown(store, replicates=20, permutations=5).equals(found)


def test_curriculum_matches_literal(store):
    ours, (words, looks) = dla_store.curriculum(store, candidates=12).squeeze(), matrices(store)
    sets, halves = curriculum.draw(Design.open(20), 4, 12, 0)
    assert sorted([*halves[0].test, *halves[1].test]) == list(range(20))

    def score(known, half):
        pairs = np.array(list(itertools.permutations(np.setdiff1d(half.test, known), 2)))
        return plain.credit(
            plain.mirroring(words, looks, pairs, np.tile(known, (len(pairs), 1)))
        ).mean(axis=1)

    best = max(sets, key=lambda known: score(known, halves[0]).mean())
    assert ours["best_words"].values.tolist() == [words_of(store)[word] for word in best]
    np.testing.assert_allclose(ours["accuracy"], score(best, halves[0]))
    np.testing.assert_allclose(ours["held_out_accuracy"], score(best, halves[1]))


def test_a_curriculum_from_other_categories():
    study = world(32).study(columns={"category": np.arange(32) % 8})
    options = {"algorithm": PAPERS_PROTOCOL, "known_from": "other-categories", "size": 2}
    found = dla_store.curriculum(study, candidates=2, **options)
    assert found["candidate_held_out"].notnull().all()


def test_compare_pairs_stores_on_their_common_words(store, inputs, tmp_path):
    fewer = write(tmp_path / "w.txt", "\n".join(words_of(store)[:12]))
    dla_store.ingest(
        other := tmp_path / "other.zarr",
        **inputs | {"corpus": store, "words": fewer, "sigmas": "2,4"},
    )
    found = dla_store.compare([store, other], replicates=10)
    rows = [row for row in records.of("compare", found) if row["task"] == "naming"]
    assert [
        (r["store"], r["word_set"], r["n_words"], r["known"])
        for r in sorted(rows[:4], key=lambda r: r["word_set"])
    ] == [
        ("study", "all", 20, 18),
        ("other", "all", 12, 10),
        ("study", "common", 12, 10),
        ("other", "common", 12, 10),
    ]
    ours, theirs = (
        dla_store.evaluate(s, known="max", words=fewer)["accuracy"].sel(task="naming").item()
        for s in (store, other)
    )
    assert (rows[4]["first"], rows[4]["difference"]) == ("study", pytest.approx(ours - theirs))
