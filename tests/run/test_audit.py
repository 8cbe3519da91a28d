import numpy as np
import pandas as pd
import pytest
from reference.investors import follow
from reference.markets import gappy_prices, noisy

import sansregret as sr

DAYS = pd.bdate_range("2024-01-15", periods=11, name="date")
PRICES = pd.DataFrame(
    {"A": np.geomspace(10, 2, 11), "B": np.geomspace(5, 15, 11), "flat": 4.0}, DAYS
)
MARKET = sr.Market.from_prices(PRICES)


def statement(day=DAYS[0], **holdings):
    return pd.DataFrame([holdings], pd.DatetimeIndex([day]))


def test_swaps_go_from_statement_to_statement():
    result = sr.audit(statement(A=0.5, flat=0.5), MARKET, 0.01)
    change = result.changes(capital=1000).iloc[0]
    assert (change["from"], change["to"], len(result.wealth)) == ("A", "B", 11)
    assert change[["before_fees", "after_fees", "gain_after_fees"]].tolist() == pytest.approx(
        [2000, 2000 / 1.01, 1400 / 1.01]
    )
    assert result.regret.internal == pytest.approx(np.log(2 / 0.6))


@pytest.mark.parametrize(
    ("holdings", "units"),
    [
        (statement(FLAT=0.5, a=0.5), None),
        (statement(A=50, flat=50), None),
        (statement(A=25.0, flat=np.nan, cash=25), "values"),
        (statement(A=0.5), None),
        (statement(A=50), "percent"),
        (statement(A=700, flat=700), "values"),
        (statement(A=4, flat=10), "shares"),
        (statement(A=4, Cash=40), "shares"),
        (statement("2024-01-15 17:30", A=0.50004, flat=0.50004), None),
        (pd.DataFrame({"Date": "2024-01-15", "Ticker": ["flat", "A"], "Weight": 0.5}), None),
        (
            pd.DataFrame(
                {"date": "2024-01-15", "symbol": ["flat", "A"], "shares": [10, 4], "value": 1}
            ),
            "shares",
        ),
    ],
)
def test_every_way_to_state_one_portfolio(holdings, units):
    assert sr.audit(holdings, MARKET, units=units).final_wealth == pytest.approx(0.6)


def test_it_starts_at_the_first_statement_and_a_closed_day_uses_the_close_before():
    holdings = pd.concat(
        [statement("2024-01-24", B=1), statement("2024-01-21", A=1), statement("2025-01-01", A=1)]
    )
    result = sr.audit(holdings, MARKET)
    assert result.wealth.index[0] == pd.Timestamp("2024-01-19")
    assert result.final_wealth == pytest.approx(0.2**0.3 * 3**0.3)
    assert sr.audit(holdings, MARKET, start="2024-01-22").final_wealth == pytest.approx(3**0.3)


@pytest.mark.parametrize(
    ("holdings", "units", "message"),
    [
        (statement(A=1.2, B=-0.2), None, "short of B"),
        (statement(A=1, B=0.5), None, "Leverage"),
        (statement(A=60, B=60), "percent", "Leverage"),
        (statement(A=30, B=30), None, "`units`"),
        (statement(A=120, cash=-20), "values", "margin"),
        (statement(Z=1), None, "no asset 'Z'"),
        (statement(A=0.5, a=0.5), None, "twice"),
        (statement("2020-01-01", A=1), None, "runs from 2024-01-15"),
        (statement("2030-01-01", A=1), None, "runs from 2024-01-15"),
        (pd.concat([statement(A=1), statement(B=1)]), None, "same date"),
        (pd.DataFrame({"A": [1.0]}), None, "column of dates"),
        (statement(A=1), "lots", "Unknown `units`"),
        (np.eye(3), None, "DataFrame"),
    ],
)
def test_refusals(holdings, units, message):
    with pytest.raises(sr.InputError, match=message):
        sr.audit(holdings, MARKET, units=units)


def test_shares_need_prices_as_quoted(tmp_path):
    PRICES[["A"]].rename(columns={"A": "Adj Close"}).to_csv(tmp_path / "A.csv")
    with pytest.raises(sr.InputError, match=r'adjusted.*units="values"'):
        sr.audit(statement(A=4), sr.read_market(tmp_path), units="shares")


