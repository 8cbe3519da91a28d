"""ML-Poly and BOA, which give each expert a rate of its own from its squared regrets.

Their gains must be the round's regrets themselves. Both are free of scale, so a regret of exactly
0, such as an absent expert's, would not survive the rounding of being computed again here.
"""

import math
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, lanes
from sansregret.compiled.lanes import (
    LANES,
    if_above,
    largest,
    load,
    maximum,
    positions,
    splat,
    square_root,
    store,
    total,
)
from sansregret.learners import Learner
from sansregret.numerics.elementary import exp
from sansregret.numerics.vectors import add_up

_TINY = 1e-300


class PolynomialRates(NamedTuple):
    """P_k ∝ (Σ r_k)₊ / (Σ r_k² + the largest r² so far), or uniform if all of those are 0."""

    n: int
    gains: Floats
    weights: Floats
    regrets: Floats
    squares: Floats
    peak: Floats  # [0]: the largest r²

    def update(self) -> None:
        n, weights, peaks = self.n, self.weights, splat(self.peak[0])
        for j in range(0, n, LANES):
            r = load(self.gains, j)
            store(self.regrets, j, load(self.regrets, j) + r)
            store(self.squares, j, load(self.squares, j) + r * r)
            peaks = maximum(peaks, r * r)
        self.peak[0] = peak = max(largest(peaks), _TINY)
        for j in range(0, n, LANES):
            store(weights, j, maximum(load(self.regrets, j), 0.0) / (load(self.squares, j) + peak))
        mass = add_up(weights, n)
        for j in range(0, n, LANES):
            uniform = if_above(n, positions(j), 1 / n, 0.0)
            store(weights, j, load(weights, j) * (1 / mass) if mass > 0 else uniform)


class Bernstein(NamedTuple):
    """P_k ∝ η_k exp(η_k Σ (r_k − η_k r_k²)), where η_k = 1 / √(2.2 Σ r_k²) at each round.

    An expert that has had no regret yet keeps the weight 1/n.
    """

    n: int
    gains: Floats
    weights: Floats
    regrets: Floats  # less their penalties
    squares: Floats
    etas: Floats  # 0 until the expert has had a regret

    def update(self) -> None:
        n, weights = self.n, self.weights
        tops, started = splat(-math.inf), splat(0.0)
        for j in range(0, n, LANES):
            r = load(self.gains, j)
            squares = load(self.squares, j) + r * r
            eta = if_above(squares, _TINY, 1 / square_root(2.2 * squares), 0.0)
            regrets = load(self.regrets, j) + r * (1 - eta * r)
            store(self.squares, j, squares)
            store(self.etas, j, eta)
            store(self.regrets, j, regrets)
            tops = maximum(tops, if_above(eta, 0.0, eta * regrets, -math.inf))
            started += if_above(eta, 0.0, 1.0, 0.0)
        top = largest(tops)
        for j in range(0, n, LANES):
            eta = load(self.etas, j)
            store(weights, j, eta * exp(eta * load(self.regrets, j) - top))
        to_share = total(started) / n / add_up(weights, n)
        for j in range(0, n, LANES):
            uniform = if_above(n, positions(j), 1 / n, 0.0)
            earned = load(weights, j) * to_share
            store(weights, j, if_above(load(self.etas, j), 0.0, earned, uniform))


def ml_poly(n: int) -> Learner:
    gains, weights = lanes.zeros(n), lanes.filled(n, 1 / n)
    state = PolynomialRates(n, gains, weights, lanes.zeros(n), lanes.zeros(n), np.zeros(1))
    return Learner(gains, weights, Call(state.update), np.zeros(1))


def boa(n: int) -> Learner:
    gains, weights = lanes.zeros(n), lanes.filled(n, 1 / n)
    state = Bernstein(n, gains, weights, lanes.zeros(n), lanes.zeros(n), lanes.zeros(n))
    return Learner(gains, weights, Call(state.update), np.zeros(1))
