"""What was known at a close: the one way in which dated rows are lined up with a market."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Integers
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market.absent import instants


def rows_known_at(
    stamps: pd.DatetimeIndex, closes: pd.DatetimeIndex, source: str, *, closing: bool = False
) -> Integers:
    """For each close, the position of the latest stamp that was surely known there, or -1.

    A row with a date alone is known at that day's close. In a market with several closes a day,
    it is known once the day is over. A row stamped 18:00 is first used at the next day's close,
    unless the closes have times of day too, and show that it came in time.

    Args:
        stamps: When each row is dated, in any order. Of equal stamps, the last counts.
        closes: The moments to look from.
        source: What the rows are, for a message.
        closing: Whether each row is itself a closing figure, as an index's price is. Its hour is
            then that of its own exchange, and it belongs to that day's close of a daily market.

    Examples:
        >>> closes = pd.to_datetime(["2024-01-02", "2024-01-03"])
        >>> evening = pd.to_datetime(["2024-01-02 18:00"])
        >>> rows_known_at(evening, closes, "The rate").tolist()
        [-1, 0]
        >>> rows_known_at(evening, closes, "The index", closing=True).tolist()
        [0, 0]
    """
    order = stamps.argsort(kind="stable")
    known_from, moments = _on_one_clock(stamps[order], closes, source, closing)
    return np.append(order, -1)[np.searchsorted(known_from, moments, side="right") - 1]


def rows_at(labels: "pd.Index[Any]", closes: "pd.Index[Any]", source: str) -> Integers:
    """The same for the rows of a table, which without dates needs one for each close."""
    if labels.has_duplicates:
        twice = show_date(labels[labels.duplicated()][0])
        raise InputError(f"{source} has two rows for {twice}. Keep one.")
    if isinstance(labels, pd.DatetimeIndex):
        if not isinstance(closes, pd.DatetimeIndex):
            raise InputError(f"{source} has dates and the market has none. Give its values alone.")
        return rows_known_at(labels, closes, source)
    if len(labels) != len(closes):
        raise InputError(
            f"{source} has no dates, so it needs a row for each of the {len(closes):,} closes, "
            f"not {len(labels):,}."
        )
    return np.arange(len(closes))


def may_open_their_bars(closes: pd.DatetimeIndex, stamps: pd.DatetimeIndex) -> bool:
    """Whether the closes are all dated the 1st, while the stamps also fall within the months.

    Many vendors date a month's bar by its first day, though its price is of the last.
    """
    months = closes.is_month_start.all() and not _is_intraday(closes)
    return bool(len(closes) > 2 and months and not stamps.is_month_start.all())


def ask_about_bars(source: str) -> InputError:
    return InputError(
        "The market's prices seem to be dated by the day on which each bar opens, though a bar's "
        f"price is of its last day. They cannot be lined up with {source}, which has dates in "
        "between. Date each price by the day on which it was quoted, or give "
        f"{source} one value for each bar, dated as the market's are."
    )


def _on_one_clock(
    stamps: pd.DatetimeIndex, closes: pd.DatetimeIndex, source: str, closing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """When each row is surely known, and when each close is."""
    if stamps.equals(closes):
        return instants(stamps), instants(closes)
    local_stamps, local_closes = stamps.tz_localize(None), closes.tz_localize(None)
    intraday = _is_intraday(closes)
    if closing and not intraday:
        return instants(local_stamps.normalize()), instants(local_closes)
    if local_stamps.is_normalized:
        return instants(local_stamps) + np.timedelta64(int(intraday), "D"), instants(local_closes)
    if stamps.tz is not None and closes.tz is not None:
        return instants(stamps), instants(closes)
    if not local_closes.is_normalized and (stamps.tz is None) != (closes.tz is None):
        raise InputError(
            f"{source} and the market both have times of day, but only one has a time zone. "
            "Give the other its zone."
        )
    return instants(local_stamps), instants(local_closes)


def _is_intraday(closes: pd.DatetimeIndex) -> bool:
    local = closes.tz_localize(None)
    return not (local.is_normalized or local.normalize().is_unique)
