"""The stationary vector of a chain whose rates change a little each period.

On real markets the chain mixes so fast that one or two products with a good guess settle it, in
O(N²). A small step proves nothing, though, so an answer is accepted only on an error bound.
Otherwise elimination takes over.
"""

import math
from functools import partial
from typing import Annotated, NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, LazyCall, invoke, lanes
from sansregret.compiled.lanes import (
    LANES,
    absolute,
    if_above,
    largest,
    load,
    maximum,
    minimum,
    pick,
    positions,
    smallest,
    splat,
    store,
    total,
)
from sansregret.marks import FromMean, FromZero, Known, Scratch, Size, Weights
from sansregret.numerics.elimination import Elimination, workspace
from sansregret.numerics.extreme_rates import ExtremeRates, LogWriter
from sansregret.numerics.products import Linear
from sansregret.numerics.vectors import add_up, copy, fill, scale, whole_lanes

L1_TOLERANCE = 1e-10
RELATIVE_TOLERANCE = 1e-9  # of each weight's next step: tiny ones matter when their asset soars
RESCAN_PERIODS = 32
QUICK = 0.1  # a pass that leaves less of the error than this is always followed by another
# Rates below FLOORED may stand for smaller ones. That matters only in a chain that hardly mixes.
FLOORED = math.exp(-249)
HARDLY_MIXES = 1e-65


class Flows(NamedTuple):
    """Rates from row to column, with the sums that their writer took in the same pass.

    The diagonal is 0. The last row holds rates that every state has on top of its own.
    """

    rates: Floats
    guess: Floats  # a weight for each row, and their sum for the last
    inflow: Floats  # guess @ rates
    outflow: Floats  # the sum of each row

    @classmethod
    def create(cls, n: int) -> Self:
        width = lanes.padded(n)
        guess = lanes.zeros(width + 1)
        guess[:n], guess[width] = 1 / n, 1.0
        return cls(lanes.zeros(width + 1, n), guess, lanes.zeros(n), lanes.zeros(width + 1))


