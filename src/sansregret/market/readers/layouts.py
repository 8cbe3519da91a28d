"""The layout of a price table: which field of which asset each column holds."""

import re
from collections.abc import Container, Hashable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market.readers import fields
from sansregret.tables import Table, levels_of, plain
from sansregret.tables.long import asset_column

Pairs: TypeAlias = dict[Hashable, tuple[str, str]]
"""The field and the asset of each column."""

_PLAINLY_PRICES = frozenset((*fields.ADJUSTED, *fields.CLOSES, "price", "lastprice"))
# Without their number of days, most of these are tickers too.
_INDICATOR = r"(sma|ema|wma|ma|movavg|rsi|atr|adx|cci)\d{1,3}d?|macd(signal|hist)?|mavg"
_PARTS_OF_DATES = ("year", "quarter", "month", "week", "weekday", "dayofweek", "hour", "time")


class Layout(NamedTuple):
    table: Table
    columns: dict[str, dict[Hashable, str]]
    """For each field, its columns and the asset of each. A plain table has the one field ""."""
    names: Hashable | None
    """In a long table, the column that names each row's asset. The other columns' asset is ""."""
    chosen: str | None
    """The field that the user asked for."""


def find_layout(
    table: Table, lone_asset: str, *, identity: str | None, column: str | None, typed: bool
) -> Layout:
    """Find the layout of a table.

    Args:
        table: The prices or returns.
        lone_asset: The name of the asset, if the table is about a single one and names none.
        identity: The column that tells the assets of a long table apart, if the vendor has one.
        column: The column that the user asked for, if any.
        typed: Whether the table is a frame, whose columns are assets unless they plainly are not.
    """
    if not table.numeric_columns:
        # Asking for numbers names the first cell that is not one.
        table.numbers(table.text_columns[-1:])
        raise InputError(f"{table.source} has no column of numbers.")
    labels, every = table.numeric_columns, table.frame.columns
    names = (identity and table.first_of([identity])) or asset_column(table)
    if names:
        pairs: Pairs = {label: (str(label), "") for label in every if label != names}
    elif in_headings := _fields_and_assets(table, column):
        pairs = in_headings
        if column and (whole := table.first_of([column])) in pairs:  # as in "A Close"
            column, asset = pairs[whole]
            pairs = {label: pair for label, pair in pairs.items() if pair[1] == asset}
    elif _is_about_one_asset(labels, column, typed):
        pairs = {label: (str(label), lone_asset) for label in every}
    elif column is not None:
        pairs = {table.column(column): ("", str(table.column(column)))}
    else:
        _ask_about_fields(table, typed)
        pairs = _an_asset_a_column(table)
    if len(set(pairs.values())) < len(pairs):
        raise InputError(f"{table.source} has two columns for one asset. Keep one.")
    if not (names or column) and (unused := [label for label in every if label not in pairs]):
        note = f"{table.source}: not taken as assets: {show_some(unused)}."
        table = replace(table, notes=(*table.notes, note))
    columns: dict[str, dict[Hashable, str]] = {}
    for label, (field, asset) in pairs.items():
        columns.setdefault(field, {})[label] = asset
    # yfinance gives a ticker that failed an empty Adj Close, even if the others have none.
    adjusted = fields.first_field(columns, fields.ADJUSTED)
    if adjusted and len(columns) > 1 and table.frame[list(columns[adjusted])].isna().all(axis=None):
        table.numbers(columns.pop(adjusted))  # which refuses typos
    return Layout(table, columns, names, column)


def _ask_about_fields(table: Table, typed: bool) -> None:
    """Refuse to take each column for an asset, if a heading is that of a price or an indicator."""
    labels = table.numeric_columns
    price = next((label for label in labels if plain(label) in _PLAINLY_PRICES), None)
    indicator = next((label for label in labels if re.fullmatch(_INDICATOR, plain(label))), None)
    if {"bid", "ask"} <= set(map(plain, labels)):
        indicator = table.first_of(["ask"])
    field = indicator if typed else indicator or price
    if field is not None and len(labels) > 1:
        raise InputError(
            f"{table.source}: {field} could be a field of a single asset, or one of the assets "
            f'{show_some(labels)}. Give `column="{price or labels[0]}"` for the first, or rename '
            "the column."
        )


def _an_asset_a_column(table: Table) -> Pairs:
    """Every column of numbers, but for volumes and what only labels the rows."""
    for label in table.text_columns:
        # Prices in a spelling such as 12.5p must not drop out of the market.
        texts = table.frame[label].head(50).dropna().astype(str)
        if texts.nunique() > 2 and texts.str.fullmatch(r"\D{0,4}\d+[\d.,]*[.,]\d+\D{1,8}").all():
            table.numbers([label])
    labels = dict.fromkeys(table.numeric_columns)
    kept = [k for k in labels if not (_is_volume(k, labels) or _labels_the_rows(table, k))]
    if not kept:
        raise InputError(f"{table.source} has no assets, only {show_some(table.frame.columns)}.")
    # Under group headings, an asset goes by the level that tells them apart, or else by both.
    for levels in slice(-1, None), slice(1), slice(None):
        pairs: Pairs = {label: ("", " ".join(levels_of(label)[levels])) for label in kept}
        if len(set(pairs.values())) == len(kept):
            break
    return pairs


