"""Real servers and a real browser, all on loopback."""

import asyncio
import os
import re
import secrets
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from tests.helpers import PROGRAMS, tool

HOST = "127.0.0.1"


def free_port():
    """A port that the system gives to nobody else for a minute, while its server starts.

    A connection closed from this end leaves it in TIME_WAIT, where it can only be bound by number.
    """
    with socket.create_server((HOST, 0)) as holder:
        with socket.create_connection(holder.getsockname()):
            holder.accept()[0].close()
        return holder.getsockname()[1]


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def family(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def kill(process):
    for member in family(process) if process.poll() is None else []:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


@contextmanager
def running(command, **options):
    """A failure inside shows how the process had fared, and its last words."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            list(map(str, command)), **{"stdout": log, "stderr": log} | options
        ) as process,
    ):
        try:
            yield process
        except Exception as error:
            log.seek(0)
            error.add_note(f"{process.args} had status {process.poll()}:\n{log.read()[-3000:]}")
            raise
        finally:
            kill(process)


@contextmanager
def scheduler(*options, protocol="tcp", **popen):
    """Yields its address, and that of its dashboard if `options` has --dashboard."""
    port, board = free_port(), free_port()
    places = ["--host", HOST, "--port", port, "--dashboard-address", f"{HOST}:{board}"]
    options = ("--no-dashboard", *options)  # it takes seconds to load
    with running(
        [PROGRAMS / "dask", "scheduler", *places, "--protocol", protocol, *options], **popen
    ) as process:
        wait_until(lambda: is_listening(port))
        yield f"{protocol}://{HOST}:{port}", f"http://{HOST}:{board}"
        assert process.poll() is None, "the scheduler died"


def worker(address, *options, prefix=(), **popen):
    places = ["--host", HOST, "--dashboard-address", f"{HOST}:0", "--no-dashboard", "--no-nanny"]
    return running(
        [
            *prefix,
            PROGRAMS / "dask",
            "worker",
            address,
            *places,
            "--nthreads",
            1,
            *options,
        ],
        **popen,
    )


def with_private_disk(folder, size="1m"):
    """What to put before a command, so that it alone finds an empty disk at this folder."""
    mount = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
    prefix = [tool("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, folder]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no private mounts")
    return prefix


class Minio:
    def __init__(self, folder):
        (folder / "studies").mkdir(parents=True)
        self.folder, self.port, self.password = folder, free_port(), secrets.token_hex(12)
        self.environment = {
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.port}",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        own = {
            "ROOT_USER": "tester",
            "ROOT_PASSWORD": self.password,
            "UPDATE": "off",
            "BROWSER": "off",
        }
        self._process = subprocess.Popen(
            [tool("minio"), "server", self.folder, "--address", f"{HOST}:{self.port}"],
            env=os.environ | {f"MINIO_{key}": value for key, value in own.items()},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: is_listening(self.port))

    def stop(self):
        kill(self._process)


class Distant:
    """A proxy that holds each HTTP request to a port for a while, as a network would."""

    def __init__(self, port, seconds):
        self.target, self.seconds, self.url = port, seconds, None
        self.waiting = []
        self.requests = []  # each with those that were waiting when it came

    @property
    def rounds(self):
        """How many requests came when none was waiting."""
        return sum(not waiting for _, waiting in self.requests)

    def __enter__(self):
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()])
        self._thread.start()
        wait_until(lambda: self.url)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join()

    async def _serve(self):
        self._loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connect, HOST, 0)
        self.url = f"http://{HOST}:{server.sockets[0].getsockname()[1]}"
        await self._done.wait()
        server.close()

    async def _connect(self, from_client, to_client):
        with suppress(asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection(HOST, self.target)
            await asyncio.gather(
                self._forward(from_client, to_server), self._forward(from_server, to_client)
            )

    async def _forward(self, source, target):
        with closing(target), suppress(OSError):
            while data := await source.read(1 << 20):
                if request := re.match(rb"[A-Z]+ /\S*(?= HTTP)", data):
                    self.requests.append((line := request[0].decode(), list(self.waiting)))
                    self.waiting.append(line)
                    await asyncio.sleep(self.seconds)
                    self.waiting.remove(line)
                target.write(data)
                await target.drain()


@contextmanager
def browser():
    """A page of headless Chromium."""
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    quiet += ["--disable-component-update", "--disable-sync"]
    chromium = tool("chromium")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as profile:
        context = playwright.chromium.launch_persistent_context(
            profile, executable_path=chromium, args=quiet, viewport={"width": 1200, "height": 700}
        )
        yield context.new_page()
        context.close()
