"""Removes a bias that all experts share, which no weights on the simplex can."""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import invoke
from sansregret.experts.kernels.blender import CurrentRow
from sansregret.experts.kernels.meta_learner import TIE
from sansregret.experts.kernels.outcome_range import confine, include
from sansregret.experts.losses import OUTCOME, LossFunction, Scorer
from sansregret.marks import Kept

PLAIN, SHIFTED = range(2)
"""The entries of the carryover: the blend as it was, and with the whole mean error added."""
ERROR_ROUNDS = 150.0
SAVING_ROUNDS = 50.0
"""The running means reach back about so many rounds."""
EVIDENCE = 9.0
"""The squared number of standard errors that a mean error must pass, in the long run."""
EARLY_EVIDENCE = 30.0
"""So much more, over the degrees of freedom: with few errors, Student's t has long tails."""
FEW_ROUNDS = 6
"""So few errors can agree by chance, so their mean must also pass the span of the forecasts. That
demand fades over as many again."""
MOST_DEVIATIONS = 10.0
"""After the first few, no error is taken as further from the mean than so many usual ones."""


class SharedBias(NamedTuple):
    """Adds the blend's mean error m, times max(0, 1 − evidence · (its standard error / m)²).

    It does so only while adding m has lately lowered the loss. A mean is not what every loss
    aims at, and a bias can end.
    """

    current: CurrentRow
    carryover: Floats
    scorer: Scorer
    most_share: float  # 1, or 0 to correct nothing
    extremes: Kept  # of the outcomes
    mean: Kept
    variance: Kept
    rounds: Kept
    saving: Kept  # [0]: the recent mean of the loss that the whole shift saved
    share: Kept  # [0]: of the mean, that is added

    @classmethod
    def create(
        cls, current: CurrentRow, loss: LossFunction, carryover: Floats, corrects: bool
    ) -> Self:
        scorer = loss.scorer(current.terms, 2, slopes=False)
        return cls(current, carryover, scorer, float(corrects), np.zeros(2), *np.zeros((5, 1)))

    def issue(self) -> None:
        """Correct the current prediction."""
        blend = self.current.prediction[0]
        shifted = confine(self.extremes, blend + self.mean[0], blend)
        self.carryover[PLAIN], self.carryover[SHIFTED] = blend, shifted
        corrected = confine(self.extremes, blend + self.share[0] * self.mean[0], blend)
        self.current.prediction[0], self.current.correction[0] = corrected, corrected - blend

    def settle(self, lag: float) -> None:
        """`lag` is how many outcomes are usually learned while a row waits for its own."""
        outcome, scorer = self.current.terms[OUTCOME], self.scorer
        scorer.points[PLAIN] = self.carryover[PLAIN]
        scorer.points[SHIFTED] = self.carryover[SHIFTED]
        invoke(scorer.run)
        include(self.extremes, outcome)
        rounds = self.rounds[0] = min(self.rounds[0] + 1, ERROR_ROUNDS)
        deviation = outcome - self.carryover[PLAIN] - self.mean[0]
        saved = scorer.losses[PLAIN] - scorer.losses[SHIFTED]
        most = MOST_DEVIATIONS**2 * (self.variance[0] + self.mean[0] ** 2)
        if rounds >= FEW_ROUNDS and deviation**2 > most > 0:
            kept = math.sqrt(most) / abs(deviation)
            deviation, saved = kept * deviation, kept * saved
        step = 1 / rounds
        self.mean[0] += step * deviation
        self.variance[0] = (1 - step) * (self.variance[0] + step * deviation**2)
        self.saving[0] += (saved - self.saving[0]) / min(rounds, SAVING_ROUNDS)
        self.share[0] = 0.0
        # Rows that were in flight together repeat one another's news.
        independent = 1 + (rounds - 1) / (1 + lag)
        if rounds > 1 and self.saving[0] > 0 and abs(self.mean[0]) > TIE * abs(outcome):
            low, high = self.current.span()
            freedom = 1 / (independent - 1)
            doubt = (EVIDENCE + EARLY_EVIDENCE * freedom) * self.variance[0] * freedom
            doubt += min(max(2 - independent / FEW_ROUNDS, 0.0), 1.0) * (high - low) ** 2
            if doubt < self.mean[0] ** 2:
                self.share[0] = self.most_share * (1 - doubt / self.mean[0] ** 2)
