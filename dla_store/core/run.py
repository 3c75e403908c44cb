"""Running graphs on the caller's scheduler, or on whatever the command line has set up."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import dask.threaded
from dask.base import get_scheduler
from dask.delayed import Delayed
from dask.optimization import cull
from dask.typing import Key
from dask.utils import ensure_dict
from threadpoolctl import threadpool_limits

from dla_store.core.tasks import in_one_piece, spans

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

    from dla_store.core.preflight import Place

# Independent tasks are sent a few at a time, because their file lists can make one graph huge.
_TASKS_A_SUBMISSION = 8


class Runner:
    """Uses the scheduler that Dask is configured with, and starts none."""

    def __init__(self) -> None:
        self._unchecked: set[Place] = set()

    def client(self) -> "Client | None":
        """The distributed client to use, if there is one."""
        owner: Any = getattr(get_scheduler(), "__self__", None)
        return owner if hasattr(owner, "scheduler_info") else None

    def track(self, label: str, finished: Iterator[Any], total: int) -> Iterator[Any]:
        """A hook for showing progress."""
        return finished

    def require(self, location: "Place") -> None:
        """Have every worker show that it sees `location` before the next graph runs."""
        self._unchecked.add(location)

    def run(
        self, label: str, graph: Mapping[Key, Any], keys: list[Key], *, independent: bool = False
    ) -> list[Any]:
        """The results of `keys`, computing only what they need."""
        if not keys:
            return []
        client = self.client()
        # Dask already runs a task on each core, so BLAS threads would only compete.
        with threadpool_limits(1):
            if client is None:
                return list((get_scheduler() or dask.threaded.get)(cull(graph, keys)[0], keys))
            return self._run_on(client, label, graph, keys, independent)

    def _run_on(
        self,
        client: "Client",
        label: str,
        graph: Mapping[Key, Any],
        keys: list[Key],
        independent: bool,
    ) -> list[Any]:
        from distributed import as_completed

        from dla_store.core.preflight import check_workers

        if self._unchecked:
            # Some were working files of a step that has since finished.
            check_workers(client, [place for place in self._unchecked if place.exists()])
            self._unchecked = set()
        futures = []
        try:
            for part in spans(len(keys), _TASKS_A_SUBMISSION if independent else len(keys)):
                futures += client.get(cull(graph, keys[part])[0], keys[part], sync=False)
            for future in self.track(label, iter(as_completed(futures)), len(futures)):
                if future.status != "finished":
                    future.result()
            return list(client.gather(futures))
        except BaseException:
            client.cancel(futures)
            raise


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


def compute(label: str, tasks: Sequence[Delayed], *, independent: bool = False) -> list[Any]:
    """The tasks' results. `independent` promises that they share no task."""
    keys = [item.key for item in tasks]
    return runner().run(label, merged_graph(tasks), keys, independent=independent)


def loaded(label: str, dataset: "xr.Dataset") -> "xr.Dataset":
    """The dataset in memory."""
    lazy = {name: array for name, array in dataset.data_vars.items() if array.chunks}
    values = compute(label, [in_one_piece(array.data) for array in lazy.values()])
    return dataset.assign(
        {name: lazy[name].copy(data=data) for name, data in zip(lazy, values, strict=True)}
    )
