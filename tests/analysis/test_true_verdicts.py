"""Histories that a careless test would misjudge."""

import numpy as np
import pandas as pd
import pytest
from reference import investors, savers

import sansregret as sr

MONTHS = pd.date_range("2000-01-31", periods=121, freq="ME")


def saver_of(prices):
    prices = pd.DataFrame(prices)
    return savers.Saver(prices.set_axis(MONTHS[: len(prices)]), np.random.default_rng(0))


def audit_of(saver, **options):
    market = sr.Market.from_prices(saver.frame, jumps="real")
    return sr.audit(saver.transactions(), market, **options)


def test_drift_is_not_taken_for_switching():
    swings = 1 + 0.05 * (-1) ** np.arange(121)
    saver = saver_of({"A": 100 * swings, "B": 100 / swings})
    saver.hold([0, 1], 0.5)
    result = audit_of(saver)
    assert result.timing().empty
    rounded = sr.audit(result.weights.drop(columns="cash").round(3), result.market)
    assert (rounded.timing()["p_value"] == 1).all()


def test_a_glide_into_cash_is_not_timing_in_a_market_that_never_falls():
    saver = saver_of({"index": 100 * 1.007 ** np.arange(121)})
    savers.glides_into_cash(saver)
    result = audit_of(saver, benchmark="index")
    assert not investors.findings(result).any()
    timing = result.habits().loc["market-timing"]
    assert timing["low"] < 0 < timing["money"]
    assert result.attribution.cash_level == pytest.approx(result.attribution.total)


def test_real_market_timing_is_still_found():
    moves = np.random.default_rng(0).normal(1.007, 0.04, 120)
    market = sr.Market.from_prices(pd.DataFrame({"A": np.append(1, moves.cumprod())}, MONTHS))
    weights = pd.DataFrame({"A": np.where(moves > 1, 0.4, 0.8)}, MONTHS[:-1])
    assert sr.audit(weights, market).habits().loc["market-timing", "p_value"] < 0.001


def test_wandering_cash_beside_a_fund_that_rarely_crashes_is_no_habit():
    def alarm(rng):
        moves = np.where(rng.random(40) < 0.025, 0.6, 1 + 0.01 / 0.975) * rng.lognormal(0, 0.01, 40)
        market = sr.Market.from_relatives(moves[:, None], periods_per_year=12).with_cash()
        invested = np.clip(0.6 + rng.normal(0, 0.05, 41).cumsum(), 0.05, 1)
        run = investors.follow(np.column_stack([invested, 1 - invested]), market)
        return run.habits()["p_value"].min() < 0.05

    assert np.mean([alarm(np.random.default_rng(seed)) for seed in range(60)]) <= 0.07


@pytest.mark.parametrize("start", [None, MONTHS[12]])
def test_gains_are_measured_from_the_real_cost_whenever_the_audit_starts(start):
    rise, fall = np.linspace(10, 100, 13), np.linspace(99, 85, 18)
    saver = saver_of({"WIN": [*rise, *fall], "LOSE": [*rise[::-1], *np.linspace(11, 30, 18)]})
    saver.hold([0, 1], 0.5)
    for saver.day in range(14, 30):
        saver.trade(0, -0.05 * saver.shares[0])
    found = audit_of(saver, start=start).disposition
    assert (found.gain_rate, found.loss_rate) == (1, 0)
    assert found.p_value < 0.05


def test_trimming_back_to_a_target_is_no_bias():
    saver = saver_of({"WIN": np.geomspace(10, 90, 41), "LOSE": np.geomspace(90, 10, 41)})
    for saver.day in range(41):
        saver.hold([0, 1], 0.5)
    assert audit_of(saver).disposition.gains_sold == 0


def test_swaps_are_ranked_by_their_money_and_only_gains_are_listed():
    """EARLY triples while the account is tiny, and falls once it is large."""
    saver = saver_of({"A": [10.0] * 5, "EARLY": [10, 30, 30, 27, 27], "LATE": [10, 5, 5, 6, 6]})
    saver.hold(0, 1)
    saver.day = 2
    saver.deposit(2_000_000)
    saver.hold(0, 1)
    changes = audit_of(saver).changes(5)
    assert changes[["from", "to"]].to_numpy().tolist() == [["A", "LATE"]]
    assert changes["gain_after_fees"][0] == pytest.approx(2_010_000 * 1.2 - 2_020_000)


@pytest.mark.parametrize("seed", range(3))
def test_the_best_swap_among_many_assets_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    saver = savers.Saver(savers.with_index(rng.lognormal(0, 0.1, (24, 20)), MONTHS[:25]), rng)
    for saver.day in range(0, 24, 6):
        saver.deposit(10_000 * 1.3**saver.day)
        saver.hold(saver.picks[:2], rng.dirichlet([1, 1]))
    result = audit_of(saver)
    gains = [result.swap(a, b).gain for a in result.holdings.index for b in result.market.assets]
    assert result.changes(1)["gain_after_fees"][0] == pytest.approx(max(gains))


def test_ordinary_savers_rarely_raise_any_alarm():
    audits = (investors.ordinary(kind, seed) for kind in savers.KINDS for seed in range(2))
    assert np.mean([investors.findings(audit).any() for audit in audits]) <= 0.07
