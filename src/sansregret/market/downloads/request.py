"""What to download, and the table of what came."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sansregret import progress
from sansregret.arrays import Floats
from sansregret.display import show_count, show_date
from sansregret.market.currencies import Rates
from sansregret.market.currency_codes import currency_code, major_unit
from sansregret.market.downloads.listings import Wanted, listing_for
from sansregret.market.downloads.plausibility import doubt_about
from sansregret.market.downloads.yahoo import Listing, NoPrices, Outage, Yahoo, connected

# Rates start earlier than prices, so that the first price has one whatever the holidays.
_RATES_AHEAD = pd.Timedelta(days=10)
_MOST_OUTAGES = 2  # in a row, after which the other symbols are not asked for
_NAMING = ["ticker", "symbol", "isin", "role"]
_COLUMNS = ["date", *_NAMING, "close", "dividends", "splits", "volume", "currency", "adjusted_for"]


@dataclass
class Download:
    """What came back for each symbol, or why nothing did."""

    prices: dict[str, pd.DataFrame] = field(default_factory=dict)
    rates: dict[str, pd.DataFrame] = field(default_factory=dict)
    lacking: dict[str, str] = field(default_factory=dict)
    """The symbols for which Yahoo has no prices, or none that can be believed."""
    failed: dict[str, str] = field(default_factory=dict)
    """The symbols on which Yahoo did not answer, and the exchange rates that did not come."""

    @property
    def table(self) -> pd.DataFrame:
        """A row for each date and asset, then for each date and pair, as `read_market` reads."""
        # One asset may have been asked for twice, by its ticker and by its ISIN.
        assets = pd.concat(self.prices.values()).groupby(["ticker", "date"], sort=False).first()
        rows = assets.reset_index().reindex(columns=_COLUMNS).dropna(axis=1, how="all")
        return pd.concat([rows, *self.rates.values()], ignore_index=True)

    @property
    def summary(self) -> list[str]:
        """A line for each symbol that came, and one for the exchange rates."""
        lines = []
        for symbol, rows in self.prices.items():
            ticker, currency = rows[["ticker", "currency"]].iloc[0]
            lines.append(
                f"{symbol if ticker == symbol.upper() else f'{symbol} as {ticker}'}: "
                f"{rows['date'].iloc[0]:%Y-%m-%d} to {rows['date'].iloc[-1]:%Y-%m-%d} in "
                f"{currency}, {show_count(int((rows['dividends'] > 0).sum()), 'dividend')}, "
                f"{show_count(int((rows['splits'] != 1).sum()), 'split')}"
            )
        if self.rates:
            lines.append(f"Exchange rates: {', '.join(self.rates)}")
        return lines

    @property
    def missing(self) -> str:
        """The symbols that did not come, grouped by cause."""
        by_cause: dict[str, list[str]] = {}
        for symbol, cause in (self.lacking | self.failed).items():
            by_cause.setdefault(cause, []).append(symbol)
        return "; ".join(f"{', '.join(names)} ({cause})" for cause, names in by_cause.items())

    def filled_from(self, earlier: "Download", benchmark: str | None) -> "Download":
        """With an earlier download's rows for what did not come this time."""
        prices, rates = dict(self.prices), earlier.rates | self.rates
        for symbol in self.lacking | self.failed:
            if symbol in earlier.prices:
                role = "benchmark" if symbol == benchmark else None
                prices[symbol] = earlier.prices[symbol].assign(role=role)

        def still_missing(causes: dict[str, str]) -> dict[str, str]:
            return {name: why for name, why in causes.items() if name not in prices | rates}

        return Download(prices, rates, still_missing(self.lacking), still_missing(self.failed))


