"""Damages stores, and kills and suspends commands, for the tests and the benchmarks."""

import itertools
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import time

import dask
import numpy as np
import psutil

import dla_store
from dla_store.store import lock
from dla_store.store.arrays import StoreError
from dla_store.store.location import Location
from dla_store.store.verify import ABANDONED, find_faults
from tests import servers
from tests.helpers import contents, read

LEASE_SECONDS = 3.0
_REFUSED = 3  # the status of a command whose inputs were replaced under it


def names_in(store, start=""):
    return [name for name in dla_store.info(store)["dataset"].values if name.startswith(start)]


def current(store):
    return {name: own for name, own in contents(store).items() if "superseded" not in name}


def bare(dataset):
    """Without what tells of paths and times."""
    return dataset.drop_attrs().drop_vars(["stamp", "folder_digest"], errors="ignore")


HARMS = {
    "removed": lambda path, content: path.unlink(),
    "emptied": lambda path, content: path.write_bytes(b""),
    "cut": lambda path, content: path.write_bytes(content[:-3]),
    "flipped": lambda path, content: path.write_bytes(bytes([content[0] ^ 1]) + content[1:]),
}


def first_chunks(store):
    """A file of every array."""
    for metadata in sorted(store.rglob("zarr.json")):
        files = sorted(path for path in metadata.parent.rglob("*") if path.is_file())
        if json.loads(metadata.read_text())["node_type"] == "array" and len(files) > 1:
            yield files[0]


def sweep_of_damage(store, commands, *, every_harm):
    """Harm a chunk of each array in turn. Each command must be right, or name the file.

    Returns the files that were refused. With `every_harm`, nothing is saved between commands.
    """

    def answers():
        for verb, options in commands.items():
            target = shutil.copytree(store, spare) if every_harm else store
            try:
                yield getattr(dla_store, verb)(target, **options).load()
            except StoreError as error:
                yield str(error).replace(str(target), str(store))
            finally:
                shutil.rmtree(spare, ignore_errors=True)

    spare = store.with_name("spare.zarr")
    right, refused, turns = list(answers()), set(), itertools.cycle(HARMS.values())
    for file in list(first_chunks(store)):
        content = file.read_bytes()
        for harm in HARMS.values() if every_harm else [next(turns)]:
            harm(file, content)
            for answer, expected in zip(answers(), right, strict=True):
                if isinstance(answer, str):
                    assert answer.startswith(f"{file} is "), answer
                    refused.add(file)
                else:
                    assert answer.equals(expected), file
        file.write_bytes(content)
    assert all(ours.equals(expected) for ours, expected in zip(answers(), right, strict=True))
    return refused


def kill_midway(command, store, delay, how=signal.SIGKILL):
    """`delay` counts from the first working file. Returns the command's status."""
    with servers.running(command, stderr=subprocess.PIPE, text=True) as process:
        servers.wait_until(lambda: (store / ".work").exists() or process.poll() is not None)
        time.sleep(delay)
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        return process.returncode


def assert_whole_or_absent(store, *versions):
    """Whatever plain xarray can open equals one of the versions of that dataset."""
    for name in {name for version in versions for name in version}:
        if (store / name / "zarr.json").exists():
            found = bare(read(store / name, None))
            assert any(name in own and found.equals(own[name]) for own in versions), name


def start(verb, store, options, harm=None, after=0, naming=""):
    """Run a verb in a process that sends itself `harm` just before one of its changes to a file.

    `after` counts the changes that it first makes to files with `naming` in their paths.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "dla_store.ingestion.stages", "s3fs"])
    arguments = (dict(os.environ), verb, str(store), options, harm, after, naming)
    (process := context.Process(target=_run, args=arguments, daemon=True)).start()
    return process


def is_suspended(process):
    try:
        return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
    except psutil.NoSuchProcess:
        return False


def _run(environment, verb, store, options, harm, after, naming):
    os.environ.update(environment)
    lock.LEASE_SECONDS, changes = LEASE_SECONDS, itertools.count()

    def harmed(change):
        def wrapper(self, *arguments):
            if harm and naming in self.url and next(changes) == after:
                os.kill(os.getpid(), harm)
            return change(self, *arguments)

        return wrapper

    for name in ("write", "write_if", "copy_to", "remove_files"):
        setattr(Location, name, harmed(getattr(Location, name)))
    try:
        with dask.config.set(scheduler="sync"):
            getattr(dla_store, verb)(store, **options)
    except StoreError:
        os._exit(_REFUSED)


def storm(store, calm, n_rounds, seed=0):
    """Rounds of four analyses and an ingest at once, most of which are killed or suspended.

    `calm` is a copy of the store on disk, which gives the right answers. Returns how each
    command ended.
    """
    rng, endings, finished = np.random.default_rng(seed), [], set()
    right = {}
    for contexts in (40, 50):
        dla_store.ingest(calm, contexts=contexts, overwrite=True)
        right[contexts] = dla_store.evaluate(calm, known="max")["accuracy"].values.ravel()
    dla_store.ingest(store, contexts=50, overwrite=True)
    analyses = {
        "evaluate": {},
        "permute": {"permutations": 3},
        "bootstrap": {"replicates": 3},
        "breakdown": {"replicates": 3, "permutations": 3},
    }
    for number in range(1, n_rounds + 1):
        jobs = {verb: own | {"known": "max", "seed": number} for verb, own in analyses.items()}
        change = {"contexts": int(rng.choice(list(right))), "top_words": number % 3}
        jobs["ingest"] = change | {"overwrite": True}
        harms = rng.permutation([0, *[signal.SIGKILL, signal.SIGSTOP] * 2])
        running = {
            verb: start(verb, store, own, harm, rng.integers(60 if verb == "ingest" else 30))
            for (verb, own), harm in zip(jobs.items(), harms, strict=True)
        }
        _wait_and_resume(list(running.values()))
        for verb, process in running.items():
            assert process.exitcode in (0, _REFUSED, -signal.SIGKILL), (verb, process.exitcode)
            endings.append({0: "finished", _REFUSED: "refused"}.get(process.exitcode, "killed"))
            if process.exitcode == 0 and verb != "ingest":
                finished.add((verb, number))
        held, faults = find_faults(Location.of(store))
        assert [fault for fault in faults if fault.problem != ABANDONED] == []
        stored = held.attributes("coals")["settings"]
        assert running["ingest"].exitcode or change.items() <= stored.items()
        assert finished <= _checked_results(held, right, stored["contexts"])
    return endings


def _wait_and_resume(processes):
    """A suspended process is woken once its lease has lapsed."""
    since = {}

    def all_have_ended():
        for process in filter(is_suspended, processes):
            if time.monotonic() - since.setdefault(process, time.monotonic()) > 2 * LEASE_SECONDS:
                os.kill(process.pid, signal.SIGCONT)
        return not any(process.is_alive() for process in processes)

    try:
        servers.wait_until(all_have_ended, 300)
    finally:
        for process in processes:
            process.kill()


def _checked_results(store, right, contexts):
    """The command and seed of each result. A current one must be right for the current inputs."""
    found = set()
    for family, allowed in (("results", [right[contexts]]), ("superseded", right.values())):
        for name in store.members(family):
            accuracy = store.open(f"{family}/{name}")["accuracy"].values.ravel()
            assert any(np.allclose(accuracy, own) for own in allowed), name
            found.add(
                (name.partition("-")[0], store.attributes(f"{family}/{name}")["settings"]["seed"])
            )
    return found
