"""Commands share a store without waiting for each other, and answer where they cannot save."""

import json
import os
import shutil
import signal
from contextlib import suppress
from unittest import mock

import fsspec
import numpy as np
import pytest

import dla_store
from dla_store import InputError
from dla_store.store import checkpoints, lock, workspace
from dla_store.store.arrays import StoreError
from dla_store.store.location import ConflictError, Location
from dla_store.store.workspace import Workspace, writing
from tests import faults, servers
from tests.faults import names_in
from tests.helpers import assert_same, contents, files_of

STORE = "s3://studies/study.zarr"


@pytest.fixture
def uploaded(s3, store, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", faults.LEASE_SECONDS)
    fsspec.filesystem("s3").put(f"{store}/", STORE, recursive=True)
    return STORE


@pytest.fixture
def before_commit(monkeypatch):
    """Has something done between the next command's work and its commit."""

    def arrange(action):
        def publish(self):
            monkeypatch.setattr(Workspace, "publish", original)
            action()
            original(self)

        monkeypatch.setattr(Workspace, "publish", publish)

    original = Workspace.publish
    return arrange


def test_a_saved_result_needs_no_lock_and_no_write(store):
    first = dla_store.evaluate(store, known="max")
    with lock.exclusive(Location.of(store)):
        times = {path: path.stat().st_mtime_ns for path in [store, *store.rglob("*")]}
        assert dla_store.evaluate(store, known="max").identical(first)
        assert {path: path.stat().st_mtime_ns for path in [store, *store.rglob("*")]} == times


@pytest.mark.parametrize("in_memory", [0, 1 << 30])
def test_two_commands_make_the_same_distances(store, before_commit, monkeypatch, in_memory):
    monkeypatch.setattr(workspace, "_BYTES_IN_MEMORY", in_memory)
    options = {"known": "max", "measure": "ort"}
    before_commit(lambda: dla_store.evaluate(store, **options, seed=1))
    dla_store.evaluate(store, **options)
    assert len(names_in(store, "results")) == 2
    assert not dla_store.verify(store).sizes["fault"]


def test_a_result_of_inputs_replaced_meanwhile_is_not_current(store, before_commit):
    before_commit(lambda: dla_store.ingest(store, contexts=50, overwrite=True))
    dla_store.evaluate(store, known="max", measure="svd")
    assert (names_in(store, "results"), names_in(store, "word_distance")) == ([], [])
    assert len(names_in(store, "superseded")) == 1
    assert not dla_store.verify(store).sizes["fault"]


def test_a_result_saved_during_an_ingest_is_judged_by_it(store, before_commit):
    before_commit(lambda: dla_store.evaluate(store, known="max"))
    dla_store.ingest(store, contexts=50, overwrite=True)
    assert (names_in(store, "results"), len(names_in(store, "superseded"))) == ([], 1)


def test_an_ingest_does_not_undo_a_removal_made_meanwhile(store, before_commit):
    def removal():
        with writing(Location.of(store)) as other:
            other.remove("histograms/colour")

    before_commit(removal)
    with pytest.raises(StoreError, match="Another command changed"):
        dla_store.ingest(store, top_words=3)
    assert names_in(store, "histograms") == ["histograms/texton"]


@pytest.mark.parametrize("closed", ["", "results"])
def test_a_store_that_cannot_be_written_answers(store, every_result, monkeypatch, caplog, closed):
    dla_store.evaluate(store, known=4, trials=10)
    dla_store.remove(store, "appearance/texton")
    before, (_, commands, right) = files_of(store), every_result
    # Permissions do not bind root.
    monkeypatch.setattr(os, "access", lambda path, _: not str(path).startswith(str(store / closed)))
    assert_same(faults.answers(store, commands), right)
    with pytest.raises(InputError, match="read-only"):
        dla_store.remove(store, names_in(store, "results"))
    shutil.rmtree(store / ".work", ignore_errors=True)  # a slow analysis may leave checkpoints
    assert (files_of(store), "Nothing is saved" in caplog.text) == (before, True)


def test_a_store_on_a_web_server_answers(store, every_result, web):
    dla_store.remove(store, "appearance/texton")
    shutil.copytree(store, web.folder / "s.zarr")
    assert_same(faults.answers(f"{web.url}/s.zarr", every_result[1]), every_result[2])
    assert not dla_store.verify(f"{web.url}/s.zarr").sizes["fault"]


def test_checkpoints_outlive_a_command_until_its_result_is_saved(store, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_WRITES", -1)

    def interrupted(action):
        with suppress(KeyboardInterrupt), writing(Location.of(store)) as own:
            action(own.checkpoints("job"))
            raise KeyboardInterrupt

    def loaded(key="job", name="part/0"):
        return Workspace(Location.of(store)).checkpoints(key).load(name)

    interrupted(lambda own: own.save("part/0", np.arange(3.0)))
    interrupted(lambda own: (own.load("part/0"), own.finish()))  # the result was never committed
    assert (loaded().tolist(), loaded(key="other"), loaded(name="1")) == ([0, 1, 2], None, None)
    (file,) = store.glob(".work/*/*.npz")
    content = file.read_bytes()
    file.write_bytes(content.replace(np.float64(2).tobytes(), np.float64(7).tobytes()))
    assert loaded() is None
    file.write_bytes(content)
    dla_store.ingest(store, contexts=50, overwrite=True)
    assert loaded() is None


def test_a_writer_whose_lease_lapses_in_a_commit_harms_nothing(uploaded, store):
    change = {"contexts": 50, "overwrite": True}
    sleeper = faults.start("ingest", uploaded, change, signal.SIGSTOP, naming="coals/vector")
    servers.wait_until(lambda: faults.is_suspended(sleeper))
    dla_store.evaluate(uploaded, known="max")
    os.kill(sleeper.pid, signal.SIGCONT)
    sleeper.join(60)
    dla_store.ingest(store, **change)
    dla_store.evaluate(store, known="max")
    assert (sleeper.exitcode, dla_store.verify(uploaded).sizes["fault"]) == (0, 0)
    assert_same(contents(uploaded), contents(store))


def test_a_lease_that_always_lapses_is_reported(uploaded, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1e-4)
    with pytest.raises(ConflictError, match="too slow"):
        dla_store.remove(uploaded, "dst")
    assert names_in(uploaded, "word_distance")


def test_s3_refusals_are_reported(s3, inputs):
    with pytest.raises(InputError, match="bucket"):
        dla_store.ingest("s3://studys/s.zarr", words=inputs["words"])
    (file := Location(STORE) / "file").write(b"kept")
    with pytest.raises(ConflictError):
        file.write_if('"0123"', b"changed")
    policy = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
    policy["Resource"] = ["arn:aws:s3:::studies", "arn:aws:s3:::studies/*"]
    document = json.dumps({"Version": "2012-10-17", "Statement": [policy]})
    fsspec.filesystem("s3").call_s3("put_bucket_policy", Bucket="studies", Policy=document)
    with mock.patch.dict(fsspec.config.conf, s3={"anon": True}), pytest.raises(PermissionError):
        Location(STORE).remove()
    assert file.read() == b"kept"


def test_a_round_of_commands_that_are_killed_and_suspended(store, tmp_path):
    """`benchmarks/faults.py` runs fifty, on MinIO too."""
    endings = faults.storm(store, shutil.copytree(store, tmp_path / "calm.zarr"), 1, seed=3)
    assert {"killed", "finished"} <= set(endings)
