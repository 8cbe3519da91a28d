"""From anyone's record of holdings to fractions of wealth at a market's closes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When, rows_within
from sansregret.parameters import look_up
from sansregret.tables import Names, Table, as_table, is_long, pivot, plain, show_date

UNITS = {
    "fractions": ("weight", "weights", "fraction", "allocation", "percent"),
    "percent": ("percent", "weight", "weights", "allocation"),
    "values": ("value", "values", "market value", "amount"),
    "shares": ("shares", "quantity", "qty", "units"),
}
"""Each kind of holding, with the names that its column has in a long table."""

# Statements are rounded: a sum this close to 1 is all of the portfolio, not cash or a loan.
SHORT_OF_ONE, OVER_ONE = 5e-4, 0.011


@dataclass(frozen=True)
class Statements:
    """`fractions[k]` was held from `closes[k]`. The market starts there, with cash if needed."""

    market: Market
    closes: Integers
    fractions: Floats


def read_statements(
    data: Table | pd.DataFrame, market: Market, units: str | None, start: When | None
) -> Statements:
    if not isinstance(data, Table | pd.DataFrame):
        raise InputError(
            "Give the holdings as a DataFrame: a row for each date, a column for each asset."
        )
    units = units and look_up(units, UNITS, "--units")
    table = _wide(as_table(data, source="the holdings"), units)
    labels = [label for label in amount_columns(table, market) if not _counts_rows(label)]
    amounts = table.numbers(labels)
    if not labels or np.isnan(amounts).all():
        raise InputError(f"{table.source} holds no numbers. Give a column for each asset.")
    rows, closes = _closes(table, market, np.flatnonzero(np.isfinite(amounts).any(axis=1)), start)
    amounts = np.nan_to_num(amounts[rows])
    if (amounts < 0).any():
        row, column = np.argwhere(amounts < 0)[0]
        place = table.place(rows[row], labels[column])
        raise InputError(f"{place}: a short position. Only long-only portfolios can be audited.")
    if any(str(label).strip().casefold() == "cash" for label in labels) and market.cash is None:
        market = market.with_cash()
    holdings = np.zeros((len(rows), market.n_assets))
    holdings[:, asset_columns(labels, market, table.source)] = amounts
    if units == "shares":
        holdings *= _quoted_prices(market)[closes]
    sums = holdings.sum(axis=1)
    whole = _whole(table, rows, sums, units)
    idle = (sums < whole * (1 - SHORT_OF_ONE)) & market.tradable[closes].any(axis=1)
    if idle.any():
        market = market if market.cash else market.with_cash()
        holdings = np.pad(holdings, ((0, 0), (0, market.n_assets - holdings.shape[1])))
        holdings[idle, market.assets.index(market.cash)] += (whole - sums)[idle]
    fractions = holdings / np.maximum(holdings.sum(axis=1, keepdims=True), 1e-300)
    if closes[0] > 0:
        market = market.at(np.arange(closes[0], market.n_periods + 1))
    return Statements(market, closes - closes[0], fractions)


def assets_among(names: Iterable[Hashable], market: Market) -> list[Hashable]:
    known = {"cash", *map(str.casefold, market.assets)}
    return [name for name in names if str(name).casefold() in known]


def amount_columns(table: Table, market: Market) -> list[Hashable]:
    """Of a wide table. An asset's column counts even if it is all typos, so that it is refused."""
    return table.numeric_columns + assets_among(table.text_columns, market)


def asset_columns(labels: list[Hashable], market: Market, source: str) -> list[int]:
    """Where each named asset is in the market."""
    names = Names(market.assets, "asset", market.name)
    columns = [names.find(str(label)) for label in labels]
    if len(set(columns)) < len(columns):
        twice = next(column for column in columns if columns.count(column) > 1)
        raise InputError(f"{source} lists {market.assets[twice]} twice. Add the two up.")
    return columns


def _wide(table: Table, units: str | None) -> Table:
    if not is_long(table):
        return table
    table = pivot(table, UNITS[units or "fractions"])
    for kind in ("values", "shares") if units is None else ():
        if plain(table.value_column) in map(plain, UNITS[kind]):
            raise InputError(
                f"{table.source} gives {table.value_column}. Say so with --units {kind}."
            )
    return table


