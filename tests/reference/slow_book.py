"""A book kept one day and one row at a time, and random histories to keep it of."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

COLUMNS = ["date", "action", "symbol", "quantity", "price", "fee", "amount"]
NAMES = ["S0", "S1", "ABROAD", "OLD", "NEW", "CHILD"]
"""ABROAD is quoted in euros. OLD merges into NEW, and S1 spins CHILD off."""


class World(NamedTuple):
    closes: pd.DataFrame
    dividends: pd.DataFrame
    splits: pd.DataFrame
    euro: pd.Series
    merger: pd.Timestamp
    spin_off: pd.Timestamp

    def rate(self, currency, date):
        return self.euro[date] if currency == "EUR" else 1.0

    def worth(self, name, date):
        """Of one share, in dollars."""
        return self.closes[name][:date].dropna().iloc[-1] * self.rate(currency_of(name), date)


def currency_of(name):
    return "EUR" if name == "ABROAD" else "USD"


def random_world(rng, days=130):
    dates = pd.bdate_range("2022-01-03", periods=days, name="date")
    shape = days, len(NAMES)
    splits = pd.DataFrame(1.0, dates, NAMES)
    for name in NAMES[:3]:
        # The first falls on a Monday, after a weekend's trades in old shares.
        for day in 5 * rng.integers(2, 8), rng.integers(95, days - 12):
            splits.loc[dates[day], name] = rng.choice([1, 2, 1.5, 0.25, 1.05])
    closes = 80 * np.exp(rng.normal(0, 0.015, shape).cumsum(axis=0)) / splits.cumprod()
    merger, spin_off = dates[rng.integers(45, 55)], dates[rng.integers(71, 75)]
    closes.loc[merger:, "NEW"] *= 2 * closes.at[merger, "OLD"] / closes.at[merger, "NEW"]
    closes.loc[spin_off:, "CHILD"] *= 0.4 * closes.at[spin_off, "S1"] / closes.at[spin_off, "CHILD"]
    closes.loc[spin_off:, "S1"] *= 0.8
    closes.loc[merger:, "OLD"] = np.nan
    closes.loc[dates < merger, "NEW"] = closes.loc[dates < spin_off, "CHILD"] = np.nan
    # Dividends lie over a week apart, or no export could tell which of them was reinvested.
    pays = (rng.random(shape) < 0.2) & (np.arange(days) % 7 == 0)[:, None]
    dividends = (0.01 * closes * pays).round(4).fillna(0.0)
    dividends.loc[[merger, spin_off]] = 0.0
    euro = pd.Series(1.1 * np.exp(rng.normal(0, 0.005, days).cumsum()), dates)
    return World(closes.round(4), dividends, splits, euro, merger, spin_off)


def random_history(rng, world, account):
    """All that happened in an account that never borrows. A reinvestment follows its dividend."""
    rows, shares, cash = [], Counter(), Counter()

    def add(date, action, name="", count=None, price=None, fee=None, amount=None, currency="USD"):
        rows.append((date, action, name, count, price, fee, amount, currency, account))
        shares[name] += count or 0
        cash[currency] += amount or 0

    first = world.closes.index[0]
    add(first, "deposit", amount=30000.0)
    add(first, "exchange", amount=-5000.0)
    add(first, "exchange", amount=round(4990 / world.euro[first], 2), currency="EUR")
    for date in pd.date_range(first, world.closes.index[-1]):
        closes = world.closes[:date].iloc[-1].dropna()
        for name in NAMES if date in world.closes.index else ():
            held, money = shares[name], currency_of(name)
            if held and world.splits.at[date, name] != 1:
                add(date, "split", name, held * (world.splits.at[date, name] - 1))
            if held and name == "OLD" and date == world.merger:
                add(date, "merger", "OLD", -held)
                add(date, "merger", "NEW", held / 2)
            if held and name == "S1" and date == world.spin_off:
                add(date, "merger", "CHILD", held / 2)
            if paid := shares[name] * world.dividends.at[date, name]:
                add(date, "dividend", name, amount=paid, currency=money)
                if rng.random() < 0.5:
                    add(date, "reinvest", name, paid / closes[name], closes[name], 0, -paid, money)
        for _ in range(rng.poisson(0.6)):
            kind = rng.choice(["buy", "buy", "sell", "cash", "transfer"])
            name, fee = rng.choice(closes.index), float(rng.choice([0, 2.5]))
            price, money = round(closes[name] * rng.uniform(0.98, 1.02), 4), currency_of(name)
            if kind == "buy" and (count := (rng.random() * cash[money] / 3 - fee) // price) > 0:
                add(date, "buy", name, count, price, fee, -count * price - fee, money)
            elif kind == "sell" and (count := shares[name] * rng.choice([0.5, 1])) * price > 50:
                add(date, "sell", name, -count, price, fee, count * price - fee, money)
            elif kind == "transfer" and name != "OLD":
                add(date, "transfer", name, 7.0 if shares[name] < 14 else -3.0)
            elif kind == "cash":
                most = {"deposit": 3000, "withdrawal": -cash["USD"] / 4, "fee": -9, "interest": 9}
                action = rng.choice(list(most))
                add(date, action, amount=round(most[action] * rng.uniform(0.1, 1), 2))
    return pd.DataFrame(rows, columns=[*COLUMNS, "currency", "account"])


def keep(rows, world, trades_alone=False):
    """The value and the net deposit of each close, in dollars. Only the prices tell of splits."""
    by_day, shares, cash, values, flows = defaultdict(list), Counter(), Counter(), {}, {}
    for row in rows.itertuples():
        by_day[row.date].append(row)
    moved, paid_in = Counter(), Counter()
    for date in pd.date_range(min(by_day), world.closes.index[-1]):
        is_open = date in world.closes.index
        for name in NAMES if is_open else ():
            shares[name] *= world.splits.at[date, name]
            moved[name] *= world.splits.at[date, name]
            if trades_alone:
                paid_in[currency_of(name)] -= shares[name] * world.dividends.at[date, name]
        for row in by_day[date]:
            if row.action in ("buy", "sell", "reinvest", "transfer", "merger"):
                shares[row.symbol] += row.quantity
            if row.action == "transfer":
                moved[row.symbol] += row.quantity
            elif row.action in ("split", "merger"):
                continue
            elif trades_alone:
                paid_in[row.currency] -= row.amount
            else:
                cash[row.currency] += row.amount
                paid_in[row.currency] += row.amount * (row.action in ("deposit", "withdrawal"))
        if is_open:
            for table, counts, sums in (values, shares, cash), (flows, moved, paid_in):
                table[date] = sum(n * world.worth(name, date) for name, n in counts.items() if n)
                table[date] += sum(amount * world.rate(code, date) for code, amount in sums.items())
            moved, paid_in = Counter(), Counter()
    return pd.Series(values), pd.Series(flows)


def returns(values, flows):
    """Time-weighted over the whole span, and money-weighted by the year."""
    growth, before = 1.0, 0.0
    for value, flow in zip(values, flows, strict=True):
        if before + max(flow, 0) > 0.005:
            growth *= (value + max(-flow, 0)) / (before + max(flow, 0))
        before = value
    years = (values.index[-1] - flows.index).days / 365

    def surplus(rate):
        return values.iloc[-1] - (flows * (1 + rate) ** years).sum()

    return growth - 1, brentq(surplus, -0.95, 20, xtol=1e-13)
