"""What a word measure is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dask.delayed import Delayed

from dla_store.core.tasks import task
from dla_store.distance.graphs import Distances
from dla_store.ingestion.coals.text import Source, Text
from dla_store.ingestion.wordnet import database as wordnet
from dla_store.settings import Measures
from dla_store.store.reader import Store
from dla_store.store.remarks import Remark


@dataclass(frozen=True)
class Measured:
    """The words that a measure covers, their distances, and why it lacks the others."""

    words: list[str]
    distances: Distances | Delayed
    left_out: list[Remark] = field(default_factory=list)


# Measures any words on any text. It covers those that occur there.
OfText = Callable[[Text, list[str]], tuple[list[str], Distances]]


@dataclass(frozen=True)
class Measure:
    title: str
    # The datasets that it reads, besides `words`.
    inputs: tuple[str, ...]
    measure: Callable[[Store, list[str], Measures], Measured]
    # Identifies any outside resource that it reads, given that of its stored distances, if any.
    resources: Callable[[Store, Measures, Mapping[str, Any]], Mapping[str, Any]] = lambda *_: {}
    of_text: OfText | None = None


def corpus_measure(title: str, of_text: OfText) -> Measure:
    """A measure that reads the stored tokens, for the words that have COALS vectors."""

    def measure(store: Store, listed: list[str], _: Measures) -> Measured:
        frequent = store.open("coals").indexes["word"]
        words = [word for word in listed if word in frequent]
        return Measured(
            words, task("read-corpus", _on_whole_corpus, of_text, Source.of(store), words)
        )

    return Measure(title, ("coals",), measure, of_text=of_text)


def _on_whole_corpus(of_text: OfText, source: Source, words: list[str]) -> Distances:
    return of_text(source.text(), words)[1]


def wordnet_measure(title: str, of_senses: Callable[[Any, list[list[Any]]], Distances]) -> Measure:
    """A measure of each word's noun senses. WordNet is read here, so no worker needs it."""

    def measure(store: Store, listed: list[str], settings: Measures) -> Measured:
        reader = wordnet.open_wordnet(_wordnet(title, store, settings))
        senses = dict(
            zip(listed, wordnet.senses_of(reader, store.open("words"), listed), strict=True)
        )
        words = [word for word in listed if senses[word]]
        left_out = [(word, "no noun in WordNet") for word in listed if not senses[word]]
        return Measured(words, of_senses(reader, [senses[word] for word in words]), left_out)

    return Measure(title, (), measure, partial(_wordnet_edition, title))


def _wordnet(title: str, store: Store, settings: Measures) -> str:
    return wordnet.required(wordnet.wordnet_for(store, settings.wordnet), f"The measure {title}")


def _wordnet_edition(
    title: str, store: Store, settings: Measures, stored: Mapping[str, Any]
) -> Mapping[str, Any]:
    if stored and not settings.wordnet:
        return stored
    return wordnet.edition(_wordnet(title, store, settings))
