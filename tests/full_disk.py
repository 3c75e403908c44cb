"""`python -m tests.full_disk STORE DISK` uses a store with ever more room on a small disk."""

import errno
import itertools
import os
import shutil
import sys
from pathlib import Path

import dla_store
from tests.faults import STORMED, answers, assert_whole_or_absent
from tests.helpers import assert_same, cli, contents

CHANGE = {"contexts": 50, "overwrite": True}
PAGE = 4096


def fill(disk, room):
    with open(disk / "filler", "wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - room)


def analyse(original, disk):
    """Analyses answer with no room, and with too little to save in."""
    dla_store.remove(original, "appearance/texton")
    right = answers(dla_store.Study.open(original), STORMED)
    for pages in (0, 10):
        shutil.copytree(original, store := disk / "s.zarr")
        fill(disk, pages * PAGE)
        assert_same(answers(store, STORMED), right)
        (disk / "filler").unlink()
        assert_same(answers(store, STORMED), right)
        assert not dla_store.verify(store).sizes["fault"]
        shutil.rmtree(store)


def overwrite(original, disk):
    calm = shutil.copytree(original, original.with_name("calm.zarr"))
    dla_store.ingest(calm, **CHANGE)
    old, new, store = contents(original), contents(calm), disk / "s.zarr"
    for n_failures, pages in enumerate(itertools.count(0, 7)):
        shutil.copytree(original, store)
        fill(disk, pages * PAGE)
        if not pages:
            assert "No space left" in cli("ingest", store, status=1, **CHANGE).stderr
        try:
            dla_store.ingest(store, **CHANGE)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        except dla_store.InputError as error:
            if "Make room" not in str(error):
                raise
        else:
            assert n_failures > 2
            return
        assert_whole_or_absent(store, old, new)
        (disk / "filler").unlink()
        dla_store.ingest(store, **CHANGE)
        assert_same(contents(store), new)
        shutil.rmtree(store)


if __name__ == "__main__":
    analyse(*map(Path, sys.argv[1:]))
    overwrite(*map(Path, sys.argv[1:]))
