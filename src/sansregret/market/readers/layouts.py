"""Any layout of a price table seen in one way: each field by date and asset."""

import re
from collections import Counter
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market.readers import fields
from sansregret.tables import Table, plain
from sansregret.tables.heading import levels_of
from sansregret.tables.long import LongTable, asset_column

_PLAINLY_PRICES = frozenset((*fields.ADJUSTED, *fields.CLOSES, "price", "lastprice"))
# Without their number of days, most of these are tickers too.
_INDICATOR = r"(sma|ema|wma|ma|movavg|rsi|atr|adx|cci)\d{1,3}d?|macd(signal|hist)?|mavg"
_CODE = r".*(code|id|key)"
_DATE_PARTS = {part: part for part in ("year", "quarter", "month", "week", "day", "hour")}
_DATE_PARTS |= dict.fromkeys(("weekday", "dayofweek"), "day_of_week")


class Block(NamedTuple):
    """The columns of a table that hold one field, and the asset of each."""

    table: Table
    columns: list[Hashable]
    assets: list[str]


@dataclass(frozen=True)
class PriceLayout:
    """The columns that hold each field. A plain table has the one field "", in every column."""

    table: Table
    fields: dict[str, Block]
    long: LongTable | None = None
    """With a row for each date and asset, each field is one column, and this spreads it."""

    def block(self, field: str) -> Block:
        """With a row for each date and a column for each asset."""
        if self.long is None:
            return self.fields[field]
        wide = self.long.spread(field, merge_repeats=True)
        return Block(wide, list(wide.frame.columns), self.long.assets)

    def has_percent_signs(self, field: str) -> bool:
        return not self.table.percent.isdisjoint(self.fields[field].columns)

    def words(self, field: str) -> list[tuple[str, str]]:
        """Each asset with each text that it has in this field."""
        if self.long is not None:
            return self.long.words(field)
        table, columns, assets = self.fields[field]
        pairs = zip(assets, columns, strict=True)
        return [(a, str(word)) for a, k in pairs for word in table.frame[k].dropna().unique()]


def find_layout(
    table: Table, lone_asset: str, *, identity: str | None, column: str | None, typed: bool
) -> PriceLayout:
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
    if names := (identity and table.first_of([identity])) or asset_column(table):
        long = LongTable(table, names)
        blocks = {str(k): Block(table, [k], long.assets) for k in every if k != names}
        return PriceLayout(table, _without_empty_adjusted(blocks), long)
    pairs = _fields_and_assets(labels, column)
    if pairs and (column is None or plain(column) not in map(plain, set(labels) - set(pairs))):
        table, blocks = _without_indicators(table, pairs, column), {}
        for label, (field, asset) in pairs.items():
            block = blocks.setdefault(field, Block(table, [], []))
            block.columns.append(label)
            block.assets.append(asset)
    elif _is_about_one_asset(labels, column, typed):
        blocks = {str(k): Block(table, [k], [lone_asset]) for k in every}
    elif column is not None:
        label = table.column(column)
        blocks = {"": Block(table, [label], [str(label)])}
    else:
        _ask_about_fields(table, typed)
        blocks = {"": _every_column(table)}
    return PriceLayout(table, _without_empty_adjusted(blocks))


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


def _without_empty_adjusted(blocks: dict[str, Block]) -> dict[str, Block]:
    """yfinance gives a ticker that failed an empty Adj Close, even if the others have none."""
    return {
        field: block
        for field, block in blocks.items()
        if plain(field) not in fields.ADJUSTED
        or not block.table.faults.keys().isdisjoint(block.columns)
        or block.table.frame[block.columns].count().any()
    } or blocks


def _every_column(table: Table) -> Block:
    labels = dict.fromkeys(table.numeric_columns)
    columns = [
        k
        for k in labels
        if not (_is_volume(k, labels) or _numbers_the_rows(table, k) or _labels_the_rows(table, k))
    ]
    used = set(columns)
    unused = [label for label in table.frame.columns if label not in used]
    for label in table.text_columns:
        # Prices in a spelling such as 12.5p must not drop out of the market.
        texts = table.frame[label].head(50).dropna().astype(str)
        if texts.nunique() > 2 and texts.str.fullmatch(r"\D{0,4}\d+[\d.,]*[.,]\d+\D{1,8}").all():
            table.numbers([label])
    if not columns:
        raise InputError(f"{table.source} has no assets, only {show_some(unused)}.")
    return Block(_noting_unused(table, unused), columns, _asset_names(columns))


def _is_volume(label: Hashable, others: Container[Hashable]) -> bool:
    """Whether it is headed Volume, or A Volume beside A."""
    names = [label, *(field for field, asset in _splits(label) if asset in others)]
    return any(plain(name) in fields.VOLUMES for name in names)


def _noting_unused(table: Table, unused: Sequence[Hashable]) -> Table:
    note = f"{table.source}: not taken as assets: {show_some(unused)}."
    return replace(table, notes=(*table.notes, note)) if unused else table


