"""The default rule: a stack of MLewas that doubts outliers, then nudges and corrects its blend.

The settings were fitted to public series, and rounded. docs/blending.md says how they fare.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled.lanes import LANES, load, maximum, minimum, store
from sansregret.experts.kernels.bias import SharedBias
from sansregret.experts.kernels.blender import Blender, CurrentRow
from sansregret.experts.kernels.loss_scale import LossScale
from sansregret.experts.kernels.meta_learner import TIE, MetaLearner
from sansregret.experts.kernels.outliers import Outliers
from sansregret.experts.kernels.stacking import StackedBlend
from sansregret.experts.losses import OUTCOME, LossFunction
from sansregret.learners.banks import MemberSettings, forgetful
from sansregret.marks import Kept, Part

MEMBERS = (
    MemberSettings(boldness=0.6, strictness=0.2, caution=0.3),
    MemberSettings(boldness=0.5, caution=1.0),  # much like BOA
    MemberSettings(boldness=0.3, strictness=1.4),
    MemberSettings(boldness=0.8, strictness=1.5),
    MemberSettings(boldness=0.8, memory=0.95),
    MemberSettings(boldness=1.2, strictness=1.5, memory=0.8),
    MemberSettings(boldness=1.6, strictness=0.7),
    MemberSettings(boldness=0.2, strictness=0.5),
)
MEMBER_PRIOR = (3.0, 3.0, 3.0, 1.0, 1.5, 1.0, 1.0, 0.5)
LINEAR = (True,) * 6 + (False,) * 2  # the last two learn from the experts' own losses
STALENESS = tuple(-6 * math.log(member.memory) for member in MEMBERS)


class Nudge(NamedTuple):
    """Adds a `share` of the blend's recent error, and a `pull` toward the last outcome."""

    prior: float
    share: float = 0.0
    memory: float = 0.0  # of the mean that gives the recent error
    pull: float = 0.0


NUDGES = (
    Nudge(prior=3.0),  # the blend as it is
    Nudge(prior=1.5, share=-0.15, memory=0.4),
    Nudge(prior=1.0, share=0.15, pull=-0.15),
    Nudge(prior=1.0, share=0.35),
    Nudge(prior=0.5, share=0.3, memory=0.7, pull=0.4),
    Nudge(prior=0.7, share=0.25, memory=0.8, pull=-0.15),
    Nudge(prior=2.5, share=0.35, memory=0.85),
    Nudge(prior=2.0, share=1.0, memory=0.99),
)
MOST_SPANS = 10.0
"""A nudge remembers no error as more than this many times the span of the row's forecasts."""


class Nudged(NamedTuple):
    """Where the last outcomes foretell its error, moves a blend toward an outermost forecast.

    The fields `committee` and `chair` keep the names under which they are saved.
    """

    outliers: Annotated[Outliers, Part()]
    committee: Annotated[StackedBlend, Part()]
    chair: Annotated[MetaLearner, Part()]
    bias: Annotated[SharedBias, Part()]
    errors: Kept  # the blend's recent ones, for each nudge
    last_outcome: Kept
    shares: Floats
    memories: Floats
    pulls: Floats

    def issue(self) -> None:
        current = self.committee.current
        low, high = current.span()
        if low > high:
            current.abstain()
            return
        self.outliers.issue()
        self.committee.issue()
        blend = current.prediction[0]
        gap = self.last_outcome[0] - blend if self.chair.rounds[0] else 0.0
        moved = blend + load(self.shares, 0) * load(self.errors, 0) + load(self.pulls, 0) * gap
        store(self.chair.proposals, 0, minimum(maximum(moved, low), high))
        nudged = min(max(self.chair.issue(), low), high)
        if abs(nudged - blend) > TIE * max(abs(blend), abs(nudged)):
            edge = high if nudged > blend else low
            way = (nudged - blend) / (edge - blend)
            for j in range(0, current.n, LANES):
                store(current.shares, j, (1 - way) * load(current.shares, j))
            current.add_share(edge, way)
            current.prediction[0] = nudged
        self.bias.issue()

    def settle(self) -> None:
        current = self.committee.current
        self.outliers.settle()
        self.committee.settle()
        outcome, (low, high) = current.terms[OUTCOME], current.span()
        self.chair.learn(self.committee.yardstick.weight[0], TIE * max(abs(low), abs(high)))
        most, memories = MOST_SPANS * (high - low), load(self.memories, 0)
        error = min(max(outcome - self.chair.proposals[0], -most), most)
        store(self.errors, 0, memories * load(self.errors, 0) + (1 - memories) * error)
        self.last_outcome[0] = outcome
        self.bias.settle(self.chair.lag[0])


def auto(current: CurrentRow, loss: LossFunction, *, corrects: bool = True) -> Blender:
    def stack(carryover: Floats, trust: Floats) -> StackedBlend:
        chair = MetaLearner.create(current, loss, carryover, 0.7, 0.97, MEMBER_PRIOR, STALENESS)
        bank = forgetful(current.n, MEMBERS)
        yardstick = LossScale.create(most_rounds=100.0, slack=10.0)
        return StackedBlend.create(current, loss, bank, chair, yardstick, trust, LINEAR)

    size = LANES + 1
    if loss.of_probabilities:
        # The probabilities of several outcomes must share their weights, and get no correction,
        # in order to add up to 1. Doubts and nudges would look at each outcome's own forecasts.
        carryover = np.zeros(size)
        plain = stack(carryover, current.prior)
        return Blender.of(plain, current, carryover)
    carryover = np.zeros(2 * size + 4)
    of_members, of_nudges, of_outliers, of_bias = np.split(carryover, [size, 2 * size, -2])
    priors, *settings = np.array(NUDGES).T.copy()
    outliers = Outliers.create(current, of_outliers)
    chair = MetaLearner.create(current, loss, of_nudges, 1.1, 0.99, priors.tolist())
    blend = stack(of_members, outliers.trust)
    bias = SharedBias.create(current, loss, of_bias, corrects)
    state = Nudged(outliers, blend, chair, bias, np.zeros(LANES), np.zeros(1), *settings)
    return Blender.of(state, current, carryover)
