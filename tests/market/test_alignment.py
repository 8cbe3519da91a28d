"""Everything that is joined to a market's closes agrees on what was known when."""

import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret.market import read_rates
from sansregret.market.alignment import rows_known_at

DAYS = pd.bdate_range("2024-01-02", periods=5)
FLAT = sr.Market.from_prices(pd.DataFrame({"A": 1.0}, DAYS))


@pytest.mark.parametrize(("hours", "first_close"), [(0, 1), (9, 2), (18, 2)])
def test_a_value_is_first_used_at_the_same_close_wherever_it_goes(hours, first_close):
    stamps = pd.DatetimeIndex(["2023-12-29", DAYS[1] + pd.Timedelta(hours=hours)])
    series = pd.Series([0.01, 0.2], stamps)
    known = np.arange(5) >= first_close
    assert ((FLAT.with_features(x=series).features["x"] == 0.2) == known).all()
    rates = read_rates(series.to_frame("EURUSD"))
    assert ((rates.between("EUR", "USD", DAYS) == 0.2) == known).all()
    cash = FLAT.with_cash(series).relatives[:, 1]
    assert cash == pytest.approx(np.where(known, 1.2, 1.01)[:-1] ** FLAT.period_years())
    risk_free = sr.backtest("bah", FLAT, risk_free=series).risk_free
    assert risk_free.returns == pytest.approx(cash - 1)


def test_it_agrees_with_a_search_row_by_row():
    random = np.random.default_rng(0)
    for _ in range(50):
        start = pd.Timestamp("2024-03-08", tz="UTC")
        stamps, closes = (
            start + pd.to_timedelta(random.choice(200, 12, replace=False) + 0.5, "h") for _ in "ab"
        )
        closes = closes.sort_values().tz_convert("America/New_York")
        expected = [
            max((k for k in range(12) if stamps[k] <= close), key=stamps.__getitem__, default=-1)
            for close in closes
        ]
        assert rows_known_at(stamps, closes, "x").tolist() == expected


def test_a_whole_day_is_known_to_an_hourly_market_once_it_is_over():
    hours = pd.date_range("2024-01-03 10:00", periods=4, freq="6h")
    for closing in False, True:
        assert rows_known_at(DAYS, hours, "x", closing=closing).tolist() == [0, 0, 0, 1]


def walk(seed):
    days = pd.bdate_range("2010", "2014-12-31")
    return pd.Series(np.exp(np.random.default_rng(seed).normal(0, 0.01, len(days)).cumsum()), days)


def beta(bars, index):
    market = sr.Market.from_prices(bars.to_frame("fund"))
    return sr.backtest("bah", market, benchmark=index).versus.beta


@pytest.mark.parametrize("unit", ["MS", "BMS", "QS", "W-MON"])
def test_bars_dated_by_their_first_day_are_asked_about(unit):
    index = walk(0)
    bars = index.resample(unit, label="left", closed="left").last()[1:]
    with pytest.raises(sr.InputError, match="day on which each bar opens"):
        beta(bars, index)
    # Both ways on that the message gives.
    assert beta(index[index.isin(bars)], index) == pytest.approx(1)
    assert beta(bars, bars) == pytest.approx(1)


@pytest.mark.parametrize("unit", ["MS", "ME", "W-MON"])
def test_real_closes_on_such_days_are_not(unit):
    index = walk(0)
    dates = pd.date_range("2010-02", "2014-11", freq=unit)
    assert beta(index.asof(dates), index) == pytest.approx(1)
    if unit != "MS":
        assert abs(beta(walk(1).asof(dates), index)) < 0.5


def test_daily_rates_do_not_convert_bars_dated_the_first():
    bars = walk(0).resample("MS").last().rename("close").rename_axis("date").reset_index()
    table = bars.assign(ticker="A", currency="EUR")
    with pytest.raises(sr.InputError, match="day on which each bar opens"):
        sr.Market.from_prices(table, currency="USD", rates=walk(1).to_frame("EURUSD"))
