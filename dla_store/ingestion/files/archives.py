"""Lists the members of zip and tar archives, each as a run of bytes that any worker can read."""

import re
import tarfile
import zipfile
from itertools import pairwise
from math import inf

from dla_store.core.run import compute
from dla_store.core.tasks import task
from dla_store.errors import InputError
from dla_store.ingestion.files.file import BYTES_A_REQUEST, File, expands_too_far, most_expanded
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
    if scratch is None and (packed := next(filter(is_packed_tar, files), None)):
        raise InputError(f"{packed} is a compressed tar, which only `ingest` reads. Unpack it.")
    return _expanded(files, scratch, None)


def _expanded(files: list[File], scratch: Scratch | None, outer: File | None) -> list[File]:
    """`outer` is the archive that the files lie in. Archives are opened two deep, as ImageNet's."""
    archives = {file: _spelled_out(file) for file in files if is_archive(file)}
    packed = [file for file, archive in archives.items() if not archive.is_seekable]
    if scratch is None:
        archives = {file: archive for file, archive in archives.items() if archive.is_seekable}
    elif packed:
        # Inner archives share the outer one's limit, which would otherwise multiply.
        share = most_expanded(outer) / (sum(file.size for file in packed) or 1) if outer else inf
        tasks = [
            task("decompress-archive", _decompress, archives[file], scratch, share)
            for file in packed
        ]
        archives.update(zip(packed, compute("Decompressing", tasks), strict=True))
    if not archives:
        return files
    expanded, alone = [], sum(not is_clutter(file.name) for file in files) == 1
    for file in files:
        if file not in archives:
            expanded.append(file)
            continue
        prefix, archive = "" if alone else _SUFFIX.sub("/", file.name), archives[file]
        reader = _zip_members if file.name.lower().endswith(".zip") else _tar_members
        members = [
            member._replace(
                name=member.name.removeprefix("./"),
                start=archive.start + member.start,
                archive=str(file),
            )
            for member in reader(archive)
        ]
        members.sort(key=lambda member: natural_order(member.name))
        members = members if outer else _expanded(members, scratch, file)
        expanded += [member._replace(name=prefix + member.name) for member in members]
    return expanded


def _spelled_out(file: File) -> File:
    stem, _, suffix = file.name.rpartition(".")
    return file._replace(name=f"{stem}.{_SHORT_SUFFIXES.get(suffix.lower(), suffix)}")


def _decompress(archive: File, scratch: Scratch, most_times: float) -> File:
    name = f"{digest([str(archive), archive.stamp])}.archive"
    target, done = scratch.place(name), scratch.place(f"{name}.done")
    if not done.exists():
        filesystem, path = target.resolve()
        with archive.open() as source, filesystem.open(path, "wb") as copy:
            while block := source.read(BYTES_A_REQUEST):
                if copy.tell() + len(block) > most_times * archive.size:
                    raise expands_too_far(archive)
                copy.write(block)
        done.write(b"")
    return one_file(target.url, archive.plain_name)._replace(archive=str(archive))


def _zip_members(archive: File) -> list[File]:
    with archive.open() as stream, zipfile.ZipFile(stream) as opened:
        members = [member for member in opened.infolist() if not member.is_dir()]
        # A member's record runs up to the next one, or to the directory.
        starts = sorted({member.header_offset for member in opened.infolist()})
        sizes = {start: end - start for start, end in pairwise([*starts, opened.start_dir])}
    if sum(member.file_size for member in members) > most_expanded(archive):
        raise expands_too_far(archive)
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
