"""A lag, `rebalance` and `band`: when orders are placed, and when they are filled."""

import pickle
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from reference.late_orders import wealth_with_orders
from reference.markets import noisy

import sansregret as sr

NAN = np.nan
DAYS = pd.bdate_range("2023-11-15", periods=131)
PRICES = pd.DataFrame(noisy(0, 131, 4).cumprod(axis=0), DAYS, list("ABCD"))
MARKET = sr.Market.from_prices(PRICES)


class Script(sr.Strategy):
    """Orders the weights given for a close's number, and otherwise gives back what is held."""

    def __init__(self, orders, give_back=lambda period: period.held):
        self.orders, self.give_back = orders, give_back

    def start(self, n_assets):
        self.weights, self.seen = self.orders[0], []

    def update(self, period):
        self.seen.append(period)
        self.weights = self.orders.get(len(self.seen), self.give_back(period))


def first_closes(rebalance):
    if isinstance(rebalance, str):
        return ~DAYS.to_period(rebalance[0].upper()).duplicated()
    return np.arange(len(DAYS)) % rebalance == 0


@pytest.mark.parametrize("lag", [0, 1, 3])
@pytest.mark.parametrize("band", [None, 0.03])
@pytest.mark.parametrize("rebalance", [None, "week", "month", "quarter", "year", 7])
def test_the_account_equals_plain_numpy(rebalance, band, lag):
    scheduled = first_closes(rebalance) if rebalance else np.full(len(DAYS), band is None)
    terms = {"lag": lag, "rebalance": rebalance, "band": band}
    rng = np.random.default_rng(lag)
    orders = {t: rng.dirichlet(np.ones(4)) for t in (0, 2, 3, 30, 31, 77, 100)}
    scripted = np.array([orders.get(t, [NAN] * 4) for t in range(len(DAYS))])
    cases = [(rule, sr.backtest(rule, MARKET).record.weights) for rule in ("crp", "olmar", "eg")]
    for rule, targets in [*cases, (Script(orders), scripted)]:
        run = sr.backtest(rule, MARKET, 0.002, **terms)
        wealth, weights = wealth_with_orders(
            MARKET.relatives, targets, 0.002, lag, scheduled, band or np.inf
        )
        np.testing.assert_allclose(run.weights, weights, rtol=0, atol=1e-11)
        np.testing.assert_allclose(run.wealth, wealth, rtol=1e-11)


def weekends():
    days = pd.date_range("2024-01-04", "2024-01-31")
    columns = {"stock": np.linspace(10, 20, 28), "coin": 10 + np.arange(28) % 2 / 10, "other": 10.0}
    prices = pd.DataFrame(columns, days)
    prices.loc[days.day_of_week > 4, "stock"] = NAN
    return prices


class Fridays(sr.Strategy):
    def start(self, n_assets):
        self.weights = {"coin": 0.5, "other": 0.5}

    def update(self, period):
        self.weights = {"stock": 0.8, "coin": 0.2} if period.date.day_of_week == 4 else period.held


def test_an_order_that_falls_due_on_a_shut_day_waits():
    market, weekdays = (sr.Market.from_prices(p) for p in (weekends(), weekends().dropna()))
    late = sr.backtest(Fridays(), market, lag=1)
    assert late.final_wealth == pytest.approx(sr.backtest(Fridays(), weekdays, lag=1).final_wealth)
    assert round(late.final_wealth, 2) == 1.57
    assert sr.backtest(Fridays(), market).versus.delayed_wealth == pytest.approx(late.final_wealth)


def test_the_rest_of_an_order_goes_ahead_but_never_past_it():
    prices = pd.DataFrame({"A": [1, 1, 1, NAN, NAN, 1, 1], "B": 1.0, "C": 1.0})
    rule = Script({0: [0, 0, 1], 2: [0.5, 0.3, 0.2]})
    run = sr.backtest(rule, sr.Market.from_prices(prices), lag=1)
    expected = [[0, 0, 1]] * 3 + [[0, 0.3, 0.7]] * 2 + [[0.5, 0.3, 0.2]] * 2
    np.testing.assert_allclose(run.weights, expected, atol=1e-15)


def test_after_a_long_halt_the_rest_of_the_account_is_not_traded_again():
    prices = pd.DataFrame({"A": [1] * 3 + [NAN] * 7 + [1], "B": 1.0, "C": 1.0, "D": 1.0})
    prices.loc[6:, "B"], prices.loc[6:, "C"] = 1.5, 0.5
    rule = Script({0: [0, 0, 0, 1], 2: [0.1, 0.3, 0.3, 0.3]})
    weights = sr.backtest(rule, sr.Market.from_prices(prices), lag=1).weights
    assert weights.iloc[9].tolist() == pytest.approx([0, 0.45, 0.15, 0.4])
    assert weights.iloc[10].tolist() == pytest.approx([0.1, 0.39, 0.15, 0.36])


