"""One input file, wherever it lies, and how its bytes are read."""

import bz2
import gzip
import io
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

from dla_store.errors import InputError
from dla_store.ingestion.files.fetching import FetchError, InputLocation, read_exactly
from dla_store.store.location import Location

MAX_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 512 << 20
BYTES_A_REQUEST = 4 << 20
_LONG_WINDOWS = {zstd.DecompressionParameter.window_log_max: 31}  # as `zstd --long=31` writes
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(zstd.open, options=_LONG_WINDOWS),
}
_COMPRESSED = tuple(_DECOMPRESSORS)
LOCAL_BUFFER = 1 << 18
_ZIP_HEADER = struct.Struct("<26xHH")
DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class File(NamedTuple):
    """A run of bytes: a whole file, or an archive's member, which is never unpacked by name."""

    name: str  # within the source that the user named
    url: str
    size: int
    stamp: str  # changes when the content does
    start: int = 0
    archive: str = ""
    zipped: tuple[int, int, int, int] | None = None  # method, compressed size, CRC, size of record
    content: bytes | None = None  # what `open_raw` gives, if that was fetched ahead

    def __str__(self) -> str:
        return f"{self.name} in {self.archive}" if self.archive else str(self.location)

    def __repr__(self) -> str:
        return str(self)  # the URL may hold credentials

    @property
    def location(self) -> Location:
        return InputLocation(self.url)

    @property
    def compression(self) -> str | None:
        suffix = self.name[self.name.rfind(".") :].lower()
        return suffix if suffix in _DECOMPRESSORS else None

    @property
    def plain_name(self) -> str:
        return plain_name(self.name)

    @property
    def is_seekable(self) -> bool:
        return not (self.compression or self.zipped)

    def part(self, start: int, stop: int) -> File:
        return self._replace(start=self.start + start, size=stop - start)

    def open_raw(self) -> IO[bytes]:
        """The file's own bytes, still compressed if its name says so."""
        if self.content is not None:
            return io.BytesIO(self.content)
        location = self.location
        buffer = LOCAL_BUFFER if location.is_local else BYTES_A_REQUEST
        if self.zipped is None:
            if self.size > buffer:
                return _Buffered(_Range(location, self.start, self.size), buffer)
            return io.BytesIO(read_exactly(location, self.start, self.size))
        member = zipfile.ZipInfo(self.name)
        member.compress_type, member.compress_size, member.CRC, size = self.zipped
        member.file_size = self.size
        # Going straight to the member spares each task a reading of the whole directory.
        stream = _Buffered(_Range(location, self.start, size), min(size, buffer))
        stream.read(sum(_ZIP_HEADER.unpack(stream.read(_ZIP_HEADER.size))))
        return zipfile.ZipExtFile(stream, "r", member, close_fileobj=True)  # type: ignore[return-value]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed. Damage is an InputError, and a failed read a FetchError."""
        try:
            with self.open_raw() as raw:
                if not self.compression:
                    yield raw
                    return
                with _DECOMPRESSORS[self.compression](raw) as expanded:
                    yield io.BufferedReader(_Bounded(expanded, self))
        except DAMAGE as error:
            if isinstance(error.__context__, FetchError):  # zipfile takes any OSError for damage
                raise error.__context__ from None
            raise InputError(f"{self} is damaged or cut short ({error}). Replace it.") from None

    def head(self, size: int) -> bytes:
        """The first bytes of the content."""
        if self.compression or (self.zipped and self.content is None):
            with self.open() as stream:
                return stream.read(size)
        if self.content is not None:
            return self.content[:size]
        return read_exactly(self.location, self.start, min(size, self.size))

    def read(self, limit: int) -> bytes:
        with self.open() as stream:
            content = stream.read(limit + 1 if self.compression else min(limit, self.size) + 1)
        if len(content) > limit:
            raise InputError(
                f"{self} is larger than the limit of {limit >> 20} MB for such a file."
            )
        return content


def plain_name(path: str) -> str:
    """The last part of a path, in lower case and without a compression suffix."""
    name = path.rpartition("/")[2].lower()
    return name.rpartition(".")[0] if name.endswith(_COMPRESSED) else name


def most_expanded(file: File) -> int:
    """The most bytes that a compressed file or archive may give."""
    return max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * file.size)


def expands_too_far(file: File) -> InputError:
    return InputError(
        f"{file} expands to more than {MAX_EXPANSION} times its size, which is the limit. "
        "If that is as meant, unpack it first."
    )


class _Buffered(io.BufferedReader):
    # Text is decoded through `read1`, which would pass the buffer by and make many small requests.
    read1 = io.BufferedReader.read


class _Range(io.RawIOBase):
    """Fetches just the bytes asked for, so a small member of a remote archive costs one request."""

    def __init__(self, location: Location, start: int, size: int) -> None:
        self._location, self._start, self._size, self._position = location, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = max(0, min(len(buffer), self._size - self._position))
        buffer[:wanted] = self._read(wanted)
        return wanted

    def readall(self) -> bytes:
        return self._read(self._size - self._position)  # in one request, and not by 8 kB

    def _read(self, size: int) -> bytes:
        content = read_exactly(self._location, self._start + self._position, size)
        self._position += len(content)
        return content


class _Bounded(io.RawIOBase):
    """Stops a decompressor at the limit of expansion."""

    def __init__(self, stream: IO[bytes], file: File) -> None:
        self._stream, self._file, self._total = stream, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            content = self._stream.read(len(buffer))
        except FetchError:
            raise
        except OSError as error:
            raise EOFError(error) from None  # how gzip and bz2 report damage
        self._total += len(content)
        if self._total > most_expanded(self._file):
            raise expands_too_far(self._file)
        buffer[: len(content)] = content
        return len(content)
