"""Intervals around a point blend, by adaptive conformal inference on its own errors."""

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
from sansregret.experts.kernels.conformal import IntervalTracker
from sansregret.loop import Loop


@dataclass(frozen=True, eq=False, repr=False)
class Intervals:
    """What `Combination.intervals` returns. The bounds are NaN in a group's first few rows.

    Examples:
        >>> found = sr.experts.combine([[0]] * 11, [-1, 1] * 5 + [None]).intervals()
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


class _Runner(NamedTuple):
    """Takes every turn. Before each outcome, it bounds every row that cannot wait."""

    tracker: IntervalTracker
    timetable: Timetable
    places: Integers  # the group, and the next place in the queue

    def update(self, turn: int) -> None:
        timetable, places, fitted = self.timetable, self.places, False
        end = timetable.starts[places[0] + 1]
        while places[1] < end and timetable.known[timetable.queue[places[1]]] <= turn:
            if not fitted:
                self.tracker.fit()
                fitted = True
            self.tracker.issue(timetable.queue[places[1]])
            places[1] += 1
        self.tracker.settle(turn, turn - timetable.known[turn])
        if turn + 1 == end:
            self.tracker.forget()
            places[0] += 1


def track_bounds(
    predictions: Floats,
    outcomes: Floats,
    keys: RowKeys,
    timetable: Timetable,
    coverage: float,
) -> Floats:
    """The lower bounds, and the upper ones."""
    if not (isinstance(coverage, Real) and 0 < coverage <= 0.999):
        raise InputError(
            f"`coverage` is a share above 0, up to 0.999, such as 0.9, not {coverage!r}."
        )
    order = timetable.rows
    tracker = IntervalTracker.create(
        float(coverage), predictions[order], outcomes[order], _leads(keys, timetable)
    )
    Loop(_Runner(tracker, timetable, np.zeros(2, np.int64))).run(len(order), "Intervals", 8)
    bounds = np.empty((2, len(order)))
    bounds[:, order] = tracker.lower, tracker.upper
    return bounds


def _leads(keys: RowKeys, timetable: Timetable) -> Floats:
    """How far each turn's row looks ahead, in seconds, in the units of `time`, or in rows."""
    if keys.time is not None and keys.issued is not None:
        ahead = keys.time - keys.issued
        leads = ahead.total_seconds() if isinstance(ahead, pd.TimedeltaIndex) else ahead
        return np.asarray(leads, np.float64)[timetable.rows]
    if keys.block > 1:
        return np.arange(1.0, keys.rows + 1) - timetable.known
    return np.ones(keys.rows)
