"""What a table says beside its prices that a holder earns: dividends, splits and returns."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.market import actions, calendar
from sansregret.market.quotes import Quotes
from sansregret.market.readers import fields
from sansregret.market.readers.field_reader import FieldReader, unsigned
from sansregret.tables import plain

# A factor that changes by less has only been rounded.
_ROUNDING = 0.002
# China's exchanges rest for up to ten days in a row.
_LONGEST_HOLIDAY = pd.Timedelta(days=11)
_HIGHEST_YIELD = 0.15


def with_actions(reader: FieldReader, quotes: Quotes) -> Quotes:
    """With dividends and splits, which count once: in the prices, or else on top of them.

    The layers get the closes and payments as they were quoted, where those can be worked out.
    """
    is_adjusted = fields.is_adjusted(reader.main)
    closes = reader.spare_numbers(fields.QUOTES) if is_adjusted else quotes.values
    if closes is None:
        return replace(quotes, adjusted=True, free_of_splits=frozenset(quotes.assets))
    if is_adjusted and reader.hints.column is None:
        _check_all_adjusted(reader, quotes, closes)
    adjusted = quotes.values if is_adjusted else reader.spare_numbers(fields.ADJUSTED)
    paid = _payments(reader, closes)
    allows_for = _stated(reader) or _shown(reader, closes, adjusted, paid)
    received = {} if is_adjusted or allows_for == "both" else _received(reader, quotes)
    if received is None:
        allows_for, received = "both", {}
    if is_adjusted or allows_for in ("splits", "both") or reader.vendor.checks_splits:
        quotes = replace(quotes, free_of_splits=frozenset(quotes.assets))
    if allows_for is None and not received:
        return quotes

    splits = {"splits": paid.pop("splits")} if "splits" in paid else {}
    as_quoted = {"quoted": closes} | paid
    if allows_for == "splits" and splits:
        undone = actions.later_splits(splits["splits"])
        as_quoted = {name: layer * undone for name, layer in as_quoted.items()}
    elif allows_for == "both" or reader.hints.adjusted_for == "splits":
        as_quoted = {}  # The adjustment cannot be undone.
    layers, origin = as_quoted | splits, reader.main or "closes"
    added = received or paid
    if allows_for == "nothing" and all(plain(each) in fields.DIVIDEND_FACTORS for each in received):
        added = added | splits
    if allows_for == "both" and not is_adjusted:
        origin += " taken as adjusted"
    elif added and not is_adjusted:
        origin += " with " + " and ".join(added)
        earned = actions.shares_earned(closes, added.get("dividends"), added.get("splits"))
        layers["earned"] = math.prod(received.values(), start=earned)
    return replace(quotes, adjusted=is_adjusted or not as_quoted, origins=(origin,), layers=layers)


def with_vendor_returns(reader: FieldReader, quotes: Quotes) -> Quotes:
    """With the vendor's total returns, unless the user asked for a column of prices."""
    unknown, priced = np.full_like(quotes.values, np.nan), quotes.kind == "prices"

    def read(headings: Sequence[str], floor: float = -np.inf) -> Floats:
        values = reader.numbers(headings, floor=floor)
        return unknown if values is None else values

    returns = reader.vendor.returns if priced and not reader.hints.column else ()
    closes = quotes.values if priced else unsigned(read(fields.QUOTES))
    relatives = 1 + (read(returns, floor=-1) if priced else quotes.values)
    layers = {"quoted": closes, "final": 1 + read(fields.FINAL_RETURNS, floor=-1)}
    if (factors := reader.numbers(fields.SHARE_FACTORS)) is not None:
        layers["splits"] = splits = actions.splits_of(factors)
        relatives = np.where(np.isnan(relatives), actions.steps(closes) * splits, relatives)
    free = np.ravel(~np.isnan(relatives).all(axis=0))
    free |= reader.hints.adjusted_for in ("splits", "both")
    used = reader.main, reader.field(returns), reader.field(fields.FINAL_RETURNS)
    return replace(
        quotes,
        adjusted=False if priced else None,
        free_of_splits=frozenset(compress(quotes.assets, free)),
        origins=tuple(filter(None, used)),
        layers=layers | {"relatives": relatives},
    )