def _asset_names(labels: list[Hashable]) -> list[str]:
    """Under group headings, the level that tells the columns apart, or else both levels."""
    for level in (-1, 0):
        names = [levels_of(label)[level] for label in labels]
        if len(set(names)) == len(names):
            return names
    return [" ".join(levels_of(label)) for label in labels]


def _numbers_the_rows(table: Table, label: Hashable) -> bool:
    name = plain(label)
    if name in ("t", "day", "time", "index", "row"):  # These could be assets too.
        column = table.frame[label]
        return bool(column.iloc[0] in (0, 1) and (column.diff().iloc[1:] == 1).all())
    if name not in ("period", "date", "unnamed0"):
        return False
    if name != "unnamed0" and table.dates is None and table.frame[label].diff().lt(0).any():
        raise InputError(
            f"{table.source}: {label} is not understood as dates, and does not rise from row to "
            "row. Put the oldest row first, or write the dates like 2024-01-31."
        )
    return True


def _labels_the_rows(table: Table, label: Hashable) -> bool:
    """Whether a column only repeats one asset's code, or the part of the date that heads it."""
    name, dates = plain(label), table.dates
    if re.fullmatch(_CODE, name):
        return bool(table.frame[label].nunique() == 1)
    if name == "time" and dates is not None:  # as in 1600, for four o'clock
        return bool((table.frame[label] % 1 == 0).all())
    if dates is None or name not in _DATE_PARTS:
        return False
    part = dates.isocalendar()["week"] if name == "week" else getattr(dates, _DATE_PARTS[name])
    offsets = set(table.frame[label].to_numpy() - np.asarray(part, float))
    return offsets in ({0}, {1})  # Monday is 0 or 1


def _fields_and_assets(
    labels: list[Hashable], column: str | None
) -> dict[Hashable, tuple[str, str]]:
    """Each label as a field and an asset, whether ("Close", "A"), ("A", "Close") or "A_Close"."""
    if all(isinstance(label, tuple) for label in labels):
        return _by_level(labels)
    pairs = {}
    for label in labels:
        if pair := next((pair for pair in _splits(label) if plain(pair[0]) in fields.FIELDS), None):
            pairs[label] = pair
    # "Small Value" and "Large Value" are assets, while "A Close" is a field of one.
    priced = {asset for field, asset in pairs.values() if plain(field) in _PLAINLY_PRICES}
    fields_of = Counter(asset for _, asset in pairs.values())
    several = any(fields_of[asset] > 1 for asset in priced)
    beside_a_close = any(plain(label) in _PLAINLY_PRICES for label in labels)
    asked_for = any(plain(field) == plain(column) for field, _ in pairs.values())
    if priced and (asked_for or len(pairs) == len(labels) or (several and not beside_a_close)):
        return pairs
    others = [label for label in labels if label not in pairs]
    siblings = {part: k for k in others for _, part in _splits(k) if part in priced}
    if len(siblings) > 1 and column is None and not beside_a_close:
        close = next(field for field, _ in pairs.values() if plain(field) in _PLAINLY_PRICES)
        raise InputError(
            f"{show_some(siblings.values())} could be assets, or other fields of "
            f'{show_some(siblings)}. To leave them out, give `column="{close}"`. If they are '
            f"assets, take the word {close} out of the other headings."
        )
    return {}


def _without_indicators(
    table: Table, pairs: dict[Hashable, tuple[str, str]], column: str | None
) -> Table:
    """Beside A.Open and A.Close, a column such as mavg or A.RSI is no asset."""
    others = [str(label) for label in table.numeric_columns if label not in pairs]
    assets = {asset for _, asset in pairs.values()}
    of_one = len(assets) == 1 and len(pairs) > 3
    unclear = [name for name in others if not any(part in assets for part, _ in _splits(name))]
    if unclear and not of_one and column is None:
        close = next(field for field, _ in pairs.values() if plain(field) in _PLAINLY_PRICES)
        raise InputError(
            f"{table.source} has fields of {show_some(sorted(assets))}, beside "
            f'{show_some(unclear)}. To leave those out, give `column="{close}"`. If they are '
            f'assets, rename them like "{unclear[0]} {close}".'
        )
    return _noting_unused(table, others)


def _by_level(labels: list[Hashable]) -> dict[Hashable, tuple[str, str]]:
    """LOW and OPEN are tickers too, so the level of fields is found from all the labels."""
    orders = [{label: _splits(label)[order] for label in labels} for order in (0, 1)]
    known = [sum(plain(field) in fields.FIELDS for field, _ in pairs.values()) for pairs in orders]
    return orders[known[1] > known[0]] if 2 * max(known) >= len(labels) else {}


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
    if plain(column) in closes or (bars and priced) or with_volume:
        return True
    return (bars or priced) and len(known) >= (1 if typed else 2 / 3) * len(words)
