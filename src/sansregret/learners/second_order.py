"""ML-Poly, MLewa and BOA, which give each expert a rate of its own from its squared regrets.

Their gains must be the round's regrets themselves. These rules have no scale, so they would take
a rounding error for evidence: an absent expert's regret has to be exactly 0.
"""

import math
from typing import NamedTuple

import numpy as np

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
from sansregret.learners.constructions import Learner
from sansregret.marks import FromZero, Kept, Scratch, Weights
from sansregret.numerics.elementary import exp
from sansregret.numerics.vectors import add_up, normalise

_TINY = 1e-300
FOUNDING_ROUNDS = 30
"""To BOA, an expert whose first regret comes after these is a latecomer."""


class PolynomialRates(NamedTuple):
    """P_k ∝ (Σ r_k)₊ / (Σ r_k² + the largest r² so far), or uniform if all of those are 0."""

    n: int
    gains: Scratch
    weights: Weights
    regrets: FromZero
    squares: FromZero
    peak: Kept  # [0]: the largest r²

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
    gains: Scratch
    weights: Weights
    regrets: FromZero  # less their penalties
    squares: FromZero
    etas: FromZero  # 0 until the expert has had a regret
    rounds: Kept

    def update(self) -> None:
        n, weights = self.n, self.weights
        self.rounds[0] += 1
        if self.rounds[0] > FOUNDING_ROUNDS:
            for k in range(n):
                if self.etas[k] == 0 and self.gains[k] != 0:
                    self._seat_latecomer(k)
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

    def _seat_latecomer(self, k: int) -> None:
        """Give it the leader's rate. Its own, from one round, would win it nearly all weight."""
        leader, most = -1, 0.0
        for j in range(self.n):
            if self.etas[j] > 0 and self.weights[j] > most:
                leader, most = j, self.weights[j]
        if leader >= 0:
            self.squares[k] = self.squares[leader]
            behind = math.log(self.weights[k] / most) / self.etas[leader]
            self.regrets[k] = self.regrets[leader] + behind


class ExponentialRates(NamedTuple):
    """P_k ∝ exp(c Σ r_k / √(Σ r_k²)). The exponent is 0 until the expert has had a regret."""

    n: int
    c: float
    memory: float  # what each round leaves of the regrets before it
    gains: Scratch
    weights: Weights
    regrets: FromZero
    squares: FromZero

    def update(self) -> None:
        n, weights, tops = self.n, self.weights, splat(-math.inf)
        for j in range(0, n, LANES):
            r = load(self.gains, j)
            regrets = self.memory * load(self.regrets, j) + r
            squares = self.memory * self.memory * load(self.squares, j) + r * r
            store(self.regrets, j, regrets)
            store(self.squares, j, squares)
            exponents = self.c * regrets / square_root(maximum(squares, _TINY))
            exponents = if_above(n, positions(j), exponents, -math.inf)
            store(weights, j, exponents)
            tops = maximum(tops, exponents)
        top = largest(tops)
        for j in range(0, n, LANES):
            store(weights, j, exp(load(weights, j) - top))
        normalise(weights, n)


def ml_poly(n: int) -> Learner:
    gains, weights = lanes.zeros(n), lanes.filled(n, 1 / n)
    state = PolynomialRates(n, gains, weights, lanes.zeros(n), lanes.zeros(n), np.zeros(1))
    return Learner(gains, weights, Call(state.update), np.zeros(1))


def boa(n: int) -> Learner:
    gains, weights = lanes.zeros(n), lanes.filled(n, 1 / n)
    regrets, squares, etas = lanes.zeros(n), lanes.zeros(n), lanes.zeros(n)
    state = Bernstein(n, gains, weights, regrets, squares, etas, np.zeros(1))
    return Learner(gains, weights, Call(state.update), np.zeros(1))


def ml_ewa(n: int, c: float | None = None, memory: float = 1.0) -> Learner:
    """By default c is √(ln n), as in Gaillard, Stoltz and van Erven."""
    gains, weights = lanes.zeros(n), lanes.filled(n, 1 / n)
    c = math.sqrt(math.log(n)) if c is None else c
    state = ExponentialRates(n, c, memory, gains, weights, lanes.zeros(n), lanes.zeros(n))
    return Learner(gains, weights, Call(state.update), np.zeros(1))
