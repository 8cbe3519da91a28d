"""A rule that follows weights given in advance: how audits and what-ifs use the ledger."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call
from sansregret.engine.context import Close, Context
from sansregret.engine.period import Period
from sansregret.engine.strategy import ListedRule
from sansregret.engine.wiring import Wiring
from sansregret.marks import Counter, FromZero
from sansregret.numerics.vectors import copy, zeros


class _Script(NamedTuple):
    weights: FromZero
    targets: Floats
    closes: Integers
    upcoming: Counter  # [0]: the next target
    is_constant: bool
    held: Floats
    close: Close
    is_order: Integers

    def update(self) -> None:
        close, k, n = self.close, self.upcoming[0], self.close.size[0]
        self.is_order[0] = k < len(self.closes) and self.closes[k] == close.number[0]
        if self.is_order[0]:
            self.aim(self.targets[k if len(self.targets) > 1 else 0])
            self.upcoming[0] += 1
        else:
            copy(self.held, self.weights, n)

    def aim(self, target: Floats) -> None:
        close, n = self.close, self.close.size[0]
        for slot in range(n):
            self.weights[slot] = target[close.columns[slot]]
        if self.is_constant:
            for slot in range(n):
                if self.weights[slot] > 0 and close.listed[slot]:
                    return
            for slot in range(n):
                self.weights[slot] = 1 / n


@dataclass(frozen=True)
class Replay(ListedRule):
    """Trades to `targets[k]` at `closes[k]`, which start at 0, and drifts in between.

    Without `closes` there is a target for every close. A single row of weights is then the
    target at them all, and equal weights take its place while none of its assets is listed.
    """

    targets: Floats
    closes: Integers | None = None

    def _wire(self, context: Context, period: Period) -> Wiring:
        targets = np.atleast_2d(self.targets)
        if self.closes is None and targets.strides[0] == 0:
            targets = targets[:1]
        every = context.periods + 1 if len(targets) == 1 else len(targets)
        closes = np.arange(every) if self.closes is None else self.closes.astype(np.int64)
        upcoming = np.searchsorted(closes, context.close.number, "right")
        targets, is_order = np.ascontiguousarray(targets, float), np.ones(1, np.int64)
        weights, is_constant = zeros(len(context.assets)), self.closes is None and len(targets) == 1
        script = _Script(
            weights, targets, closes, upcoming, is_constant, period.held, context.close, is_order
        )
        script.aim(targets[min(upcoming[0], len(targets)) - 1])
        return Wiring(Call(script.update), weights, is_order=is_order)
