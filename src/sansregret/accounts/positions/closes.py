"""The close of the market at which each statement of positions counts."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.schema import place
from sansregret.arrays import Integers
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.alignment import rows_known_at
from sansregret.market.calendar import When, rows_within

LONG_WEEKEND = pd.Timedelta(days=4)


def statements_that_count(
    rows: pd.DataFrame, market: Market, start: When | None
) -> tuple[pd.DataFrame, Integers, Integers]:
    """The rows that count, the statement of each, and each statement's last close."""
    times, known = _times(rows, market)
    statement, when = times.factorize(sort=True)
    if (
        rows["owner"].nunique() > 1
        and rows["owner"].groupby(statement).nunique().min() < rows["owner"].nunique()
    ):
        raise InputError(
            f"The positions in {show_some(rows['source'].unique())} are of several accounts, which "
            "can be added up only if all have the same dates. Audit one account at a time."
        )
    first = 0
    if start is not None:
        dated = isinstance(when, pd.DatetimeIndex)
        first = rows_within(start, when if dated else market.dates)[0]  # type: ignore[arg-type]
        first = first if dated else int((when < first).sum())
        if first >= len(when):
            raise InputError(f"{rows['source'].iloc[0]} has no statement from {start} on.")
    if isinstance(when, pd.DatetimeIndex):
        closes = rows_known_at(pd.DatetimeIndex(known), when, market.name)
        # Prices that begin after a weekend serve for a statement of that weekend.
        closes[(closes < 0) & (known[0] - when <= LONG_WEEKEND)] = 0
    else:
        closes = known.searchsorted(when, side="right") - 1
    if closes[first] < 0 or closes[first] == market.n_periods:
        raise InputError(
            f"{place(rows[statement == first].iloc[0])}: the first statement is of "
            f"{show_date(when[first])}, but {market.name} runs from {show_date(known[0])} to "
            f"{show_date(known[-1])}."
        )
    # Of those that share a close the latest counts, but none from beyond the last close's day.
    counted = np.append(closes[1:] > closes[:-1], True) | (when == known[-1])
    counted &= (when <= known[-1]) & (np.arange(len(when)) >= first)
    kept = counted[statement]
    return rows[kept], (counted.cumsum() - 1)[statement[kept]], closes[counted]


def _times(rows: pd.DataFrame, market: Market) -> "tuple[pd.Index[Any], pd.Index[Any]]":
    """When each row and each close is, on one scale."""
    dated = rows["date"].notna()
    source = rows["source"].iloc[dated.argmin()]
    if dated.all() and market.dates is not None:
        ours, theirs = pd.DatetimeIndex(rows["date"]), market.dates
        if ours.tz is None or theirs.tz is None or theirs.tz_localize(None).is_normalized:
            ours, theirs = ours.tz_localize(None), theirs.tz_localize(None)
        if ours.is_normalized:  # a day stands for its last close
            theirs = theirs.normalize()
        return ours.as_unit("us"), theirs.as_unit("us")
    if dated.all():
        raise InputError(f"{source} has dates but {market.name} has none. Number the rows 0, 1, …")
    numbers = rows["period"]
    if numbers.isna().any() or (
        market.dates is not None and numbers.nunique() != market.n_periods + 1
    ):
        raise InputError(f"{source} needs a column of dates, or a row for each of the closes.")
    return pd.Index(numbers), pd.RangeIndex(market.n_periods + 1)
