import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.habit_weights import habit_weights
from reference.investors import follow
from reference.markets import gappy_prices, noisy
from scipy import stats

import sansregret as sr
from sansregret.analysis import luck
from sansregret.analysis.decisions import Decisions
from sansregret.analysis.look_ahead import LookAheadError
from sansregret.auditing import example
from sansregret.numerics.windows import carried


@pytest.fixture(scope="module")
def quarterly():
    """An invented portfolio of five NYSE stocks and some cash, with 40 statements."""
    statements = sr.read_table(Path(__file__).with_name("quarterly-portfolio.csv"))
    return sr.audit(statements, sr.load_dataset("nyse-o"))


def restless(seed, periods=70, cash=True):
    """A run with uneven dates, which holds about half of five assets at a time."""
    rng = np.random.default_rng(seed)
    days = rng.choice([1, 5, 25, 30, 73], periods + 1).cumsum()
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    market = sr.Market.from_prices(pd.DataFrame(noisy(seed, periods + 1).cumprod(axis=0), dates))
    market = market.with_cash(0.03) if cash else market
    amounts = rng.random(market.tradable.shape) * (rng.random(market.tradable.shape) < 0.5)
    amounts[np.arange(periods + 1), rng.integers(5, size=periods + 1)] += 0.1
    return follow(amounts / amounts.sum(axis=1, keepdims=True), market), days


def test_the_figures_of_a_quarterly_portfolio(quarterly):
    table = quarterly.habits()
    regrets = [0.016768, 0.013321, 0.017333, 0.001750, 0.026479, 0]
    assert table["regret"].tolist() == pytest.approx(regrets, abs=5e-7)
    alone = [quarterly.habits([habit])["p_value"].iloc[0] for habit in sr.HABITS]
    assert alone == pytest.approx([0.444297, 0.536758, 0.818982, 0.922908, 0.243421, 1], abs=5e-7)
    assert table.loc["market-timing", "note"] == "the change makes no difference"
    a, b, regret, _ = quarterly.timing(1).iloc[0]
    assert ({a, b}, regret) == ({"luken", "ibm"}, pytest.approx(0.02981998, abs=5e-9))


@pytest.mark.parametrize("seed", range(6))
def test_habits_follow_their_definitions(seed):
    run, days = restless(seed, cash=seed % 2)
    held, x = run.record.weights, run.market.relatives
    table, expected = run.habits(capital=100), habit_weights(held, x, days, 5 if seed % 2 else None)
    tests = sum(not np.allclose(weights, held[:-1]) for weights in expected.values())
    for name, weights in expected.items():
        terms = (weights * x).sum(axis=1) / (held[:-1] * x).sum(axis=1) - 1
        regret, p_value, money, low, high, note = table.loc[name]
        assert regret == pytest.approx(np.log1p(terms).sum(), abs=1e-10)
        assert money == pytest.approx(100 * run.final_wealth * np.expm1(regret), abs=1e-8)
        if not note:
            assert p_value == pytest.approx(min(tests * stats.ttest_1samp(terms, 0).pvalue, 1))
            margin = stats.t.isf(0.025 / tests, 69) * stats.sem(terms) * 70
            ends = 100 * run.final_wealth * np.expm1([regret - margin, regret + margin])
            assert [low, high] == pytest.approx(ends)


def test_money_is_after_the_fees_of_both():
    free, days = restless(1)
    run = sr.audit(free.weights, free.market, 0.01)
    weights = habit_weights(free.record.weights, free.market.relatives, days, 5)["trading"]
    other = sr.audit(
        pd.DataFrame(weights, run.market.dates[:-1], run.market.assets), run.market, 0.01
    )
    trading = run.habits().loc["trading"]
    assert trading["money"] == pytest.approx(other.final_wealth - run.final_wealth)
    assert trading["regret"] == pytest.approx(free.habits().loc["trading", "regret"])


def test_a_deposit_dilutes_a_recent_sale():
    market = sr.Market.from_relatives([[1, 1], [2, 1]], periods_per_year=12)
    weights, sold = np.tile([0.0, 1.0], (3, 1)), np.array([[0, 0], [0.5, 0], [0, 0]])
    past = Decisions(market, weights, sold=sold, values=np.array([100.0, 100.0, 1000.0]))
    assert past.recent(past.sold)[-1].tolist() == pytest.approx([50 * 2 / 1000, 0])


