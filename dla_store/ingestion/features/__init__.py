"""Photos become histograms or embeddings."""

from dla_store.ingestion.features.base import Feature
from dla_store.ingestion.features.colour import Colour
from dla_store.ingestion.features.encoder import Encoder
from dla_store.ingestion.features.image_vectors import ImageVectors
from dla_store.ingestion.features.sift import Sift
from dla_store.ingestion.features.texton import Texton
from dla_store.settings import Ingest
from dla_store.store.reader import Store

FEATURES: tuple[type[Feature], ...] = (Colour, Texton, Sift, Encoder, ImageVectors)


def requested_features(settings: Ingest, store: Store) -> list[Feature]:
    return [feature for kind in FEATURES for feature in kind.requested(settings, store)]
