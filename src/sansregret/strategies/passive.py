"""Rules that learn nothing: buy and hold, and constant weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Mask
from sansregret.engine import Bounds, Evidence, Period, Replay
from sansregret.engine.context import Context
from sansregret.engine.wiring import Wiring
from sansregret.errors import InputError
from sansregret.marks import FromZero, Known, Weights
from sansregret.numerics.vectors import add_up, copy, dot, extremes, filled, scale, uniform, zeros
from sansregret.strategies.base import BuiltIn

# A holding is never let underflow to 0, since its asset could come back.
_FLOOR = 1e-200
_NEWCOMER = -1.0


class _Holding(NamedTuple):
    weights: FromZero
    depths: FromZero  # ln(true weight / weight): below 0 only on the floor
    # The share that waits for an asset that was halted at the start, or the mark of a newcomer.
    unbought: Annotated[Floats, Known((-1,), _NEWCOMER)]
    listed: Mask

    def update(self, period: Period) -> None:
        n, held = len(period.assets), period.ordered
        if add_up(held, n) == 0:  # nothing could be bought yet
            for i in range(n):
                self.weights[i] = self.unbought[i] = 1 / n
            return
        copy(held, self.weights, n)
        if dot(self.unbought, self.unbought, n) > 0:
            for i in range(n):
                if held[i] > 0 or (period.observed[i] and period.relatives[i] == 0):
                    self.unbought[i] = 0.0
            self._buy(period)
        if extremes(held, n)[0] < _FLOOR or add_up(self.depths, n) < 0:
            self._keep_afloat(period)

    def _buy(self, period: Period) -> None:
        """Sell a part of every holding, to give what can now be bought its share."""
        n, listed = len(period.assets), 0
        staying = waiting = due = 0.0
        for i in range(n):
            listed += self.listed[i]
            staying += self.weights[i] if self.listed[i] else 0.0
            waiting += 0.0 if period.tradable[i] else max(self.unbought[i], 0.0)
        for i in range(n):
            due += self._share(i, listed, waiting) if period.tradable[i] else 0.0
        if due == 0:
            return
        scale(self.weights, max(1 - due, 0.0) / staying if staying > 0 else 0.0, self.weights, n)
        for i in range(n):
            if not self.listed[i]:
                self.weights[i] = 0.0
            elif period.tradable[i]:
                self.weights[i] += self._share(i, listed, waiting) / max(due, 1.0)

    def _share(self, slot: int, listed: int, waiting: float) -> float:
        unbought = float(self.unbought[slot])
        return 1 / listed if unbought == _NEWCOMER else unbought / max(1 - waiting, _FLOOR)

    def _keep_afloat(self, period: Period) -> None:
        for i, held in enumerate(period.ordered[: len(period.assets)]):
            if (held < _FLOOR or self.depths[i] < 0) and held > 0 and period.tradable[i]:
                true = math.log(held) + self.depths[i]
                self.depths[i] = min(true - math.log(_FLOOR), 0.0)
                self.weights[i] = math.exp(true - self.depths[i])


class BAH(BuiltIn):
    """Buy and hold: equal amounts at the start, and no trade while the assets stay the same.

    This is the wealth potential over single assets. It buys a newcomer at its first price, with an
    equal share that the holdings pay for in proportion, and spreads the proceeds of a delisting
    likewise. An asset that is halted at the start gets its share when it first trades.

    Examples:
        >>> round(sr.backtest(sr.BAH(), sr.load_dataset("nyse-o")).final_wealth, 4)
        14.4973
    """

    name = "bah"
    guarantee = "regret against the best asset ≤ ln N"
    _buys_and_holds = True
    _steps_from_holdings = True

    def state(self, n_assets: int) -> _Holding:
        unbought, listed = filled(n_assets, 1 / n_assets), np.ones(n_assets, bool)
        return _Holding(uniform(n_assets), zeros(n_assets), unbought, listed)

    def _wire_state(self, state: _Holding, context: Context, period: Period) -> Wiring:
        return super()._wire_state(state._replace(listed=context.close.listed), context, period)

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
