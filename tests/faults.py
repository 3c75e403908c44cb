"""Damages stores, and kills and suspends commands, for the tests and the benchmarks."""

import itertools
import logging
import multiprocessing
import os
import signal
import subprocess
import time

import dask
import numpy as np
import pandas as pd
import psutil

import dla_store
from dla_store.store import lock
from dla_store.store.arrays import StoreError
from dla_store.store.location import Location
from dla_store.store.verify import ABANDONED, find_faults
from tests import servers
from tests.helpers import contents, read

LEASE_SECONDS = 5.0
_REFUSED = 3  # the status of a command whose inputs were replaced under it
_ROUNDS_KEPT = 4
_FEW = {"replicates": 3, "permutations": 3}
STORMED = {
    "evaluate": {"known": "max"},
    "permute": {"known": "max", "permutations": 3},
    "bootstrap": {"known": "max", "replicates": 3},
    "breakdown": {"known": "max", **_FEW},
}


def analyses(words):
    """Every command that saves a result, with options that make it quick."""
    # People rate pairs of some listed words, and of one that is only in the corpus.
    pairs = itertools.pairwise([*words[:12], "common-1"])
    ratings = pd.DataFrame([(*pair, number % 5) for number, pair in enumerate(pairs)])
    return {
        "evaluate": {"known": "max"},
        "bootstrap": {"known": "max", "replicates": 3},
        "permute": {"known": "max", "permutations": 3, "within": "category"},
        "breakdown": _FEW,
        "curriculum": {"candidates": 2},
        "sweep": {"tokens": 999, "repeats": 1},
        "align": _FEW | {"measure": "dst", "features": "colour"},
        "rank": {"among": 20},
        "agree": {"ratings": ratings, "replicates": 3, "measure": "dst", "features": "texton"},
    }


def answers(store, commands):
    """A dataset from each command."""
    found = {verb: getattr(dla_store, verb)(store, **own) for verb, own in commands.items()}
    return {verb: own["tokens"].dataset if verb == "sweep" else own for verb, own in found.items()}


def names_in(store, start=""):
    return [name for name in dla_store.info(store)["dataset"].values if name.startswith(start)]


def current(store):
    return {name: own for name, own in contents(store).items() if "superseded" not in name}


def bare(dataset):
    """Without what tells of paths and times."""
    return dataset.drop_attrs().drop_vars(["stamp", "folder_digest"], errors="ignore")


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
    context.set_forkserver_preload(["tests.preloaded"])
    arguments = (dict(os.environ), LEASE_SECONDS, verb, str(store), options, harm, after, naming)
    (process := context.Process(target=_run, args=arguments, daemon=True)).start()
    return process


def is_suspended(process):
    try:
        return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
    except psutil.NoSuchProcess:
        return False


def _run(environment, lease, verb, store, options, harm, after, naming):
    os.environ.update(environment)
    logging.disable()
    lock.LEASE_SECONDS, changes = lease, itertools.count()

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
    for number in range(1, n_rounds + 1):
        jobs = {verb: own | {"seed": number} for verb, own in STORMED.items()}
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
        if number % _ROUNDS_KEPT == 0:  # or checking them all would take most of the time
            dla_store.remove(store, names_in(store, ("results/", "superseded/")))
            finished.clear()
    return endings


def _wait_and_resume(processes):
    """A suspended process is woken once its lease has lapsed."""
    since = {}

    def all_have_ended():
        for process in filter(is_suspended, processes):
            if time.monotonic() - since.setdefault(process, time.monotonic()) > 1.5 * LEASE_SECONDS:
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
