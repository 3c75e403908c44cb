"""Harms a store's chunks one at a time, for the tests and the benchmarks."""

import itertools
import json
import os
import shutil
import sys
from unittest import mock

import xarray as xr

from dla_store.store import checkpoints
from dla_store.store.arrays import StoreError
from tests.faults import answers

HARMS = {
    "removed": lambda path, content: path.unlink(),
    "emptied": lambda path, content: path.write_bytes(b""),
    "cut": lambda path, content: path.write_bytes(content[:-3]),
    "flipped": lambda path, content: path.write_bytes(bytes([content[0] ^ 1]) + content[1:]),
}

# Python reports every file that is opened, by whatever library.
_listeners = []
sys.addaudithook(
    lambda event, details: event == "open" and [own.add(str(details[0])) for own in _listeners]
)


def first_chunks(store):
    """A file of every array."""
    for metadata in sorted(store.rglob("zarr.json")):
        files = sorted(path for path in metadata.parent.rglob("*") if path.is_file())
        if json.loads(metadata.read_text())["node_type"] == "array" and len(files) > 1:
            yield files[0]


def sweep_of_damage(original, commands, *, every_harm=False):
    """Harm each array that a command opens. It must be right or name the file, and then be right.

    Returns the arrays that were refused. Without `every_harm`, the harms take turns, and an array
    that an earlier command refused is harmed again only if it is among this one's largest.
    """
    store, refused = original.with_name("damaged.zarr"), set()
    turns = itertools.cycle(HARMS.values())

    def reset():
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(original, store)

    with mock.patch.object(checkpoints, "SECONDS_BETWEEN_WRITES", -1):
        for verb, options in commands.items():

            def answer(verb=verb, options=options):
                return answers(store, {verb: options})[verb].load()

            reset()
            files = list(first_chunks(store))
            _listeners.append(opened := set())
            right = answer()
            _listeners.pop()
            reset()
            files = sorted((own for own in files if str(own) in opened), key=os.path.getsize)
            for file in files:
                content, array = (
                    file.read_bytes(),
                    str(file.relative_to(store)).rpartition("/c/")[0],
                )
                if array in refused and file not in files[-2:] and not every_harm:
                    continue
                for harm in HARMS.values() if every_harm else [next(turns)]:
                    harm(file, content)
                    if found := _answer_or_none(answer, file):
                        xr.testing.assert_equal(found[0], right)
                        file.write_bytes(content)
                        xr.testing.assert_equal(answer(), right)
                        reset()
                    else:
                        refused.add(array)
                        file.write_bytes(content)
            xr.testing.assert_equal(answer(), right)  # with whatever the refused attempts left
    return refused


def _answer_or_none(answer, file):
    try:
        return [answer()]
    except StoreError as error:
        if not str(error).startswith(f"{file} is "):
            raise
        return None
