"""Each resampler against a literal version that is given the same draws."""

import itertools

import dask
import numpy as np
import pytest
from dla_store.stats import alignment, curriculum, draws, graphs, resampler
from dla_store.trials.design import Design
from dla_store.trials.matrices import among
from scipy import stats

import dla_store
from benchmarks import calibration
from dla_store import InputError, records
from dla_store.ingestion.features import base
from tests import literal, plain
from tests.helpers import matrices, photo_sets, read, write, write_study
from tests.test_trials import Study, oracle


def words_of(store):
    return read(store, "images")["word"].values.tolist()


def literal_replicate(store, number, resample, used):
    """The copies of each word, and the matrices among the photos drawn."""
    part, counts = slice(number, number + 1), read(store, "images")["n_images"].values
    copies = draws.word_copies(0, part, np.full(len(used), "words" in resample))[0]
    picks = draws.photo_copies(0, part, words_of(store), counts, 4, 7)[..., 0]
    assert (picks.sum(axis=1) == 4).all()
    drawn, looks = used[copies > 0], []
    for feature in ("colour", "texton"):
        sets = photo_sets(store, feature)
        if "images" in resample:
            sets = [
                np.repeat(own, times[: len(own)], axis=0)
                for own, times in zip(sets, picks, strict=True)
            ]
        means = np.array([np.sqrt(own).mean(axis=0) for own in sets])
        views = {
            "distance": plain.appearance(sets),
            "centroid_distance": np.linalg.norm(means[:, None] - means, axis=2),
        }
        looks.append({view: among(matrix, drawn) for view, matrix in views.items()})
    return copies[copies > 0], Study(among(matrices(store)[0], drawn), looks)


@pytest.mark.parametrize(
    ("resample", "full_cube", "algorithm"),
    [
        ("words", False, "mirroring"),
        ("images", False, "mirroring"),
        ("words,images", False, "mirroring"),
        ("words,images", True, "mirroring"),
        ("words,images", True, "ridge"),
        ("words,images", False, "proxy"),
    ],
)
def test_bootstrap_matches_literal(store, tmp_path, monkeypatch, resample, full_cube, algorithm):
    monkeypatch.setattr(base, "_MOST_WORDS_A_BLOCK", 3)
    monkeypatch.setattr(graphs, "_BLOCKS_A_STRIP", 2)
    monkeypatch.setattr(resampler, "_MOST_A_PASS", 2)
    dla_store.distances(store, full_cube=full_cube)
    used = np.array([0, 1, 2, 6, 8, 9, 10, 11, 12, 14, 17, 19])
    listed = write(tmp_path / "w.txt", "\n".join(np.array(words_of(store))[used]))
    ours = dla_store.bootstrap(
        store, replicates=3, resample=resample, algorithm=algorithm, k=2, words=listed
    ).squeeze()
    for number in range(3):
        copies, study = literal_replicate(store, number, resample, used)
        score, words, looks = oracle(algorithm, study, 2)
        np.testing.assert_allclose(
            ours["replicates"][:, number], literal.accuracy(words, looks, copies, score)
        )
    reach = 1.96 * ours["replicates"].std("replicate", ddof=1)
    np.testing.assert_allclose(ours["low"], (ours["accuracy"] - reach).clip(0))


@pytest.mark.parametrize(("known", "count"), [("max", 380), (4, 1000)])
def test_resampled_trials_vary_as_a_binomial(store, known, count):
    found = dla_store.bootstrap(
        store, resample="trials", known=known, trials=1000, replicates=300
    ).squeeze()
    share = found["accuracy"]
    np.testing.assert_allclose(
        found["replicates"].std("replicate"), np.sqrt(share * (1 - share) / count), rtol=0.15
    )


def test_conditions_share_their_draws(store):
    both = dla_store.bootstrap(store, features="colour,texton", replicates=20)
    with dask.config.set(scheduler="sync"):
        alone = dla_store.bootstrap(store, features="texton", replicates=10)
    np.testing.assert_array_equal(
        both["replicates"].sel(features=["texton"])[..., :10], alone["replicates"]
    )
    gaps = (
        both["replicates"].sel(features="colour") - both["replicates"].sel(features="texton")
    ).squeeze()
    rows = [row for row in records.bootstrap(both) if row["kind"] == "difference"]
    assert [(row["first"], row["second"]) for row in rows] == [("colour", "texton")] * 2
    np.testing.assert_allclose(
        [row["high"] - row["difference"] for row in rows], 1.96 * gaps.std("replicate", ddof=1)
    )


