"""Each word's category and semantic depth, from the word list or else from WordNet."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from dla_store.errors import InputError, some
from dla_store.ingestion.tables.word_list import word_dataset, words_of
from dla_store.ingestion.wordnet import database as wordnet
from dla_store.store.recipe import Recipe
from dla_store.store.workspace import Workspace

HOW_TO_GIVE = (
    f"Ingest a word list with `category` and `depth` columns, or use WordNet. {wordnet.HOW_TO_GET}"
)


def word_facts(workspace: Workspace, words: Sequence[str], path: str | None) -> xr.Dataset:
    """The word list's columns as variables. An unknown category is empty, and a depth NaN."""
    listed = workspace.open("words").reset_coords()
    if not {"category", "depth"} <= set(listed):
        listed = _from_wordnet(workspace, path)[["category", "depth"]].assign(listed)
    return listed.sel(word=list(words)).load()


def require_categories(workspace: Workspace, words: Sequence[str], path: str | None) -> list[str]:
    categories = word_facts(workspace, words, path)["category"].values.tolist()
    if not any(categories):
        raise InputError(f"The words have no categories. {HOW_TO_GIVE}")
    if lacking := [word for word, name in zip(words, categories, strict=True) if not name]:
        raise InputError(
            f"Some words have no category: {some(lacking)}. Give them one in the word list, or "
            "leave them out with --words."
        )
    return list(categories)


def _from_wordnet(workspace: Workspace, path: str | None) -> xr.Dataset:
    """The answers for the listed synset, or else for the commonest noun sense."""
    listed = workspace.open("words")
    words = words_of(listed)

    def build(found: str | None) -> xr.Dataset:
        category, depth = np.full(len(words), "", object), np.full(len(words), np.nan)
        senses = wordnet.senses_of(wordnet.open_wordnet(found), listed, words) if found else []
        for position, first in ((place, own[0]) for place, own in enumerate(senses) if own):
            category[position] = first.lexname().removeprefix("noun.").lower()
            depth[position] = first.min_depth()
        return word_dataset(words).assign(category=("word", category), depth=("word", depth))

    inputs = workspace.fingerprints("words")
    if path is None and "taxonomy" in workspace:
        return workspace.open("taxonomy")
    if (found := wordnet.wordnet_for(workspace, path)) is None:
        return build(None)
    return workspace.ensure(
        Recipe("taxonomy", wordnet.edition(found), inputs), lambda: build(found)
    )
