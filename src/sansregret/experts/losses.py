"""What a prediction costs, how that changes with the prediction, and the blend that costs least."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, PythonCall, lanes
from sansregret.compiled.lanes import LANES, if_above, load, maximum, minimum, store
from sansregret.errors import InputError
from sansregret.experts import oracles
from sansregret.numerics.elementary import log
from sansregret.parameters import look_up

Function: TypeAlias = Callable[[float, float], float]

OUTCOME, TAU = range(2)
"""The entries of `terms`, through which compiled code is told of the present row."""
NAMES = ("square", "absolute", "percentage", "pinball", "log", "brier")
LEAST_PROBABILITY = 1e-15
"""The log loss takes 0 for this, so that one impossible outcome does not end the blend."""


class Scorer(NamedTuple):
    """Write predictions into `points`, invoke `run`, and read their `losses` and `slopes`."""

    points: Floats
    losses: Floats
    slopes: Floats
    run: Call


class LossFunction(ABC):
    """A loss, in the forms that blending needs."""

    name: str
    of_probabilities = False

    @abstractmethod
    def __call__(self, predictions: Floats, outcomes: Floats) -> Floats:
        """The loss of each prediction."""

    @abstractmethod
    def best_blend(self, forecasts: Floats, outcomes: Floats) -> Floats:
        """The fixed weights with the least loss on rows that have no gaps."""

    def scorer(self, terms: Floats, count: int, losses: bool = True, slopes: bool = True) -> Scorer:
        """For so many predictions at once. A result that is not asked for may be left out."""
        tables = lanes.zeros(count), lanes.zeros(count), lanes.zeros(count)
        counts = (count if losses else 0), (count if slopes else 0)
        return Scorer(*tables, self._scoring(terms, tables, *counts))

    def on(self, rows: Any) -> Self:
        """The loss on some of the rows. It differs where each row has its own quantile."""
        return self

    def check(self, outcomes: Floats) -> None:
        """Refuse outcomes at which the loss is not defined."""
        self.check_forecasts(outcomes, "outcomes")

    def check_forecasts(self, values: Floats, what: str = "forecasts") -> None:
        if self.of_probabilities and (faults := (values < 0) | (values > 1)).any():
            raise InputError(
                f"The {self.name} loss is for probabilities, from 0 to 1, but the {what} hold "
                f"{values[faults][0]:g}."
            )

    @abstractmethod
    def _scoring(self, terms: Floats, tables: tuple[Floats, ...], losses: int, slopes: int) -> Call:
        """The call that fills in at least so many losses and slopes."""


@dataclass(frozen=True)
class Square(LossFunction):
    name: str = "square"
    of_probabilities: bool = False

    def __call__(self, predictions: Floats, outcomes: Floats) -> Floats:
        return (predictions - outcomes) ** 2

    def best_blend(self, forecasts: Floats, outcomes: Floats) -> Floats:
        errors = forecasts - outcomes[:, None]
        return oracles.least_squares(errors.T @ errors)

    def _scoring(self, terms: Floats, tables: tuple[Floats, ...], losses: int, slopes: int) -> Call:
        return Call(_score_square, terms, *tables)


def _score_square(terms: Floats, points: Floats, losses: Floats, slopes: Floats) -> None:
    for j in range(0, len(points), LANES):
        errors = load(points, j) - terms[OUTCOME]
        store(losses, j, errors * errors)
        store(slopes, j, 2 * errors)


@dataclass(frozen=True, eq=False)
class Kinked(LossFunction):
    """A loss that is linear on either side of the outcome: with `tau`, the pinball loss."""

    name: str
    tau: float | Floats | None = None
    relative: bool = False

    def __call__(self, predictions: Floats, outcomes: Floats) -> Floats:
        errors, (below, above) = self._errors(predictions, outcomes), self._slopes
        return np.maximum(below * errors, above * errors)

    def best_blend(self, forecasts: Floats, outcomes: Floats) -> Floats:
        below, above = (np.broadcast_to(slope, outcomes.shape) for slope in self._slopes)
        return oracles.least_kinked(self._errors(forecasts, outcomes[:, None]), below, above)

    def on(self, rows: Any) -> Self:
        return replace(self, tau=self.tau[rows]) if isinstance(self.tau, np.ndarray) else self

    def check(self, outcomes: Floats) -> None:
        if self.relative and (outcomes == 0).any():
            raise InputError(
                f"Outcome {np.argmax(outcomes == 0) + 1:,} is 0, and the percentage loss divides "
                "by it. Leave it out, or use the absolute loss."
            )

    @property
    def _slopes(self) -> tuple[float | Floats, float | Floats]:
        return (-1.0, 1.0) if self.tau is None else (-self.tau, 1 - self.tau)

    def _errors(self, predictions: Floats, outcomes: Floats) -> Floats:
        return (predictions - outcomes) / (np.abs(outcomes) if self.relative else 1.0)

    def _scoring(self, terms: Floats, tables: tuple[Floats, ...], losses: int, slopes: int) -> Call:
        if isinstance(self.tau, float):
            terms[TAU] = self.tau
        return Call(_score_kinked, terms, *tables, self.tau is not None, self.relative)


def _score_kinked(
    terms: Floats, points: Floats, losses: Floats, slopes: Floats, pinball: int, relative: int
) -> None:
    tau, size = terms[TAU], abs(terms[OUTCOME]) if relative else 1.0
    below, at_zero, above = (-tau, -tau, 1 - tau) if pinball else (-1 / size, 0.0, 1 / size)
    for j in range(0, len(points), LANES):
        errors = load(points, j) - terms[OUTCOME]
        slope = if_above(errors, 0.0, above, if_above(0.0, errors, below, at_zero))
        store(losses, j, slope * errors)
        store(slopes, j, slope)


class Smooth(LossFunction):
    """A loss whose best blend is found by local search."""

    @abstractmethod
    def slopes(self, predictions: Floats, outcomes: Floats) -> Floats:
        """The derivative at each prediction."""

    def best_blend(self, forecasts: Floats, outcomes: Floats) -> Floats:
        return oracles.least_smooth(
            forecasts,
            lambda blend: self(blend, outcomes),
            lambda blend: self.slopes(blend, outcomes),
        )


class LogLoss(Smooth):
    """−ln of the probability that was given to what happened."""

    name = "log"
    of_probabilities = True

    def __call__(self, predictions: Floats, outcomes: Floats) -> Floats:
        yes, no = self._chances(predictions)
        return -outcomes * np.log(yes) - (1 - outcomes) * np.log(no)

    def slopes(self, predictions: Floats, outcomes: Floats) -> Floats:
        yes, no = self._chances(predictions)
        return (1 - outcomes) / no - outcomes / yes

    def _chances(self, predictions: Floats) -> tuple[Floats, Floats]:
        return predictions.clip(LEAST_PROBABILITY, 1), (1 - predictions).clip(LEAST_PROBABILITY, 1)

    def _scoring(self, terms: Floats, tables: tuple[Floats, ...], losses: int, slopes: int) -> Call:
        return Call(_score_log, terms, *tables)


def _score_log(terms: Floats, points: Floats, losses: Floats, slopes: Floats) -> None:
    outcome = terms[OUTCOME]
    for j in range(0, len(points), LANES):
        yes = minimum(maximum(load(points, j), LEAST_PROBABILITY), 1.0)
        no = minimum(maximum(1 - load(points, j), LEAST_PROBABILITY), 1.0)
        store(losses, j, (outcome - 1) * log(no) - outcome * log(yes))
        store(slopes, j, (1 - outcome) / no - outcome / yes)


class Loss(Smooth):
    """Your own loss, which must be convex in the prediction.

    Args:
        function: `function(prediction, outcome)`, of two floats.
        derivative: Its slope in the prediction, with the same arguments. Without it, a central
            difference stands in.

    Examples:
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

    def slopes(self, predictions: Floats, outcomes: Floats) -> Floats:
        return _map(self._slope_at, predictions, outcomes)

    def _scoring(self, terms: Floats, tables: tuple[Floats, ...], losses: int, slopes: int) -> Call:
        points = tables[0]
        tasks = (self._loss_at, tables[1][:losses]), (self._slope_at, tables[2][:slopes])

        def score() -> None:
            outcome, predictions = float(terms[OUTCOME]), points.tolist()
            for function, results in tasks:
                for k, prediction in enumerate(predictions[: len(results)]):
                    results[k] = 0.0 if math.isnan(prediction) else function(prediction, outcome)

        return PythonCall(score)

    def _loss_at(self, prediction: float, outcome: float) -> float:
        return self._finite("value", self.function(prediction, outcome), prediction, outcome)

    def _slope_at(self, prediction: float, outcome: float) -> float:
        if self.derivative:
            slope = self.derivative(prediction, outcome)
        else:
            # A step this short stays on its own side of a kink at the outcome.
            step = max(1e-6 * abs(prediction - outcome), 1e-12 * abs(prediction)) or 1e-12
            up, down = prediction + step, prediction - step
            slope = (self.function(up, outcome) - self.function(down, outcome)) / (up - down)
        return self._finite("derivative", slope, prediction, outcome)

    def _finite(self, what: str, value: float, prediction: float, outcome: float) -> float:
        if not math.isfinite(value):
            raise InputError(
                f"The loss {self.name} has the {what} {value} at the prediction {prediction} "
                f"and the outcome {outcome}. It must be finite."
            )
        return value


def _map(function: Function, predictions: Floats, outcomes: Floats) -> Floats:
    return np.fromiter(map(function, predictions.tolist(), outcomes.tolist()), np.float64)


AnyLoss: TypeAlias = str | Loss | Function | None


def as_criterion(loss: AnyLoss, tau: float | Floats | None) -> LossFunction:
    """The loss that a user names or supplies. By default it is square or, with `tau`, pinball."""
    if loss is None:
        loss = "square" if tau is None else "pinball"
    name = None if callable(loss) else look_up(str(loss), NAMES, "loss")
    if name == "pinball":
        levels = np.asarray(math.nan if tau is None else tau)
        if levels.dtype.kind != "f" or not ((levels > 0) & (levels < 1)).all():
            raise InputError("The pinball loss needs tau, the quantile: above 0 and below 1.")
        return Kinked(name, levels if levels.ndim else float(levels))
    if tau is not None:
        raise InputError("`tau` belongs to the pinball loss. Choose that loss, or leave it out.")
    if callable(loss):
        return loss if isinstance(loss, Loss) else Loss(loss)
    if name in ("square", "brier"):
        return Square(name, of_probabilities=name == "brier")
    return LogLoss() if name == "log" else Kinked(str(name), relative=name == "percentage")