class Chain(NamedTuple):
    """Solves P_i Σ_j w_ij = Σ_j P_j w_ji. `weights` holds the last answer, and gets the next."""

    size: Size
    flows: Flows
    weights: Weights
    shrink: Floats  # [0]: since the last solve no rate fell below this share of what it was
    # Each column's least rate at the last scan. It doubles as the state's rate to itself, which
    # changes no answer and makes every row overlap.
    least: FromZero
    since_scan: Annotated[Floats, Known(reset=0.0)]  # the shrinks' product; the number of periods
    totals: FromMean  # each state's rates, its own included
    exact: Call
    exact_in_logs: Call

    @classmethod
    def create(
        cls, flows: Flows, weights: Floats, size: Integers, shrink: Floats, logs: LogWriter | None
    ) -> Self:
        """Without `logs`, rates that have underflowed are taken as they are."""
        n = int(size[0])
        exact = in_logs = LazyCall(partial(_exact, n, size, flows.rates, weights))
        if logs:
            in_logs = LazyCall(lambda: Call(ExtremeRates.create(n, size, logs, weights).solve))
        least, totals = lanes.zeros(n), lanes.filled(n, 1.0)
        return cls(size, flows, weights, shrink, least, np.zeros(2), totals, exact, in_logs)

    def known_views(self) -> "_Outflow":
        return _Outflow(self.flows.outflow[: len(self.least)])

    def solve(self) -> None:
        since = self.since_scan
        since[0] *= self.shrink[0]
        since[1] += 1
        if since[0] < 0.5 or since[1] >= RESCAN_PERIODS:
            self._scan()
        # Every row holds at least this much of one common distribution (Doeblin's condition).
        overlap = since[0] * add_up(self.least, self.size[0]) + self.flows.outflow[len(self.least)]
        if overlap < HARDLY_MIXES and self._least_rate() < FLOORED:
            invoke(self.exact_in_logs)
        elif self.size[0] <= 3:
            if not self._sum_trees():
                invoke(self.exact)
        elif overlap == 0 or not self._iterate(overlap):
            invoke(self.exact)

    def _sum_trees(self) -> bool:
        """For two or three states, unless a product underflows.

        A state's weight is the sum, over the trees that lead to it, of their rates' products.
        """
        ab, ba = self._rate(0, 1), self._rate(1, 0)  # the states are a, b and c
        if self.size[0] == 2:
            a, b, c = ba, ab, 0.0
            least = min(a, b)
        else:
            ac, ca, bc, cb = self._rate(0, 2), self._rate(2, 0), self._rate(1, 2), self._rate(2, 1)
            a, b, c = ba * (ca + cb) + bc * ca, ab * (ca + cb) + ac * cb, ac * (ba + bc) + ab * bc
            least = min(a, b, c)
        if self.size[0] == 1 or least < 1e-280:
            return False
        # One store of (a, b, c, 0, …): the next load would have to wait for three separate ones.
        place = positions(0)
        trees = if_above(1, place, a, if_above(2, place, b, if_above(3, place, c, 0.0)))
        store(self.weights, 0, trees / (a + b + c))
        return True

    def _rate(self, source: int, target: int) -> float:
        rates = self.flows.rates
        return float(rates[source, target] + rates[len(rates) - 1, target])

    def _scan(self) -> None:
        n, rates = self.size[0], self.flows.rates
        fill(self.least, math.inf)
        for i in range(n):
            for j in range(0, n, LANES):
                off_diagonal = if_above(
                    absolute(positions(j) - i), 0, load(rates, (i, j)), math.inf
                )
                store(self.least, j, minimum(load(self.least, j), off_diagonal))
            if i % LANES == LANES - 1 and add_up(self.least, n) == 0:  # they can fall no further
                break
        self.since_scan[0], self.since_scan[1] = 1.0, 0.0

    def _least_rate(self) -> float:
        least = splat(math.inf)
        for j in range(0, self.size[0], LANES):
            least = minimum(least, if_above(self.size[0], positions(j), load(self.least, j), least))
        return float(smallest(least)) * float(self.since_scan[0])

    def _iterate(self, overlap: float) -> bool:
        """Improve the guess until it is proved, or until that looks dearer than elimination.

        A pass shrinks the imbalance between the flows in and out by `contraction` at least. The
        L1 error of the weights is at most what is left of it, over the overlap. A single weight's
        next step is only estimated, as `contraction` times its last.
        """
        n, totals = self.size[0], self.totals
        _, guess, inflow, outflow = self.flows
        busiest = splat(0.0)
        for j in range(0, n, LANES):
            store(totals, j, load(outflow, j) + load(self.least, j) + outflow[len(inflow)])
            busiest = maximum(busiest, load(totals, j))
        contraction = max(1 - overlap / largest(busiest), 0.0)
        rounding = (4 + math.sqrt(n)) * 1.1e-16
        last_error = math.inf
        most_passes = 10 + n // 10
        for passes_left in range(most_passes, -1, -1):
            imbalance = arrivals = mass = unsettled = splat(0.0)
            for j in range(0, n, LANES):
                old = load(guess, j)
                arriving = load(inflow, j) + old * load(self.least, j)
                new = arriving / maximum(load(totals, j), 1e-300)
                store(guess, j, new)
                imbalance += absolute(arriving - old * load(totals, j))
                arrivals += arriving
                mass += new
                moved = contraction * absolute(new - old) - RELATIVE_TOLERANCE * new
                unsettled = maximum(unsettled, moved)
            # Every sum grows with the guess, which is scaled to 1 only at the end.
            noise, whole = rounding * total(arrivals), total(mass)
            error, allowed = contraction * total(imbalance) + noise, L1_TOLERANCE * overlap * whole
            if not 4 * noise < allowed < math.inf:
                return False
            if error < allowed:
                if largest(unsettled) <= 0:
                    scale(guess, 1 / whole, self.weights, n)
                    return True
            elif error > QUICK * last_error:
                at_the_last_pass = error * (error / last_error) ** passes_left
                if at_the_last_pass > allowed:
                    return False
            last_error = error
            self._multiply(whole, (most_passes - passes_left) % 2 == 0)
        return False

    def _multiply(self, whole: float, backward: bool) -> None:
        """Passes go back and forth, so that each begins with the rows that are still in cache."""
        rates, guess, inflow, _ = self.flows
        scale(rates[len(inflow)], whole, inflow, len(inflow))
        last = (self.size[0] - 1) // 4 * 4
        for k in range(0, last + 1, 4):
            i = last - k if backward else k
            a, b, c, d = pick(guess, i), pick(guess, i + 1), pick(guess, i + 2), pick(guess, i + 3)
            for j in range(0, self.size[0], LANES):
                first = a * load(rates, (i, j)) + b * load(rates, (i + 1, j))
                second = c * load(rates, (i + 2, j)) + d * load(rates, (i + 3, j))
                store(inflow, j, load(inflow, j) + (first + second))


class _Outflow(NamedTuple):
    outflow: Scratch


def _exact(room: int, size: Integers, rates: Floats, weights: Floats) -> Call:
    plain = Elimination.create(Linear(), size, workspace(room), weights)
    return Call(_eliminate, size, rates, weights, plain.work, Call(plain.solve))


def _eliminate(size: Integers, rates: Floats, weights: Floats, work: Floats, solve: Call) -> None:
    n, common = size[0], rates.shape[1]
    for i in range(whole_lanes(n + 1)):
        store(work, (i, whole_lanes(n + 1) - LANES), 0.0)
        for j in range(0, n, LANES):
            own = load(rates, (i, j)) + load(rates, (common, j)) if i < n else splat(0)
            store(work, (i, j), own)
    copy(weights, work[n], whole_lanes(n))
    invoke(solve)
