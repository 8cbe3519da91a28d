"""Long tables, with a row for each date and asset, turned into wide ones."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sansregret.arrays import Floats, Integers
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.tables.cells import spellings_of
from sansregret.tables.dataframes import as_table
from sansregret.tables.names import CODE_NAMES, plain
from sansregret.tables.sizes import check_count
from sansregret.tables.table import Table

_KINDS_OF_ASSET = ("instrument", "security", "stock", "fund", "pair")
ASSET_NAMES = (*CODE_NAMES, "asset", "tic", "code", *_KINDS_OF_ASSET)
_VAGUE_NAMES = ("name", "id", "gvkey")
_NEEDS = "a table with a row for each asset needs a column of dates and one named ticker."


def is_long(data: Table | pd.DataFrame) -> bool:
    """Whether a column names the asset of each row."""
    return asset_column(as_table(data)) is not None


def pivot(data: Table | pd.DataFrame, values: Sequence[str] = ()) -> Table:
    """A row for each date, oldest first, and a column for each asset; NaN where there is no row.

    The cells come from the first of the columns `values` that exists, or else from the only
    numeric column; the result's `value_column` says which. A second row for a date and an
    asset is refused.

    >>> long = pd.DataFrame({"date": "2024-01-31", "ticker": ["A", "B"], "weight": [0.25, 0.75]})
    >>> pivot(long, ["weight", "shares"]).frame.to_dict("list")
    {'A': [0.25], 'B': [0.75]}
    """
    table = as_table(data)
    names = asset_column(table)
    if names is None:
        raise InputError(f"{table.source}: {_NEEDS}")
    order, column = RowOrder(table, names), _value_column(table, values, names)
    numbers = table.numbers([column])
    order.check_repeats(column)
    return Table(
        pd.DataFrame(order.spread(numbers), order.dates, order.assets, copy=False),
        table.source,
        lines=None if table.lines is None else order.spread(table.lines[:, None], 0).max(axis=1),
        notes=table.notes,
        percent=frozenset(order.assets if column in table.percent else ()),
        value_column=str(column),
    )


class RowOrder:
    """Where each row of a table belongs in one with a single row for each date, oldest first.

    In a long table, `names` is the column of assets. Any other has the one asset "".
    """

    def __init__(self, table: Table, names: Hashable | None) -> None:
        if table.dates is None:
            raise InputError(f"{table.source}: {_NEEDS}")
        self._table = table
        self._rows, self.dates = _number_dates(table.dates)
        self._columns, self.assets = np.zeros_like(self._rows), [""]
        if names is not None:
            self._columns, self.assets = _number_assets(table, names, self._rows)
        shape = len(self.dates), len(self.assets)
        check_count(table.source, assets=shape[1], cells=shape[0] * shape[1])
        # For each date and asset, its row in the table, or -1.
        self._origins = np.full(shape, -1)
        self._origins[self._rows, self._columns] = np.arange(len(self._rows))
        self._gaps = self._origins < 0

    def spread(self, values: NDArray[Any], filler: float = np.nan) -> NDArray[Any]:
        """These columns in order of date. The one column of a long table becomes one an asset."""
        cells = values.take(self._origins, axis=0, mode="clip")
        cells[self._gaps] = filler
        return cells.reshape(len(self.dates), -1)

    def check_repeats(self, what: Hashable, unless_same: Floats | None = None) -> None:
        """Refuse a second row for a date and an asset, unless it has the same of these values."""
        if np.count_nonzero(~self._gaps) == len(self._rows):
            return
        last = self._origins[self._rows, self._columns]
        clashes = last != np.arange(len(last))
        if unless_same is not None:
            same = np.isclose(unless_same, unless_same[last], rtol=0, atol=0, equal_nan=True)
            clashes = ~same.all(axis=1)
        if not clashes.any():
            return
        row, table = int(clashes.argmax()), self._table
        asset, date = self.assets[self._columns[row]], show_date(self.dates[self._rows[row]])
        twice, advice = f"{asset} has a second {what} for {date}, after that", "Keep one."
        if not asset:
            twice = f"{date} appears twice, with other values"
            advice = "Remove the wrong duplicate, or add a column ticker if the assets differ."
        raise InputError(f"{table.place(last[row])}: {twice} on {table.row_name(row)}. {advice}")

    def words(self, column: Hashable) -> list[tuple[str, str]]:
        """Each asset with each text that it has in a column, the one used last at the end."""
        coded = pd.Categorical(self._table.frame[column])
        words, in_time = [*map(str, coded.categories)], self.spread(coded.codes[:, None], -1).T
        pairs = zip(self.assets, (pd.unique(codes[::-1])[::-1] for codes in in_time), strict=True)
        return [(asset, words[code]) for asset, codes in pairs for code in codes if code >= 0]


def _number_dates(dates: pd.DatetimeIndex) -> tuple[Integers, pd.DatetimeIndex]:
    """As `dates.factorize(sort=True)`, which is slow where each asset goes through them all."""
    found, codes = spellings_of(pa.array(dates))
    ranks, in_order = pd.DatetimeIndex(found.to_pandas()).factorize(sort=True)
    return ranks[codes], pd.DatetimeIndex(in_order, name=dates.name)


def _number_assets(table: Table, names: Hashable, rows: Integers) -> tuple[Integers, list[str]]:
    """The asset of each row. "abc" and "ABC" are one asset, unless they share a date."""
    codes, found = table.frame[names].factorize()
    if (codes < 0).any():
        raise InputError(f"{table.place(int(codes.argmin()), names)}: the asset has no name.")
    spellings = pd.Series(found).astype(str).str.removesuffix(".0").str.removeprefix("'")
    groups, keys = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".").factorize()
    if len(keys) == len(spellings) or pd.Index(rows * len(keys) + groups[codes]).has_duplicates:
        return codes, spellings.tolist()
    commonest = pd.Series(np.bincount(codes)).groupby(groups).idxmax()
    return groups[codes], spellings[commonest].tolist()


def asset_column(table: Table) -> Hashable | None:
    """The column that names the asset of each row, if the table is long."""
    words = {plain(label): label for label in table.text_columns}
    named = next((words[name] for name in ASSET_NAMES if name in words), None)
    # A remark beside a wide table is text too, but there each date has a single row.
    dates = table.dates
    if named is not None or dates is None or not repeat_often(dates):
        return named
    filled = [label for label in table.text_columns if table.frame[label].notna().all()]
    # A text that is another in every row numbers the rows, unless they all have one date.
    filled = [k for k in filled if dates.nunique() == 1 or not table.frame[k].is_unique]
    numbered = table.first_of(ASSET_NAMES + _VAGUE_NAMES)
    if numbered is not None or not filled:
        return numbered
    return max(filled, key=lambda label: table.frame[label].nunique())


def repeat_often(dates: "pd.Index[Any] | pd.Series[Any]") -> bool:
    """Whether there are more repeats than a slip would make, as with a row for each asset."""
    return not dates.is_unique and 1.2 * dates.nunique() <= len(dates.dropna())


def _value_column(table: Table, wanted: Sequence[str], names: Hashable) -> Hashable:
    found = table.first_of(wanted)
    numeric = [label for label in table.numeric_columns if label != names]
    if found is None and len(numeric) != 1:
        raise InputError(
            f"{table.source}: cannot tell which column holds the values, of "
            f"{show_some(table.frame.columns)}. Name it {' or '.join(wanted[:3]) or 'value'}."
        )
    return numeric[0] if found is None else found
