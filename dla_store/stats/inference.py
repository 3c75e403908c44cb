"""Intervals and p-values, from arrays whose last axis is by replicate or permutation."""

import numpy as np

from dla_store.stats.statistic import ratio
from dla_store.trials.kernels import TIE

Z = 1.96


def usable(draws: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(draws).sum(axis=-1))


def mean(draws: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(draws, axis=-1), usable(draws))


def deviation(draws: np.ndarray) -> np.ndarray:
    squares = np.nansum((draws - mean(draws)[..., None]) ** 2, axis=-1)
    return np.asarray(np.sqrt(ratio(squares, usable(draws) - 1)))


def interval(
    estimate: np.ndarray,
    replicates: np.ndarray,
    bounds: tuple[float, float] = (0, 1),
    factor: float | np.ndarray = Z,
) -> tuple[np.ndarray, np.ndarray]:
    """Centred on the estimate, because replicates hold fewer distinct words and so score low."""
    reach = factor * deviation(replicates)
    return np.clip(estimate - reach, *bounds), np.clip(estimate + reach, *bounds)


def p_value(estimate: np.ndarray, null: np.ndarray) -> np.ndarray:
    as_high = (null >= estimate[..., None] - TIE).sum(axis=-1)
    return np.where(np.isfinite(estimate), (1 + as_high) / (1 + usable(null)), np.nan)
