"""How alike word distances and appearance distances are: RSA, CKA and mutual neighbours."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import xarray as xr

from dla_store.core.analyses.alignment import NEIGHBOURS, SCORES, deviation
from dla_store.core.analyses.bootstrap import differences
from dla_store.core.condition import Arrays, Condition, Key
from dla_store.core.conditions import Conditions
from dla_store.core.resampling import inference, resampler
from dla_store.core.resampling.resampler import Resampler
from dla_store.core.resampling.statistics import OfShuffle, Sample
from dla_store.core.study import Study
from dla_store.errors import InputError, require_one_of
from dla_store.settings import Align

# By side: whether it is of appearances, and its name.
_Standardised = Mapping[tuple[bool, str], np.ndarray]


@dataclass(frozen=True)
class Alignment:
    """One score, by condition. Scores take turns, since each holds a copy of every matrix."""

    conditions: Sequence[Condition]
    score: str
    controls: Sequence[Key]
    n_words: int

    def __call__(self, sample: Sample) -> np.ndarray:
        size = int(sample.copies.sum())
        return self._scores(self._standardised(sample.arrays, size), np.arange(size))

    def shuffler(self, arrays: Arrays, seed: int) -> OfShuffle:
        return partial(self._scores, self._standardised(arrays, self.n_words))

    def _standardised(self, arrays: Arrays, size: int) -> _Standardised:
        # A half takes half as many neighbours, so that they reach as far.
        k = max(1, round(min(NEIGHBOURS, self.n_words // 4) * size / self.n_words))
        controls = [arrays[key] for key in self.controls]
        sides = {(False, c.measure) for c in self.conditions}
        return {
            (side, name): SCORES[self.score].standardised(
                _joined([arrays[Key(side, part)] for part in name.split("+")]), controls, k
            )
            for side, name in sides | {(True, c.features) for c in self.conditions}
        }

    def _scores(self, made: _Standardised, order: np.ndarray, *_: object) -> np.ndarray:
        pairs = ((made[False, own.measure], made[True, own.features]) for own in self.conditions)
        return np.array([SCORES[self.score](*pair, order) for pair in pairs])


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Several matrices count equally, whatever their scales."""
    scaled = (own / (deviation(own) or 1) for own in parts)
    return np.asarray(reduce(np.add, scaled))


def align(study: Study, settings: Align) -> xr.Dataset:
    control = settings.control
    usable = [name for name, score in SCORES.items() if score.allows_control or not control]
    for name in settings.scores:
        require_one_of("score with --control" if control else "score", name, usable)
    if both := set(control) & {*settings.measure, *settings.features}:
        raise InputError(
            f"{min(both)} cannot be both compared and controlled for. Take it off one list."
        )
    defaults = {"measure": study.measures, "features": study.features, "scores": usable}
    chosen = {
        k: getattr(settings, k) or tuple(n for n in names if n not in control)
        for k, names in defaults.items()
    }
    settings = settings.model_copy(update=chosen)
    owner = Conditions(study, settings, control)
    resampler.require_enough_words(len(owner.words))
    splits = settings.replicates or resampler.SPLITS
    shuffles = settings.permutations or resampler.PERMUTATIONS
    more = {"replicates": splits, "permutations": shuffles, **settings.pick("scores", "control")}
    result = owner.results("align", partial(_build, owner, settings, splits, shuffles), more)
    result.attrs["control"] = ",".join(control)
    return result.merge(differences(result, ["measure"], "value"), combine_attrs="override")


def _build(
    owner: Conditions, settings: Align, splits: int, shuffles: int, conditions: list[Condition]
) -> Iterator[xr.Dataset]:
    controls = [Key(name not in owner.measures, name) for name in settings.control]

    def resampled(score: str) -> tuple[np.ndarray, ...]:
        statistic = Alignment(conditions, score, controls, len(owner.words))
        sampler = Resampler(owner, conditions, statistic, controls, name=score)
        return sampler.halves(splits), *sampler.null(shuffles)

    by_score = zip(*map(resampled, settings.scores), strict=True)
    for halves, value, null in zip(*(np.stack(own, axis=1) for own in by_score), strict=True):
        replicates = inference.from_halves(value, halves)
        error = inference.standard_error(value, replicates, are_halves=True)
        low, high = inference.interval(value, error, (-1, 1))
        values = {"value": value, "low": low, "high": high, "null_mean": inference.mean(null)}
        values["p_value"] = inference.p_value(value, null)
        variables = {
            **{name: (("score",), array) for name, array in values.items()},
            "replicates": (("score", "replicate"), replicates),
            "null": (("score", "permutation"), null),
        }
        yield xr.Dataset(variables, {"score": np.array(settings.scores, object)})
