"""Running means that many forecasts feed, and that fade once for each new time of outcomes."""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers


class Tallies(NamedTuple):
    """Each *slot* has a mean for each of several columns. A *round* is one time of outcomes."""

    memory: float
    sums: Floats
    counts: Floats
    entries: Floats  # for each slot, faded like its counts
    rounds: Floats
    ages: Floats  # how many rounds each slot has had
    moments: Integers  # of each slot's last round

    @classmethod
    def create(cls, slots: int, columns: int, memory: float) -> Self:
        sums, counts = np.zeros((2, slots, columns))
        entries, rounds, ages = np.zeros((3, slots))
        return cls(memory, sums, counts, entries, rounds, ages, np.full(slots, -1))

    def add(self, slot: int, moment: int, values: Floats) -> None:
        """Enter a value for each column, or NaN for none."""
        fading = 1.0
        if moment != self.moments[slot]:
            fading, self.moments[slot] = self.memory, moment
            self.rounds[slot] = fading * self.rounds[slot] + 1
            self.ages[slot] += 1
        self.entries[slot] = fading * self.entries[slot] + 1
        sums, counts = self.sums[slot], self.counts[slot]
        for k in range(len(sums)):
            given = not math.isnan(values[k])
            sums[k] = fading * sums[k] + (values[k] if given else 0.0)
            counts[k] = fading * counts[k] + (1.0 if given else 0.0)

    def round_size(self, slot: int) -> float:
        """How many entries a round usually has."""
        return float(self.entries[slot] / self.rounds[slot]) if self.rounds[slot] else 1.0

    def mean(self, slot: int, column: int, prior: float, prior_entries: float) -> float:
        """As if so many more entries had had the value `prior`."""
        whole = self.sums[slot, column] + prior_entries * prior
        return float(whole / (self.counts[slot, column] + prior_entries))
