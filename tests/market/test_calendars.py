"""Halts, delistings and mixed calendars: no view of a market changes what happened in it."""

import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret import InputError, Market

nan = np.nan
SEEDS = range(25)


def hold(market):
    return sr.backtest("bah", market).final_wealth


def stocks_and_a_coin(start, end="2023-03-31"):
    """From 2 January two stocks double, and a coin halves."""
    days = pd.date_range(start, end)
    progress = (days - pd.Timestamp("2023-01-02")) / (days[-1] - pd.Timestamp("2023-01-02"))
    stock = np.where(days.day_of_week < 5, 2.0**progress, nan)
    return pd.DataFrame({"A": stock, "B": stock, "coin": 0.5**progress}, days)


def random_prices(seed):
    """Stocks, coins and a monthly fund, which list, halt and delist at random."""
    rng = np.random.default_rng(seed)
    days = pd.date_range(pd.Timestamp("2023-01-01") + pd.Timedelta(days=seed), periods=400)
    prices = np.exp(rng.normal(0, 0.02, (400, 6)).cumsum(axis=0))
    exchange = (days.day_of_week < 5) & (rng.random(400) > 0.03)
    for column in range(6):
        kind = rng.choice(3, p=[0.6, 0.3, 0.1]) if column else seed % 2
        prices[~[exchange, np.full(400, True), days.is_month_end][kind], column] = nan
        if column:
            prices[: rng.choice([0, rng.integers(10, 300)]), column] = nan
            halt = rng.integers(10, 400)
            prices[halt : halt + rng.choice([3, 20, 120, 400]), column] = nan
    return pd.DataFrame(prices, days, list("ABCDEF")).dropna(how="all")


def test_stocks_beside_a_coin_trade_every_week():
    weekly = Market.from_prices(stocks_and_a_coin("2023-01-02")).resample("week")
    assert weekly.complete
    assert (weekly.dates[1:].day_of_week == 4).all()
    assert hold(weekly) == pytest.approx(1.5)


def test_a_week_that_ends_in_a_holiday_ends_the_day_before():
    prices = stocks_and_a_coin("2023-01-02", "2023-04-14")
    prices.loc["2023-04-07", ["A", "B"]] = nan
    weekly = Market.from_prices(prices).resample("week")
    assert weekly.complete
    assert weekly.dates[-2] == pd.Timestamp("2023-04-06")


@pytest.mark.parametrize("halted", [["A"], ["A", "B"]])
def test_a_halt_is_not_taken_for_a_holiday(halted):
    prices = stocks_and_a_coin("2023-01-02")
    prices.loc["2023-02-01":"2023-02-14", halted] = nan
    weekly = Market.from_prices(prices).resample("week").between("2023-01-30", "2023-02-12")
    assert not weekly.tradable[:, 0].any()
    assert weekly.listed.all()


def test_a_start_on_a_weekend_waits_for_the_stocks():
    market = Market.from_prices(stocks_and_a_coin("2023-01-01"))
    assert hold(market) == pytest.approx(1.5)
    assert "starts on 2023-01-02" in market.notes[0]
    longer = Market.from_prices(stocks_and_a_coin("2022-12-01"))
    assert hold(longer.between("2023-01-01")) == pytest.approx(1.5)
    assert longer.select("coin").between("2023-01-01").dates[0].day == 1


@pytest.mark.parametrize("every", [1, "month"])
def test_a_monthly_fund_stays_listed_beside_a_daily_stock(every):
    days = pd.bdate_range("2023-01-31", "2023-10-31")
    month_ends = days[days.is_month_end | (days.month != (days + pd.offsets.BDay()).month)]
    fund = pd.Series(np.linspace(1, 2, len(month_ends)), month_ends)
    market = Market.from_prices(pd.DataFrame({"fund": fund, "stock": 1.0}, days))
    assert hold(market.resample(every)) == pytest.approx(1.5)


