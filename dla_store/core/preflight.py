"""Catches workers that could not do the job, before they are given any of it."""

import logging
import time
from collections.abc import Callable, Collection
from importlib import import_module
from importlib.metadata import version
from typing import Any, Protocol

from distributed import Client
from distributed.comm.core import CommClosedError

from dla_store.errors import InputError, some

log = logging.getLogger(__name__)

_NO_WORKER = "Waiting for a worker to join the cluster."


class Place(Protocol):
    """Anything that every worker must be able to see."""

    def exists(self) -> bool: ...


def check_workers(client: Client, locations: Collection[Place]) -> None:
    """Raise unless every worker runs this version and sees every location."""
    if not client.nthreads():
        log.warning(_NO_WORKER)
        # An adaptive cluster grows only if it has work, which a paused worker would never do.
        bait = client.submit(int, pure=False)
        while not client.nthreads():
            time.sleep(0.1)
        bait.cancel()
    _check_versions(client)
    _check_memory(client)
    for location in locations:
        answers = _ask(client, location.exists)
        if blind := [address for address, sees in answers.items() if sees is not True]:
            raise InputError(
                f"{location} cannot be seen by worker {some(blind)}. The inputs and the store "
                "must be on storage that every worker reaches under the same name, with its "
                "own credentials."
            )


def standstill(client: Client) -> str | None:
    """Why no task can run just now, if none can."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    if any(worker["status"] != "paused" for worker in workers):
        return None
    paused = "Every worker has paused at its memory limit. If this lasts, raise the limit."
    return paused if workers else _NO_WORKER


def _check_memory(client: Client) -> None:
    """Dask never resumes a paused worker that has no data to give up."""

    def is_stuck(dask_worker: Any) -> bool:
        manager = dask_worker.memory_manager
        if not (manager.memory_limit and manager.memory_pause_fraction):
            return False
        used = dask_worker.monitor.get_process_memory() / manager.memory_limit
        is_idle = not (dask_worker.data or dask_worker.state.executing_count)
        return is_idle and used > manager.memory_pause_fraction

    answers = _ask(client, is_stuck)
    if answers and all(answer is True for answer in answers.values()):
        raise InputError(
            f"Worker {some(list(answers))} is at its memory limit before any work. Start the "
            "workers with a higher --memory-limit, such as 2GB."
        )


def _ask(client: Client, question: Callable[..., object]) -> dict[str, object]:
    """Each worker's answer or exception. One that has just died will be given no work."""
    answers = client.run(question, on_error="return")
    alive = client.nthreads()
    return {
        address: answer
        for address, answer in answers.items()
        if address in alive and not isinstance(answer, CommClosedError)
    }


def _check_versions(client: Client) -> None:
    # Nested, so that it travels by value to a worker that lacks the package.
    def installed() -> str:
        import_module("dla_store.core.run")
        return version("dla-store")

    ours = installed()
    for address, theirs in _ask(client, installed).items():
        if theirs != ours:
            found = f"runs dla-store {theirs}" if isinstance(theirs, str) else "lacks dla-store"
            raise InputError(f"Worker {address} {found}. Install version {ours} on every worker.")
