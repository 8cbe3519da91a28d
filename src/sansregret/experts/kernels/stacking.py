"""Stacking: the members of a bank each blend the experts, and a meta-learner blends the members."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import invoke, lanes
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    absolute,
    if_above,
    load,
    maximum,
    minimum,
    pick,
    splat,
    store,
    total,
)
from sansregret.experts.kernels.blender import Blender, CurrentRow
from sansregret.experts.kernels.loss_scale import LossScale
from sansregret.experts.kernels.meta_learner import TIE, MetaLearner, saving
from sansregret.experts.losses import OUTCOME, LossFunction, Scorer
from sansregret.learners.banks import Bank
from sansregret.marks import Part
from sansregret.numerics.vectors import copy


class StackedBlend(NamedTuple):
    """Saved files know the meta-learner as `chair` and the scale as `yardstick`."""

    current: CurrentRow
    bank: Annotated[Bank, Part()]
    chair: Annotated[MetaLearner, Part()]
    yardstick: Annotated[LossScale, Part()]
    trust: Floats  # multiplies each expert's weight: the prior, or less
    linear: Floats  # 1 for a member that learns from the loss's slope, and 0 from the loss itself
    members: Scorer
    experts: Scorer
    to_one: Floats  # what makes each member's weights add up to 1
    newcomer: Floats  # each member's weight for an expert that it has not seen
    absent_share: Floats  # the weight of absent experts, for each unit of the others' claims

    @classmethod
    def create(
        cls,
        current: CurrentRow,
        loss: LossFunction,
        bank: Bank,
        chair: MetaLearner,
        yardstick: LossScale,
        trust: Floats,
        linear: Sequence[bool],
    ) -> Self:
        size = chair.size
        return cls(
            current,
            bank,
            chair,
            yardstick,
            trust,
            lanes.filled(size, np.array(linear)),
            loss.scorer(current.terms, size),
            loss.scorer(current.terms, current.n, slopes=False),
            lanes.zeros(size),
            lanes.zeros(size),
            lanes.zeros(size),
        )

    def issue(self) -> None:
        current, chair = self.current, self.chair
        low, high = current.span()
        if low > high:
            current.abstain()
            return
        self._blend_each(chair.proposals, low, high)
        current.prediction[0] = min(max(chair.issue(), low), high)
        for k in range(current.n):
            shares = splat(0.0)
            if not math.isnan(current.forecasts[k]):
                for m in range(0, chair.size, LANES):
                    shares += load(chair.votes, m) * load(self.to_one, m) * self._weights(k, m)
            current.shares[k] = total(shares)

    def settle(self) -> None:
        current, (low, high) = self.current, self.current.span()
        weight = self.yardstick.measure(self._score_experts())
        if weight > 0:
            rounding = TIE * max(abs(low), abs(high))
            if current.just_issued[0]:
                copy(self.chair.proposals, self.members.points, self.chair.size)
            else:
                self._blend_each(self.members.points, low, high)
            self.chair.learn(weight, rounding)
            self._pay_members(weight, rounding)
            for j in range(0, current.n, LANES):
                f, losses = load(current.forecasts, j), maximum(load(self.experts.losses, j), 0.0)
                store(self.bank.losses, j, if_above(f, -math.inf, weight * losses, math.nan))
                store(self.bank.seen, j, if_above(f, -math.inf, 1.0, load(self.bank.seen, j)))
            invoke(self.bank.update)

    def _weights(self, k: int, m: int) -> Lanes:
        own = load(self.bank.weights, (k, m)) + self.bank.claims[k] * load(self.absent_share, m)
        return self.trust[k] * (own if self.bank.seen[k] else load(self.newcomer, m))

    def _blend_each(self, blends: Floats, low: float, high: float) -> None:
        current, bank = self.current, self.bank
        for m in range(0, self.chair.size, LANES):
            mass = blend = absent = splat(0.0)
            known = unknown = unknown_sum = claims = claims_sum = 0.0
            for k in range(current.n):
                f, trust = current.forecasts[k], self.trust[k]
                weights = trust * load(bank.weights, (k, m))
                if math.isnan(f):
                    absent += weights
                elif bank.seen[k]:
                    mass, blend, known = mass + weights, blend + f * weights, known + trust
                    claims += trust * bank.claims[k]
                    claims_sum += trust * bank.claims[k] * f
                else:
                    unknown, unknown_sum = unknown + trust, unknown_sum + trust * f
            absent_share = absent * (1 / claims if claims else 0.0)
            mass += claims * absent_share
            # The others' mean weight leaves a newcomer exactly its share of the prior.
            newcomer = mass * (1 / known) if known else splat(1.0)
            to_one = 1 / (mass + unknown * newcomer)
            blend = (blend + claims_sum * absent_share + unknown_sum * newcomer) * to_one
            store(self.absent_share, m, absent_share)
            store(self.newcomer, m, newcomer)
            store(self.to_one, m, to_one)
            store(blends, m, minimum(maximum(blend, low), high))

    def _score_experts(self) -> float:
        """Return the mean size of their losses."""
        copy(self.current.forecasts, self.experts.points, len(self.current.forecasts))
        invoke(self.experts.run)
        sizes = splat(0.0)
        for j in range(0, self.current.n, LANES):
            f = load(self.current.forecasts, j)
            sizes += if_above(f, -math.inf, absolute(load(self.experts.losses, j)), 0.0)
        return float(total(sizes) / self.current.present())

    def _pay_members(self, weight: float, rounding: float) -> None:
        members, outcome = self.members, self.current.terms[OUTCOME]
        for m in range(0, self.chair.size, LANES):
            blend = load(members.points, m)
            store(members.points, m, if_above(absolute(blend - outcome), rounding, blend, outcome))
        invoke(members.run)
        for k in range(self.current.n):
            for m in range(0, self.chair.size, LANES):
                excess = load(members.points, m) - pick(self.current.forecasts, k)
                saved = saving(load(members.losses, m), pick(self.experts.losses, k))
                regret = if_above(
                    load(self.linear, m), 0.0, load(members.slopes, m) * excess, saved
                )
                regret = if_above(absolute(excess), rounding, weight * regret, 0.0)
                store(self.bank.gains, (k, m), regret)


def stack_of_rates(
    current: CurrentRow, loss: LossFunction, bank: Bank, boldness: float, memory: float = 1.0
) -> Blender:
    """Every member learns from the loss's slope, and all start with equal votes."""
    size = bank.weights.shape[1]
    carryover = np.zeros(size + 1)
    chair = MetaLearner.create(current, loss, carryover, boldness, memory)
    yardstick = LossScale.create(most_rounds=50.0, slack=1.0)
    state = StackedBlend.create(current, loss, bank, chair, yardstick, current.prior, [True] * size)
    return Blender.of(state, current, carryover)