def test_buy_and_hold_under_a_lag_leaves_a_halted_holding_alone():
    prices = pd.DataFrame({"A": [1, NAN, NAN, NAN, 5], "B": 1.0, "new": [NAN, 1, 1, 1, 1]})
    run = sr.backtest("bah", sr.Market.from_prices(prices), lag=1)
    assert np.flatnonzero(run.record.summaries[:, 2] > 1e-12).tolist() == [0, 2]


def test_a_later_order_replaces_a_waiting_one():
    prices = pd.DataFrame({"A": [1, 1, 1, NAN, NAN, NAN, 1, 1], "B": 1.0, "C": 1.0})
    rule = Script({0: [0, 0, 1], 2: [1, 0, 0], 4: [0, 1, 0]})
    run = sr.backtest(rule, sr.Market.from_prices(prices), lag=1)
    assert run.weights.idxmax(axis=1).tolist() == list("CCCCCBBB")


class TradableOnly(sr.Strategy):
    def update(self, period):
        self.weights = period.tradable / period.tradable.sum()


def test_leaving_out_a_halted_asset_is_no_order_to_sell_it():
    run = sr.backtest(TradableOnly(), sr.Market.from_prices(weekends()), lag=1)
    assert run.weights["stock"].min() > 0.3


@pytest.mark.parametrize("lag", [1, 2])
@pytest.mark.parametrize(
    "give_back",
    [
        lambda period: period.held,
        lambda period: period.ordered,
        lambda period: period.held / period.held.sum(),
        lambda period: dict(zip(period.assets, period.held, strict=True)),
    ],
)
def test_holdings_given_back_are_no_order_but_the_same_weights_afresh_are(give_back, lag):
    market, a, b = sr.Market.from_prices(np.ones((9, 2))), [1.0, 0.0], [0.0, 1.0]
    held = sr.backtest(Script({0: a, 3: b}, give_back), market, lag=lag).weights["1"]
    assert held.tolist() == [0] * (3 + lag) + [1] * (6 - lag)
    held = sr.backtest(Script({0: a, 3: b, 4: a}, give_back), market, lag=lag).weights["1"]
    assert np.flatnonzero(held).tolist() == [3 + lag]


def test_a_zero_that_arithmetic_made_negative_is_no_sign_of_holding():
    a, b = np.array([1.0, -1.0, 1.0]) * [1, 0, 0], [0.0, 1.0, 0.0]
    run = sr.backtest(Script({0: a, 3: b, 4: a}), sr.Market.from_prices(np.ones((9, 3))), lag=1)
    assert np.flatnonzero(run.weights["1"]).tolist() == [4]


class OnceState(NamedTuple):
    weights: np.ndarray

    def update(self, period):
        for i in range(2):
            self.weights[i] = float(i) if period.date == 3 else period.held[i]


def test_a_compiled_rule_gives_holdings_back_too():
    rule = type("Once", (sr.Strategy,), {"state": lambda self, n: OnceState(np.array([1.0, 0]))})
    run = sr.backtest(rule(), sr.Market.from_prices(np.ones((8, 2))), lag=2)
    assert run.weights["1"].tolist() == [0] * 5 + [1] * 3


@pytest.mark.parametrize("terms", [{"lag": 2}, {"rebalance": "week"}, {"lag": 1, "band": 0.2}])
def test_the_rule_sees_what_is_really_held(terms):
    market = sr.Market.from_prices(weekends())
    rule = Script(dict(enumerate(np.random.default_rng(0).dirichlet(np.ones(3), 20))))
    run = sr.backtest(rule, market, 0.01, limits=sr.Limits(0.7, max_turnover=0.2), **terms)
    grown = run.record.weights[:-1] * market.relatives
    held = [period.held for period in run.rule.seen]
    np.testing.assert_allclose(held, grown / grown.sum(axis=1, keepdims=True), atol=1e-15)


def test_a_late_order_that_turnover_cuts_short_goes_on():
    market, limits = sr.Market.from_prices(np.ones((9, 2))), sr.Limits(max_turnover=0.8)
    run = sr.backtest(Script({0: [1, 0], 2: [0, 1]}), market, lag=1, limits=limits)
    assert run.weights["1"].tolist() == pytest.approx([0, 0, 0, 0.4, 0.8, 1, 1, 1, 1])


