"""On-line ridge regression of the outcome on the forecasts."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import lanes
from sansregret.compiled.lanes import LANES
from sansregret.experts.kernels.blender import Blender, CurrentRow
from sansregret.experts.kernels.meta_learner import TIE, MetaLearner
from sansregret.experts.kernels.outcome_range import UNLIMITED, confine, include
from sansregret.experts.losses import OUTCOME, LossFunction
from sansregret.marks import FromMean, FromZero, Kept, Known, Part
from sansregret.numerics.vectors import add_multiple, add_up, copy, dot

PENALTIES: Floats = np.logspace(0, LANES - 1, LANES, base=5, dtype=np.float64)
"""The default blends these, in units of the experts' mean square error in the first round."""
ZERO_ROUNDS: Floats = PENALTIES / 5


class RidgeRegression(NamedTuple):
    """Weights (λI + Σ x xᵀ)⁻¹ (λπ + Σ y x), by recursive least squares, for one λ or for eight.

    For an intercept, x and y are measured from their running means. Each mean begins with some
    `zero_rounds`, in which all was 0. That is the same as penalising the intercept.
    After infinitely many `rounds` the means are 0 for good, and there is no intercept.

    The mean of the forecasts present stands in for an absent one.
    """

    current: CurrentRow
    chair: Annotated[MetaLearner, Part()]
    penalties: Floats
    zero_rounds: Floats
    unit: Kept  # [0]: of the penalties, or 0 until a round has set it
    offsets: FromZero  # for each penalty, the weights less the prior
    inverses: Annotated[Floats, Known((-2, -1), diagonal=1.0)]  # λ (λI + Σ x xᵀ)⁻¹
    forecast_sums: FromMean
    outcome_sum: Kept
    rounds: Kept
    extremes: Kept  # of the outcomes
    row: Floats
    centred: Floats  # the row less its running mean
    step: Floats

    def issue(self) -> None:
        current, chair, n, count = self.current, self.chair, self.current.n, len(self.penalties)
        current.abstain()
        present = self._fill_row()
        if not present:
            return
        for m in range(LANES):
            chair.proposals[m] = self._predict(m % count)
        current.prediction[0] = confine(self.extremes, chair.issue(), add_up(self.row, n) / n)
        add_multiple(current.prior, 1 / n, current.shares, n)
        for m in range(LANES):
            add_multiple(self.offsets[m % count], chair.votes[m], current.shares, n)
        if 0 < self.rounds[0] < math.inf:
            current.correction[0] = current.prediction[0] - dot(current.shares, self.row, n)
        spare = 0.0
        for k in range(n):
            if math.isnan(current.forecasts[k]):
                spare += current.shares[k] / present
                current.shares[k] = 0.0
        for k in range(n):
            if not math.isnan(current.forecasts[k]):
                current.shares[k] += spare

    def settle(self) -> None:
        n, row, outcome = self.current.n, self.row, self.current.terms[OUTCOME]
        self._fill_row()
        include(self.extremes, outcome)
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
            inverse, step, error = self.inverses[m], self.step, outcome - self._predict(m)
            for k in range(n):
                step[k] = dot(inverse[k], self.centred, n)
            # As in Welford's variance, a row counts for less while it still moves the mean.
            penalty = self.penalties[m] * self.unit[0] * (1 + self._per_round(m))
            gain = 1 / (penalty + max(dot(step, self.centred, n), 0.0))
            add_multiple(step, gain * error, self.offsets[m], n)
            for k in range(n):
                add_multiple(step, -gain * step[k], inverse[k], n)
        add_multiple(row, 1.0, self.forecast_sums, n)
        self.outcome_sum[0] += outcome
        self.rounds[0] += 1

    def _per_round(self, m: int) -> float:
        """What turns a sum into its running mean."""
        return float(1 / (self.rounds[0] + self.zero_rounds[m]))

    def _predict(self, m: int) -> float:
        """Leaves the row `centred` for this penalty."""
        n, centred, per_round = self.current.n, self.centred, self._per_round(m)
        copy(self.row, centred, n)
        add_multiple(self.forecast_sums, -per_round, centred, n)
        slopes = dot(self.current.prior, centred, n) / n + dot(self.offsets[m], centred, n)
        return float(slopes + per_round * self.outcome_sum[0])

    def _fill_row(self) -> int:
        """Return how many experts are present."""
        forecasts, present, whole = self.current.forecasts, 0, 0.0
        for k in range(self.current.n):
            if not math.isnan(forecasts[k]):
                present, whole = present + 1, whole + forecasts[k]
        for k in range(self.current.n):
            self.row[k] = whole / present if math.isnan(forecasts[k]) else forecasts[k]
        return present


def ridge(
    current: CurrentRow, loss: LossFunction, penalty: float | None, *, intercept: bool
) -> Blender:
    """None lets the penalty set itself. A number, without an intercept, gives opera's rule."""
    n, carryover = current.n, np.zeros(LANES + 1)
    penalties = PENALTIES if penalty is None else np.ones(1)
    inverses = lanes.zeros(len(penalties) * n, n).reshape(len(penalties), n, -1)
    inverses[:, range(n), range(n)] = 1.0
    chair, unit = MetaLearner.create(current, loss, carryover), np.full(1, penalty or 0.0)
    offsets = lanes.zeros(len(penalties), n)
    rounds, extremes = np.zeros(1), np.zeros(2)
    if not intercept:
        rounds[0], extremes[:] = math.inf, UNLIMITED
    means = lanes.zeros(n), np.zeros(1), rounds, extremes
    scratch = lanes.zeros(n), lanes.zeros(n), lanes.zeros(n)
    state = RidgeRegression(
        current, chair, penalties, ZERO_ROUNDS, unit, offsets, inverses, *means, *scratch
    )
    return Blender.of(state, current, carryover)
