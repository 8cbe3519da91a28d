"""The past, for rules that keep some or all of it."""

from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import lanes
from sansregret.numerics.log_optimal import LogOptimal


class Recent(NamedTuple):
    """A ring of the latest rows."""

    rows: Floats
    seen: Integers  # [0]: how many there have been

    @classmethod
    def create(cls, length: int, n: int) -> Self:
        return cls(lanes.zeros(length, n), np.zeros(1, np.int64))

    def advance(self) -> int:
        """Count one more row, and return the place for it."""
        self.seen[0] += 1
        return self.place(0)

    def place(self, age: int) -> int:
        """Where the row from `age` periods ago is."""
        return int((self.seen[0] - 1 - age) % len(self.rows))


def longer(table: Floats, rows: int) -> Floats:
    """A copy of a padded table with room for this many rows."""
    result = lanes.zeros(rows, table.shape[1])
    result[: len(table)] = table
    return result


def with_room(solver: LogOptimal, periods: int) -> LogOptimal:
    """A solver whose table, the history, can hold this many periods."""
    result = LogOptimal.create(solver.n, longer(solver.table, periods))
    result.n_rows[:], result.weights[:] = solver.n_rows, solver.weights
    return result


def empty_history(n: int) -> LogOptimal:
    return LogOptimal.create(n, lanes.zeros(0, n))
