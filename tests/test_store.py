"""What a store promises to readers and writers."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading

import dask.array as da
import intake
import numpy as np
import pytest
import xarray as xr
import zarr

import dla_store
from dla_store import InputError
from dla_store.ingestion.features.texton import Texton
from dla_store.store import chunks, commit, schema, workspace
from dla_store.store.index import Index
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.schema.kinds import Variable
from tests import literal, plain
from tests.faults import analyses, answers, assert_whole_or_absent, bare, current, names_in
from tests.helpers import (
    REPOSITORY,
    assert_same,
    contents,
    files_of,
    matrices,
    photo,
    read,
    saved,
    stored_documents,
    write,
)

PLAIN_READER = """
import sys, xarray as xr
tree = xr.open_datatree(sys.argv[1])
for name in sys.argv[2:]:
    lazy = xr.open_zarr(f"{sys.argv[1]}/{name}")
    assert all(array.chunks or not array.ndim for array in lazy.data_vars.values())
    xr.testing.assert_identical(lazy.load(), xr.open_zarr(sys.argv[1], group=name).load())
    xr.testing.assert_equal(lazy, tree[name].to_dataset().load())
    assert {"format_version", "settings", "fingerprint"} <= set(lazy.attrs)
    lazy.to_netcdf(f"{sys.argv[1]}.nc")
    with xr.open_dataset(f"{sys.argv[1]}.nc") as copy:
        xr.testing.assert_equal(copy, lazy)
    lazy.to_zarr(f"{sys.argv[1]}.copy", mode="w", consolidated=False)
    xr.testing.assert_identical(xr.open_zarr(f"{sys.argv[1]}.copy", consolidated=False), lazy)
