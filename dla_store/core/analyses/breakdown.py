"""Each word's score, and how scores vary with what is known of the words."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtr, stdtrit

from dla_store.core.condition import Condition
from dla_store.core.experiment import Experiment
from dla_store.core.resampling import inference, resampler
from dla_store.core.resampling.inference import ratio
from dla_store.core.resampling.resampler import Resampler
from dla_store.core.resampling.statistics import Scores, accuracy_of
from dla_store.core.running_trials import word_scores
from dla_store.core.study import Study
from dla_store.core.trials import layout
from dla_store.core.trials.design import TASKS, Point
from dla_store.core.trials.layout import by_task, on_grid
from dla_store.errors import InputError, some, suggestion
from dla_store.labels import column_name
from dla_store.settings import Breakdown

log = logging.getLogger(__name__)

GROUPINGS = ("category", "depth")
FEWEST_IN_A_GROUP = 5
_PERMUTATIONS_A_GROUP = 40  # with fewer, hardly any group could pass the correction


@dataclass(frozen=True)
class MeanScores:
    """Words' scores and weights, by point, word and draw. A word that was not tested weighs 0."""

    score: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray) -> MeanScores:
        """From `Scores` of one condition. Any axes after that of the words become one."""
        scores = scores.reshape(*scores.shape[:3], -1)
        weight = scores[:, -1]
        return cls(np.nan_to_num(ratio(scores[:, :-1].sum(axis=1) / len(TASKS), weight)), weight)

    def means(self, members: np.ndarray) -> np.ndarray:
        """By point, group and draw, for a matrix of groups by words."""
        return ratio(members @ (self.score * self.weight), members @ self.weight)

    def slopes(self, predictors: np.ndarray) -> np.ndarray:
        """By point, predictor and draw: least squares over the words that have every predictor."""
        whole = np.isfinite(predictors).all(axis=1)
        terms = np.column_stack([np.ones(whole.sum()), predictors[whole]])
        slopes = np.full((len(self.score), predictors.shape[1], self.score.shape[2]), np.nan)
        for point, draw in np.ndindex(len(slopes), slopes.shape[2]):
            root = np.sqrt(self.weight[point, whole, draw])
            score = self.score[point, whole, draw]
            fit, _, rank, _ = np.linalg.lstsq(terms * root[:, None], score * root)
            if rank == terms.shape[1]:
                slopes[point, :, draw] = fit[1:]
        return slopes


class _Draws(NamedTuple):
    real: MeanScores
    halves: MeanScores
    # The true pairing as the permutations score it, and then each of those.
    tested: MeanScores
    shuffled: MeanScores


def breakdown(study: Study, settings: Breakdown) -> xr.Dataset:
    experiment = Experiment(study, settings)
    resampler.require_enough_words(int(experiment.is_sampled.sum()))
    facts, predictors = _facts(experiment, settings)
    experiment.columns += [*GROUPINGS, *predictors]
    sizes = facts["category"].value_counts().drop("", errors="ignore")
    n_groups = int((sizes >= FEWEST_IN_A_GROUP).sum())
    usual = max(resampler.PERMUTATIONS, _PERMUTATIONS_A_GROUP * n_groups)
    splits = resampler.default_count(settings.replicates, resampler.SPLITS, experiment)
    shuffles = resampler.default_count(settings.permutations, usual, experiment)
    if n_groups / (1 + shuffles) >= 0.05:
        log.warning("No category can pass Holm's correction with only %d shuffles.", shuffles)
    more = {
        "replicates": splits,
        "permutations": shuffles,
        "predictors": list(predictors),
        "facts_digest": [facts.to_json(), predictors.to_json()],
    }
    build = partial(_build, experiment, splits, shuffles, facts, predictors)
    result = experiment.results("breakdown", build, more)
    resampler.explain_degenerate(int(result["degenerate"].max()), splits)
    return result


def _facts(experiment: Experiment, settings: Breakdown) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tested words' categories and depths, and their values of each predictor."""
    study = experiment.study
    table = study.columns(experiment.words, settings.wordnet, with_taxonomy=True)
    table = table[experiment.is_tested]
    numeric = {
        column_name(str(n)): c
        for n, c in table.select_dtypes(["number", "bool"]).items()
        if c.count()
    }
    facts = table.reindex(columns=["category"]).astype(object).fillna("").astype(str)
    facts["depth"] = numeric.get("depth", np.nan)
    if not (any(facts["category"]) or "depth" in numeric):
        log.warning(
            "The words have no categories or depths, so only their own scores follow. %s",
            study.source.how_to_give_categories,
        )
    chosen = list(dict.fromkeys(map(column_name, settings.predictors)))
    for name in (name for name in chosen if name not in numeric):
        cells = next(
            (c.dropna() for n, c in table.items() if column_name(str(n)) == name), pd.Series()
        )
        odd = cells[pd.to_numeric(cells, errors="coerce").isna() & (cells != "")]
        cause = f": {odd.index[0]} has {odd.iloc[0]!r}" if len(odd) else ""
        raise InputError(
            f"--predictors {name} is no column of the word list that holds only numbers{cause}. "
            f"There are {', '.join(numeric) or 'none'}.{suggestion(name, numeric)}"
        )
    values = pd.DataFrame(
        {n: numeric[n] for n in chosen or ["depth"] if n in numeric}, table.index, dtype=float
    )
    whole = np.isfinite(values).all(axis=1)
    if not whole.all():
        log.warning(
            "Left out of the fit, lacking a predictor: %s", some(list(values.index[~whole]))
        )
    terms = np.column_stack([np.ones(len(values)), values])[whole]
    if len(terms) <= terms.shape[1] or np.linalg.matrix_rank(terms) < terms.shape[1]:
        if chosen:
            raise InputError(
                f"--predictors {','.join(chosen)} cannot be fitted: {len(terms)} words have them "
                "all, and one is constant or follows from the others. Leave it out."
            )
        values = values[[]]
    return facts, values


