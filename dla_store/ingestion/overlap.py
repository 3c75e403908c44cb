"""Runs independent sequences of steps at the same time, so that each fills the others' waits."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, as_completed, wait
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from dla_store.core.run import Runner, runner, running_with
from dla_store.store.workspace import Step

if TYPE_CHECKING:
    from distributed import Client


class _Stoppable(Runner):
    """Runs graphs as the caller's runner does, until it is told to stop."""

    def __init__(self, outer: Runner, stop: threading.Event, priority: int) -> None:
        super().__init__()
        self._outer, self._stop, self.priority = outer, stop, priority
        self._unchecked = set(outer._unchecked)

    def client(self) -> Client | None:
        self.check()
        return self._outer.client()

    def track(self, label: str, finished: Iterator[Any], total: int) -> Iterator[Any]:
        for item in self._outer.track(label, finished, total):
            self.check()
            yield item

    def check(self) -> None:
        if self._stop.is_set():
            raise CancelledError


def overlapped(*sequences: Sequence[Step]) -> None:
    """Run each sequence in a thread of its own. The first failure stops the rest, and is raised.

    Earlier sequences have the first claim on workers, so that later ones still have work left with
    which to fill their serial steps.
    """
    stop = threading.Event()
    futures = [
        _start(steps, _Stoppable(runner(), stop, priority=-place))
        for place, steps in enumerate(sequences)
        if steps
    ]
    try:
        for future in as_completed(futures):
            future.result()
    except Exception:
        stop.set()
        wait(futures)  # nothing may be writing while the working files are cleared up
        raise
    finally:
        stop.set()


def _start(steps: Sequence[Step], own: _Stoppable) -> Future[None]:
    future: Future[None] = Future()

    def run() -> None:
        try:
            with running_with(own):
                for step in steps:
                    step()
            future.set_result(None)
        except BaseException as error:  # noqa: BLE001 - it is raised in the caller's thread
            future.set_exception(error)

    # A pool's thread would hold up the program's exit after Ctrl-C.
    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return future
