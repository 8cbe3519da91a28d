"""What a table says beside its prices that a holder earns: dividends, splits and returns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import get_args

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.market import actions, calendar
from sansregret.market.quotes import Quotes
from sansregret.market.readers import fields
from sansregret.market.readers.field_reader import FieldReader, unsigned

# A factor that changes by less has only been rounded.
_ROUNDING = 0.002
# China's exchanges rest for up to ten days in a row.
_LONGEST_HOLIDAY = pd.Timedelta(days=11)


def with_actions(reader: FieldReader, quotes: Quotes) -> Quotes:
    """With dividends and splits, which count once: in the prices, or else on top of them."""
    is_adjusted = fields.is_adjusted(reader.main)
    closes = reader.spare_numbers(fields.QUOTES) if is_adjusted else quotes.values
    if closes is None:
        return replace(quotes, adjusted=True, free_of_splits=frozenset(quotes.assets))
    if is_adjusted and reader.hints.column is None:
        _check_all_adjusted(reader, quotes, closes)
    adjusted = quotes.values if is_adjusted else reader.spare_numbers(fields.ADJUSTED)
    dividends, splits = _dividends(reader, closes), _splits(reader)
    allows_for = _adjusted_for(reader, closes, adjusted, dividends, splits)
    received = None if is_adjusted or allows_for == "both" else _received(reader, quotes)
    if is_adjusted or allows_for in ("splits", "both") or reader.vendor.checks_splits:
        quotes = replace(quotes, free_of_splits=frozenset(quotes.assets))
    if allows_for is None and received is None:
        return quotes

    layers = {"quoted": closes, "dividends": dividends, "splits": splits}
    if allows_for == "splits" and splits is not None:
        undone = actions.later_splits(splits)
        layers["quoted"] = closes * undone
        layers["dividends"] = None if dividends is None else dividends * undone
    elif allows_for == "both" or reader.hints.adjusted_for == "splits":
        # The adjustment cannot be undone.
        layers["quoted"] = layers["dividends"] = None

    origin = reader.main or "closes"
    if allows_for == "both" and not is_adjusted:
        origin += " taken as adjusted"
    elif not is_adjusted:
        to_add = {"dividends": dividends, "splits": splits if allows_for == "nothing" else None}
        added = [name for name, layer in to_add.items() if layer is not None]
        if received is not None:
            layers["earned"] = received[1] * actions.shares_earned(closes, None, to_add["splits"])
            added = [received[0], *(name for name in added if name == "splits")]
        elif dividends is not None or splits is not None:
            layers["earned"] = actions.shares_earned(closes, **to_add)
        if added:
            origin += " with " + " and ".join(added)
    return replace(
        quotes,
        adjusted=is_adjusted or layers["quoted"] is None,
        origins=(origin,),
        layers={name: layer for name, layer in layers.items() if layer is not None},
    )


def with_vendor_returns(reader: FieldReader, quotes: Quotes) -> Quotes:
    """With the vendor's total returns, unless the user asked for a column of prices."""
    vendor, unknown = reader.vendor, np.full_like(quotes.values, np.nan)

    def relatives_in(headings: Sequence[str]) -> Floats:
        returns = reader.numbers(headings, floor=-1)
        return unknown if returns is None else 1 + returns

    if quotes.kind == "prices":
        returns = () if reader.hints.column else vendor.returns
        closes, relatives = quotes.values, relatives_in(returns)
    else:
        returns, prices = (), reader.numbers(fields.QUOTES)
        closes, relatives = unknown if prices is None else unsigned(prices), 1 + quotes.values
    layers = {"quoted": closes, "relatives": relatives, "final": relatives_in(vendor.final_returns)}
    factors = reader.numbers(vendor.share_factors)
    if factors is not None:
        layers["splits"] = actions.splits_of(factors)
        by_price = actions.steps(closes) * layers["splits"]
        layers["relatives"] = np.where(np.isnan(relatives), by_price, relatives)
    used = [reader.main, reader.field(returns), reader.field(vendor.final_returns)]
    adjusted = False if quotes.kind == "prices" else None
    with_returns = ~np.isnan(layers["relatives"]).all(axis=0)
    if reader.hints.adjusted_for in ("splits", "both"):
        with_returns[:] = True
    return replace(
        quotes,
        adjusted=adjusted,
        free_of_splits=frozenset(compress(quotes.assets, with_returns)),
        origins=tuple(filter(None, used)),
        layers=layers,
    )


def _received(reader: FieldReader, quotes: Quotes) -> tuple[str, Floats] | None:
    """A vendor's column that tells what a holder received, and the growth that it adds."""
    vendor, closes = reader.vendor, quotes.values
    factors, restated = map(reader.numbers, (vendor.return_factors, vendor.previous_closes))
    if restated is not None:
        restated = actions.previous(closes) / np.where(restated > 0, restated, np.nan)
    if factors is None:
        return None if restated is None else _received_by_day(reader, quotes, restated)
    field, growth = str(reader.field(vendor.return_factors)), actions.growth_of(factors)
    changes = np.abs(growth - 1) > _ROUNDING
    if 1 < changes.sum() <= 2 * (growth[changes] < 1).sum():
        raise InputError(
            f"{quotes.source}: {field} falls as often as it rises, unlike that of {vendor.name}, "
            "which a close is multiplied by. Rename the column, and add one named adj close."
        )
    # Closes that were adjusted already come with the same factors.
    if restated is not None and changes.any():
        adjusted = np.abs(restated - 1) < np.abs(restated - growth)
        return None if adjusted[changes].mean() > 0.5 else (field, growth)
    return None if actions.splits_show(closes, growth, None) is False else (field, growth)


