"""Rules that let winners run, and share a little weight back to the others."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import lanes
from sansregret.engine import Bounds, Evidence, Period
from sansregret.numerics.vectors import add_up, scale
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn, find_gains


class _Soft(NamedTuple):
    weights: Floats
    gains: Floats
    horizon: int  # 0 for none
    seen: Floats

    def update(self, period: Period) -> None:
        n = len(period.relatives)
        if not find_gains(self.weights, period.relatives, self.gains):
            return
        t = self.seen[0] = self.seen[0] + 1
        eta, kept = math.sqrt(math.log(n) / (2 * n * t)), math.sqrt(t / (t + 1))
        if self.horizon:
            odds = math.sqrt(math.log(n) / (n * self.horizon))
            eta, kept = odds / (1 + odds), 1.0
        for i in range(n):
            self.weights[i] = (
                kept * self.weights[i] * (1 - eta + eta * self.gains[i]) + (1 - kept) / n
            )
        scale(self.weights, 1 / add_up(self.weights, n), self.weights, n)


@dataclass(frozen=True)
class SoftBayes(BuiltIn):
    """P ← P (1 − η + η g): like EG, but safe however far prices fall.

    By default η_t = √(ln N / (2Nt)), and after each step the share 1 − η_(t+1)/η_t of the weight
    is spread evenly. With a `horizon`, η / (1 − η) = √(ln N / (N horizon)) throughout.
    """

    name = "soft-bayes"
    guarantee = "external ≤ 2 √(n N ln N) + ln N, with a horizon of n"
    paper = "Orseau, Lattimore and Legg (2017)"

    horizon: int | None = parameter(None, 1, whole=True)

    def state(self, n_assets: int) -> _Soft:
        weights = lanes.filled(n_assets, 1 / n_assets)
        return _Soft(weights, lanes.zeros(n_assets), self.horizon or 0, np.zeros(1))

    def bounds(self, evidence: Evidence) -> Bounds:
        n_periods, n = evidence.relatives.shape
        if not self.horizon or n_periods > self.horizon:
            return Bounds()
        return Bounds(external=2 * math.sqrt(self.horizon * n * math.log(n)) + math.log(n))


class _Switching(NamedTuple):
    weights: Floats
    gamma: float

    def update(self, period: Period) -> None:
        n, invested = len(period.held), add_up(period.held, len(period.held))
        if n > 1 and invested > 0:
            for i, held in enumerate(period.held):
                self.weights[i] = (1 - self.gamma) * held + self.gamma * (invested - held) / (n - 1)


@dataclass(frozen=True)
class Switching(BuiltIn):
    """From the drifted weights, each asset gives the share γ evenly to the others."""

    name = "switching"
    paper = "Singer (1997)"

    gamma: float = parameter(0.25, 0, 1)

    def state(self, n_assets: int) -> _Switching:
        return _Switching(np.full(n_assets, 1 / n_assets), self.gamma)
