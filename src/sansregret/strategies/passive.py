"""Rules that learn nothing: buy and hold, and constant weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import lanes
from sansregret.engine import Bounds, Evidence, Period
from sansregret.errors import InputError
from sansregret.numerics.vectors import add_up
from sansregret.strategies.base import BuiltIn

# A holding is never let underflow to 0, since its asset could come back.
_FLOOR = 1e-200


class _Holding(NamedTuple):
    weights: Floats
    depths: Floats  # ln(true weight / weight): below 0 only on the floor

    def update(self, period: Period) -> None:
        if add_up(period.held, len(period.held)) == 0:  # nothing could be bought yet
            return
        for i, held in enumerate(period.held):
            self.weights[i] = held
            if (held < _FLOOR or self.depths[i] < 0) and held > 0 and period.tradable[i]:
                true = math.log(held) + self.depths[i]
                self.depths[i] = min(true - math.log(_FLOOR), 0.0)
                self.weights[i] = math.exp(true - self.depths[i])


class BAH(BuiltIn):
    """Buy and hold: equal amounts at the start, and no trade after that.

    This is the wealth potential over single assets. It never buys a late listing, and spreads
    the proceeds of a delisting in proportion to its holdings.
    """

    name = "bah"
    guarantee = "regret against the best asset ≤ ln N"

    def state(self, n_assets: int) -> _Holding:
        return _Holding(np.full(n_assets, 1 / n_assets), np.zeros(n_assets))

    def bounds(self, evidence: Evidence) -> Bounds:
        return Bounds(best_asset=math.log(evidence.relatives.shape[1]))


class _Constant(NamedTuple):
    weights: Floats

    def update(self, period: Period) -> None:
        pass


@dataclass(frozen=True)
class CRP(BuiltIn):
    """The constantly rebalanced portfolio: back to the same `weights`, by default equal ones.

    In a spec the weights are separated by spaces: "crp:weights=0.6 0.4".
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

    def state(self, n_assets: int) -> _Constant:
        if self.weights is None:
            return _Constant(lanes.filled(n_assets, 1 / n_assets))
        if len(self.weights) != n_assets:
            raise InputError(f"crp has {len(self.weights)} weights for {n_assets} assets.")
        return _Constant(np.array(self.weights, float))
