"""Estimates of the disk that a pipeline's steps need, from file listings alone."""

import math
from dataclasses import dataclass

from dla_store import settings
from dla_store.core.condition import parts_of
from dla_store.ingestion.features.batches import THUMBNAILS_SHAPE
from dla_store.ingestion.features.colour import Colour
from dla_store.ingestion.features.sift import Sift
from dla_store.ingestion.features.texton import Texton
from dla_store.ingestion.files.archives import expand, is_packed_tar
from dla_store.ingestion.files.listing import list_files
from dla_store.ingestion.photos import folders, table
from dla_store.ingestion.tables.rows import is_table
from dla_store.ingestion.tables.word_list import read_word_list
from dla_store.ingestion.text.pieces import TYPICAL_COMPRESSION
from dla_store.ingestion.text.stages import BYTES_A_BYTE
from dla_store.pipeline.definition import Pipeline
from dla_store.store.index import Index
from dla_store.store.reader import Store
from dla_store.stored.features import appearance_bytes
from dla_store.urls import is_web

_TYPICAL_EMBEDDING = 768


@dataclass
class _Shape:
    """NaN stands for what only a download or an unpacking would tell."""

    n_words: float = math.nan
    n_slots: float = math.nan


def disk_needed(pipeline: Pipeline) -> list[float]:
    """Bytes for each step, before compression, and whether or not it has been run."""
    shape, features = _Shape(), ["colour", "texton"]
    counted: dict[tuple[str, str], float] = {}
    if Index.read(pipeline.store) and "images" in (store := Store(pipeline.store)):
        shape = _Shape(*store.open("images")["file"].shape)
    sizes = []
    for _, chosen in pipeline.steps:
        if isinstance(chosen, settings.Ingest):
            shape = _listed_shape(chosen) or shape
            features += ["sift"] * chosen.sift + [*chosen.encoder, *chosen.image_vectors]
            sizes.append(_ingest_bytes(chosen, shape, len(features) - 2 - chosen.sift))
        elif isinstance(chosen, settings.Distances | settings.Comparison):
            before, extras = sum(counted.values()), list[str]()
            if isinstance(chosen, settings.Distances):
                extras = ["nearest", "cube"][: 1 + chosen.full_cube]
            counted |= {
                ("measure", name): 4 * shape.n_words**2 for name in chosen.measure or ["dst"]
            }
            for key in (("feature", name) for name in parts_of(chosen.features) or features):
                counted[key] = max(
                    appearance_bytes(shape.n_words, shape.n_slots, extras), counted.get(key, 0)
                )
            sizes.append(sum(counted.values()) - before)
        else:
            sizes.append(0)
    return sizes


def _listed_shape(chosen: settings.Ingest) -> _Shape | None:
    if not chosen.images or is_web(chosen.images) or is_web(chosen.words or ""):
        return None
    listed = read_word_list(chosen.words, chosen.columns, chosen.homonyms) if chosen.words else None
    if any(map(is_packed_tar, files := list_files(chosen.images))):
        return None
    if len(files) == 1 and is_table(files[0].name):
        found = table.read_photo_table(files[0], chosen.columns)
    else:
        found = folders.by_folder(expand(files, None), listed)
    counts = list(map(len, folders.by_word(found, listed, chosen).files.values()))
    return _Shape(len(counts), min(chosen.images_per_word, max(counts, default=0)))


def _ingest_bytes(chosen: settings.Ingest, shape: _Shape, n_embeddings: int) -> float:
    if any(map(is_web, chosen.corpus)):
        return math.nan
    text = sum(
        file.size * (TYPICAL_COMPRESSION if file.compression or file.name.endswith(".zip") else 1)
        for path in chosen.corpus
        for file in list_files(path)
    )
    length = (
        Colour.length
        + Texton.length
        + Sift.length * chosen.sift
        + _TYPICAL_EMBEDDING * n_embeddings
    )
    a_word = 4 * length * shape.n_slots + math.prod(THUMBNAILS_SHAPE)
    return (
        BYTES_A_BYTE * text
        + shape.n_words * a_word
        + (shape.n_words + chosen.top_words) * 12 * chosen.contexts
    )
