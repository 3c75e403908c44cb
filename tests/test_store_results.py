"""A result stays until the values that it used change, and only `remove` deletes one."""

import shutil

import numpy as np
import pytest

import dla_store
from dla_store import InputError
from dla_store.store.location import Location
from dla_store.store.remove import remove
from dla_store.store.workspace import Workspace, writing
from tests.faults import names_in
from tests.helpers import files_of, photo, read, saved, write


def removed(store, *names):
    with writing(Location.of(store)) as workspace:
        return remove(workspace, names)


@pytest.fixture
def rows(inputs):
    return inputs["words"].read_text().splitlines()


def test_a_column_or_more_words_keep_results_and_distances(store, rows, tmp_path, monkeypatch):
    first = dla_store.evaluate(store, known="max")
    names, rows = names_in(store), [f"{row},x{number}" for number, row in enumerate(rows)]
    for change in ({"words": write(tmp_path / "w.csv", "\n".join(rows))}, {"top_words": 30}):
        dla_store.ingest(store, **change)
        assert names_in(store) == names
        with monkeypatch.context() as patch:
            patch.delattr(Workspace, "_draft")  # nothing is computed again
            assert dla_store.evaluate(store, known="max")["accuracy"].equals(first["accuracy"])
    dla_store.ingest(store, words=write(tmp_path / "w.csv", "\n".join([*rows, "common-1,a,1,1,x"])))
    assert set(names) - set(names_in(store)) == {"word_distance/dst"}
    assert not dla_store.verify(store).sizes["fault"]


def test_a_touched_corpus_keeps_results(inputs, store, tmp_path):
    dla_store.evaluate(store, known="max", measure="ngd")
    names = names_in(store)
    dla_store.ingest(
        store, corpus=shutil.copy(inputs["corpus"], tmp_path / "c.txt"), overwrite=True
    )
    assert names_in(store) == names


def test_only_results_of_a_changed_word_are_superseded(inputs, store, tmp_path):
    words = read(store, "images")["word"].values.tolist()
    dla_store.evaluate(store, known="max", words=write(tmp_path / "w.txt", "\n".join(words[1:])))
    (spared,) = names_in(store, "results")
    photos, accuracies = shutil.copytree(inputs["images"], tmp_path / "photos"), []
    for number in (8, 9):  # the second makes the word's photos more than any other's
        for name in (f"{number}.png", f"{number}b.png"):
            write(photos / words[0] / name, saved(photo(list(name.encode()))))
        accuracies.append(dla_store.evaluate(store, known="max")["accuracy"].values.ravel())
        dla_store.ingest(store, images=photos)
        assert names_in(store, "results") == [spared]
    first, second = names_in(store, "superseded")
    assert second == f"{first}-2"
    for name, accuracy in zip((first, second), accuracies, strict=True):
        np.testing.assert_array_equal(read(store, name)["accuracy"].values.ravel(), accuracy)
    assert not dla_store.verify(store).sizes["fault"]
    assert removed(store, "superseded") == [first, second]
    assert not (store / "superseded").exists()


def test_only_results_of_a_changed_column_are_superseded(store, rows, tmp_path):
    dla_store.evaluate(store, known="max")
    spared = names_in(store, "results")
    dla_store.evaluate(store, known="max", rivals_from="same-category")
    rows[1] = rows[1].replace(",a,", ",b,")
    dla_store.ingest(store, words=write(tmp_path / "w.csv", "\n".join(rows)), overwrite=True)
    assert (names_in(store, "results"), len(names_in(store, "superseded"))) == (spared, 1)


def test_a_removed_measure_stays_removed_and_its_results_are_superseded(store, tmp_path):
    words, rng = read(store, "words")["word"].values, np.random.default_rng(0)
    lines = [" ".join([word, *map(str, rng.random(5))]) for word in words]
    dla_store.ingest(store, word_vectors={"mine": write(tmp_path / "v.txt", "\n".join(lines))})
    dla_store.evaluate(store, known="max")
    (spared,) = names_in(store, "results")
    dla_store.evaluate(store, known="max", measure="mine")
    assert removed(store, "mine")[-1] == "word_vectors/mine"
    assert removed(store, "dst") == ["word_distance/dst"]
    dla_store.ingest(store)
    assert not names_in(store, "word_")
    assert (names_in(store, "results"), len(names_in(store, "superseded"))) == ([spared], 1)
    assert removed(store, spared.removeprefix("results/")) == [spared]
    assert not dla_store.verify(store).sizes["fault"]


def test_an_encoder_goes_with_its_layers_and_their_distances(store):
    workspace = Workspace(Location.of(store))
    names = ["appearance/dino@3.m4", "embeddings/dino", "embeddings/dino@3"]
    for name in [*names, "embeddings/dino2"]:
        workspace.index.datasets[name] = workspace.index.datasets["histograms/colour"]
    workspace.index.ingest_settings["encoder"] = {"dino": "a/b", "dino2": "a/c"}
    assert remove(workspace, ["embeddings/dino"]) == names
    assert workspace.index.ingest_settings["encoder"] == {"dino2": "a/c"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("corpus", "so it stays"),
        ("texton", "Every ingest"),
        ("dts", "Did you mean dst"),
        ("", "no"),
    ],
)
def test_a_bad_name_removes_nothing(store, name, cause):
    before = files_of(store)
    with pytest.raises(InputError, match=cause):
        removed(store, "dst", name)
    assert files_of(store) == before
