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


class Windows:
    """Reads a market, or the closes of a Live, up to a given close and no further."""

    def __init__(self, market: Timeline) -> None:
        self.market = market
        self.dates: Any = market.index  # a market's index, or the list or range of a Live
        self._names = pd.Index(market.assets)
        # An asset has a history from before it joined an index.
        self._priced = market.tradable if market.priced is None else market.priced
        self._is_not_cash = np.array([asset != market.cash for asset in market.assets])

    @property
    def has_dates(self) -> bool:
        return isinstance(self.dates, pd.DatetimeIndex | list)

    def ending_at(self, number: int, length: int) -> Window | None:
        """So many returns of each tradable asset that had a price throughout, if there are enough.

        Holidays are passed over: an asset that traded on one has that move in its next return.
        """
        columns = np.flatnonzero(self.market.tradable[number] & self._is_not_cash)
        span = length
        while True:
            start = max(number - span, 0)
            closes = start + np.flatnonzero(~self._holidays(start, number, columns))
            if len(closes) > length or start == 0:
                break
            span *= 2
        if len(closes) <= length:
            return None
        closes = closes[-length - 1 :]
        first = closes[0]
        full = self._priced[closes][:, columns].all(axis=0)
        old_enough = self._priced[max(first - _LONGEST_HOLIDAY, 0) : first + 1, columns].any(axis=0)
        with_gaps, columns = columns[old_enough & ~full], columns[full]
        relatives = self.market.relatives[first:number].take(columns, axis=1)
        if len(relatives) > length:
            relatives = np.multiply.reduceat(relatives, closes[:-1] - first, axis=0)
        labels = self._labels(closes[1:]), self._names.take(columns)
        returns = pd.DataFrame(relatives - 1, *labels, copy=False)
        return Window(returns, columns, [self.market.assets[column] for column in with_gaps])

    def is_holiday(self, number: int) -> bool:
        """Whether an exchange is shut at this close, while other assets trade."""
        columns = np.flatnonzero(self.market.listed[number] & self._is_not_cash)
        return bool(self._holidays(number, number, columns)[0])

    def _holidays(self, start: int, end: int, columns: Integers) -> Mask:
        """Which closes from `start` to `end` are holidays for some of these assets.

        That is when all those that rest on weekends have no price, or at least two assets and a
        fifth of them all. One asset without a price is halted, as are several that stay away.
        """
        earlier = max(start - _LONGEST_HOLIDAY, 0)
        priced = self._priced[earlier : end + 1].take(columns, axis=1)
        if priced.all() or not self.has_dates:
            return np.zeros(end + 1 - start, bool)
        last = last_rows(priced)
        silence = np.arange(len(priced))[:, None] - last
        resting = ~priced & np.take_along_axis(priced, last, axis=0) & (silence <= _LONGEST_HOLIDAY)
        count = resting.sum(axis=1)
        many = (count >= 2) & (count >= _SHARE_OF_AN_EXCHANGE * (count + priced.sum(axis=1)))
        weekend = pd.DatetimeIndex(self.dates[earlier : end + 1]).day_of_week >= _SATURDAY
        on_weekdays = ~priced[weekend].any(axis=0)
        shut = resting[:, on_weekdays].any(axis=1) & ~priced[:, on_weekdays].any(axis=1)
        holidays: Mask = (many | shut)[start - earlier :]
        return holidays

    def _labels(self, closes: Integers) -> Any:
        if isinstance(self.dates, pd.Index):
            return self.dates.take(closes)
        return pd.Index([self.dates[close] for close in closes])
