"""Pattern matching: hold what would have been best after the past windows most like the latest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke
from sansregret.engine import Period
from sansregret.engine.context import Context
from sansregret.engine.strategy import ListedRule, is_own, wire
from sansregret.engine.wiring import Wiring
from sansregret.marks import Weights
from sansregret.numerics.selection import smallest_but
from sansregret.numerics.vectors import TIE, zeros
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.distances import Distances, Measuring
from sansregret.strategies.history import History, LastOptimum

MAX_WINDOW = 1000


class Criterion(NamedTuple):
    """Which past windows match the latest."""

    window: int
    cut: float  # the greatest distance or, by rank, the share of windows
    correlated: bool = False  # the distance is minus the correlation, and not Euclidean
    by_rank: bool = False


class _Matching(NamedTuple):
    weights: Weights
    last_optimum: LastOptimum
    criterion: Criterion
    past: History
    distances: Floats  # of each window from the latest, by its last row

    def update(self, period: Period) -> None:
        n, past, window = len(period.assets), self.past, self.criterion.window
        last, rows, count = past.length[0] - 1, past.solver.rows, 0
        if last > window:
            distances, cut = self.distances[window - 1 : last], self.criterion.cut
            if self.criterion.by_rank:
                cut = smallest_but(distances, max(int(cut * len(distances) + 1e-9), 1) - 1)
            for k in range(len(distances)):
                rows[np.uint64(count)] = window + k  # the period that followed
                count += distances[k] <= cut + TIE
        for row in rows[:count]:
            if past.is_informative(row):
                past.optimise(count, self.last_optimum, self.weights)
                return
        for i in range(n):
            self.weights[i] = 1 / n


@dataclass(frozen=True)
class Matcher(ListedRule):
    """A pattern rule that reads distances which are kept for it, and perhaps for others."""

    pattern: "Pattern"
    distances: Distances

    def _opening_state(self, columns: Integers, room: int, periods: int) -> _Matching:
        criterion, n = self.pattern.criterion(), len(columns)
        weights, last_optimum = zeros(2, room)
        weights[:n], last_optimum[0] = 1 / n, 1.0
        own = self.distances.of_window(criterion.window)
        return _Matching(weights, last_optimum, criterion, self.distances.past, own)

    def __str__(self) -> str:
        return str(self.pattern)


class _InTurn(NamedTuple):
    first: Call
    second: Call

    def update(self) -> None:
        invoke(self.first)
        invoke(self.second)


def after(measuring: Wiring, matching: Wiring) -> Wiring:
    """Bring the distances up to date, and then run the rules that read them."""
    return matching._replace(step=Call(_InTurn(measuring.step, matching.step).update))


class Pattern(BuiltIn):
    """A rule that is told from the others by its criterion."""

    cost = "N t"

    def criterion(self) -> Criterion:
        raise NotImplementedError

    def _wire(self, context: Context, period: Period) -> Wiring:
        if is_own(self):
            return super()._wire(context, period)
        criterion = self.criterion()
        measuring = wire(Measuring((criterion.window,), criterion.correlated), context, period)
        return after(measuring, wire(Matcher(self, measuring.state), context, period))


@dataclass(frozen=True)
class CORN(Pattern):
    """The best constant weights over the periods that followed a window correlated ≥ ρ with now.

    Windows of relatives are flattened, and a constant one correlates 0. Weights are uniform while
    t ≤ `window` + 1, and when nothing matches.

    Args:
        window: How many periods make a pattern.
        rho: ρ.

    Examples:
        >>> round(sr.backtest(sr.CORN(), sr.load_dataset("djia")).final_wealth, 3)
        0.79
    """

    name = "corn"
    paper = "Li, Hoi and Gopalkrishnan (2011)"

    window: int = parameter(5, 1, MAX_WINDOW, whole=True)
    rho: float = parameter(0.1, -1, 1)

    def criterion(self) -> Criterion:
        return Criterion(self.window, correlated=True, cut=-self.rho)


@dataclass(frozen=True)
class BK(Pattern):
    """CORN, matching the windows within a Euclidean `radius` of the latest.

    Args:
        window: How many periods make a pattern.
        radius: The greatest distance between two windows of relatives that match.

    Examples:
        >>> round(sr.backtest(sr.BK(), sr.load_dataset("djia")).final_wealth, 3)
        1.106
    """

    name = "bk"
    paper = "Györfi, Lugosi and Udina (2006)"

    window: int = parameter(5, 1, MAX_WINDOW, whole=True)
    radius: float = parameter(0.3)

    def criterion(self) -> Criterion:
        return Criterion(self.window, cut=self.radius)


@dataclass(frozen=True)
class BNN(Pattern):
    """CORN, matching the nearest `fraction` of past windows.

    Their number is rounded down, but is at least one, and ties are all included.

    Args:
        window: How many periods make a pattern.
        fraction: The share of past windows that match.

    Examples:
        >>> round(sr.backtest(sr.BNN(), sr.load_dataset("djia")).final_wealth, 3)
        1.157
    """

    name = "bnn"
    paper = "Györfi, Udina and Walk (2008)"

    window: int = parameter(5, 1, MAX_WINDOW, whole=True)
    fraction: float = parameter(0.1, 0, 1)

    def criterion(self) -> Criterion:
        return Criterion(self.window, cut=self.fraction, by_rank=True)
