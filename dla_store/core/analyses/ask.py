"""`identify` and `name`: one trial with the user's word or photos, and all other words known."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from dla_store.core.analyses import unfamiliar
from dla_store.core.analyses.rank import TOPS, rank
from dla_store.core.conditions import Conditions
from dla_store.core.run import compute
from dla_store.core.study import Study, match
from dla_store.core.tasks import task
from dla_store.errors import InputError, some
from dla_store.labels import identity, label
from dla_store.settings import USUAL_VOCABULARY, Identify, Name, Rank, Ranking

log = logging.getLogger(__name__)


def identify(
    study: Study, word: str, candidates: Mapping[str, Any], settings: Identify
) -> xr.DataArray:
    if len(candidates) < 2:
        raise InputError("`identify` ranks photos or folders. Give two or more, each once.")
    _, scores, n_photos = _ask(study, settings, [word], list(candidates.values()))
    ranking = _ranked(list(candidates), unfamiliar.identification(scores)[:, 0])
    return _with_reliability(ranking, _tested(study, settings, 0, n_photos), "identification")


def name(study: Study, photos: Any, settings: Name) -> xr.DataArray:
    words, scores, n_photos = _ask(study, settings, settings.among, [photos])
    if len(words) < 2:
        raise InputError("`name` ranks words, and needs two or more. Give --among WORD,WORD.")
    ranking = _ranked(words, unfamiliar.naming(scores)[:, 0])
    tested = _tested(study, settings, 0 if settings.among else USUAL_VOCABULARY, n_photos)
    return _with_reliability(
        ranking if settings.among else ranking[: settings.count], tested, "naming"
    )


def _ask(
    study: Study, settings: Identify, asked: Sequence[str], sets: Sequence[Any]
) -> tuple[list[str], np.ndarray, int]:
    """The words that were scored, the scores, and the size of the smallest set of photos.

    With no words asked about, every word that is not known is scored.
    """
    everyone, listed = unfamiliar.conditions(study, settings), study.available()
    if len(everyone.all) > 1:
        raise InputError("Several measures or features could answer. Name one of each.")
    sets, given_away = study.source.read_photos(sets)
    barred = set(map(identity, [*asked, *given_away]))
    if hidden := [word for word in everyone.words if identity(word) in barred]:
        log.info("Left out of the known words: %s", some(hidden))
    known = [word for word in everyone.words if identity(word) not in barred]
    owner = Conditions(study.sel(known), settings.model_copy(update={"words": None}))
    (condition,), names = owner.all, list(owner.features)
    new = unfamiliar.scaled_as(
        [owner.features[n].describe(sets) for n in names], owner.photos(condition.features)
    )
    further = dict(zip(names, new, strict=True))
    looks = {
        key: owner.appearances(key, {}, further) for key in condition.keys if key.is_appearance
    }

    found, unlisted = match(asked, listed)
    spelled = [*found, *{identity(word): label(word) for word in unlisted}.values()]
    others, size = (spelled, 0) if asked else (sorted(set(listed) - set(known)), USUAL_VOCABULARY)
    parts = {
        n: own.to_vocabulary(known, set(listed), size, others) for n, own in owner.measures.items()
    }
    covered, to_words = unfamiliar.in_common(parts)
    if lacking := [word for word in spelled if word not in covered]:
        raise InputError(
            f"{some(lacking)} cannot be found in the corpus or vectors behind {condition.measure}. "
            "Check the spelling."
        )
    arrays = unfamiliar.arrays(
        condition, to_words, np.arange(len(covered)), np.arange(len(known)), looks
    )
    answer = task("answer", unfamiliar.scores, condition, settings, arrays, len(known))
    scores, counts = compute("Answering", [answer, new[0].counts])
    return covered[len(known) :], scores, int(counts.min())


def _ranked(candidates: Sequence[str], scores: np.ndarray) -> xr.DataArray:
    ranking = xr.DataArray(scores, {"candidate": np.array(candidates, object)}, name="score")
    return ranking[np.argsort(-scores, kind="stable")]


def _tested(study: Study, settings: Ranking, among: int, n_photos: int) -> xr.Dataset:
    """`rank` under the same settings, with as few photos as were given."""
    owner = Conditions(study, settings)
    most = max(owner.photo_counts(name, "This").max() for name in owner.features)
    shared = {key: getattr(settings, key) for key in Ranking.model_fields}
    own = {"among": among, "candidate_images": n_photos if n_photos < most else None}
    return rank(study, Rank().model_copy(update=shared | own)).squeeze(drop=True)


def _with_reliability(ranking: xr.DataArray, tested: xr.Dataset, task: str) -> xr.DataArray:
    figures = {"accuracy": tested["accuracy"].sel(task=task).item()}
    finding = (
        f"the right answer beat one wrong one {figures['accuracy']:.0%} of the time (chance is 50%)"
    )
    if among := tested["among"].item():
        figures |= {
            key: tested[key].item() for key in ("among", *(f"top_{n}" for n in TOPS), "median_rank")
        }
        finding = (
            f"the right word came first among {among:,} for {figures['top_1']:.0%}, in the first "
            f"ten for {figures['top_10']:.0%} and in the first hundred for {figures['top_100']:.0%}"
        )
    size = tested.attrs["n_words"]
    sentence = f"Reliability: when `rank` held out the study's {size:,} words in turn, {finding}."
    log.info("%s", sentence)
    return ranking.assign_attrs(figures, reliability=sentence)
