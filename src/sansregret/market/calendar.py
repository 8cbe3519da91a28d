"""Questions about a market's closes: which row a date means, how long a period is."""

import re
from datetime import date
from typing import TypeAlias

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.errors import InputError

When: TypeAlias = str | int | np.integer | date | np.datetime64

_DAY = pd.Timedelta(days=1)
_YEAR = 365.25 * _DAY
_CALENDAR_UNITS = {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_USUAL_DAYS = {
    "daily": (1, 4),
    "weekly": (5, 9),
    "monthly": (26, 35),
    "quarterly": (85, 97),
    "yearly": (358, 372),
}
_MONTHS = {"monthly": 1, "quarterly": 3, "yearly": 12}


def years_between(dates: pd.DatetimeIndex) -> Floats:
    """The length of each period in years."""
    return np.asarray((dates[1:] - dates[:-1]) / _YEAR, dtype=np.float64)


def frequency(dates: pd.DatetimeIndex) -> str:
    """A word for the usual distance between the dates."""
    days = _usual_step(dates) / _DAY
    if days < 0.9:
        return "intraday"
    words = (word for word, (low, high) in _USUAL_DAYS.items() if low <= round(days) <= high)
    return next(words, f"every {days:.0f} days")


def with_opening_date(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The dates of returns, preceded by the close that the first return starts from."""
    first, spacing = dates[0], frequency(dates)
    if spacing in _MONTHS:
        opening = first - pd.DateOffset(months=_MONTHS[spacing])
        if dates.is_month_end.all():
            opening += pd.offsets.MonthEnd(0)
    elif spacing == "daily" and (dates.day_of_week < 5).all():
        opening = first - pd.offsets.BDay()
    else:
        opening = first - _usual_step(dates)
    return dates.insert(0, opening)


def rows_within(when: When, dates: pd.DatetimeIndex | None) -> tuple[int, int]:
    """The first row not before `when` and the last row not after it; either may not exist.

    Text stands for all that it names: "1984" runs from January to December.
    """
    if isinstance(when, int | np.integer):
        return int(when), int(when)
    if dates is None:
        if not (isinstance(when, str) and when.strip().isdecimal()):
            raise InputError(f"This market has no dates, so give a row number, not '{when}'.")
        return int(when), int(when)
    start, end = (_in_zone_of(dates, moment) for moment in _span(when))
    # Counting, unlike a search, accepts a moment finer than the unit of the dates.
    return int((dates < start).sum()), int((dates <= end).sum()) - 1


def rows_every(every: str | int, n_periods: int, dates: pd.DatetimeIndex | None) -> Integers:
    """The first close, the last, and the one that ends each calendar unit or each k periods."""
    word = str(every).strip().lower()
    if word.isdecimal() and int(word) > 0:
        ends = np.arange(0, n_periods, min(int(word), n_periods))
    elif word not in _CALENDAR_UNITS:
        raise InputError(
            f"--every takes {', '.join(_CALENDAR_UNITS)} or a number of periods, not '{every}'."
        )
    elif dates is None:
        raise InputError(
            f"This market has no dates, so it has no {word}s. "
            "Count periods instead: --every 21 is about a month of trading days."
        )
    else:
        units = dates.tz_localize(None).to_period(_CALENDAR_UNITS[word])
        ends = np.flatnonzero(units[1:] != units[:-1])
    return np.union1d(ends, [0, n_periods]).astype(np.int64)


def _usual_step(dates: pd.DatetimeIndex) -> pd.Timedelta:
    if len(dates) < 2:
        return _DAY
    return (dates[1:] - dates[:-1]).sort_values()[(len(dates) - 2) // 2]


def _span(when: str | date | np.datetime64) -> tuple[pd.Timestamp, pd.Timestamp]:
    refusal = InputError(f"'{when}' is not a date like 1984, 1984-06 or 1984-06-29.")
    # With the year first, day and month cannot be confused.
    if isinstance(when, str) and not re.match(r"\s*\d{4}", when):
        raise refusal
    try:
        if isinstance(when, str) and ":" not in when:
            period = pd.Period(when.strip())
            return period.start_time, period.end_time
        return pd.Timestamp(when), pd.Timestamp(when)
    except (ValueError, TypeError):
        raise refusal from None


def _in_zone_of(dates: pd.DatetimeIndex, moment: pd.Timestamp) -> pd.Timestamp:
    if dates.tz is not None and moment.tz is not None:
        return moment
    return moment.tz_localize(dates.tz, ambiguous=True, nonexistent="shift_forward")
