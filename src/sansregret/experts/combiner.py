"""`combine`, as the data arrives."""

from collections import deque
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.experts.blending import Blender, Issuer, Settler
from sansregret.experts.game import weights_of
from sansregret.experts.inputs import Data, Experts, as_experts, as_numbers, as_rows, oldest_first
from sansregret.experts.losses import Function, Loss, as_criterion
from sansregret.experts.rules import parse
from sansregret.loop import Loop


class Combiner:
    """Blends forecasts now, and learns from their outcomes whenever those come. It can be pickled.

    `experts` is their names or their number. The other arguments are those of `combine`, and so
    are the predictions.

    >>> combiner = sr.experts.Combiner(["low", "high"])
    >>> combiner.predict([1, 3])
    2.0
    >>> combiner.update(3)
    >>> combiner.predict({"high": 4, "low": 2})
    4.0
    """

    def __init__(
        self,
        experts: Experts,
        rule: str = "mlpoly",
        loss: str | Loss | Function = "square",
        *,
        tau: float | None = None,
    ) -> None:
        self.experts = as_experts(experts)
        n = len(self.experts)
        self._criterion = as_criterion(loss, tau)
        self._blender = Blender.create(parse(rule).learner(n), np.zeros((1, n)))
        self._issuer = Issuer.create(self._blender)
        self._settler = Settler.create(self._blender, np.zeros(1), self._criterion)
        self._issue, self._settle = Loop(self._issuer), Loop(self._settler)
        self._waiting: deque[Floats] = deque()

    @property
    def weights(self) -> "pd.Series[float]":
        """For a prediction made now, with every expert present."""
        return weights_of(self._blender.learner, self.experts)

    @property
    def pending(self) -> int:
        """How many predictions wait for their outcome."""
        return len(self._waiting)

    def predict(self, forecasts: Data) -> Any:
        """Blend a row into a float, or a block of rows into an array, or a frame into a series.

        An expert is absent if its forecast is NaN, or if the others are named and it is not.
        """
        values = as_rows(forecasts, self.experts, "forecasts", gaps=True)
        if isinstance(forecasts, pd.DataFrame):
            rounds = oldest_first(forecasts.index, "forecasts")
            return pd.Series(map(self._predict, values), rounds, float, "prediction")
        return (
            self._predict(values) if values.ndim == 1 else np.array([*map(self._predict, values)])
        )

    def update(self, outcomes: Data | None) -> None:
        """Settle the oldest predictions, one for each outcome. NaN drops one and learns nothing."""
        values = np.atleast_1d(as_numbers(outcomes, "outcomes", gaps=True))
        if values.size != len(values):
            raise InputError(f"Give one outcome for each prediction, not the shape {values.shape}.")
        if len(values) > self.pending:
            raise InputError(
                f"There are more outcomes ({len(values):,}) than predictions that wait for one "
                f"({self.pending:,}). Call predict first."
            )
        self._criterion.check(values)
        for outcome in values.flat:
            self._blender.table[0], self._settler.outcomes[0] = self._waiting[0], outcome
            self._settle.step()
            self._waiting.popleft()

    def _predict(self, row: Floats) -> float:
        self._blender.table[0] = row
        self._issue.step()
        self._waiting.append(row)
        return float(self._issuer.predictions[0])
