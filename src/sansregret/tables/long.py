"""Long tables, with a row for each date and asset, turned into wide ones."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sansregret.arrays import Integers
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.tables.cells import CODE_NAMES, spellings_of
from sansregret.tables.dataframes import as_table
from sansregret.tables.names import plain
from sansregret.tables.sizes import check_count
from sansregret.tables.table import Table

_KINDS_OF_ASSET = ("instrument", "security", "stock", "fund", "pair")
ASSET_NAMES = (*CODE_NAMES, "asset", "tic", "code", *_KINDS_OF_ASSET)
_VAGUE_NAMES = ("name", "id", "gvkey")


def is_long(data: Table | pd.DataFrame) -> bool:
    """Whether a column names the asset of each row."""
    return asset_column(as_table(data)) is not None


def pivot(
    data: Table | pd.DataFrame, values: Sequence[str] = (), *, merge_repeats: bool = False
) -> Table:
    """A row for each date, oldest first, and a column for each asset; NaN where there is no row.

    The cells come from the first of the columns `values` that exists, or else from the only
    numeric column; the result's `value_column` says which. A second row for a date and an
    asset is refused, unless it has the same value and `merge_repeats` is set.

    >>> long = pd.DataFrame({"date": "2024-01-31", "ticker": ["A", "B"], "weight": [0.25, 0.75]})
    >>> pivot(long, ["weight", "shares"]).frame.to_dict("list")
    {'A': [0.25], 'B': [0.75]}
    """
    table = as_table(data)
    long = LongTable(table, asset_column(table))
    return long.spread(_value_column(table, values, long.names), merge_repeats=merge_repeats)


class LongTable:
    """Where each row of a long table belongs in a wide one. `names` is the column of assets."""

    def __init__(self, table: Table, names: Hashable | None) -> None:
        if names is None or table.dates is None:
            raise InputError(
                f"{table.source}: a table with a row for each asset needs a column of dates "
                "and one named ticker."
            )
        self.table, self.names = table, names
        self._rows, self._dates = _number_dates(table.dates)
        self._columns, self.assets = _number_assets(table, names, self._rows)
        shape = len(self._dates), len(self.assets)
        check_count(table.source, assets=shape[1], cells=shape[0] * shape[1])
        # The row of the long table for each cell of the wide one, or -1.
        self.origins = np.full(shape, -1)
        self.origins[self._rows, self._columns] = np.arange(len(self._rows))
        self._gaps = np.flatnonzero(self.origins < 0)
        self._repeats = np.empty(0, np.int64)
        if self.origins.size - len(self._gaps) < len(self._rows):
            self._repeats = np.setdiff1d(np.arange(len(self._rows)), self.origins)
        self._lines = None if table.lines is None else self._widen(table.lines.astype(np.int32), 0)

    def words(self, column: Hashable) -> list[tuple[str, str]]:
        """Each asset with each text that it has in a column, the one used last at the end."""
        coded = pd.Categorical(self.table.frame[column])
        words, in_time = [*map(str, coded.categories)], np.append(coded.codes, -1)[self.origins.T]
        pairs = zip(self.assets, map(_distinct, in_time), strict=True)
        return [(asset, words[code]) for asset, codes in pairs for code in codes if code >= 0]

    def spread(self, column: Hashable, *, merge_repeats: bool) -> Table:
        """One column of numbers as a wide table."""
        table, numbers = self.table, self.table.numbers([column], copy=False)[:, 0]
        repeats = self._repeats
        kept = self.origins[self._rows[repeats], self._columns[repeats]]
        same = np.isclose(numbers[repeats], numbers[kept], rtol=0, atol=0, equal_nan=True)
        clashes = np.flatnonzero(~(same & merge_repeats))
        if len(clashes):
            row, later = repeats[clashes[0]], kept[clashes[0]]
            raise InputError(
                f"{table.place(later)}: {self.assets[self._columns[row]]} has a second "
                f"{column} for {show_date(self._dates[self._rows[row]])}, after that on "
                f"{table.row_name(row)}. Keep one."
            )
        dates = pd.Index(self._dates, name=table.frame.index.name)
        return Table(
            pd.DataFrame(self._widen(numbers, np.nan), dates, self.assets, copy=False),
            table.source,
            lines=self._lines,
            notes=table.notes,
            percent=frozenset(self.assets if column in table.percent else ()),
            value_column=str(column),
        )

    def _widen(self, values: NDArray[Any], filler: float) -> NDArray[Any]:
        cells = values.take(self.origins, mode="clip")
        cells.put(self._gaps, filler)
        return cells


def _distinct(codes: Integers) -> list[int]:
    """Each code once, in the order in which they were last used."""
    last_of_runs = codes[np.append(codes[1:] != codes[:-1], True)]
    return list(dict.fromkeys(last_of_runs[::-1].tolist()))[::-1]


def _number_dates(dates: pd.DatetimeIndex) -> tuple[Integers, pd.DatetimeIndex]:
    """As `dates.factorize(sort=True)`, which is slow where each asset goes through them all."""
    found, codes = spellings_of(pa.array(dates))
    ranks, in_order = pd.DatetimeIndex(found.to_pandas()).factorize(sort=True)
    return ranks[codes], pd.DatetimeIndex(in_order)


def _number_assets(table: Table, names: Hashable, rows: Integers) -> tuple[Integers, list[str]]:
    """The asset of each row. "abc" and "ABC" are one asset, unless they share a date."""
    codes, found = table.frame[names].factorize()
    if (codes < 0).any():
        raise InputError(f"{table.place(int(codes.argmin()), names)}: the asset has no name.")
    spellings = pd.Series(found).astype(str).str.removesuffix(".0")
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
    if named is not None or dates is None or dates.is_unique or 1.2 * dates.nunique() > len(dates):
        return named
    filled = [label for label in table.text_columns if table.frame[label].notna().all()]
    # A text that is another in every row numbers the rows, unless they all have one date.
    filled = [k for k in filled if dates.nunique() == 1 or not table.frame[k].is_unique]
    numbered = table.first_of(ASSET_NAMES + _VAGUE_NAMES)
    if numbered is not None or not filled:
        return numbered
    return max(filled, key=lambda label: table.frame[label].nunique())


def _value_column(table: Table, wanted: Sequence[str], names: Hashable) -> Hashable:
    found = table.first_of(wanted)
    numeric = [label for label in table.numeric_columns if label != names]
    if found is None and len(numeric) != 1:
        raise InputError(
            f"{table.source}: cannot tell which column holds the values, of "
            f"{show_some(table.frame.columns)}. Name it {' or '.join(wanted[:3]) or 'value'}."
        )
    return numeric[0] if found is None else found
