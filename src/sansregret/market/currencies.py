"""Exchange rates, and the conversion of a market's arrays into one currency."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask
from sansregret.display import show_date, show_some, without_numbers
from sansregret.errors import InputError
from sansregret.market.absent import MAX_SILENT_DAYS, last_rows
from sansregret.market.alignment import ask_about_bars, may_open_their_bars, rows_known_at
from sansregret.market.currency_codes import currency_code, major_unit, one_of_each_currency
from sansregret.market.readers.field_reader import Hints
from sansregret.market.readers.quote_sources import from_data, from_files

__all__ = ["Rates", "conversion_target", "currency_code", "rates_at_prices", "read_rates"]

_PAIR = r"([A-Z]{3})[-/_. ]?([A-Z]{3})(=X)?"
_ADVICE = (
    "Give `rates` the ECB's history file, or a table with dates and a column for each pair, "
    "where {0}{1} is the price of one {0} in {1}."
)


@dataclass(frozen=True, eq=False, repr=False)
class Rates:
    """Exchange rates by date. With none, a currency still converts into itself and its pence.

    Args:
        pairs: For each base and quote currency, the price of one unit of the base, by date.
        notes: What was read.

    Examples:
        >>> rates = read_rates(pd.DataFrame({"date": ["2024-01-05"], "GBPUSD": [1.25]}))
        >>> rates.between("GBX", "USD", pd.to_datetime(["2024-01-07"])).tolist()
        [0.0125]
    """

    pairs: "dict[tuple[str, str], pd.Series[float]]" = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def __or__(self, other: "Rates") -> "Rates":
        """Both sets of rates. For a pair that is in both, those on the right count."""
        own = {pair: rates for pair, rates in self.pairs.items() if pair[::-1] not in other.pairs}
        return Rates(own | other.pairs, self.notes + other.notes)

    def __repr__(self) -> str:
        return f"<Rates: {show_some(map(''.join, self.pairs)) or 'none'}>"

    def between(self, source: str, target: str, dates: Any) -> Floats:
        """The price of one unit of `source` in `target`: the last rate known at each date.

        A pair that is not given is taken upside down, or by way of a third currency.
        """
        (start, unit), (end, target_unit) = (major_unit(currency_code(c)) for c in (source, target))
        rates = np.full(len(dates), unit / target_unit)
        if start == end or not len(dates):
            return rates
        days = pd.DatetimeIndex(dates)
        if not (route := self._route(start, end)):
            raise InputError(
                f"There is no exchange rate from {start} to {end}. {_ADVICE.format(start, end)}"
            )
        for base, quote in route:
            if (base, quote) in self.pairs:
                rates *= self._as_of((base, quote), days)
            else:
                rates /= self._as_of((quote, base), days)
        return rates

    def links(self, source: str, target: str) -> bool:
        """Whether the pairs lead from one currency to the other."""
        return source == target or bool(self._route(source, target))

    def _route(self, start: str, end: str) -> list[tuple[str, str]]:
        known = {*self.pairs, *(pair[::-1] for pair in self.pairs)}
        if (start, end) in known:
            return [(start, end)]
        for base, third in sorted(known):
            if base == start and (third, end) in known:
                return [(start, third), (third, end)]
        return []

    def _as_of(self, pair: tuple[str, str], days: pd.DatetimeIndex) -> Floats:
        series = self.pairs[pair]
        stamps = pd.DatetimeIndex(series.index)
        rows = rows_known_at(stamps, days, f"The {''.join(pair)} rate")
        ages = days.tz_localize(None) - stamps[rows].tz_localize(None)
        lacking = (rows < 0) | (ages.days > MAX_SILENT_DAYS)
        if lacking.any():
            raise InputError(
                f"There is no {''.join(pair)} rate for {show_date(days[lacking][0])}: the "
                f"rates run from {show_date(series.index[0])} to {show_date(series.index[-1])}, "
                f"and none stands for over {MAX_SILENT_DAYS} days. Give `rates` that cover it."
            )
        return np.asarray(series, np.float64)[rows]


def read_rates(source: Any, *, date_format: str | None = None, decimal: str | None = None) -> Rates:
    """Read exchange rates: the European Central Bank's history file, or a column for each pair.

    Args:
        source: A file, a folder or a frame. A pair is headed EURUSD, EUR/USD or EURUSD=X, and
            holds the price of one euro in dollars. None gives no rates.
        date_format: As in `read_market`.
        decimal: As in `read_market`.

    Examples:
        >>> read_rates(pd.DataFrame({"Date": ["2024-01-05"], "USD": [1.09], "GBP": [0.86]}))
        <Rates: EURUSD, EURGBP>
    """
    if source is None or isinstance(source, Rates):
        return source or Rates()
    try:
        return _read_rates(source, Hints("prices", date_format=date_format, decimal=decimal))
    except InputError as error:  # it may be an account's export, given by mistake
        raise InputError(without_numbers(str(error))) from None


def _read_rates(source: Any, hints: Hints) -> Rates:
    is_path = isinstance(source, str | PathLike)
    quotes = from_files(source, hints) if is_path else from_data(source, hints, "the rates")
    if quotes.dates is None:
        raise InputError(f"{quotes.source} has no dates. {_ADVICE.format('EUR', 'USD')}")
    if quotes.rates is not None:
        return read_rates(quotes.rates)
    headings = [asset.upper() for asset in quotes.assets]
    # The ECB heads each column with one currency, and gives the price of a euro in it.
    from_ecb = "USD" in headings and "EUR" not in headings and set(map(len, headings)) == {3}
    pairs = {}
    for heading, values in zip(headings, quotes.values.T, strict=True):
        found = re.fullmatch(_PAIR, f"EUR{heading}" if from_ecb else heading)
        if found is None:
            raise InputError(
                f"{quotes.source}: '{heading}' is not a pair of currencies. "
                + _ADVICE.format("EUR", "USD")
            )
        if (values > 0).any():
            pairs[found[1], found[2]] = pd.Series(values, quotes.dates)[values > 0]
    span = f"{show_date(quotes.dates[0])} to {show_date(quotes.dates[-1])}"
    names = show_some(map("".join, pairs), 4) + (", as the ECB gives them" if from_ecb else "")
    note = f"Read {without_numbers(quotes.source)}: exchange rates {names}, {span}."
    return Rates(pairs, (note,) if is_path else ())


def conversion_target(
    assets: Sequence[str], currencies: Sequence[str | None] | None, stated: str | None
) -> str | None:
    """The currency that the keyword `currency` asks for, or None to convert nothing.

    By default it is that of most assets, if they differ. A tie goes to the first.
    """
    known = [code for code in currencies or () if code]
    if not known and stated is None:
        _ask_about_exchanges(assets)
    if str(stated).lower() == "local" or (stated is None and len(set(known)) < 2):
        return None
    if len(known) < len(assets):
        unknown = [asset for k, asset in enumerate(assets) if not (currencies and currencies[k])]
        raise InputError(
            f"The currency of {show_some(unknown)} is not known, so it cannot be converted. "
            'Add a column named currency, or give `currency="local"`.'
        )
    return stated or Counter(major_unit(code)[0] for code in known).most_common(1)[0][0]


def _ask_about_exchanges(tickers: Sequence[str]) -> None:
    if len(mixed := one_of_each_currency(tickers)) > 1:
        raise InputError(
            f"{show_some(mixed)} seem to trade in different currencies, which the prices "
            "do not name. `sansregret prices` downloads them with their exchange rates. If they "
            "are in one currency already, or to leave each in its own as if hedged at no cost, "
            'give `currency="local"`.'
        )


def rates_at_prices(
    rates: Rates,
    currencies: Sequence[str | None],
    target: str,
    dates: pd.DatetimeIndex | None,
    priced: Mask,
) -> Floats:
    """For each close and asset, the rate at its last price, so that a frozen position stays so."""
    if dates is None:
        raise InputError('Prices without dates cannot be converted. Give `currency="local"`.')
    if any(may_open_their_bars(dates, pd.DatetimeIndex(own.index)) for own in rates.pairs.values()):
        raise ask_about_bars("`rates`")
    factors = np.ones(priced.shape)
    for code in dict.fromkeys(filter(None, currencies)):
        columns = np.array([own == code for own in currencies])
        rows = np.flatnonzero(priced[:, columns].any(axis=1))
        factors[np.ix_(rows, columns)] = rates.between(code, target, dates[rows])[:, None]
    first = priced.argmax(axis=0)
    return np.take_along_axis(factors, np.maximum(last_rows(priced), first), axis=0)