def _is_volume(label: Hashable, others: Container[Hashable]) -> bool:
    """Whether it is headed Volume, or A Volume beside A."""
    names = [label, *(field for field, asset in _splits(label) if asset in others)]
    return any(plain(name) in fields.VOLUMES for name in names)


def _labels_the_rows(table: Table, label: Hashable) -> bool:
    """Whether a column counts the rows, or holds a part of their date or one asset's code."""
    name, frame, dates = plain(label), table.frame, table.dates
    if name in ("period", "date") and dates is None and frame[label].diff().lt(0).any():
        raise InputError(
            f"{table.source}: {label} is not understood as dates, and does not rise from row to "
            "row. Put the oldest row first, or write the dates like 2024-01-31."
        )
    # All but the last three headings could be those of assets too.
    if name.endswith(("code", "id", "key")):
        return bool(frame[label].nunique() == 1)
    if name in _PARTS_OF_DATES and dates is not None:
        return bool((frame[label] % 1 == 0).all())
    if name == "day" and dates is not None and (frame[label] == dates.day).all():
        return True
    if name in ("t", "day", "time", "index", "row"):
        return bool(frame[label].iloc[0] in (0, 1) and (frame[label].diff().iloc[1:] == 1).all())
    return name in ("period", "date", "unnamed0")


def _fields_and_assets(table: Table, column: str | None) -> Pairs:
    """Of headings like ("Close", "A"), ("A", "Close") or "A_Close". Empty if they are not so."""
    labels = table.numeric_columns
    if all(isinstance(label, tuple) for label in labels):
        # LOW and OPEN are tickers too, so the level of fields is found from all the labels.
        orders: list[Pairs] = [{label: _splits(label)[k] for label in labels} for k in (0, 1)]
        known = [sum(plain(field) in fields.FIELDS for field, _ in by.values()) for by in orders]
        found = orders[known[1] > known[0]]
        priced = {asset for field, asset in found.values() if plain(field) in _PLAINLY_PRICES}
        all_priced = all(asset in priced for _, asset in found.values())
        return found if all_priced or 2 * max(known) >= len(labels) else {}
    splits = ((label, pair) for label in labels for pair in reversed(_splits(label)))
    pairs: Pairs = {label: pair for label, pair in splits if plain(pair[0]) in fields.FIELDS}
    others = [label for label in labels if label not in pairs]
    # "Small Value" and "Large Value" are assets, while "A Close" is a field of one.
    closes = {asset: field for field, asset in pairs.values() if plain(field) in _PLAINLY_PRICES}
    if not closes or (column and plain(column) in map(plain, others)):
        return {}
    if not others or plain(column) in (plain(field) for field, _ in pairs.values()):
        return pairs
    if not _PLAINLY_PRICES.isdisjoint(map(plain, others)):
        return {}
    siblings = [label for label in others if any(part in closes for part, _ in _splits(label))]
    several = sum(asset in closes for _, asset in pairs.values()) > len(closes)
    # Beside A.Open and A.Close, A.RSI is no asset. Nor is mavg, if A is alone with its whole bar.
    if several and (siblings == others or (len(closes) == 1 and len(pairs) > 3)):
        return pairs
    if column is None and (several or len(siblings) > 1):
        close = next(iter(closes.values()))
        raise InputError(
            f"{table.source}: {show_some(others)} could be assets, or other fields of "
            f'{show_some(closes)}. To leave them out, give `column="{close}"`. If they are assets, '
            f'rename them like "{others[0]} {close}".'
        )
    return {}


def _splits(label: Hashable) -> list[tuple[str, str]]:
    """The ways to read a label as a field and an asset, the longest field first."""
    text = str(label)
    if text.isalnum():
        return []
    # Two levels that were flattened are spelled as Python spells the pair.
    flattened = re.fullmatch(r"\('(.+)', '(.+)'\)", text)
    if levels := label if isinstance(label, tuple) else flattened and flattened.groups():
        return [(levels[0], levels[1]), (levels[1], levels[0])]
    cuts = [] if plain(text) in fields.FIELDS else list(re.finditer(r"[ _.:]+", text))
    halves = [(text[: cut.start()], text[cut.end() :]) for cut in cuts]
    both_ways = [pair for left, right in halves for pair in ((left, right), (right, left))]
    return sorted((pair for pair in both_ways if pair[1]), key=lambda pair: -len(pair[0]))


def _is_about_one_asset(labels: list[Hashable], column: str | None, typed: bool) -> bool:
    """A few tickers such as LOW, NAV or CLOSE must not turn a table of many assets into one."""
    words, closes = {plain(label) for label in labels}, {*fields.ADJUSTED, *fields.CLOSES}
    bars = all(words.intersection(each) for each in (fields.OPENS, fields.HIGHS, fields.LOWS))
    priced, known = bool(words & {*fields.PRICES, *fields.RETURNS}), words & fields.FIELDS
    with_volume = words & set(fields.VOLUMES) and (words & closes or words == known)
    paid = plain(column) in _PLAINLY_PRICES and words & set(fields.DIVIDENDS)
    if plain(column) in closes or (bars and priced) or with_volume or paid:
        return True
    return (bars or priced) and len(known) >= (1 if typed else 2 / 3) * len(words)
