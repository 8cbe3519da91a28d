"""Buy and hold, tempered: each weight is in proportion to a power of the asset's growth so far."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats
from sansregret.engine import Period
from sansregret.marks import Counter, FromMean, Weights
from sansregret.numerics.logarithms import logarithms, softmax
from sansregret.numerics.vectors import add_multiple, uniform, zeros
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn


class _Tempered(NamedTuple):
    """After t periods, the power is power / (t + 1)^decay."""

    weights: Weights
    log_growths: FromMean
    seen: Counter
    logs: Floats
    power: float
    decay: float

    @classmethod
    def create(cls, n: int, power: float, decay: float) -> Self:
        return cls(uniform(n), zeros(n), np.zeros(1, np.int64), zeros(n), power, decay)

    def update(self, period: Period) -> None:
        n = len(period.assets)
        self.seen[0] += 1
        logarithms(period.relatives, self.logs, n)
        add_multiple(self.logs, 1.0, self.log_growths, n)
        softmax(self.log_growths, self.power / (self.seen[0] + 1) ** self.decay, self.weights, n)


@dataclass(frozen=True)
class Diversity(BuiltIn):
    """The diversity-weighted portfolio: buy and hold's weights to the power p, rescaled.

    Fernholz takes the power of market capitalisations. Prices do not tell those, so here all start
    equal. A late listing starts at the others' geometric mean, and a wipe-out counts as a relative
    of 1e-250.

    Args:
        p: At 1 this is buy and hold, and at 0 equal weights.

    Examples:
        >>> market = sr.Market.from_relatives([[9.0, 1.0]])
        >>> sr.backtest(sr.Diversity(), market).next_weights.round(2).tolist()
        [0.75, 0.25]
    """

    name = "diversity"
    paper = "Fernholz (2002)"

    p: float = parameter(0.5, 0, 1)

    def state(self, n_assets: int) -> _Tempered:
        return _Tempered.create(n_assets, self.p, 0.0)


class WAAS(BuiltIn):
    """The weak aggregating algorithm over single assets: weights ∝ (x_1 ⋯ x_t)^(1/√(t+1)).

    This form was identified from the returns that FinOL stores, not from the paper. A late listing
    starts at the others' geometric mean, and a wipe-out counts as a relative of 1e-250.

    Examples:
        >>> round(sr.backtest(sr.WAAS(), sr.load_dataset("djia")).final_wealth, 4)
        0.8086
    """

    name = "waas"
    paper = "Zhang and Yang (2017)"

    def state(self, n_assets: int) -> _Tempered:
        return _Tempered.create(n_assets, 1.0, 0.5)
