"""A rule that follows weights given in advance: how audits and what-ifs use the ledger."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call
from sansregret.engine.context import Context
from sansregret.engine.period import Period
from sansregret.engine.strategy import ListedRule, Wiring
from sansregret.marks import Counter, FromZero
from sansregret.numerics.vectors import copy, zeros


class _Script(NamedTuple):
    weights: FromZero
    targets: Floats
    closes: Integers
    upcoming: Counter  # [0]: the next target
    period: Period
    size: Integers

    def update(self) -> None:
        k, n = self.upcoming[0], self.size[0]
        if k < len(self.closes) and self.closes[k] == self.period.date[0]:
            target = self.targets[k if len(self.targets) > 1 else 0]
            for slot in range(n):
                self.weights[slot] = target[self.period.assets[slot]]
            self.upcoming[0] += 1
        else:
            copy(self.period.held, self.weights, n)


@dataclass(frozen=True)
class Replay(ListedRule):
    """Trades to `targets[k]` at `closes[k]`, which start at 0, and drifts in between.

    Without `closes` there is a target for every close. A single row of weights is then the
    target at them all.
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
        weights, columns = zeros(len(context.assets)), context.columns
        weights[: len(columns)] = targets[min(upcoming[0], len(targets)) - 1, columns]
        targets = np.ascontiguousarray(targets, float)
        script = _Script(weights, targets, closes, upcoming, period, context.close.size)
        return Wiring(Call(script.update), weights)
