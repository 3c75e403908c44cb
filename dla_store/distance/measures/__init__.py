"""The word measures."""

from dla_store.distance.measures import dst, hits, hypernyms, ngd, ort, svd, vec
from dla_store.distance.measures.base import Measure
from dla_store.errors import require_one_of
from dla_store.store.reader import Store

MEASURES = {
    "dst": dst.MEASURE,
    "svd": svd.MEASURE,
    "pth": hypernyms.PATH,
    "jcs": hypernyms.JIANG_CONRATH,
    "vec": vec.MEASURE,
    "ngd": ngd.MEASURE,
    "ngd-hits": hits.MEASURE,
    "ort": ort.MEASURE,
}


def measure_named(store: Store, name: str) -> Measure:
    """A built-in measure, or that of the user's own vectors."""
    available = MEASURES | {own: dst.of_word_vectors(own) for own in store.members("word_vectors")}
    require_one_of("measure", name, available)
    return available[name]
