"""The dates of rows, and whether they run oldest first. Any other order would be look-ahead."""

import datetime
import re
from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.tables import as_dates
from sansregret.tables.cells import Look, look_of

_PERIOD = r"^(\d{4})[-_ ]?[WwMmHhSs](\d\d?)$"


def holds_dates(values: "pd.Index[Any] | pd.Series[Any]") -> bool:
    """Whether these are dates, typed or written as text."""
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.PeriodDtype):
        return values.dtype.kind in "MO"
    first = values.array[0] if len(values) else None
    return isinstance(first, datetime.date) or (
        isinstance(first, str) and look_of(first.strip()) is Look.DATE
    )


def dates_in(index: pd.Index) -> pd.DatetimeIndex | None:
    """The dates in an index, or in the first of its levels that holds any."""
    levels = (index.get_level_values(level) for level in range(index.nlevels))
    dated = next(filter(holds_dates, levels), None)
    return None if dated is None else _as_dates(dated, "the index")


def as_moments(values: pd.Index, what: str, date_format: str | None = None) -> pd.Index:
    """Dates, or numbers that count time. A period stands for its end, when its outcome is known."""
    if isinstance(values.dtype, pd.CategoricalDtype) and not values.hasnans:
        values = values.astype(values.dtype.categories.dtype)
    if values.hasnans:
        row = int(values.isna().argmax()) + 1
        raise InputError(f"Row {row:,} has no {what}. Fill it in, or remove the row.")
    if values.dtype.kind in "iuf":
        numbers: pd.Index = pd.Index(
            values.to_numpy("float64" if values.dtype.kind == "f" else "int64"),
            name=values.name,
            copy=False,
        )
        return numbers
    return _as_dates(values, what, date_format).rename(values.name)


def _as_dates(values: pd.Index, what: str, date_format: str | None = None) -> pd.DatetimeIndex:
    if isinstance(values, pd.PeriodIndex):
        return values.to_timestamp(how="end")
    return values if isinstance(values, pd.DatetimeIndex) else as_dates(values, what, date_format)


def kind_of(values: "pd.Index[Any] | pd.Series[Any]") -> str:
    """What a key holds, as a message would say it."""
    if values.dtype.kind == "M":
        return f"dates {'with' if hasattr(values.dtype, 'tz') else 'without'} a time zone"
    return "numbers" if values.dtype.kind in "fiu" else "text"


def check_alike(
    time: "pd.Index[Any] | pd.Series[Any]", issued: "pd.Index[Any] | pd.Series[Any]"
) -> None:
    if kind_of(time) != kind_of(issued):
        raise InputError(
            f"`time` holds {kind_of(time)}, and `issued` {kind_of(issued)}. Make them alike."
        )


def period_numbers(labels: pd.Index) -> Floats | None:
    """Numbers that rise with labels like 2031-W05 or 2031M03. None for other labels."""
    if labels.dtype.kind != "O" or labels.empty or not re.match(_PERIOD, str(labels[0])):
        return None
    parts = labels.astype(str).str.extract(_PERIOD).to_numpy(np.float64, na_value=np.nan)
    numbers: Floats = 100 * parts[:, 0] + parts[:, 1]
    return numbers


def offsets_vary(stamps: "pd.Index[Any] | pd.Series[Any]") -> bool:
    """Whether times are written with more than one offset from UTC, which reading them forgets."""
    if stamps.dtype.kind != "O":
        return False
    offsets = pd.Series(stamps.unique()).astype(str).str.extract(r":\d\d ?([-+]\d\d:?\d*)$")[0]
    return bool(offsets.nunique() > 1)


def check_blocks_are_not_days(dates: pd.Index, block: int) -> None:
    """For times whose offsets vary. Their local days are lost, and some have 23 or 25 hours."""
    step = pd.Series(dates.unique().sort_values()).diff().median()
    if step < pd.Timedelta(days=1) and not (step * block) % pd.Timedelta(days=1):
        raise InputError(
            "The clocks change within these rows, so a `block` would slip against the days. "
            "Give `issued`, or write the local times without their offsets."
        )


def repeated_hours(moments: pd.DatetimeIndex, counts: Integers) -> pd.Index:
    """The hours that a local clock seems to go through twice. `counts` are each moment's rows.

    Such an hour has more rows than those around it.
    """
    rows = pd.Series(counts).groupby(moments.floor("h")).sum()
    around = pd.concat([rows.shift(1), rows.shift(-1)], axis=1).mean(axis=1)
    hours = pd.DatetimeIndex(rows.index[rows > 1.25 * around])
    return hours[may_repeat(hours)]


def may_repeat(hours: pd.DatetimeIndex) -> Mask:
    """Clocks go back at night, from Thursday to Sunday, in the autumn of either hemisphere."""
    night = hours.hour.isin([23, 0, 1, 2, 3]) & (hours.day_of_week >= 3)
    return np.asarray(night & hours.month.isin([2, 3, 4, 9, 10, 11]))


def is_local_clock(moments: pd.Index | None) -> TypeGuard[pd.DatetimeIndex]:
    """Whether these have times of day, and no time zone."""
    return isinstance(moments, pd.DatetimeIndex) and not (moments.tz or moments.is_normalized)


def check_order_of_hours(
    time: pd.Index | None, issued: pd.Index | None, series: Sequence[pd.Index], outcomes: Floats
) -> None:
    """Refuse rows that are issued within a repeated hour: nothing tells which 02:30 came first."""
    if not is_local_clock(time):
        return
    ranks, moments = pd.factorize(time, sort=True)
    repeated = repeated_hours(pd.DatetimeIndex(moments), np.bincount(ranks))
    made = time if issued is None else pd.DatetimeIndex(issued)
    if repeated.empty or not made.floor("h").isin(repeated).any():
        return
    # The proof is that a series has two outcomes for one time in those hours, and in no others.
    counts = pd.Series(outcomes).groupby([time, *series], observed=True).nunique()
    twice = pd.DatetimeIndex(counts.index.get_level_values(0)[counts > 1])
    # Without `issued`, a row at 02:00 knows only the hours before, whichever 02:00 it is.
    matters = issued is not None or (twice > twice.floor("h")).any()
    if len(twice) and matters and twice.floor("h").isin(repeated).all():
        raise InputError(
            f"{show_date(twice[0])} comes twice, as when the clocks go back, so the order of the "
            "rows in that hour is unknown. Give the times a time zone or, in a file, an offset "
            "such as +01:00."
        )


def runs_forward(dates: pd.DatetimeIndex) -> bool:
    """False if the dates go back, other than at the end of daylight saving."""
    return dates.is_monotonic_increasing or (
        tells_rows_apart(dates) and dates.unique().is_monotonic_increasing
    )


def tells_rows_apart(dates: pd.DatetimeIndex) -> bool:
    """Whether no date comes twice, apart from one hour a year on a local clock."""
    if dates.is_unique:
        return True
    repeats = dates[dates.duplicated()]
    if not is_local_clock(dates) or repeats.has_duplicates:
        return False
    years = repeats.to_series().groupby(repeats.year)
    return bool((years.max() - years.min() < pd.Timedelta(hours=1)).all())
