"""A market from a file, a folder or a list of files."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sansregret.display import show_count, show_date, show_some
from sansregret.market import calendar
from sansregret.market.currencies import read_rates
from sansregret.market.market import Market
from sansregret.market.quotes import Quotes
from sansregret.market.readers.field_reader import Hints
from sansregret.market.readers.plausibility import check_kind
from sansregret.market.readers.quote_sources import from_files
from sansregret.output import AnyPath
from sansregret.tables import as_file, table_stem


def read_market(
    source: AnyPath | Iterable[AnyPath],
    *,
    kind: str | None = None,
    column: str | None = None,
    adjusted_for: str | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    currency: str | None = None,
    rates: Any = None,
    max_gap: int | None = None,
    jumps: str | None = None,
    zeros: str | None = None,
    periods_per_year: float | None = None,
) -> Market:
    """Read a wide or a long table, or several files that are then joined by date.

    The first of the market's `notes` says what was read. What could be read in two ways is
    refused, and the message names the keyword that settles it.

    Args:
        source: A file, a folder, or a list of them.
        kind: "prices" (the default), "relatives" (1.02), "returns" (0.02) or "percent" (2).
        column: The field to read. By default it is the adjusted close, or else the close.
        adjusted_for: What the closes already allow for: "nothing", "splits", or "both" splits
            and dividends.
        date_format: The spelling of the dates, like "%d/%m/%Y".
        decimal: The decimal mark, "." or ",".
        sheet: The sheet of a workbook, by name or by number from 1.
        currency: The currency to value every asset in. By default it is that of most assets,
            and "local" leaves each in its own.
        rates: Exchange rates, as a file or a frame: the ECB's history, or a column for each pair.
        max_gap: The most prices in a row that an asset can miss and stay listed. By default it
            is delisted after 14 weeks without a price.
        jumps: What the moves that look like unlisted splits are: "splits" or "real".
        zeros: What a price of 0 means: "missing" or "loss".
        periods_per_year: For yearly figures. By default the dates tell.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("fund.csv").write_text(
        ...     "date,close,dividends\\n2024-01-15,100,0\\n2024-02-15,95,5\\n"
        ... )
        >>> read_market("fund.csv").relatives.round(9).tolist()
        [[1.0]]
    """
    hints = Hints(kind, column, adjusted_for, date_format, decimal, sheet, zeros, jumps)
    quotes = from_files(source, hints)
    check_kind(quotes, stated=kind is not None or bool(quotes.vendors))
    whole = as_file(source if isinstance(source, str | PathLike) else quotes.source)
    name = table_stem(whole) or Path(whole).resolve().name
    exchange = read_rates(rates, date_format=date_format, decimal=decimal)
    market = Market._from_quotes(
        quotes,
        currency=currency,
        rates=exchange,
        max_gap=max_gap,
        periods_per_year=periods_per_year,
        name=name,
    )
    return replace(market, notes=_describe(market, quotes) + exchange.notes + market.notes)


def _describe(market: Market, quotes: Quotes) -> tuple[str, ...]:
    """One line on what was read, then whatever else the user should know."""
    parts = [show_count(market.n_assets, "asset") + f" ({show_some(market.assets, 4)})"]
    parts.append(show_count(market.n_periods, "period"))
    if market.dates is None:
        parts.append("no dates")
    else:
        span = f"{show_date(market.dates[0])} to {show_date(market.dates[-1])}"
        parts += [span, calendar.frequency(market.dates)]
    parts.append(quotes.kind + (f" from {show_some(quotes.origins)}" if quotes.origins else ""))
    if quotes.vendors:
        parts.append(f"in the layout of {show_some(quotes.vendors)}")
    if quotes.currencies:
        parts.append(f"in {show_some(dict.fromkeys(quotes.currencies.values()))}")
    if quotes.rates is not None:
        parts.append(f"with the exchange rates {show_some(quotes.rates.columns, 4)}")
    if market.features:
        parts.append("with volumes")
    missing = np.isnan(quotes.values)
    if missing.any():
        gappy = show_count(int(missing.any(axis=0).sum()), "asset")
        parts.append(f"gaps in {gappy} ({show_count(int(missing.sum()), 'value')} missing)")
    else:
        parts.append("no gaps")
    notes = [f"Read {quotes.source}: {', '.join(parts)}."]
    empty = [market.assets[column] for column in np.flatnonzero(missing.all(axis=0))]
    if empty:
        notes.append(f"Never traded, for want of any value: {show_some(empty)}.")
    return tuple(notes)
