"""The Online Newton Step."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, invoke
from sansregret.engine import Period
from sansregret.marks import FromZero, Known, Scratch, Size, Weights
from sansregret.numerics.quadratic import Quadratic
from sansregret.numerics.vectors import add_multiple, dot, zeros
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn, find_gains


class _Newton(NamedTuple):
    """On the simplex P · g = P · (g − 1) + 1, so this works with g − 1, which keeps more digits."""

    size: Size
    weights: Weights
    pull: float
    excess: Scratch  # g − 1
    sums: FromZero
    hessian: Annotated[Floats, Known((0, 1), diagonal=1.0)]
    gradient: Scratch
    minimise: Call

    def update(self, period: Period) -> None:
        n, excess, hessian = len(period.assets), self.excess, self.hessian
        if not find_gains(self.weights, period, excess):
            return
        for i in range(n):
            excess[i] = min(excess[i] - 1, 1e100)
            self.sums[i] += excess[i]
        for i in range(n):
            add_multiple(excess, excess[i], hessian[i], n)
            self.gradient[i] = dot(hessian[i], self.weights, n) - self.pull * self.sums[i]
        invoke(self.minimise)


@dataclass(frozen=True)
class ONS(BuiltIn):
    """The Online Newton Step: δ (1 + 1/β) A⁻¹ Σ g, projected in the norm of A = I + Σ g gᵀ.

    Here g = x / (P · x). The defaults are those of the paper's experiments. Its logarithmic bound
    needs others.

    Args:
        delta: δ, the size of the step.
        beta: β.

    Examples:
        >>> round(sr.backtest(sr.ONS(), sr.load_dataset("nyse-o")).final_wealth, 2)
        109.19
    """

    name = "ons"
    cost = "N² to N³"
    paper = "Agarwal, Hazan, Kale and Schapire (2006)"

    delta: float = parameter(0.125, above=True)
    beta: float = parameter(1.0, 1e-12)

    def state(self, n_assets: int) -> _Newton:
        quadratic, pull = Quadratic.create(n_assets), self.delta * (1 + 1 / self.beta) - 1
        quadratic.point[:n_assets] = 1 / n_assets
        np.fill_diagonal(quadratic.hessian[:n_assets], 1.0)
        return _Newton(
            size=quadratic.size,
            weights=quadratic.point,
            pull=pull,
            excess=zeros(n_assets),
            sums=zeros(n_assets),
            hessian=quadratic.hessian,
            gradient=quadratic.gradient,
            minimise=Call(quadratic.solve),
        )
