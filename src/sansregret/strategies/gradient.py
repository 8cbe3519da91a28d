"""Gradient steps on log wealth, in the Euclidean geometry and in that of the log barrier."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import jitable
from sansregret.engine import Bounds, Evidence, Period
from sansregret.errors import InputError
from sansregret.marks import Counter, Kept, Scratch, Weights
from sansregret.numerics.directions import direction_of, step_along
from sansregret.numerics.logarithms import logarithms
from sansregret.numerics.vectors import dot, normalise, uniform, zeros
from sansregret.parameters import parameter
from sansregret.strategies.base import RUINED, BuiltIn, find_gains


class _Descent(NamedTuple):
    weights: Weights
    travelled: Kept  # [0]: √Σ‖g − ḡ‖²

    def update(self, period: Period) -> None:
        n, travelled = len(period.assets), self.travelled
        # g is x / growth, but after a crash its squares could overflow.
        growth, moves = dot(self.weights, period.relatives, n), direction_of(period.relatives, n)
        if growth >= RUINED and moves.squares > 0:
            travelled[0] = math.hypot(travelled[0], math.sqrt(moves.squares) / growth)
            step_along(self.weights, moves, 1 / (growth * travelled[0]), n)


class OGD(BuiltIn):
    """On-line gradient descent: project b + η g on the simplex, at a rate that tunes itself.

    Here g = x / (b · x), and η = 1 / √Σ‖g − ḡ‖² over the periods so far: Zinkevich's step, at
    AdaGrad's rate. It can hold one asset alone. If that is wiped out, no bound applies.

    Examples:
        >>> regret = sr.backtest(sr.OGD(), sr.load_dataset("djia")).regret
        >>> regret.external < regret.external_bound
        True
    """

    name = "ogd"
    guarantee = "external ≤ 2 √Σ‖g − ḡ‖²"
    paper = "Zinkevich (2003)"

    def state(self, n_assets: int) -> _Descent:
        return _Descent(uniform(n_assets), np.zeros(1))

    def bounds(self, evidence: Evidence) -> Bounds:
        growths = np.einsum("ti,ti->t", evidence.weights, evidence.relatives)
        if growths.min() < RUINED:
            return Bounds()
        return Bounds(external=2 * float(evidence.state.travelled[0]))


class _LogDescent(NamedTuple):
    weights: Weights
    logs: Floats
    seen: Counter
    curvature: float

    def update(self, period: Period) -> None:
        n = len(period.assets)
        self.seen[0] += 1
        logarithms(period.relatives, self.logs, n)
        step_along(self.weights, direction_of(self.logs, n), 1 / (self.curvature * self.seen[0]), n)


@dataclass(frozen=True)
class CWOGD(BuiltIn):
    """Gradient descent over single assets: project b + ln x / (H t) on the simplex.

    This form was identified from the returns that FinOL stores, not from the paper. A wipe-out
    counts as a relative of 1e-250.

    Args:
        H: The larger it is, the smaller the steps.

    Examples:
        >>> round(sr.backtest(sr.CWOGD(), sr.load_dataset("djia")).final_wealth, 4)
        0.7537
    """

    name = "cw-ogd"
    paper = "Zhang and others (2021)"

    H: float = parameter(0.5, 1e-12)

    def state(self, n_assets: int) -> _LogDescent:
        return _LogDescent(uniform(n_assets), zeros(n_assets), np.zeros(1, np.int64), self.H)


class _Barrier(NamedTuple):
    weights: Weights
    gains: Scratch
    inverses: Floats
    eta: float
    horizon: int  # 0 for none

    def update(self, period: Period) -> None:
        n, weights, inverses = len(period.assets), self.weights, self.inverses
        if not find_gains(weights, period, self.gains):
            return
        eta = _best_rate(n, self.horizon) if self.horizon else self.eta
        for i in range(n):
            inverses[i] = 1 / weights[i] - eta * self.gains[i]
        # 1 / Σ b' is concave in λ, and at most 1 at 0, so Newton's steps rise to the root.
        shift, excess = 0.0, 1.0
        while excess > 1e-9:  # then one more step would leave only rounding, and so does rescaling
            whole = squares = 0.0
            for i in range(n):
                weight = 1 / (inverses[i] + shift)
                whole += weight
                squares += weight**2
            excess = whole - 1
            shift += excess * whole / squares
        for i in range(n):
            weights[i] = 1 / (inverses[i] + shift)
        normalise(weights, n)


@jitable
def _best_rate(n: int, horizon: int) -> float:
    odds = math.sqrt(2 * max(n - 1, 1) * math.log(horizon + 1) / horizon)
    return odds / (1 + odds)


@dataclass(frozen=True)
class LogBarrier(BuiltIn):
    """Mirror descent with the log barrier: 1/b ← 1/b − η g + λ, safe however far prices fall.

    Here g = x / (b · x), and λ makes the weights sum to 1. No weight ever reaches 0.

    The step is the paper's, but the rate and the bound are derived here. As Σ b g = 1, a period
    adds at most η / (2 − 2η) to the regret. The best constant weights, with the share 1/(n+1)
    spread evenly, lose at most 1, and lie within C = (N−1) ln(n+1) of the start in the barrier's
    divergence. So external regret is at most C/η + nη / (2 − 2η) + 1, on any market.

    Args:
        eta: η, below 1. The default is about the best for 5,000 periods of 30 assets.
        horizon: The number of periods, if it is known. Then η / (1 − η) = √(2C / horizon), which
            makes the bound √(2nC) + C + 1.

    Examples:
        >>> regret = sr.backtest(sr.LogBarrier(horizon=507), sr.load_dataset("djia")).regret
        >>> round(regret.external_bound)
        610
    """

    name = "log-barrier"
    guarantee = "external ≤ (N−1) ln(n+1) / η + nη / (2 − 2η) + 1, on any market"
    paper = "Tsai, Cheng and Li (2023)"

    eta: float = parameter(0.25, 0, 0.999, above=True)
    horizon: int | None = parameter(None, 1, whole=True)

    def state(self, n_assets: int) -> _Barrier:
        if self.horizon and self.eta != LogBarrier.eta:
            raise InputError("log-barrier takes an eta or a horizon, not both.")
        n = n_assets
        return _Barrier(uniform(n), zeros(n), zeros(n), self.eta, self.horizon or 0)

    def bounds(self, evidence: Evidence) -> Bounds:
        n_periods, n = evidence.relatives.shape
        eta = _best_rate(n, self.horizon) if self.horizon else self.eta
        distance = (n - 1) * math.log(n_periods + 1)
        return Bounds(external=distance / eta + n_periods * eta / (2 - 2 * eta) + 1)
