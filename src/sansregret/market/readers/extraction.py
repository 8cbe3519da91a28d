"""From a table of any vendor and layout to `Quotes`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market import actions
from sansregret.market.currency_codes import currency_code
from sansregret.market.quotes import Quotes
from sansregret.market.readers import fields
from sansregret.market.readers.adjustments import with_actions, with_vendor_returns
from sansregret.market.readers.field_reader import FieldReader, Hints
from sansregret.market.readers.layouts import find_layout
from sansregret.market.readers.vendors import Vendor
from sansregret.tables import Table, levels_of, plain


def extract(table: Table, vendor: Vendor, hints: Hints, lone_asset: str, typed: bool) -> Quotes:
    """The quotes in a table. `lone_asset` and `typed` are those of `find_layout`."""
    layout = find_layout(
        table, lone_asset, identity=vendor.identity, column=hints.column, typed=typed
    )
    reader = FieldReader(layout, vendor, hints)
    quotes = _main_quotes(reader)
    if vendor.returns and quotes.kind in ("prices", "returns"):
        quotes = with_vendor_returns(reader, quotes)
    elif plain(reader.main) in vendor.returns and not reader.has_percent_signs(reader.main):
        raise InputError(
            f"{table.source}: {vendor.name} gives {reader.main} as fractions, like 0.02. "
            'Give `kind="returns"`, or rename its columns if they are not as it gives them.'
        )
    elif quotes.kind == "prices":
        quotes = _minding_unread_columns(reader, with_actions(reader, quotes))
    if (volume := reader.spare_numbers((*fields.VOLUMES, *fields.SHORT_VOLUMES))) is not None:
        if vendor.adjusts_closes and "splits" in quotes.layers:
            volume /= actions.later_splits(quotes.layers["splits"])
        quotes = replace(quotes, layers=quotes.layers | {"volume": volume})
    return _with_rates(reader, _with_words(reader, quotes))


def _main_quotes(reader: FieldReader) -> Quotes:
    table, vendor, dates = reader.table, reader.vendor, reader.dates
    notes = [vendor.note] if vendor.note else []
    given = None if reader.names else table.dates
    if given is not None and not (given.is_monotonic_increasing or given.is_monotonic_decreasing):
        notes.append(f"{table.source}: the rows were out of order, and are sorted by date.")
    if vendor.daily and dates is not None and dates.normalize().is_unique:
        dates = dates.tz_localize(None).normalize()
    return Quotes(
        reader.kind,
        reader.main_numbers(),
        tuple(reader.assets),
        dates,
        table.source,
        origins=(reader.main,) if reader.main else (),
        vendors=(vendor.name,) if vendor.name else (),
        notes=(*table.notes, *notes),
    )


def _minding_unread_columns(reader: FieldReader, quotes: Quotes) -> Quotes:
    """Bare closes must not pass for all that a holder earns, if other headings promise more."""
    if quotes.adjusted or "earned" in quotes.layers:
        return quotes
    others = [k for k in reader.table.numeric_columns if k not in reader.columns[reader.main]]
    adjusted = [k for k in others if re.search(fields.SEEMS_ADJUSTED, plain(k))]
    if reader.hints.column is None and reader.table.frame[adjusted].notna().any(axis=None):
        raise InputError(
            f"{quotes.source} has {show_some(adjusted)} beside {reader.main}, which may then leave "
            "out dividends and splits. Name the adjusted close with `column`, or give "
            f'`column="{reader.main}"`.'
        )
    unread = [k for k in others if re.search(f"{fields.TOTAL_RETURN}|^dividends?$", plain(k))]
    if not unread:
        return quotes
    note = (
        f"{quotes.source}: {' '.join(levels_of(unread[0]))} was not read, so dividends may be left "
        "out. Name a total return with `column`, or head the columns like date,close,dividends."
    )
    return replace(quotes, notes=(*quotes.notes, note))


def _with_words(reader: FieldReader, quotes: Quotes) -> Quotes:
    """With each asset's currency, its identifiers and its latest ticker."""
    currencies: dict[str, str] = {}
    for asset, text in reader.words(fields.CURRENCIES):
        code = currency_code(text)
        if currencies.setdefault(asset, code) != code:
            raise InputError(
                f"{quotes.source}: {asset} is quoted in both {currencies[asset]} and {code}. "
                "Keep one currency for each asset."
            )
    aliases = [pair for heading in fields.IDENTIFIERS for pair in reader.words([heading])]
    tickers = {}
    if reader.vendor.identity and reader.table.first_of([reader.vendor.identity]):
        tickers = dict(reader.words(fields.TICKERS))
        aliases += [(asset, asset) for asset in tickers]
    return replace(quotes, currencies=currencies, aliases=tuple(aliases), tickers=tickers)


def _with_rates(reader: FieldReader, quotes: Quotes) -> Quotes:
    """Rows that have an exchange rate in place of a price are not assets."""
    rates = reader.numbers(fields.EXCHANGE_RATES) if reader.kind == "prices" else None
    if rates is None:
        return quotes
    priced = ~np.isnan(quotes.values)
    is_pair = ~np.isnan(rates).all(axis=0) & ~priced.any(axis=0)
    pairs, assets = np.flatnonzero(is_pair), np.flatnonzero(~is_pair)
    if not len(pairs) or not len(assets):
        return quotes
    frame = pd.DataFrame(rates[:, pairs], quotes.dates, [quotes.assets[k] for k in pairs])
    return replace(quotes.take(np.flatnonzero(priced.any(axis=1)), assets), rates=frame)
