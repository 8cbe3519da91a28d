"""Intervals around a point blend, by adaptive conformal inference on its own errors."""

import math
from dataclasses import dataclass
from html import escape
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.errors import InputError
from sansregret.experts.inputs.keys import RowKeys
from sansregret.experts.inputs.timetable import Timetable
from sansregret.loop import Loop
from sansregret.numerics.selection import smallest_but

LEAST_ERRORS = 10
"""A group's rows have no interval until so many of its errors are known."""
STEP = 0.1
MOST_STRETCH = 10.0
"""Of the logarithm. Without a limit, a long calm would take as long to unlearn."""


@dataclass(frozen=True, eq=False, repr=False)
class Intervals:
    """What `Combination.intervals` returns. The bounds are NaN in a group's first few rows.

    Examples:
        >>> found = sr.experts.combine([[0]] * 11, [1, -1] * 5 + [None]).intervals()
        >>> float(found.lower[10]), float(found.upper[10])
        (-1.0, 1.0)
    """

    coverage: float
    """The share of the outcomes that was asked for."""
    lower: "pd.Series[float]"
    upper: "pd.Series[float]"
    covered: "pd.Series[float]"
    """1 where the outcome fell inside, 0 where outside, and NaN without both."""
    moments: pd.Index
    """Each row's time."""

    @property
    def reached(self) -> float:
        """The share of the outcomes that fell inside."""
        return float(self.covered.mean())

    def __repr__(self) -> str:
        if not self.covered.count():
            return f"{100 * self.coverage:g}% intervals have no outcome to be judged by yet"
        return (
            f"{100 * self.coverage:g}% intervals held {self.reached:.1%} of "
            f"{self.covered.count():,} outcomes"
        )

    def _repr_html_(self) -> str:
        table = pd.concat([self.lower, self.upper, self.covered], axis=1)
        return f"<p>{escape(repr(self))}</p>{table.to_html(max_rows=10)}"


class Tracker(NamedTuple):
    """The half-width is a quantile of the recent errors, times a stretch.

    The stretch grows with each miss and shrinks with each hit, in such proportions that it stays
    level only at the coverage asked for. That holds whatever the errors do.
    """

    timetable: Timetable
    coverage: float
    errors: Floats  # their sizes, for each turn
    widths: Floats
    window: Floats
    stretch: Floats  # [0]: its logarithm
    counts: Integers  # the group, the next place in the queue, and the errors known

    def update(self, turn: int) -> None:
        timetable, counts, width = self.timetable, self.counts, -1.0
        end = timetable.starts[counts[0] + 1]
        while counts[1] < end and timetable.known[timetable.queue[counts[1]]] <= turn:
            width = self._width() if width < 0 else width
            self.widths[timetable.queue[counts[1]]] = width
            counts[1] += 1
        if not math.isnan(self.errors[turn] + self.widths[turn]):
            # Rows that were in flight together repeat one another's news.
            step = STEP / math.sqrt(1 + (turn - timetable.known[turn]) / 4)
            change = step * ((self.errors[turn] > self.widths[turn]) - (1 - self.coverage))
            self.stretch[0] = min(max(self.stretch[0] + change, -MOST_STRETCH / 5), MOST_STRETCH)
        if not math.isnan(self.errors[turn]):
            self.window[counts[2] % len(self.window)] = self.errors[turn]
            counts[2] += 1
        if turn + 1 == end:
            counts[0], counts[2], self.stretch[0] = counts[0] + 1, 0, 0.0

    def _width(self) -> float:
        known = min(self.counts[2], len(self.window))
        if known < LEAST_ERRORS:
            return math.nan
        # A new error is equally likely to take each of the known + 1 ranks.
        rank = min(math.ceil(self.coverage * (known + 1) - 1e-9), known) - 1
        return smallest_but(self.window[:known], max(rank, 0)) * math.exp(self.stretch[0])


def track_intervals(
    predictions: "pd.Series[float]",
    outcomes: Floats,
    keys: RowKeys,
    timetable: Timetable,
    coverage: float,
) -> Intervals:
    if not (isinstance(coverage, Real) and 0 < coverage <= 0.999):
        raise InputError(
            f"`coverage` is a share above 0, up to 0.999, such as 0.9, not {coverage!r}."
        )
    errors, size = np.abs(outcomes - predictions.to_numpy()), max(100, round(5 / (1 - coverage)))
    by_turn, widths = np.empty(len(errors)), np.empty(len(errors))
    memory = np.zeros(size), np.zeros(1), np.zeros(3, np.int64)
    tracker = Tracker(timetable, float(coverage), errors[timetable.rows], by_turn, *memory)
    Loop(tracker).run(len(errors), "Intervals", 8)
    widths[timetable.rows] = by_turn
    covered = np.where(np.isnan(errors + widths), np.nan, errors <= widths)
    lower, upper = (predictions - widths).rename("lower"), (predictions + widths).rename("upper")
    return Intervals(
        coverage, lower, upper, pd.Series(covered, predictions.index, name="covered"), keys.moments
    )