images = xr.open_zarr(f"{sys.argv[1]}/images").isel(word=slice(3, 18))
images.to_zarr(f"{sys.argv[1]}.slice", consolidated=False)
assert xr.open_zarr(f"{sys.argv[1]}.slice", consolidated=False).load().equals(images.load())
assert "dla_store" not in sys.modules
"""


def test_every_dataset_opens_in_plain_xarray_and_intake(analysed):
    dla_store.distances(store := analysed, full_cube=True)
    dla_store.evaluate(store, trials=10, algorithm="proxy")
    names = names_in(store)
    assert len({id(schema.group_of(name)) for name in names}) == len(schema.SCHEMA) - 3
    subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", PLAIN_READER, store, *names], check=True
    )
    catalog = intake.open_catalog(str(store / "catalog.yaml"))
    assert len(list(catalog)) == len(names)
    xr.testing.assert_equal(
        catalog["histograms_colour"].to_dask().load(), read(store, "histograms/colour")
    )
    assert not dla_store.verify(store).sizes["fault"]


def test_the_manual_s_example(store, monkeypatch):
    (code,) = re.findall(r"(?s)```python(.*?)```", (REPOSITORY / "docs/store.md").read_text())
    monkeypatch.chdir(store.parent)
    exec(code, names := {})
    assert names["settings"]["contexts"] >= names["coals"].sizes["context"]


def test_separate_calls_give_the_same_store(store, inputs, tmp_path):
    other = tmp_path / "other.zarr"
    dla_store.ingest(other, corpus=inputs["corpus"])
    dla_store.ingest(other, images=inputs["images"], min_images=4, words=inputs["words"])
    dla_store.distances(other)
    assert_same(contents(other), contents(store))


def test_nothing_is_done_twice_and_inputs_may_go(inputs, tmp_path):
    folder = shutil.copytree(inputs["images"].parent, tmp_path / "inputs")
    options = {"corpus": folder / "corpus.txt", "images": folder / "photos", "min_images": 4}
    dla_store.ingest(store := tmp_path / "s.zarr", **options)
    first, times = (
        dla_store.evaluate(store, trials=100),
        {p: p.stat().st_mtime_ns for p in files_of(store)},
    )
    dla_store.ingest(store, **options)
    shutil.rmtree(folder)
    dla_store.ingest(store)
    assert dla_store.evaluate(store, trials=100).identical(first)
    assert {p: p.stat().st_mtime_ns for p in files_of(store)} == times


@pytest.mark.parametrize("again", [["images"], []])
def test_added_photos_are_the_only_ones_described(inputs, tmp_path, monkeypatch, again):
    photos = shutil.copytree(inputs["images"], tmp_path / "photos")
    options = {"corpus": inputs["corpus"], "images": photos, "min_images": 4}
    dla_store.ingest(store := tmp_path / "s.zarr", **options)
    dla_store.evaluate(store, trials=10)
    word = min(path.name for path in photos.iterdir())
    for name in (f"{word}/9.png", *(f"common-1/{n}.png" for n in range(4))):
        write(photos / name, saved(photo(list(name.encode()))))
    described, describe = [], Texton.describe
    monkeypatch.setattr(
        Texton, "describe", lambda self, own: described.extend(own) or describe(self, own)
    )
    dla_store.ingest(store, **{key: options[key] for key in again})
    assert {own.file.name.partition("/")[0] for own in described} == {word, "common-1"}
    dla_store.ingest(tmp_path / "fresh.zarr", **options)
    assert_same(current(store), contents(tmp_path / "fresh.zarr"))


def test_a_folder_found_while_adding_a_feature_gets_its_vector_too(inputs, tmp_path):
    photos = shutil.copytree(inputs["images"], tmp_path / "photos")
    options = {"corpus": inputs["corpus"], "images": photos, "min_images": 4}
    dla_store.ingest(store := tmp_path / "s.zarr", **options)
    for number in range(4):
        write(photos / f"common-1/{number}.png", saved(photo(number)))
    dla_store.ingest(store, sift=True)
    assert "common-1" in read(store, "coals")["word"].values.tolist()


def test_a_bare_ingest_notices_changed_inputs(inputs, tmp_path):
    corpus, words = (shutil.copy(inputs[key], tmp_path) for key in ("corpus", "words"))
    dla_store.ingest(store := tmp_path / "s.zarr", corpus=corpus, words=words)
    with open(words, "a") as file:
        file.write("\ncommon-1,a,1,1")
    dla_store.ingest(store)
    assert "common-1" in read(store, "coals")["word"].values.tolist()
    with open(corpus, "a") as file:
        file.write(" more")
    with pytest.raises(InputError, match="its files have changed"):
        dla_store.ingest(store)


@pytest.mark.parametrize("change", ["contexts", "sigmas", "images_per_word", "corpus", "words"])
def test_a_change_needs_overwrite_and_leaves_nothing_stale(store, inputs, tmp_path, change):
    lines = inputs["words"].read_text().splitlines()
    value = {
        "contexts": 50,
        "sigmas": "2,4",
        "images_per_word": 4,
        "corpus": write(tmp_path / "c.txt", inputs["corpus"].read_text()[:90_000]),
        "words": write(tmp_path / "w.csv", "\n".join(lines[:-1])),
    }[change]
    dla_store.evaluate(store, trials=10)
    before, (name,) = files_of(store), names_in(store, "results")
    result = contents(store)[name]
    with pytest.raises(InputError, match="--overwrite"):
        dla_store.ingest(store, **{change: value})
    assert files_of(store) == before
    dla_store.ingest(store, **{change: value}, overwrite=True)
    assert not list(store.glob("results"))
    assert_same({name: contents(store)[name.replace("results", "superseded")]}, {name: result})
    dla_store.ingest(fresh := tmp_path / "fresh.zarr", **inputs | {change: value})
    for each in (store, fresh):
        dla_store.distances(each)
    assert_same(current(store), contents(fresh))


def test_bad_input_leaves_the_store_as_it_was(store, tmp_path):
    before = files_of(store)
    for options, cause in (
        ({"corpus": tmp_path / "absent"}, "absent does not exist"),
        ({"corpus": write(tmp_path / "empty.txt", "")}, "empty.txt is empty"),
        (
            {
                "words": write(
                    tmp_path / "w.txt", "\n".join(read(store, "words")["word"].values[:3])
                )
            },
            "too few words in common",
        ),
        ({"images": write(tmp_path / "p/notes.doc", "").parent}, "no photos for any word"),
    ):
        with pytest.raises(InputError, match=cause):
            dla_store.ingest(store, overwrite=True, **options)
        assert files_of(store) == before


def test_a_stranger_s_folder_is_never_touched(inputs, tmp_path):
    kept = write(tmp_path / "thesis/draft.txt", "mine")
    with pytest.raises(InputError, match="not a dla-store store"):
        dla_store.ingest(kept.parent, **inputs, overwrite=True)
    assert list(kept.parent.iterdir()) == [kept]


@pytest.mark.parametrize("name", ["my [1] * study?.zarr", "a#b%20c.zarr", "étude"])
def test_a_store_may_have_any_name(store, name):
    bystander = shutil.copytree(store, store.with_name("my 1 x studyx.zarr"))
    before, store = files_of(bystander), store.rename(store.with_name(name))
    dla_store.ingest(store, contexts=50, overwrite=True)
    assert not dla_store.verify(store).sizes["fault"]
    # Zarr cuts a bare path at ? or #.
    assert read(zarr.storage.LocalStore(store), "coals").sizes["context"] == 50
    assert files_of(bystander) == before


@pytest.mark.parametrize("version", range(1, schema.FORMAT_VERSION + 1))
def test_a_store_of_each_released_format_opens_whole(version, tmp_path):
    with tarfile.open(REPOSITORY / f"tests/stores/format-{version}.tar.xz") as packed:
        packed.extractall(store := tmp_path / "old.zarr", filter="data")
    held = contents(store)
    assert names_in(store, "results")
    assert not dla_store.verify(store).sizes["fault"]
    assert set(held) == {node.path[1:] for node in xr.open_datatree(store).leaves}
    words = held["coals"]["word"].values.tolist()
    text = "\n\n".join(map(" ".join, stored_documents(store)))
    counts = plain.text_to_coals([text], words, held["coals"].sizes["context"])["counts"]
    np.testing.assert_array_equal(held["coals"]["counts"], counts)
    fresh = dla_store.evaluate(store, known="max", seed=1)["accuracy"].squeeze()
    np.testing.assert_allclose(fresh, literal.accuracy(*matrices(store)))
    if version < schema.FORMAT_VERSION:  # other tests do these on the present format
        dla_store.report(store, output=tmp_path / "old.html")
        answers(store, analyses(words) | {"permute": {"permutations": 3}})
    dla_store.ingest(store, top_words=5)
    assert not dla_store.verify(store).sizes["fault"]
    for name in filter(lambda name: name.startswith("results"), held):
        assert read(store, name).equals(held[name])


def test_a_newer_format_is_refused(store):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"]["dla_store_format"] += 1
    (store / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(InputError, match="Upgrade dla-store"):
        dla_store.evaluate(store)


def test_what_cannot_fit_is_refused_at_the_start(store, monkeypatch):
    usage = shutil.disk_usage(store)._replace(free=100_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(InputError, match=r"has 97\.66 kiB free"):
        dla_store.distances(store, full_cube=True)


def test_an_analysis_keeps_in_memory_what_cannot_fit(store, monkeypatch, caplog):
    right = dla_store.evaluate(dla_store.Study.open(store), known="max")
    dla_store.remove(store, "appearance/texton")
    usage, before = shutil.disk_usage(store)._replace(free=100), files_of(store)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr(workspace, "_BYTES_IN_MEMORY", 0)
    assert dla_store.evaluate(store, known="max").equals(right)
    assert (files_of(store), "Nothing is saved" in caplog.text) == (before, True)


def test_a_folder_with_only_a_file_manager_s_clutter_is_empty(inputs, tmp_path):
    clutter = write(tmp_path / "s.zarr/.DS_Store", "icons")
    with pytest.raises(InputError, match="does not exist"):
        dla_store.ingest(clutter.parent, words=tmp_path / "absent.txt")
    assert list(clutter.parent.iterdir()) == [clutter]
    dla_store.ingest(clutter.parent, words=inputs["words"])
    assert names_in(clutter.parent) == ["words"]


def test_blank_stored_options_count_as_not_given(store):
    index = Index.read(Location.of(store))
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"]["ingest_settings"] = index.ingest_settings | {"speakers": [], "ages": None}
    (store / "zarr.json").write_text(json.dumps(root))
    dla_store.ingest(store, top_words=3)
    assert read(store, "coals").sizes["word"] > 20


def test_a_file_is_written_through_a_link_and_into_a_pipe(tmp_path):
    (link := tmp_path / "link.csv").symlink_to(target := write(tmp_path / "target.csv", "old"))
    Location.of(link).write(b"new")
    assert (link.is_symlink(), target.read_bytes()) == (True, b"new")
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        Location.of(pipe).write(b"rows")
        assert (pipe.is_fifo(), reader.read()) == (True, b"rows")


@pytest.mark.parametrize(
    ("shape", "block", "chunk", "shard"),
    [((1845, 3, 529), 615, 205, None), ((6600, 50, 1000), 33, 11, 33)],
)
def test_chunks_are_sized_by_bytes_and_only_large_arrays_are_sharded(shape, block, chunk, shard):
    lazy = da.zeros(shape, dtype="float32", chunks=(block, -1, -1))
    declared = Variable("word image bin", "float32", "", {"word": 11})
    node = chunks.describe(xr.Variable(("word", "image", "bin"), lazy), declared, [])
    array = chunks.decoder(node, None)
    assert (array.chunks[0], array.shards and array.shards[0]) == (chunk, shard)


def test_text_and_photos_are_ingested_at_the_same_time(inputs, tmp_path, monkeypatch):
    both, ensure = threading.Barrier(2, timeout=60), workspace.Workspace.ensure

    def meeting(self, recipe, build):
        if recipe.name in ("corpus", "images"):
            both.wait()
        return ensure(self, recipe, build)

    monkeypatch.setattr(workspace.Workspace, "ensure", meeting)
    dla_store.ingest(tmp_path / "s.zarr", **inputs)
    assert {"coals", "histograms/texton"} <= set(names_in(tmp_path / "s.zarr"))


def test_a_commit_may_stop_after_any_step(store, tmp_path, monkeypatch):
    dla_store.evaluate(store, known="max")
    old, moments = contents(store), []

    def finish_slowly(self):
        steps = itertools.chain(["recorded"] * bool(self.index.unfinished), self.steps())
        moments.extend(shutil.copytree(store, tmp_path / f"{step}.zarr") for step in steps)

    with monkeypatch.context() as patch:
        patch.setattr(commit.Transaction, "finish", finish_slowly)
        dla_store.ingest(store, contexts=50, sigmas="2,4", overwrite=True)
    new = contents(store)
    assert len(moments) == 6
    for moment in moments:
        assert_whole_or_absent(moment, old, new)
        ours = Store(Location.of(moment))
        assert_same({name: bare(ours.open(name).load()) for name in ours.index.datasets}, new)
        commit.commit(Location.of(moment), lambda _: None)
        assert_same(contents(moment), new)
