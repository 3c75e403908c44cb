"""`ngd-hits`: the normalised Google distance from the user's table of hit counts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dla_store.errors import InputError
from dla_store.ingestion.files.file import File
from dla_store.ingestion.files.listing import listing_digest, one_file
from dla_store.ingestion.tables.numbers import read_numbers
from dla_store.ingestion.tables.reader import read_table
from dla_store.labels import identity
from dla_store.stored.measures.base import Measured, StoredMeasure
from dla_store.stored.measures.ngd import GoogleDistances

_ALL_PAGES = "*"


class HitCounts(StoredMeasure):
    title = "normalised Google distance (hit counts)"

    def _file(self) -> File:
        if not self.hit_counts:
            raise InputError("The measure ngd-hits needs --hit-counts FILE.")
        return one_file(self.hit_counts)

    def resources(self, stored: Mapping[str, Any]) -> Mapping[str, Any]:
        return (
            stored
            if stored and not self.hit_counts
            else {"hit_counts": listing_digest([self._file()])}
        )

    def measure(self, words: Sequence[str]) -> Measured:
        hits = _read(file := self._file())
        total = hits.pop(frozenset([_ALL_PAGES]), 0)
        if total <= max(hits.values(), default=0):
            raise InputError(
                f"{file} needs a row whose word is {_ALL_PAGES}, with the number of all pages, "
                "which is larger than any other."
            )
        keys = {word: key for word in words if hits.get(frozenset([key := identity(word)]))}
        try:
            together = [[hits[frozenset([a, b])] for b in keys.values()] for a in keys.values()]
        except KeyError as pair:
            raise InputError(
                f"{file} has no row for {' with '.join(sorted(pair.args[0]))}. Add it."
            ) from None
        left_out = [(word, "no hit count") for word in words if word not in keys]
        return Measured(list(keys), GoogleDistances(np.array(together), total), left_out)


def _read(file: File) -> dict[frozenset[str], float]:
    table = read_table(file, ["word", "other_word", "hits"])
    rows = zip(
        table.columns["word"], table.columns["other_word"], read_numbers(table, "hits"), strict=True
    )
    hits: dict[frozenset[str], float] = {}
    for index, (word, other, count) in enumerate(rows):
        key = frozenset(map(identity, (word, other or word)))
        if not count >= 0 or hits.setdefault(key, count) != count:
            raise InputError(f"{table.place(index)} has no count, or a second one. Correct it.")
    return hits
