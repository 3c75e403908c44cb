"""Files of word vectors: word2vec text or binary, GloVe, fastText's .vec, .npy, or a table."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, takewhile
from typing import Any, NamedTuple

import numpy as np

from dla_store.errors import InputError
from dla_store.ingestion.files.archives import expand
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import is_there, one_file
from dla_store.ingestion.tables.numbers import is_number, read_numbers
from dla_store.ingestion.tables.reader import find_table, headless_table
from dla_store.ingestion.tables.rows import SPREADSHEETS, likeliest_split, read_text
from dla_store.labels import column_name

_LONGEST_LINE = 1 << 20
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_WORD_HEADERS = ("word", "words", "token", "term")
# Tables alone have a header or quotes, or are saved as UTF-16.
_TABLE_OPENING = re.compile(rb'(?i)\t\w+\t|word\t(0\t1|[a-z])|"\w*"[ \t]|\xff\xfe|\xfe\xff')
_FLOAT = re.compile(rb"(?i)[-+]?([\d.]+(e[-+]?\d+)?|nan|inf)")


class Entry(NamedTuple):
    """A word and its vector. Most entries are never wanted, so numbers may still be text."""

    spelling: str
    values: bytes | np.ndarray
    unit: str  # what `number` counts: lines, rows or entries
    number: int


def vector_files(path: str) -> list[File]:
    """The file of vectors and, for a NumPy array, the file beside it that lists its words."""
    files = expand([whole := one_file(path)], None)
    if len(files) != 1:
        raise InputError(f"{whole} holds {len(files)} files. Unpack the one to use.")
    if not files[0].plain_name.endswith(".npy"):
        return files
    stem = whole.name.removesuffix(whole.name[whole.name.lower().rfind(".npy") :])
    names = [f"{stem}.txt", f"{stem}.vocab", "vocab.txt", "words.txt"]
    for beside in filter(is_there, (path.removesuffix(whole.name) + name for name in names)):
        return [*files, one_file(beside)]
    raise InputError(f"{whole} has no list of words. Put one a line in {names[0]}, beside it.")


def entries(file: File, word_file: File | None = None) -> Iterator[Entry]:
    if word_file:
        yield from _array(file, word_file)
        return
    with file.open() as stream:
        first = stream.readline(_LONGEST_LINE).removeprefix(b"\xef\xbb\xbf")
        if file.plain_name.endswith((".csv", *SPREADSHEETS)) or _TABLE_OPENING.match(first):
            yield from _table(file)
            return
        header = re.fullmatch(rb"\s*(\d+)[ \t]+(\d+)\s*", first)
        is_binary = file.plain_name.endswith(".bin")
        width = int(header[2]) if header else _width(first)
        if first.startswith(_FASTTEXT_MODEL):
            raise InputError(f"{file} is a whole fastText model. Give its .vec file.")
        if not is_binary and re.search(rb"\d ?\r[^\r\n]", first):
            raise InputError(f"{file} has the line ends of old Macs. Save it with those of Unix.")
        if not 2 <= width <= _LONGEST_LINE:
            raise InputError(
                f"{file}, line 1, holds no word vector. Give a word and its numbers on each line, "
                "a .csv table, word2vec's .bin, or a .npy array with its words beside it."
            )
        lines = iter(partial(stream.readline, _LONGEST_LINE), b"")
        if is_binary:
            opening = next(lines, b"") if header else first
            if not header or _width(opening) == width:
                raise InputError(f"{file} is text, not word2vec's binary form. Name it .txt.")
            found = _binary(opening, stream, width)
        else:
            found = _text(file, enumerate(chain([b"" if header else first], lines), 1), width)
        count = 0
        for entry in found:
            count += 1
            yield entry
    if header and count != int(header[1]):
        raise InputError(
            f"{file} promises {int(header[1]):,} words and holds {count:,}, so it is damaged or "
            "cut short. Replace it."
        )


def _width(line: bytes) -> int:
    """How many numbers follow the word, which may be a number itself, or white space."""
    fields = line.split()[0 if line[:1].isspace() else 1 :]
    return len(list(takewhile(_FLOAT.fullmatch, reversed(fields))))


def _text(file: File, lines: Iterable[tuple[int, bytes]], width: int) -> Iterator[Entry]:
    for number, line in lines:
        word, _, values = line.rstrip().partition(b" ")
        if not word or values.count(b" ") != width - 1:  # tabs, or spaces in the word
            if not (fields := line.split()):
                continue
            word, values = b" ".join(fields[:-width]), b" ".join(fields[-width:])
            is_short = len(fields) < width + (not line[:1].isspace())
            if is_short or re.search(rb" -?\d+\.\d+(e[-+]?\d+)?$", word):
                raise InputError(
                    f"{file}, line {number}, does not have {width} numbers after its word: "
                    f"{line[:20]!r}. Repair it or, if it is word2vec's binary form, name it .bin."
                )
        yield Entry(word.decode(errors="replace"), values, "line", number)


def _binary(opening: bytes, stream: Any, width: int) -> Iterator[Entry]:
    """Each entry is a word, a space and float32 values. `opening` has been read already."""
    pending, number = opening, 0
    for block in chain(iter(partial(stream.read, _LONGEST_LINE), b""), [b""]):
        pending, start = pending + block, 0
        while 0 <= (space := pending.find(b" ", start)) < len(pending) - 4 * width:
            word, number = pending[start:space].strip().decode(errors="replace"), number + 1
            yield Entry(word, np.frombuffer(pending, "<f4", width, space + 1), "entry", number)
            start = space + 1 + 4 * width
        if len(pending := pending[start:]) > _LONGEST_LINE + 4 * width:
            return


def _array(file: File, word_file: File) -> Iterator[Entry]:
    with file.open() as stream:
        try:
            rows = np.lib.format.read_array(stream, allow_pickle=False)
        except (ValueError, MemoryError) as error:
            raise InputError(
                f"{file} cannot be read as an array ({error}). Save it again."
            ) from None
    if rows.ndim != 2 or rows.dtype.kind not in "fiu" or rows.shape[1] < 2:
        raise InputError(f"{file} holds {rows.dtype} of shape {rows.shape}. Give a row a word.")
    words = [line.strip(" \t") for line in re.split("\r\n?|\n", read_text(word_file))]
    if not any(words[len(rows) + 1 :]) and words[0] == "word" and any(words[len(rows) :]):
        del words[0]  # a header
    if any(words[len(rows) :]) or not any(words[len(rows) - 1 :]):
        raise InputError(
            f"{file} has {len(rows):,} rows, and {word_file} lists {sum(map(bool, words)):,} "
            "words. Give the word of each row, one a line."
        )
    for number, (word, row) in enumerate(zip(words, rows, strict=False), 1):
        yield Entry(word, row, "row", number)


def _table(file: File) -> Iterator[Entry]:
    """A row a word, and a column a dimension, with or without a header."""
    first = next((row.cells for row in likeliest_split(file).head), [])
    is_data = any(map(is_number, first[1:])) and not _naming(first)
    table = (None if is_data else find_table(file, ["word"], _naming)) or headless_table(file)
    words = table.columns.pop("word" if table.header else next(iter(table.columns), ""), [])
    dimensions = [name for name, cells in table.columns.items() if any(map(is_number, cells))]
    if len(dimensions) < 2:
        raise InputError(f"{file} holds no word vectors. Give a word and its numbers in each row.")
    rows = np.column_stack([read_numbers(table, name) for name in dimensions])
    for number, word, row in zip(table.row_numbers, words, rows, strict=True):
        yield Entry(word, row, "row", number)


def _naming(cells: list[str]) -> dict[str, int]:
    """The columns, if this row is a header. R's and pandas's leave that of the words empty."""
    names = list(map(column_name, cells))
    dimensions = {str(position + 1): position for position, name in enumerate(names) if name}
    word = next((names.index(name) for name in (*_WORD_HEADERS, "") if name in names), None)
    dimensions = {key: position for key, position in dimensions.items() if position != word}
    labels = [cells[position] for position in dimensions.values()]
    numbered = [list(map(str, range(start, start + len(labels)))) for start in (0, 1)]
    is_header = len(labels) > 1 and (labels in numbered or not any(map(is_number, labels)))
    if word is None and is_header and labels not in numbered:
        word = dimensions.pop("1")
    # Beside d1, d2 and d3, a column such as `frequency` is no dimension.
    series = {key: at for key, at in dimensions.items() if names[at][-1].isdigit()}
    dimensions = series if len(series) > 1 else dimensions
    return {"word": word, **dimensions} if is_header and word is not None else {}
