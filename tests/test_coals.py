"""Counts and vectors, and which forms a listed word collects."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dla_store
from dla_store.ingestion.coals import counting, kernels, tally
from dla_store.ingestion.coals.text import Source
from dla_store.store.location import Location
from dla_store.store.reader import Store
from tests import plain
from tests.helpers import read, remarks, write

WOODCHUCK = (
    "how much wood would a woodchuck chuck comma if a woodchuck could chuck wood query as much "
    "wood as a woodchuck would comma if a woodchuck could chuck wood stop"
)


def coals_of(folder, text, words, name="a.txt", **options):
    listed = write(folder / "words.txt", "\n".join(words))
    options = {"min_count": 1, "corpus": write(folder / name, text), "words": listed, **options}
    dla_store.ingest(folder / "s.zarr", **options)
    return read(folder / "s.zarr", "coals")


def frequencies(folder, text, words, **options):
    return coals_of(folder, f"{text} red blue", words, **options)["frequency"].to_series().to_dict()


def test_the_woodchuck_example(tmp_path):
    none = write(tmp_path / "none.txt", "")
    coals = coals_of(
        tmp_path, WOODCHUCK, sorted(set(WOODCHUCK.split())), stopwords=none, lemmatise=False
    )
    assert coals["context_total"].sum() == 560
    expected = [("a", "woodchuck", 18, 0.310), ("how", "much", 4, 0.438), ("as", "as", 4, 0.175)]
    for word, context, count, value in [
        *expected,
        ("wood", "chuck", 9, 0.177),
        ("a", "wood", 8, 0),
    ]:
        cell = coals.sel(word=word, context=context)
        assert (cell["counts"].item(), round(cell["vector"].item(), 3)) == (count, value)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(40, 900), st.integers(100, 900), st.integers(6, 30))
def test_any_chunking_gives_the_plain_counts(tmp_path_factory, seed, block, stretch, cells):
    vocabulary = [
        "cat",
        "cats",
        "dog",
        "dogs",
        "box",
        "boxes",
        "the",
        "of",
        "3rd",
        "running",
        "ran",
        "mice",
        "tree",
        "red",
        "blue",
        "green",
    ]
    text = " ".join(np.random.default_rng(seed).choice([*vocabulary, "\n\n"], 1000))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "TOKENS_A_BLOCK", block)
        patch.setattr(tally, "TOKENS_A_TASK", stretch)
        patch.setattr(counting, "CELLS_A_BAND", cells)
        patch.setattr(counting, "CELLS_A_PASS", 12)
        ours = coals_of(
            tmp_path_factory.mktemp("c"), text, ["box", "cat", "dog", "the"], contexts=6
        )
    theirs = plain.text_to_coals([text], ["box", "cat", "dog", "the"], 6)
    assert ours["context"].values.tolist() == theirs["contexts"]
    for name, key in (
        ("counts", "counts"),
        ("context_total", "totals"),
        ("frequency", "frequency"),
    ):
        np.testing.assert_array_equal(ours[name], theirs[key])
    np.testing.assert_allclose(ours["vector"], theirs["vectors"], atol=1e-6)


def test_large_counts_do_not_overflow():
    counts, totals = np.array([[4, 1, 2]]) * 10**9, np.array([9, 30, 70]) * 10**10
    np.testing.assert_allclose(
        kernels.coals(counts, totals), plain.coals(counts, totals), rtol=1e-6
    )


def test_a_listed_word_collects_its_noun_forms(tmp_path):
    text = (
        "mouse mice shelves leaf leaves leaving painting paintings painted beans bean glass "
        "glasses glasses saw"
    )
    expected = {
        "mouse": 2,
        "shelf": 1,
        "leaf": 2,
        "painting": 2,
        "beans": 1,
        "glass": 1,
        "glasses": 2,
        "saw": 1,
    }
    assert frequencies(tmp_path, text, list(expected)) == expected
    assert "form of another word" in remarks(tmp_path / "s.zarr", "noted")["saw"]


def test_without_lemmas_a_form_is_only_itself(tmp_path):
    assert frequencies(tmp_path, "mouse mice", ["mouse"], lemmatise=False) == {"mouse": 1}


def test_a_phrase_is_counted_however_it_is_joined(tmp_path):
    text = "ice cream, ice-cream, Ice\ncreams, ice\n\ncream"
    assert frequencies(tmp_path, text, ["Ice_Cream", "ice-cream"]) == {"ice cream": 3}


def test_a_format_s_own_lemmas_win(tmp_path):
    pairs = [
        ("saw", "see"),
        ("saws", "saw"),
        ("beans", "bean"),
        ("bean", "bean"),
        ("red", "red"),
        ("pod", "pod"),
    ]
    text = "".join(f'<w hw="{lemma}">{form} </w>' for form, lemma in pairs)
    coals = coals_of(tmp_path, f"<bncDoc>{text}</bncDoc>", ["saw", "beans"], "a.xml")
    assert coals["frequency"].to_series().to_dict() == {"beans": 2, "saw": 1}
    assert "see" in coals["context"]


def test_another_language(tmp_path):
    coals = coals_of(
        tmp_path, "Die Mäuse und die Maus fressen Äpfel im Garten", ["Maus"], language="de"
    )
    assert coals["frequency"].item() == 2
    assert "apfel" in coals["context"]
    assert not {"die", "und", "der"} & set(coals["context"].values)


def test_nouns_are_found_in_a_language_that_capitalises_them(tmp_path):
    nouns = (
        "Vogel Vögel Baum Bäume Ei Eier Fisch Fische Tisch Tische Gabel Gabeln Boot Boote Rad "
        "Räder Bett Betten Lampe Lampen Fliege Fliegen Spinne Spinnen Hut Hüte Kamm Kämme"
    )
    singulars = nouns.split()[::2]
    coals = coals_of(tmp_path, f"{nouns} liegen liegt", singulars, language="de")
    assert coals["frequency"].values.tolist() == [2] * len(singulars)
    contexts = set(coals["context"].values)
    assert {"vogel", "baum", "ei", "liegen"} <= contexts
    assert not {"vögeln", "bäumen", "eiern", "liege"} & contexts


@pytest.mark.parametrize("cells", [1, 10**6])
def test_rare_and_common_words_get_the_plain_vectors_in_any_passes(tmp_path, monkeypatch, cells):
    ranks = np.random.default_rng(0).zipf(1.3, 3000) % 300
    text = " ".join(f"w{rank}" if rank else "\n\n" for rank in ranks)
    words = sorted(set(text.split()))
    monkeypatch.setattr(counting, "CELLS_A_BAND", 5000)
    monkeypatch.setattr(counting, "CELLS_A_PASS", cells)
    stored = coals_of(tmp_path, text, words, contexts=100)["vector"]
    whole = Source.of(Store(Location.of(tmp_path / "s.zarr"))).text()
    theirs = plain.text_to_coals([text], words, 100)["vectors"]
    np.testing.assert_allclose(np.vstack([*whole.vectors(whole.rows(words))]), theirs, atol=1e-6)
    kept = [words.index(word) for word in stored["word"].values]
    np.testing.assert_allclose(stored, theirs[kept], atol=1e-6)


def test_rare_and_absent_words_are_recorded(tmp_path):
    coals = coals_of(
        tmp_path, "cat red cat blue dog elephant " * 2, ["cat", "dog", "elefant"], min_count=3
    )
    assert coals["word"].values.tolist() == ["cat"]
    assert remarks(tmp_path / "s.zarr") == {
        "dog": "too rare for --min-count 3: 2",
        "elefant": "not in the corpus: near elephant",
    }


def test_top_words_add_rows_only(store):
    before = read(store, "coals")
    dla_store.ingest(store, top_words=60)
    after = read(store, "coals")
    assert set(after["word"].values) >= set(after["context"].values[:60])
    np.testing.assert_array_equal(after["vector"].sel(word=before["word"]), before["vector"])
    assert dla_store.distances(store)["word_distance/dst"].sizes["word"] == 20
