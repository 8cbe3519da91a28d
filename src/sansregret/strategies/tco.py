"""Transaction cost optimisation: mean reversion that trades only when it beats the fee."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sansregret.arrays import Floats
from sansregret.compiled import lanes
from sansregret.engine import Period
from sansregret.numerics.simplex import project
from sansregret.numerics.vectors import dot
from sansregret.parameters import parameter
from sansregret.strategies import forecasts
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.reversion import MAX_WINDOW


class _Thresholded(NamedTuple):
    weights: Floats
    forecaster: forecasts.Forecast
    eta: float
    threshold: float
    threshold_per_fee: float

    def update(self, period: Period) -> None:
        self.forecaster.update(period.relatives)
        n, forecast = len(period.held), self.forecaster.forecast
        expected, mean = dot(period.held, forecast, n), 0.0
        if expected < 1e-200:  # nothing is held yet
            return
        for i in range(n):
            mean += forecast[i] - forecast[0]
        for i in range(n):
            move = self.eta * (forecast[i] - forecast[0] - mean / n) / expected
            threshold = self.threshold + self.threshold_per_fee * period.fee[i]
            self.weights[i] = period.held[i] + math.copysign(max(abs(move) - threshold, 0.0), move)
        project(self.weights, n)


@dataclass(frozen=True)
class TCO(BuiltIn):
    """Transaction cost optimisation: from the drifted weights, only the moves that beat the fee.

    The move is η (v − v̄) for v = f / (h · f), shrunk towards 0 by `threshold` (the paper's λ, by
    default 10 η × each asset's fee). Variant 1 forecasts f = 1/x. Variant 2 uses OLMAR's forecast
    over `window`, with its warm-up.
    """

    name = "tco"
    paper = "Li, Wang, Huang and Hoi (2018)"
    minds_fees = True

    eta: float = parameter(10.0, above=True)
    variant: int = parameter(1, 1, 2, whole=True)
    window: int = parameter(5, 2, MAX_WINDOW, whole=True)
    threshold: float | None = parameter(None)

    def state(self, n_assets: int) -> _Thresholded:
        forecaster: forecasts.Forecast = forecasts.MovingAverage.create(n_assets, self.window)
        if self.variant == 1:
            forecaster = forecasts.ExponentialAverage.create(n_assets, 0.0, remembers=False)
        thresholds = (0.0, 10 * self.eta) if self.threshold is None else (self.threshold, 0.0)
        return _Thresholded(lanes.filled(n_assets, 1 / n_assets), forecaster, self.eta, *thresholds)