def test_a_fall_across_a_halt_is_borne_or_else_named():
    prices = pd.DataFrame({"A": [10] * 3 + [nan] * 12 + [2] * 3, "B": 1.0})
    prices.index = pd.bdate_range("2024-01-01", periods=len(prices))
    assert hold(Market.from_prices(prices)) == pytest.approx(0.6)
    sold = Market.from_prices(prices, max_gap=10)
    assert hold(sold) == 1
    assert sold.notes[0].startswith("A moves by -80% at 2024-01-22, on coming back")
    assert sold.resample("month").notes == sold.notes
    assert sold.resample("month").missed.tolist() == [[0.2, 1]]


def test_a_price_of_0_that_comes_back_is_named():
    assert "0 moves by -100% at 1" in Market.from_prices([10, 0, 10]).notes[0]


@pytest.mark.parametrize(("frequency", "last_listed"), [("D", 98), ("B", 70), (None, 70)])
def test_an_asset_is_delisted_after_14_weeks(frequency, last_listed):
    prices = pd.DataFrame({"A": [1] + [nan] * 119, "B": 1.0})
    if frequency:
        prices.index = pd.date_range("2024-01-01", periods=120, freq=frequency)
    assert np.flatnonzero(Market.from_prices(prices).listed[:, 0])[-1] == last_listed


def test_an_asset_that_died_is_not_frozen_for_years():
    days = pd.bdate_range("2010-01-01", "2019-12-31")
    prices = pd.DataFrame({"A": np.where(days < "2010-06", 1, nan), "B": 1.0}, days)
    assert not Market.from_prices(prices).resample("year").listed[1:, 0].any()


def test_a_year_is_not_taken_for_a_row():
    market = sr.load_dataset("nyse-n")
    with pytest.raises(InputError, match=r"2000 cannot be a year.*row2000"):
        market.between("2000", "2005")
    assert market.between("row2000", "row2005").n_periods == 5


@pytest.mark.parametrize("seed", SEEDS)
def test_views_keep_what_happened(seed):
    prices = random_prices(seed)
    market = Market.from_prices(prices)
    assert (market.listed >= market.tradable).all()
    start = market.dates[seed * 7]
    for view in [market.between(start), *map(market.resample, ("week", "month", "year", 9))]:
        rows = market.dates.get_indexer(view.dates)
        assert np.array_equal(view.listed, market.listed[rows])
        assert np.array_equal(view.tradable, prices.loc[view.dates].notna())
        moves = view.relatives * (1 if view.missed is None else view.missed)
        last = prices.ffill().bfill().loc[view.dates].to_numpy()
        assert moves == pytest.approx(np.nan_to_num(last[1:] / last[:-1], nan=1))


@pytest.mark.parametrize("seed", SEEDS)
def test_later_listings_and_prices_change_nothing_so_far(seed):
    prices = random_prices(seed)
    day = prices.index[40 + 9 * seed]
    whole = Market.from_prices(prices)
    so_far = Market.from_prices(prices.loc[:day].dropna(axis=1, how="all"))
    early = Market.from_prices(prices[list(so_far.assets)].dropna(how="all"))
    for every in (1, "week", "month"):
        views = [market.resample(every).select(so_far.assets) for market in (whole, early, so_far)]
        closes = views[-1].n_periods - 1
        for view in views[:2]:
            assert view.dates[:closes].equals(views[-1].dates[:closes])
            assert np.array_equal(view.listed[:closes], views[-1].listed[:closes])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("every", [1, "week"])
def test_assets_that_have_not_listed_change_no_weight(seed, every):
    prices = random_prices(seed)
    day = prices.index[60 + 20 * seed]
    early = prices.loc[:, prices.loc[:day].notna().any()].dropna(how="all")
    whole, part = (
        sr.backtest("eg", Market.from_prices(frame, max_gap=70).resample(every), 0.001).weights
        for frame in (prices, early)
    )
    before = slice(None, day - pd.Timedelta(days=7))
    pd.testing.assert_frame_equal(
        whole.loc[before, list(early)], part.loc[before], check_freq=False
    )