@pytest.mark.parametrize("rule", ["switching", "tco:threshold=0,eta=1"])
def test_a_rule_that_steps_from_its_holdings_does_not_undo_its_waiting_order(rule):
    late, prompt = (sr.backtest(rule, MARKET, lag=lag) for lag in (2, 0))
    np.testing.assert_allclose(late.weights[2:], prompt.weights[:-2], rtol=0, atol=1e-12)


@pytest.mark.parametrize("lag", [0, 1])
def test_a_halted_target_buys_nothing_else(lag):
    prices = pd.DataFrame({"A": [10, 10, NAN, 10, 10], "B": [10, 10, 10, 8, 8]})
    rule = Script({0: {"cash": 1}} | {t: {"A": 1} for t in range(2 - lag, 5)})
    run = sr.backtest(rule, sr.Market.from_prices(prices).with_cash(), lag=lag)
    assert (run.final_wealth, run.weights["B"].max(), run.next_weights["A"]) == (1, 0, 1)


def test_an_account_stays_out_until_its_target_can_be_bought_and_ends_in_cash():
    prices = pd.DataFrame({"A": [NAN, 10, 20, NAN, NAN], "B": [1, 2, 3, 4, 5]})
    market = sr.Market.from_prices(prices, max_gap=0).with_cash()
    run = sr.backtest(Script(dict.fromkeys(range(5), {"A": 1})), market)  # noqa: RUF024
    assert run.wealth.tolist() == [1, 1, 2, 2, 2]
    assert (run.weights["B"].max(), run.next_weights["cash"]) == (0, 1)


TERMS = [
    {"lag": 2},
    {"rebalance": "month", "lag": 1},
    {"band": 0.1},
    {"lag": 1, "limits": sr.Limits(max_weight=0.4)},
    {"limits": sr.Limits(max_weight=0.4, max_turnover=0.1)},
]


@pytest.mark.parametrize("terms", TERMS, ids=str)
def test_a_mix_judges_its_members_on_the_accounts_terms(terms):
    members = ["pamr", "bah", "eg:eta=5"]
    alone = [sr.backtest(rule, MARKET, 0.002, **terms) for rule in members]
    judged = sr.backtest(sr.Mix("gbh", members), MARKET, 0.002, **terms).allocation.market
    np.testing.assert_allclose(judged.relatives.T, [run.record.growth for run in alone], 1e-12)
    for rule, run in zip(members, alone, strict=True):
        of_one = sr.backtest(sr.Mix("gbh", [rule]), MARKET, 0.002, **terms)
        np.testing.assert_allclose(of_one.weights, run.weights, rtol=0, atol=1e-10)


def test_walking_forward_under_a_lag_avoids_the_rule_that_a_lag_ruins():
    rule = sr.WalkForward(["pamr", "bah"])
    run = sr.backtest(rule, sr.load_dataset("nyse-o"), 0.0025, lag=1)
    assert 2.7 < run.final_wealth < run.allocation.final_wealth < 3.1


def test_a_mix_trades_only_on_the_calendar():
    run = sr.backtest(sr.Mix("crp", ["olmar", "bah"]), MARKET, 0.002, rebalance="month")
    assert np.array_equal(run.record.traded > 1e-12, first_closes("month")[:-1])


def test_rebalancing_monthly_hides_no_fall():
    run = sr.backtest("bah", sr.load_dataset("nyse-o"), rebalance="month")
    assert round(run.metrics.max_drawdown, 3) == 0.416


def test_a_month_that_starts_on_a_weekend_starts_when_the_stocks_trade():
    days = pd.date_range("2024-05-20", "2024-07-03")
    prices = pd.DataFrame(noisy(1, len(days), 3).cumprod(axis=0), days)
    prices.iloc[days.day_of_week > 4, 1:] = NAN
    run = sr.backtest("crp", sr.Market.from_prices(prices), rebalance="month")
    traded = days[:-1][run.record.traded > 1e-12]
    assert traded.strftime("%m-%d").tolist() == ["05-20", "06-03", "07-01"]


def test_a_band_is_measured_from_the_weights_that_the_limits_allow():
    capped = sr.backtest("crp:weights=0.7 0.1 0.1 0.1", MARKET, band=0.05, limits=sr.Limits(0.4))
    allowed = [0.4, 0.2, 0.2, 0.2]
    assert 0 < np.isclose(capped.weights, allowed).all(axis=1)[1:].mean() < 0.1
    assert abs(capped.weights - allowed).max(axis=None) <= 0.05


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("rule", ["crp", "bah", "olmar", sr.Mix("gbh", ["bah", "eg"])], ids=str)
def test_limits_force_no_trade_between_rebalancing_dates(rule, lag):
    limits, due = sr.Limits(0.26), np.flatnonzero(first_closes("month")[: -1 - lag])[1:] + lag
    run = sr.backtest(rule, MARKET, 0.002, limits=limits, rebalance="month", lag=lag)
    assert {*np.flatnonzero(run.record.traded > 1e-12)} <= {0, *due}
    assert run.record.weights[due].max() <= 0.26 + 1e-12
    assert set(run.breaches["cause"]) == {"drift"}
    assert len(run.breaches) == (run.record.weights > 0.26 + 1e-9).sum()


