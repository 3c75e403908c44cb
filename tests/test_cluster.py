"""Real schedulers, workers, object storage and the dashboard."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress
from importlib.metadata import version

import dask
import fsspec
import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import dla_store
import dla_store.records
from dla_store.store import lock
from dla_store.store.arrays import StoredArray
from dla_store.store.location import Location
from tests import servers
from tests.faults import analyses, answers
from tests.helpers import (
    assert_same,
    cli,
    cli_json,
    command,
    contents,
    files_of,
    photo,
    read,
    saved,
    write,
    write_study,
)

STORE = "s3://studies/study.zarr"
_PAUSING = {"DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "0.05"}
_LONG_TASK = """
import os, pathlib, time
from dla_store.cli.cluster import cluster_on_demand
from dla_store.core.run import compute
from dla_store.core.tasks import task
from dla_store.settings import Cluster

def long():
    pathlib.Path("starting").write_text(str(os.getpid()))
    os.rename("starting", "started")
    time.sleep(60)

if __name__ == "__main__":
    with cluster_on_demand(Cluster(workers={workers}, dashboard="127.0.0.1:0")):
        compute("Waiting", [task("long", long)])
"""


def test_a_cluster_on_s3_survives_a_lost_worker(s3, store, inputs, tmp_path):
    bucket = fsspec.filesystem("s3")
    bucket.put(f"{inputs['images'].parent}/", "studies/inputs/", recursive=True)
    remote = {
        key: f"s3://studies/inputs/{inputs[key].name}" for key in ("corpus", "images", "words")
    }
    with (
        servers.scheduler("--scheduler-file", file := tmp_path / "file.json") as (address, _),
        servers.worker(address),
        servers.worker(address) as doomed,
    ):
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2)
        with servers.running(
            command("ingest", STORE, **remote, min_images=4, scheduler=address),
            stderr=subprocess.PIPE,
            text=True,
        ) as ingest:
            servers.wait_until(
                lambda: (
                    list(s3.folder.glob("studies/study.zarr/.work/coals*"))
                    or ingest.poll() is not None
                )
            )
            servers.kill(doomed)
            log = ingest.communicate(timeout=200)[1]
            assert ingest.returncode == 0, log
        report = tmp_path / "performance.html"
        rows = cli_json("bootstrap", STORE, replicates=8, scheduler=file, performance_report=report)
    assert rows == dla_store.records.bootstrap(dla_store.bootstrap(store, replicates=8))
    dla_store.distances(STORE)
    assert_same(contents(STORE), contents(store))
    assert xr.open_zarr(f"{STORE}/coals").equals(read(store, "coals"))
    assert "score-halves" in report.read_text()
    dla_store.report(STORE, output=tmp_path / "r.html")
    texts = [
        log.encode(),
        report.read_bytes(),
        (tmp_path / "r.html").read_bytes(),
        *bucket.cat(STORE, recursive=True, on_error="omit").values(),
    ]
    assert not any(s3.password.encode() in text for text in texts)


def test_s3_going_away(s3, store):
    fsspec.filesystem("s3").put(f"{store}/", STORE, recursive=True)
    impatient = os.environ | {
        "FSSPEC_S3": json.dumps({"config_kwargs": {"retries": {"max_attempts": 0}}})
    }
    with servers.running(
        command("distances", STORE, full_cube=True),
        stderr=subprocess.PIPE,
        text=True,
        env=impatient,
    ) as writer:
        servers.wait_until(lambda: list(s3.folder.glob("studies/study.zarr/.work/*")))
        s3.stop()
        log = writer.communicate(timeout=200)[1]
    assert (writer.returncode, "Traceback" in log) == (1, False), log
    s3.start()
    assert_same(contents(STORE), contents(store))
    for each in (STORE, store):
        dla_store.distances(each, full_cube=True)
    assert_same(contents(STORE), contents(store))


def test_brackets_in_an_s3_name_are_no_pattern(s3, store):
    neighbour, bracketed = "s3://studies/s1.zarr", "s3://studies/s[1].zarr"
    for place in (neighbour, bracketed):
        for path, content in files_of(store).items():
            (Location(place) / str(path.relative_to(store))).write(content)
    before = Location(neighbour).files()
    for place in (bracketed, store):
        dla_store.ingest(place, contexts=50, overwrite=True)
    assert Location(neighbour).files() == before
    assert set(Location(bracketed).files()) == {
        name for name in Location(str(store)).files() if not name.endswith(".lock")
    }


def test_one_lease_at_a_time(s3, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 1.5)
    events = []

    def hold():
        with lock.exclusive(Location(STORE)) as check:
            events.append("in")
            threading.Event().wait(2)
            check()
            events.append("out")

    writers = [threading.Thread(target=hold) for _ in range(2)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, writers))
    assert events == ["in", "out", "in", "out"]


@pytest.fixture
def empty_cluster():
    loopback = {
        "host": servers.HOST,
        "dashboard_address": f"{servers.HOST}:0",
        "protocol": "tcp://",
    }
    with LocalCluster(n_workers=0, processes=False, **loopback) as cluster, Client(cluster):
        yield cluster


@pytest.mark.parametrize("fault", ["version", "package", "blind"])
def test_unfit_workers_are_caught_first(empty_cluster, inputs, tmp_path, fault):
    write(tmp_path / "version/dla_store-9.9.dist-info/METADATA", "Name: dla-store\nVersion: 9.9\n")
    write(tmp_path / "package/dla_store/__init__.py", "raise ImportError")
    (shared := tmp_path / "shared").mkdir()
    prefix = servers.with_private_disk(shared) if fault == "blind" else []
    environment = os.environ | {"PYTHONPATH": str(tmp_path / fault)}
    causes = {
        "version": f"runs dla-store 9.9. Install version {version('dla-store')}",
        "package": "lacks dla-store",
        "blind": "cannot be seen by worker",
    }
    worker = servers.worker(
        empty_cluster.scheduler_address, prefix=prefix, env=environment, cwd=tmp_path
    )
    with worker, pytest.raises(dla_store.InputError, match=causes[fault]):
        dla_store.ingest(shared / "s.zarr", **inputs)
    assert not list(shared.iterdir())


def test_workers_without_room_to_work_are_refused(empty_cluster, store):
    refusal = cli("evaluate", store, memory_limit="340MB", status=2).stderr
    assert "too little for a worker" in refusal
    limit = ["--memory-limit", "1GB"]
    with (
        servers.worker(empty_cluster.scheduler_address, *limit, env=os.environ | _PAUSING),
        pytest.raises(dla_store.InputError, match="memory limit"),
    ):
        dla_store.evaluate(store)


def test_an_adaptive_cluster_with_no_workers_grows(empty_cluster, store, caplog):
    empty_cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=600)
    assert not dla_store.verify(store).sizes["fault"]
    assert "Waiting for a worker" in caplog.text


@pytest.mark.parametrize("workers", [None, 1])
def test_ctrl_c_does_not_wait_for_a_long_task(tmp_path, workers):
    script = write(tmp_path / "long.py", _LONG_TASK.format(workers=workers))
    with servers.running([sys.executable, script], cwd=tmp_path) as process:
        servers.wait_until((tmp_path / "started").exists)
        worker = psutil.Process(int((tmp_path / "started").read_text()))
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130  # the task takes a minute
        servers.wait_until(lambda: not worker.is_running() or worker.status() == "zombie", 5)


def test_every_verb_runs_on_the_caller_s_workers(empty_cluster, store, tmp_path, monkeypatch):
    read_here = StoredArray.__getitem__

    def small_reads_only(self, key):
        assert self.key not in ("token", "counts", "histogram", "nearest")
        return read_here(self, key)

    def everything(place):
        few = {"replicates": 3, "permutations": 3}
        dla_store.ingest(place, sift=True)
        dla_store.evaluate(
            place, measure="svd,ngd,ort", algorithm="foil,ridge", known="4", trials=200
        )
        dla_store.breakdown(place, **few)
        dla_store.align(place, measure="ngd", features="sift", **few)
        dla_store.curriculum(place, candidates=3)
        answers(place, {verb: commands[verb] for verb in ("rank", "agree")})
        dla_store.sweep(place, tokens=2000, candidate_images=1, repeats=1)
        assert not dla_store.verify(place).sizes["fault"]

    with dask.config.set(scheduler="sync"):
        commands = analyses(read(store, "words")["word"].values.tolist())
        everything(local := shutil.copytree(store, tmp_path / "local.zarr"))
    with servers.worker(empty_cluster.scheduler_address):
        monkeypatch.setattr(StoredArray, "__getitem__", small_reads_only)
        everything(store)
    monkeypatch.undo()
    with dask.config.set(scheduler="sync"):
        ours, theirs = contents(store), contents(local)
    svd = [own.pop("word_distance/svd") for own in (ours, theirs)]
    xr.testing.assert_allclose(*svd, rtol=0, atol=1e-4)  # its rounding depends on BLAS's threads
    assert_same(ours, theirs)


@pytest.mark.parametrize("options", [{}, {"workers": 1, "memory_limit": "2GB"}])
def test_the_local_cluster_listens_on_loopback_only(store, options):
    seen = set()
    with servers.running(command("permute", store, permutations=30, **options)) as process:
        while process.poll() is None:
            for member in servers.family(process):
                with suppress(psutil.Error):
                    seen |= {c.laddr for c in member.net_connections() if c.status == "LISTEN"}
            threading.Event().wait(0.1)
        assert process.returncode == 0
    assert len(seen) >= 3
    assert {address.ip for address in seen} == {"127.0.0.1"}


def test_many_unused_photos_keep_the_graph_small(tmp_path):
    with zipfile.ZipFile(photos := tmp_path / "photos.zip", "w") as archive:
        for word in range(100):
            archive.writestr(f"w{word}/0.png", saved(photo(word)))
            for number in range(1, 500):
                archive.writestr(f"w{word}/{number}{'-' * 200}.png", "")
    done = cli("ingest", tmp_path / "s.zarr", images=photos, images_per_word=1)
    assert "Warning" not in done.stderr


def test_the_dashboard_shows_the_tasks_of_an_ingest_by_name(tmp_path):
    inputs = write_study(tmp_path)
    with (
        servers.browser() as page,
        servers.scheduler("--dashboard") as (address, dashboard),
        servers.worker(address),
    ):
        page.goto(f"{dashboard}/status")
        page.wait_for_function("window.Bokeh?.documents.length > 0")  # recording starts with this
        cli("ingest", tmp_path / "s.zarr", **inputs, scheduler=address)
        # A page that is open drops tasks as it goes, but a new one shows all that have run.
        page.goto(f"{dashboard}/tasks")
        models = "[...window.Bokeh?.documents[0]?.all_models ?? []]"
        shown = f"JSON.stringify({models}.map(model => model.data?.name))"
        for name in ("count-cooccurrences", "texton-histograms"):
            page.wait_for_function(f"{shown}.includes('{name}')", timeout=30_000)
