import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from reference.markets import gappy_prices, noisy
from reference.nearest import least_breach, nearest

import sansregret as sr
from sansregret.engine import Replay, simulate
from sansregret.engine.ledger import KEPT, TRADED
from sansregret.engine.limiter import allowed_goal
from sansregret.engine.terms import Terms

NAMES = list("abcdefgh")
GROUPS = {"one": (NAMES[:3], 0.4), "two": (NAMES[2:6], 0.5)}
MANDATE = sr.Limits(max_weight=0.25, groups=GROUPS, max_turnover=0.3)
OIL = sr.Limits(max_weight=0.1, groups={"oil": (["exxon", "mobil"], 0.15)}, max_turnover=0.2)


def gappy(seed, periods=60):
    prices = gappy_prices(seed, periods, 8)
    frame = pd.DataFrame(prices, pd.bdate_range("2024", periods=periods + 1), NAMES)
    return frame, sr.Market.from_prices(frame, max_gap=3, zeros="loss")


def prices(**columns):
    return sr.Market.from_prices(pd.DataFrame(columns, dtype=float), max_gap=1)


def check_every_close(seed, limits, fees):
    """The fee is exact, and for that fee a general solver finds the same weights."""
    market = gappy(seed, 25)[1]
    targets = np.random.default_rng(seed).dirichlet(np.full(8, 0.3), 26)
    record = simulate(Replay(targets), market, fees, Terms(limits))
    ceiling, groups, caps = limits.allowed(NAMES)
    for close, (weights, free) in enumerate(zip(record.weights, market.tradable, strict=True)):
        held = record.weights[close - 1] * market.relatives[close - 1] if close else np.zeros(8)
        held, (traded, kept) = held / (held.sum() or 1), record.summaries[close, [TRADED, KEPT]]
        moved = abs(kept * weights - held)
        assert [traded, 1 - kept] == pytest.approx([moved.sum(), fees @ moved], abs=1e-12)
        frozen = held * (market.listed[close] & ~free) / kept
        share, before = 1 - frozen.sum(), held * free / kept
        most = limits.max_turnover if close and limits.max_turnover is not None else 9
        ceilings = free * np.maximum(ceiling / share, 1 / free.sum())
        problem = ceilings, np.minimum(before / share, ceilings), groups
        room, purchases = (caps - groups @ frozen).clip(0) / share, (most - 1 + kept) / 2 / kept
        point = (weights - frozen) / share
        bought = (point - problem[1]).clip(0).sum()
        excess, needed = least_breach(*problem, room, 0)
        assert (groups @ point - room).clip(0).sum() == pytest.approx(excess, abs=1e-7)
        assert traded <= most + 1e-12 or bought == pytest.approx(needed, abs=1e-7)
        goal = targets[close] * free / (targets[close] @ free)
        eased = np.maximum(room, groups @ point), max(purchases / share, bought)
        assert point == pytest.approx(nearest(goal, *problem, *eased), abs=1e-8)


@pytest.mark.parametrize("fees", [np.zeros(8), np.full(8, 0.01), np.linspace(0, 0.3, 8)])
@pytest.mark.parametrize("limits", [MANDATE, MANDATE.on_weights, sr.Limits(max_turnover=0.1)])
def test_each_close_holds_the_nearest_allowed_weights(limits, fees):
    check_every_close(1, limits, fees)


@pytest.mark.parametrize("spec", ["olmar", "gbh", "bah", "anticor", "best", "bcrp"])
@pytest.mark.parametrize("terms", [{}, {"fee": 0.005, "lag": 1, "score_from": "1980"}])
def test_limits_hold_on_what_users_measure(spec, terms):
    run = sr.backtest(spec, sr.load_dataset("nyse-o"), limits=OIL, **terms)
    weights = run.weights
    assert weights.max().max() <= 0.1 + 1e-12
    assert weights.min().min() >= 0
    assert (weights["exxon"] + weights["mobil"]).max() <= 0.15 + 1e-12
    assert weights.sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-12)
    assert run.record.traded[1:].max() <= 0.2 + 1e-12
    assert run.breaches.empty
    assert run.regret.internal_bound is run.regret.best_asset_bound is None


def test_loose_limits_change_nothing():
    market, loose = gappy(0)[1], sr.Limits(1, {"all": (NAMES, 1)}, 2)
    free, limited = (sr.backtest("eg", market, 0.01, limits=limits) for limits in (None, loose))
    assert limited.weights.to_numpy() == pytest.approx(free.weights.to_numpy(), abs=1e-14)


def test_the_first_purchase_is_exempt_from_turnover_and_cash_from_max_weight():
    market = prices(A=[1, 1], B=[1, 1]).with_cash()
    run = sr.backtest("crp:weights=1 0 0", market, limits=sr.Limits(0.2, max_turnover=0))
    assert run.weights.to_numpy() == pytest.approx(np.array([[0.2, 0.2, 0.6]] * 2))
    assert run.breaches.empty


