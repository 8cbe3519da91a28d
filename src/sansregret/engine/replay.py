"""A rule that follows weights given in advance: how audits and what-ifs use the ledger."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.engine.protocol import Period, Strategy
from sansregret.numerics.vectors import copy


class _Script(NamedTuple):
    weights: Floats
    targets: Floats
    closes: Integers
    position: Integers  # the close, and the next target

    def update(self, period: Period) -> None:
        self.position[0] += 1
        close, next_target = self.position[0], self.position[1]
        due = next_target < len(self.closes) and self.closes[next_target] == close
        if due:
            copy(self.targets[next_target], self.weights, len(self.weights))
            self.position[1] += 1
        else:
            copy(period.held, self.weights, len(self.weights))


@dataclass(frozen=True)
class Replay(Strategy):
    """Trades to `targets[k]` at `closes[k]`, which start at 0, and drifts in between.

    Without `closes` there is a target for every close.
    """

    targets: Floats
    closes: Integers | None = None

    def state(self, n_assets: int) -> _Script:
        closes = np.arange(len(self.targets)) if self.closes is None else self.closes
        targets = np.ascontiguousarray(self.targets)
        return _Script(targets[0].copy(), targets, closes.astype(np.int64), np.array([0, 1]))
