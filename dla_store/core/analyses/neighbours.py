"""A word's nearest neighbours."""

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dla_store.core.distances.tiles import WORDS_A_TILE
from dla_store.core.features import Feature
from dla_store.core.measures import Measure
from dla_store.core.run import compute
from dla_store.core.study import Study, match
from dla_store.core.tasks import spans
from dla_store.errors import InputError, suggestion
from dla_store.labels import identity
from dla_store.settings import Neighbours


def neighbours(study: Study, word: str, settings: Neighbours) -> xr.DataArray:
    measures = study.measure_names(settings.measure) or ["dst"]
    names = settings.features or (measures if settings.measure else measures[:1])
    if len(names) > 1 or "+" in names[0]:
        raise InputError("`neighbours` ranks by one measure or one feature. Name just one.")
    source: Measure | Feature
    if settings.features:
        source = study.feature(names[0])
    else:
        source = study.measure(names[0], settings.wordnet, settings.hit_counts)
    words = list(source.words) if study.chosen is None else study.covered([source])
    if not (found := match([word], words)[0]):
        raise InputError(
            f"{word!r} {study.source.why_absent(word)}.{suggestion(identity(word), words)} "
            "`dla-store ingest` adds words to a store, with --words or --top-words."
        )
    place = words.index(found[0])
    distances = source.distances(words, len(words))
    if isinstance(distances, Delayed):
        (distances,) = compute("Measuring", [distances])
    parts = spans(len(words), WORDS_A_TILE)
    row = np.concatenate([distances(slice(place, place + 1), part)[0] for part in parts])
    order = np.argsort(row, kind="stable")
    nearest = order[order != place][: settings.count]
    labels = {"other_word": np.array(words, object)[nearest], "word": found[0]}
    return xr.DataArray(row[nearest], labels, ["other_word"], "distance")
