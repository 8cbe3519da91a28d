"""The notes on what was read from files."""

import numpy as np

from sansregret.display import show_count, show_date, show_some
from sansregret.market import calendar
from sansregret.market.market import Market
from sansregret.market.quotes import Quotes


def describe(market: Market, quotes: Quotes) -> tuple[str, ...]:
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
    # At Yahoo, what follows the dot in a ticker is its exchange.
    exchanges = {asset.partition(".")[2]: asset for asset in market.assets}
    if "Yahoo Finance" in quotes.vendors and len(exchanges) > 1 and not market.currencies:
        notes.append(
            f"{show_some(exchanges.values())} trade on different exchanges, and the file gives no "
            "currencies, so none is converted. `sansregret prices` downloads them with their rates."
        )
    return tuple(notes)
