"""Rules that hold whatever has done best so far."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from sansregret.engine import Period
from sansregret.marks import FromMean, FromZero, Weights
from sansregret.numerics.selection import smallest_but
from sansregret.numerics.vectors import TIE, add_up, extremes, normalise, uniform, zeros
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.history import History, LastOptimum, Recent, first_optimum


class _Following(NamedTuple):
    weights: Weights
    past: History
    last_optimum: LastOptimum

    def reserve(self, periods: int) -> Self:
        return self._replace(past=History.create(self.past.solver.size[0], periods))

    def update(self, period: Period) -> None:
        low, high = extremes(period.relatives, len(period.assets))
        if high - low > TIE:  # otherwise the period says nothing, and the best weights stand
            self.past.append(period)
            self.past.optimise(self.past.length[0], self.last_optimum, self.weights)


class FTL(BuiltIn):
    """Follow the leader: the best constant weights over all the periods so far.

    b maximises Σ ln(b · x) over the past relatives x.

    Examples:
        >>> round(sr.backtest(sr.FTL(), sr.load_dataset("djia")).final_wealth, 3)
        0.36
    """

    name = "ftl"
    cost = "N t"
    paper = "Gaivoronski and Stella (2000)"

    def state(self, n_assets: int) -> _Following:
        return _Following(uniform(n_assets), History.create(n_assets, 0), first_optimum(n_assets))


class _Richest(NamedTuple):
    weights: Weights
    top: int
    every: int
    window: int  # 0 for all of history
    logs: Recent  # of the relatives
    scores: FromMean

    def update(self, period: Period) -> None:
        n, latest = len(period.assets), self.logs.recent[self.logs.advance()]
        for i in range(n):
            # A wipe-out is a huge loss but not an infinite one, so that scores can be compared.
            latest[i] = math.log(max(period.relatives[i], 1e-300))
            self.scores[i] += latest[i]
        if self.logs.seen[0] % self.every:
            return
        if self.window:
            for i in range(n):
                self.scores[i] = 0.0
            for row in self.logs.recent:
                for i in range(n):
                    self.scores[i] += row[i]
        _, best = extremes(self.scores, n)
        cut = best if self.top == 1 else smallest_but(self.scores[:n], max(n - self.top, 0))
        for i in range(n):
            chosen = self.scores[i] >= cut - TIE
            self.weights[i] = math.exp(self.scores[i] - best) if chosen else 0.0
        normalise(self.weights, n)


@dataclass(frozen=True)
class BestSoFar(BuiltIn):
    """Everything in the asset that has grown most so far. Ties share evenly.

    Args:
        top: Hold this many of the best, in proportion to their growth.
        window: Look only this many periods back.
        every: Choose again only each so many periods.

    Examples:
        >>> run = sr.backtest(sr.BestSoFar(top=3, window=60), sr.load_dataset("djia"))
        >>> int((run.next_weights > 0).sum())
        3
    """

    name = "best-so-far"

    top: int = parameter(1, 1, whole=True)
    window: int | None = parameter(None, 1, 1e6, whole=True)
    every: int = parameter(1, 1, whole=True)

    def state(self, n_assets: int) -> _Richest:
        settings = self.top, self.every, self.window or 0
        logs = Recent.create(self.window or 1, n_assets)
        return _Richest(uniform(n_assets), *settings, logs, zeros(n_assets))


class _Counting(NamedTuple):
    weights: Weights
    wins: FromZero
    beta: float

    def update(self, period: Period) -> None:
        n, best, unknown = len(period.assets), 0, False
        _, high = extremes(period.relatives, n)
        while period.relatives[best] < high - TIE:
            best += 1
        # If a stand-in is no worse than the best, nothing is known to have won.
        for i in range(n):
            unknown |= not period.observed[i]
        if unknown:
            for i in range(n):
                if not period.observed[i] and period.relatives[i] >= high - TIE:
                    return
        share = 1 / (n * self.beta + add_up(self.wins, n) + 1)
        for i in range(n):
            self.weights[i] = (self.beta + self.wins[i]) * share
        self.wins[best] += 1
        self.weights[best] += share


@dataclass(frozen=True)
class M0(BuiltIn):
    """Weights ∝ `beta` + the number of periods that the asset won. Ties go to the first.

    Args:
        beta: The wins that every asset starts with.

    Examples:
        >>> round(sr.backtest(sr.M0(), sr.load_dataset("nyse-o")).final_wealth, 2)
        113.5
    """

    name = "m0"
    paper = "Borodin, El-Yaniv and Gogan (2000)"

    beta: float = parameter(0.5)

    def state(self, n_assets: int) -> _Counting:
        return _Counting(uniform(n_assets), zeros(n_assets), self.beta)
