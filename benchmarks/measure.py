"""Wall time, CPU time and peak memory (PSS, summed over every process).

    ours = call(dla_store.permute, store, permutations=20)    # or cli("permute", store, ...)
    with under_release():
        theirs = call(dla_store.permute, its_store, permutations=20)
    print(against("permute", ours, theirs, "20x"))

The release reads only stores that it ingested itself.
"""

import atexit
import io
import os
import pickle
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import psutil

import dla_store
from tests.helpers import REPOSITORY, command
from tests.servers import family

RELEASE = "d4a5463"
HEADING = f"{'':44}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'cores':>6}"


@dataclass
class Cost:
    wall: float = 0
    cpu: float = 0
    peak: float = 0
    # Those that it was allowed. CPU time over wall time says how many it kept busy.
    cores: int = 1
    value: object = None

    def __add__(self, other):
        peak, cores = max(self.peak, other.peak), max(self.cores, other.cores)
        return Cost(self.wall + other.wall, self.cpu + other.cpu, peak, cores)

    def __mul__(self, factor):
        """For a baseline that was run on a share of the work."""
        return Cost(self.wall * factor, self.cpu * factor, self.peak, self.cores)


def row(name, cost, remark=""):
    return f"{name:44}{cost.wall:8.2f}{cost.cpu:8.2f}{cost.peak / 1e6:9.0f}{cost.cores:6}  {remark}"


def against(name, ours, baseline, target="", clock="cpu"):
    """Two rows, and both ratios. The target is for `clock`."""
    ratios = f"{baseline.wall / ours.wall:.2f}x in wall time, {baseline.cpu / ours.cpu:.2f}x in CPU"
    aim = f"; target {target} in {'CPU' if clock == 'cpu' else 'wall time'}" if target else ""
    return f"{row(name, ours, ratios + aim)}\n{row('    its baseline', baseline)}"


@contextmanager
def on_one_core():
    """Processes that start inside have one core between them. This needs Linux."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _cores():
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


@contextmanager
def watching(*processes):
    cost, done = Cost(cores=_cores()), threading.Event()

    def watch():
        while not done.wait(0.2):
            with suppress(psutil.Error):
                members = [member for process in processes for member in family(process)]
                cost.peak = max(cost.peak, sum(member.memory_full_info().pss for member in members))

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost.wall = time.perf_counter() - start
        done.set()
        watcher.join()


def _cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def whole_process(arguments, beside=()):
    """Its `value` is what it wrote to stderr. The memory of the processes `beside` counts."""
    before = _cpu_of_children()
    # Under the release, the path is already set.
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(REPOSITORY)]))
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            arguments, stdout=subprocess.DEVNULL, stderr=log, env=os.environ | {"PYTHONPATH": path}
        )
        with watching(process, *beside) as cost:
            process.wait()
        log.seek(0)
        cost.cpu, cost.value = _cpu_of_children() - before, log.read()
    assert process.returncode == 0, cost.value
    return cost


def cli(*arguments, beside=(), **options):
    """A command, as a whole process."""
    cost = whole_process(command(*arguments, **options), beside)
    assert "Warning" not in cost.value, cost.value
    return cost


def call(function, *arguments, prepare=None, **options):
    """One call in a new process, imports aside. `prepare` makes its arguments, and is not timed.

    BLAS has one thread, so a function that does not use Dask keeps one core busy.
    """
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "call")
        file.write_bytes(pickle.dumps((function, arguments, options, prepare)))
        cost = whole_process([sys.executable, "-P", REPOSITORY / "benchmarks/timed_call.py", file])
        cost.wall, cost.cpu = pickle.loads(file.read_bytes())
    return cost


def under_release():
    """Inside, `cli` runs the release's commands, and `call` its verbs."""
    return mock.patch.dict(os.environ, PYTHONPATH=_release())


@cache
def _release():
    """A checkout with its kernels compiled. DLA_STORE_RELEASE may name a ready one.

    The release needs beautifulsoup4.
    """
    folder = Path(tempfile.mkdtemp(prefix="dla-store-release-"))
    atexit.register(shutil.rmtree, folder)
    if not (checkout := os.environ.get("DLA_STORE_RELEASE")):
        packed = subprocess.check_output(["git", "archive", RELEASE], cwd=REPOSITORY)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(checkout := str(folder / "checkout"), filter="data")
    store, replicates, permutations = folder / "demo.zarr", {"replicates": 3}, {"permutations": 3}
    with mock.patch.dict(os.environ, PYTHONPATH=checkout):
        call(dla_store.demo, folder)
        call(dla_store.bootstrap, store, **replicates)
        call(dla_store.breakdown, store, **replicates, **permutations)
        call(dla_store.align, store, **replicates, **permutations)
    return checkout
