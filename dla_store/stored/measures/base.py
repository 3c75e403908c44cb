"""A measure of a store's words, whose distances between the listed words are kept there."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import xarray as xr
from dask.delayed import Delayed

from dla_store.core.distances.tiles import Distances, Symmetric
from dla_store.core.measures import DistanceMatrix, Measure
from dla_store.core.run import compute
from dla_store.core.tasks import task
from dla_store.errors import InputError
from dla_store.ingestion.coals.text import Source, Text
from dla_store.ingestion.tables.word_list import words_of
from dla_store.labels import identity
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import Remark, remark_variables, summarise
from dla_store.stored.caches import cached


@dataclass(frozen=True)
class Measured:
    """The words that a measure covers, their distances, and why it lacks the others."""

    words: list[str]
    distances: Distances | Delayed
    left_out: list[Remark] = field(default_factory=list)


class StoredMeasure(Measure):
    title: str
    # The datasets that it reads, besides `words`.
    inputs: tuple[str, ...] = ()
    # Raise this when the same inputs come to give other distances.
    method: ClassVar[int] = 1

    def __init__(
        self, store: Store, name: str, wordnet: str | None, hit_counts: str | None
    ) -> None:
        self.store, self.name, self.wordnet, self.hit_counts = store, name, wordnet, hit_counts
        self.listed = words_of(store.open("words")) if "words" in store else []
        dataset = f"word_distance/{name}"
        resources = self.resources(
            store.attributes(dataset)["settings"] if dataset in store else {}
        )
        inputs = store.fingerprints(*self.inputs, *["words"] * bool(self.listed or not self.inputs))
        self.recipe = Recipe(dataset, resources, inputs, method=self.method)
        self.token = self.recipe.fingerprint

    @abstractmethod
    def measure(self, words: Sequence[str]) -> Measured:
        """Measure afresh those of the words that it covers."""

    def resources(self, stored: Mapping[str, Any]) -> Mapping[str, Any]:
        """Identifies any outside file that it reads, given that of its stored distances."""
        return {}

    @cached_property
    def _of_listed(self) -> Measured:
        return self.measure(self.listed)

    @cached_property
    def words(self) -> list[str]:  # type: ignore[override]
        is_held = self.store.has(self.recipe)
        return words_of(self.store.open(self.recipe.name)) if is_held else self._of_listed.words

    def dataset(self) -> xr.Dataset:
        """The lazy distances between the listed words."""
        measured = self._of_listed
        if not measured.words:
            reasons = "; ".join(summarise(measured.left_out))
            raise InputError(f"The measure {self.name} covers none of the listed words. {reasons}")
        matrix = Symmetric.of(self.name, self.token, len(measured.words), measured.distances)
        dataset = matrix.dataset(measured.words).assign(remark_variables(measured.left_out))
        return dataset.assign_attrs(title=self.title)

    def kept(self, words: Sequence[str], *, is_worth_storing: bool = True) -> DistanceMatrix | None:
        """The stored matrix, if it has these words."""
        if set(words) <= set(self.listed) and (
            found := cached(self.store, self.recipe, self.dataset, is_worth_storing)
        ):
            matrix = DistanceMatrix(
                self.name, words_of(found), self.token, found["distance"].variable
            )
            return matrix if set(words) <= set(matrix.words) else None
        return None

    def distances(self, words: Sequence[str], n_known: int) -> Distances | Delayed:
        kept = self.kept(words)
        return kept.distances(words, n_known) if kept else self.measure(words).distances

    def of_any(
        self, first: Sequence[str], rest: Sequence[str]
    ) -> tuple[list[str], Distances | Delayed]:
        if {*first, *rest} <= {*self.listed}:
            return super().of_any(first, rest)
        measured = self.measure([*first, *rest])
        return measured.words, measured.distances

    @cached_property
    def text(self) -> Delayed:
        """A task for the corpus with its lemmas."""
        return task("find-lemmas", Source.text, Source.of(self.store), token=self.token)

    def vocabulary(
        self, listed: Collection[str], count: int, text: Delayed | None = None
    ) -> list[str]:
        """The corpus's commonest content lemmas."""
        if "coals" not in self.store:
            return super().vocabulary(listed, count)
        taken = set(map(identity, listed))
        # `ingest --top-words` stores them in this order.
        ready = [word for word in words_of(self.store.open("coals")) if identity(word) not in taken]
        if len(ready) < count:
            lemmas = task(
                "find-common-words",
                _commonest,
                self.text if text is None else text,
                count + len(taken),
            )
            ready = [
                w for w in compute("Finding common words", [lemmas])[0] if identity(w) not in taken
            ]
        return ready[:count]


def _commonest(text: Text, count: int) -> list[str]:
    return text.lexicon.commonest(count, text.occurrences)[0]
