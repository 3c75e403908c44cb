"""Wall time, CPU time and peak memory (PSS, summed over every process)."""

import importlib
import logging
import multiprocessing
import resource
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
from threadpoolctl import threadpool_limits

from tests.helpers import command
from tests.servers import family

_IMPORTED_FIRST = (
    "dla_store.ingestion.stages",
    "dla_store.stored.study",
    "distributed",
    "tests.plain",
)


@dataclass
class Cost:
    wall: float = 0
    cpu: float = 0
    peak: float = 0
    value: object = None

    def __add__(self, other):
        return Cost(self.wall + other.wall, self.cpu + other.cpu, max(self.peak, other.peak))

    def __mul__(self, factor):
        """For a baseline that was run on a share of the work."""
        return Cost(self.wall * factor, self.cpu * factor, self.peak)


def row(name, cost, remark=""):
    return f"{name:44}{cost.wall:8.2f}{cost.cpu:8.2f}{cost.peak / 1e6:9.0f}  {remark}"


def against(name, ours, baseline, target="", clock="cpu"):
    theirs = getattr(baseline, clock)
    aim = f"; target {target}" if target else ""
    return row(
        name,
        ours,
        f"{theirs / getattr(ours, clock):.2f}x its baseline's {theirs:.2f} s {clock}{aim}",
    )


@contextmanager
def watching(*processes):
    cost, done = Cost(), threading.Event()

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


def _cpu(who):
    return sum(resource.getrusage(who)[:2])


def cli(*arguments, beside=(), **options):
    """A whole process. `beside` names other processes whose memory counts."""
    before = _cpu(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command(*arguments, **options), stdout=subprocess.DEVNULL, stderr=log
        )
        with watching(process, *beside) as cost:
            process.wait()
        log.seek(0)
        cost.cpu, cost.value = _cpu(resource.RUSAGE_CHILDREN) - before, log.read()
    assert process.returncode == 0 and "Warning" not in cost.value, cost.value  # noqa: PT018
    return cost


def call(function, *arguments, prepare=None, **options):
    """One call in a new process, imports aside. `prepare` makes its arguments, and is not timed."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_timed, args=(theirs, function, arguments, options, prepare))
    process.start()
    theirs.close()
    with watching(process) as cost:
        wall, cpu = ours.recv()
        process.join()
    return Cost(wall, cpu, cost.peak)


def _timed(pipe, function, arguments, options, prepare):
    logging.disable()
    list(map(importlib.import_module, _IMPORTED_FIRST))
    arguments = prepare(*arguments) if prepare else arguments
    wall, cpu = time.perf_counter(), _cpu(resource.RUSAGE_SELF)
    with threadpool_limits(1):  # idle BLAS threads would pad a baseline's CPU time
        function(*arguments, **options)
    pipe.send((time.perf_counter() - wall, _cpu(resource.RUSAGE_SELF) - cpu))
