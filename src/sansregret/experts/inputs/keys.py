"""What each row of forecasts is about: its group, its time, when it was issued, its quantile."""

import datetime
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.errors import InputError
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.arrays import aligned, as_numbers, labelled
from sansregret.experts.inputs.chronology import (
    as_moments,
    check_alike,
    check_blocks_are_not_days,
    dates_in,
    holds_dates,
    offsets_vary,
    period_numbers,
    runs_forward,
    tells_rows_apart,
)
from sansregret.tables import plain

Delay: TypeAlias = int | str | datetime.timedelta
"""How late outcomes come: a number of rows, or a time such as "7d"."""

_CENTURY = datetime.timedelta(days=36_500)  # dates cannot be moved much further
_UNITS = {
    "weeks": "w|wk|weeks?",
    "days": "d|days?",
    "hours": "h|hr|hours?",
    "minutes": "min|minutes?",
    "seconds": "s|sec|seconds?",
}


@dataclass(frozen=True, eq=False)
class RowKeys:
    rows: int
    by: Sequence[pd.Index] = ()
    time: pd.Index | None = None
    issued: pd.Index | None = None
    tau: float | Floats | None = None
    block: int = 1
    delay: int = 0
    dates: pd.DatetimeIndex | None = None
    """Of rows that are taken in the order given, without a `time`."""
    lag: pd.Timedelta | None = None
    """How long after its time an outcome is published. `delay` counts rows instead."""
    pooled: Sequence[pd.Index] = ()
    """The keys that tell rows apart, but whose values share their weights."""

    @property
    def clock(self) -> pd.Index | None:
        return self.dates if self.time is None else self.time

    @cached_property
    def moments(self) -> pd.Index:
        """Each row's time or, failing that, its place in its group, counted from 1."""
        return pd.Index(occurrences(self.groups) + 1) if self.clock is None else self.clock

    @cached_property
    def grouping(self) -> list[pd.Index]:
        """The keys whose every combination learns weights of its own."""
        levels = [pd.Index(self.tau, name="quantile")] if isinstance(self.tau, np.ndarray) else []
        return [*self.by, *levels]

    @cached_property
    def groups(self) -> Integers:
        """Each row's, numbered from 0 in order of first appearance."""
        return number(self.grouping, self.rows)

    @cached_property
    def series(self) -> Integers:
        """Each row's number, which is the same for every horizon and quantile of one series."""
        keys = [*self.by, *self.pooled]
        return number([key for key in keys if plain(key.name) not in headings.HORIZON], self.rows)

    @cached_property
    def cutoffs(self) -> pd.Index | None:
        """For each row, the time up to which outcomes had been published when it was issued."""
        made = self.time if self.issued is None else self.issued
        if made is None or self.lag is None:
            return made
        if not isinstance(made, pd.DatetimeIndex):
            raise InputError(f"`delay` is a time, but {made.name} holds no dates. Count rows.")
        if made.tz is None or self.lag % pd.Timedelta(days=1):
            return made - self.lag
        # Whole days follow the local clock. Where that repeats or skips, the earlier moment counts.
        local = made.tz_localize(None) - self.lag
        return local.tz_localize(made.tz, np.ones(self.rows, bool), "shift_backward")

    @property
    def leads(self) -> Floats | None:
        """How far each row looks ahead, in seconds or in the units of `time`, if that is known."""
        if self.time is None or self.issued is None:
            return None
        ahead = self.time - self.issued
        leads = ahead.total_seconds() if isinstance(ahead, pd.TimedeltaIndex) else ahead
        return np.asarray(leads, np.float64)

    @cached_property
    def group_labels(self) -> pd.Index:
        rows = np.empty(self.groups.max() + 1, np.int64)
        rows[self.groups] = np.arange(self.rows)
        labels = [key[rows] for key in self.grouping] or [pd.Index(["all"])]
        return labels[0] if len(labels) == 1 else pd.MultiIndex.from_arrays(labels)


def number(keys: Sequence[Any], rows: int) -> Integers:
    """The same number for rows that agree in every key."""
    codes = np.zeros(rows, np.int64)
    for place, key in enumerate(keys):
        own, labels = pd.factorize(key, use_na_sentinel=False)
        codes = (
            pd.factorize(codes * len(labels) + own)[0]
            if place
            else own.astype(np.int64, copy=False)
        )
    return codes


def occurrences(codes: Integers) -> Integers:
    """For each row, how many rows before it have its code."""
    return np.asarray(pd.Series(codes).groupby(codes).cumcount(), np.int64)


