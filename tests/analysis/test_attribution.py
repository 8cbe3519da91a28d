"""The attribution of weights, against a second account that puts each sum into the benchmark."""

import numpy as np
import pandas as pd
import pytest
from reference.markets import gappy_prices, noisy

import sansregret as sr


def shadow_lines(run, index):
    """Each asset's final value, less the units of the index that its sums would have bought."""
    units, positions, fees = np.zeros(run.market.n_assets), np.zeros(run.market.n_assets), 0.0
    for t, relatives in enumerate(run.market.relatives):
        wealth, cost = run.wealth.iloc[t], run.record.cost[t]
        after = wealth * (1 - cost) * run.record.weights[t]
        units += (after - positions) / index[t]
        fees += wealth * cost / index[t]
        positions = after * relatives
    return pd.Series(positions - units * index[-1], run.market.assets), -fees * index[-1]


@pytest.mark.parametrize("seed", range(9))
def test_the_lines_of_any_run_add_up_and_match_a_shadow_account(seed):
    prices = gappy_prices(seed) if seed % 3 else noisy(seed, 61).cumprod(axis=0)
    market = sr.Market.from_prices(prices, max_gap=3, periods_per_year=12)
    market = market.with_cash(0.03) if seed % 2 else market
    index = noisy(seed + 99, market.n_periods + 1, 1)[:, 0].cumprod()
    run = sr.backtest("eg:eta=2", market, 0.01, benchmark=pd.Series(index), lag=seed % 2)
    found, (lines, fees) = run.attribution, shadow_lines(run, index)
    assert found.total == pytest.approx(run.final_wealth - index[-1] / index[0], abs=1e-12)
    assert found.holdings.to_dict() == pytest.approx(lines[found.holdings.index].to_dict())
    assert found.fees == pytest.approx(fees)
    if seed % 2:
        assert found.cash == pytest.approx(lines["cash"])
        assert "cash" not in found.holdings


def test_a_run_is_held_to_buy_and_hold_and_an_audit_to_nothing():
    market = sr.Market.from_relatives(noisy(0, 30))
    run = sr.backtest("crp", market, 0.01)
    gap = run.final_wealth - sr.backtest("bah", market, 0.01).final_wealth
    assert (run.attribution.benchmark, run.attribution.total) == (
        "buy and hold",
        pytest.approx(gap),
    )
    plain = sr.audit(run.weights, market, 0.01).attribution
    assert (plain.benchmark, plain.total) == (None, pytest.approx(run.final_wealth - 1))


def test_money_that_waits_for_a_first_price_is_cash():
    market = sr.Market.from_prices([[np.nan], [10], [11]])
    found = sr.backtest("bah", market, benchmark=pd.Series([1, 2, 2.0])).attribution
    assert (found.cash, found.total) == pytest.approx((-1, -0.9))


def test_cash_has_no_timing_in_a_steady_market_and_some_in_a_crash():
    def cash(prices, invested):
        market = sr.Market.from_prices(pd.DataFrame({"fund": prices}))
        return sr.audit(pd.DataFrame({"fund": invested}), market, benchmark="fund").attribution

    glide = cash(1.01 ** np.arange(11), np.linspace(1, 0, 11))
    assert (glide.cash_timing, glide.cash_level) == pytest.approx((0, glide.total))
    fled = cash([100, 70, 100], [1, 0, 0])
    assert (fled.cash, fled.cash_share) == pytest.approx((-0.3, 0.7 / (0.7 + 1 / 0.7)))
    assert fled.cash_timing == pytest.approx(-0.3 - fled.cash_share * (0.3 / 0.7 - 0.3))


def test_the_currency_is_the_part_that_a_fixed_rate_would_remove():
    days = pd.to_datetime(["2024-01-15", "2024-02-15"])
    rows = pd.DataFrame({"date": days, "ticker": "A", "close": [10, 12], "currency": "USD"})
    market = sr.Market.from_prices(rows).in_currency("EUR", {"date": days, "USDEUR": [1, 0.75]})
    found = sr.audit(pd.DataFrame({"A": [1.0]}, days[:1]), market).attribution
    assert (found.total, found.currency) == pytest.approx((-0.1, -0.3))
