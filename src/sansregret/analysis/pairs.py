"""The regret of every swap: Σ ln(1 + P_i (g_j − g_i)).

A logarithm for each term would cost several times the run itself. So the factors are multiplied,
many periods at a time in registers, and a logarithm is taken only before they could overflow.
A wide market is taken a band of rows at a time, so that its largest regrets need no N × N table.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.compiled import Call, invoke, lanes
from sansregret.compiled.lanes import (
    LANES,
    if_above,
    largest,
    load,
    maximum,
    minimum,
    pick,
    splat,
    store,
)
from sansregret.loop import Loop
from sansregret.market import Market
from sansregret.numerics.elementary import log
from sansregret.numerics.vectors import add_up, dot, extremes, pad, sums_of_others

BATCH = 32  # periods in one pass over the products
DRIFT = 600.0  # how far the logarithm of a product may go from 0
BAND = 1 << 22  # entries in one band of rows
TILE = 512  # columns whose gains stay in the cache while every row meets them


class _Batch(NamedTuple):
    """Periods that wait to be multiplied in. A factor is rest_i + share_i × gain_j."""

    n: int
    first: int  # the asset of the band's first row
    height: int
    size: Integers
    shares: Floats
    rests: Floats
    gains: Floats  # −1 for an asset that could not be bought
    complete: bool
    products: Floats

    def multiply(self) -> None:
        for start in range(0, self.n, TILE):
            for row in range(0, self.height, 4):
                for j in range(start, min(start + TILE, self.n), LANES):
                    self._multiply_four(row, j)
        self.size[0] = 0

    def _multiply_four(self, row: int, j: int) -> None:
        products, shares, rests, i = self.products, self.shares, self.rests, self.first + row
        a, b = load(products, (row, j)), load(products, (row + 1, j))
        c, d = load(products, (row + 2, j)), load(products, (row + 3, j))
        for t in range(self.size[0]):
            g = load(self.gains, (t, j))
            p = pick(rests, (t, i)) + pick(shares, (t, i)) * g
            q = pick(rests, (t, i + 1)) + pick(shares, (t, i + 1)) * g
            r = pick(rests, (t, i + 2)) + pick(shares, (t, i + 2)) * g
            s = pick(rests, (t, i + 3)) + pick(shares, (t, i + 3)) * g
            if not self.complete:
                p, q = if_above(0, g, 1, p), if_above(0, g, 1, q)
                r, s = if_above(0, g, 1, r), if_above(0, g, 1, s)
            a, b, c, d = a * p, b * q, c * r, d * s
        for k, product in enumerate((a, b, c, d)):
            store(products, (row + k, j), product)


def _fold(products: Floats, logs: Floats) -> None:
    for i in range(len(logs)):
        for j in range(0, logs.shape[1], LANES):
            store(logs, (i, j), load(logs, (i, j)) + log(load(products, (i, j))))
            store(products, (i, j), 1.0)


class _Pairs(NamedTuple):
    weights: Floats
    relatives: Floats
    tradable: Mask
    stops: Integers  # row k runs the periods from stops[k] to stops[k + 1]
    batch: _Batch
    multiply: Call
    fold: Call
    logs: Floats
    drift: Floats
    held: Floats
    moves: Floats
    tops: Floats  # the largest regret after each row, if wanted
    ruin: Integers  # [0]: the period that lost everything, or −1

    def update(self, row: int) -> None:
        for t in range(self.stops[row], self.stops[row + 1]):
            if self.ruin[0] < 0:
                self._queue(t)
        if len(self.tops) or row == len(self.stops) - 2:
            invoke(self.multiply)
            invoke(self.fold)
        if len(self.tops):
            self.tops[row] = self._top()

    def _queue(self, t: int) -> None:
        batch, n, held, moves = self.batch, self.batch.n, self.held, self.moves
        pad(self.weights[t], held, n)
        pad(self.relatives[t], moves, n)
        growth = dot(held, moves, n)
        if growth == 0:
            if add_up(held, n) > 0:
                self.ruin[0] = t
            return
        (low, high), (_, most) = extremes(moves, n), extremes(held, n)
        change = most * (high - low) / growth
        # |ln(1 + r)| ≤ |r| / (1 − |r|); failing that, a factor is between low/high and its inverse.
        reach = change / (1 - change) if change < 0.5 else math.log(high / low)
        self.drift[0] += reach
        if self.drift[0] > DRIFT:
            invoke(self.multiply)
            invoke(self.fold)
            self.drift[0] = reach
        k, inverse = batch.size[0], min(1 / growth, 1e290)
        for j in range(0, n, LANES):
            store(batch.gains, (k, j), minimum(load(moves, j) * inverse, 1e300))
        sums_of_others(held, batch.gains[k], batch.rests[k], n)
        if not batch.complete:
            for i in range(n):
                if not self.tradable[t, i]:
                    held[i], batch.gains[k, i] = 0.0, -1.0
        for j in range(0, n, LANES):
            store(batch.shares, (k, j), load(held, j))
            store(batch.rests, (k, j), if_above(load(held, j), 0, load(batch.rests, (k, j)), 1))
        batch.size[0] += 1
        if batch.size[0] == BATCH:
            invoke(self.multiply)

    def _top(self) -> float:
        top = splat(-math.inf)
        for i in range(len(self.logs)):
            for j in range(0, self.logs.shape[1], LANES):
                top = maximum(top, load(self.logs, (i, j)))
        return float(largest(top))


class Band(NamedTuple):
    """Some rows of the table of regrets. An asset's entry against itself is −∞."""

    first: int
    regrets: Floats
    """Row i, column j: the log wealth gained by always holding j instead of asset `first` + i."""
    tops: Floats
    """The largest of them at each of the closes asked for, after the first."""

    def largest(self, count: int) -> Iterator[tuple[float, int, int]]:
        """Each one's regret, source and target, largest first."""
        (height, n), scores = self.regrets.shape, np.maximum(self.regrets, -1e308)
        np.fill_diagonal(scores[:, self.first :], -np.inf)
        tops = scores.max(axis=1)
        for _ in range(min(count, height * (n - 1))):
            row = int(tops.argmax())
            column = int(scores[row].argmax())
            yield float(self.regrets[row, column]), self.first + row, column
            scores[row, column] = -np.inf
            tops[row] = scores[row].max()