class KeyReader:
    """Takes keys that are given as values, or as the names of the forecasts' columns or levels."""

    def __init__(self, forecasts: Any) -> None:
        self._frame = forecasts if isinstance(forecasts, pd.DataFrame) else None
        self._taken: list[Hashable] = []
        self._given: list[tuple[str, pd.Index]] = []

    def without_keys(self, forecasts: Any) -> Any:
        """The experts' columns alone."""
        return forecasts.drop(columns=self._taken) if self._taken else forecasts

    def several(self, given: Any, what: str) -> list[pd.Index]:
        if given is None:
            return []
        given = labelled(given, what)
        if isinstance(given, pd.DataFrame):
            parts: list[Any] = [column for _, column in given.items()]
        elif isinstance(given, pd.MultiIndex):
            parts = [given.get_level_values(level) for level in range(given.nlevels)]
        elif isinstance(given, np.ndarray) and given.ndim == 2:
            parts = list(given.T)
        elif isinstance(given, list | tuple) and all(map(self._is_whole_key, given)):
            parts = list(given)
        else:
            parts = [given]
        return [self.one(part, what) for part in parts]

    def one(self, given: Any, what: str) -> pd.Index:
        if isinstance(given, str):
            given = self._named(given, what)
        given = labelled(given, what)
        if not pd.api.types.is_list_like(given) or isinstance(given, pd.DataFrame):
            raise InputError(f"`{what}` is a value for each row, or the name of a column.")
        if self._frame is not None:
            given = aligned(given, self._frame.index, f"`{what}`", "forecasts")
        key: pd.Index = pd.Index(given, tupleize_cols=False, copy=True)
        self._given.append((what, key))
        if self._frame is not None and key.name is not None and key.name in self._frame.columns:
            column = self._frame[key.name]
            if column.ndim == 1 and key.equals(pd.Index(column)):
                self._taken.append(key.name)
        return key if key.name is not None else key.rename(what)

    def check(self, rows: int) -> None:
        for what, key in self._given:
            if len(key) != rows:
                raise InputError(
                    f"There are {rows:,} rows of forecasts, but `{what}` has {len(key):,}."
                )
            if key.hasnans:
                row = int(key.isna().argmax()) + 1
                raise InputError(f"Row {row:,} has no `{what}`. Fill it in, or remove the row.")

    def _is_whole_key(self, part: Any) -> bool:
        if isinstance(part, str):
            frame = self._frame
            return frame is not None and (part in frame.columns or part in frame.index.names)
        return not isinstance(part, tuple) and np.ndim(part) == 1

    def _named(self, name: str, what: str) -> Any:
        if self._frame is None or not self._is_whole_key(name):
            raise InputError(
                f"`{what}` names '{name}', which is not among the forecasts' columns. "
                f"Pass its values instead, as in {what}=frame['{name}']."
            )
        if name in self._frame.columns:
            return self._frame[name]
        return self._frame.index.get_level_values(name)


def read_keys(
    forecasts: Any, by: Any, time: Any, issued: Any, tau: Any, block: int, delay: Delay
) -> tuple[Any, RowKeys]:
    """The forecasts less any columns that are named as keys, and the keys."""
    reader, rows = KeyReader(forecasts), len(forecasts)
    index = forecasts.index if isinstance(forecasts, pd.DataFrame) else pd.RangeIndex(rows)
    timed = by is not None or (block, delay) != (1, 0)
    by, time, issued = _with_those_of(index, by, time, issued)
    if issued is None and not timed:
        _check_one_step_ahead(index)
    groups = reader.several(by, "by")
    time = None if time is None else reader.one(time, "time")
    issued = None if issued is None else reader.one(issued, "issued")
    if isinstance(tau, Real):
        tau = float(tau)
    elif tau is not None:
        tau = as_numbers(reader.one(tau, "tau"), "quantiles", gaps=False)
    reader.check(rows)
    delay = as_delay(delay)
    lag, delay = (None, delay) if isinstance(delay, int) else (delay, 0)
    block, delay = _count("block", block, 1, rows), _count("delay", delay, 0, rows)
    dates = None if time is not None else dates_in(index)
    if block > 1 and dates is not None and index.nlevels == 1 and offsets_vary(index):
        check_blocks_are_not_days(dates, block)
    elif block > 1 and time is not None and issued is None and offsets_vary(time):
        check_blocks_are_not_days(as_moments(time, "`time`"), block)
    if dates is not None and (groups or issued is not None or np.ndim(tau)):
        time, dates = dates, None
    elif time is None and not groups and not np.ndim(tau) and _runs_backward(index, dates):
        raise InputError(
            "The forecasts must all be dated and run oldest first. Use .sort_index(), or give "
            "`time`, with `by` if there are several series."
        )
    elif dates is not None and (block, delay) == (1, 0) and not tells_rows_apart(dates):
        time, dates = dates, None  # rows of one date must not learn from each other
    elif lag is not None and time is None:
        time, dates = dates, None
    if lag is not None and time is None:
        raise InputError(
            "`delay` is a time, but the rows have no dates. Give `time`, or count rows."
        )
    if issued is not None and time is None:
        raise InputError("`issued` needs `time` too: the moment that each row forecasts.")
    time = None if time is None else as_moments(time, "`time`")
    issued = None if issued is None else as_moments(issued, "`issued`")
    if time is not None and issued is not None:
        check_alike(time, issued)
    keys = RowKeys(rows, groups, time, issued, tau, block, delay, dates, lag)
    return reader.without_keys(forecasts), keys


