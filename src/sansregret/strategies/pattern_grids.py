"""The pattern-matching rules as their papers run them: mixed over a grid of parameters."""

from dataclasses import dataclass
from itertools import product

from sansregret.engine import Period, Strategy
from sansregret.engine.context import Context
from sansregret.engine.strategy import wire
from sansregret.engine.wiring import Wiring
from sansregret.parameters import parameter
from sansregret.strategies.distances import Measuring
from sansregret.strategies.leaders import FTL, BestSoFar
from sansregret.strategies.mix import Recipe, wire_mix
from sansregret.strategies.passive import BAH
from sansregret.strategies.patterns import BK, BNN, CORN, Matcher, Pattern, after


class _Patterns(Recipe):
    """A mix whose pattern rules share one history, and their distances."""

    def _wire(self, context: Context, period: Period) -> Wiring:
        parent, children = self.members()
        criteria = [child.criterion() for child in children if isinstance(child, Pattern)]
        windows = tuple(criterion.window for criterion in criteria)
        measuring = wire(Measuring(windows, criteria[0].correlated), context, period)
        shared = [
            Matcher(child, measuring.state) if isinstance(child, Pattern) else child
            for child in children
        ]
        return after(measuring, wire_mix(parent, shared, context))


@dataclass(frozen=True)
class CORNU(_Patterns):
    """Buy and hold over CORN's windows from 1 to `window`.

    Args:
        window: The longest window.
        rho: As in CORN.

    Examples:
        >>> sr.backtest(sr.CORNU(window=2), sr.load_dataset("djia")).allocation.market.assets
        ('corn:window=1', 'corn:window=2')
    """

    name = "corn-u"
    cost = "N t w"
    paper = CORN.paper

    window: int = parameter(5, 1, 100, whole=True)
    rho: float = parameter(0.1, -1, 1)

    def members(self) -> tuple[Strategy, list[Strategy]]:
        return BAH(), [CORN(window, self.rho) for window in range(1, self.window + 1)]


@dataclass(frozen=True)
class _GridOfPatterns(_Patterns):
    cost = "N t w × levels"

    window: int = parameter(5, 1, 100, whole=True)
    levels: int = parameter(10, 2, 100, whole=True)

    def points(self) -> list[tuple[int, int]]:
        return list(product(range(1, self.window + 1), range(self.levels)))


class CORNK(_GridOfPatterns):
    """The richest tenth, by wealth, of CORN over windows to `window` and ρ = 0, 1/levels, …

    Args:
        window: The longest window.
        levels: How many values ρ takes.

    Examples:
        >>> shares = sr.backtest(sr.CORNK(), sr.load_dataset("djia")).allocation.next_weights
        >>> len(shares), int((shares > 0).sum())
        (50, 5)
    """

    name = "corn-k"
    paper = CORN.paper

    def members(self) -> tuple[Strategy, list[Strategy]]:
        grid: list[Strategy] = [
            CORN(window, level / self.levels) for window, level in self.points()
        ]
        return BestSoFar(top=max(len(grid) // 10, 1)), grid


class BKMix(_GridOfPatterns):
    """Buy and hold over BK with windows to `window` and radii 1, 1/2, … 1/levels, and FTL.

    Args:
        window: The longest window.
        levels: How many radii there are.

    Examples:
        >>> sr.backtest(sr.BKMix(1, levels=2), sr.load_dataset("djia")).allocation.market.assets
        ('ftl', 'bk:window=1,radius=1', 'bk:window=1,radius=0.5')
    """

    name = "bk-mix"
    paper = BK.paper

    def members(self) -> tuple[Strategy, list[Strategy]]:
        return BAH(), [FTL(), *(BK(window, 1 / (level + 1)) for window, level in self.points())]


class BNNMix(_GridOfPatterns):
    """Buy and hold over BNN with windows to `window` and fractions from 0.02 to 0.52, and FTL.

    Args:
        window: The longest window.
        levels: How many fractions there are.

    Examples:
        >>> sr.backtest(sr.BNNMix(1, levels=2), sr.load_dataset("djia")).allocation.market.assets
        ('ftl', 'bnn:window=1,fraction=0.02', 'bnn:window=1,fraction=0.52')
    """

    name = "bnn-mix"
    paper = BNN.paper

    def members(self) -> tuple[Strategy, list[Strategy]]:
        step = 0.5 / (self.levels - 1)
        grid = [BNN(window, round(0.02 + level * step, 12)) for window, level in self.points()]
        return BAH(), [FTL(), *grid]
