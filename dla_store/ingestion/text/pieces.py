"""Groups or cuts a corpus's files into pieces of about equal work."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

from dla_store.ingestion.files.ahead import ahead
from dla_store.ingestion.files.file import File
from dla_store.ingestion.text.formats import plain
from dla_store.ingestion.text.selection import CorpusFile
from dla_store.settings import Ingest

PIECE_BYTES = 32 << 20
TYPICAL_COMPRESSION = 4
_COST_OF_A_FILE = 4 << 10


class Segment(NamedTuple):
    """The bytes of a file from `start` to `stop`."""

    file: File
    format: str
    start: int
    stop: int

    @property
    def part(self) -> File:
        is_whole = self.stop - self.start == self.file.size
        return self.file if is_whole else self.file.part(self.start, self.stop)


def split_into_pieces(
    texts: list[CorpusFile], settings: Ingest, piece_bytes: int
) -> list[list[Segment]]:
    """The segments of each piece, in reading order."""
    pieces: list[list[Segment]] = []
    room = 0
    for file, name in texts:
        is_cut = file.size > piece_bytes and _can_be_cut(file, name, settings)
        for start, stop in pairwise(_cuts(file, piece_bytes) if is_cut else (0, file.size)):
            cost = (stop - start) * (TYPICAL_COMPRESSION if file.compression else 1)
            cost += _COST_OF_A_FILE
            if cost > room:
                pieces.append([])
                room = piece_bytes
            pieces[-1].append(Segment(file, name, start, stop))
            room -= cost
    return pieces


def _can_be_cut(file: File, name: str, settings: Ingest) -> bool:
    return name in ("text", "tagged") and file.is_seekable and settings.encoding == "utf-8"


def _cuts(file: File, piece_bytes: int) -> list[int]:
    count = -(-file.size // piece_bytes)
    offsets = [file.size * index // count for index in range(1, count)]
    return sorted({0, *ahead(partial(plain.next_cut, file), offsets, [file.url]), file.size})
