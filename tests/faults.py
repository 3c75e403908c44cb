"""Kills a command at a random moment of its work, for the tests and the benchmarks."""

import signal
import subprocess
import time

from tests import servers
from tests.helpers import read


def kill_midway(command, store, delay, how=signal.SIGKILL):
    """`delay` counts from the first working file. Returns the command's status."""
    with servers.running(command, stderr=subprocess.PIPE, text=True) as process:
        servers.wait_until(lambda: (store / ".work").exists() or process.poll() is not None)
        time.sleep(delay)
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        return process.returncode


def assert_whole_or_absent(store, *versions):
    """Whatever plain xarray can open equals one of the versions of that dataset."""
    for name in {name for version in versions for name in version}:
        if (store / name / "zarr.json").exists():
            found = read(store / name, None).drop_vars(["stamp", "folder_digest"], errors="ignore")
            assert any(name in version and found.equals(version[name]) for version in versions), (
                name
            )
