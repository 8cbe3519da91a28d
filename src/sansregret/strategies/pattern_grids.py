"""The pattern-matching rules as their papers run them: mixed over a grid of parameters."""

from dataclasses import dataclass
from itertools import product

from sansregret.engine import Strategy
from sansregret.parameters import parameter
from sansregret.strategies.leaders import FTL, BestSoFar
from sansregret.strategies.mix import Recipe
from sansregret.strategies.passive import BAH
from sansregret.strategies.patterns import BK, BNN, CORN


@dataclass(frozen=True)
class CORNU(Recipe):
    """Buy and hold over CORN's windows from 1 to `window`."""

    name = "corn-u"
    cost = "N t w"
    paper = CORN.paper

    window: int = parameter(5, 1, 100, whole=True)
    rho: float = parameter(0.1, -1, 1)

    def members(self) -> tuple[Strategy, list[Strategy]]:
        return BAH(), [CORN(window, self.rho) for window in range(1, self.window + 1)]


@dataclass(frozen=True)
class _Grid(Recipe):
    cost = "N t w × levels"

    window: int = parameter(5, 1, 100, whole=True)
    levels: int = parameter(10, 2, 100, whole=True)

    def points(self) -> list[tuple[int, int]]:
        return list(product(range(1, self.window + 1), range(self.levels)))


class CORNK(_Grid):
    """The richest tenth, by wealth, of CORN over windows to `window` and ρ = 0, 1/levels, …"""

    name = "corn-k"
    paper = CORN.paper

    def members(self) -> tuple[Strategy, list[Strategy]]:
        grid: list[Strategy] = [
            CORN(window, level / self.levels) for window, level in self.points()
        ]
        return BestSoFar(top=max(len(grid) // 10, 1)), grid


class BKMix(_Grid):
    """Buy and hold over BK with windows to `window` and radii 1, 1/2, … 1/levels, and FTL."""

    name = "bk-mix"
    paper = BK.paper

    def members(self) -> tuple[Strategy, list[Strategy]]:
        return BAH(), [FTL(), *(BK(window, 1 / (level + 1)) for window, level in self.points())]


class BNNMix(_Grid):
    """Buy and hold over BNN with windows to `window` and fractions from 0.02 to 0.52, and FTL."""

    name = "bnn-mix"
    paper = BNN.paper

    def members(self) -> tuple[Strategy, list[Strategy]]:
        step = 0.5 / (self.levels - 1)
        grid = [BNN(window, round(0.02 + level * step, 12)) for window, level in self.points()]
        return BAH(), [FTL(), *grid]
