"""The weights b that maximise Σ ln(b · x) over given rows x.

The optimum is usually sparse. So Newton's method runs on a few *members*: the present holdings
and the most promising others, whose columns are copied side by side. One pass over the whole rows
then proves the answer, or finds more members.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke, lanes
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    if_above,
    largest,
    load,
    maximum,
    pick,
    splat,
    store,
    total,
)
from sansregret.marks import Size
from sansregret.numerics.quadratic import Quadratic
from sansregret.numerics.vectors import add_multiple, copy, dot, extremes, fill, whole_lanes

TOLERANCE = 1e-13  # of the certificate, for each row
MAX_ROUNDS = 200  # choices of members
MAX_STEPS = 8  # of Newton's method, for one choice
SLOW_PROGRESS, FAR_FROM_OPTIMAL = 0.02, 0.05  # past either, the Hessian is worked out anew
NEARLY_RIGHT = 3e-5  # a shortfall for each row
STEEP = 10  # a slope above this for each row means that some row nearly ruins the weights
BLOCK = 256  # rows in one update of the Hessian
_LEAST_GROWTH = 1e-200


class _Members(NamedTuple):
    """The problem on the members alone. Its rows are padded with ones, which favour nobody."""

    columns: Floats  # a row for each member
    n_rows: Integers
    weights: Floats
    inverses: Floats  # 1 / (b · x) for each row
    block: Floats
    quadratic: Quadratic  # its size is the number of members
    minimise: Call

    def improve(self) -> None:
        """From the slopes in the quadratic, which must be those at the weights."""
        shortfall, is_stale = math.inf, True
        for _ in range(MAX_STEPS):
            if is_stale:
                self._model()
            copy(self.weights, self.quadratic.point, whole_lanes(self.quadratic.size[0]))
            invoke(self.minimise)
            self._advance()
            self.invert()
            before, shortfall = shortfall, self.differentiate()
            if shortfall <= TOLERANCE / 2 * self.n_rows[0]:
                return
            # The Hessian is most of a step's cost, and returns near 1 hardly change it.
            is_stale = shortfall > min(SLOW_PROGRESS * before, FAR_FROM_OPTIMAL)

    def invert(self) -> None:
        for t in range(0, self.n_rows[0], LANES):
            store(self.inverses, t, 1 / maximum(self._growth(self.weights, t), _LEAST_GROWTH))

    def _growth(self, weights: Floats, t: int) -> Lanes:
        growth = splat(0.0)
        for i in range(self.quadratic.size[0]):
            growth += pick(weights, i) * load(self.columns, (i, t))
        return growth

    def differentiate(self) -> float:
        """Set the slopes, and return how much better other weights on the members could be."""
        size, slopes = self.quadratic.size[0], self.quadratic.gradient
        for i in range(0, size, 2):  # one sum alone would wait for its own last term
            j, first, second = min(i + 1, size - 1), splat(0.0), splat(0.0)
            for t in range(0, self.n_rows[0], LANES):
                inverses = load(self.inverses, t)
                first += 1 - load(self.columns, (i, t)) * inverses
                second += 1 - load(self.columns, (j, t)) * inverses
            slopes[i], slopes[j] = total(first), total(second)
        return dot(self.weights, slopes, size) - extremes(slopes, size)[0]

    def _model(self) -> None:
        """Set the Hessian."""
        size, count, block = self.quadratic.size[0], self.n_rows[0], self.block
        hessian = self.quadratic.hessian
        for i in range(whole_lanes(size)):
            for j in range(0, size, LANES):
                # On the simplex a constant changes nothing, and it makes the matrix invertible.
                store(hessian, (i, j), 1e-3 * count)
        for start in range(0, count, BLOCK):
            length = min(BLOCK, count - start)
            for i in range(size):
                for t in range(0, length, LANES):
                    gains = load(self.columns, (i, start + t)) * load(self.inverses, start + t)
                    store(block, (i, t), gains - 1)
            for i in range(0, size, 2):
                for j in range(0, i + 2, 2):
                    self._add_products(i, j, length)
        for i in range(size):
            for j in range(i):
                hessian[j, i] = hessian[i, j]

    def _add_products(self, i: int, j: int, length: int) -> None:
        """Two rows of the block with two, which is as many sums as fit AVX2's registers."""
        block, hessian, size = self.block, self.quadratic.hessian, self.quadratic.size[0]
        ac = ad = bc = bd = splat(0.0)
        for t in range(0, length, LANES):
            a, b = load(block, (i, t)), load(block, (i + 1, t))
            c, d = load(block, (j, t)), load(block, (j + 1, t))
            ac, ad, bc, bd = ac + a * c, ad + a * d, bc + b * c, bd + b * d
        hessian[i, j] += total(ac)
        if j + 1 < size:
            hessian[i, j + 1] += total(ad)
        if i + 1 < size:
            hessian[i + 1, j] += total(bc)
            hessian[i + 1, j + 1] += total(bd)

    def _advance(self) -> None:
        """Step towards the model's optimum. The gain is certain while no row loses over 40%."""
        size, target, weights = self.quadratic.size[0], self.quadratic.point, self.weights
        curvature = 0.0
        for i in range(size):
            row = self.quadratic.hessian[i]
            curvature += (target[i] - weights[i]) * (
                dot(row, target, size) - dot(row, weights, size)
            )
        losses = splat(0.4)
        if curvature > 0.15:  # otherwise no row can lose that much
            for t in range(0, self.n_rows[0], LANES):
                inverses = load(self.inverses, t)
                loss = 1 - self._growth(target, t) * inverses
                losses = maximum(losses, if_above(1 / _LEAST_GROWTH, inverses, loss, 0.0))
        length = 0.4 / largest(losses)
        for i in range(size):
            weights[i] = max((1 - length) * weights[i] + length * target[i], 0.0)


