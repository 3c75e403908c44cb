"""The ingest stage: checks every input first, then brings corpus, words and photos up to date."""

import logging
from collections.abc import Collection, Sequence
from typing import Any

import xarray as xr

from dla_store.core import FEWEST_WORDS
from dla_store.errors import InputError, some
from dla_store.ingestion.coals.stages import plan_coals
from dla_store.ingestion.features import requested_features
from dla_store.ingestion.features.stages import are_up_to_date, plan_images
from dla_store.ingestion.files.listing import is_there
from dla_store.ingestion.models.text_encoder import plan_text_encoders
from dla_store.ingestion.overlap import overlapped
from dla_store.ingestion.photos.source import PhotoSource
from dla_store.ingestion.tables.word_list import (
    columns_of,
    read_word_list,
    require_headers,
    tidied,
    word_dataset,
    words_of,
)
from dla_store.ingestion.tables.word_vectors import plan_word_vectors
from dla_store.ingestion.text.stages import plan_corpus
from dla_store.settings import Ingest
from dla_store.settings.models import ModelSettings
from dla_store.store.guard import Guard
from dla_store.store.index import without_blanks
from dla_store.store.recipe import Recipe, digest
from dla_store.store.remarks import remarks_of, summarise
from dla_store.store.workspace import Workspace
from dla_store.urls import redacted

log = logging.getLogger(__name__)

_NOT_REMEMBERED = {"overwrite", "strict"}
_NAMED = ("image_vectors", "word_vectors")
# Each encoder's datasets record its own options, so that those of another leave it alone.
_MODEL_OPTIONS = set(ModelSettings.model_fields)


def ingest(workspace: Workspace, given: Ingest) -> None:
    settings = _with_stored(given, workspace.index.ingest_settings)
    if not (settings.corpus or settings.images or settings.words):
        raise InputError("There is nothing to ingest. Give --corpus, --images or --words.")
    if given.columns:
        require_headers(given.columns, settings.words, settings.images)
    named = given.model_fields_set - _NOT_REMEMBERED or _still_there(settings)
    workspace.index.ingest_settings = _remembered(settings)
    guard = Guard(workspace.published, settings.overwrite, settings.strict)
    _bring_up_to_date(workspace, settings, guard, named)
    if "coals" in workspace and "images" in workspace:
        coals, images = workspace.open("coals"), workspace.open("images")
        common = set(words_of(coals)) & set(words_of(images))
        _require_common_words(common, remarks_of(coals) + remarks_of(images))


def remake(workspace: Workspace, names: Sequence[str]) -> None:
    """Make damaged datasets again from the stored options, if their inputs are as they were."""
    settings = Ingest.parse(workspace.index.ingest_settings)
    sources = {name: workspace.attributes(name)["source"] for name in names}
    for name in names:
        workspace.published.damaged[name] = workspace.attributes(name)
        workspace.remove(name)
        del workspace.published.index.datasets[name]
    guard = Guard(workspace.published, overwrite=False, strict=False)
    _bring_up_to_date(workspace, settings, guard, {"corpus", "words"}.intersection(names))
    for name, source in sources.items():
        if name not in workspace or workspace.attributes(name)["source"] != source:
            raise InputError(f"The files that {name} was made from are gone or have changed.")


def _bring_up_to_date(
    workspace: Workspace, settings: Ingest, guard: Guard, named: set[str]
) -> None:
    """`named` holds the options whose files are to be looked at afresh."""
    text = plan_corpus(workspace, settings, guard, "corpus" in named) if settings.corpus else []
    listed = _word_list(workspace, settings, named)
    source = PhotoSource(workspace, settings, listed)

    def must_read_photos() -> bool:
        """Asked afresh, since storing the words can put the photos out of date."""
        is_needed = "images" in named or "words" not in workspace
        return bool(settings.images) and (is_needed or not are_up_to_date(workspace, settings))

    if listed is not None:
        _store_words(workspace, listed, guard)
    elif must_read_photos() and _may_have_changed(workspace, settings, source):
        _store_words(workspace, word_dataset(source.sorted.files), guard)
    text += plan_coals(workspace, settings, guard, stopwords_are_named="stopwords" in named)
    text += plan_word_vectors(workspace, settings, guard)
    text_encoders = plan_text_encoders(workspace, settings, guard)
    photos = plan_images(workspace, settings, guard, source) if must_read_photos() else []
    _drop_unwanted(workspace, settings, guard)
    if photos and settings.corpus:  # the listing may show this before any work is done
        _require_common_words(source.sorted.files, source.sorted.left_out)

    overlapped(text, photos)
    for step in text_encoders:  # last, so that two networks are never at work together
        step()


