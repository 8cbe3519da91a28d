"""How far each past window of relatives is from the latest, for the pattern rules."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled.lanes import LANES, load, splat, total
from sansregret.engine import Period
from sansregret.engine.strategy import ListedRule
from sansregret.marks import Known, Scratch
from sansregret.numerics.vectors import TIE, add_up, extremes, zeros
from sansregret.strategies.history import History


class Distances(NamedTuple):
    """Windows are compared row by row, and each pair of rows only once: O(N t) a period."""

    past: History
    windows: Integers  # rising
    correlated: bool
    # What follows is worked out from the history, and anew when the assets change.
    is_current: Annotated[Floats, Known(reset=0.0, exported=False)]
    pairs: Floats  # a ring of the longest window's rows, each against every earlier row
    means: Floats  # of each row
    spreads: tuple[Floats, Floats, Floats]  # each row's centred square, its least and its greatest
    lengths: Floats  # [window, last row]: of the centred window; 0 if it is constant
    table: Floats  # [window, last row]: its distance from the latest
    centred: Scratch
    weights: Floats  # none: it holds nothing

    def reserve(self, periods: int) -> Self:
        lengths, table = np.zeros((2, len(self.windows), periods))
        return self._replace(
            past=History.create(self.past.solver.size[0], periods),
            pairs=np.zeros((self.windows[-1], periods)),
            means=np.zeros(periods),
            spreads=(np.zeros(periods), np.zeros(periods), np.zeros(periods)),
            lengths=lengths,
            table=table,
        )

    def of_window(self, window: int) -> Floats:
        return self.table[self.windows.searchsorted(window)]  # type: ignore[no-any-return]

    def update(self, period: Period) -> None:
        n, last = len(period.assets), self.past.length[0]
        self.past.append(period)
        for row in range(last if self.is_current[0] else 0, last + 1):
            if self.correlated:
                self._describe(row, n)
            if row > last - len(self.pairs):
                self._compare(row, n)
        self.is_current[0] = 1.0
        for k in range(len(self.windows)):
            if last > self.windows[k]:
                self._find_distances(k, last, n)

    def _describe(self, last: int, n: int) -> None:
        """A row's mean, and the lengths of the centred windows that it ends."""
        row, means, (squares, lows, highs) = self.past.history[last], self.means, self.spreads
        means[last] = centre = add_up(row, n) / n
        lows[last], highs[last] = extremes(row, n)
        within = 0.0
        for i in range(n):
            within += (row[i] - centre) ** 2
        squares[last] = within
        for k, window in enumerate(self.windows):
            mean, low, high, square = 0.0, math.inf, -math.inf, 0.0
            for t in range(max(last + 1 - window, 0), last + 1):
                mean, low, high = mean + means[t] / window, min(low, lows[t]), max(high, highs[t])
            for t in range(max(last + 1 - window, 0), last + 1):
                square += squares[t] + n * (means[t] - mean) ** 2
            self.lengths[k, last] = math.sqrt(square) if high - low > TIE else 0.0

    def _compare(self, last: int, n: int) -> None:
        """One row against every earlier one: squared distances, or products once centred."""
        history, pairs = self.past.history, self.pairs[last % len(self.pairs)]
        if self.correlated:
            for i in range(n):
                self.centred[i] = history[last, i] - self.means[last]
            for row in range(last):
                products, mean = splat(0.0), self.means[row]
                for j in range(0, n, LANES):
                    products += (load(history, (row, j)) - mean) * load(self.centred, j)
                pairs[row] = total(products)
        else:
            for row in range(last):
                squares = splat(0.0)
                for j in range(0, n, LANES):
                    offset = load(history, (row, j)) - load(history, (last, j))
                    squares += offset * offset
                pairs[row] = total(squares)

    def _find_distances(self, k: int, last: int, n: int) -> None:
        """Euclidean ones, or minus the correlations."""
        window, means = self.windows[k], self.means
        sums, lengths = self.table[k, window - 1 : last], self.lengths[k, window - 1 : last]
        mean = 0.0
        for age in range(window):
            mean += means[last - age] / window
        for end in range(len(sums)):
            sums[end] = 0.0
        for age in range(window):
            terms = self.pairs[(last - age) % len(self.pairs), window - 1 - age :]
            # Rows were centred on their own means, so that nothing cancelled. This centres the
            # windows, and adds 0 to Euclidean distances, whose means are left at 0.
            tilt, earlier = n * (means[last - age] - mean), means[window - 1 - age :]
            for end in range(len(sums)):
                sums[end] += terms[end] + tilt * (earlier[end] - mean)
        if self.correlated:
            length = self.lengths[k, last]
            for end in range(len(sums)):
                sums[end] = (
                    -sums[end] / (lengths[end] * length) if lengths[end] * length > 0 else 0.0
                )
        else:
            for end in range(len(sums)):
                sums[end] = math.sqrt(sums[end])


@dataclass(frozen=True)
class Measuring(ListedRule):
    """Keeps the distances for these windows. It is wired like a rule, but holds nothing."""

    windows: tuple[int, ...]
    correlated: bool

    def state(self, n_assets: int) -> Distances:
        past, windows, nothing = History.create(n_assets, 0), np.unique(self.windows), np.zeros(0)
        tables = nothing, nothing, (nothing,) * 3, nothing, nothing  # until `reserve`
        return Distances(
            past, windows, self.correlated, np.zeros(1), *tables, zeros(n_assets), nothing
        )
