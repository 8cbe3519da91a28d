"""Pattern matching: hold what would have been best after the past windows most like the latest."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke, lanes
from sansregret.compiled.lanes import LANES, load, splat, total
from sansregret.engine import Period
from sansregret.numerics.log_optimal import LogOptimal
from sansregret.numerics.selection import smallest_but
from sansregret.numerics.vectors import TIE, add_up, copy, extremes
from sansregret.parameters import parameter
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.history import empty_history, with_room

WITHIN_RADIUS, NEAREST, CORRELATED = 0, 1, 2
MAX_WINDOW = 1000


class _Matching(NamedTuple):
    """Two windows are compared row by row, and each pair of rows only once: O(N t) a period."""

    weights: Floats
    way: int
    threshold: float
    seen: Integers
    solver: LogOptimal  # its table is the history
    solve: Call
    pairs: Floats  # a ring of the latest window's rows, each against every earlier row
    means: Floats  # of each row
    lengths: Floats  # of each centred window, by its last row; 0 if it is constant
    distances: Floats  # of each window from the latest, by its last row
    scratch: Floats
    centred: Floats

    @classmethod
    def create(cls, n: int, window: int, way: int, threshold: float) -> Self:
        solver, nothing = empty_history(n), np.zeros(0)
        return cls(
            weights=lanes.filled(n, 1 / n),
            way=way,
            threshold=threshold,
            seen=np.zeros(1, np.int64),
            solver=solver,
            solve=Call(solver.solve),
            pairs=np.zeros((window, 0)),
            means=nothing,
            lengths=nothing,
            distances=nothing,
            scratch=nothing,
            centred=lanes.zeros(n),
        )

    def reserve(self, periods: int) -> Self:
        solver, more = with_room(self.solver, periods), (0, periods - len(self.means))
        return self._replace(
            solver=solver,
            solve=Call(solver.solve),
            pairs=np.pad(self.pairs, ((0, 0), more)),
            means=np.pad(self.means, more),
            lengths=np.pad(self.lengths, more),
            distances=np.zeros(periods),
            scratch=np.zeros(periods),
        )

    def update(self, period: Period) -> None:
        n, solver, window, last = self.solver.n, self.solver, len(self.pairs), self.seen[0]
        self.seen[0] += 1
        copy(period.relatives, solver.table[last], n)
        if self.way == CORRELATED:
            self._correlate(last)
        else:
            self._measure(last)
        solver.n_rows[0] = 0
        if last > window:
            cut = self._cut(window - 1, last)
            for end in range(window - 1, last):
                if self.distances[end] <= cut + TIE:
                    solver.rows[solver.n_rows[0]] = end + 1
                    solver.n_rows[0] += 1
        if self._informative():
            invoke(self.solve)
            copy(solver.weights, self.weights, n)
        else:
            for i in range(n):
                self.weights[i] = 1 / n

    def _measure(self, last: int) -> None:
        """Euclidean distances."""
        history, window = self.solver.table, len(self.pairs)
        for row in range(last):
            squares = splat(0.0)
            for j in range(0, self.solver.n, LANES):
                offset = load(history, (row, j)) - load(history, (last, j))
                squares += offset * offset
            self.pairs[last % window, row] = total(squares)
        self._add_over_window(last)
        for end in range(last):
            self.distances[end] = math.sqrt(self.distances[end])

    def _correlate(self, last: int) -> None:
        """Minus the correlations. Rows are centred on their own means, so nothing cancels."""
        n, history, window, means = self.solver.n, self.solver.table, len(self.pairs), self.means
        means[last] = add_up(history[last], n) / n
        for i in range(n):
            self.centred[i] = history[last, i] - means[last]
        for row in range(last + 1):
            products = splat(0.0)
            for j in range(0, n, LANES):
                products += (load(history, (row, j)) - means[row]) * load(self.centred, j)
            self.pairs[last % window, row] = total(products)
        if last + 1 < window:
            return
        self._add_over_window(last)
        mean, low, high = 0.0, math.inf, -math.inf
        for row in range(last + 1 - window, last + 1):
            least, greatest = extremes(history[row], n)
            mean, low, high = mean + means[row] / window, min(low, least), max(high, greatest)
        for age in range(window):
            tilt, distances = n * (means[last - age] - mean), self.distances[window - 1 : last + 1]
            for k, earlier in enumerate(means[window - 1 - age : last + 1 - age]):
                distances[k] += tilt * (earlier - mean)
        self.lengths[last] = math.sqrt(self.distances[last]) if high - low > TIE else 0.0
        for end in range(last):
            size = self.lengths[end] * self.lengths[last]
            self.distances[end] = -self.distances[end] / size if size > 0 else 0.0

    def _add_over_window(self, last: int) -> None:
        window = len(self.pairs)
        sums = self.distances[window - 1 : last + 1]
        for k in range(len(sums)):
            sums[k] = 0.0
        for age in range(min(window, last + 1)):
            terms = self.pairs[(last - age) % window, window - 1 - age :]
            for k in range(len(sums)):
                sums[k] += terms[k]

    def _cut(self, first: int, stop: int) -> float:
        if self.way != NEAREST:
            return self.threshold
        count = stop - first
        copy(self.distances[first:], self.scratch, count)
        return smallest_but(self.scratch[:count], max(int(self.threshold * count + 1e-9), 1) - 1)

    def _informative(self) -> bool:
        """Whether any matched period tells the assets apart."""
        for row in self.solver.rows[: self.solver.n_rows[0]]:
            low, high = extremes(self.solver.table[row], self.solver.n)
            if high - low > TIE:
                return True
        return False


@dataclass(frozen=True)
class CORN(BuiltIn):
    """The best constant weights over the periods that followed a window correlated ≥ ρ with now.

    Windows of relatives are flattened, and a constant one correlates 0. Weights are uniform while
    t ≤ `window` + 1, and when nothing matches.
    """

    name = "corn"
    cost = "N t"
    paper = "Li, Hoi and Gopalkrishnan (2011)"

    window: int = parameter(5, 1, MAX_WINDOW, whole=True)
    rho: float = parameter(0.1, -1, 1)

    def state(self, n_assets: int) -> _Matching:
        return _Matching.create(n_assets, self.window, CORRELATED, -self.rho)


@dataclass(frozen=True)
class BK(BuiltIn):
    """CORN, matching the windows within a Euclidean `radius` of the latest."""

    name = "bk"
    cost = "N t"
    paper = "Györfi, Lugosi and Udina (2006)"

    window: int = parameter(5, 1, MAX_WINDOW, whole=True)
    radius: float = parameter(0.3)

    def state(self, n_assets: int) -> _Matching:
        return _Matching.create(n_assets, self.window, WITHIN_RADIUS, self.radius)


@dataclass(frozen=True)
class BNN(BuiltIn):
    """CORN, matching the nearest `fraction` of past windows.

    Their number is rounded down, but is at least one, and ties are all included.
    """

    name = "bnn"
    cost = "N t"
    paper = "Györfi, Udina and Walk (2008)"

    window: int = parameter(5, 1, MAX_WINDOW, whole=True)
    fraction: float = parameter(0.1, 0, 1)

    def state(self, n_assets: int) -> _Matching:
        return _Matching.create(n_assets, self.window, NEAREST, self.fraction)
