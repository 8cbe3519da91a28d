"""Mean reversion: one passive-aggressive step, and the forecasts that give it its names."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

from numpy.typing import ArrayLike

from sansregret.arrays import Floats
from sansregret.engine import Period
from sansregret.errors import InputError
from sansregret.marks import Weights
from sansregret.numerics.directions import direction_of, step_along
from sansregret.numerics.vectors import dot, uniform
from sansregret.parameters import parameter
from sansregret.strategies import forecasts
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.forecasts import MAX_WINDOW


class _Step(NamedTuple):
    """The least move from the last target b towards b · f ≥ ε, projected on the simplex."""

    weights: Weights
    forecaster: forecasts.Forecast
    epsilon: float
    cap: float
    softness: float

    @classmethod
    def create(
        cls,
        n: int,
        forecaster: forecasts.Forecast,
        epsilon: float,
        cap: float = math.inf,
        softness: float = 0.0,
    ) -> Self:
        return cls(uniform(n), forecaster, epsilon, cap, softness)

    def update(self, period: Period) -> None:
        self.forecaster.update(period)
        n, weights, forecast = len(period.assets), self.weights, self.forecaster.forecast
        direction, shortfall = direction_of(forecast, n), self.epsilon - dot(weights, forecast, n)
        if direction.squares > 0 and shortfall > 0:
            size = min(shortfall / (direction.squares + self.softness), self.cap)
            step_along(weights, direction, size, n)


@dataclass(frozen=True)
class PAMR(BuiltIn):
    """Passive-aggressive mean reversion: move so that the last period would have returned ≤ ε.

    It projects b − τ (x − x̄) on the simplex, where τ = (b · x − ε)₊ / ‖x − x̄‖².

    Args:
        epsilon: ε.
        variant: 1 caps τ at `C`, and 2 adds 1/(2C) to its denominator.
        C: The aggressiveness of those variants.

    Examples:
        >>> round(sr.backtest(sr.PAMR(), sr.load_dataset("msci")).final_wealth, 2)
        15.23
    """

    name = "pamr"
    paper = "Li, Zhao, Hoi and Gopalkrishnan (2012)"

    epsilon: float = parameter(0.5)
    variant: int = parameter(0, 0, 2, whole=True)
    C: float = parameter(500.0, above=True)

    def state(self, n_assets: int) -> _Step:
        forecaster = forecasts.Reversal.create(n_assets, getattr(self, "window", 1))
        cap = self.C if self.variant == 1 else math.inf
        softness = 1 / (2 * self.C) if self.variant == 2 else 0.0
        return _Step.create(n_assets, forecaster, -self.epsilon, cap, softness)


@dataclass(frozen=True)
class WMAMR(PAMR):
    """PAMR on the mean of the last `window` relatives, or of all while there are fewer.

    Args:
        epsilon: As in PAMR.
        variant: As in PAMR.
        C: As in PAMR.
        window: How many relatives to average.

    Examples:
        >>> round(sr.backtest(sr.WMAMR(window=1), sr.load_dataset("msci")).final_wealth, 2)
        15.23
    """

    name = "wmamr"
    cost = "N w"
    paper = "Gao and Zhang (2013)"

    window: int = parameter(5, 1, MAX_WINDOW, whole=True)


@dataclass(frozen=True)
class OLMAR(BuiltIn):
    """On-line moving average reversion: prices are expected back at their recent mean.

    It projects b + τ (f − f̄) on the simplex, where τ = (ε − b · f)₊ / ‖f − f̄‖², and the forecast
    f is the mean of the last `window` prices over the last price. As in OLPS, it does not move
    after the first period, and forecasts the last relatives while t ≤ `window`.

    Args:
        epsilon: ε, the return that the forecast should promise.
        window: How many prices to average.
        alpha: For an exponential mean instead, f ← α + (1 − α) f / x, from the first period on.

    Examples:
        >>> round(sr.backtest(sr.OLMAR(), sr.load_dataset("djia")).final_wealth, 4)
        2.5372
    """

    name = "olmar"
    cost = "N w"
    paper = "Li and Hoi (2012)"

    epsilon: float = parameter(10.0)
    window: int = parameter(5, 2, MAX_WINDOW, whole=True)
    alpha: float | None = parameter(None, 0, 1)

    def state(self, n_assets: int) -> _Step:
        if self.alpha is None:
            mean = forecasts.PriceWindow.create(n_assets, self.window, waits=True)
            return _Step.create(n_assets, mean, self.epsilon)
        if self.window != OLMAR.window:
            raise InputError("olmar takes a window or an alpha, not both.")
        return _Step.create(
            n_assets, forecasts.ExponentialAverage.create(n_assets, self.alpha), self.epsilon
        )


@dataclass(frozen=True)
class RMR(BuiltIn):
    """Robust median reversion: OLMAR with the L1 median of recent prices for their mean.

    As in OLPS, it moves from the first period, and forecasts the last relatives while t ≤ `window`.

    Args:
        epsilon: As in OLMAR.
        window: How many prices to take the median of.

    Examples:
        >>> round(sr.backtest(sr.RMR(), sr.load_dataset("djia")).final_wealth, 4)
        2.6682
    """

    name = "rmr"
    cost = "N w × up to 200 steps"
    paper = "Huang, Zhou, Li, Hoi and Zhou (2013)"

    epsilon: float = parameter(5.0)
    window: int = parameter(5, 2, MAX_WINDOW, whole=True)

    def state(self, n_assets: int) -> _Step:
        return _Step.create(n_assets, forecasts.Median.create(n_assets, self.window), self.epsilon)


@dataclass(frozen=True)
class PassiveAggressive(BuiltIn):
    """OLMAR's step on a forecast of your own.

    Args:
        forecast: A function that gets the listed assets' last `window` relatives, oldest first
            (fewer rows at the start), and returns the relatives that it expects next.
        epsilon: As in OLMAR.
        window: How many periods the function is shown.

    Examples:
        >>> rule = sr.PassiveAggressive(lambda recent: 1 / recent.prod(axis=0), window=3)
        >>> round(sr.backtest(rule, sr.load_dataset("djia")).final_wealth, 2)
        2.11
    """

    forecast: Callable[[Floats], ArrayLike]
    epsilon: float = parameter(10.0, -1e12)
    window: int = parameter(5, 1, MAX_WINDOW, whole=True)

    def state(self, n_assets: int) -> _Step:
        forecaster = forecasts.UsersForecast.create(n_assets, self.window, self.forecast)
        return _Step.create(n_assets, forecaster, self.epsilon)

    def __str__(self) -> str:
        name = getattr(self.forecast, "__name__", "forecast")
        changed = [
            f"{key}={getattr(self, key):g}"
            for key in ("epsilon", "window")
            if getattr(self, key) != getattr(PassiveAggressive, key)
        ]
        return self._label or f"passive-aggressive({', '.join([name, *changed])})"
