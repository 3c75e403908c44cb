"""`ngd-hits`: the normalised Google distance from the user's table of hit counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dla_store.distance.measures.base import Measure, Measured
from dla_store.distance.measures.ngd import GoogleDistances
from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import listing_digest, one_file
from dla_store.ingestion.tables.reader import read_table
from dla_store.ingestion.tables.word_list import typed_column
from dla_store.labels import identity
from dla_store.settings import Measures
from dla_store.store.reader import Store

_ALL_PAGES = "*"


def _file(settings: Measures) -> File:
    if not settings.hit_counts:
        raise InputError("The measure ngd-hits needs --hit-counts FILE.")
    return one_file(settings.hit_counts)


def _resources(_: Store, settings: Measures, stored: Mapping[str, Any]) -> Mapping[str, Any]:
    if stored and not settings.hit_counts:
        return stored
    return {"hit_counts": listing_digest([_file(settings)])}


def _read(file: File) -> dict[frozenset[str], float]:
    table = read_table(file, ["word", "other_word", "hits"])
    counts = typed_column(file, "hits", table.columns["hits"], must_be_numbers=True)
    rows = zip(
        table.row_numbers, table.columns["word"], table.columns["other_word"], counts, strict=True
    )
    hits: dict[frozenset[str], float] = {}
    for number, word, other, count in rows:
        key = frozenset(map(identity, (word, other or word)))
        if not count >= 0 or hits.setdefault(key, count) != count:
            raise InputError(f"{file}, row {number}, has no count, or a second one. Correct it.")
    return hits


def _measure(_: Store, listed: list[str], settings: Measures) -> Measured:
    hits = _read(file := _file(settings))
    total = hits.pop(frozenset([_ALL_PAGES]), 0)
    if total <= max(hits.values(), default=0):
        raise InputError(
            f"{file} needs a row whose word is {_ALL_PAGES}, with the number of all pages, which "
            "is larger than any other."
        )
    keys = {word: key for word in listed if hits.get(frozenset([key := identity(word)]))}
    try:
        together = [[hits[frozenset([a, b])] for b in keys.values()] for a in keys.values()]
    except KeyError as pair:
        raise InputError(
            f"{file} has no row for {' with '.join(sorted(pair.args[0]))}. Add it."
        ) from None
    left_out = [(word, "no hit count") for word in listed if word not in keys]
    return Measured(list(keys), GoogleDistances(np.array(together), total), left_out)


MEASURE = Measure("normalised Google distance (hit counts)", (), _measure, _resources)
