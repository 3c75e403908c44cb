"""Photos become histograms or embeddings."""

from dla_store.features.base import Feature
from dla_store.features.colour import Colour
from dla_store.features.texton import Texton
from dla_store.settings import Ingest

FEATURES: tuple[type[Feature], ...] = (Colour, Texton)


def requested_features(settings: Ingest) -> list[Feature]:
    return [feature for kind in FEATURES for feature in kind.requested(settings)]