def _received(reader: FieldReader, quotes: Quotes) -> dict[str, Floats] | None:
    """By heading, the growth that factors or previous closes add. None if the closes have it."""
    closes, restated = quotes.values, reader.numbers(fields.PREVIOUS_CLOSES)
    if (factors := reader.numbers(fields.RETURN_FACTORS)) is None:
        return {} if restated is None else _from_previous_closes(reader, quotes, restated)
    field, growth = str(reader.field(fields.RETURN_FACTORS)), actions.growth_of(factors)
    changes = np.abs(growth - 1) > _ROUNDING
    falls_often = 1 < changes.sum() <= 2 * (growth[changes] < 1).sum()
    # Beside a factor that leaves out splits, a close may move either way at a spin-off.
    with_splits = plain(field) not in fields.DIVIDEND_FACTORS
    if falls_often or (with_splits and actions.splits_show(closes, 1 / growth, None)):
        raise InputError(
            f"{quotes.source}: {field} moves with the close, or falls as often as it rises, so "
            "a close is not to be multiplied by it. Rename it, and add a column adj close."
        )
    # Closes that were adjusted already come with the same factors.
    adjusted = with_splits and actions.splits_show(closes, growth, None) is False
    if restated is not None and changes.any():
        markdown = actions.markdowns(closes, restated)
        adjusted = (np.abs(markdown - 1) < np.abs(markdown - growth))[changes].mean() > 0.5
    return None if adjusted and _stated(reader) != "nothing" else {field: growth}


def _from_previous_closes(
    reader: FieldReader, quotes: Quotes, restated: Floats
) -> dict[str, Floats]:
    """A previous close tells of a payment only if no trading day is missing before it."""
    dates, field = quotes.dates, str(reader.field(fields.PREVIOUS_CLOSES))
    if dates is None or calendar.frequency(dates) != "daily":
        return {}
    growth = np.nan_to_num(actions.markdowns(quotes.values, restated), nan=1.0)
    doubtful = growth[1:] < 0.99  # No payment raises a price.
    if reader.hints.adjusted_for is None:
        no_row = np.isnan(np.fmax(quotes.values, restated))  # NetEase has rows during a halt too.
        after_a_gap = no_row[:-1] | (dates[1:] - dates[:-1] > _LONGEST_HOLIDAY)[:, None]
        doubtful |= after_a_gap & (np.abs(growth[1:] - 1) > _ROUNDING)
    if doubtful.any():
        row, column = np.argwhere(doubtful)[0]
        halted = 'If it paid during a halt, give `adjusted_for="nothing"`. '
        raise InputError(
            f"{quotes.source}: on {show_date(dates[row + 1])}, {field} of {quotes.assets[column]} "
            "is not the close before, so rows may be missing. Add them, or add the column "
            f"adj_factor. {'' if (growth < 0.99).any() else halted}To leave out dividends and "
            'bonus shares, give `adjusted_for="both"`.'
        )
    return {field: growth}