def test_turnover_gives_way_to_the_weights_by_the_least_trade():
    market = prices(A=[1, 6], B=[1, 1], C=[1, 1])
    run = sr.backtest("crp", market, limits=sr.Limits(0.5, max_turnover=0.1))
    assert run.next_weights.tolist() == pytest.approx([0.5, 0.25, 0.25])
    expected = [1, "max_turnover", "portfolio", pytest.approx(0.5), 0.1, "limits on weights"]
    assert run.breaches.reset_index().to_numpy().tolist() == [expected]


def test_halts_delistings_and_too_few_assets_are_reported():
    market = prices(A=[4, None, None], B=[4, 1, 1], C=[4, 1, 1])
    limits = sr.Limits(0.4, {"first": (["A"], 0.5)}, max_turnover=0.3)
    run = sr.backtest("crp", market, limits=limits)
    assert run.weights.to_numpy()[1:] == pytest.approx(np.array([[4, 1, 1], [0, 3, 3]]) / 6)
    assert run.breaches.reset_index().drop(columns=["value", "cap"]).to_numpy().tolist() == [
        [1, "max_weight", "A", "halt"],
        [1, "group", "first", "halt"],
        [2, "max_weight", "B", "too few assets"],
        [2, "max_weight", "C", "too few assets"],
        [2, "max_turnover", "portfolio", "delisting"],
    ]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"max_weight": 0.1}, "never be met.* 80%"),
        ({"groups": {"x": (NAMES[:5], 0.4), "y": (NAMES[3:], 0.5)}}, "never be met.* 90%"),
        ({"groups": {"x": (["a", "z"], 0.4)}}, "'x' has 'z'"),
        ({"max_weight": 10}, "0.1 is 10%"),
        ({"max_turnover": float("nan")}, "max_turnover"),
        ({"groups": {"x": ["a", "b", "c"]}}, "assets and a cap"),
        ({"groups": {"x": ([], 0.1)}}, "no assets"),
        ({"groups": [("a", 0.1)]}, "must map"),
    ],
)
def test_unusable_limits_are_refused(terms, message):
    with pytest.raises(sr.InputError, match=message):
        sr.backtest("eg", gappy(0)[1], limits=sr.Limits(**terms))


def test_limits_are_plain_values():
    again = sr.Limits(**json.loads(json.dumps(asdict(MANDATE))))
    assert again == MANDATE
    assert hash(again) == hash(MANDATE)
    assert not sr.Limits()


@pytest.mark.parametrize("seed", range(3))
def test_live_equals_the_backtest_across_saves_and_listings(seed, tmp_path):
    frame = gappy(seed, 30)[0].copy()
    frame.iloc[:9, [0, 4]] = np.nan
    live = sr.Live("olmar", list("bcdfgh"), 0.01, max_gap=3, limits=MANDATE)
    for date, row in frame.iterrows():
        live.observe(date, row.dropna())
        sr.save(live, tmp_path / "state.sr")
        live = sr.load(tmp_path / "state.sr")
    run = sr.backtest(
        "olmar", sr.Market.from_prices(frame, max_gap=3, zeros="loss"), 0.01, limits=MANDATE
    )
    assert (live.run.weights[NAMES].to_numpy() == run.weights.to_numpy()).all()


@pytest.mark.parametrize("gaps", [False, True])
def test_regret_is_against_rivals_under_the_same_limits(gaps):
    complete = sr.Market.from_relatives(noisy(0, 60, 8, 0.1), assets=NAMES)
    market, limits = gappy(1)[1] if gaps else complete, MANDATE.on_weights

    def log_wealth(rule):
        return sr.backtest(rule, market, limits=limits).log_wealth

    run, best = sr.backtest("eg", market, limits=MANDATE), log_wealth("bcrp")
    assert run.regret.external == pytest.approx(best - run.log_wealth, abs=1e-10)
    assert run.regret.through_time()["external"].iloc[-1] == pytest.approx(run.regret.external)
    assert run.regret.best_asset == pytest.approx(log_wealth("best") - run.log_wealth, abs=1e-10)
    assert max(log_wealth(sr.CRP(one)) for one in np.eye(8)) == log_wealth("best")
    tried = np.random.default_rng(0).dirichlet(np.full(8, 0.4), 100)
    assert max(log_wealth(sr.CRP(weights)) for weights in tried) <= best + 1e-9
    assert gaps or run.regret.external_certificate < 1e-9


@pytest.mark.parametrize(
    ("values", "money", "tradable", "expected"),
    [
        ([0, 0, 0], 100, [1, 1, 1], [0.5, 0.25, 0.25]),
        ([0, 50, 50], 0, [1, 1, 1], [0.1, 0.45, 0.45]),
        ([0, 35, 35], 30, [1, 1, 1], [0.3, 0.35, 0.35]),
        ([45, 35, 20], 0, [1, 1, 0], [5 / 8, 3 / 8, 0]),
    ],
)
def test_a_real_account_is_limited_from_its_own_holdings(values, money, tradable, expected):
    account = {"values": np.array(values), "tradable": np.array(tradable, bool), "money": money}
    limits, goal = sr.Limits(0.5, max_turnover=0.2), np.array([1.0, 0, 0])
    allowed = allowed_goal(limits, NAMES[:3], None, goal=goal, fees=np.zeros(3), **account)
    assert allowed == pytest.approx(expected)
