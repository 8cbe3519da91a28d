"""`Market`: the price relatives of some assets, and when each could be traded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sansregret.arrays import Floats, Integers, Mask
from sansregret.errors import InputError
from sansregret.market import calendar
from sansregret.market.calendar import When
from sansregret.market.quotes import Kind, Quotes, from_data
from sansregret.tables import Names, show_date

DEFAULT_MAX_GAP = 10


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """n periods of N assets, between n + 1 closes. Immutable; build one with `from_prices`.

    >>> market = Market.from_prices([[10, 50], [20, 50], [10, 100]], assets=["A", "B"])
    >>> market.relatives.tolist()
    [[2.0, 1.0], [0.5, 2.0]]
    """

    assets: tuple[str, ...]
    relatives: Floats
    """n by N: each close over the one before. Finite and at least 0; 1 where absent."""
    tradable: Mask
    """n + 1 by N: whether the asset can be bought and sold at that close."""
    dates: pd.DatetimeIndex | None = None
    prices: Floats | None = None
    """n + 1 by N as given, NaN where absent; None if built from relatives or returns."""
    adjusted: bool | None = None
    """Whether the prices are adjusted for splits and dividends; None if unknown."""
    stated_periods_per_year: float | None = None
    max_gap: int = DEFAULT_MAX_GAP
    """The most prices in a row that an asset can miss without being delisted."""
    name: str = "market"
    cash: str | None = None
    """The asset that trades without a fee."""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.max_gap, int | np.integer) or self.max_gap < 0:
            raise InputError(f"max_gap must be a whole number from 0 up, not {self.max_gap}.")
        stated = self.stated_periods_per_year
        if stated is not None and not 0 < stated < np.inf:
            raise InputError(f"periods_per_year must be above 0, not {stated}.")
        for array in (self.relatives, self.tradable, self.prices):
            if array is not None:
                array.flags.writeable = False

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        # Through the constructor, because pickle forgets that the arrays are read-only.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        span = "" if self.dates is None else f", {self._span()}"
        return f"<Market {self.name}: {self.n_assets} assets, {self.n_periods} periods{span}>"

    @classmethod
    def from_prices(cls, data: pd.DataFrame | ArrayLike, **options: Any) -> Self:
        """From n + 1 rows of prices, wide or long, in which NaN means absent.

        The options are `assets` (names for the columns), `max_gap`, `periods_per_year`, `name`,
        and, where a frame leaves them open, `column` and `date_format`.
        """
        return cls._from_data(data, "prices", **options)

    @classmethod
    def from_relatives(cls, data: pd.DataFrame | ArrayLike, **options: Any) -> Self:
        """From n rows of relatives: 1.02 is a gain of 2%. Options as in `from_prices`."""
        return cls._from_data(data, "relatives", **options)

    @classmethod
    def from_returns(cls, data: pd.DataFrame | ArrayLike, **options: Any) -> Self:
        """From n rows of returns: 0.02 is a gain of 2%. Options as in `from_prices`."""
        return cls._from_data(data, "returns", **options)

    @classmethod
    def _from_data(
        cls,
        data: pd.DataFrame | ArrayLike,
        kind: Kind,
        *,
        assets: Sequence[str] | None = None,
        column: str | None = None,
        date_format: str | None = None,
        max_gap: int = DEFAULT_MAX_GAP,
        periods_per_year: float | None = None,
        name: str = "market",
    ) -> Self:
        quotes = from_data(data, kind, assets, column, date_format)
        return cls._from_quotes(quotes, max_gap, periods_per_year, name)

    @classmethod
    def _from_quotes(
        cls, quotes: Quotes, max_gap: int, periods_per_year: float | None, name: str
    ) -> Self:
        relatives, tradable = quotes.moves(max_gap)
        return cls(
            assets=quotes.assets,
            relatives=relatives,
            tradable=tradable,
            dates=quotes.closes(),
            prices=quotes.values if quotes.kind == "prices" else None,
            adjusted=quotes.adjusted,
            stated_periods_per_year=periods_per_year,
            max_gap=max_gap,
            name=name,
            notes=quotes.notes,
        )

    @property
    def n_periods(self) -> int:
        return len(self.relatives)

    @property
    def n_assets(self) -> int:
        return len(self.assets)

    @property
    def index(self) -> "pd.Index[Any]":
        """A label for each close: its date, or else 0 … n."""
        return pd.RangeIndex(self.n_periods + 1) if self.dates is None else self.dates.copy()

    @property
    def columns(self) -> "pd.Index[str]":
        """A label for each asset. Like `index` it is a copy, since a caller may rename it."""
        return self._columns.copy()

    @cached_property
    def periods_per_year(self) -> float | None:
        """As stated, or else the number of periods over the years that the dates span."""
        if self.stated_periods_per_year is not None or self.dates is None:
            return self.stated_periods_per_year
        return self.n_periods / float(calendar.years_between(self.dates).sum())

    @cached_property
    def complete(self) -> bool:
        """Whether every asset is tradable at every close."""
        return bool(self.tradable.all())

    def select(self, names: str | Iterable[str]) -> Self:
        """These assets, in this order. Letter case matters only where it tells two apart."""
        columns = [
            self._names.find(name) for name in ([names] if isinstance(names, str) else names)
        ]
        assets = tuple(self.assets[column] for column in columns)
        if not assets or len(set(assets)) < len(assets):
            raise InputError(f"Select at least one asset, and each only once, not {list(assets)}.")
        return replace(
            self,
            assets=assets,
            relatives=self.relatives.take(columns, axis=1),
            tradable=self.tradable.take(columns, axis=1),
            prices=None if self.prices is None else self.prices.take(columns, axis=1),
            cash=self.cash if self.cash in assets else None,
        )

    def row(self, when: When) -> int:
        """The number of the last close on or before a date or a row number."""
        _, last = calendar.rows_within(when, self.dates)
        if last < 0:
            raise InputError(f"{show_date(when)} is before the market, which runs {self._span()}.")
        return min(last, self.n_periods)

    def between(self, start: When | None = None, end: When | None = None) -> Self:
        """The closes from `start` to `end`, both included: dates, or row numbers."""
        first = 0 if start is None else max(calendar.rows_within(start, self.dates)[0], 0)
        last = self.n_periods if end is None else self.row(end)
        if first >= last:
            raise InputError(
                f"--start and --end leave fewer than two closes. The market runs {self._span()}."
            )
        return self.at(np.arange(first, last + 1))

    def at(self, rows: Sequence[int] | Integers) -> Self:
        """The market seen only at these closes, with the relatives in between multiplied."""
        closes = np.asarray(rows)
        listed = closes.ndim == 1 and len(closes) > 1 and closes.dtype.kind in "iu"
        rising = listed and (closes[1:] > closes[:-1]).all()
        if not rising or closes[0] < 0 or closes[-1] > self.n_periods:
            raise InputError(f"Give two or more increasing row numbers from 0 to {self.n_periods}.")
        with np.errstate(over="ignore", invalid="ignore"):
            relatives = np.multiply.reduceat(self.relatives[: closes[-1]], closes[:-1], axis=0)
        if not np.isfinite(relatives).all():
            raise InputError("An asset grows too much to compute with. Use shorter periods.")
        stated, share_kept = self.stated_periods_per_year, len(relatives) / int(np.ptp(closes))
        return replace(
            self,
            relatives=relatives,
            tradable=self.tradable[closes],
            dates=None if self.dates is None else self.dates[closes],
            prices=None if self.prices is None else self.prices[closes],
            stated_periods_per_year=None if stated is None else stated * share_kept,
        )

    def resample(self, every: str | int) -> Self:
        """Trade only each "week", "month", "quarter" or "year", or every k periods.

        The first and the last close are kept, so buy and hold ends as it did.
        """
        return self.at(calendar.rows_every(every, self.n_periods, self.dates))

    def with_cash(self, rate: float = 0.0) -> Self:
        """With one more asset, "cash", that earns `rate` a year: 0.03 is 3%."""
        if not -1 < rate < 1:
            raise InputError(f"The cash rate is a yearly fraction, like 0.03 for 3%, not {rate}.")
        existing = next((asset for asset in self.assets if asset.casefold() == "cash"), None)
        if existing is not None:
            if rate != 0:
                raise InputError(f"'{existing}' is an asset already and has its own rate: use 0.")
            return replace(self, cash=existing)
        growth = np.ones(self.n_periods) if rate == 0 else (1 + rate) ** self._years()
        balance = np.cumprod(np.append(1.0, growth))
        return replace(
            self,
            assets=(*self.assets, "cash"),
            relatives=_with_column(self.relatives, growth),
            tradable=_with_column(self.tradable, balance > 0),
            prices=None if self.prices is None else _with_column(self.prices, balance),
            cash="cash",
        )

    @cached_property
    def _columns(self) -> "pd.Index[str]":
        return pd.Index(self.assets)

    @cached_property
    def _names(self) -> Names:
        return Names(self.assets, "asset", self.name)

    def _span(self) -> str:
        return f"{show_date(self.index[0])} to {show_date(self.index[-1])}"

    def _years(self) -> Floats:
        if self.dates is not None:
            return calendar.years_between(self.dates)
        if self.periods_per_year is None:
            raise InputError("A yearly rate needs dates or periods_per_year; a rate of 0 does not.")
        return np.full(self.n_periods, 1 / self.periods_per_year)


def _with_column(array: Floats | Mask, column: Floats | Mask) -> Any:
    return np.ascontiguousarray(np.column_stack([array, column]))
