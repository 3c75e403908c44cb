"""One writer at a time. A second waits, and a dead one holds nobody up for long."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from uuid import uuid4

import filelock

from dla_store.store.location import Location

log = logging.getLogger(__name__)

LOCK = ".lock"
LEASE_SECONDS = 15.0
_WAITING = "Waiting for another command to finish with %s."


def exclusive(store: Location) -> AbstractContextManager[Callable[[], bool]]:
    """Hold the store. The function yielded says whether it is still held."""
    return _file_lock(store) if store.is_local else _lease(store)


@contextmanager
def _file_lock(store: Location) -> Iterator[Callable[[], bool]]:
    lock = filelock.FileLock((store / LOCK).url)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.warning(_WAITING, store)
        lock.acquire()
    try:
        yield (store / LOCK).exists
    finally:
        lock.release()


@contextmanager
def _lease(store: Location) -> Iterator[Callable[[], bool]]:
    """Leases are numbered files, the highest of which counts. Its holder keeps rewriting it."""
    folder = store / LOCK
    number = _take_lease(store)
    lease = folder / str(number)
    released = threading.Event()

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 5):
            with suppress(Exception):  # a lease that lapses is caught before anything is published
                lease.write(uuid4().hex.encode())

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield lambda: _highest(folder) == number
    finally:
        released.set()
        renewer.join()
        if _highest(folder) == number:
            folder.remove()


def _highest(folder: Location) -> int:
    return max(map(int, folder.children()), default=-1)


def _take_lease(store: Location) -> int:
    folder = store / LOCK
    seen: tuple[int, bytes] | None = None
    # Timed on our own clock, since the holder's may differ.
    unchanged_since = time.monotonic()
    while True:
        number = _highest(folder)
        with suppress(FileNotFoundError, FileExistsError):  # another writer moved first
            if number >= 0 and (state := (number, (folder / str(number)).read())) != seen:
                if seen is None:
                    log.warning(_WAITING, store)
                seen, unchanged_since = state, time.monotonic()
            if number < 0 or time.monotonic() - unchanged_since > LEASE_SECONDS:
                _create(folder / str(number + 1))
                return number + 1
        time.sleep(LEASE_SECONDS / 30)


def _create(lease: Location) -> None:
    filesystem, path = lease.resolve()
    try:
        filesystem.pipe_file(path, uuid4().hex.encode(), mode="create")
    except OSError:
        if lease.exists():  # stores differ in how they say so
            raise FileExistsError(lease) from None
        raise
