"""Cover and Ordentlich's use of side information: a strategy for each state of a feature."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, Calls, invoke
from sansregret.engine import Period, Strategy
from sansregret.engine.context import Context
from sansregret.engine.strategy import wire
from sansregret.engine.wiring import Wiring
from sansregret.errors import InputError
from sansregret.marks import Counter, FromZero, Kept, Part
from sansregret.numerics.vectors import copy, zeros
from sansregret.parameters import check_parameters, parameter
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.specs import Spec, parse


class _Switch(NamedTuple):
    copies: Annotated[Calls, Part()]
    offers: Calls  # each puts one copy's weights in the target
    feature: Floats  # [0]: its value at this close
    states: Kept  # the values seen so far, one for each copy
    n_states: Counter
    current: Counter
    target: FromZero
    is_order: Integers

    def update(self) -> None:
        learner = self.current[0]
        invoke(self.copies[learner])
        self.choose()
        self.is_order[0] |= self.current[0] != learner

    def choose(self) -> None:
        value, k = math.inf if math.isnan(self.feature[0]) else self.feature[0], 0
        while k < self.n_states[0] and self.states[k] != value:
            k += 1
        if k == len(self.states):
            raise InputError(
                "The feature has more states than `max_states`. Bin it, or raise that."
            )
        self.states[k], self.current[0] = value, k
        self.n_states[0] = max(self.n_states[0], k + 1)
        invoke(self.offers[k])


def _offer(
    weights: Floats, its_order: Integers, target: Floats, is_order: Integers, size: Integers
) -> None:
    copy(weights, target, size[0])
    is_order[0] = its_order[0]


@dataclass(frozen=True)
class ByState(BuiltIn):
    """Any strategy, run once for each state of a feature (Cover and Ordentlich, 1996).

    The state at a close chooses the copy whose weights are held until the next close, and only
    that copy learns from the period. An unknown value is a state of its own.

    Args:
        strategy: The strategy to copy.
        feature: The name of a feature of the whole market that takes a few values.
        max_states: The most values that it may take.

    Examples:
        >>> market = sr.Market.from_relatives(np.tile([[1.1, 0.9], [0.9, 1.1]], (20, 1)))
        >>> market = market.with_features(day=np.arange(41) % 2)
        >>> rules = "eg:eta=1", sr.ByState("eg:eta=1", "day")
        >>> [round(sr.backtest(rule, market).final_wealth, 1) for rule in rules]
        [0.8, 11.2]
    """

    strategy: Spec
    feature: str
    max_states: int = parameter(12, 1, 1000, whole=True)
    minds_fees = True

    def __post_init__(self) -> None:
        check_parameters(self)
        object.__setattr__(self, "strategy", parse(self.strategy))
        object.__setattr__(self, "reads_features", (self.feature,))
        object.__setattr__(self, "chaotic", parse(self.strategy).chaotic)

    def _parts(self) -> list[Strategy]:
        return [parse(self.strategy)]

    def _wire(self, context: Context, period: Period) -> Wiring:
        feature = context.feature_table(self.reads_features)[0]
        if context.timeline.features[self.feature].ndim > 1:
            raise InputError(f"'{self.feature}' must have one value for the whole market.")
        copies = [wire(parse(self.strategy), context, period) for _ in range(self.max_states)]
        target, size = zeros(len(context.assets)), context.close.size
        steps, is_order = Calls(each.step for each in copies), np.ones(1, np.int64)
        offers = Calls(
            Call(_offer, each.target, each.is_order, target, is_order, size) for each in copies
        )
        states, (n_states, current) = np.zeros(self.max_states), np.zeros((2, 1), np.int64)
        switch = _Switch(steps, offers, feature, states, n_states, current, target, is_order)
        Call(switch.choose)()
        step, may_leave_out = Call(switch.update), copies[0].may_leave_out
        return Wiring(step, target, is_order=is_order, may_leave_out=may_leave_out)

    def __str__(self) -> str:
        return self._label or f"{self.strategy} by {self.feature}"
