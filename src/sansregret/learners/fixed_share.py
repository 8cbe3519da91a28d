"""Herbster and Warmuth's fixed share, which follows a best expert that changes."""

import math
from typing import NamedTuple

import numpy as np

from sansregret.compiled import Call, lanes
from sansregret.compiled.lanes import LANES, if_above, load, positions, splat, store, total
from sansregret.learners.constructions import Learner
from sansregret.marks import Kept, Scratch, Weights
from sansregret.numerics.elementary import exp
from sansregret.numerics.vectors import add_up, extremes


class Sharing(NamedTuple):
    """A step of Hedge, after which the share α of the weight is spread evenly."""

    n: int
    eta: float  # 0 for AdaHedge's ln(n) / D
    alpha: float  # 0 for 1 / (t + 1) after round t
    gains: Scratch
    weights: Weights
    mixability_gap: Kept  # [0]: AdaHedge's D
    rounds: Kept

    def update(self) -> None:
        n, weights = self.n, self.weights
        _, best = extremes(self.gains, n)
        if self.eta > 0:
            self._reweigh(self.eta, best)
        else:
            self._reweigh_adaptively(best)
        self.rounds[0] += 1
        alpha = self.alpha if self.alpha > 0 else 1 / (self.rounds[0] + 1)
        kept = (1 - alpha) / add_up(weights, n)
        for j in range(0, n, LANES):
            store(weights, j, if_above(n, positions(j), kept * load(weights, j) + alpha / n, 0.0))

    def _reweigh(self, eta: float, best: float) -> None:
        for j in range(0, self.n, LANES):
            store(self.weights, j, load(self.weights, j) * exp(eta * (load(self.gains, j) - best)))

    def _reweigh_adaptively(self, best: float) -> None:
        shortfalls = splat(0.0)
        for j in range(0, self.n, LANES):
            shortfalls += load(self.weights, j) * (best - load(self.gains, j))
        shortfall = total(shortfalls)
        if shortfall > 0:
            # The first round in which the experts differ sets the scale.
            mixability_gap = self.mixability_gap[0] if self.mixability_gap[0] > 0 else shortfall
            eta = min(math.log(self.n) / mixability_gap, 1e300)
            self._reweigh(eta, best)
            self.mixability_gap[0] = mixability_gap + max(
                shortfall + math.log(add_up(self.weights, self.n)) / eta, 0.0
            )


def fixed_share(n: int, eta: float | None, alpha: float | None) -> Learner:
    """None lets a rate set itself."""
    gains, weights, mixability_gap = lanes.zeros(n), lanes.filled(n, 1 / n), np.zeros(1)
    state = Sharing(n, eta or 0.0, alpha or 0.0, gains, weights, mixability_gap, np.zeros(1))
    return Learner(gains, weights, Call(state.update), mixability_gap)


def complexity(n: int, alpha: float | None, rounds: int, switches: int) -> float:
    """What stands for Hedge's ln(n), against a sequence of experts with this many switches."""
    least_share = alpha or 1 / (rounds + 1)
    staying = -rounds * math.log1p(-alpha) if alpha else math.log(rounds + 1)
    return (switches + 1) * math.log(n / least_share) + staying
