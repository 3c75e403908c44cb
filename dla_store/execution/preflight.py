"""Catches workers that could not do the job, before they are given any of it."""

import logging
from collections.abc import Collection
from importlib.metadata import version

from distributed import Client

from dla_store.errors import InputError, some
from dla_store.store.location import Location

log = logging.getLogger(__name__)


def check_workers(client: Client, locations: Collection[Location]) -> None:
    """Raise unless every worker runs this version and sees every location."""
    if not client.nthreads():
        log.info("Waiting for a worker to join the cluster.")
        client.wait_for_workers(1)
    _check_versions(client)
    for location in locations:
        answers = client.run(location.exists, on_error="return")
        if blind := [address for address, sees in answers.items() if sees is not True]:
            raise InputError(
                f"{location} cannot be seen by worker {some(blind)}. The inputs and the store "
                "must be on storage that every worker reaches under the same name, with its "
                "own credentials."
            )


def _check_versions(client: Client) -> None:
    # Nested, so that it travels by value to a worker that lacks the package.
    def installed() -> str:
        import dla_store  # noqa: F401

        return version("dla-store")

    ours = installed()
    for address, theirs in client.run(installed, on_error="return").items():
        if theirs != ours:
            found = f"runs dla-store {theirs}" if isinstance(theirs, str) else "lacks dla-store"
            raise InputError(f"Worker {address} {found}. Install version {ours} on every worker.")
