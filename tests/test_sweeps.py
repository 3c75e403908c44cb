"""Sweeps against literal versions, and what the controls remove."""

import numpy as np
import pytest

import dla_store
from dla_store import InputError, records, synthetic
from dla_store.core.analyses.sweep import photo_order
from dla_store.core.trials.design import Purpose
from dla_store.ingestion.coals import counting
from dla_store.ingestion.coals.text import Source, cut
from dla_store.store.location import Location
from dla_store.store.reader import Store
from tests import literal, plain
from tests.helpers import matrices, photo_sets, read, stored_documents, write
from tests.worlds import observed, world


def test_the_whole_equals_evaluate(store):
    options = {
        "measure": "dst,ngd",
        "algorithm": "mirroring,proxy,ridge",
        "known": "4,max",
        "trials": 500,
    }
    swept = dla_store.sweep(
        store, tokens="max", images_per_word="max", candidate_images="max", repeats=2, **options
    )
    for amount, result in swept.children.items():
        np.testing.assert_allclose(
            result["accuracy"].squeeze(amount), dla_store.evaluate(store, **options)["accuracy"]
        )
    assert {row.get("tokens") for row in records.of("sweep", swept)} == {None, 16_057}


@pytest.mark.parametrize("size", [150, 5000])
def test_less_text_matches_literal(store, monkeypatch, size):
    monkeypatch.setattr(counting, "TOKENS_A_BLOCK", 777)
    ours = dla_store.sweep(store, tokens=size, repeats=2)["tokens"].to_dataset().squeeze()
    documents, names = stored_documents(store), read(store, "coals")["word"].values.tolist()
    kept, left = {}, size
    for index in np.random.default_rng([0, Purpose.SWEEP, 1]).permutation(len(documents)):
        kept[index] = " ".join(documents[index][:left])
        left = max(0, left - len(documents[index]))
    vectors = plain.text_to_coals(kept.values(), names)["vectors"]
    seen = np.ptp(vectors, axis=1) > 0
    among_seen = 1 - np.corrcoef(vectors[seen])
    words = np.full((20, 20), among_seen.sum() / (seen.sum() * (seen.sum() - 1)))
    words[np.ix_(seen, seen)] = among_seen
    scores = literal.word_scores(words, matrices(store)[1])[1]
    scores[~seen] = 0.5
    np.testing.assert_allclose(ours["repeats"][:, 1], scores.mean(axis=0))
    assert ours["unseen"][1] == (~seen).sum()
    assert seen.all() == (size == 5000)


def test_samples_are_nested_and_long_documents_cut(ingested):
    assert cut(np.array([0, 3, 10]), 12, 3).tolist() == [0, 3, 6, 9, 10]
    source = Source.of(Store(Location(str(ingested))))
    edges = [
        source.text().sample(source.segments(), n, np.random.default_rng(0)).edges
        for n in (500, 3000)
    ]
    small, large = (
        {n for start, stop in own.reshape(-1, 2) for n in range(start, stop)} for own in edges
    )
    assert (len(small), len(large), small < large) == (500, 3000, True)


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("amount", ["images_per_word", "candidate_images"])
def test_fewer_photos_match_literal(store, amount, size):
    ours = dla_store.sweep(store, repeats=2, **{amount: size})[amount]["repeats"].squeeze()
    order, looks = photo_order([0, Purpose.SWEEP, 1], read(store, "images")["n_images"].values), []
    for feature in ("colour", "texton"):
        sets = photo_sets(store, feature)
        fewer = [own[slots[: min(size, len(own))]] for own, slots in zip(sets, order, strict=True)]
        known, known_size = (sets, 4) if amount == "candidate_images" else (fewer, min(size, 4))
        looks.append(
            np.array(
                [[literal.between(a, b, min(size, 4), known_size) for b in known] for a in fewer]
            )
        )
    np.testing.assert_allclose(ours[:, 1], literal.accuracy(matrices(store)[0], looks))


def test_ridge_with_fewer_photos_is_ridge_on_those_photos():
    made, order = world(16), photo_order([0, Purpose.SWEEP, 0], np.full(16, 4))
    ours = dla_store.sweep(made.study(), algorithm="ridge", images_per_word=2, repeats=1)
    fewer = made.study().assign(
        photo_vectors={"look": np.take_along_axis(made.photos, order[:, :2, None], 1)}
    )
    expected = literal.accuracy(*observed(fewer, "ridge"), score=literal.ridge)
    np.testing.assert_allclose(ours["images_per_word/accuracy"].squeeze(), expected)


@pytest.mark.parametrize("name", ["proxy", "ridge", "matching"])
def test_a_candidate_s_own_photos_give_nothing_away(name):
    """A candidate's few photos are among those of its word, which must not be known."""
    options = {"algorithm": name, "candidate_images": 1, "repeats": 1, "trials": 400}
    options |= {"known_sets": 2} if name == "matching" else {}
    found = [
        dla_store.sweep(world(24, seed, linked=False).study(), **options)[
            "candidate_images/accuracy"
        ]
        for seed in range(12)
    ]
    assert np.mean(found) == pytest.approx(0.5, abs=0.06)


def test_the_order_of_the_corpus_s_parts_changes_no_sample(inputs, tmp_path):
    documents = inputs["corpus"].read_text().split("\n\n")
    parts = [
        write(tmp_path / f"{name}.txt", "\n\n".join(documents[start::2]))
        for start, name in enumerate("ab")
    ]
    found = []
    for name, corpus in (("ab.zarr", parts), ("ba.zarr", parts[::-1])):
        dla_store.ingest(tmp_path / name, **inputs | {"corpus": corpus})
        found.append(dla_store.sweep(tmp_path / name, tokens=2000, repeats=2)["tokens/repeats"])
    np.testing.assert_allclose(*found)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give --tokens"),
        ({"tokens": "1M"}, "more than the study's 16,057"),
        ({"tokens": 9, "measure": "ort"}, "use dst, svd, ngd"),
    ],
)
def test_a_sweep_that_cannot_be(store, options, cause):
    with pytest.raises(InputError, match=cause):
        dla_store.sweep(store, **options)


def test_controls_remove_a_link_that_is_only_the_category(tmp_path):
    rng = np.random.default_rng(0)
    kinds = [synthetic.Thing("", np.eye(5)[n], np.eye(4)[n]) for n in range(3)]
    things = [
        synthetic.Thing(t.name, kinds[n % 3].hues, kinds[n % 3].grains)
        for n, t in enumerate(synthetic.things(90, rng))
    ]
    dla_store.ingest(
        store := tmp_path / "s.zarr",
        corpus=write(tmp_path / "a.txt", synthetic.corpus(things, 100, rng)),
        images=write(tmp_path / "p.zip", synthetic.photos(things, 3, rng)),
        words=write(tmp_path / "w.csv", synthetic.word_list(things)),
        min_images=1,
    )
    assert dla_store.permute(store, permutations=99)["p_value"].max() == 0.01
    assert dla_store.permute(store, permutations=99, within="category")["p_value"].min() > 0.05
    np.testing.assert_allclose(
        dla_store.evaluate(store, known="max", rivals_from="same-category")["accuracy"],
        0.5,
        atol=0.05,
    )
