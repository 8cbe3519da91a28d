"""Rules that let winners run, and share a little weight back to the others."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.engine import Bounds, Evidence, Period
from sansregret.marks import Kept, Scratch, Weights
from sansregret.numerics.vectors import add_up, normalise, uniform, zeros
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn, find_gains


class _Soft(NamedTuple):
    weights: Weights
    gains: Scratch
    horizon: int  # 0 for none
    seen: Kept

    def update(self, period: Period) -> None:
        n, weights = len(period.assets), self.weights
        if not find_gains(weights, period, self.gains):
            return
        t = self.seen[0] = self.seen[0] + 1
        eta, kept = math.sqrt(math.log(n) / (2 * n * t)), math.sqrt(t / (t + 1))
        if self.horizon:
            odds = math.sqrt(math.log(n) / (n * self.horizon))
            eta, kept = odds / (1 + odds), 1.0
        for i in range(n):
            weights[i] = kept * weights[i] * (1 - eta + eta * self.gains[i]) + (1 - kept) / n
        normalise(weights, n)


@dataclass(frozen=True)
class SoftBayes(BuiltIn):
    """P ← P (1 − η + η g): like EG, but safe however far prices fall.

    Here g = x / (P · x). By default η_t = √(ln N / (2Nt)), and after each step the share
    1 − η_(t+1)/η_t of the weight is spread evenly.

    Args:
        horizon: The number of periods, if it is known. Then η / (1 − η) = √(ln N / (N horizon)).

    Examples:
        >>> regret = sr.backtest(sr.SoftBayes(horizon=507), sr.load_dataset("djia")).regret
        >>> regret.external < regret.external_bound
        True
    """

    name = "soft-bayes"
    guarantee = "external ≤ 2 √(n N ln N) + ln N, with a horizon of n"
    paper = "Orseau, Lattimore and Legg (2017)"

    horizon: int | None = parameter(None, 1, whole=True)

    def state(self, n_assets: int) -> _Soft:
        return _Soft(uniform(n_assets), zeros(n_assets), self.horizon or 0, np.zeros(1))

    def bounds(self, evidence: Evidence) -> Bounds:
        n_periods, n = evidence.relatives.shape
        if not self.horizon or n_periods > self.horizon:
            return Bounds()
        return Bounds(external=2 * math.sqrt(self.horizon * n * math.log(n)) + math.log(n))


class _Switching(NamedTuple):
    weights: Weights
    gamma: float

    def update(self, period: Period) -> None:
        n, invested = len(period.assets), add_up(period.ordered, len(period.assets))
        if n > 1 and invested > 0:
            for i, held in enumerate(period.ordered[:n]):
                self.weights[i] = (1 - self.gamma) * held + self.gamma * (invested - held) / (n - 1)


@dataclass(frozen=True)
class Switching(BuiltIn):
    """From the drifted weights, each asset gives the share γ evenly to the others.

    Args:
        gamma: γ. At 0 this is buy and hold.

    Examples:
        >>> round(sr.backtest(sr.Switching(gamma=0), sr.load_dataset("nyse-o")).final_wealth, 4)
        14.4973
    """

    name = "switching"
    paper = "Singer (1997)"
    _steps_from_holdings = True

    gamma: float = parameter(0.25, 0, 1)

    def state(self, n_assets: int) -> _Switching:
        return _Switching(uniform(n_assets), self.gamma)
