"""Lists the members of zip and tar archives, each as a run of bytes that any worker can read."""

import re
import shutil
import tarfile
import zipfile
from itertools import pairwise

from dla_store.core.run import compute
from dla_store.core.tasks import task
from dla_store.errors import InputError
from dla_store.ingestion.files.file import File, check_expansion
from dla_store.ingestion.files.listing import is_clutter, one_file
from dla_store.labels import natural_order
from dla_store.store.recipe import digest
from dla_store.store.scratch import Scratch

_SUFFIX = re.compile(r"\.(zip|tgz|tbz2|txz|tar(\.(gz|bz2|xz|zst))?)$", re.IGNORECASE)
_SHORT_SUFFIXES = {"tgz": "tar.gz", "tbz2": "tar.bz2", "txz": "tar.xz"}
_ZIP_METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA}
_ENCRYPTED, _UTF8_NAMES = 0x1, 0x800


def is_archive(file: File) -> bool:
    return bool(_SUFFIX.search(file.name)) and not is_clutter(file.name)


def is_packed_tar(file: File) -> bool:
    return is_archive(file) and bool(_spelled_out(file).compression)


def expand(files: list[File], scratch: Scratch | None) -> list[File]:
    """The files, with each archive replaced by its members. Among others, it acts as a folder.

    A compressed tar cannot be read in parts, so it is first decompressed into `scratch`.
    """
    archives = {file: _spelled_out(file) for file in files if is_archive(file)}
    packed = list(filter(is_packed_tar, archives))
    if packed and scratch is None:
        raise InputError(f"{packed[0]} is a compressed tar, which only `ingest` reads. Unpack it.")
    tasks = [task("decompress-archive", _decompress, archives[file], scratch) for file in packed]
    archives.update(zip(packed, compute("Decompressing", tasks), strict=True))
    if not archives:
        return files
    expanded, alone = [], sum(not is_clutter(file.name) for file in files) == 1
    for file in files:
        if file not in archives:
            expanded.append(file)
            continue
        prefix = "" if alone else _SUFFIX.sub("/", file.name)
        reader = _zip_members if file.name.lower().endswith(".zip") else _tar_members
        members = [
            member._replace(name=prefix + member.name.removeprefix("./"), archive=str(file))
            for member in reader(archives[file])
        ]
        expanded += sorted(members, key=lambda member: natural_order(member.name))
    return expanded


def _spelled_out(file: File) -> File:
    stem, _, suffix = file.name.rpartition(".")
    return file._replace(name=f"{stem}.{_SHORT_SUFFIXES.get(suffix.lower(), suffix)}")


def _decompress(archive: File, scratch: Scratch) -> File:
    name = f"{digest([archive.name, archive.stamp])}.tar"
    target, done = scratch.place(name), scratch.place(f"{name}.done")
    if not done.exists():
        filesystem, path = target.resolve()
        with archive.open() as source, filesystem.open(path, "wb") as copy:
            shutil.copyfileobj(source, copy, 1 << 22)
        done.write(b"")
    return one_file(target.url, archive.plain_name)._replace(archive=str(archive))


def _zip_members(archive: File) -> list[File]:
    with archive.open() as stream, zipfile.ZipFile(stream) as opened:
        members = [member for member in opened.infolist() if not member.is_dir()]
        # A member's record runs up to the next one, or to the directory.
        starts = sorted({member.header_offset for member in opened.infolist()})
        sizes = {start: end - start for start, end in pairwise([*starts, opened.start_dir])}
    check_expansion(archive, sum(member.file_size for member in members))
    for member in members:
        if member.flag_bits & _ENCRYPTED or member.compress_type not in _ZIP_METHODS:
            raise InputError(f"{archive} is encrypted or compressed in an unusual way. Unpack it.")
    return [
        File(
            _zip_name(member).replace("\\", "/"),
            archive.url,
            member.file_size,
            f"{member.file_size}:{member.CRC:08x}",
            member.header_offset,
            zipped=(
                member.compress_type,
                member.compress_size,
                member.CRC,
                sizes[member.header_offset],
            ),
        )
        for member in members
    ]


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without setting the flag that says so."""
    if member.flag_bits & _UTF8_NAMES or member.filename.isascii():
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _tar_members(archive: File) -> list[File]:
    with archive.open() as stream, tarfile.open(fileobj=stream, mode="r:", errors="replace") as tar:
        members = [member for member in tar if member.isfile() and not member.issparse()]
        # tarfile takes a cut between two members for the end.
        if tar.offset + tarfile.BLOCKSIZE > archive.size:
            raise EOFError("it has no end marker")
    return [
        File(m.name, archive.url, m.size, f"{m.size}:{m.mtime}", m.offset_data) for m in members
    ]