def as_delay(delay: Any) -> int | pd.Timedelta:
    """A number of rows, or a time.

    >>> as_delay("2"), as_delay("1w") == as_delay("7 days"), show_delay(as_delay("36H"))
    (2, True, '36 hours')
    """
    found = delay
    if isinstance(delay, datetime.timedelta | np.timedelta64):
        found = pd.Timedelta(delay)
    elif isinstance(delay, Integral) or (isinstance(delay, str) and delay.strip().isdecimal()):
        found = int(delay)
    elif isinstance(delay, str):
        for unit, spellings in _UNITS.items():
            if count := re.fullmatch(rf"(\d{{1,6}}(?:\.\d+)?) ?({spellings})", delay.strip(), re.I):
                found = pd.Timedelta(min(datetime.timedelta(**{unit: float(count[1])}), _CENTURY))
    if isinstance(found, int) and found >= 0:
        return found
    if isinstance(found, pd.Timedelta) and found >= pd.Timedelta(0):
        return found or 0
    raise InputError(
        "`delay` is a whole number of rows, at least 0, or a time such as 7d, 2w, 12h or 30min, "
        f"not {delay!r}."
    )


def show_delay(lag: pd.Timedelta) -> str:
    """In the largest unit that counts it exactly. `as_delay` reads it back."""
    for unit in "day", "hour", "minute":
        count, rest = divmod(lag, pd.Timedelta(1, unit))
        if not rest:
            return f"{count} {unit}{'' if count == 1 else 's'}"
    return f"{lag.total_seconds():g} seconds"


def _with_those_of(index: pd.Index, by: Any, time: Any, issued: Any) -> tuple[Any, Any, Any]:
    """An index may hold keys too: the names of series, and one or two dates."""
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    known = headings.among(index.names, headings.SERIES + headings.HORIZON)
    dated = [level for level in levels if holds_dates(level)]
    if by is None:
        by = [level for level in levels if level.name in known]
        by += [level for level in _series_levels(levels) if level.name not in known]
    if issued is None and (len(dated) > 1 or time is not None):
        issued = next(iter(headings.among(index.names, headings.ISSUED)), None)
    if time is None and len(levels) > 1:
        time = next(iter(headings.among(index.names, headings.TIME)), None)
    if len(dated) > 1 and time is None:
        raise InputError("The index has two levels of dates. Name them in `time` and `issued`.")
    return by, time, issued


def _series_levels(levels: list[pd.Index]) -> list[pd.Index]:
    """Beside dates: any level of words, and numbers that come before dates that repeat."""
    dated = [place for place, level in enumerate(levels) if holds_dates(level)]
    return [
        level
        for place, level in enumerate(levels)
        if dated and place not in dated
        if level.dtype.kind == "O"
        or (
            place < dated[0]
            and not (level.is_unique or levels[dated[0]].is_unique)
            and not headings.among([level.name], headings.COUNTER + headings.ISSUED)
            and not headings.among([level.name], headings.TIME + headings.QUANTILE)
        )
    ]


def _runs_backward(index: pd.Index, dates: pd.DatetimeIndex | None) -> bool:
    if dates is not None:
        return not runs_forward(dates)
    periods = period_numbers(index)
    return periods is not None and bool((np.diff(periods) < 0).any())


def looks_far_ahead(horizons: "pd.Index[Any] | pd.Series[Any]") -> bool:
    return not horizons.isin([0, 1]).all()


def _check_one_step_ahead(index: pd.Index) -> None:
    for name in headings.among(index.names, headings.HORIZON):
        if looks_far_ahead(index.get_level_values(index.names.index(name))):
            raise InputError(
                f"The forecasts look more than one step ahead, by their {name}, so the latest "
                "outcomes were not known. Give `time` and `issued`, or else a `delay`."
            )


def _count(name: str, value: int, least: int, rows: int) -> int:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"`{name}` is a whole number of rows, at least {least}, not {value!r}.")
    return min(int(value), max(rows, 2))