def test_selling_counts_the_shares_really_sold_among_deposits():
    market = example.with_prices(sr.load_dataset(example.DATASET))
    trades = pd.read_csv(example.ACCOUNT, parse_dates=["date"])
    trades["symbol"] = trades["symbol"].str.lower()
    audit = sr.audit(trades, market)
    dates = audit.decisions.market.dates
    prices = pd.DataFrame(market.prices, market.dates, market.assets).loc[dates]

    def shares(action):
        rows = trades[trades["action"] == action].pivot(index="date", columns="symbol")["quantity"]
        return rows.reindex_like(prices).fillna(0)

    def growth(values):
        return (values * prices.shift(-1) / prices).sum(axis=1) / values.sum(axis=1)

    held = (shares("buy") - shares("sell")).cumsum() * prices
    kept = held + shares("sell").rolling("365D").sum() * prices
    cash = trades.groupby("date")["amount"].sum().cumsum().reindex(dates, method="ffill")
    invested = held.sum(axis=1)
    ratios = (cash + invested * growth(kept)) / (cash + invested * growth(held))
    assert audit.habits().loc["selling", "regret"] == pytest.approx(np.log(ratios[:-1]).sum())


def test_market_timing_sees_a_rally_missed_wholly_in_cash():
    market = sr.Market.from_relatives([[1.0], [2.0]]).with_cash()
    run = follow(np.array([[1.0, 0], [0, 1], [0, 1]]), market)
    assert run.habits().loc["market-timing", "money"] == pytest.approx(0.5)


def test_a_short_history_has_figures_but_no_test():
    run, _ = restless(1, periods=4)
    selling = run.habits().loc["selling"]
    assert selling["note"] == "the history is too short to tell"
    assert selling[["p_value", "low", "high"]].isna().all()
    assert selling["money"] != 0
    assert run.timing()["p_value"].isna().all()
    assert run.changes()["p_value"].isna().all()


def test_prices_that_stop_at_each_sale_give_no_figure():
    prices = noisy(0, 21, 4).cumprod(axis=0)
    prices[6:, 0] = prices[12:, 1] = np.nan
    weights = np.isfinite(np.roll(prices, -1, axis=0)) * 1.0
    weights[-1] = weights[-2]
    market = sr.Market.from_prices(prices, periods_per_year=12, max_gap=0)
    selling = follow(weights / weights.sum(axis=1, keepdims=True), market).habits().loc["selling"]
    assert selling["note"] == "prices after a sale are unknown"
    assert selling.drop("note").isna().all()


@pytest.mark.parametrize("seed", range(8))
def test_absent_assets_and_ruin(seed):
    market = sr.Market.from_prices(gappy_prices(seed), max_gap=3, periods_per_year=12)
    run = sr.backtest(["eg:eta=2", "olmar"][seed % 2], market, 0.01)
    past, table = run.decisions, run.habits()
    assert table.loc[table["note"] == "", ["regret", "p_value", "money"]].notna().all(axis=None)
    for habit in sr.HABITS:
        weights = past.feasible(habit.weights(past))
        assert weights.sum(axis=1) == pytest.approx(past.weights.sum(axis=1))
        assert (weights == past.weights)[~market.tradable].all()
    assert np.isfinite(run.timing()["regret"]).all()
    assert np.isfinite(run.notable_trades()["gain"]).all()
    assert run.changes(4)["to"].is_unique


@pytest.mark.parametrize(
    "relatives",
    [[[1.0]], [[1.1, 1], [0, 0], [1, 1]], [[1e9, 1e8]] * 60, 10 ** noisy(0, 400, 3, 0.6) / 10],
    ids=["one asset", "ruin", "overflow", "wild"],
)
def test_extreme_runs_have_an_answer(relatives):
    run = sr.backtest("crp", sr.Market.from_relatives(relatives))
    assert run.habits()["regret"].notna().all()
    assert run.timing()["regret"].abs().sum() < 1e-9
    assert (run.changes()["regret"] > 0).all()
    assert run.notable_trades()["gain"].notna().all()
    assert run.disposition.losses_sold <= run.disposition.losses_held


@pytest.mark.parametrize("add_later", [False, True])
def test_carried_amounts(add_later):
    rng = np.random.default_rng(0)
    amounts, growths = rng.random((40, 3)), rng.random((39, 3)).round(1) * 2
    first = np.maximum.accumulate((np.arange(40) - rng.integers(12, size=40)).clip(0))
    expected = [
        sum(
            amounts[j] * growths[j:k].prod(axis=0)
            for j in range(start, (k if add_later else start) + 1)
        )
        for k, start in enumerate(first)
    ]
    assert carried(amounts, growths, first, add_later=add_later) == pytest.approx(
        np.array(expected)
    )


@pytest.mark.parametrize("habit", sr.HABITS, ids=lambda habit: habit.name)
def test_no_habit_of_ours_looks_ahead(habit):
    sr.check_habit(habit)


@pytest.mark.parametrize(
    "recipe",
    [
        lambda past: past.invest(np.vstack([past.market.relatives, past.weights[-1]])),
        lambda past: past.invest(np.roll(past.weights, -1, axis=0)),
        lambda past: past.invest(past.weights, np.full(len(past.cash), past.cash.mean())),
        lambda past: past.invest(past.weights * past.market.tradable[-1]),
    ],
    ids=["next prices", "next weights", "the whole mean", "survivors"],
)
def test_the_checker_catches_hindsight(recipe):
    with pytest.raises(LookAheadError, match="mine looks ahead"):
        sr.check_habit(sr.Habit("mine", recipe))


