"""Markets whose assets list, halt and leave."""

import numpy as np
import pandas as pd
import pytest
from reference.regret_rules import stationary_from_logs

import sansregret as sr
from sansregret.strategies import catalogue

NAN = np.nan
ONLINE = [name for name, kind in catalogue().items() if not kind.hindsight]
MIX = sr.Mix("gbh", ["eg", "rmr", sr.Mix("b1exp", "olmar:window=2/3")])


def changing(seed, periods=60, n=7):
    """Weekday stocks beside a coin that trades every day, with listings, halts and delistings."""
    rng, days = np.random.default_rng(seed), pd.date_range("2023-01-02", periods=periods + 1)
    prices = np.exp(rng.normal(0, 0.03, (periods + 1, n)).cumsum(axis=0))
    for column in range(2, n):
        listing, halt = rng.integers(periods, size=2)
        prices[: listing * (rng.random() < 0.6), column] = NAN
        prices[halt : halt + rng.choice([1, 4, 9, periods]), column] = NAN
    prices[days.day_of_week > 4, 1:] = NAN
    return pd.DataFrame(prices, days, [f"s{k}" for k in range(n)]).dropna(axis=1, how="all")


def weights(rule, frame, **options):
    return sr.backtest(rule, sr.Market.from_prices(frame, max_gap=6, **options), 0.001).weights


@pytest.mark.parametrize("rule", [*ONLINE, MIX], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_later_listings_and_the_order_of_columns_change_nothing(rule, seed):
    frame, rule = changing(seed), sr.strategies.parse(rule)
    whole, early = weights(rule, frame), frame.iloc[:25].dropna(axis=1, how="all")
    assert weights(rule, early).equals(whole.loc[early.index, early.columns])
    if not (rule.chaotic or rule._minds_order):
        shuffled = weights(rule, frame.sample(frac=1, axis=1, random_state=seed))
        np.testing.assert_allclose(shuffled[frame.columns], whole, rtol=0, atol=1e-6)


def test_a_listing_at_the_last_close_leaves_the_past_alone():
    frame = pd.DataFrame(
        np.vstack([np.ones(30), sr.load_dataset("djia").relatives]).cumprod(axis=0)
    )
    frame["new"] = [NAN] * (len(frame) - 1) + [10.0]
    assert sr.backtest("rmr", sr.Market.from_prices(frame)).final_wealth == pytest.approx(2.668155)


def test_a_fall_during_a_halt_is_fed_once():
    prices = np.repeat([[100.0] * 3, [90.0] * 3], [8, 3], axis=0)
    prices[8, 0] = NAN
    run = sr.backtest("olmar", sr.Market.from_prices(prices))
    assert run.next_weights.tolist() == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("seed", range(5))
def test_what_is_fed_across_halts_multiplies_to_the_true_move(seed):
    class Listener(sr.Strategy):
        def start(self, n_assets):
            self.weights, self.fed = np.full(n_assets, 1 / n_assets), []

        def update(self, period):
            self.fed.append(period.relatives)
            self.weights = period.relatives / period.relatives.sum()

    frame = changing(seed)
    fed = sr.backtest(Listener(), sr.Market.from_prices(frame)).rule.fed
    path = pd.DataFrame(np.cumprod([np.ones(frame.shape[1]), *fed], axis=0), frame.index)
    for ratios in (frame / path.to_numpy()).to_numpy().T:
        assert ratios[~np.isnan(ratios)] == pytest.approx(ratios[~np.isnan(ratios)][0], rel=1e-12)


@pytest.mark.parametrize("rule", ["pamr", "olmar", "switching", "tco", "best-so-far", "eg"])
def test_a_delisted_asset_takes_no_more_part(rule):
    """Nothing moves until it has left, so the rule must then act as if it had never been there."""
    moves = np.random.default_rng(0).normal(0, 0.05, (30, 4))
    moves[:9] = 0
    frame = pd.DataFrame(np.exp(moves.cumsum(axis=0)))
    with_it = frame.assign(gone=[1.0] + [NAN] * 29)
    ours, theirs = (
        sr.backtest(rule, sr.Market.from_prices(f, max_gap=2)) for f in (with_it, frame)
    )
    np.testing.assert_allclose(ours.weights.iloc[9:, :4], theirs.weights[9:], atol=1e-12)


def test_a_newcomer_to_b1exp_starts_with_the_mean_rates():
    x, eta = np.exp(np.random.default_rng(0).normal(0, 0.1, (40, 5))), 2.0
    prices = np.vstack([np.ones(5), x]).cumprod(axis=0)
    prices[:20, 4] = NAN
    rates, p = 1 - np.eye(4), np.full(4, 1 / 4)
    for t, relatives in enumerate(x, 1):
        if t == 20:
            rates = np.block([[rates, rates.sum(1)[:, None] / 3], [rates.sum(0) / 3, 0]])
            relatives, p = np.append(relatives[:4], p @ relatives[:4]), np.append(0.8 * p, 0.2)
        g = relatives[: len(p)] / (p @ relatives[: len(p)])
        rates = rates * np.exp(eta * p[:, None] * (g - g[:, None]))
        with np.errstate(divide="ignore"):
            p = stationary_from_logs(np.log(rates)).astype(float)
    run = sr.backtest(sr.B1EXP(eta), sr.Market.from_prices(prices))
    np.testing.assert_allclose(run.next_weights, p, atol=1e-9)


def test_the_others_come_off_the_floor_when_the_leader_leaves():
    x = np.tile([1.5, 1.01, 1.0], (12, 1))
    x[6:, 0] = NAN
    run = sr.backtest("eg:eta=1e4", sr.Market.from_relatives(x, max_gap=1))
    assert run.next_weights.tolist() == pytest.approx([0, 1, 0])


def test_up_spreads_its_portfolios_over_a_newcomer():
    """With no move before the listing, it must be the universal portfolio of both."""
    pair = sr.load_dataset("nyse-o").select(["iroqu", "kinar"]).between(0, 1000)
    prices = np.vstack([[1, NAN], [1, 1], pair.relatives.cumprod(axis=0)])
    late = sr.backtest("up", sr.Market.from_prices(prices))
    assert late.final_wealth == pytest.approx(sr.backtest("up", pair).final_wealth, rel=0.02)


def test_buy_and_hold_waits_for_an_asset_that_is_halted_at_the_start():
    market = sr.Market.from_prices([[1, 1, 1], [NAN, NAN, 1], [NAN, 1, 1], [1, 1, 1], [4, 1, 1]])
    run = sr.backtest("bah", market.between(1))
    assert run.weights.to_numpy()[:3] == pytest.approx(
        np.array([[0, 0, 6], [0, 3, 3], [2] * 3]) / 6
    )
    assert run.final_wealth == pytest.approx(2)


def test_nothing_is_held_until_something_lists():
    run = sr.backtest(MIX, sr.Market.from_prices([[NAN, NAN], [NAN, NAN], [1, NAN], [2, 1]]), 0.01)
    assert run.wealth.tolist() == pytest.approx([1, 1, 1, 2 / 1.01])
    assert run.weights.sum(axis=1).tolist() == pytest.approx([0, 0, 1, 1])
    assert run.allocation.final_wealth == pytest.approx(2 / 1.01)


def test_a_users_forecast_sees_the_listed_assets_in_the_order_of_the_columns():
    shown = []
    rule = sr.PassiveAggressive(lambda recent: shown.append(recent[-1].tolist()) or recent[-1])
    sr.backtest(rule, sr.Market.from_prices([[NAN, 1], [NAN, 2], [1, 2], [3, 2]]))
    assert shown == [[2], [1, 1], [3, 1]]
