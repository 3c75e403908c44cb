"""The finished parts of a long computation, kept so that it can resume after a kill."""

import io
import time
import zipfile
from contextlib import suppress
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np

from dla_store.store.location import Location

# Parts are written together this often, so that short work writes none.
SECONDS_BETWEEN_WRITES = 2.0


class Checkpoints:
    """Named arrays in one folder. Commands that share a folder save equal arrays under a name.

    A checkpoint only ever saves time, so one that cannot be written or read is passed over.
    """

    def __init__(self, folder: Location, *, saves: bool) -> None:
        self.folder, self._saves = folder, saves
        self._unwritten: dict[str, Any] = {}
        self._last_written = time.monotonic()
        self._has_files = False
        # Whether the folder has files that can go, once the result is committed.
        self.is_finished = False

    @cached_property
    def _earlier(self) -> dict[str, np.ndarray]:
        files = self.folder.children() if self._saves else []
        self._has_files |= bool(files)
        found = self.folder.each(self._read, files)
        return {name: array for own in found for name, array in own.items()}

    def _read(self, file: str) -> dict[str, np.ndarray]:
        # Another command may have finished and deleted the file, or its checksum may fail.
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):
            return dict(np.load(io.BytesIO((self.folder / file).read())))
        return {}

    def load(self, name: str) -> np.ndarray | None:
        """The array that an earlier command saved under this name, if any."""
        return self._earlier.get(name)

    def save(self, name: str, array: np.ndarray) -> None:
        if not self._saves:
            return
        self._unwritten[name] = array
        if time.monotonic() - self._last_written > SECONDS_BETWEEN_WRITES:
            np.savez(packed := io.BytesIO(), allow_pickle=False, **self._unwritten)
            with suppress(OSError):
                self.folder.write_files({f"{uuid4().hex}.npz": packed.getvalue()})
            self._unwritten, self._last_written, self._has_files = {}, time.monotonic(), True

    def finish(self) -> None:
        """Say that the parts have been made into a result."""
        self.is_finished = self._has_files