def _received_by_day(
    reader: FieldReader, quotes: Quotes, restated: Floats
) -> tuple[str, Floats] | None:
    """From each close over what the next row restates it as, if that row is the next day's."""
    dates, field = quotes.dates, str(reader.field(reader.vendor.previous_closes))
    if dates is None or calendar.frequency(dates) != "daily":
        return None
    follows = np.zeros(restated.shape, bool)
    follows[1:] = ~np.isnan(quotes.values[:-1])
    follows[1:] &= (dates[1:] - dates[:-1] <= _LONGEST_HOLIDAY)[:, None]
    growth = np.where(follows & (restated > 0), restated, 1.0)
    if (growth < 0.99).any():  # No payment raises a price.
        row, column = np.argwhere(growth < 0.99)[0]
        raise InputError(
            f"{quotes.source}: on {show_date(dates[row])}, {field} of {quotes.assets[column]} is "
            "above the close before, so rows may be missing. Add them, or add the column "
            f'adj_factor. To leave out dividends and bonus shares, give `adjusted_for="both"`.'
        )
    return field, growth


def _dividends(reader: FieldReader, closes: Floats) -> Floats | None:
    dividends, gains = _paid(reader, fields.DIVIDENDS), _paid(reader, fields.GAINS)
    if dividends is not None:
        dividends /= reader.vendor.dividends_a_year
    if dividends is None or gains is None:
        return gains if dividends is None else dividends
    if reader.vendor.adjusts_closes:
        return actions.with_capital_gains(dividends, gains, closes)
    return dividends + gains


def _splits(reader: FieldReader) -> Floats | None:
    if (factors := reader.numbers(reader.vendor.share_factors)) is not None:
        return actions.splits_of(factors)
    splits = _paid(reader, fields.SPLITS)
    if splits is None:
        return None
    splits[splits == 0] = 1.0
    repeated = (splits[2:] != 1) & (splits[2:] == splits[1:-1]) & (splits[2:] == splits[:-2])
    if repeated.any():
        raise InputError(
            f"{reader.table.source}: {reader.assets[repeated.any(axis=0).argmax()]} "
            f"has the same {reader.field(fields.SPLITS)} on three dates in a row. Give a "
            "split's ratio on its own date only, or remove the column."
        )
    return splits


def _paid(reader: FieldReader, headings: Sequence[str]) -> Floats | None:
    """Dividends or splits, with 0 for none."""
    field = reader.field(headings)
    if reader.has_percent_signs(field):
        raise InputError(
            f"{reader.table.source}: {field} has % signs. Give each dividend in money for "
            "one share and each split as a ratio, or remove the column."
        )
    return reader.numbers(headings, missing=0.0, floor=0)


def _adjusted_for(
    reader: FieldReader,
    closes: Floats,
    adjusted: Floats | None,
    dividends: Floats | None,
    splits: Floats | None,
) -> str | None:
    """What the closes allow for already, or None if nothing tells."""
    if stated := reader.hints.adjusted_for or _stated_in_a_column(reader):
        return stated
    if reader.vendor.adjusted_for:
        return reader.vendor.adjusted_for
    splits_show = None if splits is None else actions.splits_show(closes, splits, adjusted)
    if splits_show:
        return "nothing"
    if adjusted is None and dividends is not None and dividends.any():
        _check_dividends(reader, closes, dividends, splits_show)
    if reader.vendor.adjusts_closes:
        return "both" if adjusted is None else "splits"
    if splits_show is None:
        return None if adjusted is None and dividends is None and splits is None else "nothing"
    return "splits"


def _stated_in_a_column(reader: FieldReader) -> str | None:
    """`sansregret prices` writes the column adjusted_for, and users add rows of their own."""
    stated = sorted({word.lower() for _, word in reader.words(["adjustedfor"])})
    if len(stated) > 1 or not set(stated) <= set(get_args(actions.AdjustedFor)):
        raise InputError(
            f"{reader.table.source}: adjusted_for holds {show_some(stated)}. It must be "
            "nothing, splits or both, throughout a file. Put other rows in a file of their own."
        )
    return stated[0] if stated else None


def _check_all_adjusted(reader: FieldReader, quotes: Quotes, closes: Floats) -> None:
    """An asset with closes but no adjusted ones must not drop out of the market."""
    field = str(reader.field(fields.QUOTES))
    unadjusted = np.isnan(quotes.values).all(axis=0) & ~np.isnan(closes).all(axis=0)
    lacking = [quotes.assets[column] for column in np.flatnonzero(unadjusted)]
    lacking += sorted(set(reader.columns[field].values()).difference(quotes.assets, [""]))
    if lacking:
        raise InputError(
            f"{quotes.source} has {field} but no {reader.main} for {show_some(lacking)}. "
            f'Fill it in, or give `column="{field}"`.'
        )


def _check_dividends(
    reader: FieldReader, closes: Floats, dividends: Floats, splits_show: bool | None
) -> None:
    """Refuse closes that belie their layout, lest dividends count twice or not at all."""
    doubt = None
    if reader.vendor.adjusts_closes:
        if actions.dividends_show(closes, dividends):
            doubt = f"falls by the dividends, unlike that of {reader.vendor.name}"
    elif splits_show is False:
        doubt = "does not fall at the splits"
    elif reader.field(["stocksplits"]) and actions.dividends_show(closes, dividends) is False:
        # Under that heading, it is most likely yfinance's table with its columns renamed.
        doubt = "does not fall by the dividends"
    if doubt:
        raise InputError(
            f"{reader.table.source}: {reader.main} {doubt}. Say what it allows for already: "
            '`adjusted_for="nothing"`, `adjusted_for="splits"`, or `adjusted_for="both"` for '
            "splits and dividends, as yfinance's does by default."
        )
