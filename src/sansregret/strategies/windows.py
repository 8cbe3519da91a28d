"""The latest real returns of a market, as the frame that a model is fitted to."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Integers, Mask
from sansregret.engine.context import Timeline
from sansregret.market.absent import last_rows

_LONGEST_HOLIDAY = 7  # in closes
_SHARE_OF_AN_EXCHANGE = 0.2  # so many assets without a price are on holiday, and not halted
_SATURDAY = 5


class Window(NamedTuple):
    returns: pd.DataFrame
    columns: Integers
    """The market's column for each of the frame's."""
    with_gaps: list[str]
    """The assets that are old enough, but are left out because a price is missing."""


def latest_returns(market: Timeline, dates: Any, number: int, length: int) -> Window:
    """So many returns up to this close, of each tradable asset that had a price throughout.

    Holidays are passed over: an asset that traded on one has that move in its next return.
    """
    columns = _without_cash(market, market.tradable[number])
    span = length
    while True:
        start = max(number - span, 0)
        closes = start + np.flatnonzero(~_holidays(market, dates, start, number, columns))
        if len(closes) > length or start == 0:
            break
        span *= 2
    if len(closes) <= length or closes[-1] < number:
        return Window(pd.DataFrame(), columns[:0], [])
    closes = closes[-length - 1 :]
    first = closes[0]
    priced = _priced(market)[closes][:, columns]
    full = priced.all(axis=0)
    old_enough = _priced(market)[max(first - _LONGEST_HOLIDAY, 0) : first + 1, columns].any(axis=0)
    with_gaps, columns = columns[old_enough & ~full], columns[full]
    relatives = market.relatives[first:number].take(columns, axis=1)
    if len(relatives) > length:
        relatives = np.multiply.reduceat(relatives, closes[:-1] - first, axis=0)
    names = np.array(market.assets, object)
    returns = pd.DataFrame(relatives - 1, _labels(dates, closes[1:]), names[columns], copy=False)
    return Window(returns, columns, names[with_gaps].tolist())


def is_holiday(market: Timeline, dates: Any, number: int) -> bool:
    """Whether an exchange is shut at this close, while other assets trade."""
    columns = _without_cash(market, market.listed[number])
    start = max(number - _LONGEST_HOLIDAY, 0)
    return bool(_holidays(market, dates, start, number, columns)[-1])


def _holidays(market: Timeline, dates: Any, start: int, end: int, columns: Integers) -> Mask:
    """Which closes from `start` to `end` are holidays for some of these assets.

    That is when all those that rest on weekends have no price, or at least two assets and a fifth
    of them all. One asset without a price is halted, and so are several that stay away for long.
    """
    earlier = max(start - _LONGEST_HOLIDAY, 0)
    priced = _priced(market)[earlier : end + 1].take(columns, axis=1)
    if priced.all() or not isinstance(dates[0], pd.Timestamp):
        return np.zeros(end + 1 - start, bool)
    last = last_rows(priced)
    silence = np.arange(len(priced))[:, None] - last
    resting = ~priced & np.take_along_axis(priced, last, axis=0) & (silence <= _LONGEST_HOLIDAY)
    count = resting.sum(axis=1)
    many = (count >= 2) & (count >= _SHARE_OF_AN_EXCHANGE * (count + priced.sum(axis=1)))
    weekend = pd.DatetimeIndex(dates[earlier : end + 1]).day_of_week >= _SATURDAY
    on_weekdays = ~priced[weekend].any(axis=0)
    shut = resting[:, on_weekdays].any(axis=1) & ~priced[:, on_weekdays].any(axis=1)
    holidays: Mask = (many | shut)[start - earlier :]
    return holidays


def _priced(market: Timeline) -> Mask:
    """Where an asset has a price, whether or not it is a member of the index there."""
    return market.tradable if market.priced is None else market.priced


def _without_cash(market: Timeline, chosen: Mask) -> Integers:
    columns = np.flatnonzero(chosen)
    return columns if market.cash is None else columns[columns != market.assets.index(market.cash)]


def _labels(dates: Any, closes: Integers) -> "pd.Index[Any]":
    """A market's dates are an index, and those of a Live are a list or a range."""
    if isinstance(dates, pd.Index):
        return pd.Index(dates.take(closes))
    return pd.Index([dates[close] for close in closes])
