"""The `breakdown` stage: each word's score, and how scores vary with what is known of the words."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from dla_store.errors import InputError, some, suggestion
from dla_store.ingestion.wordnet.taxonomy import HOW_TO_GIVE, word_facts
from dla_store.settings import Breakdown
from dla_store.stats import inference
from dla_store.stats.bootstrap import explain_degenerate, require_enough_words
from dla_store.stats.resampler import Resampler
from dla_store.stats.statistic import Scores, accuracy_of, ratio
from dla_store.store.recipe import digest
from dla_store.store.workspace import Workspace
from dla_store.trials.design import TASKS, Point
from dla_store.trials.experiment import Experiment
from dla_store.trials.layout import by_task, counted, on_grid
from dla_store.trials.system import System

log = logging.getLogger(__name__)

GROUPINGS = ("category", "depth")


@dataclass(frozen=True)
class Scored:
    """Words' scores and weights, by point, word and draw. A word that was not tested weighs 0."""

    score: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray) -> "Scored":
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
            root, score = np.sqrt(self.weight[point, whole, draw]), self.score[point, whole, draw]
            fit, _, rank, _ = np.linalg.lstsq(terms * root[:, None], score * root)
            if rank == terms.shape[1]:
                slopes[point, :, draw] = fit[1:]
        return slopes


def breakdown(workspace: Workspace, settings: Breakdown) -> xr.Dataset:
    experiment = Experiment(workspace, settings)
    require_enough_words(int(experiment.is_sampled.sum()))
    facts = _facts(experiment, settings)
    more = settings.pick("replicates", "permutations")
    more |= {
        "predictors": facts["predictor"].values.tolist(),
        "facts_digest": digest(facts.to_dict()),
    }
    result = experiment.results("breakdown", partial(_build, experiment, settings, facts), more)
    explain_degenerate(int(result["degenerate"].max()), settings.replicates)
    return result


def _facts(experiment: Experiment, settings: Breakdown) -> xr.Dataset:
    """The words' categories and depths, and their `values` of each predictor."""
    workspace, words = experiment.workspace, experiment.words
    facts = word_facts(workspace, words, settings.wordnet)
    if "coals" in workspace and "log_frequency" not in facts:
        facts["log_frequency"] = np.log10(
            workspace.open("coals")["frequency"].reset_coords(drop=True).load()
        )
    numeric = [str(n) for n, column in facts.items() if column.dtype.kind == "f" and column.count()]
    if not (any(facts["category"].values) or "depth" in numeric):
        log.warning(
            "The words have no categories or depths, so only their own scores follow. %s",
            HOW_TO_GIVE,
        )
    chosen = [name.lower().replace(" ", "_") for name in settings.predictors]
    for name in set(chosen) - set(numeric):
        raise InputError(
            f"--predictors {name} is no column of the word list that holds only numbers. There are "
            f"{', '.join(numeric) or 'none'}.{suggestion(name, numeric)}"
        )
    chosen = chosen or ["depth"][: "depth" in numeric]
    values = np.reshape([facts[name].values for name in chosen], (-1, len(words))).T
    whole = np.isfinite(values).all(axis=1)
    if not whole.all():
        lacking = some([words[row] for row in np.flatnonzero(~whole)])
        log.warning("Left out of the fit, lacking a predictor: %s", lacking)
    terms = np.column_stack([np.ones(len(words)), values])[whole & experiment.is_tested]
    if len(terms) <= terms.shape[1] or np.linalg.matrix_rank(terms) < terms.shape[1]:
        if settings.predictors:
            raise InputError(
                f"--predictors {','.join(chosen)} cannot be fitted: {len(terms)} words have them "
                "all, and one is constant or follows from the others. Leave it out."
            )
        chosen, values = [], values[:, :0]
    return facts[list(GROUPINGS)].assign(
        values=(("word", "predictor"), values), predictor=np.array(chosen, object)
    )


