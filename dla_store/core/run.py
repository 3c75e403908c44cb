"""Running graphs on the caller's scheduler, or on whatever the command line has set up."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import dask.threaded
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed, delayed
from dask.optimization import cull
from dask.system import CPU_COUNT
from dask.task_spec import Task, TaskRef
from dask.typing import Key
from dask.utils import ensure_dict, format_time
from threadpoolctl import ThreadpoolController

from dla_store.core.tasks import in_one_piece, spans, task

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

    from dla_store.core.preflight import Place

log = logging.getLogger(__name__)

# Independent tasks are sent a few at a time, because their file lists can make one graph huge.
_TASKS_A_SUBMISSION = 8
_SECONDS_BETWEEN_REPORTS = 8.0

# Is given the place of each result among those asked for, and its value, as soon as it is ready.
OnResult = Callable[[int, Any], None]


class _Progress:
    """Logs how far some long work has got."""

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total, self._done = label, total, 0
        self._started = self._reported = time.monotonic()

    def advance(self) -> None:
        self._done, now = self._done + 1, time.monotonic()
        if now - self._reported > _SECONDS_BETWEEN_REPORTS and self._done < self._total:
            self._reported, share = now, self._done / self._total
            left = format_time(round((now - self._started) * (1 / share - 1)) + 1).replace(
                ".00", ""
            )
            log.info("%s: %d%% done, about %s left.", self._label, 100 * share, left)


class _SingleThreadedBlas:
    """Dask runs a task on each core, so BLAS threads would only compete. Graphs may overlap."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._libraries = cache(lambda: ThreadpoolController().select(user_api="blas"))

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._libraries().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_single_threaded_blas = _SingleThreadedBlas()


class Runner:
    """Uses the scheduler that Dask is configured with, and starts none."""

    # On a cluster, the tasks of a runner with a higher priority go first.
    priority = 0

    def __init__(self) -> None:
        self._unchecked: set[Place] = set()

    def client(self) -> Client | None:
        """The distributed client to use, if there is one."""
        owner: Any = getattr(get_scheduler(), "__self__", None)
        return owner if hasattr(owner, "scheduler_info") else None

    def track(self, label: str, finished: Iterator[Any], total: int) -> Iterator[Any]:
        """Show progress, as a cluster's tasks finish."""
        progress = _Progress(label, total)
        for item in finished:
            progress.advance()
            yield item

    def require(self, location: Place) -> None:
        """Have every worker show that it sees `location` before the next graph runs."""
        self._unchecked.add(location)

    def run(
        self,
        label: str,
        graph: Mapping[Key, Any],
        keys: list[Key],
        *,
        independent: bool = False,
        on_result: OnResult | None = None,
    ) -> list[Any]:
        """The results of `keys`, computing only what they need."""
        if not keys:
            return []
        if client := self.client():
            with self._finished(client, label, graph, keys, independent, on_result) as futures:
                return list(client.gather(futures))
        places, progress = (
            {key: place for place, key in enumerate(keys)},
            _Progress(label, len(keys)),
        )

        def after_task(key: Key, value: Any, *_: object) -> None:
            if key in places:
                progress.advance()
                if on_result:
                    on_result(places[key], value)

        callbacks = [*Callback.active, (None, None, None, after_task, None)]
        with _single_threaded_blas:
            # Outside the main thread, Dask would start four more threads than there are cores.
            threads = dask.config.get("num_workers", None) or CPU_COUNT
            get = get_scheduler() or partial(dask.threaded.get, num_workers=threads)
            return list(get(cull(graph, keys)[0], keys, callbacks=callbacks))

    def keep(self, label: str, tasks: Sequence[Delayed]) -> list[Delayed]:
        """Tasks that give the same results at once. On a cluster, those stay on the workers."""
        graph = cull(merged_graph(tasks), [item.key for item in tasks])[0]
        # A few results may come of many tasks, so a marker for each shows the progress.
        steps = [key for key, call in graph.items() if isinstance(call, Task)]
        marks = {f"done-{uuid4().hex}": key for key in steps}
        graph |= {mark: Task(mark, _nothing, TaskRef(key)) for mark, key in marks.items()}
        keys = [*(item.key for item in tasks), *marks]
        if tasks and (client := self.client()):
            with self._finished(client, label, graph, keys, False, None) as futures:
                values = [delayed(future) for future in futures[: len(tasks)]]
        else:
            values = self.run(label, graph, keys)[: len(tasks)]
        return [task("keep", _itself, value) for value in values]

    def share(self, value: Any) -> Delayed:
        """A task that gives a large value. A cluster gets it directly, and not within a graph."""
        if client := self.client():
            value = delayed(client.scatter([value], hash=False)[0])
        return task("keep", _itself, value)

    @contextmanager
    def _finished(
        self,
        client: Client,
        label: str,
        graph: Mapping[Key, Any],
        keys: list[Key],
        independent: bool,
        on_result: OnResult | None,
    ) -> Iterator[list[Any]]:
        from distributed import as_completed

        from dla_store.core.preflight import check_workers

        if places := list(self._unchecked):
            # Some were working files of a step that has since finished.
            check_workers(client, [place for place in places if place.exists()])
            self._unchecked.difference_update(places)
        futures, order = [], {key: place for place, key in enumerate(keys)}
        try:
            with _single_threaded_blas:  # for workers that are threads of this process
                for part in spans(len(keys), _TASKS_A_SUBMISSION if independent else len(keys)):
                    own = cull(graph, keys[part])[0]
                    futures += client.get(own, keys[part], sync=False, priority=self.priority)
                for future in self.track(label, iter(as_completed(futures)), len(futures)):
                    if on_result:
                        on_result(order[future.key], future.result())
                    elif future.status != "finished":
                        future.result()
            yield futures
        except BaseException:
            client.cancel(futures)
            raise


def _itself(value: Any) -> Any:
    return value


def _nothing(_: object) -> None:
    return None


_runner: ContextVar[Runner | None] = ContextVar("runner", default=None)


def runner() -> Runner:
    """The runner in force."""
    return _runner.get() or Runner()


@contextmanager
def running_with(chosen: Runner) -> Iterator[None]:
    """Put a runner in force."""
    token = _runner.set(chosen)
    try:
        yield
    finally:
        _runner.reset(token)


def merged_graph(collections: Sequence[Any]) -> dict[Key, Any]:
    """All the tasks of some Dask collections."""
    layers = {name: layer for item in collections for name, layer in item.dask.layers.items()}
    return {key: call for layer in layers.values() for key, call in ensure_dict(layer).items()}


def compute(
    label: str,
    tasks: Sequence[Delayed],
    *,
    independent: bool = False,
    on_result: OnResult | None = None,
) -> list[Any]:
    """The tasks' results. `independent` promises that they share no task."""
    graph, keys = merged_graph(tasks), [item.key for item in tasks]
    return runner().run(label, graph, keys, independent=independent, on_result=on_result)


def loaded(label: str, dataset: xr.Dataset) -> xr.Dataset:
    """The dataset in memory."""
    lazy = {name: array for name, array in dataset.data_vars.items() if array.chunks}
    values = compute(label, [in_one_piece(array.data) for array in lazy.values()])
    return dataset.assign(
        {name: lazy[name].copy(data=data) for name, data in zip(lazy, values, strict=True)}
    )
