"""What users' rules and buy and hold make of assets that list late."""

import pickle
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from reference.markets import noisy
from reference.own_rules import CompiledPatient

import sansregret as sr

NAN = np.nan


class TopHalf(sr.Strategy):
    """Holds the better half by growth so far."""

    def start(self, n_assets):
        self.grown, self.weights = np.ones(n_assets), np.full(n_assets, 1 / n_assets)

    def update(self, period):
        self.grown, count = self.grown * period.relatives, max(len(self.grown) // 2, 1)
        self.weights = np.zeros(len(self.grown))
        self.weights[np.argsort(-self.grown, kind="stable")[:count]] = 1 / count


class Relisting(TopHalf):
    def relist(self, before):
        self.grown = np.where(before >= 0, self.grown[before], self.grown.mean())
        self.told = [*getattr(self, "told", []), before.tolist()]


class GrowthState(NamedTuple):
    weights: np.ndarray

    def relist(self, before):
        weights = np.where(before >= 0, self.weights[before], self.weights.mean())
        return GrowthState(weights / weights.sum())

    def update(self, period):
        for i in range(len(self.weights)):
            self.weights[i] *= max(period.relatives[i], 1e-3)
        total = self.weights.sum()
        for i in range(len(self.weights)):
            self.weights[i] /= total


class CompiledRelisting(sr.Strategy):
    def state(self, n_assets):
        return GrowthState(np.full(n_assets, 1 / n_assets))


def ragged(seed):
    days = pd.date_range("2024-01-02", periods=45)
    prices = pd.DataFrame(noisy(seed, 45, 6).cumprod(axis=0), days, list("ABCDEF"))
    prices.iloc[days.day_of_week > 4, 1:] = NAN
    prices.iloc[:9, 3] = prices.iloc[:22, 4] = prices.iloc[:30, 5] = prices.iloc[14:, 2] = NAN
    return prices


def test_later_listings_do_not_change_the_past():
    prices = pd.DataFrame({"A": [1, 2, 4, 4], "B": [1, 1.5, 1.5, 1.5], "C": [1, 1.4, 0.7, 0.7]})
    prices = prices.assign(D=[1, 0.5, 0.5, 0.5], E=[NAN, NAN, NAN, 1], F=[NAN, NAN, NAN, 1])
    run = sr.backtest(TopHalf(), sr.Market.from_prices(prices))
    assert run.wealth.iloc[2] == pytest.approx(2.025)


@pytest.mark.parametrize(
    "rule",
    [TopHalf(), Relisting(), CompiledPatient(), sr.Mix("gbh", [TopHalf(), Relisting(), "eg"])],
    ids=str,
)
@pytest.mark.parametrize("terms", [{}, {"lag": 2, "limits": sr.Limits(0.6, max_turnover=0.5)}])
def test_a_backtest_live_and_a_cut_file_agree_to_the_last_bit(rule, terms):
    def weights(prices):
        return sr.backtest(rule, sr.Market.from_prices(prices, max_gap=5), 0.002, **terms).weights

    prices = ragged(0)
    whole, live = weights(prices), sr.Live(rule, list("ABC"), 0.002, max_gap=5, **terms)
    for rows in 8, 10, 23, 29:
        cut = prices.iloc[:rows].dropna(axis=1, how="all")
        assert weights(cut).equals(whole.loc[cut.index, cut.columns])
    for day, row in prices.iterrows():
        live.observe(day, row.dropna())
        live = pickle.loads(pickle.dumps(live)) if day.day % 8 == 0 else live
    assert live.run.weights.equals(whole)


def test_the_hook_takes_the_place_of_a_replay():
    calls = []

    class Counted(Relisting):
        def update(self, period):
            calls.append(period)
            super().update(period)

    prices = ragged(0)[list("EABD")]
    run = sr.backtest(Counted(), sr.Market.from_prices(prices))
    assert [period.date for period in calls] == list(prices.index[1:])
    assert run.rule.told == [[0, 1, -1], [-1, 0, 1, 2]]
    for period in calls:
        assert period.assets == tuple(prices.loc[: period.date].dropna(axis=1, how="all"))


def test_rules_with_the_hook_keep_the_contract():
    sr.check_strategy(Relisting(), n_periods=40)
    sr.check_strategy(CompiledRelisting(), n_periods=40)


class InverseVariance(sr.Strategy):
    def __init__(self, window, field="relatives"):
        self.window, self.field = window, field

    def start(self, n_assets):
        self.weights, self.past = np.full(n_assets, 1 / n_assets), []

    def update(self, period):
        self.past = [*self.past, getattr(period, self.field)][-self.window :]
        variances = np.var(self.past, axis=0)
        scores = period.tradable * np.nan_to_num(1 / (variances + 1e-12))
        self.weights = scores / scores.sum() if scores.any() else period.held


def test_no_weight_rests_on_a_past_that_was_invented():
    returns = np.random.default_rng(0).normal(0, 0.02, (100, 11))
    prices = pd.DataFrame((1 + returns).cumprod(axis=0), columns=[*"abcdefghij", "new"])
    prices.iloc[:50, 10] = NAN
    market = sr.Market.from_prices(prices)
    unaware, aware = (sr.backtest(InverseVariance(30, f), market) for f in ("relatives", "returns"))
    assert 0 < unaware.weights["new"].iloc[50:70].max() < 0.02
    assert "before new listed" in unaware.notes[-1]
    assert "of wealth rested on them" in unaware.notes[-1]
    assert (aware.weights["new"].iloc[:80].max(), aware.notes) == (0, market.notes)
    np.testing.assert_allclose(unaware.weights[80:], aware.weights[80:], atol=1e-9)
    with pytest.warns(UserWarning, match="takes them for history"):
        sr.check_strategy(InverseVariance(10), n_periods=40)


def test_a_newcomer_that_earns_its_weight_keeps_it():
    prices = pd.DataFrame({"A": 1.0, "B": 0.9 ** np.arange(12), "new": [NAN] * 8 + [1, 2, 4, 8]})
    run = sr.backtest(TopHalf(), sr.Market.from_prices(prices))
    assert run.next_weights["new"] == 1
    # It keeps only the stand-ins' product, so no weight was withheld. Its author is still told.
    (note,) = run.record.notes
    assert "before new listed" in note
    assert "of wealth" not in note


class Momentum(InverseVariance):
    def update(self, period):
        self.past = [*self.past, period.relatives][-self.window :]
        grown = np.prod(self.past, axis=0) ** 8
        self.weights = grown / grown.sum()


def test_a_moving_window_does_not_buy_and_sell_a_newcomer_by_turns():
    prices = pd.DataFrame({"A": 1.0, "B": 1.0, "new": [NAN] * 20 + [1.0] * 20})
    run = sr.backtest(Momentum(10), sr.Market.from_prices(prices))
    np.testing.assert_allclose(run.weights[20:], 1 / 3)
    assert "before new listed" in run.notes[-1]


def test_a_rule_without_a_memory_gets_no_note_and_keeps_no_twin():
    closes = []

    class Counted(Momentum):
        def update(self, period):
            closes.append(period.date)
            super().update(period)

    prices = pd.DataFrame({"A": 1.0, "B": 1.0, "new": [NAN] * 5 + [1.0] * 5})
    assert not sr.backtest(Counted(1), sr.Market.from_prices(prices)).record.notes
    assert closes[-5:] == [5, 6, 7, 8, 9]


def test_returns_are_real_or_missing():
    seen = []
    rule = type("Rule", (sr.Strategy,), {"update": lambda _, period: seen.append(period.returns)})
    sr.backtest(rule(), sr.Market.from_prices([[10, 1], [NAN, 2], [30, 2]]))
    np.testing.assert_array_equal(seen, [[NAN, 1], [2, 0]])


class Fixed(sr.Strategy):
    def start(self, n_assets):
        self.weights = np.array([0.6, 0.3, 0.1])

    def update(self, period):
        pass


def test_weights_for_every_column_of_the_market_are_still_understood():
    run = sr.backtest(Fixed(), sr.Market.from_prices([[NAN, 1, 1], [NAN, 1, 1], [1, 1, 1]]))
    np.testing.assert_allclose(run.weights, [[0, 0.75, 0.25]] * 2 + [[0.6, 0.3, 0.1]])


def test_buy_and_hold_buys_a_newcomer_with_an_equal_share():
    market = sr.Market.from_prices([[1, 1, NAN], [3, 1, NAN], [3, 1, 5], [3, 1, 20]])
    run = sr.backtest("bah", market)
    assert run.weights.iloc[2].tolist() == pytest.approx([1 / 2, 1 / 6, 1 / 3])
    assert (run.final_wealth, run.baseline.growth.prod()) == pytest.approx((4, 4))
    assert sr.backtest("bah", market, lag=1).weights["2"].tolist() == pytest.approx(
        [0, 0, 0, 1 / 3]
    )


def test_buy_and_hold_buys_a_newcomer_at_the_next_rebalancing_and_no_wreck_again():
    prices = np.ones((7, 3))
    prices[:2, 2], prices[3:, 0] = NAN, 3
    run = sr.backtest("bah", sr.Market.from_prices(prices), rebalance=5)
    assert run.weights.iloc[5].tolist() == pytest.approx([1 / 2, 1 / 6, 1 / 3])
    assert np.flatnonzero(run.record.traded > 1e-12).tolist() == [0, 5]
    wrecked = sr.backtest("bah", sr.Market.from_relatives([[0, 1], [9, 1]]))
    assert wrecked.final_wealth == 0.5


def test_a_later_weekend_quote_does_not_move_the_start():
    days = pd.date_range("2024-01-06", periods=40)
    prices = pd.DataFrame({"coin": 1.0, "stock": 1.02 ** np.arange(40)}, days)
    prices.loc[days.day_of_week > 4, "stock"] = NAN
    quoted = prices.copy()
    quoted.iloc[35, 1] = quoted.iloc[34, 1]
    for frame in prices, quoted:
        run = sr.backtest("bah", sr.Market.from_prices(frame))
        assert (run.wealth.index[0].day, round(run.wealth["2024-01-31"], 3)) == (8, 1.288)
