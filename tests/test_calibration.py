"""Intervals have their right width, and tests their level. A benchmark measures both closely."""

import dask
import numpy as np
import pytest
from scipy import stats

import dla_store
from benchmarks import calibration
from dla_store.core.resampling import statistics
from tests.worlds import world


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="sync"):
        yield


def test_intervals_are_neither_too_wide_nor_too_narrow():
    """The right width is known here to about 7%. The paper's bootstrap gives 1.5 to 2."""
    found = calibration.intervals(calibration.simulated(60, 1.0), 50, 50, 12, known="max")
    assert 0.85 < found["width"].min() <= found["width"].max() < 1.4
    assert found["coverage"].mean() >= 0.9


@pytest.mark.parametrize("most_ungrouped", [300, 10])
def test_p_values_are_uniform_with_no_link(monkeypatch, most_ungrouped):
    monkeypatch.setattr(statistics, "MOST_WORDS_UNGROUPED", most_ungrouped)
    monkeypatch.setattr(statistics, "WORDS_A_GROUP", 8)
    p_values = calibration.permute_p_values(40, 24, 19, algorithm=calibration.LEARNERS)
    assert (p_values <= 0.05).mean() <= 0.1
    for own in p_values.T:
        assert stats.kstest(own - 0.025, "uniform").pvalue > 0.01


def test_breakdown_seldom_finds_a_category_with_no_link():
    assert calibration.breakdown_alarms(30, 24, 79, 10).max() <= 0.14


def test_grouped_halves_give_the_width_of_whole_ones(monkeypatch):
    def reaches():
        found = dla_store.bootstrap(study, algorithm=calibration.LEARNERS, replicates=25)
        return np.append(
            found["accuracy"] - found["low"], found["difference"] - found["difference_low"]
        )

    study = world(2 * statistics.MOST_WORDS_UNGROUPED + 40, noise=1.0).study()
    grouped = reaches()
    monkeypatch.setattr(statistics, "MOST_WORDS_UNGROUPED", np.inf)
    whole = reaches()
    assert (grouped != whole).all()
    np.testing.assert_allclose(grouped, whole, rtol=0.15)
