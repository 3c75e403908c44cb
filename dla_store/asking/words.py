"""The distances from any words, listed or not, to the known words."""

from collections.abc import Sequence

import numpy as np
from dask.delayed import Delayed

from dla_store.core.run import compute
from dla_store.core.tasks import spans
from dla_store.distance.measures import measure_named
from dla_store.errors import InputError, some
from dla_store.ingestion.coals.text import Source
from dla_store.settings import Measures
from dla_store.store.reader import Store

_WORDS_A_READ = 1024


def distances_to_known(
    store: Store, settings: Measures, asked: Sequence[str], known: Sequence[str]
) -> np.ndarray:
    """By word asked about and known word."""
    name, words = settings.measure[0], [*known, *asked]
    measure = measure_named(store, name)
    measured = measure.measure(store, words, settings)
    covered, distances = measured.words, measured.distances
    if covered != words and measure.of_text:
        covered, distances = measure.of_text(Source.of(store).text(), words)
    if lacking := sorted(set(words) - set(covered)):
        where = "the corpus" if measure.of_text else f"the measure {name}"
        raise InputError(
            f"{some(lacking)} cannot be found in {where} of {store.location}. Check the spelling."
        )
    if isinstance(distances, Delayed):
        (distances,) = compute("Measuring", [distances])
    bands = [
        slice(len(known) + s.start, len(known) + s.stop) for s in spans(len(asked), _WORDS_A_READ)
    ]
    return np.vstack([distances(band, slice(0, len(known))) for band in bands]).astype(np.float32)