def _with_stored(given: Ingest, stored: dict[str, Any]) -> Ingest:
    """An omitted option keeps its stored value, and a named feature joins those stored."""
    values = {key: value for key, value in stored.items() if key not in _MODEL_OPTIONS}
    values |= given.model_dump(exclude_unset=True)
    values |= {key: stored.get(key, {}) | getattr(given, key) for key in _NAMED}
    return Ingest.parse(values)


def _still_there(settings: Ingest) -> set[str]:
    """With no option given, the stored inputs are read again, but for those that have gone."""
    found = set()
    for name in ("corpus", "images", "words", "stopwords"):
        paths = getattr(settings, name) or ()
        paths = [paths] if isinstance(paths, str) else paths
        if gone := [redacted(path) for path in paths if not is_there(path)]:
            log.warning("%s is no longer there, so what was read from it is kept.", some(gone))
        elif paths:
            found.add(name)
    return found


def _remembered(settings: Ingest) -> dict[str, Any]:
    def safe(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: safe(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(safe, value))
        return redacted(value) if isinstance(value, str) else value

    values = settings.model_dump(mode="json", exclude=_NOT_REMEMBERED | _MODEL_OPTIONS)
    return safe(without_blanks(values))


def _word_list(workspace: Workspace, settings: Ingest, named: set[str]) -> xr.Dataset | None:
    """The user's own list, or None if the photo folders name the words."""
    if settings.words is None:
        return None
    is_read_otherwise = bool(named & {"columns", "homonyms"}) and is_there(settings.words)
    if "words" in named or is_read_otherwise or "words" not in workspace:
        return read_word_list(settings.words, settings.columns, settings.homonyms)
    return tidied(workspace.open("words").load())


def _may_have_changed(workspace: Workspace, settings: Ingest, photos: PhotoSource) -> bool:
    if "images" not in workspace or "words" not in workspace:
        return True
    if "signature" not in workspace.open("images"):  # format 1 took words from folders otherwise
        return True
    stored = workspace.attributes("images")
    return stored["source"] != photos.digest or stored["settings"]["homonyms"] != settings.homonyms


def _store_words(workspace: Workspace, words: xr.Dataset, guard: Guard) -> None:
    recipe = Recipe("words", source=digest([words_of(words), columns_of(words)]))
    if "words" in workspace.published:
        old = tidied(workspace.published.open("words").load())
        if (words_of(old), columns_of(old)) == (words_of(words), columns_of(words)):
            return
        if gone := sorted(set(words_of(old)) - set(words_of(words))):
            guard.replacing("words", f"some are no longer listed: {some(gone)}")
        new = columns_of(words.sel(word=[word for word in words_of(old) if word not in gone]))
        for name, values in columns_of(old).items():
            if new.get(name) != values:
                guard.replacing("words", f"the list's column {name!r} has changed")
    workspace.ensure(recipe, lambda: words)


def _drop_unwanted(workspace: Workspace, settings: Ingest, guard: Guard) -> None:
    wanted = {feature.dataset for feature in requested_features(settings, workspace)}
    for name in (f"histograms/{feature}" for feature in workspace.members("histograms")):
        if name not in wanted:
            guard.replacing(name, "it is now switched off")
            workspace.remove(name)


def _require_common_words(words: Collection[str], left_out: Sequence[tuple[str, str]]) -> None:
    if len(words) < FEWEST_WORDS:
        reasons = "".join(f" {line}." for line in summarise(left_out))
        raise InputError(
            "The corpus and the photos have too few words in common: "
            f"{some(sorted(words)) or 'none'}, where a trial needs {FEWEST_WORDS}.{reasons} Add "
            "words, or lower --min-count or --min-images."
        )
