"""Kills at random moments, and what a rerun then costs."""

import os
import shutil
import signal
import time
from collections import Counter
from contextlib import contextmanager
from unittest import mock

import fsspec
import numpy as np

import dla_store
from benchmarks import data
from benchmarks.measure import against, cli, row, under_release
from benchmarks.scale import BILLION
from tests import servers
from tests.damage import sweep_of_damage
from tests.faults import analyses, answers, assert_whole_or_absent, kill_midway, storm
from tests.helpers import assert_same, command, contents, read, write_study

KILLS_A_JOB, ROUNDS = 18, 50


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


def _storm(place, upload):
    """Four analyses and an ingest at once, killed and suspended at random."""
    inputs = write_study(data.fresh(f"{place}-inputs"))
    dla_store.ingest(calm := data.fresh(f"{place}-calm.zarr"), **inputs)
    endings = Counter(storm(upload(calm), calm, ROUNDS))
    return f"{ROUNDS} rounds on {place}, with nothing lost or partial: {dict(endings)}"


def storm_on_disk():
    yield _storm("disk", lambda calm: shutil.copytree(calm, data.fresh("stormed.zarr")))


def storm_on_minio():
    # On a busy machine, the tests' short lease lapses while its holder is at work.
    with _minio(), mock.patch("tests.faults.LEASE_SECONDS", 12.0):
        yield _storm("MinIO", _uploaded)


@contextmanager
def _minio():
    (server := servers.Minio(data.fresh(f"minio-{os.getpid()}"))).start()
    try:
        with mock.patch.dict(os.environ, server.environment):
            fsspec.get_filesystem_class("s3").clear_instance_cache()
            yield server
    finally:
        server.stop()
        shutil.rmtree(server.folder)


def _uploaded(store):
    fsspec.filesystem("s3").put(f"{store}/", far := f"s3://studies/{store.name}", recursive=True)
    return far


def damage():
    """Every harm to a chunk of every array, under every analysis, saved or not."""
    dla_store.ingest(store := data.fresh("harmed.zarr"), **write_study(data.fresh("inputs")))
    commands = analyses(read(store, "words")["word"].values.tolist())
    refused = sweep_of_damage(store, commands, every_harm=True)
    answers(store, commands)
    refused |= sweep_of_damage(store, commands, every_harm=True)
    yield f"{len(refused)} damaged arrays were refused by name, and the others changed no answer"


def distant_evaluate(round_trip=0.02):
    """A first `evaluate` and a repeat, on S3 behind a slow network."""
    inputs = write_study(data.fresh("distant-inputs"), 170)

    def timed(name):
        cli("ingest", store := data.fresh(name), **inputs)
        (store / ".lock").unlink(missing_ok=True)  # on S3, the release needs a folder of this name
        far = _uploaded(store)
        cli("evaluate", store)  # kernels compile once for an installation
        for _ in range(2):
            with (
                servers.Distant(server.port, round_trip) as proxy,
                mock.patch.dict(os.environ, AWS_ENDPOINT_URL=proxy.url),
            ):
                cost = cli("evaluate", far)
            yield cost, f"{len(proxy.requests)} requests in {proxy.rounds} rounds"

    with _minio() as server:
        with under_release():
            theirs = list(timed("release.zarr"))
        labels = {"evaluate on a distant S3 store": "4x", "its saved result": ""}
        for label, ours, old in zip(labels, timed("ours.zarr"), theirs, strict=True):
            yield against(label, ours[0], old[0], labels[label], "wall")
            yield f"    {ours[1]}, against {old[1]}"


def _share_saved(store):
    """A checkpoint's parts are named LABEL-TOTAL-NUMBER."""
    time.sleep(0.3)
    parts = [name for file in store.glob(".work/*/*.npz") for name in np.load(file)]
    parts = [name for name in parts if name.startswith("Permuting")]
    return len(parts) / int(parts[0].split("-")[-2]) if parts else 0


def resampler(seconds=30):
    """A `permute` that is killed at 75%, and one that is stopped with Ctrl-C."""
    dla_store.ingest(start := data.fresh("ready.zarr"), **write_study(data.fresh("many"), 30))
    options = {"algorithm": "ridge", "known": 8, "trials": 2000}
    for count in (2, 50):  # the first also makes the distances
        began = time.process_time()
        dla_store.permute(start, **options, permutations=count)
    options["permutations"] = count = round(count * seconds / (time.process_time() - began))
    idle = cli("permute", start, **options | {"permutations": 1})
    whole = cli("permute", calm := shutil.copytree(start, data.fresh("whole.zarr")), **options)
    store = shutil.copytree(start, data.fresh("killed.zarr"))
    with servers.running(command("permute", store, **options)) as process:
        servers.wait_until(lambda: process.poll() is not None or _share_saved(store) >= 0.75)
        assert process.poll() is None
    saved = _share_saved(store)
    rest = cli("permute", store, **options)
    assert_same(contents(store), contents(calm))
    share = (rest.cpu - idle.cpu) / (whole.cpu - idle.cpu)
    yield row("permute, with one permutation", idle)
    yield row(f"with {count:,}", whole)
    yield row(f"killed at {saved:.0%}, and run again", rest, f"{share:.0%} of the work")
    with servers.running(command("permute", start, **options)) as process:
        servers.wait_until(lambda: list(start.glob(".work/*/*.npz")))
        process.send_signal(signal.SIGINT)
        began = time.monotonic()
        assert process.wait() == 130
        yield f"Ctrl-C ended it in {time.monotonic() - began:.1f} s; target 3 s"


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
    yield from storm_on_disk()
    yield from storm_on_minio()
    yield from resampler()
    yield from damage()
    yield from distant_evaluate()
    yield from resumption()
