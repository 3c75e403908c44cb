"""Locks on folders: a file lock on disk, and a lease on object storage."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from uuid import uuid4

import filelock

from dla_store.store.location import ConflictError, Location

log = logging.getLogger(__name__)

LOCK, LEASE = ".lock", ".lease"
LEASE_SECONDS = 15.0
_PATIENCE_SECONDS = 1.0  # a shorter wait is not worth a message
_WAITING = "Waiting for another command to finish with %s."

# Raises ConflictError once the lock may have passed to another command.
Check = Callable[[], None]


def exclusive(folder: Location) -> AbstractContextManager[Check]:
    """Wait for the folder's lock, and hold it."""
    return _file_lock(folder) if folder.is_local else _lease(folder)


def is_held(folder: Location) -> bool:
    """Whether a live command holds the lock. On S3, a dead one's takes a lease's time to tell."""
    if folder.is_local:
        try:
            with filelock.FileLock((folder / LOCK).url, blocking=False):
                return False
        except OSError as error:  # on a read-only store, no lock can be held
            return isinstance(error, filelock.Timeout)
    version = (folder / LEASE).version()
    return version is not None and _next_version(folder / LEASE, version) not in (None, version)


@contextmanager
def _file_lock(folder: Location) -> Iterator[Check]:
    lock = filelock.FileLock((folder / LOCK).url, thread_local=False)
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except filelock.Timeout:
        log.warning(_WAITING, folder)
        lock.acquire()
    try:
        yield lambda: None
    finally:
        lock.release()


@contextmanager
def _lease(folder: Location) -> Iterator[Check]:
    """A file that its holder keeps rewriting. Once it stays unchanged, another may take it."""
    file = folder / LEASE
    version, renewed = _take(folder)
    released = threading.Event()

    def has_lapsed() -> bool:
        # This clock, unlike the monotonic one, runs while a laptop sleeps.
        return time.time() - renewed > LEASE_SECONDS * 2 / 3

    def check() -> None:
        if has_lapsed():
            raise ConflictError(f"the lease on {folder} has lapsed")

    def renew() -> None:
        nonlocal version, renewed
        while not released.wait(LEASE_SECONDS / 5):
            with suppress(Exception):  # if it keeps failing, the holder's next check says so
                asked = time.time()
                check()
                version, renewed = file.write_if(version, uuid4().hex.encode()), asked

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield check
    finally:
        released.set()
        renewer.join()
        with suppress(ConflictError):
            if has_lapsed():
                file.write_if(version, b"released")  # fails if it is another command's by now
            folder.remove_files([LEASE])


def _take(folder: Location) -> tuple[str | None, float]:
    """The lease's version, and the time when it was asked for."""
    file, abandoned = folder / LEASE, None
    notice = threading.Timer(_PATIENCE_SECONDS, log.warning, [_WAITING, folder])
    try:
        while True:
            asked = time.time()
            with suppress(ConflictError):
                version = file.write_if(abandoned, uuid4().hex.encode())
                if time.time() - asked > LEASE_SECONDS / 3:  # much of it is spent, so renew it
                    asked, version = time.time(), file.write_if(version, uuid4().hex.encode())
                return version, asked
            if notice.ident is None:
                notice.start()
            abandoned = file.version()
            while abandoned and (later := _next_version(file, abandoned)) != abandoned:
                abandoned = later
    finally:
        notice.cancel()


def _next_version(file: Location, version: str) -> str | None:
    """Wait for the file to change, but no longer than a lease lasts."""
    deadline = time.monotonic() + LEASE_SECONDS
    while True:
        is_last_look = time.monotonic() > deadline
        if (found := file.version()) != version or is_last_look:
            return found
        time.sleep(LEASE_SECONDS / 100)
