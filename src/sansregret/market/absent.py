"""Absent assets: when a missing price is a halt, and when it is a delisting."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask, run_down
from sansregret.errors import InputError

# Fourteen weeks, which outlast a quarterly quote and nearly every halt. They hold 70 weekdays.
MAX_SILENT_DAYS = 98
_MAX_SILENT_WEEKDAYS = 70


class Moves(NamedTuple):
    """The arrays of a `Market` that follow from its prices or returns."""

    relatives: Floats
    tradable: Mask
    listed: Mask
    missed: Floats | None = None


def check_max_gap(max_gap: object) -> None:
    if max_gap is not None and (not isinstance(max_gap, int | np.integer) or max_gap < 0):
        raise InputError(f"`max_gap` must be a whole number from 0 up, not {max_gap}.")


def is_listed(tradable: Any, was_listed: Any, ended: Any, silence: Any, longest: int) -> Any:
    """The one rule for listing, for arrays or, in compiled code, for one asset.

    An asset without a price stays listed, unless its end has come, as with a price of 0, or its
    `silence` is longer than the `longest`. See `silences`.
    """
    return tradable | (was_listed & ~ended & (silence <= longest))


def is_suspended(relatives: Floats, volumes: Floats, had_volume: Mask) -> Mask:
    """Where a price repeats with a volume of 0, if the asset has had a volume before.

    The vendor still lists such an asset, so however long the halt, it is not sold.
    """
    suspended: Mask = (relatives == 1) & (volumes == 0) & had_volume
    return suspended


def silences(
    rows: Integers, last: Integers, moments: np.ndarray | None, max_gap: int | None
) -> tuple[Any, int]:
    """How long assets have gone without a price, and the longest that they may, in one unit.

    Args:
        rows: The closes to look from.
        last: The row of each asset's last price.
        moments: The `instants` of the closes, or None if they have no dates.
        max_gap: The most prices in a row that an asset can miss, or None to go by the days.
    """
    if max_gap is None and moments is not None:
        return (moments[rows] - moments[last]) / np.timedelta64(1, "D"), MAX_SILENT_DAYS
    return rows - last, most_missing(max_gap)


def most_missing(max_gap: int | None) -> int:
    """The prices in a row that an asset can miss, where days do not count."""
    return _MAX_SILENT_WEEKDAYS if max_gap is None else min(max_gap, np.iinfo(np.int64).max)


def find_listed(
    tradable: Mask, ended: Mask, dates: pd.DatetimeIndex | None, max_gap: int | None
) -> Mask:
    """At each close, the assets that can be traded or are only halted. No row needs a later one.

    `ended` marks what delists at once, such as a price of 0.
    """
    if tradable.all():
        return tradable
    last = last_rows(tradable | ended)
    rows, moments = np.arange(len(last))[:, None], None if dates is None else instants(dates)
    had_price = np.take_along_axis(tradable, last, axis=0)
    listed: Mask = is_listed(tradable, had_price, ended, *silences(rows, last, moments, max_gap))
    return listed


def instants(dates: pd.DatetimeIndex) -> np.ndarray:
    """The dates as an array, in UTC if they have a time zone."""
    return (dates if dates.tz is None else dates.tz_convert(None)).to_numpy()


def last_rows(known: Mask) -> Integers:
    """For each cell, the last row up to its own in which its column is known, or else 0."""
    rows = np.arange(len(known))[:, None]
    return run_down(np.maximum, known * rows)


@np.errstate(over="ignore")
def moves_of_prices(
    prices: Floats, dates: pd.DatetimeIndex | None, max_gap: int | None, ended: Mask | None = None
) -> Moves:
    """From prices in which NaN means absent.

    A move across a halt is booked in the period in which the price returns. A first price, or
    one after a delisting, is a new listing. `ended` marks the prices that a delisting paid.
    """
    tradable = prices > 0 if ended is None else (prices > 0) & ~ended
    if tradable.all():
        return Moves(prices[1:] / prices[:-1], tradable, tradable)
    listed = find_listed(tradable, ~tradable & ~np.isnan(prices), dates, max_gap)
    opening = np.take_along_axis(prices, last_rows(~np.isnan(prices[:-1])), axis=0)
    moved = (opening > 0) & ~np.isnan(prices[1:])
    moves = np.divide(prices[1:], opening, out=np.ones_like(opening), where=moved)
    came_back = moved & ~listed[:-1]
    if not came_back.any():
        return Moves(moves, tradable, listed)
    return Moves(np.where(came_back, 1.0, moves), tradable, listed, np.where(came_back, moves, 1.0))


def moves_of_relatives(
    relatives: Floats, dates: pd.DatetimeIndex | None, max_gap: int | None
) -> Moves:
    """From relatives, where only a missing value means absent."""
    present = ~np.isnan(relatives)
    tradable = np.vstack([present[:1], present])
    listed = find_listed(tradable, np.zeros_like(tradable), dates, max_gap)
    return Moves(np.where(present, relatives, 1.0), tradable, listed)