def _payments(reader: FieldReader, closes: Floats) -> dict[str, Floats]:
    """The "dividends", with any capital gains, and the "splits", if the table lists them."""
    source, kinds = reader.table.source, (fields.DIVIDENDS, fields.GAINS, fields.SPLITS)
    if signed := next(filter(reader.has_percent_signs, map(reader.field, kinds)), None):
        raise InputError(
            f"{source}: {signed} has % signs. Give each dividend in money for one share and each "
            "split as a ratio, or remove the column."
        )
    dividends, gains, splits = (reader.numbers(kind, missing=0.0, floor=0) for kind in kinds)
    if dividends is None:
        dividends = gains
    elif reader.vendor.yearly_dividends:
        dividends /= _rows_a_year(reader.dates) or 12
    elif gains is not None and reader.vendor.adjusts_closes:
        dividends = actions.with_capital_gains(dividends, gains, closes)
    elif gains is not None:
        dividends += gains
    if (factors := reader.numbers(fields.SHARE_FACTORS)) is not None:
        splits = actions.splits_of(factors)
    elif splits is not None:
        splits[splits == 0] = 1.0
        repeated = (splits[2:] != 1) & (splits[2:] == splits[1:-1]) & (splits[2:] == splits[:-2])
        if repeated.any():
            raise InputError(
                f"{source}: {reader.assets[repeated.any(axis=0).argmax()]} has the same "
                f"{reader.field(fields.SPLITS)} on three dates in a row. Give a split's ratio on "
                "its own date only, or remove the column."
            )
    paid = {"dividends": dividends, "splits": splits}
    return {name: layer for name, layer in paid.items() if layer is not None}


def _rows_a_year(dates: pd.DatetimeIndex | None) -> int:
    """Or 0 if the dates do not tell."""
    if dates is None or len(dates) < 2:
        return 0
    return round(1 / float(np.median(calendar.years_between(dates))))


def _stated(reader: FieldReader) -> str | None:
    """What the closes allow for, according to the user, the column adjusted_for or the vendor."""
    words = sorted({word.lower() for _, word in reader.words(["adjustedfor"])})
    if words not in ([], ["nothing"], ["splits"], ["both"]) and not reader.hints.adjusted_for:
        raise InputError(
            f"{reader.table.source}: adjusted_for holds {show_some(words)}. It must be nothing, "
            "splits or both, throughout a file. Put other rows in a file of their own."
        )
    return reader.hints.adjusted_for or next(iter(words), reader.vendor.adjusted_for)


def _shown(
    reader: FieldReader, closes: Floats, adjusted: Floats | None, paid: dict[str, Floats]
) -> str | None:
    """What the closes allow for, going by their moves, or None if nothing tells."""
    vendor, dividends = reader.vendor, paid.get("dividends")
    show = actions.splits_show(closes, paid["splits"], adjusted) if "splits" in paid else None
    if show:
        return "nothing"
    # Closes that belie their layout are refused, lest dividends count twice or not at all.
    if adjusted is None and dividends is not None and dividends.any():
        _check_no_yearly_rate(reader, closes, dividends)
        falls, doubt = actions.dividends_show(closes, dividends), None
        if vendor.adjusts_closes:
            doubt = f"falls by the dividends, unlike that of {vendor.name}" if falls else None
        elif show is False:
            doubt = "does not fall at the splits"
        elif falls is False and reader.field(["stocksplits"]):
            # Under that heading, it is most likely yfinance's table with its columns renamed.
            doubt = "does not fall by the dividends"
        if doubt:
            raise InputError(
                f"{reader.table.source}: {reader.main} {doubt}. Say what it allows for already: "
                '`adjusted_for="nothing"`, `adjusted_for="splits"`, or `adjusted_for="both"` for '
                "splits and dividends, as yfinance's does by default."
            )
    if vendor.adjusts_closes:
        return "both" if adjusted is None else "splits"
    if show is None:
        return "nothing" if paid or adjusted is not None else None
    return "splits"


def _check_no_yearly_rate(reader: FieldReader, closes: Floats, dividends: Floats) -> None:
    """A dividend on nearly every row, too high for that, is likely the sum of a year's."""
    rows, priced = _rows_a_year(reader.dates), closes > 0
    if rows < 2 or priced.sum() < 6 or (dividends[priced] > 0).mean() < 0.9:
        return
    if (a_year := rows * np.median(dividends[priced] / closes[priced])) > _HIGHEST_YIELD:
        raise InputError(
            f"{reader.table.source}: the dividends on nearly every row come to {a_year:.0%} of "
            "the price in a year, so each may be a yearly rate. Give only what was paid since "
            'the row before. If that is what they are, give `adjusted_for="nothing"`.'
        )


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
