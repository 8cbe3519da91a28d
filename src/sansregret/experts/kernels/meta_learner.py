"""The learner that blends a few proposals: the blends of rules, of penalties, or of nudges."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import invoke, jitable
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    absolute,
    if_above,
    load,
    maximum,
    minimum,
    pick,
    store,
)
from sansregret.experts.kernels.blender import CurrentRow
from sansregret.experts.losses import LossFunction, Scorer
from sansregret.learners import Learner
from sansregret.learners.banks import RECORD_MEMORY
from sansregret.learners.second_order import ml_ewa
from sansregret.marks import Kept, Part
from sansregret.numerics.elementary import exp, log
from sansregret.numerics.vectors import copy, dot, extremes, normalise

TIE = 1e-12
"""Values this close, relative to their size, differ only by rounding."""
WINDOW = 200.0
"""Running means reach back about so many rounds."""
MOST_STALENESS = 12.0
FAIR_RECORD = 1.5
"""A proposal that has lost more than this many times the least loses votes for it."""


@jitable
def saving(loss: Lanes, other: Lanes) -> Lanes:
    """How much less the other loses, and 0 if that is only rounding."""
    saved = loss - other
    return if_above(absolute(saved), 100 * TIE * absolute(loss), saved, 0.0)


class MetaLearner(NamedTuple):
    """Blends proposals, by MLewa on the losses of those that were really issued.

    Where outcomes come late, the rows in flight repeat one another's news. So it is less
    bold by the root of their number, and trusts less in proposals that soon go stale.
    """

    size: int
    learner: Annotated[Learner, Part(count="size")]
    prior: Floats
    staleness: Floats  # what each round of lag takes from the logarithm of a proposal's prior
    proposals: Floats
    stamp: Floats  # [0]: `rounds` when the proposals were issued
    scorer: Scorer
    votes: Kept
    records: Kept  # each proposal's recent loss
    rounds: Kept  # [0]: how many it has learned from
    lag: Kept  # [0]: how many it learned from while a row waited, on average

    @classmethod
    def create(
        cls,
        current: CurrentRow,
        loss: LossFunction,
        carryover: Floats,
        boldness: float | None = None,
        memory: float = 1.0,
        prior: Sequence[float] | None = None,
        staleness: Sequence[float] | None = None,
    ) -> Self:
        """`carryover` has room for the proposals, in whole lanes, and for the stamp."""
        size = len(carryover) - 1
        weights = np.ones(size) if prior is None else np.array(prior)
        return cls(
            size,
            ml_ewa(size, boldness, memory),
            weights,
            np.zeros(size) if staleness is None else np.array(staleness),
            carryover[:size],
            carryover[size:],
            loss.scorer(current.terms, size + 1, slopes=False),
            weights / weights.sum(),
            np.zeros(size),
            np.zeros(1),
            np.zeros(1),
        )

    def issue(self) -> float:
        self.stamp[0] = self.rounds[0]
        return dot(self.votes, self.proposals, self.size)

    def learn(self, weight: float, rounding: float) -> None:
        """From a round that counts for `weight`."""
        blend, scorer = dot(self.votes, self.proposals, self.size), self.scorer
        copy(self.proposals, scorer.points, self.size)
        store(scorer.points, self.size, blend)
        invoke(scorer.run)
        for m in range(0, self.size, LANES):
            saved = weight * saving(pick(scorer.losses, self.size), load(scorer.losses, m))
            apart = absolute(blend - load(self.proposals, m))
            store(self.learner.gains, m, if_above(apart, rounding, saved, 0.0))
            recent = RECORD_MEMORY * load(self.records, m) + weight * maximum(
                load(scorer.losses, m), 0.0
            )
            store(self.records, m, recent)
        invoke(self.learner.update)
        waited = self.rounds[0] - self.stamp[0]
        self.rounds[0] += 1
        self.lag[0] += (waited - self.lag[0]) / min(self.rounds[0], WINDOW)
        self._vote(self.lag[0])

    def _vote(self, lag: float) -> None:
        # MLewa drops all that trail at one pace. Their records tell the poor from the hopeless.
        least, greatest = extremes(self.records, self.size)
        fair = max(FAIR_RECORD * least + 1e-9 * greatest, 1e-300)
        for m in range(0, self.size, LANES):
            earned = load(self.learner.weights, m)
            if lag > 0:
                stale = minimum(lag * load(self.staleness, m), MOST_STALENESS)
                earned = exp(log(earned) / math.sqrt(1 + lag) - stale)
            fitness = fair / maximum(load(self.records, m), fair)
            store(self.votes, m, earned * load(self.prior, m) * fitness * fitness)
        normalise(self.votes, self.size)
