"""The table of regrets and rates that every learner keeps, and the one pass over it."""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

from sansregret.arrays import Floats
from sansregret.compiled import jitable
from sansregret.compiled.entries import WIDE_REGISTERS
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    Place,
    largest,
    load,
    maximum,
    pick,
    prefetch,
    splat,
    store,
    total,
)
from sansregret.marks import Kept, Known, Size
from sansregret.numerics.elementary import exp_within
from sansregret.numerics.stationary import Flows
from sansregret.numerics.vectors import extremes, fill

_ROWS = 4 if WIDE_REGISTERS else 2  # whose sums fit the registers together


class Move(NamedTuple):
    """This round's move of `share` of the weight, from a choice that gained `base`, to others."""

    gains: Lanes
    share: Lanes
    base: Lanes
    rest: Lanes  # what the weight that stays has gained


@jitable
def regret(move: Move) -> Lanes:
    return move.share * (move.gains - move.base)


@jitable
def growth(move: Move) -> Lanes:
    """1 + regret when the weights gained 1, in a form that does not cancel on extreme rounds."""
    return move.rest + move.share * move.gains


@jitable
def times_exponential(
    table: "RateTable", place: Place, move: Move, step: tuple[float, float]
) -> Lanes:
    """A rate times exp(η · regret), given η and a bound on that exponent."""
    eta, reach = step
    return load(table.flows.rates, place) * exp_within(eta * regret(move), reach)


Entry: TypeAlias = Callable[["RateTable", Place, Move, Any], Lanes]


class _Row(NamedTuple):
    i: int
    guess: Lanes
    move: Move


class _Known(NamedTuple):
    """A newcomer's rates are the means of the others', and it has no regret so far."""

    pair_rates: Annotated[Floats | None, Known((0, 1), "mean", diagonal=0.0)]
    pair_memory: Annotated[Floats | None, Known((0, 1), diagonal=-math.inf, blank=-math.inf)]
    single_rates: Annotated[Floats | None, Known((0,), "mean")]
    single_memory: Annotated[Floats | None, Known((0,), blank=-math.inf)]


class RateTable(NamedTuple):
    """Row i, column j stands for "I should have moved `shares[i]` of my weight to j".

    The internal construction has a row for each choice. The external one has only the *common*
    row, which moves all the weight. Entries that stand for nothing have rate 0 and regret −∞.
    """

    size: Size
    over_pairs: bool
    common: int  # where the common row is, or −1
    gains: Floats
    shares: Floats
    bases: Floats
    rests: Floats
    flows: Flows
    memory: Floats  # a number for each entry, which belongs to the potential
    eta: Kept  # [0]: how much a unit of regret raises the logarithm of a rate
    shrink: Floats  # [0]: no rate fell below this share of itself in the last round

    def known_views(self) -> _Known:
        tables = self.flows.rates, self.memory
        pairs = (table[: table.shape[1]] if self.over_pairs else None for table in tables)
        singles = (table[self.common] if self.common >= 0 else None for table in tables)
        return _Known(*pairs, *singles)

    def remember_regrets(self) -> None:
        """Let the memory hold each entry's regret."""
        self.memory[self.flows.rates == 0] = -math.inf

    def n_rows(self) -> int:
        return int(self.size[0] * self.over_pairs + (self.common >= 0))

    def row(self, k: int) -> int:
        """Where the k-th row in use is."""
        return k if k < self.size[0] * self.over_pairs else self.common

    def height(self) -> int:
        """Every row in use is above this one."""
        return self.row(self.n_rows() - 1) + 1

    def move(self, place: Place) -> Move:
        i, j = place
        return Move(
            load(self.gains, j), pick(self.shares, i), pick(self.bases, i), pick(self.rests, i)
        )

    def reach(self) -> tuple[float, float]:
        """How far above and below 0 this round's regrets go."""
        low, high = extremes(self.gains, self.size[0])
        rise = fall = splat(0.0)
        for i in range(0, self.height(), LANES):
            shares, bases = load(self.shares, i), load(self.bases, i)
            rise = maximum(rise, shares * (high - bases))
            fall = maximum(fall, shares * (bases - low))
        return largest(rise), largest(fall)

    def set_rates(self, entry: Entry, setting: Any) -> None:
        """Set every rate to `entry(...)`, and take the sums that the fixed point needs."""
        _, _, inflow, outflow = self.flows
        n, n_rows = self.size[0], self.n_rows()
        leftover = n_rows % _ROWS
        fill(inflow, 0.0)
        # Rows that go together share a column's loads, and keep several streams from memory going.
        for k in range(0, n_rows - leftover, _ROWS):
            a, b = self._row(k), self._row(k + 1)
            c, d = self._row(k + _ROWS - 2), self._row(k + _ROWS - 1)  # idle if _ROWS is 2
            from_a = from_b = from_c = from_d = splat(0.0)
            for j in range(0, n, LANES):
                gains = load(self.gains, j)
                p = self._set(entry, setting, a, j, gains)
                q = self._set(entry, setting, b, j, gains)
                arriving = load(inflow, j) + a.guess * p + b.guess * q
                from_a, from_b = from_a + p, from_b + q
                if _ROWS == 4:
                    r = self._set(entry, setting, c, j, gains)
                    s = self._set(entry, setting, d, j, gains)
                    arriving = arriving + c.guess * r + d.guess * s
                    from_c, from_d = from_c + r, from_d + s
                store(inflow, j, arriving)
            outflow[a.i], outflow[b.i] = total(from_a), total(from_b)
            if _ROWS == 4:
                outflow[c.i], outflow[d.i] = total(from_c), total(from_d)
        for k in range(n_rows - leftover, n_rows):
            a, from_a = self._row(k), splat(0.0)
            for j in range(0, n, LANES):
                p = self._set(entry, setting, a, j, load(self.gains, j))
                store(inflow, j, load(inflow, j) + a.guess * p)
                from_a += p
            outflow[a.i] = total(from_a)

    def accumulate(self, entry: Entry, setting: Any) -> float:
        """Add `entry(...)` to the memory, and return the largest result."""
        top = splat(-math.inf)
        for k in range(self.n_rows()):
            i = self.row(k)
            for j in range(0, self.size[0], LANES):
                place = i, j
                sums = load(self.memory, place) + entry(self, place, self.move(place), setting)
                store(self.memory, place, sums)
                top = maximum(top, sums)
        return float(largest(top))

    def _row(self, k: int) -> _Row:
        i = self.row(k)
        return _Row(i, pick(self.flows.guess, i), self.move((i, 0)))

    def _set(self, entry: Entry, setting: Any, row: _Row, j: int, gains: Lanes) -> Lanes:
        _, share, base, rest = row.move
        prefetch(self.flows.rates, (row.i, j + 16 * LANES))
        rate = entry(self, (row.i, j), Move(gains, share, base, rest), setting)
        store(self.flows.rates, (row.i, j), rate)
        return rate
