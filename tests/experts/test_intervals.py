"""Intervals around a blend of points."""

import numpy as np
import pandas as pd
import pytest
from reference.slow_intervals import slow_intervals

from sansregret.experts import combine


def random_walk(cutoffs=180, steps=12):
    """A frame of cross-validation, whose horizons share one group."""
    path = 50 + np.random.default_rng(0).normal(size=cutoffs + steps + 1).cumsum()
    frame = pd.MultiIndex.from_product([range(1, cutoffs + 1), range(1, steps + 1)])
    frame = frame.to_frame(False, ["issued", "step"]).eval("time = issued + step")
    return frame.assign(y=path[frame.time], last=path[frame.issued], before=path[frame.issued - 1])


def blend(frame):
    return combine(frame[["last", "before"]], frame["y"], time=frame.time, issued=frame.issued)


def rain(days):
    random = np.random.default_rng(0)
    clouds = random.gamma(0.5, 10, days) * (random.random(days) < 0.8)
    amounts = clouds[:, None] * random.lognormal(0, 0.35, (days, 3))
    return amounts[:, 1:], amounts[:, 0]


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.98])
@pytest.mark.parametrize("block", [1, 24])
@pytest.mark.parametrize("growth", [0, 6])
def test_intervals_reach_their_coverage(coverage, block, growth):
    noise = (
        np.random.default_rng(0).standard_t(3, (3000, 3))
        * np.exp(np.linspace(0, growth, 3000))[:, None]
    )
    found = combine(noise[:, 1:] + 2, noise[:, 0], block=block).intervals(coverage)
    inside = ((found.lower <= noise[:, 0]) & (noise[:, 0] <= found.upper))[found.lower.notna()]
    assert found.reached == inside.mean() == pytest.approx(coverage, abs=0.02)


def test_intervals_use_only_known_errors_of_their_own_group():
    noise, by = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) // 100
    before = combine(noise[:, 1:], noise[:, 0], by=by, delay=5).intervals().upper
    noise[:100, 0] *= 9
    noise[150:, 0] *= 9
    after = combine(noise[:, 1:], noise[:, 0], by=by, delay=5).intervals().upper
    assert after[100:156].equals(before[100:156])
    assert after[170] > before[170]


@pytest.mark.parametrize("dated", [False, True])
def test_intervals_hold_at_each_horizon(dated):
    frame = random_walk()
    if dated:
        months = pd.date_range("2001-01-01", periods=200, freq="MS")
        frame = frame.assign(time=months[frame.time], issued=months[frame.issued])
    found = blend(frame).intervals(0.9)
    np.testing.assert_allclose(found.covered.groupby(frame["step"]).mean(), 0.9, atol=0.05)
    widths = (found.upper - found.lower).groupby(frame["step"]).mean()
    assert widths[12] > 2 * widths[1]


def test_intervals_widen_through_a_block():
    errors = np.random.default_rng(0).normal(size=(200, 12)).cumsum(axis=1).ravel()
    found = combine(np.zeros((2400, 1)), errors, block=12).intervals(0.9)
    np.testing.assert_allclose(found.covered.groupby(np.arange(2400) % 12).mean(), 0.9, atol=0.06)


def test_intervals_follow_the_size_of_the_forecast_and_stay_above_0():
    mix = combine(*rain(1000))
    found = mix.intervals(0.9)
    assert found.reached == pytest.approx(0.9, abs=0.02)
    assert found.covered[mix.predictions > mix.predictions.quantile(0.9)].mean() > 0.82
    assert found.lower.min() == 0


def test_intervals_of_a_probability_stay_between_0_and_1():
    random = np.random.default_rng(0)
    chances = random.random(300)
    found = combine(chances[:, None], random.random(300) < chances, loss="brier").intervals()
    assert (found.lower.min(), found.upper.max()) == (0, 1)


def test_perfect_forecasts_get_intervals_of_no_width():
    found = combine(np.arange(30.0)[:, None], np.arange(30.0), "mean").intervals()
    assert found.lower.equals(found.upper.rename("lower"))
    assert found.reached == 1


def test_later_rows_and_longer_horizons_change_no_earlier_interval():
    frame = random_walk(40)
    frame = frame[frame["step"].between(3, 6) | (frame["issued"] > 30)]
    early = frame[frame["issued"] <= 30]
    cut = blend(early.assign(y=early["y"].where(early["time"] <= 30))).intervals()
    assert cut.upper.equals(blend(frame).intervals().upper[early.index])


def test_intervals_follow_their_definition():
    frame = random_walk(60, 4)
    frame[["y", "last", "before"]] = np.exp((frame[["y", "last", "before"]] - 50) / 3)
    mix = blend(frame)
    found = mix.intervals(0.8)
    expected = slow_intervals(frame.assign(prediction=mix.predictions), 0.8)
    np.testing.assert_allclose(np.c_[found.lower, found.upper], expected, rtol=1e-8)
