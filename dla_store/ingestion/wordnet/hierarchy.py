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
    tagged = {key: int(count) for key, _, count in map(str.split, _lines(wordnet, "cntlist.rev"))}
    counts: Counter[int] = Counter()
    for line in _lines(wordnet, "data.noun"):
        offset, file, _, n_words, rest = line.split(" ", 4)
        fields = rest.lower().split(" ", 2 * int(n_words, 16))[:-1]
        pairs = zip(fields[::2], fields[1::2], strict=True)
        keys = {f"{word}%1:{file}:{int(number, 16):02}::" for word, number in pairs}
        counts[int(offset)] = sum(tagged.get(key, 0) for key in keys)
    return counts


def glosses(wordnet: Any) -> Iterator[str]:
    """Every synset's definition and examples."""
    for kind in ("noun", "verb", "adj", "adv"):
        yield from (line.partition("|")[2] for line in _lines(wordnet, f"data.{kind}"))
