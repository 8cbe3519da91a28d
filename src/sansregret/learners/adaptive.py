"""The exponential potential at AdaHedge's rate."""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, invoke, jitable
from sansregret.compiled.lanes import LANES, Lanes, Place, if_above, load, splat, store, total
from sansregret.learners.rate_table import Move, RateTable, regret, times_exponential
from sansregret.marks import Kept
from sansregret.numerics.elementary import exp
from sansregret.numerics.vectors import add_up

MILD = 20.0  # in a mild round, the logarithm of no rate moves by more


class Adaptive(NamedTuple):
    """rate = exp(η · regret), with AdaHedge's η = ln(count) / D. The regret is at most 2D.

    D sums each round's *mixability gap*, (1/η) ln Σ q exp(η r), over normalised rates q and the
    round's regrets r. That is the rise of a soft maximum of the regrets.
    """

    table: RateTable
    mixability_gap: Kept  # [0]: D
    level: Kept  # [0]: the soft maximum of the regrets at the present η
    play_any_round: Call

    @classmethod
    def create(cls, table: RateTable) -> Self:
        table.remember_regrets()
        parts = table, np.zeros(1), np.zeros(1)
        return cls(*parts, Call(_play_any_round, *parts))

    def update(self) -> None:
        """A mild round can take its gap from the rates as they are."""
        table, eta = self.table, self.table.eta[0]
        rise, fall = table.reach()
        reach, before, after = eta * max(rise, fall), splat(0.0), splat(0.0)
        is_mild = self.mixability_gap[0] > 0 and reach < MILD
        for k in range(table.n_rows() if is_mild else 0):
            i = table.row(k)
            _, share, base, rest = table.move((i, 0))
            for j in range(0, table.size[0], LANES):
                move = Move(load(table.gains, j), share, base, rest)
                before += load(table.flows.rates, (i, j))
                after += times_exponential(table, (i, j), move, (eta, reach))
        if not total(before) > 1e-100:  # not mild, or a leader has left the others underflowed
            invoke(self.play_any_round)
            return
        gap = math.log(total(after) / total(before)) / eta
        self.mixability_gap[0] += max(gap, 0.0)
        self.level[0] += gap
        shape = _tune(table, self.mixability_gap[0]), self.level[0]
        table.set_rates(_add_and_exponentiate, shape)
        _relevel(table, self.level)

    def log_rate(self, place: Place) -> Lanes:
        regrets = load(self.table.memory, place)
        return if_above(regrets, -math.inf, self.table.eta[0] * (regrets - self.level[0]), regrets)


def _play_any_round(table: RateTable, mixability_gap: Floats, level: Floats) -> None:
    """It works from the regrets, so that no rate that underflowed can hide a term."""
    eta = table.eta[0]
    top = risen = table.accumulate(_regret, None)
    if mixability_gap[0] > 0:
        mass = splat(0.0)
        for k in range(table.n_rows()):
            for j in range(0, table.size[0], LANES):
                mass += exp(eta * (load(table.memory, (table.row(k), j)) - top))
        risen += math.log(total(mass)) / eta
    mixability_gap[0] += max(risen - level[0], 0.0)
    level[0] = top
    table.set_rates(_exponential, (_tune(table, mixability_gap[0]), top))
    if mixability_gap[0] > 0:
        _relevel(table, level)


@jitable
def _tune(table: RateTable, mixability_gap: float) -> float:
    if mixability_gap > 0:
        count = table.size[0] * (table.n_rows() - table.over_pairs)
        table.eta[0] = min(math.log(max(count, 2)) / mixability_gap, 1e300)
    return float(table.eta[0])


@jitable
def _relevel(table: RateTable, level: Floats) -> None:
    """From the regret that has the rate 1 to the soft maximum."""
    level[0] += math.log(add_up(table.flows.outflow, table.height())) / table.eta[0]


@jitable
def _regret(_table: RateTable, _place: Place, move: Move, _: None) -> Lanes:
    return regret(move)


@jitable
def _exponential(table: RateTable, place: Place, _move: Move, shape: tuple[float, float]) -> Lanes:
    eta, top = shape
    return exp(eta * (load(table.memory, place) - top))


@jitable
def _add_and_exponentiate(
    table: RateTable, place: Place, move: Move, shape: tuple[float, float]
) -> Lanes:
    store(table.memory, place, load(table.memory, place) + regret(move))
    return _exponential(table, place, move, shape)
