"""The command line's cluster, which is started only when a graph first needs it."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import dask.config
from dask.system import CPU_COUNT
from rich.console import Console
from rich.progress import track

from dla_store.core.run import Runner, running_with
from dla_store.errors import InputError
from dla_store.settings import Cluster
from dla_store.urls import redacted

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
# The kernels release the GIL, but the Python between them keeps only so many threads busy.
_THREADS_A_PROCESS = 4


class ClusterRunner(Runner):
    def __init__(self, settings: Cluster, cleanup: ExitStack) -> None:
        super().__init__()
        self._settings, self._cleanup = settings, cleanup
        self._client: Client | None = None

    def client(self) -> "Client":
        if self._client is None:
            self._client = self._start()
        return self._client

    def track(self, label: str, finished: Iterator[Any], total: int) -> Iterator[Any]:
        console = Console(stderr=True)
        if console.is_terminal:
            return iter(track(finished, label, total, console=console, transient=True))
        if total > 3:
            log.info("%s...", label)
        return finished

    def _start(self) -> "Client":
        from distributed import performance_report

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures are raised instead
        address = self._settings.scheduler or dask.config.get("scheduler-address", None)
        client = self._cleanup.enter_context(self._connect(address) if address else self._local())
        log.info("Dashboard: %s", redacted(client.dashboard_link))
        if path := self._settings.performance_report:
            self._cleanup.enter_context(performance_report(path, stacklevel=0))
        return client

    def _connect(self, address: str) -> "Client":
        from distributed import Client

        is_file = os.path.isfile(address)
        if not is_file and ":" not in address:
            raise InputError(f"--scheduler {address} is neither a scheduler file nor HOST:PORT.")
        try:
            return Client(scheduler_file=address) if is_file else Client(address)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"The scheduler {address} cannot be reached ({error}). Check that it is running."
            ) from None

    def _local(self) -> "Client":
        from distributed import Client, LocalCluster

        settings = self._settings
        workers = settings.workers or -(-CPU_COUNT // _THREADS_A_PROCESS)
        # Threads start in a fraction of the time and memory, but only a process can be limited.
        processes = bool(workers > 1 or settings.workers or settings.memory_limit)
        quiet = {"distributed.worker.profile.enabled": bool(settings.performance_report)}
        self._cleanup.enter_context(dask.config.set(quiet))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Port \d+ is already in use")
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1 if settings.workers else -(-CPU_COUNT // workers),
                processes=processes,
                memory_limit=settings.memory_limit or None,
                # Unless each of these is given, something listens on every interface.
                host=LOOPBACK,
                protocol="tcp://",
                dashboard_address=_on_loopback(settings.dashboard),
                silence_logs=logging.CRITICAL,
            )
        return Client(self._cleanup.enter_context(cluster))


def _on_loopback(address: str) -> str:
    """An address that names no host means this machine alone."""
    host, _, port = address.rpartition(":")
    return f"{host or LOOPBACK}:{port}"


@contextmanager
def cluster_on_demand(settings: Cluster) -> Iterator[None]:
    with ExitStack() as cleanup, running_with(ClusterRunner(settings, cleanup)):
        yield