def is_narrow(market: Market) -> bool:
    """Whether the whole table is no larger than one band."""
    return market.n_assets**2 <= BAND


def bands(weights: Floats, market: Market, closes: Integers | None = None) -> Iterator[Band]:
    """A pair counts the periods that open with both tradable. `closes` go from 0 to the last."""
    n = market.n_assets
    height = lanes.padded(max(BAND // n, 1))
    for first in range(0, n, height):
        yield BandOfRegrets(weights, market, closes, first, min(height, n - first)).compute()


class BandOfRegrets:
    """The work on one band, by default the whole table. It can be repeated on other weights."""

    def __init__(
        self,
        weights: Floats,
        market: Market,
        closes: Integers | None = None,
        first: int = 0,
        height: int | None = None,
    ) -> None:
        n, periods = market.n_assets, market.n_periods
        height = height or n
        stops = np.append(np.arange(0, periods, BATCH), periods) if closes is None else closes
        products, logs = lanes.zeros(lanes.padded(height), n), lanes.zeros(height, n)
        shares, rests, gains = (lanes.zeros(BATCH, n) for _ in range(3))
        size = np.zeros(1, np.int64)
        batch = _Batch(n, first, height, size, shares, rests, gains, market.complete, products)
        self._pairs = _Pairs(
            weights=weights,
            relatives=market.relatives,
            tradable=market.tradable,
            stops=stops,
            batch=batch,
            multiply=Call(batch.multiply),
            fold=Call(_fold, products, logs),
            logs=logs,
            drift=np.zeros(1),
            held=lanes.zeros(n),
            moves=lanes.zeros(n),
            tops=np.zeros(0 if closes is None else len(stops) - 1),
            ruin=np.array([-1]),
        )
        self._loop = Loop(self._pairs)

    def compute(self) -> Band:
        pairs, (n, first, height, *_) = self._pairs, self._pairs.batch
        pairs.batch.products[:], pairs.drift[0], pairs.ruin[0] = 1.0, 0.0, -1
        pairs.logs[:, :n], pairs.logs[:, n:] = 0.0, -np.inf
        np.fill_diagonal(pairs.logs[:, first:], -np.inf)
        self._loop.run(len(pairs.stops) - 1, "Regret", n)
        regrets, last = pairs.logs[:, :n], int(pairs.ruin[0])
        if last >= 0:
            tradable = pairs.tradable[last]
            lost, safe = (
                (pairs.weights[last] > 0) & tradable,
                (pairs.relatives[last] > 0) & tradable,
            )
            regrets[np.outer(lost[first : first + height], safe) & (regrets > -np.inf)] = np.inf
            if len(pairs.tops):
                pairs.tops[pairs.stops[1:] > last] = regrets.max()
        return Band(first, regrets, pairs.tops)
