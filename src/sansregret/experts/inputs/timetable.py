"""Which outcomes each row may use."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.experts.inputs.chronology import is_local_clock, repeated_hours
from sansregret.experts.inputs.keys import RowKeys


class Timetable(NamedTuple):
    """Outcomes are learned a group at a time, in order of time. Each has its *turn*."""

    rows: Integers  # the row of each turn
    starts: Integers  # each group's first turn, and then the number of turns
    known: Integers  # for each turn: its row may use the outcomes of its group before this turn
    queue: Integers  # the turns, in the order in which their rows can be issued
    backlog: int  # the most rows that wait for their outcome at once


def timetable_of(keys: RowKeys, contents: Callable[[], list[Floats]] = list) -> Timetable:
    """`contents` puts rows with the same keys in order, so that the order given does not matter."""
    turns, groups = np.arange(keys.rows), keys.groups
    starts = np.append(0, np.bincount(groups).cumsum())
    punctual = keys.issued is None and keys.lag is None
    if keys.time is None or (punctual and _run_forward(groups, keys.time)):
        rows, known = _stable_order(groups, turns), turns
    else:
        rows, known = _by_time(keys, keys.time, contents)
    if (keys.block, keys.delay) != (1, 0):
        first = starts[groups[rows]]
        openers = _block_openers(keys, rows, first)
        if keys.issued is None and keys.lag is not None:
            known = known[openers]
        known = np.minimum(known, np.maximum(openers - keys.delay, first))
    if known is turns:
        return Timetable(rows, starts, known, turns, 1)
    return Timetable(
        rows, starts, known, _stable_order(known, turns), int((turns - known).max()) + 1
    )


def _run_forward(groups: Integers, time: pd.Index) -> bool:
    """Whether the rows come a group at a time, each later than the one before."""
    moments = instants(time)
    later = (groups[1:] > groups[:-1]) | (moments[1:] > moments[:-1])
    return bool(later.all() and (groups[1:] >= groups[:-1]).all())


def instants(moments: pd.Index) -> np.ndarray:
    zoned = isinstance(moments, pd.DatetimeIndex) and moments.tz is not None
    return (pd.DatetimeIndex(moments).tz_convert(None) if zoned else moments).to_numpy()


def _stable_order(values: Integers, turns: Integers) -> Integers:
    if (values[1:] >= values[:-1]).all():
        return turns
    # NumPy sorts narrow integers by radix.
    return np.argsort(values.astype(np.min_scalar_type(values.max())), kind="stable")


def _by_time(
    keys: RowKeys, time: pd.Index, contents: Callable[[], list[Floats]]
) -> tuple[Integers, Integers]:
    """The row of each turn, and the turn before which it knows the outcomes."""
    ranks, moments = pd.factorize(time, sort=True)
    first = keys.groups * len(moments)  # a *place* counts through every group's moments
    places, usable = first + ranks, ranks  # how many of the moments each row may use
    order, issue_ranks = places, None
    cutoffs = None if keys.issued is None and keys.lag is None else keys.cutoffs
    if cutoffs is not None:
        codes, distinct = pd.factorize(cutoffs)
        side: Literal["left", "right"] = "left" if keys.issued is None else "right"
        passed = np.searchsorted(instants(moments), instants(distinct), side)
        # Whenever it is issued, no row may use the outcome of its own time or of a later one.
        usable = np.minimum(passed[codes], ranks)
    if keys.issued is not None:
        issue_ranks, issues = pd.factorize(keys.issued, sort=True)
        fits = len(moments) * len(issues) * keys.rows < 2**62
        order = (places if fits else np.unique(places, return_inverse=True)[1]) * len(issues)
        order += issue_ranks
    rows = np.argsort(order)
    if (np.diff(order[rows]) == 0).any():
        counted = (keys.block, keys.delay) != (1, 0)
        rows = np.lexsort([*([] if counted else contents()), order])
    elif cutoffs is None:
        return rows, np.arange(keys.rows)
    usable = _around_repeated_hours(usable, ranks, moments, cutoffs)
    known = np.searchsorted(places[rows], (first + usable)[rows])
    if issue_ranks is not None and (keys.issued > time).any():
        # A row issued after its own time teaches nothing to rows that were issued before it.
        issued = (keys.groups * len(issues) + issue_ranks)[rows]
        known = np.minimum(known, np.searchsorted(np.maximum.accumulate(issued), issued, "right"))
    return rows, known


def _around_repeated_hours(
    usable: Integers, ranks: Integers, moments: pd.Index, issued: pd.Index | None
) -> Integers:
    """When a local clock goes back, nothing tells which of two 02:30s came first.

    `check_order_of_hours` asks for a time zone, but a running state cannot take one on. There, a
    row that is issued within such an hour uses only the outcomes from before it.
    """
    if not is_local_clock(moments):
        return usable
    if (repeated := repeated_hours(moments, np.bincount(ranks))).empty:
        return usable
    cutoffs = moments.floor("h")[ranks] if issued is None else pd.DatetimeIndex(issued).floor("h")
    inside = cutoffs.isin(repeated)
    return np.where(
        inside, np.minimum(usable, np.searchsorted(moments.values, cutoffs.values)), usable
    )


def _block_openers(keys: RowKeys, rows: Integers, first: Integers) -> Integers:
    """The first turn of each turn's block. `first` is that of its group."""
    turns = np.arange(keys.rows)
    steps, size = turns - first, keys.block
    if isinstance(keys.clock, pd.DatetimeIndex) and size > 1:
        # A block of whole days follows the local clock, since a day can have 23 or 25 hours.
        local = keys.clock.tz_localize(None).values[rows]
        days = np.maximum(local - local[first], np.timedelta64(0)) // np.timedelta64(1, "D")
        opens = (steps == 0) | (np.diff(days, prepend=0) > 0)
        lengths = np.diff(np.flatnonzero(opens), append=keys.rows)
        usual = _rows_a_day(local, lengths, size)
        if usual > 1 and size % usual == 0:
            counted = opens.cumsum()
            steps, size = counted - counted[first], size // usual
    blocks = steps // size
    starts = np.where((turns == first) | (np.diff(blocks, prepend=0) != 0), turns, 0)
    openers: Integers = np.maximum.accumulate(starts)
    return openers


def _rows_a_day(local: np.ndarray, lengths: Integers, block: int) -> int:
    """The usual number. A short table may hold too few whole days to count them."""
    step = np.median(np.diff(local) / np.timedelta64(1, "D")) if len(local) > 1 else 0
    return block if round(step * block, 9) == 1 else int(np.bincount(lengths).argmax())
