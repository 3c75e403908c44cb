"""The `identify` and `name` stages. Each is one trial, with every other stored word known."""

import logging
from collections.abc import Sequence

import numpy as np
import xarray as xr

from dla_store.asking import photos as asked_photos
from dla_store.asking.words import distances_to_known
from dla_store.core.tasks import spans
from dla_store.distance.stages import appearance
from dla_store.errors import InputError, some
from dla_store.ingestion.photos.selection import Photo
from dla_store.ingestion.tables.word_list import words_of
from dla_store.labels import identity, label
from dla_store.settings import Ask, Name
from dla_store.store.location import Location
from dla_store.store.workspace import Workspace
from dla_store.trials.design import TASKS, Design, Point, Trials
from dla_store.trials.material import Material
from dla_store.trials.matrices import load
from dla_store.trials.system import System
from dla_store.urls import absolute

log = logging.getLogger(__name__)

_CANDIDATES_A_BATCH = 2000


def identify(
    workspace: Workspace, word: str, candidates: Sequence[str], settings: Ask
) -> xr.DataArray:
    if len(candidates) < 2:
        raise InputError("`identify` ranks photos or folders. Give two or more.")
    paths = list(map(absolute, candidates))
    sets = [asked_photos.read_set(workspace, [path]) for path in paths]
    barred = [word, *(path.rpartition("/")[2] for path in paths)]
    scores = _scores(workspace, settings, "identification", [label(word)], sets, barred)
    return _ranked([str(Location(candidate)) for candidate in candidates], scores)


def name(workspace: Workspace, photos: Sequence[str], settings: Name) -> xr.DataArray:
    if not photos:
        raise InputError("`name` needs a photo or folder.")
    shown = asked_photos.read_set(workspace, list(map(absolute, photos)))
    words = list({identity(word): label(word) for word in settings.among}.values())
    words = words or _unpictured(workspace, settings.measure[0])
    if len(words) < 2:
        raise InputError(
            "`name` ranks words, and needs two or more. Give --among WORD,WORD, or ingest with "
            "--top-words N so that the store has words without pictures."
        )
    ranked = _ranked(words, _scores(workspace, settings, "naming", words, [shown], words))
    return ranked if settings.among else ranked[: settings.count]


def _unpictured(workspace: Workspace, measure: str) -> list[str]:
    own = f"word_vectors/{measure}"
    pictured = set(words_of(workspace.open("images")))
    vectors = workspace.open(own if own in workspace else "coals")
    return [word for word in words_of(vectors) if word not in pictured]


def _ranked(candidates: Sequence[str], scores: np.ndarray) -> xr.DataArray:
    ranking = xr.DataArray(scores, {"candidate": np.array(candidates, object)}, name="score")
    return ranking[np.argsort(-scores, kind="stable")]


def _known(
    workspace: Workspace, settings: Ask, sets: list[list[Photo]], barred: Sequence[str]
) -> Material:
    keys = {identity(word) for word in (*barred, *asked_photos.words_showing(workspace, sets))}
    pictured = words_of(workspace.open("images"))
    if hidden := [word for word in pictured if identity(word) in keys]:
        log.info("Left out of the known words: %s", some(hidden))
    return Material(workspace, settings, [word for word in pictured if word not in hidden])


def _scores(
    workspace: Workspace,
    settings: Ask,
    task: str,
    words: Sequence[str],
    sets: list[list[Photo]],
    barred: Sequence[str],
) -> np.ndarray:
    """Either one word against several sets of photos, or one set against several words."""
    material = _known(workspace, settings, sets, barred)
    system = System(settings.measure[0], material.values["features"][0], settings.algorithm[0])
    rows = {system.paths[0]: distances_to_known(workspace, settings, words, material.words)}
    for feature in system.parts:
        columns = appearance(workspace, feature).indexes["word"].get_indexer(material.words)
        views = asked_photos.distances_to_stored(workspace, feature, sets, system.views)
        rows |= {f"appearance/{feature}/{view}": own[:, columns] for view, own in views.items()}
    known = load(material.stored([system]))
    size, count = len(material.words), max(len(words), len(sets))
    design, point = Design.open(size), Point(size - 2, 1, 1, True, settings.k)
    batches = []
    for batch in spans(count, _CANDIDATES_A_BATCH):
        matrices = {
            path: np.vstack([known[path], np.broadcast_to(own, (count, size))[batch]])
            for path, own in rows.items()
        }
        learner = system.learner(matrices, known).tuned(design, point, [settings.seed])
        candidates = size + np.arange(batch.stop - batch.start, dtype=np.int32)
        scores = learner.score(Trials.knowing(design.pool, candidates[None]))
        batches.append(scores[TASKS.index(task), :, :, 0])
    by_feature = np.hstack(batches)
    best = np.sort(by_feature, axis=1)
    return np.asarray(by_feature[np.argmax(best[:, -1] - best[:, -2])])
