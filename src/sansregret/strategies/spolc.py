"""Loss control: the weights whose worst recent period was best, less a penalty for risk."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.engine import Period
from sansregret.marks import Counter, Known, Weights
from sansregret.numerics.simplex import project
from sansregret.numerics.twins import share_among_twins
from sansregret.numerics.vectors import (
    TIE,
    add_multiple,
    copy,
    extremes,
    fill,
    normalise,
    scale,
    uniform,
    whole_lanes,
    zeros,
)
from sansregret.numerics.worst_row import WorstRow, top_component
from sansregret.parameters import parameter
from sansregret.strategies.base import RUINED, BuiltIn
from sansregret.strategies.history import STAND_IN_DISCOUNT


class _LossControl(NamedTuple):
    weights: Weights
    recent: Annotated[Floats, Known((1,), "mean", discount=STAND_IN_DISCOUNT)]  # a ring
    seen: Counter
    gamma: float
    table: Floats  # `recent` over its largest entry, which changes no answer
    rows: Integers  # all of them
    means: Floats
    gram: Floats
    square: Floats
    exposures: Floats
    solver: WorstRow

    def update(self, period: Period) -> None:
        n, latest = len(period.assets), self.recent[self.seen[0] % len(self.recent)]
        self.seen[0] += 1
        for i in range(n):
            latest[i] = period.relatives[i] * (1 if period.observed[i] else 1 - STAND_IN_DISCOUNT)
        if self.seen[0] <= len(self.recent):
            copy(period.relatives, self.weights, whole_lanes(n))
            project(self.weights, n)
            return
        top = RUINED
        for row in self.recent:
            top = max(top, extremes(row, n)[1])
        for k, row in enumerate(self.recent):
            scale(row, 1 / top, self.table[k], n)
        deviation = self._deviation(n)
        if deviation > TIE:
            top_component(self.table, self.gram, self.square, self.exposures, n)
            self.solver.solve(self.table, self.exposures, self.gamma / deviation, self.weights, n)
            share_among_twins(self.weights, self.table, self.rows, n)
            normalise(self.weights, n)

    def _deviation(self, n: int) -> float:
        """s, the root of the assets' mean sample variance."""
        window, squares = len(self.table), 0.0
        fill(self.means, 0.0)
        for row in self.table:
            add_multiple(row, 1 / window, self.means, n)
        for row in self.table:
            for i in range(n):
                squares += (row[i] - self.means[i]) ** 2
        return math.sqrt(squares / ((window - 1) * n))


@dataclass(frozen=True)
class SPOLC(BuiltIn):
    """Loss control with a rank-one covariance: the best worst recent return, less a risk penalty.

    It maximises min_k (X b)_k − (γ σ² / s) (u · b)² over the simplex. X holds the last `window`
    relatives, σ is its largest singular value, u the matching right singular vector, and s² the
    assets' mean sample variance. As in the authors' code, X is not centred, and it holds the
    projection of the last relatives while t ≤ `window`. Our choices are to hold if s is 0, to
    share evenly among assets with the same column of X, and to take a wipe-out as it comes.

    Args:
        gamma: γ.
        window: How many relatives X has.

    Examples:
        >>> round(sr.backtest(sr.SPOLC(), sr.load_dataset("djia")).final_wealth, 4)
        3.0097
    """

    name = "spolc"
    cost = "N w²"
    paper = "Lai, Tan, Wu and Fang (2020)"

    gamma: float = parameter(0.025)
    window: int = parameter(5, 2, 250, whole=True)

    def state(self, n_assets: int) -> _LossControl:
        n, window = n_assets, self.window
        return _LossControl(
            weights=uniform(n),
            recent=zeros(window, n),
            seen=np.zeros(1, np.int64),
            gamma=self.gamma,
            table=zeros(window, n),
            rows=np.arange(window),
            means=zeros(n),
            gram=zeros(window, window),
            square=zeros(window, window),
            exposures=zeros(n),
            solver=WorstRow.create(window, n),
        )
