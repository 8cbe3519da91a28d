"""Which columns of a user's table are forecasts, and which way its rows run."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Integers
from sansregret.errors import InputError
from sansregret.experts.chronology import runs_forward, tells_rows_apart
from sansregret.tables import Table, plain, show_some

# Numbers under these headings say when a row is, and forecast nothing.
_COUNTERS = frozenset(
    {"t", "time", "step", "round", "period", "row", "index", "id"}
    | {"year", "quarter", "month", "week", "day", "hour", "minute"}
)


class Sheet(NamedTuple):
    """Oldest first, with notes on whatever was decided on the user's behalf."""

    forecasts: pd.DataFrame
    outcomes: "pd.Series[float]"
    notes: list[str]


def as_sheet(table: Table, target: str, experts: list[str] | None) -> Sheet:
    """Without `experts`, every other column of numbers is a forecast."""
    outcome, notes = table.column(target), list(table.notes)
    others = [label for label in table.numeric_columns if label != outcome]
    if experts is None:
        chosen = [label for label in others if plain(label) not in _COUNTERS]
        if unused := [label for label in table.frame if label not in (outcome, *chosen)]:
            notes.append(f"Not taken as forecasts: {show_some(unused)}.")
    else:
        chosen = [table.column(name) for name in experts]
    if outcome in chosen:
        raise InputError(f"{outcome} is the target, so it cannot be one of --experts.")
    values = table.numbers([outcome, *chosen])
    if not chosen:
        raise InputError(f"{table.source} has no column of forecasts beside {outcome}.")

    counters = [label for label in others if plain(label) in _COUNTERS and label not in chosen]
    clock = _clock(table, counters)
    order = _oldest_first(clock, table.source)
    if (np.diff(order) < 0).any():
        notes.append(f"The rows were put in order of {clock.name}, oldest first.")
    rows, values = clock[order], values[order]
    forecasts = pd.DataFrame(values[:, 1:], rows, [str(label) for label in chosen])
    return Sheet(forecasts, pd.Series(values[:, 0], rows, name=str(outcome)), notes)


def _clock(table: Table, counters: list[Hashable]) -> pd.Index:
    """The dates, or else a column that counts the rows, or else their positions."""
    if table.dates is None and counters:
        counts = table.frame[counters[0]]
        if counts.notna().all():
            index: pd.Index = pd.Index(pd.to_numeric(counts, downcast="integer"))
            return index
    return table.frame.index


def _oldest_first(clock: pd.Index, source: str) -> Integers:
    rows = np.arange(len(clock))
    if isinstance(clock, pd.DatetimeIndex):
        if runs_forward(clock):
            return rows
        if tells_rows_apart(clock) and runs_forward(clock[::-1]):
            return rows[::-1]
    # A count may start again, like the hours of a day, so only one that never rises is backward.
    elif not clock.is_monotonic_decreasing or clock.is_monotonic_increasing:
        return rows
    if clock.is_unique:
        return clock.argsort()
    raise InputError(
        f"{source} does not run oldest first, and some rows share their {clock.name}, so their "
        "order is unknown. Sort it, oldest first, with one series to a file."
    )
