"""Measures that are made from the stored tokens, and so can be made from a sample of them too."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from dask.delayed import Delayed

from dla_store.core.distances.tiles import Distances, whole
from dla_store.core.run import compute, runner
from dla_store.core.tasks import task
from dla_store.errors import InputError
from dla_store.ingestion.coals.text import Source, Text
from dla_store.stored.measures.base import Measured, StoredMeasure

# Measures any words on any text. It covers those that occur there.
OfText = Callable[[Text, list[str]], tuple[list[str], Distances]]

_MOST_AT_ONCE = 8000


class CorpusMeasure(StoredMeasure):
    inputs: tuple[str, ...] = ("coals", "corpus")

    @staticmethod
    @abstractmethod
    def of_text(text: Text, words: list[str]) -> tuple[list[str], Distances]:
        """Those of the words that occur in the text, and their distances there."""

    def measure(self, words: Sequence[str]) -> Measured:
        frequent = self.store.open("coals").indexes["word"]
        covered = [word for word in words if word in frequent]
        return Measured(covered, task("read-corpus", _distances, self.of_text, self.text, covered))

    def of_any(
        self, first: Sequence[str], rest: Sequence[str]
    ) -> tuple[list[str], Distances | Delayed]:
        if {*first, *rest} <= {*self.words}:
            return super().of_any(first, rest)
        if len(words := [*first, *rest]) > _MOST_AT_ONCE:
            raise InputError(
                f"{self.name} can measure at most {_MOST_AT_ONCE:,} words at once, and this needs "
                f"{len(words):,}. Give a smaller --among, or use dst."
            )
        reading = task("read-corpus", self.of_text, self.text, words)
        ((seen, distances),) = compute("Reading the corpus", [reading])
        return seen, runner().share(distances)

    @property
    def n_tokens(self) -> int:
        return int(self.store.open("corpus").sizes["position"])

    @cached_property
    def _segments(self) -> Delayed:
        return task("find-documents", Source.segments, Source.of(self.store))

    def on_less_text(self, words: Sequence[str], size: int, seed: Sequence[int]) -> Delayed:
        arguments = (self.name, self.of_text, self.text, self._segments, list(words), size, seed)
        return task("measure-sample", _on_sample, *arguments)


def _distances(of_text: OfText, text: Text, words: list[str]) -> Distances:
    return of_text(text, words)[1]


def _on_sample(
    name: str,
    of_text: OfText,
    text: Text,
    segments: np.ndarray,
    words: list[str],
    size: int,
    seed: Sequence[int],
) -> tuple[np.ndarray, np.ndarray]:
    seen, distances = of_text(text.sample(segments, size, np.random.default_rng(seed)), words)
    return np.isin(np.array(words, str), np.array(seen, str)), whole(name, distances, len(seen))
