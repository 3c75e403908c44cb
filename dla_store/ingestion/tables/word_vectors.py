"""The user's own word vectors: which of a file's entries are kept, and under which words."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
import xarray as xr

from dla_store.core.run import compute, runner
from dla_store.core.tasks import task
from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import listing_digest
from dla_store.ingestion.tables.vector_formats import Entry, entries, vector_files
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
_ENTRIES_A_BATCH = 500  # NumPy parses many lines in half the time that it takes line by line


def plan_word_vectors(workspace: Workspace, settings: Ingest, guard: Guard) -> list[Step]:
    steps: list[Step] = []
    for name, path in settings.word_vectors.items():
        dataset = f"word_vectors/{name}"
        if dataset in workspace and not Location(path).exists():
            source = workspace.attributes(dataset)["source"]  # it is needed only for new words
        else:
            source = listing_digest(vector_files(path))
        recipe = Recipe(dataset, inputs=workspace.fingerprints("words"), source=source)
        guard.same_source(recipe, "its file has changed")
        if not workspace.has(recipe):
            build = partial(_build, vector_files(path), words_of(workspace.open("words")), guard)
            steps.append(partial(workspace.ensure, recipe, build))
    return steps


def _build(files: list[File], listed: list[str], guard: Guard) -> xr.Dataset:
    runner().require(files[0].location)
    (found,) = compute("Reading word vectors", [task("read-word-vectors", read, files, listed)])
    left_out = [(word, "not among the vectors") for word in listed if word not in found]
    if len(left_out) == len(listed):
        raise InputError(f"{files[0]} has none of the listed words. Check the file.")
    guard.no_skips(left_out)
    vectors = (("word", "dimension"), np.array(list(found.values())))
    return word_dataset(found).assign(vector=vectors, **remark_variables(left_out))


def read(files: list[File], listed: Sequence[str]) -> dict[str, np.ndarray]:
    """A word takes the entry that is spelled most like it, and the first of equals."""
    needed = {identity(word): word for word in listed}
    found: dict[str, np.ndarray] = {}
    closest: dict[str, tuple[bool, bool]] = {}
    for batch in batched(_candidates(files, needed), _ENTRIES_A_BATCH, strict=False):
        vectors = _numbers(files[0], [entry for _, entry in batch])
        are_finite = np.isfinite(vectors).all(axis=1)
        # Zeros stand for a word that the model does not know.
        are_usable = are_finite & vectors.any(axis=1)
        for row, (word, entry) in enumerate(batch):
            likeness = (entry.spelling == entry.spelling.lower(), label(entry.spelling) == word)
            if word in closest and likeness <= closest[word]:
                continue
            if are_usable[row]:
                found[word], closest[word] = vectors[row], likeness
            elif not are_finite[row] and identity(word) in needed:
                raise _not_numbers(files[0], entry)
    return found


def _candidates(files: list[File], needed: Mapping[str, str]) -> Iterator[tuple[str, Entry]]:
    """The entries that could stand for a listed word or one of the first, each with that word."""
    words = dict(needed)
    for position, entry in enumerate(entries(*files)):
        spelling, key = entry.spelling, identity(entry.spelling)
        if position >= FIRST_WORDS and key not in words:
            continue
        if key and (not _is_fragment(spelling) or spelling == needed.get(key)):
            yield words.setdefault(key, label(spelling)), entry


def _is_fragment(spelling: str) -> bool:
    """Whether a tokeniser left it: `crab-`, a word with a no-break space, or half a letter."""
    edges = spelling[0] + spelling[-1]
    return any(mark.isspace() or mark in "-_" for mark in edges) or "\ufffd" in spelling


def _numbers(file: File, batch: list[Entry]) -> np.ndarray:
    values: list[Any] = [entry.values for entry in batch]
    try:
        if isinstance(values[0], bytes):
            return np.loadtxt(values, np.float32, comments=None, delimiter=" ", ndmin=2)
        with np.errstate(over="ignore"):
            return np.array(values, np.float32)
    except ValueError:
        for entry in batch if len(batch) > 1 else ():  # finds the one to name
            _numbers(file, [entry])
        raise _not_numbers(file, batch[0]) from None


def _not_numbers(file: File, entry: Entry) -> InputError:
    return InputError(
        f"{file}, {entry.unit} {entry.number}, has something other than finite numbers for "
        f"{entry.spelling!r}. Repair it."
    )
