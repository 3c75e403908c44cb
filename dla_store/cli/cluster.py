"""The command line's cluster, which is started only when a graph first needs it."""

import atexit
import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import TYPE_CHECKING, Any

import dask.config
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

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
# A worker takes about 300 MB to load its libraries, and is restarted near its limit.
_LEAST_MEMORY = "400MB"
_SECONDS_TO_STOP = 1.5
_SECONDS_BETWEEN_LOOKS = 10.0


class ClusterRunner(Runner):
    """Several threads may run graphs through it at once."""

    def __init__(self, settings: Cluster, cleanup: ExitStack) -> None:
        super().__init__()
        self._settings, self._cleanup = settings, cleanup
        self._client: Client | None = None
        self._lock = threading.Lock()
        self._bars = Progress(console=Console(stderr=True), transient=True)

    def client(self) -> Client:
        with self._lock:
            if self._client is None:
                self._client = self._start()
            return self._client

    def track(self, label: str, finished: Iterator[Any], total: int) -> Iterator[Any]:
        if self._bars.console.is_terminal:
            return self._with_bar(label, finished, total)
        return super().track(label, finished, total)

    def _with_bar(self, label: str, finished: Iterator[Any], total: int) -> Iterator[Any]:
        with self._lock:
            bar = self._bars.add_task(escape(label), total=total)
            self._bars.start()
        try:
            for item in finished:
                self._bars.advance(bar)
                yield item
        finally:
            with self._lock:
                self._bars.remove_task(bar)
                if not self._bars.tasks:
                    self._bars.stop()

    def _start(self) -> Client:
        from distributed import performance_report

        from dla_store.cli.allocator import ReuseMemory, reuse_memory
        from dla_store.core.preflight import check_workers

        reuse_memory()
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures are raised instead
        address = self._settings.scheduler or dask.config.get("scheduler-address", None)
        client = self._connect(address) if address else self._local()
        self._cleanup.callback(client.close)  # `with` would have to end in the thread that began it
        log.info("Dashboard: %s", redacted(client.dashboard_link))
        check_workers(client, [])
        client.register_plugin(ReuseMemory())
        self._cleanup.enter_context(_watching(client))
        if path := self._settings.performance_report:
            self._cleanup.enter_context(performance_report(path, stacklevel=0))
        return client

    def _connect(self, address: str) -> Client:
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

    def _local(self) -> Client:
        from distributed import Client, LocalCluster

        settings = self._settings
        workers = settings.workers or -(-CPU_COUNT // _THREADS_A_PROCESS)
        # Threads start in a fraction of the time and memory, but only a process can be limited.
        processes = bool(workers > 1 or settings.workers or settings.memory_limit)
        configuration = {
            "distributed.worker.profile.enabled": bool(settings.performance_report),
            # A paused worker with nothing to spill would never resume.
            "distributed.worker.memory.pause": False,
        }
        self._cleanup.enter_context(dask.config.set(configuration))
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
def _watching(client: Client) -> Iterator[None]:
    """Say so whenever the work stands still for want of a worker."""
    from dla_store.core.preflight import standstill

    done = threading.Event()

    def watch() -> None:
        said = None
        with suppress(Exception):  # the command itself reports a lost scheduler
            while not done.wait(_SECONDS_BETWEEN_LOOKS):
                if (cause := standstill(client)) and cause != said:
                    log.warning(cause)
                said = cause

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Ctrl-C unwinds the command, but does not wait long for tasks, which cannot be stopped."""
    timer = threading.Timer(_SECONDS_TO_STOP, _quit)
    timer.daemon = True
    timer.start()
    raise KeyboardInterrupt


def _quit() -> None:
    for worker in multiprocessing.active_children():
        worker.kill()
    os._exit(128 + signal.SIGINT)


@contextmanager
def cluster_on_demand(settings: Cluster) -> Iterator[None]:
    if settings.memory_limit and parse_bytes(settings.memory_limit) < parse_bytes(_LEAST_MEMORY):
        raise InputError(
            f"--memory-limit {settings.memory_limit} is too little for a worker to load its "
            f"libraries. Give at least {_LEAST_MEMORY}; 2GB suits most work."
        )
    with ExitStack() as cleanup, running_with(ClusterRunner(settings, cleanup)):
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            cleanup.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, _interrupt))
        try:
            yield
        except KeyboardInterrupt:
            atexit.register(_quit)
            atexit.register(cleanup.pop_all().close)  # after the message, as it may be cut short
            raise
