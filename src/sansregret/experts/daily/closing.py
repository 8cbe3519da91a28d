"""Which rows a run closes, and which of those stay as markers. See `combining.checkpoint`."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Integers, Mask
from sansregret.experts.combining.problem import Problem
from sansregret.experts.combining.quantiles import forecast_numbers
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.inputs.chronology import is_local_clock, may_repeat
from sansregret.experts.inputs.keys import number

LEAST_ROWS = 10_000
"""So many cost little to blend again. At least as many stay open, and no fewer are closed."""
SPARE_TIMES = 5
"""So many more times stay open than today's table needed, since tomorrow's may reach further."""


def rows_to_close(table: ForecastTable, problem: Problem, closed: Mask, since: Any) -> Mask:
    """Those before all that tomorrow's table is likely to bring, change or be unable to know.

    `since` is the time that today's table went back to. Nothing is closed where rows are counted
    across the closed ones: in blocks, or under a delay in rows when several series learn together.
    """
    keys, timetable = problem.keys, problem.timetable
    pooled = table.pooled or (table.tau and problem.rule.pools_quantiles)
    if table.time is None or keys.block > 1 or (pooled and keys.delay):
        return closed
    ranks, times = pd.factorize(table.keys[table.time], sort=True)
    by_turn = ranks[timetable.rows]
    first_unknown = by_turn[timetable.known[by_turn == ranks.max()]].min()
    last_outcome = ranks[~np.isnan(problem.outcomes)].max(initial=0)
    needed = min(first_unknown, last_outcome)
    if since is not None:
        needed = ranks[table.keys[table.time] >= since].min(initial=needed)
    first_open = min(needed - SPARE_TIMES, np.sort(ranks)[-LEAST_ROWS:][0])
    closing: Mask = closed | (ranks < first_open)
    if closing.sum() - closed.sum() < LEAST_ROWS or _near_repeated_hour(times, first_open):
        return closed
    # One series keeps its order through a repeated hour, so a later turn can have an earlier time.
    rises = np.flatnonzero(np.diff(closing[timetable.rows].astype(np.int8)) > 0) + 1
    return closing if np.isin(rises, timetable.starts).all() else closed


def _near_repeated_hour(times: pd.Index, place: int) -> bool:
    """Such an hour is told by the rows in it and beside it, so those must be closed together."""
    if not is_local_clock(times):
        return False
    numbers, hours = pd.factorize(times.floor("h"))
    nearby = abs(np.arange(len(hours)) - numbers[place]) <= 1
    return bool(may_repeat(pd.DatetimeIndex(hours[nearby])).any())


def markers_among(closing: Mask, table: ForecastTable, problem: Problem) -> Mask:
    """The closed rows without which a table of the open ones would be read or shown otherwise."""
    keys, turns = problem.keys, problem.timetable.rows
    rows = turns[closing[turns]]
    markers = closing & problem.ahead
    kinds = number([keys.groups, keys.series], keys.rows)[rows]
    markers[rows[~pd.Index(kinds).duplicated(keep="last")]] = True
    if (leads := keys.leads) is not None and keys.issued is not None:
        # The latest issue bounds what later rows know, and the extreme leads set their bands.
        markers[pd.Series(keys.issued[rows], rows).groupby(kinds).idxmax()] = True
        if len(ahead := rows[leads[rows] > 0]):
            markers[ahead[[leads[ahead].argmin(), leads[ahead].argmax()]]] = True
    if table.tau:
        markers = _with_fellows(markers | ~closing, forecast_numbers(keys)) & closing
    if not set(table.by) <= set(table.keys):  # a row's steps ahead are counted within its issue
        issues = number([keys.series, keys.issued], keys.rows)
        markers = _with_fellows(markers | ~closing, issues) & closing
    return markers


def _with_fellows(rows: Mask, numbers: Integers) -> Mask:
    """And every row that has the number of one of these."""
    return (np.bincount(numbers, rows) > 0)[numbers]