class LogOptimal(NamedTuple):
    """Improves `weights` over `table[rows[:n_rows[0]]]`. Rows of zeros are ignored.

    Where many weights are optimal, it returns one of them.
    """

    size: Size  # [0]: the columns in use
    table: Floats  # padded
    rows: Integers
    n_rows: Integers
    weights: Floats
    shortfall: Floats  # [0]: the certificate. By concavity no weights beat these by more
    gradient: Floats
    chosen: Integers  # the members' columns in the table
    members: _Members
    improve: Call

    @classmethod
    def create(cls, n: int, table: Floats) -> Self:
        """A solver for every row of the table, starting from the first column alone."""
        length, n_rows, quadratic = len(table), np.array([len(table)]), Quadratic.create(n)
        members = _Members(
            columns=lanes.zeros(n, length),
            n_rows=n_rows,
            weights=lanes.zeros(n),
            inverses=lanes.zeros(length),
            block=lanes.zeros(lanes.padded(n), BLOCK),
            quadratic=quadratic,
            minimise=Call(quadratic.solve),
        )
        return cls(
            size=np.array([n]),
            table=table,
            rows=np.arange(length),
            n_rows=n_rows,
            weights=lanes.filled(n, np.eye(1, n)[0]),
            shortfall=np.zeros(1),
            gradient=lanes.zeros(n),
            chosen=np.zeros(n, np.int64),
            members=members,
            improve=Call(members.improve),
        )

    def solve(self) -> None:
        members, count = self.members, self.n_rows[0]
        self._start()
        # Holdings that are nearly right are likely to be the only ones, which saves a pass.
        if TOLERANCE * count < members.differentiate() < NEARLY_RIGHT * count:
            self._improve()
        for turn in range(MAX_ROUNDS):
            self._differentiate()
            if self.shortfall[0] <= TOLERANCE * count or turn == MAX_ROUNDS - 1:
                return
            if turn == 0 and self.shortfall[0] > STEEP * count:
                self._leave_the_boundary()
                self._start()
            else:
                size = self._drop_unheld()
                self._gather(size, self._choose_others(size))
                self._improve()

    def _improve(self) -> None:
        invoke(self.improve)
        for i in range(self.members.quadratic.size[0]):
            self.weights[self.chosen[i]] = self.members.weights[i]

    def _differentiate(self) -> None:
        n, count, gradient, table = self.size[0], self.n_rows[0], self.gradient, self.table
        rows, inverses = self.rows, self.members.inverses
        fill(gradient, 0.0)
        # A constant added to the gradient changes nothing, and −1 a row keeps its sums small.
        # The rows that were gathered last are still in the cache, so this goes backward.
        for t in range(count - count % 4 - 4, -1, -4):
            a, b, c, d = rows[t], rows[t + 1], rows[t + 2], rows[t + 3]
            p, q = pick(inverses, t), pick(inverses, t + 1)
            r, s = pick(inverses, t + 2), pick(inverses, t + 3)
            for j in range(0, n, LANES):
                first = load(table, (a, j)) * p - 2 + load(table, (b, j)) * q
                second = load(table, (c, j)) * r - 2 + load(table, (d, j)) * s
                store(gradient, j, load(gradient, j) + (first + second))
        for t in range(count - count % 4, count):
            add_multiple(table[rows[t]], inverses[t], gradient, n)
        level = dot(self.weights, gradient, n)
        for j in range(0, n, LANES):
            store(gradient, j, load(gradient, j) - level)
        self.shortfall[0] = max(extremes(gradient, n)[1], 0.0)

    def _leave_the_boundary(self) -> None:
        """Some row nearly ruins the start, and Newton's steps would only double its growth."""
        steep, needed = STEEP * self.n_rows[0], 0
        for j in range(self.size[0]):
            needed += self.gradient[j] > steep
        for j in range(self.size[0]):
            self.weights[j] = (self.weights[j] + (self.gradient[j] > steep) / needed) / 2

    def _start(self) -> None:
        """Make the holdings the members."""
        size = 0
        fill(self.members.weights, 0.0)
        fill(self.members.quadratic.gradient, 0.0)
        for j in range(self.size[0]):
            if self.weights[j] > 0:
                self.chosen[size], self.members.weights[size] = j, self.weights[j]
                size += 1
        self.members.quadratic.size[0] = size
        self._gather(0, size)
        self.members.invert()

    def _drop_unheld(self) -> int:
        """Return how many members are left. The last one takes the place of each that goes."""
        weights, columns = self.members.weights, self.members.columns
        size = int(self.members.quadratic.size[0])
        for i in range(size - 1, -1, -1):
            if not weights[i] > 0:
                size -= 1
                self.chosen[i], weights[i] = self.chosen[size], weights[size]
                weights[size] = 0.0
                copy(columns[size], columns[i], whole_lanes(self.n_rows[0]))
        return size

    def _choose_others(self, size: int) -> int:
        """Add the steepest, and give every member its slope."""
        n, gradient, slopes = self.size[0], self.gradient, self.members.quadratic.gradient
        fill(slopes, 0.0)
        for i in range(size):
            slopes[i], gradient[self.chosen[i]] = -gradient[self.chosen[i]], 0.0
        for _ in range(max(size, LANES - size)):
            best, (_, steepest) = 0, extremes(gradient, n)
            if not steepest > 0:
                break
            while gradient[best] < steepest:
                best += 1
            self.chosen[size], slopes[size], gradient[best] = best, -steepest, 0.0
            size += 1
        self.members.quadratic.size[0] = size
        return size

    def _gather(self, first: int, stop: int) -> None:
        """Copy these members' columns."""
        columns, count = self.members.columns, self.n_rows[0]
        for i in range(first, stop if count else first):
            store(columns, (i, whole_lanes(count) - LANES), 1.0)
        for start in range(0, count, BLOCK // 4):  # so many rows stay in the first-level cache
            rows = self.rows[start : min(start + BLOCK // 4, count)]
            for i in range(first, stop):
                source, target = self.table[:, self.chosen[i]], columns[i, start:]
                for t in range(len(rows)):
                    target[t] = source[np.uint64(rows[t])]


def log_optimal(table: Floats) -> tuple[Floats, float]:
    """The optimal weights for all rows, and how much any others could add to Σ ln(b · x)."""
    length, n = table.shape
    rows = lanes.zeros(length, n)
    rows[:, :n] = table
    solver = LogOptimal.create(n, rows)
    Call(solver.solve)()
    return solver.weights[:n], float(solver.shortfall[0])
