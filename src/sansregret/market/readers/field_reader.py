"""The fields of a layout as checked numbers, all with the same rows and assets."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import cast, get_args

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market.actions import AdjustedFor
from sansregret.market.quotes import Kind, Quotes
from sansregret.market.readers import fields
from sansregret.market.readers.layouts import Block, PriceLayout
from sansregret.market.readers.vendors import Vendor
from sansregret.tables import Table, check_count

# For each kind: the value of a total loss, and what to try when a value is below it.
_FLOORS = {
    "prices": (
        0,
        'a price cannot be negative. Give `kind="returns"` (0.02) or `kind="percent"` (2)',
    ),
    "relatives": (0, 'a relative cannot be negative. For returns, give `kind="returns"`'),
    "returns": (-1, 'a return cannot be below -1. For percentages, give `kind="percent"`'),
    "percent": (-100, "a return cannot be below -100%. Correct it, or leave the cell empty"),
}
# How Kenneth French's library spells a missing return.
_MISSING_PERCENT = (-99.99, -999)
_CHOICES = {
    "kind": get_args(Kind),
    "adjusted_for": get_args(AdjustedFor),
    "zeros": ("missing", "loss"),
    "jumps": ("splits", "real"),
}


@dataclass(frozen=True)
class Hints:
    """What the user said about a table. None leaves it to the table."""

    kind: str | None = None
    column: str | None = None
    adjusted_for: str | None = None
    date_format: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    zeros: str | None = None
    jumps: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            given = getattr(self, name)
            if given is not None and str(given).lower() not in choices:
                raise InputError(f"`{name}` takes {', '.join(choices)}, not '{given}'.")
            object.__setattr__(self, name, given and given.lower())


class FieldReader:
    """Reads the fields of one layout, each with the rows and assets of its main field."""

    def __init__(self, layout: PriceLayout, vendor: Vendor, hints: Hints) -> None:
        self.layout, self.vendor, self.hints = layout, vendor, hints
        only_returns = self.field(vendor.returns) and not self.field(fields.PRICES)
        self.kind = cast(Kind, hints.kind or ("returns" if only_returns else "prices"))
        self.main = ""
        if "" not in layout.fields:
            text = set(map(str, layout.table.text_columns))
            numeric = [field for field in layout.fields if field not in text]
            prices, source = self.kind == "prices", layout.table.source
            self.main = fields.main_field(numeric, prices, hints.column, source)
        self.block = layout.block(self.main)
        self.rows: Integers | slice = slice(None)

    def field(self, headings: Iterable[str]) -> str | None:
        return fields.first_field(self.layout.fields, headings)

    def numbers(
        self, headings: Iterable[str], missing: float = np.nan, floor: float = -np.inf
    ) -> Floats | None:
        """The first of these fields that the table has. A value below the `floor` is refused."""
        field = self.field(headings)
        if field is None:
            return None
        _, _, assets = block = self.layout.block(field)
        values = self._numbers_of(block)
        _refuse_below(floor, values, block, f"this cannot be below {floor}")
        values = values[self.rows]
        if assets != self.block.assets:
            frame = pd.DataFrame(values, columns=assets)
            values = frame.reindex(columns=self.block.assets).to_numpy(copy=True)
        np.copyto(values, missing, where=np.isnan(values))
        return values

    def spare_numbers(self, headings: Iterable[str]) -> Floats | None:
        """The same for a field that no wealth depends on: a typo in it stops nothing."""
        with suppress(InputError):
            return self.numbers(headings)
        return None

    def quotes(self) -> Quotes:
        table, _, assets = self.block
        check_count(table.source, assets=len(assets))
        if len(set(assets)) < len(assets):
            raise InputError(f"{table.source} has two columns for one asset. Keep one.")
        values = _checked(self._numbers_of(self.block), self.block, self.kind, self.vendor)
        dates, notes = table.dates, table.notes
        if self.vendor.daily and dates is not None and dates.normalize().is_unique:
            dates = dates.tz_localize(None).normalize()
        if dates is not None and not (dates.is_monotonic_increasing and dates.is_unique):
            if not (dates.is_monotonic_increasing or dates.is_monotonic_decreasing):
                notes += (f"{table.source}: the rows were out of order, and are sorted by date.",)
            self.rows = _one_row_a_date(table, dates, values)
            values, dates = values[self.rows], dates[self.rows]
        if self.vendor.note:
            notes += (self.vendor.note,)
        origins = (self.main,) if self.main else ()
        return Quotes(self.kind, values, tuple(assets), dates, table.source, origins, notes=notes)

    def words(self, headings: Iterable[str]) -> list[tuple[str, str]]:
        """Each asset with each text that it has in the first of these fields."""
        field = self.field(headings)
        return [] if field is None else self.layout.words(field)

    def _numbers_of(self, block: Block) -> Floats:
        # A long table's field has just been spread into an array that nobody else holds.
        return block.table.numbers(block.columns, copy=self.layout.long is None)


def unsigned(prices: Floats) -> Floats:
    """Prices whose sign is only a mark, and in which 0 stands for none."""
    return np.where(prices == 0, np.nan, np.abs(prices))


def _checked(values: Floats, block: Block, kind: Kind, vendor: Vendor) -> Floats:
    """The values of a block, if they can be of this kind."""
    table, columns, _ = block
    signed = [position for position, label in enumerate(columns) if label in table.percent]
    if signed and kind in ("prices", "relatives"):
        raise InputError(
            f"{table.place(0, columns[signed[0]])}: the column has % signs, so it does not hold "
            f'{kind}. For returns, give `kind="percent"`.'
        )
    if kind == "percent":
        values[np.isin(values, _MISSING_PERCENT)] = np.nan
    elif kind == "prices" and vendor.signed_prices:
        values = unsigned(values)
    else:
        values[:, signed] /= 100
    floor, advice = _FLOORS[kind]
    _refuse_below(floor, values, block, advice)
    return values


def _refuse_below(floor: float, values: Floats, block: Block, advice: str) -> None:
    if (values < floor).any():
        row, column = np.argwhere(values < floor)[0]
        place = block.table.place(row, block.columns[column])
        raise InputError(f"{place}: found {values[row, column]:g}, but {advice}.")


def _one_row_a_date(table: Table, dates: pd.DatetimeIndex, values: Floats) -> Integers:
    """The rows in order of date, less exact repeats."""
    order = dates.argsort(kind="stable")
    repeats = np.flatnonzero(dates[order[1:]] == dates[order[:-1]])
    earlier, later = order[repeats], order[repeats + 1]
    same = np.isclose(values[earlier], values[later], rtol=0, atol=0, equal_nan=True).all(axis=1)
    if not same.all():
        first, second = earlier[same.argmin()], later[same.argmin()]
        raise InputError(
            f"{table.place(second)}: {show_date(dates[first])} appears twice, with other values "
            f"on {table.row_name(first)}. Remove the duplicate that is wrong. If the rows are "
            "of different assets, name them in a column headed ticker."
        )
    return np.delete(order, repeats + 1)
