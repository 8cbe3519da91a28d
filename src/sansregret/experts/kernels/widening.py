"""Stretches a forecast's quantiles about its median, by how often outcomes have passed them.

A mean of quantiles is as narrow as the experts are, however much they disagree.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import jitable
from sansregret.experts.kernels.outcome_range import confine, include
from sansregret.experts.kernels.skill import QuantileTable
from sansregret.experts.kernels.tallies import Tallies

MEMORY = 0.9
MOST_STRETCH = 2.0
FIRST_MARGIN = 0.2
MARGIN_MEMORY = 0.97
"""Ranges are presumed too narrow by a margin, which fades with each round."""
PRIOR_ROUNDS = 5.0
"""The rate of misses that this presumes counts as so many rounds."""
LEAST_ROUND = 8.0
"""And each of those as at least so many quantiles, since one series' misses are mostly chance."""


class Widening(NamedTuple):
    """The stretch is logit(tail) / logit(rate of misses), as is right for logistic errors.

    The *tail* of the quantiles τ and 1 − τ is the lesser of the two. A *miss* is an outcome that
    lies beyond either, before stretching. No range is ever narrowed.
    """

    table: QuantileTable
    tails: Integers  # for each row, a number for its pool and tail
    misses: Tallies
    extremes: Floats  # of each series' outcomes
    plain: Floats  # each row's prediction before stretching
    miss: Floats  # [0]

    @classmethod
    def create(cls, table: QuantileTable, tails: Integers) -> Self:
        misses = Tallies.create(tails.max() + 1, 1, MEMORY)
        extremes = np.zeros((table.series.max() + 1, 2))
        return cls(table, tails, misses, extremes, np.full(len(tails), np.nan), np.zeros(1))

    def widen(self, forecast: int, rows: Integers, predictions: Floats) -> None:
        """Sort and stretch. Quantiles that all lie to one side of the median are only sorted."""
        extremes = self.extremes[self.table.series[forecast]]
        _sort(predictions, rows)
        median = self._median(rows, predictions)
        # A count that was once corrected to below 0 is still a count, as its forecasters know.
        floor = 0.0
        for row in rows:
            if predictions[row] < 0:
                floor = -math.inf
        for row in rows:
            plain = self.plain[row] = predictions[row]
            if not math.isnan(plain + median):
                stretched = plain + (self._stretch(row) - 1) * (plain - median)
                predictions[row] = max(confine(extremes, stretched, plain), floor)
        _sort(predictions, rows)

    def settle(self, forecast: int, rows: Integers) -> None:
        table = self.table
        for row in rows:
            outcome, plain = table.outcomes[row], self.plain[row]
            if not math.isnan(outcome + plain):
                include(self.extremes[table.series[forecast]], outcome)
                self.miss[0] = outcome < plain if table.taus[row] < 0.5 else outcome > plain
                self.misses.add(self.tails[row], table.moments[forecast], self.miss)

    def _stretch(self, row: int) -> float:
        tail, slot = min(self.table.taus[row], 1 - self.table.taus[row]), self.tails[row]
        wanted = math.log((1 - tail) / tail)
        if wanted < 1e-9:  # the median itself
            return 1.0
        margin = FIRST_MARGIN * MARGIN_MEMORY ** self.misses.ages[slot]
        prior = 1 / (1 + math.exp(wanted / (1 + margin)))
        entries = PRIOR_ROUNDS * max(self.misses.round_size(slot), LEAST_ROUND)
        rate = self.misses.mean(slot, 0, prior, entries)
        reached = math.log((1 - rate) / rate)
        return max(wanted / max(reached, wanted / MOST_STRETCH), 1.0)

    def _median(self, rows: Integers, predictions: Floats) -> float:
        """On the line between the quantiles on either side of it, or NaN without both."""
        below, below_tau = math.nan, 0.0
        for row in rows:
            value, tau = predictions[row], self.table.taus[row]
            if math.isnan(value):
                continue
            if tau == 0.5:
                return float(value)
            if tau > 0.5:
                return float(below + (value - below) * (0.5 - below_tau) / (tau - below_tau))
            below, below_tau = value, tau
        return math.nan


@jitable
def _sort(values: Floats, rows: Integers) -> None:
    """By insertion, since they are nearly in order. A NaN keeps its place."""
    for place in range(1, len(rows)):
        gap, value = rows[place], values[rows[place]]
        if math.isnan(value):
            continue
        for earlier in range(place - 1, -1, -1):
            other = values[rows[earlier]]
            if other <= value:
                break
            if other > value:
                values[gap], gap = other, rows[earlier]
        values[gap] = value