def test_degenerate_replicates_are_counted(store, tmp_path, caplog):
    with pytest.raises(InputError, match="5 words are too few to resample"):
        dla_store.bootstrap(store, words=write(tmp_path / "w.txt", "\n".join(words_of(store)[:5])))
    found = dla_store.bootstrap(store, rivals=9, trials=50, replicates=40)
    expected = ((draws.word_copies(0, slice(0, 40), np.ones(20, bool)) > 0).sum(axis=1) < 12).sum()
    assert found["degenerate"].item() == expected > 0
    assert f"{expected} of 40 replicates" in caplog.text
    assert found["low"].notnull().all()


@pytest.mark.parametrize("within", [None, "category"])
def test_permute_matches_literal(store, within):
    ours, (words, looks) = (
        dla_store.permute(store, permutations=4, within=within).squeeze(),
        matrices(store),
    )
    groups = np.arange(20) % 2 * bool(within)
    orders = [draws.permutation(0, number, groups) for number in range(4)]
    assert all(
        (groups[order] == groups).all() and sorted(order) == list(range(20)) for order in orders
    )
    null = np.array(
        [literal.accuracy(words, [among(look, order) for look in looks]) for order in orders]
    ).T
    np.testing.assert_allclose(ours["null"], null)
    np.testing.assert_allclose(
        ours["p_value"], (1 + (null >= ours["accuracy"].values[:, None]).sum(axis=1)) / 5
    )


def test_breakdown_matches_literal(store):
    ours = dla_store.breakdown(
        store, replicates=2, permutations=2, predictors="depth,AoA,log_frequency"
    ).squeeze()
    (words, looks), coals = matrices(store), read(store, "coals")
    terms = np.column_stack(
        [np.ones(20), coals["depth"], coals["aoa"], np.log10(coals["frequency"])]
    )

    def summary(copies, order=np.arange(20)):  # noqa: B008
        slots, scores = literal.word_scores(words, [among(look, order) for look in looks], copies)
        scores = scores.mean(axis=1)
        return (
            scores,
            [scores[slots % 2 == c].mean() for c in (0, 1)],
            np.linalg.lstsq(terms[slots], scores)[0][1:],
        )

    for name, expected in zip(("word_score", "category_mean", "slope"), summary(None), strict=True):
        np.testing.assert_allclose(ours[name], expected, atol=1e-9)
    _, means, slopes = summary(draws.word_copies(0, slice(1, 2), np.ones(20, bool))[0])
    np.testing.assert_allclose(ours["category_replicates"][:, 1], means)
    np.testing.assert_allclose(ours["slope_replicates"][:, 1], slopes, atol=1e-9)
    np.testing.assert_allclose(
        ours["category_null"][:, 0], summary(None, draws.permutation(0, 0, np.zeros(20)))[1]
    )
    assert ours["depth_size"].values.tolist() == [4] * 5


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


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_align_matches_rsatoolbox_and_textbook_cka(store):
    import rsatoolbox

    ours = dla_store.align(store, features="texton", replicates=2, permutations=9).squeeze()
    words, (look,) = matrices(store, ["texton"])
    theirs = [rsatoolbox.rdm.RDMs(matrix[None].astype(float)) for matrix in (words, look)]
    slots = np.repeat(np.arange(20), draws.word_copies(0, slice(0, 1), np.ones(20, bool))[0])
    for score, method in (("rsa_pearson", "corr"), ("rsa_spearman", "spearman")):
        own = ours.sel(score=score)
        assert own["value"] == pytest.approx(rsatoolbox.rdm.compare(*theirs, method).item())
        resampled = [rdms.subsample_pattern("index", slots) for rdms in theirs]
        assert own["replicates"][0] == pytest.approx(
            rsatoolbox.rdm.compare(*resampled, method).item()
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
    a, b = (
        np.triu(np.random.default_rng(n).integers(1, 4, (9, 9)), 1).astype(np.float32)
        for n in (0, 1)
    )
    pairs = np.triu_indices(9, 1)
    assert alignment.spearman(a + a.T, b + b.T, np.ones(9, np.int32)) == pytest.approx(
        stats.spearmanr(a[pairs], b[pairs])[0]
    )


def test_compare_pairs_stores_on_their_common_words(store, inputs, tmp_path):
    fewer = write(tmp_path / "w.txt", "\n".join(words_of(store)[:12]))
    dla_store.ingest(
        other := tmp_path / "other.zarr",
        **inputs | {"corpus": store, "words": fewer, "sigmas": "2,4"},
    )
    found = dla_store.compare([store, other], replicates=10)
    rows = [row for row in records.bootstrap(found) if row["task"] == "naming"]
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


def test_intervals_cover_and_tests_hold_their_level():
    """The full simulation is in the benchmarks. Sixty studies give only loose bounds."""
    covered = calibration.coverage(60, n_words=30, replicates=40, noise=1.0)
    assert min(covered["coverage"]) >= 0.88
    assert max(calibration.false_alarms(60, n_words=20, permutations=39)) <= 0.12
