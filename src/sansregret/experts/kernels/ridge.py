"""On-line ridge regression of the outcome on the forecasts."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, lanes
from sansregret.compiled.lanes import LANES
from sansregret.experts.kernels.blender import Blender, CurrentRow
from sansregret.experts.kernels.chair import TIE, Chair
from sansregret.experts.losses import OUTCOME, LossFunction
from sansregret.marks import FromZero, Kept, Known, Part
from sansregret.numerics.vectors import add_multiple, dot

PENALTIES: Floats = np.logspace(0, LANES - 1, LANES, base=5, dtype=np.float64)
"""The default blends these, in units of the experts' mean square error in the first round."""


class RidgeRegression(NamedTuple):
    """Weights (λI + Σ x xᵀ)⁻¹ (λπ + Σ y x), by recursive least squares, for one λ or for eight.

    The mean of the forecasts present stands in for an absent one.
    """

    current: CurrentRow
    chair: Annotated[Chair, Part()]
    penalties: Floats
    unit: Kept  # [0]: of the penalties, or 0 until a round has set it
    offsets: FromZero  # for each penalty, the weights less the prior
    inverses: Annotated[Floats, Known((-2, -1), diagonal=1.0)]  # λ (λI + Σ x xᵀ)⁻¹
    row: Floats
    step: Floats

    def issue(self) -> None:
        current, chair, n, count = self.current, self.chair, self.current.n, len(self.penalties)
        current.abstain()
        present = self._fill_row()
        if not present:
            return
        for m in range(LANES):
            chair.proposals[m] = self._predict(m % count)
        current.prediction[0] = chair.issue()
        add_multiple(current.prior, 1 / n, current.shares, n)
        for m in range(LANES):
            add_multiple(self.offsets[m % count], chair.votes[m], current.shares, n)
        spare = 0.0
        for k in range(n):
            spare += current.shares[k] / present if math.isnan(current.forecasts[k]) else 0.0
        for k in range(n):
            current.shares[k] = (
                0.0 if math.isnan(current.forecasts[k]) else current.shares[k] + spare
            )

    def settle(self) -> None:
        n, row, outcome = self.current.n, self.row, self.current.terms[OUTCOME]
        self._fill_row()
        size = dot(row, row, n) / n
        if self.unit[0] == 0:
            for k in range(n):
                self.unit[0] += (row[k] - outcome) ** 2 / n
            # A penalty far below the forecasts' own squares would leave the inverse no digits.
            self.unit[0] = max(self.unit[0], 1e-9 * size) if self.unit[0] > 0 else 0.0
        if self.unit[0] == 0:
            return
        self.chair.learn(1.0, TIE * math.sqrt(size))
        for m in range(len(self.penalties)):
            inverse, step = self.inverses[m], self.step
            for k in range(n):
                step[k] = dot(inverse[k], row, n)
            gain = 1 / (self.penalties[m] * self.unit[0] + max(dot(step, row, n), 0.0))
            add_multiple(step, gain * (outcome - self._predict(m)), self.offsets[m], n)
            for k in range(n):
                add_multiple(step, -gain * step[k], inverse[k], n)

    def _predict(self, m: int) -> float:
        n = self.current.n
        return dot(self.current.prior, self.row, n) / n + dot(self.offsets[m], self.row, n)

    def _fill_row(self) -> int:
        """Return how many experts are present."""
        forecasts, present, whole = self.current.forecasts, 0, 0.0
        for k in range(self.current.n):
            if not math.isnan(forecasts[k]):
                present, whole = present + 1, whole + forecasts[k]
        for k in range(self.current.n):
            self.row[k] = whole / present if math.isnan(forecasts[k]) else forecasts[k]
        return present


def ridge(current: CurrentRow, loss: LossFunction, penalty: float | None) -> Blender:
    """None lets the penalty set itself."""
    n, carryover = current.n, np.zeros(LANES + 1)
    penalties = PENALTIES if penalty is None else np.ones(1)
    inverses = lanes.zeros(len(penalties) * n, n).reshape(len(penalties), n, -1)
    inverses[:, range(n), range(n)] = 1.0
    chair, unit = Chair.create(current, loss, carryover), np.full(1, penalty or 0.0)
    offsets, row, step = lanes.zeros(len(penalties), n), lanes.zeros(n), lanes.zeros(n)
    state = RidgeRegression(current, chair, penalties, unit, offsets, inverses, row, step)
    return Blender(current, carryover, Call(state.issue), Call(state.settle))
