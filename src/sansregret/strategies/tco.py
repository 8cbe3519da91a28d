"""Transaction cost optimisation: mean reversion that trades only when it beats the fee."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sansregret.engine import Period
from sansregret.marks import Weights
from sansregret.numerics.simplex import project
from sansregret.numerics.vectors import dot, uniform
from sansregret.parameters import parameter
from sansregret.strategies import forecasts
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.forecasts import MAX_WINDOW


class _Thresholded(NamedTuple):
    weights: Weights
    forecaster: forecasts.Forecast
    eta: float
    threshold: float
    threshold_per_fee: float

    def update(self, period: Period) -> None:
        self.forecaster.update(period)
        n, forecast = len(period.assets), self.forecaster.forecast
        expected, mean = dot(period.ordered, forecast, n), 0.0
        if expected < 1e-200:  # nothing is held yet
            return
        for i in range(n):
            mean += forecast[i] - forecast[0]
        for i in range(n):
            move = self.eta * (forecast[i] - forecast[0] - mean / n) / expected
            threshold = self.threshold + self.threshold_per_fee * period.fee[i]
            step = math.copysign(max(abs(move) - threshold, 0.0), move)
            self.weights[i] = period.ordered[i] + step
        project(self.weights, n)


@dataclass(frozen=True)
class TCO(BuiltIn):
    """Transaction cost optimisation: from the drifted weights, only the moves that beat the fee.

    From the drifted weights h, the move is η (v − v̄) for v = f / (h · f), shrunk towards 0.

    Args:
        eta: η.
        variant: 1 forecasts f = 1/x. 2 uses OLMAR's forecast, with its warm-up.
        window: That of variant 2's forecast.
        threshold: How much the move is shrunk: the paper's λ, by default 10 η × each asset's fee.

    Examples:
        >>> market = sr.load_dataset("djia")
        >>> turnover = [sr.backtest(sr.TCO(), market, fee).metrics.turnover for fee in (0, 0.005)]
        >>> turnover[1] < turnover[0] / 2
        True
    """

    name = "tco"
    paper = "Li, Wang, Huang and Hoi (2018)"
    minds_fees = True
    _steps_from_holdings = True

    eta: float = parameter(10.0, above=True)
    variant: int = parameter(1, 1, 2, whole=True)
    window: int = parameter(5, 2, MAX_WINDOW, whole=True)
    threshold: float | None = parameter(None)

    def state(self, n_assets: int) -> _Thresholded:
        forecaster: forecasts.Forecast = (
            forecasts.ExponentialAverage.create(n_assets, 0.0, remembers=False)
            if self.variant == 1
            else forecasts.PriceWindow.create(n_assets, self.window, waits=True)
        )
        thresholds = (0.0, 10 * self.eta) if self.threshold is None else (self.threshold, 0.0)
        return _Thresholded(uniform(n_assets), forecaster, self.eta, *thresholds)
