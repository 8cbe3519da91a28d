"""Confidence weighted mean reversion."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sansregret.arrays import Floats
from sansregret.compiled import jitable, lanes
from sansregret.compiled.lanes import LANES, load, splat, store, total
from sansregret.engine import Period
from sansregret.numerics.simplex import project
from sansregret.numerics.vectors import TIE, add_up, dot, extremes, scale
from sansregret.parameters import choice, parameter
from sansregret.strategies.base import BuiltIn


class _Confidence(NamedTuple):
    weights: Floats
    variances: Floats
    phi: float
    epsilon: float
    by_deviation: bool

    def update(self, period: Period) -> None:
        n, x, variances, phi = len(period.relatives), period.relatives, self.variances, self.phi
        low, high = extremes(x, n)
        if high - low <= TIE:
            return
        mean = dot(variances, x, n) / add_up(variances, n)
        squares = deviations = splat(0.0)
        for j in range(0, n, LANES):
            s, moves = load(variances, j), load(x, j)
            squares += s * moves * moves
            deviations += s * (moves - mean) * (moves - mean)
        v, u, e = total(squares), total(deviations), self.epsilon - dot(self.weights, x, n)
        if self.by_deviation:
            risk = phi * phi * v
            step = _larger_root(u * (u + risk), e * (2 * u + risk), e * e - risk)
            push = step * phi * v
            certainty = step * phi * (push + math.sqrt(push * push + 4 * v)) / (2 * v)
        else:
            step = _larger_root(2 * phi * v * u, u + 2 * phi * v * e, e - phi * v)
            certainty = 2 * step * phi
        for j in range(0, n, LANES):
            store(
                self.weights,
                j,
                load(self.weights, j) - step * load(variances, j) * (load(x, j) - mean),
            )
        project(self.weights, n)
        for i in range(n):  # the floor lets a variance that wild markets crushed still count
            variances[i] = max(
                variances[i] / (1 + min(certainty, 1e200) * x[i] ** 2 * variances[i]), 1e-250
            )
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

    `form` is "var" or "stdev", the paper's two constraints, at confidence `phi`. As in OLPS, the
    variances are diagonal, start at 1/N², and are rescaled to sum to 1/N.
    """

    name = "cwmr"
    paper = "Li, Hoi, Zhao and Gopalkrishnan (2011)"

    form: str = choice("var", "stdev")
    phi: float = parameter(2.0, above=True)
    epsilon: float = parameter(0.5)

    def state(self, n_assets: int) -> _Confidence:
        weights, variances = (
            lanes.filled(n_assets, 1 / n_assets),
            lanes.filled(n_assets, n_assets**-2),
        )
        return _Confidence(weights, variances, self.phi, self.epsilon, self.form == "stdev")
