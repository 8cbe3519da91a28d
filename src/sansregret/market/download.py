"""Prices from Yahoo Finance, through yfinance. No other module uses the network."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sansregret import progress
from sansregret.errors import InputError
from sansregret.market.currency_codes import currency_code, major_unit
from sansregret.market.readers.field_reader import Hints
from sansregret.market.readers.quote_sources import from_data

_SYMBOL = r"[\w^=&./-]{1,20}( [A-Za-z])?"
_ISIN = r"[A-Z]{2}[A-Z0-9]{9}\d"
_SHARE_CLASS = r"([A-Z]+)[./ ]([A-Z])"
# Rates start earlier than prices, so that the first price has one whatever the holidays.
_RATES_AHEAD = pd.Timedelta(days=10)
_COLUMNS = ["date", "ticker", "isin", "close", "dividends", "splits", "volume", "currency"]


@dataclass
class Download:
    """What came back for each symbol, or why nothing did."""

    prices: dict[str, pd.DataFrame] = field(default_factory=dict)
    rates: dict[str, pd.DataFrame] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each date and asset, then for each date and pair, as `read_market` reads."""
        # One asset may have been asked for twice, by its ticker and by its ISIN.
        assets = pd.concat(self.prices.values()).groupby(["ticker", "date"], sort=False).first()
        rows = assets.reset_index().reindex(columns=_COLUMNS).dropna(axis=1, how="all")
        return pd.concat([rows, *self.rates.values()], ignore_index=True)


class _NoPrices(Exception):
    """Yahoo gave nothing for one symbol. The message says why."""


def download(
    symbols: Iterable[str],
    start: pd.Timestamp,
    end: pd.Timestamp | None = None,
    *,
    currencies: Iterable[str] = (),
    isins: Mapping[str, str] | None = None,
) -> Download:
    """Daily closes as they were quoted, with dividends, splits, currencies and exchange rates.

    Args:
        symbols: Tickers as Yahoo spells them, or ISINs.
        start: The first day.
        end: The last day, or None for today.
        currencies: Those that need rates, beside the currencies of the assets.
        isins: For some symbols, an ISIN to ask for instead.
    """
    result, wanted = Download(), list(dict.fromkeys(symbols))
    with _yahoo() as yahoo, progress.task("Downloading", len(wanted)) as advance:
        for symbol in wanted:
            try:
                spellings = _spellings((isins or {}).get(symbol, symbol))
                result.prices[symbol] = _prices(yahoo, spellings, start, end)
            except _NoPrices as cause:
                result.failed[symbol] = str(cause)
            advance(1)
        quoted = (rows["currency"].iloc[0] for rows in result.prices.values())
        codes = {major_unit(currency_code(code))[0] for code in (*currencies, *quoted)}
        for code in sorted(codes - {"USD"}) if len(codes) > 1 else ():
            try:
                rows = _prices(yahoo, [f"{code}USD=X"], start - _RATES_AHEAD, end)
            except _NoPrices as cause:
                result.failed[f"{code}USD"] = str(cause)
                continue
            rates = rows[["date"]].assign(ticker=f"{code}USD", exchange_rate=rows["close"])
            result.rates[f"{code}USD"] = rates.dropna()
    return result


@contextmanager
def _yahoo() -> Iterator[Any]:
    """yfinance, set to raise its errors. By default it logs them and returns an empty table."""
    try:
        import yfinance
    except ImportError:
        raise InputError(
            "Downloading needs yfinance. Install it with: pip install yfinance"
        ) from None
    settings, logger = yfinance.config.debug, logging.getLogger("yfinance")
    before = settings.hide_exceptions, logger.disabled
    settings.hide_exceptions, logger.disabled = False, True
    try:
        yield yfinance
    except yfinance.exceptions.YFRateLimitError:
        raise InputError("Yahoo Finance has had too many requests. Try again later.") from None
    finally:
        settings.hide_exceptions, logger.disabled = before


def _spellings(symbol: str) -> list[str]:
    """Brokers write BRK.B or BRK/B for Yahoo's BRK-B, but BP.L is right as it stands."""
    if not re.fullmatch(_SYMBOL, symbol):
        raise _NoPrices("it is not a ticker or an ISIN, so it was not sent")
    symbol = symbol.upper()
    share_class = re.fullmatch(_SHARE_CLASS, symbol)
    if share_class is None:
        return [symbol]
    return [*([symbol] if "." in symbol else []), "-".join(share_class.groups())]


def _prices(
    yahoo: Any, spellings: list[str], start: pd.Timestamp, end: pd.Timestamp | None
) -> pd.DataFrame:
    """The rows of the first spelling that Yahoo knows."""
    symbol, *others = spellings
    try:
        ticker, history, currency = _history(yahoo, symbol, start)
    except _NoPrices:
        if not others:
            raise
        return _prices(yahoo, others, start, end)
    quotes = from_data(history, Hints("prices", "Close", adjusted_for="splits"), symbol)
    layers = {name: layer[:, 0] for name, layer in quotes.layers.items() if name != "earned"}
    rows = pd.DataFrame({"date": quotes.dates, **layers}).rename(columns={"quoted": "close"})
    rows = rows[rows["date"] <= (end or pd.Timestamp.max)]
    if not (rows["close"] > 0).any():
        raise _NoPrices("it has no prices between those dates")
    rows = rows.assign(ticker=ticker, currency=currency_code(currency))
    return rows.assign(isin=symbol) if re.fullmatch(_ISIN, symbol) else rows


def _history(yahoo: Any, symbol: str, start: pd.Timestamp) -> tuple[str, pd.DataFrame, str]:
    """Yahoo's ticker, its table and its currency.

    The table runs to today, since Yahoo divides its closes by every split up to today.
    """
    try:
        ticker = yahoo.Ticker(symbol)
        history = ticker.history(
            start=f"{start:%Y-%m-%d}", interval="1d", auto_adjust=False, actions=True
        )
        currency = None if history.empty else ticker.get_history_metadata().get("currency")
    except yahoo.exceptions.YFRateLimitError:
        raise
    except yahoo.exceptions.YFTickerMissingError:
        raise _NoPrices("Yahoo has no prices for it") from None
    # yfinance passes on whatever its connection or its parser raises.
    except Exception as error:
        # It connects through one of two libraries, which name their errors alike.
        if {"ConnectionError", "Timeout"} & {kind.__name__ for kind in type(error).__mro__}:
            raise InputError(f"Yahoo Finance cannot be reached: {error}") from None
        raise _NoPrices(str(error).rstrip(".") or type(error).__name__) from None
    if not currency:
        raise _NoPrices(f"Yahoo has no {'prices' if history.empty else 'currency'} for it")
    days = history.index.tz_localize(None).normalize()
    # A close of 0 is a gap in Yahoo's data, not a bankruptcy.
    history = history.assign(Close=history["Close"].where(history["Close"] > 0))
    return ticker.ticker, history.set_axis(days), currency
