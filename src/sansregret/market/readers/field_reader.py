"""The fields of a layout as checked numbers, all with the same rows and assets."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import cast, get_args

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market.actions import AdjustedFor
from sansregret.market.quotes import Kind
from sansregret.market.readers import fields
from sansregret.market.readers.layouts import Layout
from sansregret.market.readers.vendors import Vendor
from sansregret.tables import Names, plain
from sansregret.tables.long import RowOrder

# For each kind: the value of a total loss, and what to try when a value is below it.
_FLOORS = {
    "prices": (
        0,
        'a price cannot be negative. Give `kind="returns"` (0.02) or `kind="percent"` (2), or name '
        "the price with `column`",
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
    """Reads the fields of one layout, each with a row for each date and a column for each asset."""

    def __init__(self, layout: Layout, vendor: Vendor, hints: Hints) -> None:
        self.table, self.columns, self.names, chosen = layout
        self.vendor, self.hints = vendor, hints
        only_returns = self.field(vendor.returns) and not self.field(fields.PRICES)
        self.kind = cast(Kind, hints.kind or ("returns" if only_returns else "prices"))
        self.main = "" if "" in self.columns else self._main_field(chosen)
        self.assets, self.dates = list(self.columns[self.main].values()), self.table.dates
        self._order, index = None, self.table.frame.index
        in_order = self.dates is None or (index.is_monotonic_increasing and index.is_unique)
        if self.names or not in_order:
            self._order = RowOrder(self.table, self.names)
            self.dates = self._order.dates
            self.assets = self._order.assets if self.names else self.assets

    def field(self, headings: Iterable[str]) -> str | None:
        return fields.first_field(self.columns, headings)

    def main_numbers(self) -> Floats:
        """The prices, or else the returns, if they can be of their kind."""
        table, columns, kind = self.table, list(self.columns[self.main]), self.kind
        values = table.numbers(columns)
        signed = [position for position, label in enumerate(columns) if label in table.percent]
        if signed and kind in ("prices", "relatives"):
            raise InputError(
                f"{table.place(0, columns[signed[0]])}: the column has % signs, so it does not "
                f'hold {kind}. For returns, give `kind="percent"`.'
            )
        if kind == "percent":
            values[np.isin(values, _MISSING_PERCENT)] = np.nan
        elif kind == "prices" and self.vendor.signed_prices:
            values = unsigned(values)
        else:
            values[:, signed] /= 100
        return self._arranged(values, self.main, *_FLOORS[kind])

    def numbers(
        self, headings: Iterable[str], missing: float = np.nan, floor: float = -np.inf
    ) -> Floats | None:
        """The first of these fields that the table has. A value below the `floor` is refused."""
        field = self.field(headings)
        if field is None:
            return None
        values = self.table.numbers(self.columns[field])
        np.copyto(values, missing, where=np.isnan(values))
        values = self._arranged(values, field, floor, f"this cannot be below {floor}", missing)
        own, wanted = (list(self.columns[each].values()) for each in (field, self.main))
        if own != wanted:
            frame = pd.DataFrame(values, columns=own).reindex(columns=wanted, fill_value=missing)
            return frame.to_numpy(copy=True)
        return values

    def spare_numbers(self, headings: Iterable[str]) -> Floats | None:
        """The same for a field that no wealth depends on: a typo in it stops nothing."""
        with suppress(InputError):
            return self.numbers(headings)
        return None

    def words(self, headings: Iterable[str]) -> list[tuple[str, str]]:
        """Each asset with each text that it has in the first of these fields."""
        columns = self.columns[field] if (field := self.field(headings)) else {}
        if self._order and self.names and columns:
            return self._order.words(*columns)
        texts = {asset: self.table.frame[k].dropna().unique() for k, asset in columns.items()}
        return [(asset, str(text)) for asset in texts for text in texts[asset]]

    def has_percent_signs(self, field: str | None) -> bool:
        return field is not None and not self.table.percent.isdisjoint(self.columns[field])

    def _main_field(self, chosen: str | None) -> str:
        text, source = set(map(str, self.table.text_columns)), self.table.source
        numeric = [field for field in self.columns if field not in text]
        if chosen is not None:
            return numeric[Names(numeric, "column of numbers", source).find(chosen)]
        wanted = fields.PRICES if self.kind == "prices" else fields.RETURNS
        usual = fields.first_field(numeric, wanted)
        if usual is None and (len(numeric) != 1 or plain(numeric[0]) in fields.FIELDS):
            raise InputError(
                f"{source}: cannot tell which column holds the {self.kind}, of "
                f"{show_some(numeric)}. Name it with `column`, or see `kind`."
            )
        return usual or numeric[0]

    def _arranged(
        self, values: Floats, field: str, floor: float, advice: str, missing: float = np.nan
    ) -> Floats:
        """A field's values by date and asset. A row that repeats another exactly counts once."""
        if (values < floor).any():
            row, column = np.argwhere(values < floor)[0]
            place = self.table.place(row, list(self.columns[field])[column])
            raise InputError(f"{place}: found {values[row, column]:g}, but {advice}.")
        if self._order is None:
            return values
        if plain(field) not in fields.VOLUMES:  # which a repeat may only bring up to date
            self._order.check_repeats(field, unless_same=values)
        return self._order.spread(values, missing)


def unsigned(prices: Floats) -> Floats:
    """Prices whose sign is only a mark, and in which 0 stands for none."""
    return np.where(prices == 0, np.nan, np.abs(prices))
