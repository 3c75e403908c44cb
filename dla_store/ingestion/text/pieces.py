"""Decides which files are text, and groups or cuts them into pieces of about equal work."""

import mimetypes
import re
from itertools import pairwise
from typing import NamedTuple

from dla_store.errors import require_one_of
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import is_clutter
from dla_store.ingestion.text.formats import FORMATS, plain
from dla_store.settings import Ingest

PIECE_BYTES = 32 << 20
TYPICAL_COMPRESSION = 4
_COST_OF_A_FILE = 16 << 10
_ABOUT_THE_CORPUS = re.compile(r"(readme|licen[cs]e|copying)(\.(txt|md))?")
_NAMES = re.compile("|".join(f"(?P<{key}>{known.names})" for key, known in FORMATS.items()))
_NEVER_TEXT = re.compile(r"(image|audio|video)/|application/(pdf|msword|vnd|zip)")


class Segment(NamedTuple):
    """A file, or part of one."""

    file: File
    format: str
    starts_file: bool = True
    ends_file: bool = True


def format_of(file: File, settings: Ingest) -> str | None:
    """The file's format, or None for a stray file."""
    if settings.format:
        require_one_of("--format", settings.format, FORMATS)
    name = file.plain_name
    if is_clutter(file.name) or _ABOUT_THE_CORPUS.fullmatch(name) or name.endswith(".zarr"):
        return None
    if settings.format:
        own = re.fullmatch(FORMATS[settings.format].names, name)
        kind = mimetypes.guess_type(name)[0] or ""
        return None if _NEVER_TEXT.match(kind) and not own else settings.format
    return found.lastgroup if (found := _NAMES.fullmatch(name)) else None


def split_into_pieces(
    files: list[tuple[File, str]], settings: Ingest, piece_bytes: int
) -> list[list[Segment]]:
    """The segments of each piece, in reading order."""
    pieces: list[list[Segment]] = []
    room = 0
    for file, name in files:
        for segment in _segments(file, name, settings, piece_bytes):
            cost = segment.file.size * (TYPICAL_COMPRESSION if file.compression else 1)
            cost += _COST_OF_A_FILE
            if cost > room:
                pieces.append([])
                room = piece_bytes
            pieces[-1].append(segment)
            room -= cost
    return pieces


def _segments(file: File, name: str, settings: Ingest, piece_bytes: int) -> list[Segment]:
    can_be_cut = name == "text" and file.is_seekable and settings.encoding == "utf-8"
    if file.size <= piece_bytes or not can_be_cut:
        return [Segment(file, name)]
    count = -(-file.size // piece_bytes)
    inner = {plain.next_cut(file, file.size * index // count) for index in range(1, count)}
    cuts = sorted({0, *inner, file.size})
    return [
        Segment(file.part(start, stop), name, start == 0, stop == file.size)
        for start, stop in pairwise(cuts)
    ]
