"""Intervals and p-values, from arrays whose last axis is by replicate or permutation."""

import numpy as np

from dla_store.core.trials.kernels import TIE

Z = 1.96


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def usable(draws: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(draws).sum(axis=-1))


def mean(draws: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(draws, axis=-1), usable(draws))


def deviation(draws: np.ndarray) -> np.ndarray:
    squares = np.nansum((draws - mean(draws)[..., None]) ** 2, axis=-1)
    return np.asarray(np.sqrt(ratio(squares, usable(draws) - 1)))


def from_halves(
    estimate: np.ndarray, halves: np.ndarray, weight: float | np.ndarray = 0.5
) -> np.ndarray:
    """Replicates that vary about the estimate as it would between studies.

    The last two axes of `halves` are by half and split. Each gives the estimate plus (a - b) / 2.
    """
    return np.asarray(estimate[..., None] + weight * (halves[..., 0, :] - halves[..., 1, :]))


def standard_error(estimate: np.ndarray, replicates: np.ndarray, *, are_halves: bool) -> np.ndarray:
    """A bootstrap's replicates score low, so they are measured from their own mean."""
    return (
        np.sqrt(mean((replicates - estimate[..., None]) ** 2))
        if are_halves
        else deviation(replicates)
    )


def interval(
    estimate: np.ndarray,
    error: np.ndarray,
    bounds: tuple[float, float] = (0, 1),
    factor: float | np.ndarray = Z,
) -> tuple[np.ndarray, np.ndarray]:
    return np.clip(estimate - factor * error, *bounds), np.clip(estimate + factor * error, *bounds)


def p_value(estimate: np.ndarray, null: np.ndarray) -> np.ndarray:
    as_high = (null >= estimate[..., None] - TIE).sum(axis=-1)
    return np.where(np.isfinite(estimate), (1 + as_high) / (1 + usable(null)), np.nan)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Corrects for the number of tests along the last axis. NaN is no test."""
    order = np.argsort(p_values, axis=-1)
    left = usable(p_values)[..., None] - np.arange(p_values.shape[-1])
    ascending = np.maximum.accumulate(np.take_along_axis(p_values, order, -1) * left, axis=-1)
    return np.take_along_axis(np.minimum(ascending, 1), np.argsort(order, axis=-1), -1)
