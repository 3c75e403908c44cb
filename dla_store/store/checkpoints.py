"""The finished parts of a long computation, kept so that it can resume after a kill."""

import io
import zipfile
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote

import numpy as np

from dla_store.store.location import Location


class Checkpoints:
    """Named arrays in one folder. Commands that share a folder save equal arrays under a name.

    A checkpoint only ever saves time, so one that cannot be written or read is passed over.
    """

    def __init__(self, folder: Location, *, saves: bool) -> None:
        self.folder, self._saves = folder, saves
        self.is_cleared = False

    @cached_property
    def _files(self) -> dict[str, bytes | None]:
        names = (
            [name for name in self.folder.files() if name.endswith(".npz")] if self._saves else []
        )
        return dict(zip(names, self.folder.each(self._read, names), strict=True))

    def _read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):  # another command finished, and cleared them
            return (self.folder / name).read()
        return None

    def load(self, name: str) -> np.ndarray | None:
        """The array that was saved under this name, if any."""
        if content := self._files.get(_file_name(name)):
            with suppress(ValueError, EOFError, zipfile.BadZipFile):  # its checksum failed
                return np.load(io.BytesIO(content))["arr_0"]
        return None

    def save(self, name: str, array: np.ndarray) -> None:
        if not self._saves:
            return
        packed = io.BytesIO()
        np.savez(packed, array, allow_pickle=False)
        self._files[_file_name(name)] = content = packed.getvalue()
        self.is_cleared = False
        with suppress(OSError):
            self.folder.write_files({_file_name(name): content})

    def clear(self) -> None:
        """Forget the parts. Their files stay until the result that they make up is committed."""
        self._files, self.is_cleared = {}, self._saves


def _file_name(name: str) -> str:
    return f"{quote(name, safe='')}.npz"
