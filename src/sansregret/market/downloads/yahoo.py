"""One ticker's daily history from Yahoo Finance, through yfinance."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from sansregret.errors import InputError
from sansregret.market.currency_codes import currency_code
from sansregret.market.readers.field_reader import Hints
from sansregret.market.readers.quote_sources import from_data

Answer = TypeVar("Answer")

PAUSES = (1, 2, 4, 8)
"""The seconds between tries, while Yahoo is busy or out of reach."""


class NoPrices(Exception):
    """Yahoo answered, and has nothing usable for one symbol. The message says why."""


class Outage(Exception):
    """Yahoo did not answer, however long we waited. The message says how."""


class Listing(NamedTuple):
    """A security on one exchange."""

    ticker: str
    currency: str
    rows: pd.DataFrame
    """By date: `close` as it was quoted, `dividends`, `splits` and `volume`."""


class Yahoo:
    """Asks for each ticker once, from `start` to today."""

    def __init__(self, yfinance: Any, start: pd.Timestamp) -> None:
        self._yfinance, self._start = yfinance, start
        self._listings: dict[str, Listing] = {}

    def listing(self, symbol: str) -> Listing:
        """Of a ticker, or of the first ticker that Yahoo has for an ISIN."""
        if symbol not in self._listings:
            listing = self._patiently(lambda: self._fetch(symbol))
            self._listings[symbol] = self._listings[listing.ticker] = listing
        return self._listings[symbol]

    def tickers_of(self, isin: str) -> list[str]:
        """All that Yahoo's search has for an ISIN."""
        found = self._patiently(lambda: self._yfinance.Search(isin, news_count=0, lists_count=0))
        return [quote["symbol"] for quote in found.quotes]

    def _fetch(self, symbol: str) -> Listing:
        try:
            ticker = self._yfinance.Ticker(symbol)
        except json.JSONDecodeError:  # an outage, though it is a ValueError too
            raise
        except ValueError:  # yfinance calls an ISIN invalid if Yahoo's search does not find it
            raise NoPrices("Yahoo has no prices for it") from None
        history = self._history(ticker)
        if history.empty:
            raise NoPrices("Yahoo has no prices for it")
        currency = ticker.get_history_metadata().get("currency")
        if not currency:  # a repair whose own request failed has wiped it
            currency = self._yfinance.Ticker(symbol).get_history_metadata()["currency"]
        # A close of 0 is a gap in Yahoo's data, not a bankruptcy.
        history = history.assign(Close=history["Close"].where(history["Close"] > 0))
        history = history.set_axis(history.index.tz_localize(None).normalize())
        quotes = from_data(history, Hints("prices", "Close", adjusted_for="splits"), symbol)
        layers = {"close": "quoted", "dividends": "dividends", "splits": "splits"}
        layers |= {"volume": "volume"} if "volume" in quotes.layers else {}
        columns = {name: quotes.layers[layer][:, 0] for name, layer in layers.items()}
        return Listing(ticker.ticker, currency_code(currency), pd.DataFrame(columns, quotes.dates))

    def _history(self, ticker: Any) -> Any:
        # It runs to today, since Yahoo divides its closes by every split up to today.
        options = {"start": f"{self._start:%Y-%m-%d}", "auto_adjust": False}
        try:
            try:
                return ticker.history(**options, repair=True)
            except self._yfinance.exceptions.YFPricesMissingError:
                # A repair asks for hourly prices, which a fund lacks, and can do without them.
                with _errors(self._yfinance, hidden=True):
                    return ticker.history(**options, repair=True)
        except ZeroDivisionError:  # yfinance 1.9, if each capital gain exceeds its day's dividend
            return ticker.history(**options)

    def _patiently(self, ask: Callable[[], Answer]) -> Answer:
        pauses = iter(PAUSES)
        while True:
            try:
                return ask()
            except self._yfinance.exceptions.YFTickerMissingError:
                raise NoPrices("Yahoo has no prices for it") from None
            # yfinance passes on whatever its connection or its parser raises.
            except Exception as error:
                trouble, pause = _passing_trouble(error), next(pauses, None)
                if trouble is None:
                    raise NoPrices(str(error).rstrip(".") or type(error).__name__) from None
                if pause is None:
                    raise Outage(trouble) from None
            time.sleep(pause)
            # yfinance remembers a page of errors as it would any other reply.
            getattr(self._yfinance.data.YfData.cache_get, "cache_clear", lambda: None)()


@contextmanager
def connected(start: pd.Timestamp, cache: Path | None = None) -> Iterator[Yahoo]:
    """With yfinance set to raise its errors. By default it logs them and returns an empty table."""
    try:
        import yfinance

        yfinance.utils.require_repair_dependencies()
    except ImportError:
        raise InputError(
            'Downloading needs its extra. In a clone, install it with: pip install ".[download]"'
        ) from None
    if cache is not None:
        yfinance.set_tz_cache_location(str(cache))
    with _errors(yfinance, hidden=False):
        yield Yahoo(yfinance, start)


@contextmanager
def _errors(yfinance: Any, *, hidden: bool) -> Iterator[None]:
    settings, logger = yfinance.config.debug, logging.getLogger("yfinance")
    before = settings.hide_exceptions, logger.disabled
    settings.hide_exceptions, logger.disabled = hidden, True
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        settings.hide_exceptions, logger.disabled = before


def _passing_trouble(error: Exception) -> str | None:
    # yfinance connects through one of two libraries, which name their errors alike.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if "YFRateLimitError" in kinds:
        return "Yahoo Finance has had too many requests"
    if kinds & {"ConnectionError", "Timeout", "TimeoutError"}:
        return "Yahoo Finance cannot be reached"
    if isinstance(error, json.JSONDecodeError) or "YFDataException" in kinds:
        return "Yahoo Finance is out of service"
    return None
