"""A look at what was read from files: is it of the stated kind, and what should the user know?"""

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_count, show_date, show_some
from sansregret.errors import InputError
from sansregret.market import calendar
from sansregret.market.market import Market
from sansregret.market.quotes import Quotes

_FEWEST_ROWS_TO_JUDGE = 6
_SAMPLE = (500, 50)
# No market has a typical period above these: they are a gain of 50%, or of 400% in a relative.
_HIGHEST_MEDIAN = {"relatives": 5, "returns": 0.5, "percent": 50}


def check_kind(quotes: Quotes, stated: bool) -> None:
    """Refuse numbers that are plainly of another kind than the one stated or assumed."""
    sample = quotes.values[: _SAMPLE[0], : _SAMPLE[1]]
    series = [column[~np.isnan(column)] for column in sample.T]
    series = [values for values in series if len(values) >= _FEWEST_ROWS_TO_JUDGE]
    if not series:
        return
    if quotes.kind == "prices":
        if not stated and 2 * sum(map(_hovers_around_one, series)) > len(series):
            raise InputError(
                f"{quotes.source}: the values hover around 1, like price relatives and unlike "
                'prices. Give `kind="relatives"`, or `kind="prices"` if that is what they are.'
            )
        return
    median = np.median(np.concatenate(series))
    if median > _HIGHEST_MEDIAN[quotes.kind]:
        raise InputError(
            f"{quotes.source}: a typical value is {median:g}, too high for {quotes.kind}. "
            "`kind` takes prices, relatives (1.02), returns (0.02) or percent (2)."
        )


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
    notes += _just_late(market)
    # At Yahoo, what follows the dot in a ticker is its exchange.
    exchanges = {asset.partition(".")[2]: asset for asset in market.assets}
    if "Yahoo Finance" in quotes.vendors and len(exchanges) > 1 and not market.currencies:
        notes.append(
            f"{show_some(exchanges.values())} trade on different exchanges, and the file gives no "
            "currencies, so none is converted. `sansregret prices` downloads them with their rates."
        )
    return tuple(notes)


def _just_late(market: Market) -> list[str]:
    """A holiday on one exchange at the first close looks like a late listing."""
    if market.dates is None or market.tradable[0].all():
        return []
    first_week = market.tradable[market.dates < market.dates[0] + pd.Timedelta(days=7)]
    late = np.flatnonzero(first_week.any(axis=0) & ~market.listed[0])
    if not len(late):
        return []
    start = show_date(market.dates[int(first_week[:, late].argmax(axis=0).max())])
    return [
        f"No price at the first close: {show_some(market.assets[k] for k in late)}. Buy and hold "
        f"never buys a late listing, so if that day was a holiday, start on {start}."
    ]


def _hovers_around_one(values: Floats) -> bool:
    """A price stays near its last value; a relative forgets it, and stays near 1."""
    from_last, from_one = np.abs(np.diff(values)).mean(), np.abs(values - 1).mean()
    rebased = values[0] == 1
    return bool(not rebased and from_one < 0.25 and from_last > from_one)
