"""The two things that happen to a row of forecasts: it is issued, and later it is settled."""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke, lanes
from sansregret.compiled.lanes import (
    LANES,
    absolute,
    if_above,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    total,
)
from sansregret.experts.losses import OUTCOME, PREDICTION, SLOPE, Criterion
from sansregret.learners import Learner
from sansregret.numerics.vectors import copy

# A value this close to the blend, relative to its terms, equals it. Otherwise rounding would
# decide ties, and learners without a scale would make as much of that as of a real difference.
ROUNDING = 1e-14


class Blender(NamedTuple):
    """The learner's weights, applied to the experts that have a forecast."""

    learner: Learner
    table: Floats
    forecasts: Floats  # the present row, with NaN for absent experts and for padding
    shares: Floats

    @classmethod
    def create(cls, learner: Learner, table: Floats) -> Self:
        n = table.shape[1]
        return cls(learner, table, lanes.zeros(n) + np.nan, lanes.zeros(n))

    def blend(self, row: int) -> tuple[float, float]:
        """Set the shares. Return the blend, or NaN if all are absent, and its rounding error."""
        n = self.table.shape[1]
        copy(self.table[row], self.forecasts, n)
        masses = counts = splat(0.0)
        low, high = splat(math.inf), splat(-math.inf)
        for j in range(0, n, LANES):
            f = load(self.forecasts, j)
            present = if_above(f, -math.inf, 1.0, 0.0)  # comparisons with NaN are false
            masses += present * load(self.learner.weights, j)
            counts += present
            low, high = minimum(f, low), maximum(f, high)
        mass = total(masses)
        blend = size = splat(0.0)
        for j in range(0, n, LANES):
            f = load(self.forecasts, j)
            share = load(self.learner.weights, j) / mass if mass > 0 else splat(1 / total(counts))
            store(self.shares, j, if_above(f, -math.inf, share, 0.0))
            term = if_above(f, -math.inf, share * f, 0.0)
            blend += term
            size += absolute(term)
        least, greatest = smallest(low), largest(high)
        # Held within the forecasts, the blend of identical ones is exactly their value.
        value = min(max(total(blend), least), greatest) if least <= greatest else math.nan
        return value, ROUNDING * total(size)


class Issuer(NamedTuple):
    """Writes a row's prediction, and the weights behind it."""

    blender: Blender
    predictions: Floats
    weights: Floats

    @classmethod
    def create(cls, blender: Blender) -> Self:
        return cls(blender, np.empty(len(blender.table)), np.empty(blender.table.shape))

    def update(self, row: int) -> None:
        self.predictions[row], _ = self.blender.blend(row)
        copy(self.blender.shares, self.weights[row], self.weights.shape[1])


class Settler(NamedTuple):
    """Pays the learner each expert's regret, loss′(blend) · (blend − forecast), or 0 if absent.

    The blend is taken anew with the present weights, so timing changes nothing that is learned.
    """

    blender: Blender
    outcomes: Floats
    point: Floats
    differentiate: Call

    @classmethod
    def create(cls, blender: Blender, outcomes: Floats, loss: Criterion) -> Self:
        point = np.zeros(3)
        return cls(blender, outcomes, point, loss.slope(point))

    def update(self, row: int) -> None:
        blender, outcome = self.blender, self.outcomes[row]
        blend, rounding = blender.blend(row)
        if math.isnan(blend) or math.isnan(outcome):
            return
        self.point[PREDICTION] = blend if abs(blend - outcome) > rounding else outcome
        self.point[OUTCOME] = outcome
        invoke(self.differentiate)
        for j in range(0, len(blender.forecasts), LANES):
            excess = blend - load(blender.forecasts, j)
            regrets = if_above(absolute(excess), rounding, self.point[SLOPE] * excess, 0.0)
            store(blender.learner.gains, j, regrets)
        invoke(blender.learner.update)


class Timetable(NamedTuple):
    """Before a row is settled, issues every block that had to go out without its outcome."""

    issuer: Issuer
    settler: Settler
    block: int
    delay: int
    issued: Integers  # [0]: how many rows

    def update(self, row: int) -> None:
        while self.issued[0] <= row + self.delay and self.issued[0] < len(self.settler.outcomes):
            start = self.issued[0]
            self.issued[0] = min(start + self.block, len(self.settler.outcomes))
            for due in range(start, self.issued[0]):
                self.issuer.update(due)
        self.settler.update(row)
