"""The past, for rules that keep some or all of it. A newcomer's past is the mean of the others'."""

from typing import Annotated, NamedTuple, Self, TypeAlias

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, invoke
from sansregret.engine import Period
from sansregret.marks import Counter, FromMean, Known
from sansregret.numerics.log_optimal import LogOptimal
from sansregret.numerics.twins import share_among_twins
from sansregret.numerics.vectors import TIE, copy, extremes, filled, whole_lanes, zeros

# A stand-in for an unknown move is a blend of the known ones, so it would tie with holding that
# blend, and the order of the columns would decide. A slightly worse one loses every such tie.
STAND_IN_DISCOUNT = 1e-6


LastOptimum: TypeAlias = Annotated[Floats, Known((0,), sums_to_one=True)]


def first_optimum(n: int) -> Floats:
    """The solver does best from a sparse start."""
    return filled(n, np.eye(1, n)[0])


class Recent(NamedTuple):
    """A ring of the latest rows."""

    recent: FromMean
    seen: Counter  # [0]: how many there have been

    @classmethod
    def create(cls, length: int, n: int) -> Self:
        return cls(zeros(length, n), np.zeros(1, np.int64))

    def advance(self) -> int:
        """Count one more row, and return the place for it."""
        self.seen[0] += 1
        return self.place(0)

    def place(self, age: int) -> int:
        """Where the row from `age` periods ago is."""
        return int((self.seen[0] - 1 - age) % len(self.recent))


class History(NamedTuple):
    """The relatives of all periods, and the best constant weights over some of them."""

    history: Annotated[Floats, Known((1,), "mean", discount=STAND_IN_DISCOUNT, period_axis=0)]
    length: Counter
    has_stand_ins: Annotated[Floats, Known(reset=1.0)]
    solver: LogOptimal
    solve: Call

    @classmethod
    def create(cls, n: int, periods: int) -> Self:
        solver = LogOptimal.create(n, zeros(periods, n))
        length, has_stand_ins = np.zeros(1, np.int64), np.zeros(1)
        return cls(solver.table, length, has_stand_ins, solver, Call(solver.solve))

    def append(self, period: Period) -> None:
        row = self.history[self.length[0]]
        self.length[0] += 1
        copy(period.relatives, row, len(period.assets))
        for i, observed in enumerate(period.observed):
            if not observed:
                row[i] *= 1 - STAND_IN_DISCOUNT
                self.has_stand_ins[0] = 1.0

    def is_informative(self, row: int) -> bool:
        """Whether this period tells the assets apart."""
        low, high = extremes(self.history[row], self.solver.size[0])
        return high - low > TIE

    def optimise(self, count: int, last_optimum: Floats, weights: Floats) -> None:
        """Set the best weights over the periods `solver.rows[:count]`, starting from the last."""
        solver, width = self.solver, whole_lanes(self.solver.size[0])
        solver.n_rows[0] = count
        copy(last_optimum, solver.weights, width)
        invoke(self.solve)
        copy(solver.weights, last_optimum, width)
        copy(solver.weights, weights, width)
        if self.has_stand_ins[0]:
            # Assets that were absent together look the same.
            share_among_twins(weights, self.history, solver.rows[:count], solver.size[0])
