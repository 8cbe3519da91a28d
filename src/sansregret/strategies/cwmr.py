"""Confidence weighted mean reversion."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sansregret.compiled import jitable
from sansregret.engine import Period
from sansregret.marks import FromMean, Weights
from sansregret.numerics.simplex import project
from sansregret.numerics.vectors import TIE, add_up, dot, extremes, filled, scale, uniform
from sansregret.parameters import choice, parameter
from sansregret.strategies.base import BuiltIn


class _Confidence(NamedTuple):
    weights: Weights
    variances: FromMean
    phi: float
    epsilon: float
    by_deviation: bool

    def update(self, period: Period) -> None:
        n, x, variances, phi = len(period.assets), period.relatives, self.variances, self.phi
        low, high = extremes(x, n)
        if high - low <= TIE:
            return
        mean = dot(variances, x, n) / add_up(variances, n)
        v = u = 0.0
        for i in range(n):
            v += variances[i] * x[i] * x[i]
            u += variances[i] * (x[i] - mean) * (x[i] - mean)
        e = self.epsilon - dot(self.weights, x, n)
        if self.by_deviation:
            risk = phi * phi * v
            step = _larger_root(u * (u + risk), e * (2 * u + risk), e * e - risk)
            push = step * phi * v
            certainty = step * phi * (push + math.sqrt(push * push + 4 * v)) / (2 * v)
        else:
            step = _larger_root(2 * phi * v * u, u + 2 * phi * v * e, e - phi * v)
            certainty = 2 * step * phi
        for i in range(n):
            self.weights[i] -= step * variances[i] * (x[i] - mean)
            shrunk = variances[i] / (1 + min(certainty, 1e200) * x[i] ** 2 * variances[i])
            variances[i] = max(shrunk, 1e-250)  # one that wild markets crushed must still count
        project(self.weights, n)
        scale(variances, 1 / (n * add_up(variances, n)), variances, n)


@jitable
def _larger_root(a: float, b: float, c: float) -> float:
    """Of a λ² + b λ + c for a ≥ 0, without cancellation. 0 if it is negative or there is none."""
    radical = math.sqrt(b * b - 4 * a * c)
    root = (radical - b) / (2 * a) if b < 0 else -2 * c / (b + radical)
    return root if 0 < root < 1e280 else 0.0


@dataclass(frozen=True)
class CWMR(BuiltIn):
    """Confidence weighted mean reversion: PAMR that moves the weights it is least sure of.

    It projects b − λ s (x − m), where s are the weights' variances, m is the mean of x weighted by
    s, and λ is the least step that meets the constraint. As in OLPS, the variances are diagonal,
    start at 1/N², and are rescaled to sum to 1/N.

    Args:
        form: "var" or "stdev", the paper's two forms of the constraint.
        phi: The confidence with which the last period should have returned at most `epsilon`.
        epsilon: That return.

    Examples:
        >>> round(sr.backtest(sr.CWMR(), sr.load_dataset("msci")).final_wealth, 2)
        17.27
    """

    name = "cwmr"
    paper = "Li, Hoi, Zhao and Gopalkrishnan (2011)"

    form: str = choice("var", "stdev")
    phi: float = parameter(2.0, above=True)
    epsilon: float = parameter(0.5)

    def state(self, n_assets: int) -> _Confidence:
        weights, variances = uniform(n_assets), filled(n_assets, n_assets**-2)
        return _Confidence(weights, variances, self.phi, self.epsilon, self.form == "stdev")
