"""Which columns of a table are assets: the close, and not the open or the volume."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from sansregret.errors import InputError
from sansregret.tables import Names, Table, is_long, pivot, plain, show_some

# Each in order of preference, and spelled as `plain` spells them.
_ADJUSTED = ("adjclose", "adjustedclose", "closeadj", "adjusted", "adjprice", "adjustedprice")
_CLOSES = ("close", "closelast", "closeprice", "closingprice", "schlusskurs", "schluss")
_PRICES = (*_ADJUSTED, *_CLOSES, "price", "last", "lastprice", "pxlast", "prc", "nav", "value")
_RETURNS = ("return", "returns", "ret", "totalreturn", "relative", "relatives", "change", "value")
_VOLUMES = ("volume", "adjvolume", "totalvolume", "volumen")
_OTHERS = ("open", "high", "low", "vol", "openint", "dividends", "stocksplits", "capitalgains")
_FIELDS = frozenset((*_PRICES, *_RETURNS, *_VOLUMES, *_OTHERS))


@dataclass(frozen=True)
class Choice:
    """The columns of `table` to use, the assets that they stand for, and the field they hold."""

    table: Table
    columns: list[Hashable]
    assets: list[str]
    field: str | None = None
    adjusted: bool | None = None


def choose(table: Table, prices: bool, column: str | None, lone_asset: str) -> Choice:
    """Pick the assets of any layout. `lone_asset` names that of a table about a single one."""
    labels = table.numeric_columns
    if not labels:
        # Asking for numbers names the first cell that is not one.
        table.numbers(table.text_columns[-1:])
        raise InputError(f"{table.source} has no column of numbers.")
    names = [str(label) for label in labels]
    if is_long(table):
        field, adjusted = _pick(names, prices, column, table.source)
        wide = pivot(table, [field], merge_repeats=True)
        return replace(_every_column(wide), field=field, adjusted=adjusted)
    pairs = _fields_and_assets(labels)
    if pairs:
        fields = list(dict.fromkeys(field for field, _ in pairs.values()))
        field, adjusted = _pick(fields, prices, column, table.source)
        chosen = {label: asset for label, (its_field, asset) in pairs.items() if its_field == field}
        return Choice(table, list(chosen), list(chosen.values()), field, adjusted)
    if _is_about_one_asset(names):
        field, adjusted = _pick(names, prices, column, table.source)
        return Choice(table, [field], [lone_asset], field, adjusted)
    if column is not None:
        label = table.column(column)
        return Choice(table, [label], [str(label)])
    return _every_column(table)


def _every_column(table: Table) -> Choice:
    columns = [
        label
        for label in table.numeric_columns
        if plain(label) not in _VOLUMES and not _numbers_the_rows(table, label)
    ]
    used = set(columns)
    unused = [label for label in table.frame.columns if label not in used]
    if not columns:
        raise InputError(f"{table.source} has no assets, only {show_some(unused)}.")
    if unused:
        note = f"{table.source}: not taken as assets: {show_some(unused)}."
        table = replace(table, notes=(*table.notes, note))
    return Choice(table, columns, _asset_names(columns))


def _asset_names(labels: list[Hashable]) -> list[str]:
    """Under group headings, the level that tells the columns apart, or else both levels."""
    parts = [label if isinstance(label, tuple) else (label,) for label in labels]
    for level in (-1, 0):
        names = [str(part[level]) for part in parts]
        if len(set(names)) == len(names):
            return names
    return [" ".join(map(str, part)) for part in parts]


def _numbers_the_rows(table: Table, label: Hashable) -> bool:
    name = plain(label)
    if name in ("t", "day", "time", "index", "row"):  # These could be assets too.
        column = table.frame[label]
        return bool(column.iloc[0] in (0, 1) and (column.diff().iloc[1:] == 1).all())
    return name in ("period", "date", "unnamed0")


def _fields_and_assets(labels: list[Hashable]) -> dict[Hashable, tuple[str, str]]:
    """Each label as a field and an asset, whether ("Close", "A"), ("A", "Close") or "A_Close"."""
    if all(isinstance(label, tuple) for label in labels):
        return _by_level(labels)
    pairs = {}
    for label in labels:
        pair = next((pair for pair in _splits(label) if plain(pair[0]) in _FIELDS), None)
        if pair is None:
            return {}
        pairs[label] = pair
    # "Small Value" and "Large Value" are assets, while "A Close" is a field of one.
    return (
        pairs if any(plain(f) in (*_ADJUSTED, *_CLOSES, "price") for f, _ in pairs.values()) else {}
    )


def _by_level(labels: list[Hashable]) -> dict[Hashable, tuple[str, str]]:
    """LOW and OPEN are tickers too, so the level of fields is found from all the labels."""
    orders = [{label: _splits(label)[order] for label in labels} for order in (0, 1)]
    known = [sum(plain(field) in _FIELDS for field, _ in pairs.values()) for pairs in orders]
    return orders[known[1] > known[0]] if 2 * max(known) >= len(labels) else {}


def _splits(label: Hashable) -> list[tuple[str, str]]:
    """The ways to read a label as a field and an asset, the longest field first."""
    if isinstance(label, tuple):
        return [(label[0], label[1]), (label[1], label[0])]
    text = str(label)
    cuts = [] if plain(text) in _FIELDS else list(re.finditer(r"[ _.:]+", text))
    halves = [(text[: cut.start()], text[cut.end() :]) for cut in cuts]
    both_ways = [pair for left, right in halves for pair in ((left, right), (right, left))]
    return sorted((pair for pair in both_ways if pair[1]), key=lambda pair: -len(pair[0]))


def _is_about_one_asset(names: list[str]) -> bool:
    words = {plain(name) for name in names}
    if words & {*_ADJUSTED, *_CLOSES} or {"open", "high", "low"} <= words:
        return True
    # A lone ticker such as NAV must not turn a table of many assets into one.
    return bool(words & {*_PRICES, *_RETURNS}) and 3 * len(words & _FIELDS) >= 2 * len(words)


def _pick(
    fields: Sequence[str], prices: bool, column: str | None, source: str
) -> tuple[str, bool | None]:
    """The field to read, and whether it is adjusted for splits and dividends."""
    offered = {plain(field): field for field in fields}
    usual = [offered[name] for name in (_PRICES if prices else _RETURNS) if name in offered]
    if column is not None:
        field = fields[Names(fields, "column of numbers", source).find(column)]
    elif usual:
        field = usual[0]
    elif len(fields) == 1 and plain(fields[0]) not in _FIELDS:
        field = fields[0]
    else:
        raise InputError(
            f"{source}: cannot tell which column holds the {'prices' if prices else 'returns'}, "
            f"of {show_some(fields)}. Name it with --column, or see --kind."
        )
    if not prices:
        return field, None
    if plain(field).startswith("adj") or plain(field) in _ADJUSTED:
        return field, True
    return field, False if offered.keys() & set(_ADJUSTED) else None
