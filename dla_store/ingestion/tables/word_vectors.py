"""The user's own word vectors: word2vec text or binary, GloVe, or fastText's .vec."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, Any

import numpy as np
import xarray as xr

from dla_store.core.run import compute, runner
from dla_store.core.tasks import task
from dla_store.errors import InputError
from dla_store.ingestion.files.archives import expand
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import listing_digest, one_file
from dla_store.ingestion.tables.word_list import word_dataset, words_of
from dla_store.labels import identity, label
from dla_store.settings import Ingest
from dla_store.store.guard import Guard
from dla_store.store.location import Location
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import remark_variables
from dla_store.store.workspace import Step, Workspace

# Files list their commonest words first. These are kept too, for `identify` and `name`.
FIRST_WORDS = 20_000
_LONGEST_LINE = 1 << 20
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")


def plan_word_vectors(workspace: Workspace, settings: Ingest, guard: Guard) -> list[Step]:
    steps: list[Step] = []
    for name, path in settings.word_vectors.items():
        dataset = f"word_vectors/{name}"
        if dataset in workspace and not Location(path).exists():
            source = workspace.attributes(dataset)["source"]  # it is needed only for new words
        else:
            source = listing_digest([_the_file(path)])
        recipe = Recipe(dataset, inputs=workspace.fingerprints("words"), source=source)
        guard.same_source(recipe, "its file has changed")
        if not workspace.has(recipe):
            build = partial(_build, _the_file(path), words_of(workspace.open("words")), guard)
            steps.append(partial(workspace.ensure, recipe, build))
    return steps


def _the_file(path: str) -> File:
    files = expand([one_file(path)], None)
    if len(files) != 1:
        raise InputError(f"{Location(path)} holds {len(files)} files. Unpack the one to use.")
    return files[0]


def _build(file: File, listed: list[str], guard: Guard) -> xr.Dataset:
    runner().require(file.location)
    (found,) = compute("Reading word vectors", [task("read-word-vectors", read, file, listed)])
    left_out = [(word, "not among the vectors") for word in listed if word not in found]
    if len(left_out) == len(listed):
        raise InputError(f"{file} has none of the listed words. Check the file.")
    guard.no_skips(left_out)
    vectors = (("word", "dimension"), np.array(list(found.values())))
    return word_dataset(found).assign(vector=vectors, **remark_variables(left_out))


def read(file: File, listed: Sequence[str]) -> dict[str, np.ndarray]:
    """A word's lower-case entry is preferred, and otherwise its first."""
    wanted = {identity(word): word for word in listed}
    found: dict[str, np.ndarray] = {}
    settled = set()
    with file.open() as stream:
        for number, (spelling, values) in enumerate(_entries(file, stream)):
            key = identity(spelling)
            if not key or key in settled or (number >= FIRST_WORDS and key not in wanted):
                continue
            word = wanted.setdefault(key, label(spelling))
            is_better = spelling.islower() or word not in found
            if is_better and (vector := _parsed(file, spelling, values)).any():
                found[word] = vector
                if spelling.islower():
                    settled.add(key)
    return found


def _parsed(file: File, word: str, values: bytes | np.ndarray) -> np.ndarray:
    try:
        vector = np.array(values.split(), np.float32) if isinstance(values, bytes) else values
        if np.isfinite(vector).all():
            return vector
    except ValueError:
        pass
    raise InputError(f"{file} has something other than finite numbers for {word!r}. Repair it.")


def _entries(file: File, stream: IO[bytes]) -> Iterator[tuple[str, bytes | np.ndarray]]:
    first = stream.readline(_LONGEST_LINE).removeprefix(b"\xef\xbb\xbf")
    header = re.fullmatch(rb"\s*(\d+)[ \t]+(\d+)\s*", first)
    is_binary = file.plain_name.endswith(".bin")
    if first.startswith(_FASTTEXT_MODEL) or (is_binary and not header):
        raise InputError(f"{file} is not word2vec's binary form. For fastText, give the .vec file.")
    width = int(header[2]) if header else len(first.split()) - 1
    if not 2 <= width <= _LONGEST_LINE:
        raise InputError(f"{file} holds no word vectors. Give a word and its numbers on each line.")
    lines = itertools.chain(
        [] if header else [first], iter(partial(stream.readline, _LONGEST_LINE), b"")
    )
    entries: Iterator[tuple[bytes, bytes | np.ndarray]] = (
        _binary(stream, width) if is_binary else _text(file, lines, width)
    )
    count = 0
    for count, (word, values) in enumerate(entries, 1):  # noqa: B007
        yield word.decode(errors="replace"), values
    if header and count != int(header[1]):
        raise InputError(
            f"{file} promises {int(header[1]):,} words and holds {count:,}, so it is damaged or "
            "cut short. Replace it."
        )


def _text(file: File, lines: Iterator[bytes], width: int) -> Iterator[tuple[bytes, bytes]]:
    for line in filter(None, map(bytes.strip, lines)):
        word, _, values = line.partition(b" ")
        if values.count(b" ") != width - 1:  # tabs, or a word with spaces in it, as GloVe has
            word, *numbers = line.rsplit(None, width)
            if len(numbers) != width or re.search(rb"\s-?\d+\.\d+$", word):
                raise InputError(
                    f"{file} does not have {width} numbers on the line that starts {line[:20]!r}. "
                    "Repair it or, if it is word2vec's binary form, name it .bin."
                )
            values = b" ".join(numbers)
        yield word, values


def _binary(raw: Any, width: int) -> Iterator[tuple[bytes, np.ndarray]]:
    stream, word = io.BufferedReader(raw), b""
    while (ahead := stream.peek(1)[:256]) and len(word) < _LONGEST_LINE:
        word += stream.read(ahead.find(b" ") + 1 or len(ahead))
        if word.endswith(b" ") and len(values := stream.read(4 * width)) == 4 * width:
            yield word.strip(), np.frombuffer(values, "<f4")
            word = b""
