"""A word's nearest neighbours."""

import numpy as np
import xarray as xr

from dla_store.core.tasks import spans
from dla_store.distance.vectors import Cosines
from dla_store.errors import InputError, suggestion
from dla_store.ingestion.tables.word_list import words_of
from dla_store.labels import identity
from dla_store.settings import Neighbours
from dla_store.store.location import Location
from dla_store.store.reader import Store
from dla_store.store.remarks import remarks_of

_WORDS_A_READ = 1024


def neighbours(location: Location, word: str, settings: Neighbours) -> xr.DataArray:
    if len(settings.features or settings.measure) > 1 or "+" in "".join(settings.features):
        raise InputError("`neighbours` ranks by one measure or one feature. Name just one.")
    by_vectors = not settings.features and settings.measure == ("dst",)
    row = (
        _from_vectors(Store(location), word)
        if by_vectors
        else _from_matrix(location, word, settings)
    )
    others = row.drop_sel(other_word=row["word"].item())
    return others[np.argsort(others.values, kind="stable")[: settings.count]].rename("distance")


def _from_vectors(store: Store, word: str) -> xr.DataArray:
    """Among every word with a vector, listed or not. It needs no stored distances or cluster."""
    coals = store.open("coals")
    words = words_of(coals)
    position = _position(store, coals, word)
    cosines = Cosines(coals["vector"].variable, np.arange(len(words)), centre=True)
    row = [
        cosines(slice(position, position + 1), part)[0] for part in spans(len(words), _WORDS_A_READ)
    ]
    labels = {"other_word": np.array(words, object), "word": words[position]}
    return xr.DataArray(np.concatenate(row), labels, ["other_word"])


def _from_matrix(location: Location, word: str, settings: Neighbours) -> xr.DataArray:
    from dla_store.distance import stages
    from dla_store.store.workspace import writing

    with writing(location) as workspace:
        if settings.features:
            dataset = stages.appearance(workspace, settings.features[0])
        else:
            dataset = stages.word_distance(workspace, settings.measure[0], settings)
        return dataset["distance"].isel(word=_position(workspace, dataset, word)).load()


def _position(store: Store, dataset: xr.Dataset, word: str) -> int:
    words = words_of(dataset)
    if identity(word) in (known := [identity(listed) for listed in words]):
        return known.index(identity(word))
    reasons = {identity(name): reason for name, reason in remarks_of(dataset)}
    cause = (
        f"was left out ({reasons[identity(word)]})"
        if identity(word) in reasons
        else "is not listed"
    )
    raise InputError(
        f"{word!r} {cause} in {store.location}.{suggestion(identity(word), words)} "
        "`dla-store ingest` adds words, with --words or --top-words."
    )