def _build(
    experiment: Experiment, settings: Breakdown, facts: xr.Dataset, systems: list[System]
) -> list[xr.Dataset]:
    points, tested = experiment.points, experiment.is_tested
    resampler = Resampler(experiment, systems, Scores(systems, experiment.design, points))

    def dataset(scores: np.ndarray, replicates: np.ndarray, null: np.ndarray) -> xr.Dataset:
        real, redrawn, shuffled = (
            Scored.of(s[:, :, tested]) for s in (scores[..., None], replicates, null)
        )
        own = facts.isel(word=tested)
        word_scores = np.where(real.weight > 0, real.score, np.nan)[..., 0]
        result = counted(experiment.design, points).assign(
            accuracy=by_task(points, accuracy_of(scores)),
            degenerate=on_grid(points, (redrawn.weight.sum(axis=1) == 0).sum(axis=1)),
            word_score=on_grid(points, word_scores, "word"),
        )
        facts_of_words = {f"word_{by}": ("word", own[by].values) for by in GROUPINGS}
        result = result.assign_coords({"word": own["word"].values, **facts_of_words})
        for by in GROUPINGS:
            result.update(_by_group(points, own[by], real, redrawn, shuffled))
        result.update(_fit(points, own["values"], real, redrawn))
        return result

    replicates = resampler.replicates(settings.replicates, ["words"])
    return list(
        map(dataset, resampler.estimate(), replicates, resampler.null(settings.permutations))
    )


def _by_group(
    points: Sequence[Point], labels: xr.DataArray, real: Scored, redrawn: Scored, shuffled: Scored
) -> xr.Dataset:
    by, known = str(labels.name), labels.dropna("word").values
    levels = np.array(sorted(set(known.tolist()) - {""}), known.dtype)
    if not len(levels):
        return xr.Dataset()
    members = (levels[:, None] == labels.values).astype(float)
    sizes, everyone = members.sum(axis=1), np.ones((1, labels.size))
    # Student's t, and the bootstrap's own shortfall, matter for a group of a few words.
    factor = stdtrit(sizes - 1, 0.975) * np.sqrt(ratio(sizes, sizes - 1))
    mean = real.means(members)[..., 0]
    replicates, null = redrawn.means(members), shuffled.means(members)
    gap, gaps = mean - real.means(everyone)[..., 0], replicates - redrawn.means(everyone)
    values = {"mean": mean, "gap": gap, "p_value": inference.p_value(mean, null)}
    values["low"], values["high"] = inference.interval(mean, replicates, factor=factor)
    values["gap_low"], values["gap_high"] = inference.interval(gap, gaps, (-1, 1), factor)
    variables = {f"{by}_{name}": on_grid(points, array, by) for name, array in values.items()}
    variables[f"{by}_replicates"] = on_grid(points, replicates, by, "replicate")
    variables[f"{by}_null"] = on_grid(points, null, by, "permutation")
    return xr.Dataset(variables, {by: levels, f"{by}_size": (by, sizes.astype(np.int64))})


def _fit(
    points: Sequence[Point], values: xr.DataArray, real: Scored, redrawn: Scored
) -> xr.Dataset:
    if not values.sizes["predictor"]:
        return xr.Dataset()
    slope, replicates = real.slopes(values.values)[..., 0], redrawn.slopes(values.values)
    low, high = inference.interval(slope, replicates, (-np.inf, np.inf))
    arrays = {"slope": slope, "slope_low": low, "slope_high": high}
    variables = {name: on_grid(points, array, "predictor") for name, array in arrays.items()}
    variables["slope_replicates"] = on_grid(points, replicates, "predictor", "replicate")
    missing = np.isnan(values.values)
    coordinates = {
        "predictor": values["predictor"].values,
        "n_missing": ("predictor", missing.sum(axis=0)),
        "n_fitted": ("predictor", np.full(missing.shape[1], (~missing.any(axis=1)).sum())),
    }
    return xr.Dataset(variables, coordinates)
