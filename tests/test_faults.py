"""After a crash, what was published is intact, and the same command finishes the job."""

import shutil
import signal
import subprocess
import sys

import dask
import pytest

import dla_store
from dla_store.ingestion import stages
from dla_store.ingestion.text import numbering, pieces
from dla_store.store import checkpoints, workspace
from dla_store.store.checkpoints import Checkpoints
from tests import plain, servers
from tests.faults import answers, assert_whole_or_absent, kill_midway, names_in, start
from tests.helpers import REPOSITORY, assert_same, command, contents, read, stored_documents


@pytest.mark.parametrize(
    ("job", "delay", "how"),
    [
        ("ingest", 0.3, signal.SIGKILL),
        ("overwrite", 0.6, signal.SIGINT),
        ("distances", 0.1, signal.SIGKILL),
    ],
)
def test_a_killed_command(store, inputs, tmp_path, job, delay, how):
    old, target = contents(store), tmp_path / "new.zarr" if job == "ingest" else store
    verb, options = {
        "ingest": ("ingest", inputs),
        "overwrite": ("ingest", {"contexts": 50, "sigmas": "2,4", "overwrite": True}),
        "distances": ("distances", {"full_cube": True}),
    }[job]
    calm = (
        tmp_path / "calm.zarr"
        if job == "ingest"
        else shutil.copytree(store, tmp_path / "calm.zarr")
    )
    getattr(dla_store, verb)(calm, **options)
    assert kill_midway(command(verb, target, **options), target, delay, how) in (0, 130, -how)
    assert_whole_or_absent(target, old, contents(calm))
    getattr(dla_store, verb)(target, **options)
    assert_same(contents(target), contents(calm))
    assert verb != "ingest" or not (target / ".work").exists()


def test_a_command_killed_in_its_commit_is_finished_by_its_rerun(store):
    options = {"known": "max", "measure": "ort"}
    killed = start("evaluate", store, options, signal.SIGKILL, naming="word_distance/ort")
    killed.join()
    assert killed.exitcode == -signal.SIGKILL
    answer = dla_store.evaluate(store, **options)["accuracy"]
    (name,) = names_in(store, "results")
    assert list(read(store, name)["accuracy"].values.flat) == list(answer.values.flat)
    assert not dla_store.verify(store).sizes["fault"]


def test_finished_pieces_are_not_read_again(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 40_000)
    calls, number_piece = [], numbering.number_piece

    def failing_once(name, *arguments):
        calls.append(name)
        if calls.count(name) == 1 and len(calls) == 4:
            raise OSError("the disk has gone")
        return number_piece(name, *arguments)

    monkeypatch.setattr(numbering, "number_piece", failing_once)
    monkeypatch.setitem(dask.config.config, "scheduler", "sync")
    with pytest.raises(OSError, match="has gone"):
        dla_store.ingest(tmp_path / "s.zarr", corpus=inputs["corpus"])
    dla_store.ingest(tmp_path / "s.zarr", corpus=inputs["corpus"])
    assert len(calls) == len(set(calls)) + 1 > 4


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("evaluate", {"trials": 100, "algorithm": "proxy", "known": [4, 8]}),
        ("permute", {"permutations": 200}),
        ("bootstrap", {"replicates": 40, "features": "colour,texton"}),
        ("bootstrap", {"replicates": 40, "resample": "words,images"}),
        ("breakdown", {"replicates": 30, "permutations": 30}),
        ("align", {"replicates": 30, "permutations": 30}),
        ("curriculum", {"candidates": 60, "trials": 20, "features": "colour,texton"}),
        ("sweep", {"tokens": [999, 1999], "repeats": 2}),
        ("rank", {"among": 20, "algorithm": "ridge,mirroring"}),
    ],
)
def test_an_interrupted_analysis_does_only_what_is_left(store, monkeypatch, verb, options):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_WRITES", -1)
    parts, save, last = [], Checkpoints.save, None

    def counted(self, name, array):
        save(self, name, array)
        parts.append(name)
        if len(parts) == last:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoints, "save", counted)
    right = answers(dla_store.Study.open(store), {verb: options})
    assert_same(answers(store, {verb: options}), right)
    dla_store.remove(store, names_in(store, "results"))
    every, last = sorted(parts), len(parts) * 3 // 4
    parts.clear()
    with pytest.raises(KeyboardInterrupt):
        answers(store, {verb: options})
    assert_same(answers(store, {verb: options}), right)
    assert sorted(parts) == every
    assert not (store / ".work").exists()


def test_an_ingest_that_fails_late_keeps_its_finished_work(inputs, tmp_path, monkeypatch):
    photos, built = shutil.copytree(inputs["images"], tmp_path / "photos"), []
    for folder in photos.iterdir():
        (folder / "0.png").write_text("Only reading it shows that this is no photo.")
    options, write = inputs | {"images": photos}, workspace.Workspace._write
    monkeypatch.setattr(
        workspace.Workspace, "_write", lambda *own: built.append(own[1].name) or write(*own)
    )
    monkeypatch.setattr(stages, "overlapped", lambda text, photos: [s() for s in text + photos])
    with pytest.raises(dla_store.InputError):
        dla_store.ingest(store := tmp_path / "s.zarr", **options | {"min_images": 7})
    assert "coals" in built
    dla_store.ingest(store, **options | {"min_images": 3})
    assert (built.count("corpus"), built.count("coals")) == (1, 1)
    assert not dla_store.verify(store).sizes["fault"]


def test_a_disk_that_fills(store, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    script = [sys.executable, "-m", "tests.full_disk", store, disk]
    done = subprocess.run(
        [*servers.with_private_disk(disk, "16m"), *script], capture_output=True, cwd=REPOSITORY
    )
    assert done.returncode == 0, done.stderr.decode()


def test_another_version_s_working_files_are_not_trusted(inputs, tmp_path, monkeypatch):
    store = tmp_path / "s.zarr"
    with monkeypatch.context() as patch:
        patch.setattr(workspace, "_VERSION", "0.0")
        patch.setattr(numbering, "merge_vocabularies", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            dla_store.ingest(store, corpus=inputs["corpus"])
    next(store.glob(".work/*/part-0*")).write_bytes(b"another layout")
    dla_store.ingest(store, corpus=inputs["corpus"])
    assert stored_documents(store) == list(plain.documents(inputs["corpus"].read_text()))
