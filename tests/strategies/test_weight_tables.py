"""A table of weights as a strategy, against an account kept in plain NumPy."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference.dated_targets import follow, follow_table
from reference.markets import noisy

import sansregret as sr

DAYS = pd.bdate_range("2024-01-01", periods=120, name="date")
PRICES = pd.DataFrame(50 * noisy(3, 120, 4, 0.02).cumprod(axis=0), DAYS, list("ABCD"))
MARKET = sr.Market.from_prices(PRICES)
# The first is before the market, and the third is a Saturday.
DATES = pd.to_datetime(["2023-12-29", "2024-01-31", "2024-03-02", "2024-04-30"]).rename("date")
ROWS = [[0.25, 0.25, 0.25, 0.25], [0.5, 0.5, 0, 0], [0, 0.1, 0.2, 0.7], [1.0, 0, 0, 0]]
WEIGHTS = pd.DataFrame(ROWS, DATES, list("ABCD"))


def wealth(weights, market=MARKET, fee=0.002, **terms):
    return sr.backtest(weights, market, fee, **terms).wealth.to_numpy()


def replayed(weights, prices, **terms):
    """Fed a close at a time, and saved halfway."""
    live = sr.Live(weights, prices.columns, 0.002, **terms)
    for row, (date, quotes) in enumerate(prices.iterrows()):
        live.observe(date, quotes)
        if row == 30:
            sr.save(live, "live.sr")
            live = sr.load("live.sr")
    return live


@pytest.mark.parametrize("lag", [0, 1, 3])
@pytest.mark.parametrize("first", [0, 1])
def test_each_row_is_traded_once_and_then_drifts(lag, first):
    weights = WEIGHTS[first:]
    expected = follow_table(PRICES, weights, 0.002, lag)
    assert wealth(weights, lag=lag) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_random_tables_with_cash_left_over(seed):
    rng = np.random.default_rng(seed)
    dates = DAYS[0] + pd.to_timedelta(rng.choice(170, 25, replace=False), "D")
    weights = pd.DataFrame(rng.dirichlet(np.ones(5), 25)[:, :4], dates, list("DCBA"))
    expected = follow_table(PRICES, weights.sort_index(), 0.002)
    for market in MARKET, MARKET.with_cash():
        assert wealth(weights, market) == pytest.approx(expected, rel=1e-12)


def test_cash_that_a_table_needs_changes_none_of_its_rivals():
    result = sr.compare({"half": WEIGHTS / 2, "crp": "crp"}, MARKET, 0.002)
    assert list(result.by_market) == ["market"]
    half, crp = result
    assert half.weights["cash"].iloc[0] == 0.5
    assert crp.market is MARKET
    assert np.array_equal(half.baseline.growth, crp.baseline.growth)
    lead = sr.compare(WEIGHTS / 2, MARKET, 0.002).test("crp")["lead"].item()
    assert lead == pytest.approx(half.log_wealth - crp.log_wealth)
    again = result.rerun(fee=0.01)
    assert again[0].wealth.to_numpy() == pytest.approx(follow_table(PRICES, WEIGHTS / 2, 0.01))
    assert list(again.by_market) == ["market"]


def test_every_layout_gives_the_same(tmp_path):
    long = WEIGHTS.rename_axis(columns="ticker").stack().rename("weight")
    long = long[long > 0]
    percent = WEIGHTS.map(lambda weight: f"{100 * weight:.1f}%".replace(".", ",") if weight else "")
    percent.to_csv(tmp_path / "wide.csv", sep=";", date_format="%d.%m.%Y")
    (100 * long).rename("Weight (%)").to_csv(tmp_path / "long.txt", sep="\t")
    sparse = WEIGHTS.replace(0, np.nan).reindex(DATES.union(DAYS))
    for weights in (
        long,
        long.reset_index(),
        pl.from_pandas(WEIGHTS.reset_index()),
        WEIGHTS[::-1].rename(columns=str.lower).assign(unused=0, remark="checked"),
        sparse,
        tmp_path / "wide.csv",
        str(tmp_path / "long.txt"),
    ):
        assert wealth(weights) == pytest.approx(wealth(WEIGHTS), rel=1e-14)


@pytest.mark.parametrize("prices", [PRICES, PRICES.reset_index(drop=True)])
def test_a_runs_own_weights_give_its_wealth(prices):
    run = sr.backtest("olmar", market := sr.Market.from_prices(prices), 0.002)
    assert wealth(run.weights, market) == pytest.approx(run.wealth.to_numpy(), rel=1e-12)


def test_rounded_weights_are_a_whole_portfolio():
    for third, sixth in (0.333, 0.167), (0.3333, 0.1667):
        for row in [third] * 3 + [0], [sixth] * 3 + [0.5]:
            run = sr.backtest(pd.DataFrame([row], DAYS[:1], PRICES.columns), MARKET)
            assert run.weights.iloc[0].tolist() == pytest.approx(np.divide(row, sum(row)))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (WEIGHTS.replace(0.1, -0.1), "2024-03-02: the weight of B is -0.1"),
        (WEIGHTS.replace(0.7, 0.71), "2024-03-02: the weights sum to 1.01"),
        (WEIGHTS * 100, "2023-12-29: .* percentages"),
        (WEIGHTS[1:].rename(columns={"D": "E"}), "^The row of 2024-03-02 in weights names E"),
        (WEIGHTS.rename(columns={"D": "a"}) / 2, "one asset twice"),
        (WEIGHTS.iloc[[0, 1, 1]], "two rows for 2024-01-31"),
        (WEIGHTS.replace(0.7, np.inf), "2024-03-02.*infinite"),
        (WEIGHTS.astype(str).replace("0.7", "0.7x"), "2024-03-02"),
        (WEIGHTS.assign(D="high"), "text under D"),
        (WEIGHTS.reset_index(drop=True), "no dates"),
        (pd.DataFrame({"ticker": ["A", "B"], "weight": 0.5}), "no dates"),
        (WEIGHTS * np.nan, "no weights"),
        (WEIGHTS.iloc[0], "DataFrame of dated weights"),
    ],
)
def test_bad_weights_are_refused_with_their_date(weights, message):
    with pytest.raises(sr.InputError, match=message):
        sr.backtest(weights, MARKET)


def test_a_late_start_is_noted_and_its_advice_works():
    (note,) = sr.backtest(WEIGHTS[1:], MARKET).notes
    assert 'score_from="2024-01-31"' in note
    for start in "2024-01-31", "2024-02-15":
        run = sr.backtest(WEIGHTS[1:], MARKET, 0.002, score_from=start)
        assert run.wealth.to_numpy() == pytest.approx(follow_table(PRICES[start:], WEIGHTS, 0.002))
        assert not run.notes


def test_regret_counts_the_wait_for_the_first_row_as_cash():
    run, later = (sr.backtest(WEIGHTS[1:], each) for each in (MARKET, MARKET.between(DATES[1])))
    best = sr.backtest("bcrp", MARKET)
    assert run.regret.external == pytest.approx(best.log_wealth - run.log_wealth)
    for figure in "internal", "swap":
        assert getattr(run.regret, figure) == pytest.approx(getattr(later.regret, figure))


def test_an_order_waits_for_a_halted_asset_and_notes_an_unlisted_one():
    prices = PRICES.copy()
    prices.loc["2024-04-29":"2024-05-02", "A"] = prices.loc[:"2024-01-10", "D"] = np.nan
    run = sr.backtest(WEIGHTS, sr.Market.from_prices(prices))
    assert run.weights.iloc[0].tolist() == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0])
    assert run.weights.loc["2024-05-02":"2024-05-03", "A"].tolist() == pytest.approx([0, 1])
    assert any("2023-12-29" in note and "(D)" in note for note in run.notes)


@pytest.mark.parametrize("terms", [{}, {"lag": 2}, {"rebalance": "month", "band": 0.02}])
@pytest.mark.parametrize("first", [0, 1])
def test_live_is_the_backtest(terms, first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices = PRICES.copy()
    prices.iloc[42:47, 1] = prices.iloc[:35, 3] = np.nan
    run = sr.backtest(WEIGHTS[first:], sr.Market.from_prices(prices), 0.002, **terms)
    assert replayed(WEIGHTS[first:], prices, **terms).run.wealth.tolist() == run.wealth.tolist()


def test_a_live_asks_for_cash_at_once_and_then_holds_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sr.InputError, match=r"2023-12-29 sum to 0\.5.*cash"):
        sr.Live(WEIGHTS / 2, PRICES.columns)
    assert not sr.Live(WEIGHTS, PRICES.columns).run.notes
    live = replayed(WEIGHTS / 2, PRICES.assign(USD=1.0), cash="USD")
    assert live.wealth == pytest.approx(follow_table(PRICES, WEIGHTS / 2, 0.002)[-1])


def test_calendars_and_bands_against_numpy():
    equal = np.full(4, 0.25)
    starts = np.append(True, DAYS.month[1:] != DAYS.month[:-1])
    monthly = follow(PRICES, lambda row, _: equal if starts[row] else None, 0.002)
    banded = follow(
        PRICES, lambda _, held: equal if abs(held - equal).max() > 0.02 else None, 0.002
    )
    daily = pd.DataFrame(0.25, DAYS, PRICES.columns)
    for terms, expected in ({"rebalance": "month"}, monthly), ({"band": 0.02}, banded):
        for run in sr.compare([daily, "crp"], MARKET, 0.002, **terms):
            assert run.wealth.to_numpy() == pytest.approx(expected, rel=1e-12)


def test_a_table_in_a_mix_and_a_sweep():
    mixed = sr.backtest(sr.Mix("bah", [WEIGHTS, "crp"]), MARKET).final_wealth
    parts = [sr.backtest(rule, MARKET).final_wealth for rule in (WEIGHTS, "crp")]
    assert mixed == pytest.approx(np.mean(parts))
    table = sr.sweep(WEIGHTS[1:] / 2, MARKET, fees=[0, 0.002])
    expected = [follow_table(PRICES, WEIGHTS[1:] / 2, fee)[-1] for fee in (0, 0.002)]
    assert table["final_wealth"].tolist() == pytest.approx(expected)
    with pytest.raises(sr.InputError, match="random subsets"):
        sr.sweep(WEIGHTS, MARKET, sizes=2)


def test_a_live_that_turns_out_to_be_intraday_does_not_keep_a_row_that_it_used_early():
    closes = pd.DatetimeIndex([f"2024-01-{day} {hour}:00" for day in (15, 16) for hour in (10, 14)])
    prices = pd.DataFrame({"A": [1.0, 1.1, 1.2, 1.3], "B": 1.0}, closes)

    def both(date, prices):
        weights = pd.DataFrame({"A": [1.0]}, pd.DatetimeIndex([date]))
        live = sr.Live(weights, prices.columns)
        for close, row in prices.iterrows():
            live.observe(close, row)
        return live.wealth, sr.backtest(weights, sr.Market.from_prices(prices)).final_wealth

    with pytest.raises(sr.InputError, match="row of 2024-01-15 in weights before that day was"):
        both("2024-01-15", prices)
    assert both("2024-01-15 12:00", prices) == pytest.approx((1.3 / 1.1,) * 2)
    assert both("2024-01-14", prices) == pytest.approx((1.3, 1.3))
    assert both("2024-01-15", prices[1::2]) == pytest.approx((1.3 / 1.1,) * 2)


@pytest.mark.parametrize("last", [{"A": 0.5}, {"A": 0.5, "Cash": 0.5}])
def test_cash_that_a_later_row_needs_is_there_wherever_the_market_ends(last):
    weights, limits = pd.DataFrame([{"A": 1.0}, last], DAYS[[0, 60]]), sr.Limits(0.4)
    whole, cut = (wealth(weights, m, limits=limits) for m in (MARKET, MARKET.between(0, 30)))
    assert whole[:31].tolist() == cut.tolist()
    with pytest.raises(sr.InputError, match="cash"):
        sr.Live(weights, PRICES.columns)


@pytest.mark.parametrize("later", ["2024-01-31", "20240131"])
def test_a_second_column_of_dates_is_asked_about(tmp_path, later):
    (tmp_path / "w.csv").write_text(f"date,filed,ticker,weight\n2024-01-15,{later},A,1\n")
    prices = pd.DataFrame({"A": 1.0}, pd.bdate_range("2024-01-15", periods=20))
    with pytest.raises(sr.InputError, match="dates in date and in filed"):
        sr.backtest(str(tmp_path / "w.csv"), sr.Market.from_prices(prices))
