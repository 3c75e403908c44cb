"""Whole-database views of WordNet, read from its files, since NLTK's objects would take seconds."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

_HYPERNYM = re.compile(r" @i? (\d{8}) n ")


def _lines(wordnet: Any, name: str) -> Iterator[str]:
    with wordnet.open(name) as stream:
        return (line for line in stream.read().splitlines() if not line.startswith(" "))


@cache
def parents(wordnet: Any) -> dict[int, list[int]]:
    """Each noun synset's hypernyms, instance links included, by offset."""
    return {
        int(line[:8]): list(map(int, _HYPERNYM.findall(line.partition("|")[0])))
        for line in _lines(wordnet, "data.noun")
    }


def ancestors(hypernyms: dict[int, list[int]], offset: int) -> dict[int, int]:
    """The fewest steps up to each ancestor, itself included."""
    steps, queue = {offset: 0}, [offset]
    for child in queue:
        for parent in hypernyms[child]:
            if parent not in steps:
                steps[parent] = steps[child] + 1
                queue.append(parent)
    return steps


def semcor_counts(wordnet: Any) -> Counter[int]:
    """How often each noun synset was tagged."""
    senses = {}
    for lemma, _, count, *rest in map(str.split, _lines(wordnet, "index.noun")):
        senses[lemma] = rest[-int(count) :]
    counts: Counter[int] = Counter()
    for key, number, count in map(str.split, _lines(wordnet, "cntlist.rev")):
        lemma, _, kind = key.partition("%")
        if kind.startswith("1") and 0 < int(number) <= len(senses.get(lemma, ())):
            counts[int(senses[lemma][int(number) - 1])] += int(count)
    return counts


def glosses(wordnet: Any) -> Iterator[str]:
    """Every synset's definition and examples."""
    for kind in ("noun", "verb", "adj", "adv"):
        yield from (line.partition("|")[2] for line in _lines(wordnet, f"data.{kind}"))
