"""Finding WordNet, and the categories that it gives."""

import zipfile

import nltk
import numpy as np
import pytest

import dla_store
from dla_store import InputError
from dla_store.ingestion.tables.word_list import read_word_list, word_dataset, words_of
from dla_store.ingestion.wordnet import database
from dla_store.ingestion.wordnet.taxonomy import word_facts
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.workspace import writing
from tests.helpers import files_of, read, write


def store_of(folder, text):
    dla_store.ingest(folder / "s.zarr", words=write(folder / "w.csv", text))
    return Location.of(folder / "s.zarr")


def test_a_word_takes_its_first_sense_that_can_be_pictured(tmp_path, wordnet, caplog):
    expected = {"alligator": "animal", "crab": "animal", "idea": "cognition", "tiger": "animal"}
    store = store_of(tmp_path, "\n".join(expected))
    before = files_of(store.url)
    facts = word_facts(Store(store), list(expected), wordnet)
    assert facts["category"].to_series().to_dict() == expected
    assert facts["depth"].sel(word="tiger") == 14
    assert "crab (taken as animal, not food)" in caplog.text
    assert "tiger" not in caplog.text
    assert files_of(store.url) == before


def test_categories_stored_by_first_senses_are_made_again(tmp_path, wordnet, caplog, monkeypatch):
    monkeypatch.setattr(database, "_SYSTEM_FOLDERS", ())
    monkeypatch.setattr(nltk.data, "path", [])
    old = word_dataset(["tiger"]).assign(
        category=("word", np.array(["person"], object)), depth=("word", [4.0])
    )
    with writing(store := store_of(tmp_path, "tiger")) as workspace:
        inputs = workspace.fingerprints("words")
        workspace.ensure(Recipe("taxonomy", database.edition(wordnet), inputs), lambda: old)
        assert word_facts(workspace, ["tiger"], None)["category"].item() == "person"
        assert "WordNet is needed to correct them" in caplog.text
        monkeypatch.setenv("WNSEARCHDIR", wordnet)
        assert word_facts(workspace, ["tiger"], None)["category"].item() == "animal"
    assert read(store.url, "taxonomy")["category"].item() == "animal"


@pytest.mark.parametrize(
    ("name", "headers", "least"),
    [
        ("tiny-imagenet-words.csv", {}, 0.87),
        ("things-concepts.tsv", {"synset": "WordNet ID"}, 0.89),
    ],
)
def test_agreement_with_published_synsets(tmp_path, real, wordnet, name, headers, least):
    listed = read_word_list(str(real / "photos" / name), headers, "drop")
    reader, words = database.open_wordnet(wordnet), words_of(listed)
    guessed = word_facts(Store(store_of(tmp_path, "\n".join(words))), words, wordnet)["category"]
    agrees = [
        sense.lexname().lower() == f"noun.{guess}"
        for own, guess in zip(listed["synset"].values, guessed.values, strict=True)
        if guess and own and (sense := database.synset(reader, own))
    ]
    assert np.mean(agrees) >= least


def test_a_few_unknown_synsets_are_named_and_many_refused(tmp_path, wordnet, caplog):
    rows = ["word,synset", "lock,n03687813", *(f"w{n},dog.n.01" for n in range(10))]
    reader = database.open_wordnet(wordnet)
    listed = read_word_list(str(write(tmp_path / "w.csv", "\n".join(rows))))
    assert database.senses_of(reader, listed, words_of(listed))[0] == reader.synsets("lock", "n")
    assert "n03687813 (lock)" in caplog.text
    with pytest.raises(InputError, match="no noun synset n03687813"):
        database.senses_of(reader, listed, ["lock", "w1"])


def test_wordnet_as_debian_packs_it(tmp_path, wordnet):
    with zipfile.ZipFile(wordnet) as archive:
        published = archive.read("wordnet/lexnames").decode().split()[1::3]
        archive.extractall(tmp_path)
    for name in ("lexnames", "index.sense"):
        (tmp_path / "wordnet" / name).unlink()
    before = list(nltk.data.path)
    reader = database.open_wordnet(database.find_wordnet(str(tmp_path / "wordnet")))
    assert reader.synset("dog.n.01").lexname() == "noun.animal"
    assert list(database._LEXICOGRAPHER_FILES) == published
    assert nltk.data.path == before


def test_another_version_is_noticed(tmp_path, monkeypatch):
    write(tmp_path / "data.noun", "  14 WordNet 3.1 Copyright 2011 by Princeton University.\n")
    with pytest.raises(InputError, match=r"is WordNet 3\.1"):
        database.find_wordnet(str(tmp_path))
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    assert database.find_wordnet(None) != str(tmp_path)
