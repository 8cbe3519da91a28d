"""Rules that learn nothing: buy and hold, and constant weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.engine import Bounds, Evidence, Period, Replay
from sansregret.engine.context import Context
from sansregret.engine.strategy import Wiring
from sansregret.errors import InputError
from sansregret.marks import FromZero, Weights
from sansregret.numerics.vectors import add_up, copy, extremes, filled, scale, uniform, zeros
from sansregret.strategies.base import BuiltIn

# A holding is never let underflow to 0, since its asset could come back.
_FLOOR = 1e-200


class _Holding(NamedTuple):
    weights: FromZero
    depths: FromZero  # ln(true weight / weight): below 0 only on the floor
    unbought: FromZero  # the share that waits for an asset that was halted at the start

    def update(self, period: Period) -> None:
        n = len(period.assets)
        if add_up(period.held, n) == 0:  # nothing could be bought yet
            return
        copy(period.held, self.weights, n)
        if add_up(self.unbought, n) > 0:
            self._buy_reopened(period)
        if extremes(period.held, n)[0] < _FLOOR or add_up(self.depths, n) < 0:
            self._keep_afloat(period)

    def _buy_reopened(self, period: Period) -> None:
        n, due = len(period.assets), 0.0
        for i in range(n):
            if period.held[i] > 0:
                self.unbought[i] = 0.0
        for i in range(n):
            due += self.unbought[i] * period.tradable[i]
        due_share = 1 / (1 - add_up(self.unbought, n) + due)
        scale(self.weights, max(1 - due * due_share, 0.0), self.weights, n)
        for i in range(n):
            if period.tradable[i]:
                self.weights[i] += self.unbought[i] * due_share
                self.unbought[i] = 0.0

    def _keep_afloat(self, period: Period) -> None:
        for i, held in enumerate(period.held[: len(period.assets)]):
            if (held < _FLOOR or self.depths[i] < 0) and held > 0 and period.tradable[i]:
                true = math.log(held) + self.depths[i]
                self.depths[i] = min(true - math.log(_FLOOR), 0.0)
                self.weights[i] = math.exp(true - self.depths[i])


class BAH(BuiltIn):
    """Buy and hold: equal amounts at the start, and no trade after that.

    This is the wealth potential over single assets. It never buys a late listing, and spreads
    the proceeds of a delisting in proportion to its holdings. An asset that is halted at the
    start gets its share when it first trades.

    Examples:
        >>> round(sr.backtest(sr.BAH(), sr.load_dataset("nyse-o")).final_wealth, 4)
        14.4973
    """

    name = "bah"
    guarantee = "regret against the best asset ≤ ln N"
    _never_trades = True

    def state(self, n_assets: int) -> _Holding:
        return _Holding(uniform(n_assets), zeros(n_assets), filled(n_assets, 1 / n_assets))

    def bounds(self, evidence: Evidence) -> Bounds:
        return Bounds(best_asset=math.log(evidence.relatives.shape[1]))


class _Equal(NamedTuple):
    weights: Weights

    def update(self, period: Period) -> None:
        pass


@dataclass(frozen=True)
class CRP(BuiltIn):
    """The constantly rebalanced portfolio: back to the same `weights`, by default equal ones.

    Args:
        weights: One for each column of the market. In a spec they are separated by spaces:
            "crp:weights=0.6 0.4".

    Examples:
        >>> pair = sr.load_dataset("nyse-o").select(["iroqu", "kinar"])
        >>> round(sr.backtest(sr.CRP([0.55, 0.45]), pair).final_wealth, 4)
        73.619
    """

    name = "crp"
    weights: Sequence[float] | Floats | None = None

    def __post_init__(self) -> None:
        if self.weights is None:
            return
        weights = np.atleast_1d(self.weights)
        numeric = weights.dtype.kind in "iuf" and weights.ndim == 1
        if not (numeric and (weights >= 0).all() and abs(weights.sum() - 1) < 1e-6):
            raise InputError("The weights of crp must be numbers of at least 0 that sum to 1.")
        object.__setattr__(self, "weights", tuple(weights.tolist()))

    def state(self, n_assets: int) -> _Equal:
        return _Equal(uniform(n_assets))

    def _wire(self, context: Context, period: Period) -> Wiring:
        if self.weights is None:
            return super()._wire(context, period)
        if len(self.weights) != len(context.assets):
            raise InputError(
                f"There are {len(self.weights)} weights for {len(context.assets)} assets."
            )
        return Replay(np.array(self.weights))._wire(context, period)
