"""Which of Yahoo's listings a broker's symbol stands for. DTE is one company in New York, and
another in Frankfurt, so the account's own trades decide."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.market.actions import later_splits
from sansregret.market.alignment import rows_known_at
from sansregret.market.currency_codes import YAHOO_ENDINGS, major_unit
from sansregret.market.downloads.yahoo import Listing, NoPrices, Yahoo

Exchange = Callable[[str, str, pd.DatetimeIndex], Floats]
"""The price of one currency in another, on some days."""

_SYMBOL = r"[\w^=&./-]{1,20}( [A-Za-z])?"
_ISIN = r"[A-Z]{2}[A-Z0-9]{9}\d"
_SHARE_CLASS = r"([A-Z]+)[./ ]([A-Z])"
_FURTHEST_FIT = np.log(1.1)  # of the typical trade from its close


@dataclass(frozen=True, eq=False)
class Wanted:
    """A security to fetch, and what tells its listing from a namesake's.

    Attributes:
        symbol: A ticker or an ISIN, as the user or the broker writes it.
        isin: If it is known.
        currency: That of the trades' prices, if it is known.
        trades: The prices paid, by date. They are compared here, and never sent.
    """

    symbol: str
    isin: str = ""
    currency: str = ""
    trades: "pd.Series[float]" = field(default_factory=lambda: pd.Series(dtype=float))

    @property
    def known_isin(self) -> str:
        names = self.isin, self.symbol.upper()
        return next((name for name in names if re.fullmatch(_ISIN, name)), "")

    @property
    def spellings(self) -> list[str]:
        """Brokers write BRK.B or BRK/B for Yahoo's BRK-B, but BP.L is right as it stands."""
        symbol = self.symbol.upper()
        if not re.fullmatch(_SYMBOL, symbol) or symbol == self.known_isin:
            return []
        share_class = re.fullmatch(_SHARE_CLASS, symbol)
        if share_class is None:
            return [symbol]
        dashed = "-".join(share_class.groups())
        return [symbol, dashed] if "." in symbol else [dashed]

    @property
    def guesses(self) -> list[str]:
        """Its ticker on each exchange of its currency. Only trades can confirm one."""
        if self.trades.empty or not self.spellings:
            return []
        stem = self.spellings[-1].rstrip(".")
        endings = YAHOO_ENDINGS.get(_major(self.currency), "")
        return [] if "." in stem else [f"{stem}.{ending}" for ending in endings.split()]


def listing_for(wanted: Wanted, yahoo: Yahoo, exchange: Exchange) -> Listing:
    """The listing whose prices fit the trades, in their currency if there is one."""
    causes: list[str] = []
    misfits: list[Listing] = []

    def best(symbols: Iterable[str]) -> Listing | None:
        abroad = None
        for symbol in symbols:
            try:
                listing = yahoo.listing(symbol)
            except NoPrices as cause:
                causes.append(str(cause))
                continue
            if not _fits(listing, wanted, exchange):
                misfits.append(listing)
            elif _major(wanted.currency) in ("", _major(listing.currency)):
                return listing
            else:
                abroad = abroad or listing
        return abroad

    # A bare ticker is an American one to Yahoo, so elsewhere it is the last to be tried.
    by_isin, elsewhere = _tickers_of(wanted.known_isin, yahoo), wanted.guesses
    if wanted.currency in ("", "USD") and not wanted.trades.empty:
        groups = [wanted.spellings, by_isin, elsewhere]
    else:
        groups = [by_isin, [*elsewhere, *wanted.spellings]]
    found = next(filter(None, map(best, groups)), None)
    if found is not None:
        return found
    if wanted.known_isin:  # the right security, whose prices the audit will ask about
        with suppress(NoPrices):
            return yahoo.listing(wanted.known_isin)
    if misfits:
        tickers = " and ".join(dict.fromkeys(listing.ticker for listing in misfits))
        raise NoPrices(f"the prices of {tickers} do not fit the account's trades")
    raise NoPrices(causes[0] if causes else "it is not a ticker or an ISIN, so it was not sent")


def _tickers_of(isin: str, yahoo: Yahoo) -> Iterator[str]:
    """Yahoo's first choice, which yfinance remembers, and only then a search for the others."""
    if isin:
        yield isin
        with suppress(NoPrices):
            yield from yahoo.tickers_of(isin)


def _fits(listing: Listing, wanted: Wanted, exchange: Exchange) -> bool:
    if wanted.trades.empty:
        return True
    rows, days = listing.rows, pd.DatetimeIndex(wanted.trades.index)
    quoted = rows["close"].ffill().to_numpy()
    known = rows_known_at(pd.DatetimeIndex(rows.index), days, listing.ticker)
    if (known < 0).all():
        return False
    days, paid, known = days[known >= 0], wanted.trades.to_numpy()[known >= 0], known[known >= 0]
    try:
        paid = paid * exchange(wanted.currency or listing.currency, listing.currency, days)
    except (NoPrices, InputError):
        return False
    # Some brokers restate old trades after a split, and some give pence as pounds.
    readings = quoted, quoted / later_splits(rows["splits"].to_numpy())
    units = 1.0, major_unit(listing.currency)[1], 1 / major_unit(listing.currency)[1]
    gaps = (pd.Series(paid * unit / closes[known]) for closes in readings for unit in units)
    return any(gap.apply(np.log).abs().median() < _FURTHEST_FIT for gap in gaps)


def _major(currency: str) -> str:
    return major_unit(currency)[0]
