"""Trading late: the account repeats the trades of the rule's own paper account."""

from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke
from sansregret.engine.context import Context
from sansregret.engine.ledger import TRADED, open_ledger
from sansregret.engine.period import Period
from sansregret.engine.strategy import Strategy, Wiring
from sansregret.errors import InputError
from sansregret.marks import FromZero, Kept, Part
from sansregret.numerics.vectors import TIE, copy, zeros

MAX_LAG = 10_000


def require_lag(lag: int) -> int:
    if isinstance(lag, bool) or not isinstance(lag, Integral) or not 0 <= lag <= MAX_LAG:
        raise InputError(f"`lag` is a whole number of periods from 0 to {MAX_LAG:,}, not {lag!r}.")
    return int(lag)


class _Queue(NamedTuple):
    paper: Annotated[Call, Part()]
    paper_weights: Floats
    paper_summary: Floats
    waiting: FromZero  # a ring of the paper account's latest weights
    holds: Kept  # for each of those, 1 if it only drifted there
    target: FromZero
    period: Period
    size: Integers

    def update(self) -> None:
        invoke(self.paper)
        n, lag, close = self.size[0], len(self.waiting), self.period.date[0]
        due, last = close % lag, (close - 1) % lag
        copy(self.period.held if self.holds[due] else self.waiting[due], self.target, n)
        # Where nothing drifted, keeping a target looks like holding, so the last intent stands.
        drifted = False
        for i in range(n):
            drifted |= abs(self.paper_weights[i] - self.waiting[last, i]) > TIE
        self.holds[due] = self.paper_summary[TRADED] < TIE and (drifted or self.holds[last] > 0)
        copy(self.paper_weights, self.waiting[due], n)


@dataclass(frozen=True)
class Lagged(Strategy):
    """Trades to what `strategy` traded to `lag` closes ago, and holds where it held."""

    strategy: Strategy
    lag: int

    def _wire(self, context: Context, period: Period) -> Wiring:
        ledger, wiring = open_ledger(self.strategy, context)
        paper, n = Call(ledger.update), len(context.assets)
        paper()
        waiting, target = zeros(self.lag, n), zeros(n)
        waiting[:] = target[:] = ledger.weights
        # Until the first order arrives, the target is the opening weights.
        books, holds = (paper, ledger.weights, ledger.summary), np.zeros(self.lag)
        queue = _Queue(*books, waiting, holds, target, period, context.close.size)
        return wiring._replace(step=Call(queue.update), target=target)
