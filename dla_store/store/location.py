"""A path or URL, and the few file operations that the store needs."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dla_store.errors import InputError
from dla_store.urls import absolute, redacted

PARTIAL = ".partial"  # ends the name of a file being written, here and in Zarr
REQUESTS_AT_ONCE = 32
_DELETES_A_REQUEST = 1000
_LOCAL = LocalFileSystem()
_DESCRIPTORS = ("/dev/fd/", "/dev/std", "/proc/")


class ConflictError(OSError):
    """Another command changed a file, or took a lock, that this one was relying on."""


@dataclass(frozen=True)
class Location:
    """An absolute local path or an fsspec URL. It prints without credentials."""

    url: str

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> Location:
        return cls(absolute(path))

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.url}/{name}" if name else self.url)

    def __str__(self) -> str:
        return redacted(self.url)

    __repr__ = __str__

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @property
    def is_web(self) -> bool:
        return self.url.startswith(("http://", "https://"))

    @property
    def _is_s3(self) -> bool:
        return self.url.startswith(("s3://", "s3a://"))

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

    def each[Item, Result](
        self, request: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """Make a request for each item. Over a network, the requests overlap."""
        if self.is_local:
            return list(map(request, items))
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            return list(pool.map(request, items))

    def exists(self) -> bool:
        filesystem, path = self.resolve()
        return bool(filesystem.exists(path))

    def size(self) -> int:
        filesystem, path = self.resolve()
        return int(filesystem.size(path))

    def children(self) -> list[str]:
        """The names directly inside; none if this is not a folder."""
        filesystem, path = self.resolve()
        try:
            found = filesystem.ls(path, detail=False)
        except FileNotFoundError, NotADirectoryError:
            return []
        return [name.rstrip("/").rpartition("/")[2] for name in found if name.rstrip("/") != path]

    def files(self) -> dict[str, int]:
        """The size of every file below, by relative name."""
        filesystem, path = self.resolve()
        try:
            found = filesystem.find(path, detail=True)
        except FileNotFoundError:  # another command deleted it meanwhile
            return {}
        return {name[len(path) + 1 :]: facts["size"] for name, facts in found.items()}

    def read(self) -> bytes:
        filesystem, path = self.resolve()
        in_one_request = {"max_concurrency": 1} if self._is_s3 else {}
        return bytes(filesystem.cat_file(path, **in_one_request))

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
        except FileNotFoundError, NotADirectoryError:
            return None
        except ValueError as error:
            raise InputError(f"{self} is damaged ({error}). Restore it from a copy.") from None

    def write(self, content: bytes | memoryview) -> None:
        """Write the whole file or none of it. A link is followed, and a pipe is written into."""
        filesystem, path = self.resolve()
        if not self.is_local:
            filesystem.pipe_file(path, bytes(content))
        elif path.startswith(_DESCRIPTORS) or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path, "ab") as stream:
                stream.write(content)
        else:
            _replace(os.path.realpath(path), lambda partial: partial.write_bytes(content))

    def write_json(self, content: Any) -> None:
        self.write(json.dumps(content).encode())

    def write_files(self, files: dict[str, bytes]) -> None:
        """Write files below this folder, by relative name."""
        self.make_folders_for(files)
        self.each(lambda name: (self / name).write(files[name]), files)

    def version(self) -> str | None:
        """A tag that changes whenever the file is written, or None if there is no such file."""
        filesystem, path = self.resolve()
        try:
            return str(filesystem.info(path)["ETag"] if self._is_s3 else filesystem.ukey(path))
        except FileNotFoundError:
            return None

    def write_if(self, version: str | None, content: bytes) -> str | None:
        """Write only if the file has this version, and return its new one. Atomic on S3."""
        filesystem, path = self.resolve()
        conflict = ConflictError(f"{self} was changed by another command")
        if not self._is_s3:
            if self.version() != version:
                raise conflict
            self.write(content)
            return self.version()
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        try:
            return str(filesystem.pipe_file(path, content, **condition)["ETag"])
        except OSError as error:
            status = getattr(error.__cause__, "response", {}).get("ResponseMetadata", {})
            if status.get("HTTPStatusCode") in ((404, 409, 412) if version else (409, 412)):
                raise conflict from None
            raise

    def require_writable(self, names: Iterable[str] = ()) -> None:
        """Raise unless this folder, and those that lead to or lie below `names`, can be changed."""
        if self.is_web:
            raise PermissionError(f"{self} is on a web server")
        folders = [self.url]
        for name in names if self.is_local else ():
            place = (self / name).url
            folders += [os.path.dirname(place), *(folder for folder, *_ in os.walk(place))]
        for folder in filter(os.path.isdir, folders):
            if not os.access(folder, os.W_OK):
                raise PermissionError(f"{folder} is read-only")

    def make_folder(self) -> None:
        if self.is_local:
            with suppress(FileNotFoundError):  # another command has just deleted an empty parent
                Path(self.url).mkdir(parents=True, exist_ok=True)
            Path(self.url).mkdir(parents=True, exist_ok=True)

    def make_folders_for(self, files: Iterable[str]) -> None:
        for folder in {file.rpartition("/")[0] for file in files}:
            (self / folder).make_folder()

    def copy_to(self, target: Location) -> None:
        """Copy this file within its file system. On disk, a hard link saves time and room."""
        (filesystem, path), (_, target_path) = self.resolve(), target.resolve()
        if self._is_s3:  # s3fs would first ask for the file's size
            bucket, key = target_path.split("/", 1)
            filesystem.call_s3("copy_object", Bucket=bucket, Key=key, CopySource=path)
        elif not self.is_local:
            filesystem.cp_file(path, target_path)
        else:
            try:
                _replace(target_path, lambda partial: os.link(path, partial))
            except OSError:
                _replace(target_path, lambda partial: shutil.copyfile(path, partial))

    def remove_files(self, names: Iterable[str]) -> None:
        """Delete those of the named files below this folder that are there."""
        filesystem, path = self.resolve()
        paths = [f"{path}/{name}".rstrip("/") for name in names]
        if not self._is_s3:
            for file in paths:
                with suppress(FileNotFoundError):
                    filesystem.rm_file(file)
            return
        for start in range(0, len(paths), _DELETES_A_REQUEST):  # s3fs would ignore a refusal
            keys = [{"Key": p.split("/", 1)[1]} for p in paths[start : start + _DELETES_A_REQUEST]]
            bucket = path.partition("/")[0]
            answer = filesystem.call_s3("delete_objects", Bucket=bucket, Delete={"Objects": keys})
            for error in answer.get("Errors", ()):
                kind = PermissionError if error["Code"] == "AccessDenied" else OSError
                raise kind(f"{error['Key']} could not be deleted: {error['Message']}")

    def remove(self) -> None:
        """Delete the file or folder, if it is there."""
        self.remove_files(self.files())
        self.remove_empty_folders()

    def remove_empty_folders(self) -> None:
        for folder, *_ in os.walk(self.url, topdown=False) if self.is_local else ():
            with suppress(OSError):  # it holds files
                os.rmdir(folder)


def _replace(path: str, make: Callable[[Path], object]) -> None:
    partial = Path(f"{path}.{uuid4().hex}{PARTIAL}")
    try:
        make(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
