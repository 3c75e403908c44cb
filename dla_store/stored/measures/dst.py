"""`dst`: one less the correlation of the COALS vectors."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.distances.tiles import Distances, Symmetric
from dla_store.core.distances.vectors import Cosines, Rows, unit_rows
from dla_store.core.measures import positions_of
from dla_store.core.run import compute, runner
from dla_store.core.tasks import spans, task
from dla_store.ingestion.coals.text import Text
from dla_store.ingestion.tables.word_list import words_of
from dla_store.stored.caches import cached
from dla_store.stored.measures.base import Measured
from dla_store.stored.measures.corpus import CorpusMeasure

_WORDS_A_TASK = 2500


class Coals(CorpusMeasure):
    title, inputs = "distributional (COALS)", ("coals",)

    @staticmethod
    def of_text(text: Text, words: list[str]) -> tuple[list[str], Distances]:
        seen, vectors = seen_vectors(text, words)
        return seen, Cosines(vectors, centre=True)

    @cached_property
    def words(self) -> list[str]:  # type: ignore[override]
        """Those of `ingest --top-words` too."""
        return words_of(self.store.open("coals"))

    def _rows(self, words: Sequence[str]) -> Rows:
        return Rows(self.store.open("coals")["vector"].variable, positions_of(words, self.words))

    def measure(self, words: Sequence[str]) -> Measured:
        covered = list(filter(set(self.words).__contains__, words))
        return Measured(covered, self.distances(covered, len(covered)))

    def distances(self, words: Sequence[str], n_known: int) -> Distances:
        return Cosines(self._rows(words), centre=True)

    def matrix(self, words: Sequence[str]) -> Symmetric:
        kept = self.kept(words, is_worth_storing=2 * len(words) >= len(self._of_listed.words))
        return kept.matrix(words) if kept else super().matrix(words)

    def of_any(
        self, first: Sequence[str], rest: Sequence[str]
    ) -> tuple[list[str], Distances | Delayed]:
        """Words that have no stored vector are counted in the corpus now."""
        words, held = [*first, *rest], set(self.words)
        if not (new := [word for word in words if word not in held]):
            return words, self.distances(words, len(first))
        ((seen, counted),) = compute(
            "Reading the corpus", [task("count-words", seen_vectors, self.text, new)]
        )
        stored = [word for word in words if word in held]
        covered = list(filter({*stored, *seen}.__contains__, words))
        vectors = np.vstack([np.asarray(self._rows(stored)), counted])
        vectors = vectors[positions_of(covered, stored + seen)]
        return covered, runner().share(Cosines(vectors, centre=True))

    def to_vocabulary(
        self, known: Sequence[str], listed: Collection[str], count: int, others: Sequence[str] = ()
    ) -> tuple[list[str], Delayed]:
        others = list(filter(set(self.words).__contains__, others)) if count else others
        # The distances among the known words alone may be stored.
        covered, top = (
            self.to_known(known, others) if others else (list(known), self.matrix(known).whole())
        )
        if not count:
            return covered, top
        recipe = replace(
            self.recipe, name=f"{self.recipe.name}.top{count}", settings={"count": count}
        )
        build = partial(self._to_listed, count)
        found = cached(self.store, recipe, build) or build()
        matrix = found["distance"].variable
        columns = positions_of(known, found.indexes["other_word"])
        rows = matrix if self.store.has(recipe) else runner().share(matrix)
        return covered + words_of(found), task("add-vocabulary", _below, top, rows, columns)

    def _to_listed(self, count: int) -> xr.Dataset:
        """The distances from the commonest unlisted words to the listed ones."""
        listed, held, text = self._of_listed.words, set(self.words), self.text
        if len(held) - len(listed) < count:  # lemmatising takes seconds, so it is done once
            (text,) = runner().keep("Finding lemmas", [text])
        lemmas = self.vocabulary(self.listed, count, text)
        columns = task("read-vectors", _unit, self._rows(listed))
        tasks = [
            task("dst-distances", _to_columns, own, [self._rows(own)], columns)
            if set(own) <= held
            else task("dst-distances", _from_text, own, text, columns)
            for own in (lemmas[part] for part in spans(len(lemmas), _WORDS_A_TASK))
        ]
        parts = compute("Measuring the vocabulary", tasks)
        words = np.array([word for seen, _ in parts for word in seen], object)
        distances, stop = np.empty((len(words), len(listed)), np.float32), len(words)
        while parts:  # each is let go once it is copied, or there would be two of everything
            own = parts.pop()[1]
            distances[stop - len(own) : stop], stop = own, stop - len(own)
        labels = {"word": words, "other_word": np.array(listed, object)}
        return xr.Dataset({"distance": (tuple(labels), distances)}, labels)


def seen_vectors(text: Text, words: list[str]) -> tuple[list[str], np.ndarray]:
    """The words whose COALS vectors in this text are not constant, and those vectors."""
    vectors = np.concatenate(list(text.vectors(text.rows(words))))
    seen = np.flatnonzero(np.ptp(vectors, axis=1))
    return [words[row] for row in seen], vectors[seen]


def _below(top: np.ndarray, matrix: xr.Variable[Any, Any], columns: np.ndarray) -> np.ndarray:
    rows = np.empty((len(top) + len(matrix), len(columns)), np.float32)
    rows[: len(top)] = top
    for band in spans(len(matrix), _WORDS_A_TASK):
        matrix[band].values.take(columns, axis=1, out=rows[len(top) :][band], mode="clip")
    return rows


def _unit(rows: Rows | np.ndarray) -> np.ndarray:
    return unit_rows(np.asarray(rows), centre=True)


def _to_columns(
    words: list[str], bands: Iterable[Rows | np.ndarray], columns: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The words whose vectors vary, and their distances. `columns` are centred unit vectors."""
    varies, parts = [], []
    for own in map(np.asarray, bands):
        spreads = np.vecdot(own, own) - own.sum(axis=1) ** 2 / own.shape[1]
        varies += (seen := spreads > 0).tolist()
        parts.append(np.maximum(1 - (own @ columns.T)[seen] / np.sqrt(spreads[seen, None]), 0))
    return list(compress(words, varies)), np.vstack(parts)


def _from_text(lemmas: list[str], text: Text, columns: np.ndarray) -> tuple[list[str], np.ndarray]:
    return _to_columns(lemmas, text.vectors(text.lexicon.lemma_rows(lemmas)), columns)
