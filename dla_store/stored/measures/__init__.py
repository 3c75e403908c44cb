"""The word measures that a store can give."""

from dla_store.stored.measures.base import StoredMeasure
from dla_store.stored.measures.dst import Coals
from dla_store.stored.measures.hits import HitCounts
from dla_store.stored.measures.hypernyms import JiangConrath, PathLength
from dla_store.stored.measures.ngd import Pages
from dla_store.stored.measures.ort import StoredSpelling
from dla_store.stored.measures.svd import ReducedCoals
from dla_store.stored.measures.vec import GlossVectors

MEASURES: dict[str, type[StoredMeasure]] = {
    "dst": Coals,
    "svd": ReducedCoals,
    "pth": PathLength,
    "jcs": JiangConrath,
    "vec": GlossVectors,
    "ngd": Pages,
    "ngd-hits": HitCounts,
    "ort": StoredSpelling,
}
