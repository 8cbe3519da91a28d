"""What a prediction costs, how that changes with the prediction, and the blend that costs least."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, PythonCall
from sansregret.errors import InputError
from sansregret.experts import hindsight
from sansregret.parameters import look_up

Function: TypeAlias = Callable[[float, float], float]

# The entries of the array through which compiled code asks for a derivative.
PREDICTION, OUTCOME, SLOPE = range(3)
NAMES = ("square", "absolute", "percentage", "pinball")


class Criterion(ABC):
    """A loss, in the three forms that combining needs."""

    name: str

    @abstractmethod
    def __call__(self, predictions: Floats, outcomes: Floats) -> Floats:
        """The loss of each prediction."""

    @abstractmethod
    def slope(self, point: Floats) -> Call:
        """The call that fills in `point[SLOPE]`."""

    @abstractmethod
    def best_blend(self, forecasts: Floats, outcomes: Floats) -> Floats:
        """The fixed weights with the least loss on rows that have no gaps."""

    def check(self, outcomes: Floats) -> None:  # noqa: B027
        """Refuse outcomes at which the loss is not defined."""


class Square(Criterion):
    name = "square"

    def __call__(self, predictions: Floats, outcomes: Floats) -> Floats:
        return (predictions - outcomes) ** 2

    def slope(self, point: Floats) -> Call:
        return Call(_square_slope, point)

    def best_blend(self, forecasts: Floats, outcomes: Floats) -> Floats:
        return hindsight.least_squares(forecasts - outcomes[:, None])


def _square_slope(point: Floats) -> None:
    point[SLOPE] = 2 * (point[PREDICTION] - point[OUTCOME])


@dataclass(frozen=True)
class Kinked(Criterion):
    """A loss of the error that is linear on either side of 0, with these slopes."""

    name: str
    below: float
    at_zero: float
    above: float
    relative: bool = False

    def __call__(self, predictions: Floats, outcomes: Floats) -> Floats:
        errors = self._errors(predictions, outcomes)
        return np.maximum(self.below * errors, self.above * errors)

    def slope(self, point: Floats) -> Call:
        return Call(_kinked_slope, point, self.below, self.at_zero, self.above, self.relative)

    def best_blend(self, forecasts: Floats, outcomes: Floats) -> Floats:
        errors = self._errors(forecasts, outcomes[:, None])
        return hindsight.least_kinked(errors, self.below, self.above)

    def check(self, outcomes: Floats) -> None:
        if self.relative and (outcomes == 0).any():
            raise InputError(
                f"Outcome {np.argmax(outcomes == 0) + 1:,} from the oldest is 0, and the "
                "percentage loss divides by it. Leave it out, or use the absolute loss."
            )

    def _errors(self, predictions: Floats, outcomes: Floats) -> Floats:
        return (predictions - outcomes) / (np.abs(outcomes) if self.relative else 1.0)


def _kinked_slope(point: Floats, below: float, at_zero: float, above: float, relative: int) -> None:
    error = point[PREDICTION] - point[OUTCOME]
    slope = above if error > 0 else below if error < 0 else at_zero
    point[SLOPE] = slope / abs(point[OUTCOME]) if relative else slope


class Loss(Criterion):
    """Your own loss: `function(prediction, outcome)` of two floats, convex in the prediction.

    `derivative` takes the same arguments. Without it, a central difference stands in.

    >>> def shortage(prediction, outcome):
    ...     return max(3 * (outcome - prediction), prediction - outcome)
    >>> sr.experts.combine([[8, 10]], [10], loss=sr.experts.Loss(shortage)).mean_loss
    3.0
    """

    def __init__(self, function: Function, derivative: Function | None = None) -> None:
        self.function, self.derivative = function, derivative
        self.name = getattr(function, "__name__", "custom")

    def __call__(self, predictions: Floats, outcomes: Floats) -> Floats:
        return _map(self.function, predictions, outcomes)

    def slope(self, point: Floats) -> Call:
        return PythonCall(self._fill_in_slope, point)

    def best_blend(self, forecasts: Floats, outcomes: Floats) -> Floats:
        return hindsight.least_smooth(
            forecasts,
            lambda blend: self(blend, outcomes),
            lambda blend: _map(self._slope_at, blend, outcomes),
        )

    def _fill_in_slope(self, point: Floats) -> None:
        point[SLOPE] = self._slope_at(float(point[PREDICTION]), float(point[OUTCOME]))

    def _slope_at(self, prediction: float, outcome: float) -> float:
        if self.derivative:
            slope = self.derivative(prediction, outcome)
        else:
            # A step this short stays on its own side of a kink at the outcome.
            step = max(1e-6 * abs(prediction - outcome), 1e-12 * abs(prediction)) or 1e-12
            up, down = prediction + step, prediction - step
            slope = (self.function(up, outcome) - self.function(down, outcome)) / (up - down)
        if not math.isfinite(slope):
            raise InputError(
                f"The loss {self.name} has the derivative {slope} at the prediction {prediction} "
                f"and the outcome {outcome}. It must be finite."
            )
        return slope


def _map(function: Function, predictions: Floats, outcomes: Floats) -> Floats:
    return np.fromiter(map(function, predictions.tolist(), outcomes.tolist()), np.float64)


def as_criterion(loss: str | Loss | Function, tau: float | None) -> Criterion:
    """The loss that a user names or supplies."""
    name = None if callable(loss) else look_up(str(loss), NAMES, "loss")
    if name == "pinball":
        if not (isinstance(tau, Real) and 0 < float(tau) < 1):
            raise InputError("The pinball loss needs tau, the quantile: above 0 and below 1.")
        return Kinked(name, -float(tau), -float(tau), 1 - float(tau))
    if tau is not None:
        raise InputError("tau belongs to the pinball loss. Choose that loss, or leave tau out.")
    if callable(loss):
        return loss if isinstance(loss, Loss) else Loss(loss)
    if name == "square":
        return Square()
    return Kinked(str(name), -1.0, 0.0, 1.0, relative=name == "percentage")
