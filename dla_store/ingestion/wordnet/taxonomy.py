"""Each word's category and semantic depth, from the word list or else from WordNet."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from dla_store.ingestion.tables.word_list import tidied, word_dataset, words_of
from dla_store.ingestion.wordnet import database as wordnet
from dla_store.store.reader import Store
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import announce, remark_variables
from dla_store.store.workspace import Workspace

log = logging.getLogger(__name__)

HOW_TO_GIVE = (
    f"Ingest a word list with `category` and `depth` columns, or use WordNet. {wordnet.HOW_TO_GET}"
)
_PICTURABLE = {f"noun.{name}" for name in ("animal", "artifact", "body", "food", "object", "plant")}


def word_facts(store: Store, words: Sequence[str], path: str | None) -> xr.Dataset:
    """The word list's columns as variables. An unknown category is empty, and a depth NaN.

    WordNet supplies `category` and `depth` if the list lacks them. A workspace saves its answers.
    """
    listed = tidied(store.open("words")).reset_coords()
    if not {"category", "depth"} <= set(listed):
        listed = _from_wordnet(store, path)[["category", "depth"]].assign(listed)
    return listed.sel(word=list(words)).load()


def _from_wordnet(store: Store, path: str | None) -> xr.Dataset:
    recipe_for = partial(Recipe, "taxonomy", inputs=store.fingerprints("words"), method=2)
    stored = store.attributes("taxonomy") if "taxonomy" in store else None
    if stored and not path and store.has(recipe_for(stored["settings"])):
        return store.open("taxonomy")
    found = wordnet.wordnet_for(store, path)
    if found is None and stored:
        log.warning(
            "The stored categories and depths are those of each word's first sense, by which a "
            "tiger is a person. WordNet is needed to correct them. %s",
            wordnet.HOW_TO_GET,
        )
        return store.open("taxonomy")
    build = partial(_taxonomy, store.open("words"), found)
    if found and isinstance(store, Workspace):
        return store.ensure(recipe_for(wordnet.edition(found)), build)
    announce("taxonomy", taxonomy := build(), set())
    return taxonomy


def _taxonomy(listed: xr.Dataset, found: str | None) -> xr.Dataset:
    """The answers for a word's listed synset, or else its first sense that can be pictured."""
    words, ambiguous = words_of(listed), []
    category, depth = np.full(len(words), "", object), np.full(len(words), np.nan)
    senses = wordnet.senses_of(wordnet.open_wordnet(found), listed, words) if found else []
    for position, own in enumerate(senses):
        if likely := [sense for sense in own if sense.lexname() in _PICTURABLE] or own:
            first, *others = dict.fromkeys(
                s.lexname().removeprefix("noun.").lower() for s in likely
            )
            category[position], depth[position] = first, likely[0].min_depth()
            if others:
                choice = f"taken as {first}, not {' or '.join(others)}"
                ambiguous.append((words[position], f"ambiguous without a `synset`: {choice}"))
    return word_dataset(words).assign(
        category=("word", category), depth=("word", depth), **remark_variables(noted=ambiguous)
    )
