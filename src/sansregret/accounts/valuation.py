"""What shares and money are worth at each close, all in one currency."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.schema import place
from sansregret.arrays import Floats, Integers
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.absent import last_rows
from sansregret.market.currencies import Rates, currency_code, read_rates

PRICE_TOLERANCE = 0.3
"""By default, how far a trade's price may lie outside its day's close and the one before."""
NEAR = np.timedelta64(7, "D")
"""Brokers and price files date one event this far apart at most."""


@dataclass(frozen=True, eq=False)
class Valuation:
    market: Market
    currency: str
    """Of the market's prices and of every value; "" if no file names one."""
    rates: Rates
    unnamed_currency: str = ""
    """That of amounts whose currency the account does not name."""
    notes: tuple[str, ...] = ()

    @cached_property
    def days(self) -> Any:
        return days_of(self.market)

    @cached_property
    def quotes(self) -> Floats:
        """What one share cost at each close, or else at its last one. NaN before the first."""
        market = self.market
        quoted = market.quoted
        if quoted is None and not market.adjusted:
            quoted = market.prices
        if quoted is None:
            held = (
                "no prices" if market.prices is None else "prices adjusted for splits or dividends"
            )
            raise InputError(
                f"Share counts need prices as they were quoted, but {market.name} has {held}. "
                "Give closes with their dividends and splits, as `sansregret prices` writes them, "
                'or the value of each position, with `units="values"`.'
            )
        absent = np.isnan(quoted)
        if not absent.any():
            return quoted
        rows, columns = np.divmod(np.flatnonzero(absent), market.n_assets)
        last, quotes = last_rows(~absent)[rows, columns], quoted.copy()
        quotes[rows, columns] = quoted[last, columns]
        if market.splits is not None and (market.splits[rows, columns] != 1).any():
            # Across a gap, the last price is one of old shares.
            growth = market.splits.cumprod(axis=0)
            quotes[rows, columns] *= growth[last, columns] / growth[rows, columns]
        return quotes

    def with_market(self, market: Market, n_closes: int) -> "Valuation":
        """For the first closes of this market, which is in the same currency."""
        cut = market if n_closes > market.n_periods else market.at(np.arange(n_closes))
        return replace(self, market=cut)

    def rate(self, currencies: Any, closes: Integers) -> Floats:
        """What one unit of each currency was worth at each of these closes."""
        codes, found = pd.factorize(currencies)
        rates = np.ones(len(codes))
        for code, currency in enumerate(found):
            if (currency := currency or self.unnamed_currency) not in ("", self.currency):
                own = codes == code
                rates[own] = self.rates.between(
                    currency, self.currency, self.market.index[closes[own]]
                )
        return rates

    def check_prices(self, rows: pd.DataFrame, splits: Floats, tolerance: float) -> None:
        """Refuse a row whose `price`, or whose `paid` for its shares, is far from the close."""
        closes, columns = rows["close"].to_numpy(), rows["column"].to_numpy()
        today = self.quotes[closes, columns]
        before = self.quotes[np.maximum(closes - 1, 0), columns] / splits[closes, columns]
        before = np.where(closes > 0, before, today)
        low, high = (
            np.fmin(before, today) / (1 + tolerance),
            np.fmax(before, today) * (1 + tolerance),
        )
        prices = rows["price"].to_numpy() * self.rate(rows["price_currency"], closes)
        shares, paid = rows["shares"].abs().to_numpy(), rows["paid"].abs().to_numpy()
        wrong_price = (prices > 0) & ((prices < low) | (prices > high))
        # Some brokers do not list the commission, which can be most of a small trade.
        slack = 25 * self.rate(rows["currency"], closes) * (prices > 0) + 0.02
        wrong_sum = (paid < low * shares - slack) | (paid > high * shares + slack)
        if not (wrong := (wrong_price | wrong_sum) & (today > 0)).any():
            return
        k = int(wrong.argmax())
        row, price = rows.iloc[k], prices[k] if wrong_price[k] else paid[k] / shares[k]
        others = rows["asset"][wrong].unique()[1:]
        what = "the price" if wrong_price[k] else "by its amount, the price"
        shown, day = f"{price:,.6g} {self.currency}".strip(), self.market.index[closes[k]]
        more = f" The prices of {show_some(others)} are far off too." * bool(len(others))
        raise InputError(
            f"{place(row)}: {what} of {row['asset']} is {shown}, far from the close of "
            f"{today[k]:,.6g} on {show_date(day)} in {self.market.name}. "
            f"{_likely_cause(price / today[k])} If both are right, raise `price_tolerance` from "
            f"{tolerance:g}.{more}"
        )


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
) -> Valuation:
    """Convert the market to `currency`, by default the first that the account has `named`.

    Where the prices name no currency, an asset's is the one that it was `traded_in`.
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
    notes = []
    if target != own and not named and own:
        notes.append(f"The account names no currency, so its money is taken to be in {own}.")
    codes = tuple(
        target if name == market.cash else code or sole or target
        for name, code in zip(market.assets, known, strict=True)
    )
    if set(codes) != {target}:
        market = replace(market, currencies=codes).in_currency(target, rates)
    return Valuation(market, target, rates, own, tuple(notes))


def _likely_cause(ratio: float) -> str:
    if 70 < max(ratio, 1 / max(ratio, 1e-9)) < 140:
        return "One of them may be in pence: give the prices a column of currencies, with GBX."
    return (
        "The prices may be adjusted for splits or dividends, or be those of another asset. Give "
        "closes as they were quoted, or the right name in `symbols`."
    )
