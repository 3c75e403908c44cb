"""Each word's category and semantic depth, from the word list or else from WordNet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dla_store.errors import InputError, some
from dla_store.inputs.wordnet import HOW_TO_GET, find_wordnet, open_wordnet, senses_of
from dla_store.store.reader import Store

HOW_TO_GIVE = (
    f"Ingest a word list with `category` and `depth` columns, or use WordNet. {HOW_TO_GET}"
)


@dataclass(frozen=True)
class Facts:
    """By word. An unknown category is empty, and an unknown depth is NaN."""

    words: Sequence[str]
    category: list[str]
    depth: np.ndarray

    def require_categories(self) -> list[str]:
        if not any(self.category):
            raise InputError(f"The words have no categories. {HOW_TO_GIVE}")
        if lacking := [
            word for word, name in zip(self.words, self.category, strict=True) if not name
        ]:
            raise InputError(
                f"Some words have no category: {some(lacking)}. Give them one in the word list, or "
                "leave them out with --words."
            )
        return self.category


def word_facts(store: Store, words: Sequence[str], wordnet_path: str | None) -> Facts:
    """WordNet's answers are those of the listed synset, or else of the commonest noun sense."""
    listed = store.open("words").sel(word=list(words))
    category, depth = [""] * len(words), np.full(len(words), np.nan)
    if not {"category", "depth"} <= set(listed.coords) and (path := find_wordnet(wordnet_path)):
        for position, senses in enumerate(senses_of(open_wordnet(path), listed)):
            if senses:
                category[position] = senses[0].lexname().removeprefix("noun.").lower()
                depth[position] = senses[0].min_depth()
    return Facts(
        words,
        listed["category"].values.tolist() if "category" in listed else category,
        listed["depth"].values if "depth" in listed else depth,
    )
