"""Forecasts of the next relatives, for the rules that step towards one.

Each is a state with a padded `forecast` and an `update(period)`.
"""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, PythonCall, invoke, jitable
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    if_above,
    load,
    maximum,
    minimum,
    positions,
    splat,
    store,
)
from sansregret.engine import Period
from sansregret.errors import InputError
from sansregret.marks import FromMean, Size
from sansregret.numerics.median import SpatialMedian
from sansregret.numerics.vectors import copy, filled, whole_lanes, zeros
from sansregret.strategies.history import Recent

MAX_WINDOW = 10_000
# Products of many wild relatives are held within this factor of 1, so that squares stay finite.
_RANGE = 1e75


@jitable
def _moves(relatives: Floats, j: int) -> Lanes:
    """A wipe-out reads as no move: there is no mean for it to revert to."""
    values = load(relatives, j)
    return if_above(values, 0.0, values, 1.0)


class Reversal(NamedTuple):
    """Minus the mean of the last `window` relatives: what rose is expected to fall."""

    forecast: Floats
    relatives: Recent

    @classmethod
    def create(cls, n: int, window: int) -> Self:
        return cls(zeros(n), Recent.create(window, n))

    def update(self, period: Period) -> None:
        n, rows = len(period.assets), self.relatives.recent
        copy(period.relatives, rows[self.relatives.advance()], whole_lanes(n))
        count = min(self.relatives.seen[0], len(rows))
        for j in range(0, n, LANES):
            sums = splat(0.0)
            for row in range(count):
                sums += load(rows, (row, j))
            store(self.forecast, j, sums * (-1 / count))


class PriceWindow(NamedTuple):
    """The mean and the peak of the last `window` prices, over the last. Both are x at first."""

    forecast: Floats  # the mean
    peak: Floats
    inverses: Recent  # of the relatives
    waits: bool  # whether the mean is flat after the first period, as OLMAR's is

    @classmethod
    def create(cls, n: int, window: int, waits: bool = False) -> Self:
        return cls(zeros(n), zeros(n), Recent.create(window, n), waits)

    def update(self, period: Period) -> None:
        rows, latest = self.inverses.recent, self.inverses.advance()
        seen, window = self.inverses.seen[0], len(rows)
        for j in range(0, len(period.assets), LANES):
            mean = peak = _moves(period.relatives, j)
            store(rows, (latest, j), 1 / mean)
            if seen > window:
                price = sums = peak = splat(1.0)
                for age in range(window - 1):
                    row = latest - age if age <= latest else latest - age + window
                    price = minimum(price * load(rows, (row, j)), _RANGE)
                    sums, peak = sums + price, maximum(peak, price)
                mean = sums * (1 / window)
            store(self.forecast, j, splat(1.0) if self.waits and seen == 1 else mean)
            store(self.peak, j, peak)


class ExponentialAverage(NamedTuple):
    """The exponential moving average of prices, over the last. With α = 0 and no memory, 1/x."""

    forecast: FromMean
    alpha: float
    remembers: bool

    @classmethod
    def create(cls, n: int, alpha: float, remembers: bool = True) -> Self:
        return cls(filled(n, 1.0), alpha, remembers)

    def update(self, period: Period) -> None:
        for j in range(0, len(period.assets), LANES):
            last = load(self.forecast, j) if self.remembers else splat(1.0)
            forecast = self.alpha + (1 - self.alpha) * last / _moves(period.relatives, j)
            store(self.forecast, j, minimum(forecast, _RANGE))


class Reweighted(NamedTuple):
    """An exponential average whose α is θx / (θx + f), for each asset's own forecast f."""

    forecast: FromMean
    theta: float

    @classmethod
    def create(cls, n: int, theta: float) -> Self:
        return cls(filled(n, 1.0), theta)

    def update(self, period: Period) -> None:
        n = len(period.assets)
        for j in range(0, n, LANES):
            last, moves = load(self.forecast, j), _moves(period.relatives, j)
            forecast = (self.theta * moves + last * last / moves) / (self.theta * moves + last)
            store(self.forecast, j, if_above(n, positions(j), minimum(forecast, _RANGE), 0.0))


class Median(NamedTuple):
    """The L1 median of the last `window` prices over the last, or x until there are enough.

    The median depends on each asset's scale. Prices count from 1 at the end of the first period.
    """

    forecast: Floats
    window: Recent  # of prices
    prices: FromMean
    median: SpatialMedian

    @classmethod
    def create(cls, n: int, window: int) -> Self:
        ring = Recent.create(window, n)
        return cls(zeros(n), ring, filled(n, 1.0), SpatialMedian.create(ring.recent))

    def update(self, period: Period) -> None:
        relatives, latest, seen = period.relatives, self.window.advance(), self.window.seen[0]
        n = len(period.assets)
        for i in range(n):
            self.forecast[i] = relatives[i] if relatives[i] > 0 else 1.0
            if seen > 1:
                self.prices[i] = min(max(self.prices[i] * self.forecast[i], 1 / _RANGE), _RANGE)
        copy(self.prices, self.window.recent[latest], n)
        if seen > len(self.window.recent):
            self.median.solve(n)
            for i in range(n):
                self.forecast[i] = self.median.point[i] / self.prices[i]


class UsersForecast(NamedTuple):
    """Whatever a Python function makes of the listed assets' last `window` relatives."""

    forecast: Floats
    relatives: Recent
    size: Size
    columns: Integers
    ask: Call

    @classmethod
    def create(cls, n: int, window: int, function: Callable[[Floats], ArrayLike]) -> Self:
        buffers = zeros(n), Recent.create(window, n), np.array([n]), np.arange(n)
        return cls(*buffers, PythonCall(_ask, function, *buffers))

    def update(self, period: Period) -> None:
        copy(period.relatives, self.relatives.recent[self.relatives.advance()], len(period.assets))
        for slot, column in enumerate(period.assets):
            self.columns[slot] = column
        invoke(self.ask)


def _ask(
    function: Callable[[Floats], ArrayLike],
    forecast: Floats,
    ring: Recent,
    size: Integers,
    columns: Integers,
) -> None:
    slots, seen, window = columns[: size[0]].argsort(), ring.seen[0], len(ring.recent)
    rows = np.arange(max(seen - window, 0), seen) % window
    answer = np.asarray(function(ring.recent[rows][:, slots].copy()))
    if answer.shape != slots.shape or not np.isfinite(answer).all():
        raise InputError(f"A forecast must be {size[0]} finite numbers, one for each listed asset.")
    forecast[slots] = answer


Forecast: TypeAlias = Reversal | PriceWindow | ExponentialAverage | Median | UsersForecast
