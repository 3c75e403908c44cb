"""A path or URL, and the few file operations that the store needs."""

import glob
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dla_store.errors import InputError
from dla_store.urls import absolute, redacted

PARTIAL = ".partial"  # ends the name of a file being written, here and in Zarr
_LOCAL = LocalFileSystem()


@dataclass(frozen=True)
class Location:
    """An absolute local path or an fsspec URL. It prints without credentials."""

    url: str

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> "Location":
        return cls(absolute(path))

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.url}/{name}" if name else self.url)

    def __str__(self) -> str:
        return redacted(self.url)

    __repr__ = __str__

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def resolve(self) -> tuple[fsspec.AbstractFileSystem, str]:
        """The file system, and the path within it."""
        if self.is_local:
            return _LOCAL, self.url.replace(os.sep, "/")
        try:
            filesystem, path = fsspec.url_to_fs(self.url)
        except (ImportError, ValueError) as error:
            raise InputError(f"{self} cannot be opened: {error}") from None
        filesystem.invalidate_cache()  # other processes write here too
        return filesystem, path

    def for_zarr(self) -> Path | str:
        return Path(self.url) if self.is_local else self.url

    def exists(self) -> bool:
        filesystem, path = self.resolve()
        return bool(filesystem.exists(path))

    def size(self) -> int:
        filesystem, path = self.resolve()
        return int(filesystem.size(path))

    def children(self) -> list[str]:
        """The names directly inside; none if this is not a folder."""
        filesystem, path = self.resolve()
        if not filesystem.isdir(path):
            return []
        found = filesystem.ls(path, detail=False)
        return [name.rstrip("/").rpartition("/")[2] for name in found if name.rstrip("/") != path]

    def files(self) -> dict[str, int]:
        """The size of every file below, by relative name."""
        filesystem, path = self.resolve()
        found = filesystem.find(path, detail=True)
        return {name[len(path) + 1 :]: facts["size"] for name, facts in found.items()}

    def read(self) -> bytes:
        filesystem, path = self.resolve()
        return bytes(filesystem.cat_file(path))

    def read_part(self, start: int, size: int) -> bytes:
        """Some bytes from a place in the file, as far as that goes."""
        if self.is_local:
            with open(self.url, "rb", buffering=0) as file:
                if start:
                    file.seek(start)
                content = file.read(size)
                while len(content) < size and (more := file.read(size - len(content))):
                    content += more  # a network disk may give less than it has
                return content
        filesystem, path = self.resolve()
        content = bytes(filesystem.cat_file(path, start=start, end=start + size))
        if len(content) > size:
            raise InputError(f"{self} is not served in parts. Download it first.")
        return content

    def read_json(self) -> Any:
        """The file's content, or None if there is no such file."""
        try:
            return json.loads(self.read())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError as error:
            raise InputError(f"{self} is damaged ({error}). Restore it from a copy.") from None

    def write(self, content: bytes | memoryview) -> None:
        """Write the whole file or none of it."""
        filesystem, path = self.resolve()
        if not self.is_local:
            filesystem.pipe_file(path, bytes(content))
            return
        partial = Path(f"{path}.{uuid4().hex}{PARTIAL}")
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def write_json(self, content: Any) -> None:
        self.write(json.dumps(content).encode())

    def make_folder(self) -> None:
        if self.is_local:
            Path(self.url).mkdir(parents=True, exist_ok=True)

    def remove(self) -> None:
        """Delete the file or folder, if it is there."""
        filesystem, path = self.resolve()
        if not self.is_local:
            _remove_all(filesystem, filesystem.find(path))
        elif filesystem.exists(path):
            filesystem.rm(path, recursive=True)

    def move_files(self, names: list[str], target: "Location") -> None:
        """Move the named files below this folder to the same names below `target`."""
        filesystem, path = self.resolve()
        target_path = target.resolve()[1]
        sources = [f"{path}/{name}" for name in names]
        targets = [f"{target_path}/{name}" for name in names]
        if self.is_local:
            for old, new in zip(sources, targets, strict=True):
                Path(new).parent.mkdir(parents=True, exist_ok=True)
                Path(old).replace(new)
        elif names:
            filesystem.copy(sources, targets)
            _remove_all(filesystem, sources)


def _remove_all(filesystem: fsspec.AbstractFileSystem, paths: list[str]) -> None:
    if paths:
        filesystem.rm(list(map(glob.escape, paths)))  # it would take `[1]` for a pattern
