"""Rules that hold whatever has done best so far."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from sansregret.arrays import Floats
from sansregret.compiled import Call, invoke, lanes
from sansregret.engine import Period
from sansregret.numerics.log_optimal import LogOptimal
from sansregret.numerics.selection import smallest_but
from sansregret.numerics.vectors import TIE, add_up, copy, extremes, scale
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.history import Recent, empty_history, with_room


class _Following(NamedTuple):
    weights: Floats
    solver: LogOptimal
    solve: Call

    def reserve(self, periods: int) -> Self:
        solver = with_room(self.solver, periods)
        return self._replace(solver=solver, solve=Call(solver.solve))

    def update(self, period: Period) -> None:
        solver = self.solver
        low, high = extremes(period.relatives, solver.n)
        if high - low > TIE:  # otherwise the period says nothing, and the best weights stand
            copy(period.relatives, solver.table[solver.n_rows[0]], solver.n)
            solver.n_rows[0] += 1
            invoke(self.solve)
            copy(solver.weights, self.weights, solver.n)


class FTL(BuiltIn):
    """Follow the leader: the best constant weights over all the periods so far."""

    name = "ftl"
    cost = "N t"
    paper = "Gaivoronski and Stella (2000)"

    def state(self, n_assets: int) -> _Following:
        solver = empty_history(n_assets)
        return _Following(lanes.filled(n_assets, 1 / n_assets), solver, Call(solver.solve))


class _Richest(NamedTuple):
    weights: Floats
    top: int
    every: int
    window: int  # 0 for all of history
    recent: Recent  # log relatives
    scores: Floats
    scratch: Floats

    def update(self, period: Period) -> None:
        n, recent = len(period.relatives), self.recent
        latest = recent.rows[recent.advance()]
        for i in range(n):
            # A wipe-out is a huge loss but not an infinite one, so that scores can be compared.
            latest[i] = math.log(max(period.relatives[i], 1e-300))
            self.scores[i] += latest[i]
        if recent.seen[0] % self.every:
            return
        if self.window:
            for i in range(n):
                self.scores[i] = 0.0
            for row in recent.rows:
                for i in range(n):
                    self.scores[i] += row[i]
        copy(self.scores, self.scratch, n)
        cut, best = smallest_but(self.scratch[:n], n - self.top), extremes(self.scores, n)[1]
        for i in range(n):
            self.weights[i] = (
                math.exp(self.scores[i] - best) if self.scores[i] >= cut - TIE else 0.0
            )
        scale(self.weights, 1 / add_up(self.weights, n), self.weights, n)


@dataclass(frozen=True)
class BestSoFar(BuiltIn):
    """Everything in the asset that has grown most so far. Ties share evenly.

    `top` holds that many, in proportion to their growth. `window` looks only that far back, and
    `every` chooses again only each so many periods.
    """

    name = "best-so-far"

    top: int = parameter(1, 1, whole=True)
    window: int | None = parameter(None, 1, 1e6, whole=True)
    every: int = parameter(1, 1, whole=True)

    def state(self, n_assets: int) -> _Richest:
        weights, recent = (
            lanes.filled(n_assets, 1 / n_assets),
            Recent.create(self.window or 1, n_assets),
        )
        settings = min(self.top, n_assets), self.every, self.window or 0
        return _Richest(weights, *settings, recent, *lanes.zeros(2, n_assets))


class _Counting(NamedTuple):
    weights: Floats
    wins: Floats

    def update(self, period: Period) -> None:
        n, best = len(period.relatives), 0
        _, high = extremes(period.relatives, n)
        while period.relatives[best] < high - TIE:
            best += 1
        self.wins[best] += 1
        scale(self.wins, 1 / add_up(self.wins, n), self.weights, n)


@dataclass(frozen=True)
class M0(BuiltIn):
    """Weights ∝ `beta` + the number of periods that the asset won. Ties go to the first."""

    name = "m0"
    paper = "Borodin, El-Yaniv and Gogan (2000)"

    beta: float = parameter(0.5)

    def state(self, n_assets: int) -> _Counting:
        return _Counting(lanes.filled(n_assets, 1 / n_assets), lanes.filled(n_assets, self.beta))
