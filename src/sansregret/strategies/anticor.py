"""Anticor: move weight from recent winners to the assets that tend to follow them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sansregret.arrays import Floats
from sansregret.compiled import lanes
from sansregret.compiled.lanes import (
    LANES,
    if_above,
    load,
    maximum,
    minimum,
    pick,
    splat,
    square_root,
    store,
    total,
)
from sansregret.engine import Period, Strategy
from sansregret.marks import Weights
from sansregret.numerics.elementary import log
from sansregret.numerics.products import Linear, add_product
from sansregret.numerics.vectors import (
    TIE,
    add_multiple,
    add_up,
    copy,
    fill,
    normalise,
    whole_lanes,
)
from sansregret.parameters import choice, parameter
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.history import Recent
from sansregret.strategies.mix import Recipe
from sansregret.strategies.passive import BAH


class _Claims(NamedTuple):
    weights: Weights
    logs: Recent  # two windows of log relatives
    earlier: Floats
    later: Floats
    claims: Floats
    means: Floats
    rebounds: Floats
    received: Floats
    arithmetic: Linear
    from_held: bool

    def update(self, period: Period) -> None:
        n, window, width = len(period.assets), len(self.later), whole_lanes(len(period.assets))
        claims, latest = self.claims[:width, :width], self.logs.recent[self.logs.advance()]
        for j in range(0, n, LANES):
            moves = load(period.relatives, j)
            store(latest, j, log(if_above(moves, 1e-300, moves, 1.0)))
        if self.from_held and add_up(period.ordered, n) > 0:
            copy(period.ordered, self.weights, width)
        if self.logs.seen[0] < 2 * window:
            return
        self._standardise(2 * window - 1, self.earlier[:, :width])
        self._standardise(window - 1, self.later[:, :width])
        for row in self.claims[:width]:
            fill(row[:width], 0.0)
        add_product(self.arithmetic, claims, self.earlier[:, :width].T, self.later)
        for i in range(n):
            self.rebounds[i] = max(-claims[i, i], 0.0)
        fill(self.received, 0.0)
        for i in range(n):
            sums = splat(0.0)
            for j in range(0, n, LANES):
                correlation = load(claims, (i, j))
                claim = correlation + pick(self.rebounds, i) + load(self.rebounds, j)
                claim = if_above(correlation, TIE, claim, 0.0)
                claim = if_above(load(self.means, j) - pick(self.means, i), TIE, 0.0, claim)
                store(claims, (i, j), claim)
                sums += claim
            if total(sums) > 0:
                share, self.weights[i] = self.weights[i] / total(sums), 0.0
                add_multiple(self.claims[i], share, self.received, n)
        add_multiple(self.received, 1.0, self.weights, n)
        normalise(self.weights, n)

    def _standardise(self, oldest: int, scores: Floats) -> None:
        """Centre a window's columns, scale them to length 1 or 0, and keep their means."""
        (window, width), rows = scores.shape, self.logs.recent
        first = self.logs.place(oldest)
        for j in range(0, width, LANES):
            sums, low, high = splat(0.0), splat(math.inf), splat(-math.inf)
            for k in range(window):
                values = load(
                    rows, (first + k if first + k < len(rows) else first + k - len(rows), j)
                )
                store(scores, (k, j), values)
                sums, low, high = sums + values, minimum(low, values), maximum(high, values)
            mean, squares = sums / window, splat(0.0)
            for k in range(window):
                squares += (load(scores, (k, j)) - mean) * (load(scores, (k, j)) - mean)
            factor = if_above(high - low, TIE, 1 / square_root(squares), 0.0)
            for k in range(window):
                store(scores, (k, j), (load(scores, (k, j)) - mean) * factor)
            store(self.means, j, mean)


@dataclass(frozen=True)
class Anticor(BuiltIn):
    """Anticor over one window: bet that a lagged correlation holds while the winner reverts.

    From t = 2 `window`, C_ij correlates i's log relatives in the earlier window with j's in the
    later. If C_ij > 0 and i did at least as well as j in the later (i = j included), i owes j the
    claim C_ij + (−C_ii)₊ + (−C_jj)₊, and i shares its weight among its claims.

    Args:
        window: The length of each of the two windows.
        moves: The weights that it moves: the last "target", as in OLPS's Anticor, or those "held".

    Examples:
        >>> round(sr.backtest(sr.Anticor(window=5), sr.load_dataset("djia")).final_wealth, 4)
        2.1075
    """

    name = "anticor"
    cost = "N² w"
    paper = "Borodin, El-Yaniv and Gogan (2004)"

    window: int = parameter(30, 2, 1000, whole=True)
    moves: str = choice("target", "held")

    @property
    def _steps_from_holdings(self) -> bool:  # type: ignore[override]
        return self.moves == "held"

    def state(self, n_assets: int) -> _Claims:
        n, window = n_assets, self.window
        return _Claims(
            weights=lanes.filled(n, 1 / n),
            logs=Recent.create(2 * window, n),
            earlier=lanes.zeros(window, n),
            later=lanes.zeros(window, n),
            claims=lanes.zeros(lanes.padded(n), n),
            means=lanes.zeros(n),
            rebounds=lanes.zeros(n),
            received=lanes.zeros(n),
            arithmetic=Linear(),
            from_held=self.moves == "held",
        )


@dataclass(frozen=True)
class AnticorMix(Recipe):
    """Buy and hold over Anticor's windows from 2 to `window`: what OLPS calls Anticor.

    Args:
        window: The longest window.
        moves: As in Anticor.

    Examples:
        >>> round(sr.backtest(sr.AnticorMix(), sr.load_dataset("djia")).final_wealth, 4)
        1.626
    """

    name = "anticor-mix"
    cost = "N² w²"
    paper = Anticor.paper

    window: int = parameter(30, 2, 1000, whole=True)
    moves: str = choice("target", "held")

    def members(self) -> tuple[Strategy, list[Strategy]]:
        return BAH(), [Anticor(window, self.moves) for window in range(2, self.window + 1)]


@dataclass(frozen=True)
class AnticorAnticor(Recipe):
    """Anticor of Anticor: Anticor's mix of windows, with Anticor's own windows as its assets.

    As in OLPS, both levels move the weights that they hold, so each is buy and hold until it has
    two windows of returns. Means within 1e-12 count as equal, where OLPS lets rounding decide,
    which moves the fourth decimal of its figures. A wipe-out reads as no move.

    Args:
        window: The longest window, at both levels.

    Examples:
        >>> round(sr.backtest(sr.AnticorAnticor(), sr.load_dataset("djia")).final_wealth, 4)
        2.2855
    """

    name = "anticor-anticor"
    cost = "(N² + w²) w²"
    paper = Anticor.paper

    window: int = parameter(30, 2, 200, whole=True)

    def members(self) -> tuple[Strategy, list[Strategy]]:
        level = AnticorMix(self.window, "held")
        return level, level.members()[1]
