"""What shares and money are worth at each close, all in one currency."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.absent import last_rows
from sansregret.market.currencies import Rates, currency_code, read_rates
from sansregret.market.currency_codes import one_of_each_currency

NEAR = np.timedelta64(7, "D")
"""Brokers and price files date one event this far apart at most."""


@dataclass(frozen=True, eq=False)
class Valuation:
    """What lies beyond the last close is valued at that close."""

    market: Market
    currency: str
    """Of the market's prices and of every value; "" if no file names one."""
    rates: Rates
    unnamed_currency: str = ""
    """That of amounts whose currency the account does not name."""
    notes: tuple[str, ...] = ()
    trade_priced: tuple[int, ...] = ()
    """The columns that have the prices of the account's own trades."""

    @cached_property
    def days(self) -> Any:
        return days_of(self.market)

    @cached_property
    def quotes(self) -> Floats:
        """What one share cost at each close, or else at its last one. NaN before the first."""
        market, quoted = self.market, quoted_closes(self.market)
        absent = np.isnan(quoted)
        if not absent.any():
            return quoted
        rows, columns = np.divmod(np.flatnonzero(absent), market.n_assets)
        last, quotes = last_rows(~absent)[rows, columns], quoted.copy()
        quotes[rows, columns] = quoted[last, columns] * self._rates_since(last, rows, columns)
        if market.splits is not None and (market.splits[rows, columns] != 1).any():
            # Across a gap, the last price is one of old shares.
            growth = market.splits.cumprod(axis=0)
            quotes[rows, columns] *= growth[last, columns] / growth[rows, columns]
        return quotes

    @cached_property
    def first_priced(self) -> Integers:
        """The close of each asset's first price, or one past the last if it has none."""
        absent = np.isnan(quoted_closes(self.market))
        return np.where(absent.all(axis=0), len(absent), absent.argmin(axis=0))

    def price(self, closes: Any, columns: Any) -> Floats:
        """What one share cost, or 0 if it had no price yet."""
        closes = np.minimum(closes, self.market.n_periods)
        prices: Floats = np.nan_to_num(self.quotes[closes, columns])
        return prices

    def price_of(self, rows: Any) -> Floats:
        """The same for the `close` and `column` of each row, or of a single one."""
        return self.price(rows["close"], rows["column"])

    def rate(self, currencies: Any, closes: Integers) -> Floats:
        """What one unit of each currency, or of a single one, was worth at each of these closes."""
        if isinstance(currencies, str):
            codes, found = np.zeros(len(closes), np.int64), [currencies]
        else:
            codes, found = pd.factorize(currencies)
        rates = np.ones(len(codes))
        for code, currency in enumerate(found):
            if (currency := currency or self.unnamed_currency) not in ("", self.currency):
                own = codes == code
                when = self.market.index[np.minimum(closes[own], self.market.n_periods)]
                rates[own] = self.rates.between(currency, self.currency, when)
        return rates

    def closes_on_or_after(self, dates: Any) -> Integers:
        """The close of the first day of trading on or after each date, or one past the last."""
        last = np.searchsorted(self.days, self.days, side="right") - 1
        return np.asarray(np.append(last, len(self.days))[np.searchsorted(self.days, dates)])

    def _rates_since(self, last: Integers, closes: Integers, columns: Integers) -> Floats:
        """A missing price stands still in its own currency, whose rate moves on."""
        market, moves = self.market, np.ones(len(closes))
        quoted_in = np.array([market.converted_from.get(asset, "") for asset in market.assets])
        for code in set(quoted_in) - {""}:
            own = (quoted_in == code)[columns] & (closes > self.first_priced[columns])
            # Where the rates end with the prices, the last rate stands too.
            with suppress(InputError):
                moves[own] = self.rate(code, closes[own]) / self.rate(code, last[own])
        return moves


def quoted_closes(market: Market) -> Floats:
    quoted = market.quoted
    if quoted is None and not market.adjusted:
        quoted = market.prices
    if quoted is None:
        held = "no prices" if market.prices is None else "prices adjusted for splits or dividends"
        raise InputError(
            f"Share counts need prices as they were quoted, but {market.name} has {held}. "
            "Give closes with their dividends and splits, as `sansregret prices` writes them, "
            'or the value of each position, with `units="values"`.'
        )
    return quoted


def days_of(market: Market) -> Any:
    """The day of each close, on the market's own clock."""
    if market.dates is None:
        raise InputError(f"The account has dates but {market.name} has none. Give dated prices.")
    return market.dates.tz_localize(None).normalize().as_unit("us").to_numpy()


def rates_for(rates: Any, market: Market | None) -> Rates:
    """Those that the user gave, and those that came with the prices."""
    return (Rates() if market is None else market.rates) | read_rates(rates)


def value_in(
    market: Market,
    currency: str | None,
    rates: Rates,
    named: tuple[str, ...] = (),
    traded_in: Mapping[int, str] | None = None,
    n_priced: int | None = None,
) -> Valuation:
    """Convert the market to `currency`, by default the first that the account has `named`.

    Where the prices name no currency, an asset's is the one that it was `traded_in`. The columns
    from `n_priced` on have no prices yet, and will get them in the account's currency.
    """
    given = market.currencies or (None,) * market.n_assets
    known = [code or (traded_in or {}).get(k) or "" for k, code in enumerate(given)]
    held = {known[k] for k in traded_in or range(len(known))} - {""}
    sole = next(iter(held)) if len(held) == 1 else ""
    own = named[0] if named else {"GBX": "GBP", "GBp": "GBP"}.get(sole, sole)
    target = currency_code(currency) if currency else own
    if not target and held:
        raise InputError(
            f"The prices are in {show_some(sorted(held))}, and the account names no currency. "
            "Say which its money is in, with `currency`."
        )
    tickers = [market.assets[k] for k in traded_in or range(len(known))]
    if not target and len(mixed := one_of_each_currency(tickers)) > 1:
        raise InputError(
            f"{show_some(mixed)} seem to trade in different currencies, which no file names. Add "
            "a column named currency to each file. If all is in one, name it with `currency`."
        )
    notes = []
    if target != own and not named and own:
        notes.append(f"The account names no currency, so its money is taken to be in {own}.")
    codes = tuple(
        target if name == market.cash or k >= (n_priced or len(known)) else code or sole or target
        for k, (name, code) in enumerate(zip(market.assets, known, strict=True))
    )
    if set(codes) != {target}:
        market = replace(market, currencies=codes).in_currency(target, rates)
    return Valuation(market, target, rates, own, tuple(notes))
