"""Catches workers that could not do the job, before they are given any of it."""

import logging
from collections.abc import Callable, Collection
from importlib import import_module
from importlib.metadata import version
from typing import Protocol

from distributed import Client
from distributed.comm.core import CommClosedError

from dla_store.errors import InputError, some

log = logging.getLogger(__name__)


class Place(Protocol):
    """Anything that every worker must be able to see."""

    def exists(self) -> bool: ...


def check_workers(client: Client, locations: Collection[Place]) -> None:
    """Raise unless every worker runs this version and sees every location."""
    if not client.nthreads():
        log.info("Waiting for a worker to join the cluster.")
        client.wait_for_workers(1)
    _check_versions(client)
    for location in locations:
        answers = _ask(client, location.exists)
        if blind := [address for address, sees in answers.items() if sees is not True]:
            raise InputError(
                f"{location} cannot be seen by worker {some(blind)}. The inputs and the store "
                "must be on storage that every worker reaches under the same name, with its "
                "own credentials."
            )


def _ask(client: Client, question: Callable[[], object]) -> dict[str, object]:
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
        import_module("dla_store")
        return version("dla-store")

    ours = installed()
    for address, theirs in _ask(client, installed).items():
        if theirs != ours:
            found = f"runs dla-store {theirs}" if isinstance(theirs, str) else "lacks dla-store"
            raise InputError(f"Worker {address} {found}. Install version {ours} on every worker.")
