"""The unit in which a learner is told of losses."""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats
from sansregret.experts.kernels.meta_learner import WINDOW
from sansregret.marks import Kept


class LossScale(NamedTuple):
    """Rescales each round's losses, so that neither their units nor a wild one matter.

    No round counts for more than `most_rounds` typical ones. The unit changes only to stay within
    a factor `slack` of the typical round. To follow that closely suits a fixed rate, but weighs
    the first rounds by chance.
    """

    most_rounds: float
    slack: float
    log_typical: Kept  # [0]: a running mean of the logarithms of the rounds' sizes
    rounds: Kept
    unit: Kept
    weight: Floats  # [0]: what the last round's losses are multiplied by

    @classmethod
    def create(cls, most_rounds: float, slack: float) -> Self:
        return cls(most_rounds, slack, np.zeros(1), np.zeros(1), np.zeros(1), np.zeros(1))

    def measure(self, size: float) -> float:
        """`size` is the mean of the experts' losses. At 0 there is nothing to learn."""
        self.weight[0] = 0.0
        if size > 1e-250:
            self.rounds[0] = min(self.rounds[0] + 1, WINDOW)
            self.log_typical[0] += (math.log(size) - self.log_typical[0]) / self.rounds[0]
            typical = math.exp(self.log_typical[0])
            unit = self.unit[0] or typical
            self.unit[0] = min(max(unit, typical / self.slack), typical * self.slack)
            self.weight[0] = min(1.0, self.most_rounds * typical / size) / self.unit[0]
        return float(self.weight[0])
