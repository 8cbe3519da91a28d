"""Questions about a market's closes: which row a date means, how long a period is."""

import re
from datetime import date
from typing import TypeAlias

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask, run_down
from sansregret.errors import InputError
from sansregret.market.absent import last_rows

When: TypeAlias = str | int | np.integer | date | np.datetime64

_DAY = pd.Timedelta(days=1)
_YEAR = 365.25 * _DAY
CALENDAR_UNITS = {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_USUAL_DAYS = {
    "daily": (1, 4),
    "weekly": (5, 9),
    "monthly": (26, 35),
    "quarterly": (85, 97),
    "yearly": (358, 372),
}
_SATURDAY = 5
_LONGEST_HOLIDAY = 1  # in weekdays
_LIKE_YEARS = range(1900, 2101)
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
        row = _row_number(when)
        return row, row
    start, end = (_in_zone_of(dates, moment) for moment in span_of(when))
    # Counting, unlike a search, accepts a moment finer than the unit of the dates.
    return int((dates < start).sum()), int((dates <= end).sum()) - 1


def first_open_row(dates: pd.DatetimeIndex, tradable: Mask, start: int, end: int) -> int:
    """The row to start from: `start`, unless the exchanges are shut there while coins trade.

    Then it is the first close after that weekend or holiday, so that the first purchase is not of
    coins alone. Which assets are coins is judged from the weekends up to that close.
    """
    if tradable[start].all():
        return start
    is_open = (tradable & _rest_on_weekends(dates, tradable))[start:end].any(axis=1)
    if not is_open.any() or not tradable[start].any():
        return start
    row = start + int(is_open.argmax())
    days = _days(dates[[start, row]])
    loses_none = (tradable[row] >= tradable[start]).all()
    return row if loses_none and np.busday_count(*days) <= _LONGEST_HOLIDAY else start


def rows_every(
    every: str | int, dates: pd.DatetimeIndex | None, tradable: Mask, listed: Mask
) -> Integers:
    """The first close, the last, and the one that ends each calendar unit or each k periods."""
    word, n_periods = str(every).strip().lower(), len(tradable) - 1
    if word.isdecimal() and int(word) > 0:
        ends = np.arange(0, n_periods, min(int(word), n_periods))
    elif word not in CALENDAR_UNITS:
        raise InputError(
            f"`every` takes {', '.join(CALENDAR_UNITS)} or a number of periods, not '{every}'."
        )
    elif dates is None:
        raise InputError(
            f"This market has no dates, so it has no {word}s. "
            "Count periods instead: `every=21` is about a month of trading days."
        )
    else:
        units = dates.tz_localize(None).to_period(CALENDAR_UNITS[word])
        ends = np.flatnonzero(units[1:] != units[:-1])
        if not tradable[ends].all():
            ends = _last_open_rows(ends, dates, tradable, listed)
    return np.union1d(ends, [0, n_periods]).astype(np.int64)


def first_closes(unit: str, dates: pd.DatetimeIndex, tradable: Mask, listed: Mask) -> Mask:
    """The first close, and the first of each later week, month, quarter or year.

    A weekend or holiday on which only coins trade does not count. No row needs a later one.
    """
    rows = np.arange(len(dates))
    if not tradable.all():
        earlier, days = _latest_open_rows(dates, tradable, listed), _days(dates) + 1
        rows = rows[(earlier == rows) | (np.busday_count(days[earlier], days) > _LONGEST_HOLIDAY)]
    units = dates[rows].tz_localize(None).to_period(CALENDAR_UNITS[unit])
    firsts = np.zeros(len(dates), bool)
    firsts[rows[np.append(True, units[1:] != units[:-1])]] = True
    return firsts


def _rest_on_weekends(dates: pd.DatetimeIndex, tradable: Mask) -> Mask:
    """At each close, the assets that have had no price on a weekend so far."""
    weekend = np.asarray(dates.day_of_week >= _SATURDAY)[:, None]
    return ~run_down(np.logical_or, tradable & weekend)


def _latest_open_rows(dates: pd.DatetimeIndex, tradable: Mask, listed: Mask) -> Integers:
    """For each close, the last one up to it at which the exchanges were open.

    They count as shut when none of the assets that have so far traded only on weekdays has a price.
    """
    on_weekdays = listed & _rest_on_weekends(dates, tradable)
    is_open = (on_weekdays & tradable).any(axis=1) | ~on_weekdays.any(axis=1)
    return last_rows(np.reshape(is_open, (-1, 1)))[:, 0]


def _last_open_rows(
    ends: Integers, dates: pd.DatetimeIndex, tradable: Mask, listed: Mask
) -> Integers:
    """Each end, moved back to the close before a weekend or holiday on which exchanges are shut.

    So every trade is at a true price, and a halt, which other stocks trade through or which
    outlasts a holiday, still freezes its asset.
    """
    earlier = _latest_open_rows(dates, tradable, listed)[ends]
    days = _days(dates) + 1
    brief = np.busday_count(days[earlier], days[ends]) <= _LONGEST_HOLIDAY
    loses_none = ~(tradable[ends] & listed[earlier] & ~tradable[earlier]).any(axis=1)
    within_unit = earlier > np.append(-1, ends[:-1])
    return np.where(brief & loses_none & within_unit, earlier, ends)


def _days(dates: pd.DatetimeIndex) -> np.ndarray:
    return dates.tz_localize(None).to_numpy().astype("datetime64[D]")


def _row_number(when: object) -> int:
    """Text like "250" or "row 2000". Without the word, 2000 could be meant as a year."""
    found = re.fullmatch(r"\s*(row)?\W?(\d+)\s*", when) if isinstance(when, str) else None
    if found is None:
        raise InputError(f"This market has no dates, so give a row number, not '{when}'.")
    if not found[1] and int(found[2]) in _LIKE_YEARS:
        raise InputError(
            f"This market has no dates, so {found[2]} cannot be a year. "
            f"For the close of that number, write row{found[2]}."
        )
    return int(found[2])


def _usual_step(dates: pd.DatetimeIndex) -> pd.Timedelta:
    if len(dates) < 2:
        return _DAY
    return (dates[1:] - dates[:-1]).sort_values()[(len(dates) - 2) // 2]


def span_of(when: str | date | np.datetime64) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first and the last moment of a year, a month or a day."""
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
