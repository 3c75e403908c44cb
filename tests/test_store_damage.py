"""A missing or damaged file is refused by name, and `verify --repair` loses nothing unasked."""

import itertools
import pickle
import re
import shutil
import tarfile

import pytest

import dla_store
from dla_store import InputError
from dla_store.store.arrays import StoreError
from dla_store.store.location import Location
from dla_store.store.reader import Store
from tests.damage import HARMS, first_chunks, sweep_of_damage
from tests.faults import names_in
from tests.helpers import REPOSITORY, assert_same, cli, contents, files_of, write


def faults_of(store, **options):
    return dla_store.verify(store, **options).to_dataframe()


@pytest.mark.parametrize("layout", ["chunks", "shards"])
def test_every_array_refuses_a_bad_chunk_by_name(analysed, tmp_path, layout):
    store = analysed
    if layout == "shards":
        with tarfile.open(REPOSITORY / "tests/stores/format-1.tar.xz") as packed:
            packed.extractall(store := tmp_path / "old.zarr", filter="data")
    held = Store(Location.of(store))
    arrays = {
        store / name / key: pickle.dumps(variable)  # as a worker gets it
        for name in held.index.datasets
        for key, variable in held.open(name).variables.items()
        if key not in variable.dims
    }
    files = [(file, own) for file in first_chunks(store) for own in arrays if own in file.parents]
    if layout == "shards":
        files = [
            (file, own) for file, own in files if "sharding" in (own / "zarr.json").read_text()
        ]
    assert files
    harms = itertools.cycle(HARMS.values())
    for file, array in files:
        content, right = file.read_bytes(), pickle.loads(arrays[array]).load()
        for harm in HARMS.values() if layout == "shards" else [next(harms)]:
            harm(file, content)
            with pytest.raises(StoreError, match=f"{re.escape(str(file))} is (missing|damaged)"):
                pickle.loads(arrays[array]).load()
        file.write_bytes(content)
        assert pickle.loads(arrays[array]).equals(right)


def test_every_analysis_is_right_or_refuses_whichever_chunk_is_bad(store, every_result):
    dla_store.remove(store, "appearance/texton")  # some distances are stored, and some are not
    refused = sweep_of_damage(store, every_result[1])
    arrays = {"corpus/token", "coals/vector", "words/category", "histograms/texton/histogram"}
    assert refused >= {*arrays, "word_distance/dst/distance", "appearance/colour/distance"}


def test_a_saved_result_with_a_bad_chunk_is_refused(analysed, every_result):
    refused = sweep_of_damage(analysed, {"rank": every_result[1]["rank"]})
    assert any(name.startswith("results/rank") for name in refused)


def test_a_damaged_corpus_is_not_copied(store, tmp_path):
    (store / "corpus/token/c/0").unlink()
    with pytest.raises(StoreError, match="corpus/token/c/0 is missing"):
        dla_store.ingest(tmp_path / "copy.zarr", corpus=store)


def test_a_cache_is_not_made_from_a_missing_chunk(inputs, store, tmp_path):
    dla_store.ingest(bare := tmp_path / "bare.zarr", **inputs)
    chunk = bare / "histograms/texton/histogram/c/0/0/0"
    chunk.rename(tmp_path / "aside")
    message = cli("evaluate", bare, known="max", status=1).stderr.splitlines()[-1]
    assert message.startswith(f"Error: {chunk} is missing.")
    assert message.endswith("`dla-store verify --repair`.")
    (tmp_path / "aside").rename(chunk)
    ours, right = (dla_store.evaluate(each, known="max")["accuracy"] for each in (bare, store))
    assert ours.equals(right)


def test_a_dataset_that_is_replaced_while_open_is_refused(store):
    before = Store(Location.of(store))
    texton, colour = (before.open(f"histograms/{name}") for name in ("texton", "colour"))
    dla_store.ingest(store, sigmas="2,4", overwrite=True)
    with pytest.raises(StoreError, match="texton was replaced"):
        texton.load()
    assert colour.load().equals(contents(store)["histograms/colour"])


@pytest.mark.parametrize(
    "files",
    [
        ["words/word/c/0", "corpus/token/c/0", "coals/word/c/0"],
        ["images/n_images/c/0", "histograms/texton/histogram/c/0/0/0"],
    ],
)
def test_repair_rebuilds_from_the_inputs_and_keeps_the_results(store, files):
    dla_store.evaluate(store, known="max")
    expected = contents(store)
    for file, harm in zip(files, HARMS.values(), strict=False):
        harm(store / file, (store / file).read_bytes())
    faults = faults_of(store, repair=True)
    assert sorted(faults["dataset"] + "/" + faults["file"]) == sorted(files)
    assert set(faults["outcome"]) == {"rebuilt from its inputs"}
    assert_same(contents(store), expected)
    assert faults_of(store).empty


def test_repair_drops_only_what_can_be_made_again_unless_told(inputs, tmp_path):
    folder = shutil.copytree(inputs["images"].parent, tmp_path / "inputs")
    options = {"corpus": folder / "corpus.txt", "images": folder / "photos", "min_images": 4}
    dla_store.ingest(store := tmp_path / "s.zarr", **options)
    dla_store.evaluate(store, known="max")
    shutil.rmtree(folder)
    before = files_of(store)
    metadata = ["words/word/zarr.json", "coals/zarr.json", "histograms/zarr.json", "catalog.yaml"]
    for file in metadata:
        (store / file).unlink()
    write(store / "images/file/zarr.json", "{}")
    write(store / ".work/coals.0123/claim", "")
    faults = faults_of(store, repair=True)
    assert sorted(faults["outcome"]) == ["deleted", *["rewritten"] * 5]
    assert files_of(store) == before

    names = names_in(store)
    for file in ("histograms/texton/histogram/c/0/0/0", "word_distance/dst/distance/c/0/0"):
        (store / file).unlink()
    outcome = dla_store.verify(store, repair=True)
    assert [text.partition(":")[0] for text in outcome["outcome"].values] == ["kept", "dropped"]
    assert not outcome.attrs["repaired"]
    assert set(names) - set(names_in(store)) == {"word_distance/dst"}
    assert dla_store.verify(store, repair=True, drop=True).attrs["repaired"]
    assert names_in(store, "histograms") == ["histograms/colour"]
    assert (len(names_in(store, "superseded")), faults_of(store).empty) == (1, True)
    with pytest.raises(InputError, match="only with --repair"):
        faults_of(store, drop=True)


def test_verify_finds_what_is_stale(store):
    place = Location.of(store)
    index = Store(place).index
    index.datasets["word_distance/dst"]["attributes"]["inputs"]["coals"] = "other"
    (store / "zarr.json").write_bytes(index.root())
    assert any(problem.startswith("stale") for problem in faults_of(store, repair=True)["problem"])
    assert (names_in(store, "word_distance"), faults_of(store).empty) == ([], True)