def test_an_asset_cannot_be_held_before_it_is_listed():
    late = sr.Market.from_prices(PRICES.assign(B=PRICES["B"].iloc[3:]))
    with pytest.raises(sr.InputError, match="holds B, which has no price"):
        sr.audit(statement(A=0.5, B=0.5), late)


def test_a_first_statement_of_the_weekend_before_the_prices():
    result = sr.audit(statement("2024-01-14", B=1), MARKET)
    assert result.final_wealth == pytest.approx(3)
    assert "counts from the first prices" in " ".join(result.notes)


def test_a_sale_is_followed_on_a_day_without_a_price():
    prices = pd.DataFrame({"A": [10, 10, np.nan, 5], "B": 10.0}, DAYS[:4])
    holdings = pd.concat([statement(A=0.9, B=0.1), statement(DAYS[2], B=1)])
    assert sr.audit(holdings, sr.Market.from_prices(prices)).final_wealth == pytest.approx(1)


@pytest.mark.parametrize("max_gap", [0, 3, None])
def test_an_audit_sells_nothing_by_itself(max_gap):
    prices = PRICES.assign(A=[10, 10, *[np.nan] * 8, 2], B=[5, 10, *[np.nan] * 9])
    result = sr.audit(statement(A=0.5, B=0.25), sr.Market.from_prices(prices, max_gap=max_gap))
    assert result.final_wealth == pytest.approx(0.1 + 0.5 + 0.25)
    assert not result.record.traded[1:].round(12).any()


def test_assets_narrows_only_the_candidates():
    result = sr.audit(statement(A=1), MARKET, assets=["flat"])
    assert (result.market.assets, result.changes()["to"].tolist()) == (("A", "flat"), ["flat"])


@pytest.mark.parametrize("seed", range(12))
def test_auditing_a_run_gives_it_back(seed):
    prices = pd.DataFrame(
        gappy_prices(seed, assets=2 + seed // 3) if seed % 3 else noisy(seed, 61).cumprod(axis=0)
    )
    # With no price at all a run cannot sell, and an audit keeps what the run only writes off.
    prices[0] = prices[0].ffill()
    if seed % 2:
        prices.index = pd.bdate_range("2020-01-01", periods=61)
    market = sr.Market.from_prices(prices, max_gap=3, jumps="real", zeros="loss")
    result = sr.backtest("eg:eta=2", market, 0.01)
    again = sr.audit(result.weights, market, 0.01)
    assert again.weights.to_numpy() == pytest.approx(result.weights.to_numpy(), abs=1e-12)
    assert again.wealth.to_numpy() == pytest.approx(result.wealth.to_numpy(), rel=1e-12)
    assert again.regret.pairs.to_numpy() == pytest.approx(result.regret.pairs.to_numpy(), abs=1e-10)


def flagged(weights, lag, seed):
    """Ten assets, ten years, 25% volatility. With no lag, equal weights are log-optimal."""
    x = noisy(seed, 2520, 10, 0.25 / 252**0.5)
    x[:, 0] *= np.exp(-lag / 252)
    market = sr.Market.from_relatives(x)
    return follow(np.tile(weights, (2521, 1)), market).regret.p_value < 0.05


def test_the_test_finds_a_bad_habit_and_spares_a_good_investor():
    assert np.mean([flagged([0.3, *[0.7 / 9] * 9], 0.4, seed) for seed in range(200)]) >= 0.8
    assert np.mean([flagged([0.1] * 10, 0, seed) for seed in range(400)]) <= 0.05


def test_undated_statements_keep_their_row_numbers():
    holdings = pd.DataFrame({"0": [1, 0], "1": [0, 1]}, index=[0, 30])
    result = sr.audit(holdings, sr.Market.from_relatives(np.tile([0.99, 1.01], (50, 1))))
    assert result.final_wealth == pytest.approx(0.99**30 * 1.01**20)
    assert result.changes()[["half_from", "half_to"]].to_numpy().tolist() == [[0, 30]]
