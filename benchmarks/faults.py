"""Kills at random moments, and what a rerun then costs."""

import os
import shutil
import signal
import time
from collections import Counter
from unittest import mock

import fsspec
import numpy as np

import dla_store
from benchmarks import data
from benchmarks.measure import cli, row
from benchmarks.scale import BILLION
from tests import servers
from tests.faults import assert_whole_or_absent, kill_midway, storm, sweep_of_damage
from tests.helpers import assert_same, command, contents, write_study

KILLS_A_JOB = 18


def kills():
    inputs, rng = write_study(data.fresh("inputs"), 60), np.random.default_rng(0)
    dla_store.ingest(start := data.fresh("start.zarr"), **inputs)
    dla_store.distances(start)
    jobs = {
        "ingest": ("ingest", inputs),
        "overwrite": ("ingest", {"contexts": 50, "sigmas": "2,4", "overwrite": True}),
        "distances": ("distances", {"full_cube": True}),
    }
    for name, (verb, options) in jobs.items():

        def target():
            path = data.fresh("target.zarr")
            return path if name == "ingest" else shutil.copytree(start, path)  # noqa: B023

        with servers.running(command(verb, store := target(), **options)) as process:
            servers.wait_until((store / ".work").exists)
            began = time.monotonic()
            servers.wait_until(lambda: not (store / ".work").exists() or process.poll() == 0)  # noqa: B023
            busy = time.monotonic() - began
            process.wait()
        calm, landed, tried = contents(store), 0, 0
        while landed < KILLS_A_JOB:
            store, how = target(), signal.SIGINT if tried % 6 == 5 else signal.SIGKILL
            kill_midway(command(verb, store, **options), store, rng.uniform(0, busy), how)
            landed, tried = landed + (store / ".work").exists(), tried + 1
            assert_whole_or_absent(store, contents(start), calm)
            getattr(dla_store, verb)(store, **options)
            assert_same(contents(store), calm)
        yield (
            f"{name}: {landed} of {tried} kills fell inside the work, and every rerun was the same"
        )


def storms(n_rounds=50):
    """Four analyses and an ingest at once, killed and suspended at random."""
    dla_store.ingest(start := data.fresh("start.zarr"), **write_study(data.fresh("inputs")))
    server = servers.Minio(data.fresh("minio"))
    server.start()
    try:
        with mock.patch.dict(os.environ, server.environment):
            fsspec.filesystem("s3").put(f"{start}/", far := "s3://studies/s.zarr", recursive=True)
            near = shutil.copytree(start, data.fresh("near.zarr"))
            for place, store in {"disk": near, "MinIO": far}.items():
                endings = Counter(storm(store, start, n_rounds))
                yield f"{n_rounds} rounds on {place}, with nothing lost or partial: {dict(endings)}"
    finally:
        server.stop()


def damage():
    """Every harm to a chunk of every array, under several commands."""
    dla_store.ingest(store := data.fresh("damaged.zarr"), **write_study(data.fresh("inputs")))
    dla_store.evaluate(store, known="max")
    few = {"known": "max", "replicates": 3}
    commands = {
        "evaluate": {"known": "max", "measure": "dst,ngd,svd"},
        "bootstrap": few,
        "breakdown": few | {"permutations": 3},
    }
    refused = sweep_of_damage(store, commands, every_harm=True)
    yield f"{len(refused)} damaged files were refused by name, and the others changed no answer"


def distant_evaluate(round_trip=0.05):
    """A first `evaluate` and a repeat, on S3 behind a slow network."""
    inputs, server = write_study(data.fresh("inputs"), 170), servers.Minio(data.fresh("minio"))
    cli("ingest", store := data.fresh("near.zarr"), **inputs)
    server.start()
    try:
        with (
            servers.Distant(server.port, round_trip) as proxy,
            mock.patch.dict(os.environ, server.environment, AWS_ENDPOINT_URL=proxy.url),
        ):
            fsspec.filesystem("s3").put(f"{store}/", "studies/far.zarr", recursive=True)
            for label in ("evaluate on a distant S3", "its saved result"):
                proxy.requests.clear()
                timed = cli("evaluate", "s3://studies/far.zarr")
                yield row(label, timed, f"{len(proxy.requests)} requests")
    finally:
        server.stop()


def resumption():
    options = {"corpus": data.corpus(BILLION), "words": data.word_list()}
    whole = cli("ingest", data.fresh("resumed.zarr"), **options)
    yield row("a billion tokens", whole)
    with servers.running(
        command("ingest", store := data.fresh("resumed.zarr"), **options)
    ) as process:
        time.sleep(0.8 * whole.wall)
        assert process.poll() is None
    rest = cli("ingest", store, **options)
    yield row(
        "killed at 80%, and run again",
        rest,
        f"{rest.wall / whole.wall:.0%} of the whole; target 40%",
    )
    shutil.rmtree(store)


def run():
    yield from kills()
    yield from storms()
    yield from damage()
    yield from distant_evaluate()
    yield from resumption()
