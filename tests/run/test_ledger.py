import numpy as np
import pandas as pd
import pytest
from reference.broker import wealth_by_shares
from reference.markets import gappy_prices, noisy, run

import sansregret as sr
from sansregret.engine import Replay

NAN = np.nan
HALT = [[10, 50], [10, 50], [NAN, 100], [20, 100], [20, 100]]
ENDS = [[10, 50], [10, 50], [NAN, 100], [NAN, 100], [NAN, 200]]
LATE = [[NAN, 50], [NAN, 50], [10, 50], [20, 50], [20, 200]]
BANKRUPT = [[10, 50], [10, 50], [0, 50], [0, 100], [0, 100]]


@pytest.mark.parametrize(
    ("prices", "max_gap", "wealths"),
    [
        (HALT, 10, [2, 2]),
        (ENDS, 10, [2.5, 2.5]),
        (ENDS, 1, [3, 3]),
        (LATE, 10, [3, 3.75]),
        (BANKRUPT, 10, [1, 1]),
    ],
)
def test_absent_assets(prices, max_gap, wealths, tmp_path):
    dates = pd.date_range("2024-01-15", periods=5, name="Date")
    pd.DataFrame(prices, dates, ["A", "B"]).to_csv(tmp_path / "prices.csv")
    runs = sr.compare(["bah", "crp"], sr.read_market(tmp_path / "prices.csv", max_gap=max_gap))
    assert [result.final_wealth for result in runs] == pytest.approx(wealths)


def buy_and_hold(t, values, listed, new):
    kept = values * (listed & ~new)
    if not kept.any():
        return new * 1.0
    return new / listed.sum() + kept / kept.sum() * (1 - new.sum() / listed.sum())


@pytest.mark.parametrize("seed", range(60))
def test_wealth_equals_a_share_by_share_account(seed):
    rng, n, max_gap = np.random.default_rng(seed), 1 + seed % 5, seed % 4
    prices = gappy_prices(seed, assets=n)
    market, fees = (
        sr.Market.from_prices(prices, max_gap=max_gap),
        rng.uniform(0, 0.3, n) * (seed % 3 > 0),
    )
    targets = np.where(
        rng.random((len(prices), 1)) < 0.2, np.eye(n)[0], rng.dirichlet(np.ones(n), len(prices))
    )
    rules = {
        "crp": lambda t, values, listed, new: np.ones(n),
        "bah": buy_and_hold,
        "script": lambda t, values, listed, new: targets[t],
    }
    for name, rule in rules.items():
        result = sr.backtest(Replay(targets) if name == "script" else name, market, fees)
        wealth, held = wealth_by_shares(prices, rule, fees, max_gap)
        assert result.wealth.to_numpy() == pytest.approx(wealth, rel=1e-10), name
        assert result.weights.to_numpy()[wealth > 0] == pytest.approx(
            held[wealth > 0], abs=1e-10
        ), name


@pytest.mark.parametrize("seed", range(10))
def test_a_shorter_price_history_gives_the_same_beginning(seed):
    prices = gappy_prices(seed)
    whole = sr.backtest("gbh", sr.Market.from_prices(prices, max_gap=3), 0.01)
    for rows in range(12, len(prices), 7):
        part = sr.backtest("gbh", sr.Market.from_prices(prices[:rows], max_gap=3), 0.01)
        assert part.weights.equals(whole.weights.iloc[:rows])
        assert part.wealth.equals(whole.wealth.iloc[:rows])


def test_a_rule_is_fed_its_own_return_then_the_rest_of_the_move():
    seen = []

    class Listener(sr.Strategy):
        def start(self, n_assets):
            self.weights = np.array([0.2, 0.2, 0.6])

        def update(self, period):
            seen.append([*period.relatives, *period.tradable, period.fee[0]])

    sr.backtest(Listener(), sr.Market.from_prices([[10, 1, 1], [NAN, 2, 1], [30, 2, 1]]), 0.01)
    assert np.array(seen) == pytest.approx(
        np.array([[1.25, 2, 1, 0, 1, 1, 0.01], [3 / 1.25, 1, 1, 1, 1, 1, 0.01]])
    )


def test_buy_and_hold_pays_once_and_the_last_trade_is_free():
    x = noisy(0)
    assert run("bah", x, fee=0.01).final_wealth == pytest.approx(
        x.prod(axis=0).mean() / 1.01, rel=1e-13
    )
    once = run("crp", [[2, 1]], fee=0.01)
    assert once.wealth.tolist() == pytest.approx([1, 1.5 / 1.01])
    assert once.metrics.fees_paid == pytest.approx(0.01 / 1.01)


def test_fees_by_name_and_none_on_cash():
    market = sr.Market.from_relatives([[1, 1]], assets=["a", "b"]).with_cash()
    assert sr.backtest("crp", market, {"b": 0.3, "a": 0}).final_wealth == pytest.approx(1 / 1.1)
    assert sr.backtest("crp", market, 0.3).final_wealth == pytest.approx(1 / 1.2)


@pytest.mark.parametrize("fee", [-0.1, 1, NAN, [0.1], [0.1] * 3, "cheap", {"0": 0.1}])
def test_bad_fees(fee):
    with pytest.raises(sr.InputError, match=r"fee|by name"):
        run("crp", [[1, 1]], fee=fee)


def test_score_from_warms_the_rule_and_opens_the_account_later():
    x = noisy(0)
    whole, scored = run("olmar", x), run("olmar", x, fee=0.01, score_from=40)
    assert scored.weights.to_numpy() == pytest.approx(whole.weights.to_numpy()[40:], abs=1e-14)
    assert scored.wealth.iloc[:2].tolist() == pytest.approx(
        [1, whole.weights.iloc[40] @ x[40] / 1.01]
    )
    assert run("gbh", x, score_from=40).regret.internal_bound is None
    assert run("bcrp", x, score_from=40).log_wealth == run("bcrp", x[40:]).log_wealth
    assert run(sr.Mix("gbh", ["eg", "bah"]), x, score_from=40).allocation.wealth.iloc[0] == 1


def test_changing_a_result_changes_nothing_else():
    result, fresh = run("eg", noisy(0)), run("eg", noisy(0))
    for table in result.weights, result.next_weights, result.log_wealths, result.regret.pairs:
        table.iloc[:] = 7.0
    assert result.weights.equals(fresh.weights)
    assert (result.log_wealth, result.regret.internal) == (fresh.log_wealth, fresh.regret.internal)
