"""The potentials. Each supplies the arithmetic of one entry, and the table inlines it.

`update` plays a round. `log_rate` is the true logarithm of a rate, for when rates underflow.
"""

import math
from functools import partial
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from sansregret.compiled import Call, LazyCall, invoke, jitable
from sansregret.compiled.lanes import (
    Lanes,
    Place,
    if_above,
    load,
    maximum,
)
from sansregret.learners import running_products
from sansregret.learners.adaptive import Adaptive
from sansregret.learners.rate_table import Move, RateTable, growth, regret, times_exponential
from sansregret.numerics.elementary import CUBIC_REACH, QUADRATIC_REACH, exp_series, log, power


class Exponential(NamedTuple):
    """rate = exp(η · regret), at a fixed η."""

    table: RateTable
    excursion: running_products.Excursion
    multiply: Call
    fold: Call

    @classmethod
    def create(cls, table: RateTable, eta: float) -> Self:
        table.eta[0] = eta
        steps = (LazyCall(partial(Call, step, table)) for step in (_multiply, _fold_exponential))
        return cls(table, np.zeros(1), *steps)

    def update(self) -> None:
        table, eta = self.table, self.table.eta[0]
        rise, fall = table.reach()
        reach = eta * max(rise, fall)
        table.shrink[0] = 1 - eta * fall
        if not running_products.within_range(self.excursion, reach):
            invoke(self.fold)
        elif reach < QUADRATIC_REACH:
            table.set_rates(_times_series, (eta, 2))
        elif reach < CUBIC_REACH:
            table.set_rates(_times_series, (eta, 3))
        else:
            invoke(self.multiply)

    def log_rate(self, place: Place) -> Lanes:
        return running_products.log_rate(self.table, place)


@jitable
def _times_series(table: RateTable, place: Place, move: Move, step: tuple[float, int]) -> Lanes:
    eta, degree = step
    factor = exp_series(eta * move.share, move.gains - move.base, degree)
    return load(table.flows.rates, place) * factor


def _multiply(table: RateTable) -> None:
    rise, fall = table.reach()
    table.set_rates(times_exponential, (table.eta[0], table.eta[0] * max(rise, fall)))


def _fold_exponential(table: RateTable) -> None:
    running_products.fold(table, _log_times_exponential, table.eta[0])


@jitable
def _log_times_exponential(table: RateTable, place: Place, move: Move, eta: float) -> Lanes:
    return log(load(table.flows.rates, place)) + eta * regret(move)


class Wealth(NamedTuple):
    """rate = the wealth that the move would have made. The weights must gain 1 each round."""

    table: RateTable
    excursion: running_products.Excursion
    fold: Call

    @classmethod
    def create(cls, table: RateTable) -> Self:
        table.eta[0] = 1.0
        return cls(table, np.zeros(1), LazyCall(partial(Call, _fold_wealth, table)))

    def update(self) -> None:
        rise, fall = self.table.reach()
        # |ln(1 + r)| is at most r above 0, and |r| / (1 − |r|) below.
        if running_products.within_range(self.excursion, max(rise, fall / max(1 - fall, 0.0))):
            self.table.set_rates(_times_growth, None)
            self.table.shrink[0] = 1 - fall
        else:
            invoke(self.fold)

    def log_rate(self, place: Place) -> Lanes:
        return running_products.log_rate(self.table, place)


@jitable
def _times_growth(table: RateTable, place: Place, move: Move, _: None) -> Lanes:
    return load(table.flows.rates, place) * growth(move)


def _fold_wealth(table: RateTable) -> None:
    running_products.fold(table, _log_times_growth, None)


@jitable
def _log_times_growth(table: RateTable, place: Place, move: Move, _: None) -> Lanes:
    return log(load(table.flows.rates, place)) + log(growth(move))


class Polynomial(NamedTuple):
    """rate = (regret)₊^(p − 1). With `of_wealth`, a round adds ln(1 + r) to the regret, not r."""

    table: RateTable
    p: int  # 0 for `degree` of the choices in use
    of_wealth: bool

    @classmethod
    def create(cls, table: RateTable, p: int, of_wealth: bool = False) -> Self:
        table.remember_regrets()
        return cls(table, p, of_wealth)

    def update(self) -> None:
        top = self.table.accumulate(_regret_of_either_kind, self.of_wealth)
        p = self.p if self.p else degree(self.table.size[0])
        self.table.set_rates(_power, (1 / max(top, 1e-300), p - 1))


@jitable
def degree(n: int) -> int:
    """⌈4 ln n⌉, the p that makes the bound over the pairs of n choices least."""
    return max(math.ceil(4 * math.log(n)), 2)


@jitable
def _regret_of_either_kind(_table: RateTable, _place: Place, move: Move, of_wealth: bool) -> Lanes:
    r = regret(move)
    if not of_wealth:
        return r
    # The potential has no scale, so a regret of exactly 0 must not pick up the rounding of 1 + r.
    factor = if_above(r, -0.5, 1 + r, growth(move))
    return log(factor) + if_above(r, -0.5, (r - (factor - 1)) / factor, 0.0)


@jitable
def _power(table: RateTable, place: Place, _move: Move, shape: tuple[float, int]) -> Lanes:
    to_one, exponent = shape
    return power(maximum(load(table.memory, place) * to_one, 0.0), exponent)


Potential: TypeAlias = Exponential | Wealth | Adaptive | Polynomial
