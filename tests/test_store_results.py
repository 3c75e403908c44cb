"""A result stays until the values that it used change, and only `remove` deletes one."""

import shutil

import numpy as np
import pandas as pd
import pytest

import dla_store
from dla_store import InputError
from dla_store.store.location import Location
from dla_store.store.remove import remove
from dla_store.store.workspace import Workspace
from tests.faults import answers, names_in
from tests.helpers import assert_same, files_of, photo, read, saved, write


def removed(store, *names):
    return dla_store.remove(store, names)["removed"].values.tolist()


def commands_in(store, group):
    return sorted(name.partition("/")[2].partition("-")[0] for name in names_in(store, group))


@pytest.fixture
def rows(inputs):
    return inputs["words"].read_text().splitlines()


def test_a_column_or_top_words_keep_every_result(
    analysed, every_result, rows, tmp_path, monkeypatch
):
    (_, commands, first), names = every_result, names_in(analysed, "results")
    rows = [f"{row},x{number}" for number, row in enumerate(rows)]
    for change in ({"words": write(tmp_path / "w.csv", "\n".join(rows))}, {"top_words": 30}):
        dla_store.ingest(analysed, **change)
        assert names_in(analysed, "results") == names
        with monkeypatch.context() as patch:
            patch.delattr(Workspace, "_draft")  # nothing is computed again
            assert_same(answers(analysed, commands), first)
    assert not dla_store.verify(analysed).sizes["fault"]


def test_ten_more_words_keep_every_result(analysed, every_result, inputs, rows, tmp_path):
    names, photos = names_in(analysed, "results"), shutil.copytree(inputs["images"], tmp_path / "p")
    more = [f"common-{number}" for number in range(1, 11)]
    words = write(tmp_path / "w.csv", "\n".join([*rows, *(f"{word},a,1,1" for word in more)]))
    dla_store.ingest(analysed, words=words)
    assert names_in(analysed, "results") == names
    # These two meet words that are not listed. The others have the same words, and are reused.
    commands, fresh = every_result[1], tmp_path / "fresh.zarr"
    dla_store.ingest(fresh, **inputs | {"words": words})
    assert_same(answers(analysed, commands), answers(dla_store.Study.open(fresh), commands))
    assert commands_in(analysed, "results") == sorted([*commands, "agree", "rank"])
    names = names_in(analysed, "results")
    for number in range(4):
        write(photos / f"common-2/{number}.png", saved(photo(number)))
    dla_store.ingest(analysed, images=photos)
    assert names_in(analysed, "results") == names
    assert dla_store.evaluate(analysed, known="max").attrs["n_words"] == 21


def test_other_word_vectors_supersede_every_result(analysed, every_result):
    dla_store.ingest(analysed, contexts=50, overwrite=True)
    assert commands_in(analysed, "superseded") == sorted(every_result[1])
    assert names_in(analysed, "word_distance") == names_in(analysed, "results") == []


def test_results_of_the_corpus_itself_follow_it(inputs, store, tmp_path):
    """`ngd` counts pages that hold no listed word, and `agree` counts unlisted words afresh."""
    ratings = pd.DataFrame([(f"common-{n}", f"common-{n + 1}", n % 5) for n in range(1, 12)])
    dla_store.agree(store, ratings=ratings, measure="dst", replicates=3)
    dla_store.evaluate(store, known="max", measure="ngd,dst")
    longer = write(tmp_path / "c.txt", inputs["corpus"].read_text() + "\n\nthe" * 50)
    dla_store.ingest(store, corpus=longer, overwrite=True)
    assert [name.split("-")[1] for name in names_in(store, "superseded")] == ["ngd"]
    dla_store.ingest(store, contexts=50, overwrite=True)
    assert names_in(store, "results") == []


def test_a_touched_corpus_keeps_results(inputs, store, tmp_path):
    dla_store.evaluate(store, known="max", measure="ngd")
    names = names_in(store)
    dla_store.ingest(
        store, corpus=shutil.copy(inputs["corpus"], tmp_path / "c.txt"), overwrite=True
    )
    assert names_in(store) == names


def test_copied_photos_are_no_change(inputs, store, tmp_path):
    dla_store.evaluate(store, known="max")
    names = names_in(store)
    copies = shutil.copytree(inputs["images"], tmp_path / "p", copy_function=shutil.copy)
    dla_store.ingest(store, images=copies)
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


def test_only_results_of_a_changed_column_are_superseded(analysed, rows, tmp_path):
    dla_store.evaluate(analysed, known="max", rivals_from="same-category")
    for old, new, moved in (
        (rows[1][-3:], "999", []),  # a column that no result used
        (",a,", ",b,", ["breakdown", "evaluate", "permute"]),
    ):
        rows[1] = rows[1].replace(old, new)
        words = write(tmp_path / "w.csv", "\n".join(rows))
        dla_store.ingest(analysed, words=words, overwrite=True)
        assert commands_in(analysed, "superseded") == moved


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


def test_a_measure_s_name_removes_all_its_distances(analysed):
    assert removed(analysed, "dst") == ["word_distance/dst", "word_distance/dst.top20"]
    assert names_in(analysed, "superseded") == []


def test_an_encoder_goes_with_its_layers_and_their_distances(store):
    workspace = Workspace(Location.of(store))
    names = ["appearance/dino@3.1f2e3d4c", "embeddings/dino", "embeddings/dino@3"]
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
