"""Random histories, exported as carelessly as brokers do, against a book kept row by row."""

import os

import numpy as np
import pandas as pd
import pytest
from reference import slow_book
from reference.exports import long_prices

import sansregret as sr

SEEDS = range(int(os.environ.get("HISTORIES", 8)))


def world_and_history(seed):
    rng = np.random.default_rng(seed)
    world = slow_book.random_world(rng)
    accounts = [slow_book.random_history(rng, world, name) for name in "XY"[: 1 + seed % 2]]
    return rng, world, pd.concat(accounts, ignore_index=True).sort_values("date", kind="stable")


def market_of(world, *, with_splits=True):
    """As Yahoo does, it gives the spin-off as a split."""
    splits = world.splits.copy()
    splits.loc[world.spin_off, "S1"] = 1.25
    prices = long_prices(world.closes, world.dividends, splits)
    prices["currency"] = prices["ticker"].map(slow_book.currency_of)
    prices = prices if with_splits else prices.drop(columns="splits")
    return sr.Market.from_prices(prices, rates=world.euro.to_frame("EURUSD"), currency="local")


def exported(rng, history, splits):
    """Some reinvestments lose their dividend's row, and splits are posted late or not at all."""
    before_reinvestment = (history["action"].shift(-1) == "reinvest") & (
        history["action"] == "dividend"
    )
    rows = history[~(before_reinvestment & (rng.random(len(history)) < 0.5))].copy()
    is_split = rows["action"] == "split"
    if splits == "late":
        rows.loc[is_split, "date"] += pd.to_timedelta(rng.integers(0, 12, is_split.sum()), "D")
    return rows[~is_split] if splits == "left out" else rows


def overlapping(rng, rows):
    """Three exports that share some weeks, each in any order."""
    first, second = rows["date"].quantile([1 / 3, 2 / 3]).dt.normalize()
    weeks = pd.Timedelta(days=20)
    spans = (
        (rows["date"].min(), first + weeks),
        (first, second + weeks),
        (second, rows["date"].max()),
    )
    return [rows[rows["date"].between(*span)].sample(frac=1, random_state=rng) for span in spans]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_book_is_the_slow_one(seed):
    rng, world, history = world_and_history(seed)
    splits = ["on time", "late", "left out", "only in the export"][seed // 2 % 4]
    if trades_alone := seed % 3 == 2:
        history = history[history["symbol"].ne("") & history["action"].ne("dividend")]
        history = history.replace({"action": {"reinvest": "buy"}})
    values, flows = slow_book.keep(history, world, trades_alone)
    files = overlapping(rng, exported(rng, history, splits))
    market = market_of(world, with_splits=splits != "only in the export")
    result = sr.audit(files, market, currency="USD")
    money, real = result.money, result.followed.cashflows
    assert not result.assumptions
    assert money.values.tolist() == pytest.approx(values.tolist(), rel=1e-10, abs=1e-8)
    assert money.deposits.tolist() == pytest.approx(flows.cumsum().tolist(), abs=1e-7)
    assert result.worth().tolist() == pytest.approx(values.tolist(), abs=1e-7)
    time_weighted, money_weighted = slow_book.returns(values, flows)
    assert money.money_weighted == pytest.approx(money_weighted, abs=1e-9)
    if trades_alone:
        # With no cash, all that the holdings bring is paid out.
        moves = np.bincount(real.entries["close"], real.entries["amount"], len(flows))
        assert moves.tolist() == pytest.approx((-flows).tolist(), abs=1e-6)
    else:
        assert money.time_weighted == pytest.approx(time_weighted, abs=1e-9)
        assert np.log(result.final_wealth) == pytest.approx(np.log1p(time_weighted), abs=0.15)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_positions_roll_an_export_back_to_its_start(seed):
    _, world, history = world_and_history(2 * seed)
    date = world.closes.index[[100, -1][seed % 2]]
    past = history[history["date"] <= date]
    shares = past.groupby("symbol")["quantity"].sum().drop("").round(8)
    cash = past.groupby("currency")["amount"].sum()
    positions = pd.DataFrame(
        {
            "date": date,
            "symbol": [*shares.index, "cash", "cash"],
            "shares": [*shares, *cash],
            "currency": [*map(slow_book.currency_of, shares.index), *cash.index],
        }
    )
    late = history[history["date"] >= world.closes.index[30]].drop(columns="account")
    result = sr.audit(sr.read_account(late, positions=positions), market_of(world), currency="USD")
    values, _ = slow_book.keep(history, world)
    assert result.money.values.tolist() == pytest.approx(values[result.market.index].tolist())
    assert not result.followed.covers


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_an_export_cut_in_the_middle_finishes_on_the_least_that_it_needs(seed):
    _, world, history = world_and_history(seed)
    late = history[history["date"] >= world.closes.index[85]]
    result = sr.audit(late, market_of(world), currency="USD", accept=True)
    values, _ = slow_book.keep(history, world)
    real = result.followed.cashflows
    assert (real.final_shares >= 0).all()
    assert real.values[-1] <= values.iloc[-1] + 1
    assert "begins in the middle" in result.followed.covers
