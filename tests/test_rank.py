"""`rank`: how high the right word comes in an open vocabulary."""

import numpy as np
import pandas as pd
import pytest

import dla_store
from dla_store.core.analyses.rank import folds
from tests import literal
from tests.worlds import PAPERS_PROTOCOL, World, world


def with_distances(made, words=slice(None)):
    """A Study of some of the words, whose distances depend on no other word."""
    matrix = pd.DataFrame(literal.cosine_distances(made.use), made.vocabulary, made.vocabulary)
    arrays = {"word_distances": {"use": matrix}, "photo_vectors": {"look": made.photos[words]}}
    return dla_store.Study(np.array(made.words)[words], **arrays)


@pytest.mark.parametrize("among", [0, 25, 1000])
def test_rank_matches_literal(among):
    made = world(30, n_unlisted=40)
    ours = dla_store.rank(made.study(), algorithm="mirroring", among=among).squeeze()
    words = literal.cosine_distances(made.use[: 30 + among])
    looks = literal.embedding_distances(made.photos)
    ranks, wins, held_out = np.zeros(30), np.zeros((2, 30)), folds(0, 30)
    assert sorted(np.concatenate(held_out)) == list(range(30))
    for held in held_out:
        known, rivals = np.delete(range(30), held), [*held, *range(30, 70)[:among]]
        scores = np.array(
            [
                [np.corrcoef(words[word, known], looks[look, known])[0, 1] for look in held]
                for word in rivals
            ]
        )
        own, square = np.diagonal(scores), scores[: len(held)]
        ranks[held] = 1 + (scores > own).sum(axis=0)
        wins[:, held] = (own > square.T).sum(axis=0), (square < own).sum(axis=0)
    np.testing.assert_array_equal(ours["word_rank"], ranks)
    np.testing.assert_allclose(ours["accuracy"], wins.mean(axis=1) / 2)
    assert (ours["among"], ours["median_rank"]) == (min(among, 40), np.median(ranks))
    for top in (1, 10, 100):
        assert ours[f"top_{top}"] == pytest.approx(np.mean(ranks <= top))


def test_working_in_bands_changes_no_rank(monkeypatch):
    made = world(50, n_unlisted=40)
    whole = dla_store.rank(made.study())
    monkeypatch.setattr("dla_store.core.analyses.rank._APPEARANCES_A_BAND", 2)
    monkeypatch.setattr("dla_store.core.distances.points._WORDS_A_BAND", 7)
    monkeypatch.setattr("dla_store.core.distances.tiles.WORDS_A_TILE", 16)
    assert dla_store.rank(made.study()).equals(whole)


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
def test_held_out_words_have_no_edge_over_unlisted_ones(name):
    """With shuffled photos, the right word is as likely to take any place."""
    rng, ranks = np.random.default_rng(0), []
    for seed in range(12):
        made = world(40, seed, n_unlisted=96).shuffled(rng.permutation(40))
        ranks.append(dla_store.rank(made.study(), algorithm=name, k=4, seed=seed)["word_rank"])
    assert np.mean(ranks) == pytest.approx(50.5, abs=5)
    assert np.mean(np.less_equal(ranks, 10)) == pytest.approx(0.1, abs=0.045)


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
@pytest.mark.parametrize("from_photos", [True, False])
def test_an_unlisted_copy_of_a_word_ties_with_it(name, from_photos):
    made = world(20)
    copies = [f"x{word}" for word in made.words]
    study = with_distances(World([*made.words, *copies], np.tile(made.use, (2, 1)), made.photos))
    if not from_photos:
        study = study.assign(appearance_distances={"look": study.appearance()})
    found = dla_store.rank(study, algorithm=name, k=4)
    assert (found["word_rank"] % 1 == 0.5).all()
    assert found["median_rank"] < 11


def test_a_link_is_found_and_fewer_photos_find_less():
    study = world(80, noise=0.3, n_unlisted=400).study()
    every, one = (dla_store.rank(study, candidate_images=count) for count in (None, 1))
    assert every["top_10"] > 0.4
    assert every["median_rank"] < one["median_rank"] < 100


def test_words_that_tie_share_their_places():
    made = world(20, n_unlisted=18)
    study = made.study().assign(
        word_distances={"flat": pd.DataFrame(1 - np.eye(38), made.vocabulary, made.vocabulary)}
    )
    found = dla_store.rank(study, measure="flat", algorithm="mirroring").squeeze()
    np.testing.assert_allclose(
        [found[name] for name in ("top_1", "top_10", "median_rank")], [1 / 20, 1 / 2, 10.5]
    )


@pytest.mark.parametrize("name", PAPERS_PROTOCOL)
def test_name_and_identify_give_rank_s_answer(name):
    made, held = world(20, n_unlisted=30), folds(0, 20)[0]
    whole, rest = with_distances(made), with_distances(made, np.delete(range(20), held))
    options = {"algorithm": name, "k": 4}
    ranks = dla_store.rank(whole, **options)["word_rank"].squeeze()
    for place in held:
        word, named = (
            made.words[place],
            dla_store.name(rest, made.photos[place], count=100, **options),
        )
        assert named["candidate"].values.tolist().index(word) + 1 == ranks[place]
        assert (len(named), named.top_10) == (32, dla_store.rank(rest, **options)["top_10"].item())
    if name in ("mirroring", "ridge"):  # which give a pairing one score, whatever the task
        found = dla_store.identify(
            rest, word, {"own": made.photos[place], "other": made.photos[held[0]]}, **options
        )
        assert found.sel(candidate="own") == pytest.approx(
            named.sel(candidate=word).item(), abs=1e-5
        )