def _counts_rows(label: Hashable) -> bool:
    return plain(label) in ("period", "row", "index")


def _closes(
    table: Table, market: Market, rows: Integers, start: When | None
) -> tuple[Integers, Integers]:
    """The rows that count, oldest first, and the last close on or before each."""
    when, known = _times(table, market)
    rows = rows[np.argsort(when[rows], kind="stable")]
    if start is not None:
        if table.dates is None:
            rows = rows[when[rows] >= rows_within(start, market.dates)[0]]
        else:
            rows = rows[rows_within(start, table.dates[rows])[0] :]
        if not len(rows):
            raise InputError(f"{table.source} has no statement from {start} on.")
    when = when[rows]
    if when.has_duplicates:
        place = table.place(rows[when.duplicated().argmax()])
        raise InputError(f"{place}: a second statement for the same date. Keep one.")
    closes = known.searchsorted(when, side="right") - 1
    span = f"{market.name} runs from {show_date(known[0])} to {show_date(known[-1])}"
    if closes[0] < 0 or closes[0] == market.n_periods:
        raise InputError(
            f"{table.place(rows[0])}: the first statement is of {show_date(when[0])}, but {span}."
        )
    # Of those that share a close the latest counts, but none from beyond the last close's day.
    counted = np.append(closes[1:] > closes[:-1], True) | (when == known[-1])
    counted &= when <= known[-1]
    return rows[counted], closes[counted]


def _times(table: Table, market: Market) -> "tuple[pd.Index[Any], pd.Index[Any]]":
    """When the statements and the closes are, on one scale."""
    if table.dates is not None and market.dates is not None:
        ours, theirs = table.dates, market.dates
        if ours.tz is None or theirs.tz is None:
            ours, theirs = ours.tz_localize(None), theirs.tz_localize(None)
        if ours.is_normalized:  # a day stands for its last close
            theirs = theirs.normalize()
        return ours.as_unit("us"), theirs.as_unit("us")
    if table.dates is not None:
        raise InputError(
            f"{table.source} has dates but {market.name} has none. Number the rows 0, 1, …"
        )
    if market.dates is not None and len(table.frame) != market.n_periods + 1:
        raise InputError(
            f"{table.source} needs a column of dates, or a row for each of the closes."
        )
    counter = next(filter(_counts_rows, table.numeric_columns), None)
    numbers = table.frame.index if counter is None else pd.Index(table.numbers([counter])[:, 0])
    return numbers, pd.RangeIndex(market.n_periods + 1)


def _quoted_prices(market: Market) -> Floats:
    """The value of one share at each close: its last price, or 1 for cash."""
    if market.prices is None or market.adjusted:
        held = "no prices" if market.prices is None else "prices adjusted for splits and dividends"
        raise InputError(
            f"Share counts need prices as they were quoted, but {market.name} has {held}. "
            "Give the value of each position instead, with --units values."
        )
    # A share with no price yet must not vanish: at any value it is refused as not listed.
    prices = pd.DataFrame(market.prices).ffill().fillna(1.0).to_numpy(copy=True)
    if market.cash is not None:
        prices[:, market.assets.index(market.cash)] = 1.0
    return prices


def _whole(table: Table, rows: Integers, sums: Floats, units: str | None) -> Floats:
    """What each statement would add up to if fully invested."""
    if units in ("values", "shares"):
        return np.where(sums > 0, sums, 1.0)
    in_percent = units == "percent" or bool(table.percent)
    if units is None and abs(sums.max() / 100 - 1) <= OVER_ONE:
        in_percent = True
    whole = np.full(len(rows), 100.0 if in_percent else 1.0)
    if (over := sums > whole * (1 + OVER_ONE)).any():
        row = over.argmax()
        advice = " If these are not fractions, give --units percent, values or shares." * (
            units is None
        )
        raise InputError(
            f"{table.place(rows[row])}: the holdings add up to {sums[row]:,.6g}, more than "
            f"{whole[row]:g}. Leverage cannot be audited.{advice}"
        )
    return whole