@dataclass(frozen=True)
class PriceRequest:
    """Daily closes as they were quoted, with dividends, splits, currencies and exchange rates.

    Attributes:
        securities: What to fetch.
        start: The first day.
        end: The last day, or None for today.
        currencies: Those that need rates, beside the currencies of the securities.
        benchmark: The symbol of an index to fetch too. The table marks it.
        trusted: Symbols to keep even if their data seem wrong.
    """

    securities: Sequence[Wanted]
    start: pd.Timestamp
    end: pd.Timestamp | None = None
    currencies: Collection[str] = ()
    benchmark: str | None = None
    trusted: Collection[str] = ()

    @property
    def names_sent(self) -> list[str]:
        """The tickers and ISINs that may leave this computer."""
        names = (name for each in self._all for name in (*each.spellings, each.known_isin))
        return list(dict.fromkeys(filter(None, names)))

    @property
    def disclosure(self) -> str:
        """What else is sent with `names_sent`, and what is not."""
        return (
            f"With these goes the date {show_date(self.start - _RATES_AHEAD)}, from which prices "
            "are asked for. A ticker may be tried with an exchange's ending, such as .DE. Yahoo is "
            "also asked for exchange rates, and for single days on which its data are faulty. "
            "No amount, number of shares, trade or account number is sent."
        )

    def fetch(self, cache: Path | None = None) -> Download:
        """Ask Yahoo. Whatever goes wrong with one symbol, the others are kept.

        yfinance notes each ticker and ISIN, and Yahoo's cookie, in the user's cache folder. A
        `cache` takes that folder's place, if it is given before the process's first download.
        """
        result = Download()
        outages: list[str] = []
        with (
            connected(self.start - _RATES_AHEAD, cache) as yahoo,
            progress.task("Downloading", len(self._all)) as advance,
        ):
            for wanted in self._all:
                try:
                    if len(outages) >= _MOST_OUTAGES:
                        raise Outage(outages[-1])
                    result.prices[wanted.symbol], outages = self._rows(wanted, yahoo), []
                except NoPrices as cause:
                    result.lacking[wanted.symbol], outages = str(cause), []
                except Outage as cause:
                    result.failed[wanted.symbol] = str(cause)
                    outages.append(str(cause))
                advance(1)
            if result.prices:
                self._add_rates(result, yahoo)
        return result

    @property
    def _all(self) -> list[Wanted]:
        by_symbol = {wanted.symbol: wanted for wanted in self.securities}
        if self.benchmark is not None:
            by_symbol.setdefault(self.benchmark, Wanted(self.benchmark))
        return list(by_symbol.values())

    def _rows(self, wanted: Wanted, yahoo: Yahoo) -> pd.DataFrame:
        listing = listing_for(wanted, yahoo, lambda *pair: _exchange(yahoo, *pair))
        rows = listing.rows.loc[self.start : self.end]
        if not (rows["close"] > 0).any():
            raise NoPrices("it has no prices between those dates")
        doubt = doubt_about(rows)
        if doubt and wanted.symbol.upper() not in map(str.upper, self.trusted):
            raise NoPrices(f"{doubt}; if that is true, name it in `trust`")
        rows = rows.rename_axis("date").reset_index()
        return rows.assign(currency=listing.currency, **self._names(wanted, listing))

    def _names(self, wanted: Wanted, listing: Listing) -> dict[str, str]:
        names = {"ticker": listing.ticker, "adjusted_for": "nothing"}
        if wanted.known_isin:
            names["isin"] = wanted.known_isin
        if wanted.symbol.upper() not in (listing.ticker, wanted.known_isin):
            names["symbol"] = wanted.symbol
        if wanted.symbol == self.benchmark:
            names["role"] = "benchmark"
        return names

    def _add_rates(self, result: Download, yahoo: Yahoo) -> None:
        quoted = (rows["currency"].iloc[0] for rows in result.prices.values())
        codes = {major_unit(currency_code(code))[0] for code in (*self.currencies, *quoted)}
        if len(codes) < 2:
            return
        for code in sorted(codes - {"USD"}):
            try:
                rates = _in_dollars(yahoo, code).loc[: self.end]
            except (NoPrices, Outage) as cause:
                result.failed[f"{code}USD"] = str(cause)
                continue
            result.rates[f"{code}USD"] = pd.DataFrame(
                {"date": rates.index, "ticker": f"{code}USD", "exchange_rate": rates.to_numpy()}
            )


def _in_dollars(yahoo: Yahoo, code: str) -> "pd.Series[float]":
    return yahoo.listing(f"{code}USD=X").rows["close"].dropna()


def _exchange(yahoo: Yahoo, source: str, target: str, days: pd.DatetimeIndex) -> Floats:
    codes = {major_unit(source)[0], major_unit(target)[0]}
    needed = codes - {"USD"} if len(codes) > 1 else set()
    rates = Rates({(code, "USD"): _in_dollars(yahoo, code) for code in needed})
    return rates.between(source, target, days)
