"""What a table says beside its prices that a holder earns: dividends, splits and returns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sansregret.arrays import Floats
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market import actions
from sansregret.market.quotes import Quotes
from sansregret.market.readers import fields
from sansregret.market.readers.field_reader import FieldReader, unsigned


def with_actions(reader: FieldReader, quotes: Quotes) -> Quotes:
    """With dividends and splits, which count once: in the prices, or else on top of them."""
    is_adjusted = fields.is_adjusted(reader.main)
    closes = reader.spare_numbers(fields.QUOTES) if is_adjusted else quotes.values
    if closes is None:
        return replace(quotes, adjusted=True)
    if is_adjusted and reader.hints.column is None:
        _check_all_adjusted(reader, quotes, closes)
    adjusted = quotes.values if is_adjusted else reader.spare_numbers(fields.ADJUSTED)
    dividends, splits = _dividends(reader), _splits(reader)
    allows_for = _adjusted_for(reader, closes, adjusted, dividends, splits)
    if allows_for is None:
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
    elif not is_adjusted and (dividends is not None or splits is not None):
        to_add = splits if allows_for == "nothing" else None
        layers["earned"] = actions.shares_earned(closes, dividends, to_add)
        given = {"dividends": dividends, "splits": splits}
        origin += " with " + " and ".join(name for name in given if given[name] is not None)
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
        returns = reader.numbers(headings)
        if returns is not None and (returns < -1).any():
            reader.refuse_below(-1, headings)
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
    return replace(quotes, adjusted=adjusted, origins=tuple(filter(None, used)), layers=layers)


def _dividends(reader: FieldReader) -> Floats | None:
    dividends, gains = _paid(reader, fields.DIVIDENDS), _paid(reader, fields.GAINS)
    if dividends is None or gains is None:
        return gains if dividends is None else dividends
    if reader.vendor.adjusts_closes:
        return actions.with_capital_gains(dividends, gains)
    return dividends + gains


def _splits(reader: FieldReader) -> Floats | None:
    splits = _paid(reader, fields.SPLITS)
    if splits is None:
        return None
    splits[splits == 0] = 1.0
    repeated = (splits[2:] != 1) & (splits[2:] == splits[1:-1]) & (splits[2:] == splits[:-2])
    if repeated.any():
        raise InputError(
            f"{reader.panel.table.source}: {reader.block.assets[repeated.any(axis=0).argmax()]} "
            f"has the same {reader.field(fields.SPLITS)} on three dates in a row. Give a "
            "split's ratio on its own date only, or remove the column."
        )
    return splits


def _paid(reader: FieldReader, headings: Sequence[str]) -> Floats | None:
    """Dividends or splits, with 0 for none."""
    values, field = reader.numbers(headings, missing=0.0), reader.field(headings)
    if field is not None and reader.panel.has_percent_signs(field):
        raise InputError(
            f"{reader.panel.table.source}: {field} has % signs. Give each dividend in money for "
            "one share and each split as a ratio, or remove the column."
        )
    if values is not None and (values < 0).any():
        reader.refuse_below(0, headings)
    return values


def _adjusted_for(
    reader: FieldReader,
    closes: Floats,
    adjusted: Floats | None,
    dividends: Floats | None,
    splits: Floats | None,
) -> str | None:
    """What the closes allow for already, or None if nothing tells."""
    if reader.hints.adjusted_for is not None:
        return reader.hints.adjusted_for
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


def _check_all_adjusted(reader: FieldReader, quotes: Quotes, closes: Floats) -> None:
    """An asset with closes but no adjusted ones must not drop out of the market."""
    field = str(reader.field(fields.QUOTES))
    unadjusted = np.isnan(quotes.values).all(axis=0) & ~np.isnan(closes).all(axis=0)
    lacking = [quotes.assets[column] for column in np.flatnonzero(unadjusted)]
    lacking += sorted(set(reader.panel.assets(field)).difference(quotes.assets))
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
            f"{reader.panel.table.source}: {reader.main} {doubt}. Say what it allows for already: "
            '`adjusted_for="nothing"`, `adjusted_for="splits"`, or `adjusted_for="both"` for '
            "splits and dividends, as yfinance's does by default."
        )
