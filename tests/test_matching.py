"""`matching`, the learner that also uses the words and appearances that it was not told to pair."""

from dataclasses import replace

import numpy as np
import pytest

import dla_store
from dla_store import InputError, records
from dla_store.core.learners.base import Observations
from dla_store.core.learners.matching import Matching
from dla_store.core.trials.design import Design, Point
from tests.worlds import observed, world

QUICK = {"algorithm": "matching", "known_sets": 2, "trials": 100}


def accuracy(study, **options):
    return dla_store.evaluate(study, **QUICK | options)["accuracy"]


def test_unpaired_words_and_appearances_help():
    found = accuracy(
        world(100, noise=0.3).study(),
        algorithm="matching,mirroring,ridge",
        known=6,
        known_sets=10,
        trials=4000,
    )
    matching, *others = found.mean("task").squeeze().values
    assert matching > max(others) + 0.05


@pytest.mark.parametrize(
    ("options", "chance"),
    [
        ({"known": 0}, 0.5),
        ({"known": 4}, 0.5),
        ({"known": 4, "overlap": 0.5}, 0.5),
        ({"known": 4, "rivals": "all"}, 1 / 20),
    ],
)
def test_shuffled_photos_score_chance(options, chance):
    null = dla_store.permute(world(24).study(), **QUICK | options, permutations=60).squeeze()
    assert (null["null_sd"] < 0.15).all()
    assert (abs(null["null_mean"] - chance) < 3.5 * null["null_sd"] / np.sqrt(60)).all()


@pytest.mark.parametrize("rivals", [1, "all"])
def test_the_stored_order_tells_nothing(rivals):
    """With no evidence every pairing ties, and a learner that kept the order would score 100%."""
    made = world(30)
    flat = replace(made, use=np.ones_like(made.use), photos=np.ones_like(made.photos)).study()
    found = accuracy(flat, known=4, rivals=rivals, known_sets=20, trials=2000)
    np.testing.assert_allclose(found, 0.5 if rivals == 1 else 1 / 26, atol=0.04)


def test_appearances_stored_in_another_order_score_as_well():
    words, (looks,) = observed(world(40, noise=0.2).study(), "matching")
    rest, rng = np.arange(10, 40), np.random.default_rng(0)

    def paired(order, seed):
        """The learner is given appearance `order[i]` in row i, and its answers are put back."""
        learner = Matching(Observations([words], [looks[order]])).using(([seed], True))
        answers = learner._pairings(rest, rest, np.arange(10), rest)[rest].argmax(axis=1)
        return np.mean(order[answers] == rest)

    same = np.mean([paired(np.arange(40), seed) for seed in range(20)])
    other = np.mean(
        [paired(np.append(range(10), rng.permutation(rest)), seed) for seed in range(20)]
    )
    assert same > 0.15
    assert same == pytest.approx(other, abs=0.05)


def test_all_rivals_give_the_share_paired_exactly():
    study = world(30, noise=0.4).study()
    table = dla_store.trial_table(
        study, **QUICK | {"known_sets": 1, "trials": 600}, known=6, rivals="all"
    )
    named = table[table["task"] == "identification"]
    assert (set(named["rivals"]), set(named["correct"])) == ({23}, {0, 1})
    answers = (
        named["word"].where(named["correct"] == 1, named["rival"]).groupby(named["word"]).unique()
    )
    assert sorted(np.concatenate(answers.values)) == answers.index.tolist()
    assert len(answers) == 24


@pytest.mark.parametrize("overlap", [0.25, 0.5])
def test_overlap_is_the_share_of_heard_words_that_were_seen(overlap):
    point = Point(4, 1, 60, False, trials_a_set=20, overlap=overlap)
    trials = Design.open(46).draw(point, 60, np.random.SeedSequence(0))
    assert len(trials.unpaired) == 3
    for (known, run), (heard, seen) in zip(trials.by_set(), trials.unpaired, strict=True):
        both = set(heard) & set(seen)
        assert len(both) / len(heard) == pytest.approx(overlap, abs=0.02)
        assert set(trials.candidates[run].ravel()) <= both
        assert {*heard, *seen} == set(range(46)) - set(known)


def test_its_curve_stops_at_half_the_words_and_is_labelled():
    study = world(20).study()
    found = dla_store.evaluate(study, **QUICK)
    assert found["known"].values.tolist() == [2, 4, 8, 10]
    assert all("not the paper's" in row["protocol"] for row in records.of("evaluate", found))
    with pytest.raises(InputError, match="stops at half the words"):
        accuracy(study, known=11)
    with pytest.raises(InputError, match="closed set of words"):
        dla_store.rank(study, algorithm="matching")


COMMANDS = {
    "bootstrap": ({"replicates": 2}, "low"),
    "bootstrap paper's": ({"replicates": 2, "resample": "words,images,trials"}, "low"),
    "compare": ({"replicates": 2}, "low"),
    "permute": ({"permutations": 2}, "p_value"),
    "breakdown": ({"replicates": 5, "permutations": 2}, "category_low"),
    "sweep": ({"candidate_images": 2, "repeats": 1}, "candidate_images/accuracy"),
    "sweep words": ({"images_per_word": 2, "repeats": 1}, "images_per_word/accuracy"),
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "options",
    [
        {"known": 0},
        {"known": 4, "overlap": 0.5},
        {"known": 4, "rivals": "all"},
        {"known": 0, "rivals": "all"},
    ],
    ids=str,
)
def test_it_works_in_each_command(command, options):
    study, (more, variable) = (
        world(24).study(columns={"category": np.arange(24) % 2}),
        COMMANDS[command],
    )
    found = getattr(dla_store, command.split()[0])(study, **QUICK | options | more)
    assert np.isfinite(found[variable]).all()
    if "accuracy" in found:
        np.testing.assert_allclose(
            found["accuracy"], accuracy(study, **options).broadcast_like(found["accuracy"])
        )


@pytest.mark.parametrize(
    "options",
    [
        {"known_words": world().words[:6]},
        {"test_words": world().words[:8]},
        {"rivals_from": "same-category"},
        {"known_from": "other-categories"},
    ],
    ids=lambda own: next(iter(own)),
)
@pytest.mark.parametrize("more", [{}, {"overlap": 0.5}, {"rivals": "all"}], ids=str)
def test_it_works_with_each_control(options, more):
    study = world(32, noise=0.3).study(columns={"category": np.arange(32) % 4})
    if "rivals" in more and next(iter(options)).endswith("from"):
        with pytest.raises(InputError, match="give --rivals a number"):
            accuracy(study, **options, **more)
        return
    table = dla_store.trial_table(study, **QUICK | options | more, known=4)
    places = table[["word", "rival"]].map(study.words.index).values
    assert len(table) == 200
    assert (places[:, 0] != places[:, 1]).all()
    assert {
        "known_words": places.min() >= 6,
        "test_words": places.max() < 8,
        "rivals_from": not (np.diff(places) % 4).any(),
        "known_from": len(set(places[: len(places) // 2].ravel() % 4)) < 4,
    }[next(iter(options))]


@pytest.mark.parametrize("overlap", [1, 0.5])
def test_a_curriculum(overlap):
    found = dla_store.curriculum(
        world(40, noise=0.3).study(), **QUICK, candidates=4, size=8, overlap=overlap
    )
    assert found["random_accuracy"].min() > 0.7
