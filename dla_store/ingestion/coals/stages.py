"""Makes the COALS vectors of the listed words from the stored corpus."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from dla_store.core.run import compute
from dla_store.core.tasks import task
from dla_store.errors import InputError
from dla_store.ingestion.coals import graphs, language, tally
from dla_store.ingestion.coals.lexicon import Rules
from dla_store.ingestion.coals.text import Source
from dla_store.ingestion.files.listing import one_file
from dla_store.ingestion.tables.rows import read_text
from dla_store.ingestion.tables.word_list import with_columns, word_dataset, words_of
from dla_store.ingestion.text.tokens import tokenise
from dla_store.settings import Ingest
from dla_store.store.guard import Guard
from dla_store.store.recipe import Recipe
from dla_store.store.remarks import remark_variables, summarise
from dla_store.store.workspace import Step, Workspace


def plan_coals(
    workspace: Workspace, settings: Ingest, guard: Guard, *, stopwords_are_named: bool
) -> list[Step]:
    """Check the settings, and return the work, which needs the corpus and words to be stored."""
    chosen = settings.pick("min_count", "contexts", "lemmatise", "language", "top_words")
    stored = workspace.attributes("coals")["settings"] if "coals" in workspace else {}
    if stored and not stopwords_are_named:
        chosen["stopwords"] = stored["stopwords"]
    elif settings.stopwords:
        chosen["stopwords"] = sorted(set(tokenise(read_text(one_file(settings.stopwords)))))
    else:
        chosen["stopwords"] = None
    if chosen["stopwords"] is None:
        language.function_words(settings.language)
    if settings.lemmatise:
        language.require_lemmas(settings.language)
    adds_words = settings.top_words >= stored.get("top_words", 0)
    guard.same_settings(Recipe("coals", chosen), except_for=["top_words"] if adds_words else [])
    return [partial(_ensure, workspace, chosen, guard)]


def _ensure(workspace: Workspace, settings: dict[str, Any], guard: Guard) -> None:
    has_words = "words" in workspace
    if "corpus" in workspace and (has_words or settings["top_words"]):
        inputs = workspace.fingerprints("corpus", *(["words"] if has_words else []))
        has_noun_readings = settings["lemmatise"] and settings["language"] in language.CAPITALISING
        recipe = Recipe("coals", settings, inputs, method=2 if has_noun_readings else 1)
        workspace.ensure(recipe, partial(_build, workspace, recipe, guard))


def _build(workspace: Workspace, recipe: Recipe, guard: Guard) -> xr.Dataset:
    corpus, scratch, settings = workspace.open("corpus"), workspace.scratch(recipe), recipe.settings
    word_list = workspace.open("words") if "words" in workspace else word_dataset([])
    listed = words_of(word_list)
    source = Source(corpus, Rules.of(settings), listed)
    prepare = partial(tally.prepare, source, settings["top_words"], scratch)
    ((words, contexts, doubts, edges),) = scratch.once(
        "Finding lemmas", "choose-contexts", [prepare]
    )
    if len(contexts) < 2:
        raise InputError(
            "The corpus has fewer than two words that can be contexts: the rest are function words "
            "or numbers. Check --corpus, --language and --stopwords."
        )
    passes = [[slice(*band) for band in bands] for bands in edges]
    sums = tally.Tally(scratch, passes, len(contexts), corpus.sizes["position"])
    workspace.require_space("COALS", 4 * len(words) * len(contexts))
    counts = [
        partial(sums.count, corpus, bands, part) for bands in passes for part in sums.stretches
    ]
    scratch.once("Counting co-occurrences", "count-cooccurrences", counts)
    surveys = scratch.once(
        "Summing counts", "survey-counts", [partial(sums.survey, b) for b in sums.bands]
    )
    frequency, is_constant = (np.concatenate(column) for column in zip(*surveys, strict=True))
    keep = (frequency >= settings["min_count"]) & ~is_constant
    dropped = np.flatnonzero(~keep[: len(listed)])
    arguments = (corpus, [words[row] for row in dropped], frequency[dropped], settings["min_count"])
    explain = task("explain", tally.reasons_to_drop, *arguments)
    left_out = compute("Naming rare words", [explain])[0] if len(dropped) else []
    guard.no_skips(left_out)
    if not keep.any():
        raise InputError(
            f"No word occurs often enough in the corpus. {'; '.join(summarise(left_out))}. Check "
            "the words and the corpus, or lower --min-count."
        )
    rows = np.flatnonzero(keep)
    dataset = graphs.coals(sums, rows, [words[row] for row in rows], contexts)
    dataset = dataset.assign(
        frequency=("word", frequency[rows]), **remark_variables(left_out, doubts)
    )
    return with_columns(dataset, word_list)