def _build(
    experiment: Experiment,
    splits: int,
    shuffles: int,
    facts: pd.DataFrame,
    predictors: pd.DataFrame,
    conditions: list[Condition],
) -> Iterator[xr.Dataset]:
    every, tested = list(map(experiment.points, conditions)), experiment.is_tested
    sampler = Resampler(experiment, conditions, Scores(conditions, experiment.design, every))
    found = (
        word_scores(experiment, conditions)[0],
        sampler.halves(splits),
        *sampler.null(shuffles),
    )
    for points, scores, *others in zip(every, *found, strict=True):
        draws = _Draws(*(MeanScores.of(own[:, :, tested]) for own in (scores, *others)))
        word_accuracy = ratio(scores[:, :-1, tested], scores[:, -1:, tested])
        is_unscored = _by_half(draws.halves.weight.sum(axis=1)).min(axis=-2) == 0
        variables: dict[str, Any] = {
            "accuracy": by_task(points, accuracy_of(scores)),
            "degenerate": on_grid(points, is_unscored.sum(axis=1)),
            "word_score": on_grid(points, word_accuracy.mean(axis=1), "word"),
            "word_accuracy": by_task(points, word_accuracy, "word"),
        }
        labels: dict[str, Any] = {"word": facts.index.to_numpy(object)}
        for by, kind in zip(GROUPINGS, (object, float), strict=True):
            labels[f"word_{by}"] = ("word", own := facts[by].to_numpy(kind))
            levels, sizes = np.unique(own[pd.notna(own) & (own != "")], return_counts=True)
            if len(levels):
                labels |= {by: levels, f"{by}_size": (by, sizes)}
                variables |= _by_group(points, by, (levels[:, None] == own).astype(float), draws)
        if len(predictors.columns):
            missing = ~np.isfinite(predictors.to_numpy())
            labels["predictor"] = np.array(predictors.columns, object)
            labels["n_missing"] = ("predictor", missing.sum(axis=0))
            labels["n_fitted"] = (
                "predictor",
                np.full(missing.shape[1], (~missing.any(axis=1)).sum()),
            )
            variables |= _fit(points, predictors.to_numpy(), draws)
        yield layout.result(experiment.design, points, variables, labels)


def _by_half(values: np.ndarray) -> np.ndarray:
    return values.reshape(*values.shape[:-1], 2, -1)


def _by_group(
    points: Sequence[Point], by: str, members: np.ndarray, draws: _Draws
) -> dict[str, Any]:
    sizes, everyone = members.sum(axis=1), np.ones((1, members.shape[1]))
    # A small group gets its mean alone, and the others Student's t.
    freedom = np.where(sizes >= FEWEST_IN_A_GROUP, sizes - 1, np.nan)
    mean = draws.real.means(members)[..., 0]
    halves = _by_half(draws.halves.means(members))
    gap = mean - draws.real.means(everyone)[..., 0]
    gaps = halves - _by_half(draws.halves.means(everyone))
    # A split seldom halves a group exactly. This is 1/2 where it does.
    counts = _by_half(members @ (draws.halves.weight > 0))
    weight = ratio(np.sqrt(counts.prod(axis=-2)), counts.sum(axis=-2))
    replicates = inference.from_halves(mean, halves, weight)
    null = draws.shuffled.means(members)
    error = inference.standard_error(mean, replicates, are_halves=True)
    gap_error = inference.standard_error(
        gap, inference.from_halves(gap, gaps, weight), are_halves=True
    )
    tested = np.where(sizes >= FEWEST_IN_A_GROUP, draws.tested.means(members)[..., 0], np.nan)
    p_value = inference.p_value(tested, null)
    values = {
        "mean": mean,
        "gap": gap,
        "p_value": inference.holm(p_value),
        "gap_p_value": inference.holm(2 * stdtr(freedom, -ratio(np.abs(gap), gap_error))),
    }
    factor = stdtrit(freedom, 0.975)
    values["low"], values["high"] = inference.interval(mean, error, factor=factor)
    values["gap_low"], values["gap_high"] = inference.interval(gap, gap_error, (-1, 1), factor)
    return {
        **{f"{by}_{name}": on_grid(points, array, by) for name, array in values.items()},
        f"{by}_replicates": on_grid(points, replicates, by, "replicate"),
        f"{by}_null": on_grid(points, null, by, "permutation"),
    }


def _fit(points: Sequence[Point], values: np.ndarray, draws: _Draws) -> dict[str, Any]:
    slope = draws.real.slopes(values)[..., 0]
    replicates = inference.from_halves(slope, _by_half(draws.halves.slopes(values)))
    error = inference.standard_error(slope, replicates, are_halves=True)
    low, high = inference.interval(slope, error, (-np.inf, np.inf))
    arrays = {"slope": slope, "slope_low": low, "slope_high": high}
    variables = {name: on_grid(points, array, "predictor") for name, array in arrays.items()}
    return variables | {"slope_replicates": on_grid(points, replicates, "predictor", "replicate")}
