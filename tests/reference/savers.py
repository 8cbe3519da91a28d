"""Eight kinds of ordinary investor, as lists of transactions. None can see the future.

`scripts/habit_trials.py` audits them on real prices and on invented ones.
"""

import numpy as np
import pandas as pd

import sansregret as sr

INDEX, HELD, FIRST_DEPOSIT = "index", 6, 20_000


class Saver:
    """Keeps the account's shares and cash, and writes down each transaction."""

    def __init__(self, prices, rng):
        self.frame, self.prices, self.rng = prices, prices.to_numpy(), rng
        self.index = prices.shape[1] - 1
        self.picks = rng.permutation(self.index)[:HELD]
        self.shares, self.cash, self.rows, self.day = np.zeros(prices.shape[1]), 0.0, [], 0
        self.deposit(FIRST_DEPOSIT)

    def each(self, span):
        """Go to the first close of each later day, month ("M"), quarter or year."""
        periods = self.frame.index.to_period(span)
        for day in np.flatnonzero(periods[1:] != periods[:-1]) + 1:
            self.day = day
            yield self.prices[day]

    def deposit(self, amount):
        self.cash += amount
        self.rows.append((self.day, "deposit", None, None, None, None, amount))

    def hold(self, assets, weights, fee=0.0):
        """Trade to these shares of the account."""
        prices, wanted = self.prices[self.day], np.zeros(len(self.shares))
        wanted[assets] = weights
        changes = wanted * (self.shares @ prices + self.cash - 2 * fee) / prices - self.shares
        for asset in np.argsort(changes * prices):
            if abs(changes[asset] * prices[asset]) > 1e-6:
                self.trade(asset, changes[asset], fee)

    def trade(self, asset, count, fee=0.0):
        price, action = self.prices[self.day, asset], "buy" if count > 0 else "sell"
        self.shares[asset] += count
        self.cash -= count * price + fee
        symbol = self.frame.columns[asset]
        self.rows.append((self.day, action, symbol, abs(count), price, fee, -count * price - fee))

    def transactions(self):
        columns = ["date", "action", "symbol", "quantity", "price", "fee", "amount"]
        rows = pd.DataFrame(self.rows, columns=columns)
        return rows.assign(date=self.frame.index[rows["date"]])


def saves_into_the_index(saver):
    saver.hold(saver.index, 1)
    for _ in saver.each("M"):
        saver.deposit(500)
        saver.hold(saver.index, 1)


def never_sells(saver):
    saver.hold(saver.picks, 1 / HELD)
    for prices in saver.each("Q"):
        saver.deposit(1000)
        pick = saver.rng.choice(saver.picks)
        saver.trade(pick, 1000 / prices[pick])


def rebalances(saver):
    saver.hold(saver.picks, 1 / HELD)
    for _ in saver.each("Q"):
        saver.hold(saver.picks, 1 / HELD)


def keeps_cash(saver):
    saver.hold(saver.picks, 0.6 / HELD)
    for _ in saver.each("Q"):
        saver.deposit(1000)
        saver.hold(saver.picks, 0.6 / HELD)


def glides_into_cash(saver):
    saver.hold(saver.index, 1)
    for _ in saver.each("Q"):
        saver.hold(saver.index, 1 - 0.8 * saver.day / len(saver.prices))


def sells_in_a_crash(saver):
    """Sells all once the index is 12% below its high, and waits for the old high."""
    saver.hold(saver.index, 1)
    high = saver.prices[0, saver.index]
    for prices in saver.each("D"):
        if prices[saver.index] >= high:
            high = prices[saver.index]
            saver.hold(saver.index, 1)
        elif prices[saver.index] < 0.88 * high:
            saver.hold(saver.index, 0)


def trades_all_the_time(saver):
    """Replaces one holding at random at most closes, and pays 5 for each trade."""
    saver.hold(saver.picks, 0.99 / HELD)
    for prices in saver.each("D"):
        sold = saver.rng.choice(np.flatnonzero(saver.shares))
        if saver.rng.random() < 0.5 and saver.shares[sold] * prices[sold] > 200:
            bought = saver.rng.choice(np.flatnonzero(saver.shares[:-1] == 0))
            proceeds = saver.shares[sold] * prices[sold] - 10
            saver.trade(sold, -saver.shares[sold], 5)
            saver.trade(bought, proceeds / prices[bought], 5)


def bets_on_one_stock(saver):
    saver.hold(saver.picks, [0.8, *[0.2 / (HELD - 1)] * (HELD - 1)])


KINDS = {
    "saves into the index": saves_into_the_index,
    "buys stocks, and never sells": never_sells,
    "rebalances each quarter": rebalances,
    "keeps 40% in cash": keeps_cash,
    "glides into cash": glides_into_cash,
    "sells in a crash": sells_in_a_crash,
    "trades all the time": trades_all_the_time,
    "has 80% in one stock": bets_on_one_stock,
}


def with_index(relatives, dates):
    """Prices from 50, and as the last column an index that bought equal amounts of them all."""
    prices = 50 * np.vstack([np.ones(relatives.shape[1]), relatives.cumprod(axis=0)])
    frame = pd.DataFrame(prices, dates).add_prefix("S")
    return frame.assign(**{INDEX: prices.mean(axis=1)})


def real_prices(market, rng, closes=1260):
    """Five years of a data set, from a random day."""
    start = rng.integers(market.n_periods - closes)
    dates = market.dates[start : start + closes + 1]
    return with_index(market.relatives[start : start + closes], dates)


def audited(kind, prices, rng):
    saver = Saver(prices, rng)
    KINDS[kind](saver)
    market = sr.Market.from_prices(prices, jumps="real")
    return sr.audit(saver.transactions(), market, benchmark=INDEX)
