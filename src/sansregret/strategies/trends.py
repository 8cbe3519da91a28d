"""Lai and his co-authors' rules, which step towards a forecast made from recent prices.

Their conventions are those of the authors' code. Each forecasts the last relatives while
t ≤ `window`, and steps from its last target. Ours is that a wipe-out reads as no move.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import jitable
from sansregret.engine import Period
from sansregret.marks import Kept, Weights
from sansregret.numerics.directions import direction_of, step_along
from sansregret.numerics.logarithms import logarithms
from sansregret.numerics.simplex import project
from sansregret.numerics.sparse_passes import SparsePasses
from sansregret.numerics.vectors import (
    TIE,
    add_multiple,
    add_up,
    copy,
    dot,
    fill,
    scale,
    uniform,
    whole_lanes,
    zeros,
)
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.forecasts import MAX_WINDOW, ExponentialAverage, PriceWindow, Reweighted


@jitable
def _track(weights: Floats, forecast: Floats, epsilon: float, n: int) -> None:
    """A step of length ε towards the forecast, unless that is the same for every asset."""
    direction = direction_of(forecast, n)
    if direction.squares > 0:
        step_along(weights, direction, epsilon / math.sqrt(direction.squares), n)


class _PeakTracking(NamedTuple):
    weights: Weights
    prices: PriceWindow
    epsilon: float

    def update(self, period: Period) -> None:
        self.prices.update(period)
        _track(self.weights, self.prices.peak, self.epsilon, len(period.assets))


@dataclass(frozen=True)
class PPT(BuiltIn):
    """Peak price tracking: prices are expected back at their recent peak.

    It projects b + ε (f − f̄) / ‖f − f̄‖ on the simplex, where f is the highest of the last `window`
    prices over the last. As in the authors' code, f is the last relatives while t ≤ `window`. It
    holds when every asset is at its peak, where their code lets rounding take a step. A wipe-out
    reads as no move.

    Args:
        epsilon: ε, the length of the step.
        window: How many prices to take the peak of.

    Examples:
        >>> round(sr.backtest(sr.PPT(), sr.load_dataset("djia")).final_wealth, 4)
        3.08
    """

    name = "ppt"
    cost = "N w"
    paper = "Lai, Dai, Ren and Huang (2018)"

    epsilon: float = parameter(100.0)
    window: int = parameter(5, 2, MAX_WINDOW, whole=True)

    def state(self, n_assets: int) -> _PeakTracking:
        prices = PriceWindow.create(n_assets, self.window)
        return _PeakTracking(uniform(n_assets), prices, self.epsilon)


class _Sparse(NamedTuple):
    weights: Weights
    prices: PriceWindow
    scores: Floats
    passes: SparsePasses
    zeta: float

    def update(self, period: Period) -> None:
        n, scores = len(period.assets), self.scores
        self.prices.update(period)
        logarithms(self.prices.peak, scores, n)
        for i in range(n):
            scores[i] = 1 + 1.1 * scores[i]
        self.passes.run(scores, self.weights, n)
        scale(self.weights, self.zeta, self.weights, n)
        project(self.weights, n)


@dataclass(frozen=True)
class SSPO(BuiltIn):
    """Short-term sparse portfolio optimisation: PPT's forecast, with a penalty that picks few.

    With PPT's forecast f, it seeks the v that sums to 1 and maximises v · (1 + 1.1 ln f) − λ‖v‖₁,
    and projects ζ v on the simplex. The search is the authors' own, and is part of the rule: it
    starts from the last target, and stops once Σ v is within 0.0001 of 1, or after 10,000 passes.
    A wipe-out reads as no move.

    Args:
        penalty: λ.
        gamma: γ, by which each pass shrinks v towards 0.
        eta: η, the rate at which the passes pull Σ v to 1.
        zeta: ζ.
        window: As in PPT.

    Examples:
        >>> round(sr.backtest(sr.SSPO(), sr.load_dataset("djia")).final_wealth, 4)
        3.6771
    """

    name = "sspo"
    cost = "N × about 1,000 passes"
    paper = "Lai, Yang, Fang and Wu (2018)"

    penalty: float = parameter(0.5, 1e-12)
    gamma: float = parameter(0.01, 1e-12)
    eta: float = parameter(0.005, above=True)
    zeta: float = parameter(500.0, above=True)
    window: int = parameter(5, 2, MAX_WINDOW, whole=True)

    def state(self, n_assets: int) -> _Sparse:
        n = n_assets
        passes = SparsePasses(self.penalty / self.gamma, self.gamma, self.eta, zeros(n))
        return _Sparse(uniform(n), PriceWindow.create(n, self.window), zeros(n), passes, self.zeta)


class _ReweightedTracking(NamedTuple):
    weights: Weights
    forecaster: Reweighted
    prices: PriceWindow
    tilted: Floats  # m (f − f̄)
    epsilon: float

    def update(self, period: Period) -> None:
        self.forecaster.update(period)
        self.prices.update(period)
        n, forecast = len(period.assets), self.forecaster.forecast
        squares = direction_of(forecast, n).squares
        shortfall = self.epsilon - dot(self.weights, forecast, n)
        if squares > 0 and shortfall > 0:
            mean = add_up(forecast, n) / n
            for i in range(n):
                self.tilted[i] = self.prices.forecast[i] * (forecast[i] - mean)
            step_along(self.weights, direction_of(self.tilted, n), shortfall / squares, n)


@dataclass(frozen=True)
class RPRT(BuiltIn):
    """Reweighted price relative tracking: OLMAR with a rate of averaging for each asset.

    The forecast is f ← k + (1 − k) f / x, from 1, with k = θx / (θx + f). It projects
    b + τ m (f − f̄) on the simplex, where τ is OLMAR's, and m is the mean of the last `window`
    prices over the last. As in the authors' code, m is the last relatives while t ≤ `window`.
    A wipe-out reads as no move.

    Args:
        epsilon: ε, the return that the forecast should promise.
        theta: θ.
        window: How many prices m averages.

    Examples:
        >>> round(sr.backtest(sr.RPRT(), sr.load_dataset("djia")).final_wealth, 4)
        1.8788
    """

    name = "rprt"
    cost = "N w"
    paper = SSPO.paper

    epsilon: float = parameter(50.0)
    theta: float = parameter(0.8, above=True)
    window: int = parameter(5, 2, MAX_WINDOW, whole=True)

    def state(self, n_assets: int) -> _ReweightedTracking:
        n = n_assets
        forecasts = Reweighted.create(n, self.theta), PriceWindow.create(n, self.window)
        return _ReweightedTracking(uniform(n), *forecasts, zeros(n), self.epsilon)


class _Composite(NamedTuple):
    weights: Weights
    average: ExponentialAverage
    prices: PriceWindow
    proposals: Weights  # a row for each forecast: its projection on the simplex
    returns: Kept  # [forecast, period]: a ring of what each proposal returned
    blend: Floats
    variance: float
    epsilon: float

    def update(self, period: Period) -> None:
        self.average.update(period)
        self.prices.update(period)
        n, proposals, leader = len(period.assets), self.proposals, self._leader(period)
        forecasts = self.average.forecast, self.prices.forecast, self.prices.peak
        for k, forecast in enumerate(forecasts):
            copy(forecast, proposals[k], whole_lanes(n))
            project(proposals[k], n)
        fill(self.blend, 0.0)
        for k, forecast in enumerate(forecasts):
            distance = 0.0
            for i in range(n):
                distance += (proposals[k, i] - proposals[leader, i]) ** 2
            add_multiple(forecast, math.exp(-distance / (2 * self.variance)), self.blend, n)
        _track(self.weights, self.blend, self.epsilon, n)

    def _leader(self, period: Period) -> int:
        """Record what the proposals returned, and find the one whose worst return is best."""
        leader, best = 0, -math.inf
        for k, returns in enumerate(self.returns):
            latest = dot(self.proposals[k], period.relatives, len(period.assets))
            worst = returns[self.prices.inverses.place(0)] = latest
            for earlier in returns[: self.prices.inverses.seen[0]]:
                worst = min(worst, earlier)
            if worst > best + TIE:
                leader, best = k, worst
        return leader


@dataclass(frozen=True)
class AICTR(BuiltIn):
    """Adaptive input and composite trend representation: PPT's step on a blend of three forecasts.

    They are the exponential mean, the mean and the peak of recent prices, over the last price.
    Each proposes its projection z on the simplex. The leader is the one whose worst return in the
    last `window` periods was best, and the blend weighs each by exp(−‖z − z_leader‖² / 2σ²). As in
    the authors' code, ties go to the first, and the mean and the peak are the last relatives while
    t ≤ `window`. It holds if the blend is the same for every asset. A wipe-out reads as no move.

    Args:
        epsilon: ε, the length of the step.
        window: How many prices the mean and the peak take, and how many returns count.
        alpha: The exponential mean is f ← α + (1 − α) f / x.
        variance: σ².

    Examples:
        >>> round(sr.backtest(sr.AICTR(), sr.load_dataset("djia")).final_wealth, 4)
        4.1734
    """

    name = "aictr"
    cost = "N w"
    paper = PPT.paper

    epsilon: float = parameter(1000.0)
    window: int = parameter(5, 2, MAX_WINDOW, whole=True)
    alpha: float = parameter(0.5, 0, 1)
    variance: float = parameter(0.0025, above=True)

    def state(self, n_assets: int) -> _Composite:
        proposals = zeros(3, n_assets)
        proposals[:] = uniform(n_assets)
        return _Composite(
            weights=uniform(n_assets),
            average=ExponentialAverage.create(n_assets, self.alpha),
            prices=PriceWindow.create(n_assets, self.window),
            proposals=proposals,
            returns=np.zeros((3, self.window)),
            blend=zeros(n_assets),
            variance=self.variance,
            epsilon=self.epsilon,
        )
