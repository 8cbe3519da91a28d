"""Less trust in a forecast that lies far from the others, before any outcome shows it wrong."""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import lanes
from sansregret.compiled.lanes import LANES, if_above, load, minimum, store
from sansregret.experts.kernels.blender import CurrentRow
from sansregret.experts.kernels.meta_learner import TIE
from sansregret.experts.losses import OUTCOME
from sansregret.marks import Kept
from sansregret.numerics.selection import smallest_but

MEDIAN, USUAL_DISTANCE = range(2)
"""The entries of the carryover."""
FAR = 10.0
"""A forecast that is this many usual distances from the median keeps half its weight."""
ERROR_ROUNDS = 30.0


class Outliers(NamedTuple):
    """Sets `trust` to the prior over 1 + (distance from the median / (FAR · usual distance))².

    However far a model diverges, it then moves a blend by a few usual distances at most. The
    usual distance is the median of the row's own or, if greater, the median forecast's recent
    error. So an expert who is alone in being right is no outlier.
    """

    current: CurrentRow
    trust: Floats
    carryover: Floats
    square_error: Kept  # [0]: the median's recent mean
    rounds: Kept
    work: Floats

    @classmethod
    def create(cls, current: CurrentRow, carryover: Floats) -> Self:
        n = current.n
        return cls(current, lanes.zeros(n), carryover, np.zeros(1), np.zeros(1), np.zeros(n))

    def issue(self) -> None:
        """Some expert must be present."""
        lower, upper = self.current.middle(self.work)
        median, distances = (lower + upper) / 2, self.work[: int(self.current.present())]
        for k in range(len(distances)):
            distances[k] = abs(distances[k] - median)
        usual = max(smallest_but(distances, len(distances) // 2), math.sqrt(self.square_error[0]))
        self.carryover[MEDIAN], self.carryover[USUAL_DISTANCE] = median, usual
        self._weigh()

    def settle(self) -> None:
        if not self.current.just_issued[0]:
            self._weigh()
        error = self.current.terms[OUTCOME] - self.carryover[MEDIAN]
        self.rounds[0] = min(self.rounds[0] + 1, ERROR_ROUNDS)
        self.square_error[0] += (error * error - self.square_error[0]) / self.rounds[0]

    def _weigh(self) -> None:
        current, median = self.current, self.carryover[MEDIAN]
        far = FAR * self.carryover[USUAL_DISTANCE] + TIE * abs(median) + 1e-300
        for j in range(0, current.n, LANES):
            f = load(current.forecasts, j)
            distance = if_above(f, -math.inf, (f - median) * (1 / far), 0.0)
            doubt = 1 + minimum(distance * distance, 1e100)
            store(self.trust, j, load(current.prior, j) / doubt)
