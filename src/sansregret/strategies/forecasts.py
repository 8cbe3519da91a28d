"""Forecasts of the next relatives, for the mean-reversion rules.

Each is a state with a padded `forecast` and an `update(relatives)`.
"""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sansregret.arrays import Floats
from sansregret.compiled import Call, PythonCall, invoke, jitable, lanes
from sansregret.compiled.lanes import LANES, Lanes, if_above, load, minimum, splat, store
from sansregret.errors import InputError
from sansregret.numerics.median import SpatialMedian
from sansregret.numerics.vectors import copy
from sansregret.strategies.history import Recent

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
    recent: Recent

    @classmethod
    def create(cls, n: int, window: int) -> Self:
        return cls(lanes.zeros(n), Recent.create(window, n))

    def update(self, relatives: Floats) -> None:
        rows = self.recent.rows
        copy(relatives, rows[self.recent.advance()], len(relatives))
        count = min(self.recent.seen[0], len(rows))
        for j in range(0, len(relatives), LANES):
            sums = splat(0.0)
            for row in range(count):
                sums += load(rows, (row, j))
            store(self.forecast, j, sums * (-1 / count))


class MovingAverage(NamedTuple):
    """The mean of the last `window` prices over the last. Flat at first, then x for a while."""

    forecast: Floats
    recent: Recent  # inverse relatives

    @classmethod
    def create(cls, n: int, window: int) -> Self:
        return cls(lanes.zeros(n), Recent.create(window, n))

    def update(self, relatives: Floats) -> None:
        rows, latest = self.recent.rows, self.recent.advance()
        seen, window = self.recent.seen[0], len(rows)
        for j in range(0, len(relatives), LANES):
            forecast = _moves(relatives, j)
            store(rows, (latest, j), 1 / forecast)
            if seen > window:
                price = sums = splat(1.0)
                for age in range(window - 1):
                    row = latest - age if age <= latest else latest - age + window
                    price = minimum(price * load(rows, (row, j)), _RANGE)
                    sums += price
                forecast = sums * (1 / window)
            store(self.forecast, j, forecast if seen > 1 else splat(1.0))


class ExponentialAverage(NamedTuple):
    """The exponential moving average of prices, over the last. With α = 0 and no memory, 1/x."""

    forecast: Floats
    alpha: float
    remembers: bool

    @classmethod
    def create(cls, n: int, alpha: float, remembers: bool = True) -> Self:
        return cls(lanes.filled(n, 1.0), alpha, remembers)

    def update(self, relatives: Floats) -> None:
        for j in range(0, len(relatives), LANES):
            last = load(self.forecast, j) if self.remembers else splat(1.0)
            forecast = self.alpha + (1 - self.alpha) * last / _moves(relatives, j)
            store(self.forecast, j, minimum(forecast, _RANGE))


class Median(NamedTuple):
    """The L1 median of the last `window` prices over the last, or x until there are enough.

    The median depends on each asset's scale. Prices count from 1 at the end of the first period.
    """

    forecast: Floats
    recent: Recent
    prices: Floats
    median: SpatialMedian

    @classmethod
    def create(cls, n: int, window: int) -> Self:
        recent = Recent.create(window, n)
        return cls(lanes.zeros(n), recent, lanes.filled(n, 1.0), SpatialMedian.create(recent.rows))

    def update(self, relatives: Floats) -> None:
        n, latest, seen = len(relatives), self.recent.advance(), self.recent.seen[0]
        for i in range(n):
            self.forecast[i] = relatives[i] if relatives[i] > 0 else 1.0
            if seen > 1:
                self.prices[i] = min(max(self.prices[i] * self.forecast[i], 1 / _RANGE), _RANGE)
        copy(self.prices, self.recent.rows[latest], n)
        if seen > len(self.recent.rows):
            self.median.solve()
            for i in range(n):
                self.forecast[i] = self.median.point[i] / self.prices[i]


class UsersForecast(NamedTuple):
    """Whatever a Python function makes of the last `window` relatives."""

    forecast: Floats
    recent: Recent
    ask: Call

    @classmethod
    def create(cls, n: int, window: int, function: Callable[[Floats], ArrayLike]) -> Self:
        forecast, recent = lanes.zeros(n), Recent.create(window, n)
        return cls(forecast, recent, PythonCall(_ask, function, recent, forecast, n))

    def update(self, relatives: Floats) -> None:
        copy(relatives, self.recent.rows[self.recent.advance()], len(relatives))
        invoke(self.ask)


def _ask(function: Callable[[Floats], ArrayLike], recent: Recent, forecast: Floats, n: int) -> None:
    ages = range(min(recent.seen[0], len(recent.rows)))
    answer = np.asarray(function(recent.rows[[recent.place(age) for age in reversed(ages)], :n]))
    if answer.shape != (n,) or not np.isfinite(answer).all():
        raise InputError(f"A forecast must be {n} finite numbers, one for each asset.")
    forecast[:n] = answer


Forecast: TypeAlias = Reversal | MovingAverage | ExponentialAverage | Median | UsersForecast
