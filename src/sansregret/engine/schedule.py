"""The closes at which `rebalance` lets an account place an order."""

import numpy as np
import pandas as pd

from sansregret.engine.context import Timeline
from sansregret.engine.terms import Terms
from sansregret.market.calendar import CALENDAR_UNITS, first_closes


class Schedule:
    """`closes` has an entry for each row of the timeline. Periods are counted from `origin`."""

    def __init__(self, terms: Terms, timeline: Timeline, origin: int) -> None:
        self._every, self._timeline = terms.rebalance, timeline
        self.closes = np.full(len(timeline.tradable), not terms.is_selective)
        if isinstance(self._every, int):
            self.closes[origin % self._every :: self._every] = True
        elif self._every is not None and not isinstance(timeline.index, range):
            self._read_calendar(self._every)

    def extend(self, row: int) -> None:
        """Take in a close whose date has only just arrived."""
        if isinstance(self._every, str) and row:
            dates, last = self._timeline.index, row - 1 - int(self.closes[row - 1 :: -1].argmax())
            unit = CALENDAR_UNITS[self._every]
            before, now = (dates[each].tz_localize(None).to_period(unit) for each in (last, row))
            if before != now:
                self._read_calendar(self._every)

    def _read_calendar(self, unit: str) -> None:
        timeline, dates = self._timeline, pd.DatetimeIndex(self._timeline.index)
        known = slice(len(dates))
        self.closes[known] = first_closes(
            unit, dates, timeline.tradable[known], timeline.listed[known]
        )