@pytest.mark.parametrize(
    ("habits", "message"),
    [
        ([sr.Habit("mine", lambda past: past.weights[1:])], "a row for each statement"),
        ([sr.Habit("mine", lambda past: 2 * past.weights)], "sum to 1"),
        ([sr.Habit("mine", lambda past: past.weights * np.nan)], "sum to 1"),
        ([sr.Habit("mine", lambda past: past.drifted(past.closes + 1))], "an earlier one"),
        ([len], "sr.Habit"),
        (sr.HABITS * 2, "name of its own"),
    ],
)
def test_bad_habits_are_refused(habits, message):
    with pytest.raises(sr.InputError, match=message):
        restless(0)[0].habits(habits)


@pytest.mark.parametrize("gaps", [False, True])
def test_timing_and_swaps_follow_their_definitions(gaps, monkeypatch):
    monkeypatch.setattr(luck, "PAIRS_AT_ONCE", 8)
    prices = (noisy(0, 150, 4) * [0.98, 1, 1, 1]).cumprod(axis=0)
    if gaps:
        prices[:30, 1], prices[100:104, 0] = np.nan, np.nan
    market = sr.Market.from_prices(prices)
    run = sr.backtest("eg:eta=1", market)
    p, x = run.record.weights[:-1], market.relatives
    g, tilt = x / (p * x).sum(axis=1, keepdims=True), p - pd.DataFrame(p).expanding().mean().values
    timing, swaps = run.timing(99).set_index(["a", "b"]), {}
    for i, j in itertools.permutations(range(4), 2):
        both, names = market.tradable[:-1, [i, j]].all(axis=1), (str(i), str(j))
        setback = -np.average(p[both, i], weights=p[both, i]) * max(np.abs(x - 1).max(), 0.1)
        terms = [*(p[:, i] * (g[:, j] - g[:, i]))[both], setback, setback]
        swaps[names] = min(12 * stats.ttest_1samp(terms, 0, alternative="greater").pvalue, 1)
        if i < j:
            terms = ((tilt[:, i] - tilt[:, j]) * (g[:, j] - g[:, i]) / 2)[both]
            p_value = min(6 * stats.ttest_1samp(terms, 0, alternative="greater").pvalue, 1)
            assert timing.loc[names].tolist() == pytest.approx([terms.sum(), p_value])
    assert timing["regret"].is_monotonic_decreasing
    assert run.regret.p_value == pytest.approx(min(swaps.values()), rel=1e-8)
    changes = run.changes(9)
    assert len(changes) == changes["to"].nunique() == 3
    for change in changes.to_dict("records"):
        assert change["p_value"] == pytest.approx(swaps[change["from"], change["to"]], rel=1e-8)


def test_notable_trades_are_judged_against_the_portfolio_for_a_year():
    relatives = np.ones((30, 3))
    relatives[5, 0], relatives[20, 0], relatives[6, 2] = 3, 10, 1.5
    weights = np.array([[0.5, 0.5, 0], *[[0, 0.5, 0.5]] * 6, *[[0, 0.4, 0.6]] * 24])
    run = follow(weights, sr.Market.from_relatives(relatives, periods_per_year=12))
    assert run.notable_trades(capital=100).to_dict("records") == [
        pytest.approx({"date": 1, "asset": "0", "value": -50, "until": 13, "gain": -50 * 1.75}),
        pytest.approx({"date": 1, "asset": "2", "value": 50, "until": 13, "gain": 50 * 0.25}),
    ]


def test_gains_and_losses_are_measured_from_the_average_cost():
    prices = np.array([[10, 10], [20, 10], [14, 11], [14, 11.0]])
    values = prices * [[1, 5], [2, 4], [1, 4], [1, 4]]  # the first asset cost 15 on average
    values = np.column_stack([values, [20, 10, 24, 24]])
    run = follow(
        values / values.sum(axis=1, keepdims=True), sr.Market.from_prices(prices).with_cash()
    )
    assert run.disposition[:4] == (0, 1, 1, 1)
    assert np.isnan(run.disposition.p_value)


def test_rounding_leaves_no_weight_below_zero_where_only_unpriced_assets_are_held():
    weights = np.random.default_rng(0).dirichlet(np.ones(12), 200)
    weights = np.insert(weights, 0, 0.0, axis=1)
    unknown = weights > 0
    past = Decisions(sr.Market.from_relatives(np.ones((199, 13))), weights, unknown=unknown)
    assert (past.invest(np.ones_like(weights)) >= 0).all()
