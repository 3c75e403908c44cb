"""Groups or cuts a corpus's files into pieces of about equal work."""

from functools import partial
from itertools import pairwise

from dla_store.ingestion.files.ahead import ahead
from dla_store.ingestion.text.formats import plain
from dla_store.ingestion.text.selection import Segment
from dla_store.settings import Ingest

PIECE_BYTES = 32 << 20
TYPICAL_COMPRESSION = 4
_COST_OF_A_FILE = 4 << 10


def split_into_pieces(
    texts: list[Segment], settings: Ingest, piece_bytes: int
) -> list[list[Segment]]:
    """The segments of each piece, in reading order."""
    pieces: list[list[Segment]] = []
    room = 0
    for text in texts:
        for segment in _cut(text, settings, piece_bytes):
            cost = (segment.stop - segment.start) * (
                TYPICAL_COMPRESSION if text.file.compression else 1
            )
            cost += _COST_OF_A_FILE
            if cost > room:
                pieces.append([])
                room = piece_bytes
            pieces[-1].append(segment)
            room -= cost
    return pieces


def _cut(whole: Segment, settings: Ingest, piece_bytes: int) -> list[Segment]:
    file, can_be_cut = (
        whole.file,
        whole.format in ("text", "tagged") and settings.encoding == "utf-8",
    )
    if file.size <= piece_bytes or not (can_be_cut and file.is_seekable):
        return [whole]
    count = -(-file.size // piece_bytes)
    offsets = [file.size * index // count for index in range(1, count)]
    cuts = sorted({0, *ahead(partial(plain.next_cut, file), offsets, [file.url]), file.size})
    return [whole._replace(start=start, stop=stop) for start, stop in pairwise(cuts)]