def test_no_orders_restore_a_limit_between_rebalancing_dates():
    market = sr.Market.from_prices(pd.DataFrame({"A": [1, 3], "B": 1.0}))
    run = sr.backtest("crp", market, limits=sr.Limits(0.6), rebalance=5)
    assert sr.orders(run, {"A": 10, "B": 10}).table.empty
    assert sr.orders(run, {"cash": 100}).table["value"].max() == pytest.approx(60)


def test_under_a_band_a_holding_is_cut_back_once_it_is_that_far_past_its_cap():
    market = sr.Market.from_prices(pd.DataFrame({"A": [1, 13 / 7, 3, 3], "B": 1.0}))
    run = sr.backtest("bah", market, limits=sr.Limits(0.6), band=0.1)
    assert run.weights["A"].tolist() == pytest.approx([0.5, 0.65, 0.6, 0.6])


def test_a_leavers_proceeds_keep_the_limits_between_rebalancing_dates():
    prices = pd.DataFrame({"A": [1, 1, NAN], "B": 1.0, "C": 1.0})
    market, limits = sr.Market.from_prices(prices, max_gap=0), sr.Limits(0.6)
    run = sr.backtest("crp:weights=0.4 0.5 0.1", market, limits=limits, rebalance=9)
    assert run.next_weights.tolist() == pytest.approx([0, 0.6, 0.4])


@pytest.mark.parametrize("lag", [0, 1])
def test_an_order_that_turnover_cuts_short_goes_on_at_the_next_rebalancing(lag):
    market, limits = sr.Market.from_prices(np.ones((12, 2))), sr.Limits(max_turnover=0.8)
    run = sr.backtest(Script({0: [1, 0], 2: [0, 1]}), market, limits=limits, rebalance=3, lag=lag)
    expected = np.repeat([0, 0.4, 0.8, 1], [3 + lag, 3, 3, 3 - lag])
    np.testing.assert_allclose(run.weights["1"], expected, atol=1e-12)


@pytest.mark.parametrize("terms", [{"rebalance": "year"}, {"band": 0.9}, {"rebalance": 50}])
def test_a_new_account_opens_at_the_rules_latest_target(terms):
    run = sr.backtest("olmar", MARKET, score_from=20, **terms)
    assert run.weights.iloc[0].tolist() == pytest.approx(
        sr.backtest("olmar", MARKET).weights.iloc[20].tolist()
    )


@pytest.mark.parametrize("terms", [*TERMS, {"rebalance": 5, "band": "10%"}], ids=str)
def test_live_and_reruns_keep_the_terms(terms):
    live, run = sr.Live("olmar", PRICES, 0.002, **terms), sr.backtest("olmar", MARKET, **terms)
    for day, row in PRICES.iterrows():
        live.observe(day, row)
        live = pickle.loads(pickle.dumps(live)) if day.day == 1 else live
    expected = sr.backtest("olmar", MARKET, 0.002, **terms)
    assert live.run.weights.equals(expected.weights)
    assert (live.run.rebalance, live.run.band) == (expected.rebalance, expected.band)
    assert run.rerun(fee=0.002).log_wealth == pytest.approx(expected.log_wealth, abs=1e-12)
    later = sr.backtest("olmar", MARKET, **terms | {"lag": 4})
    assert run.rerun(lag=4).log_wealth == pytest.approx(later.log_wealth, abs=1e-12)


@pytest.mark.parametrize(
    "terms",
    [{"rebalance": value} for value in ("daily", 0, -1, 2.5, True, "9" * 400)]
    + [{"band": value} for value in (-0.1, 5, NAN, "wide", True, 10**400)],
    ids=lambda terms: str(terms)[:25],
)
def test_bad_terms_are_refused(terms):
    with pytest.raises(sr.InputError, match=f"`{next(iter(terms))}`"):
        sr.backtest("crp", MARKET, **terms)


def test_months_need_dates():
    with pytest.raises(sr.InputError, match="rebalance=21"):
        sr.backtest("crp", sr.Market.from_relatives(noisy(0)), rebalance="month")
    with pytest.raises(sr.InputError, match="rebalance=21"):
        sr.Live("crp", ["A"], rebalance="month").update([1.0])
