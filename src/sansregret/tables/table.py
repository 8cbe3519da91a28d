"""`Table`: a frame that remembers where its cells came from."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.tables.names import Names, levels_of, plain


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of float64 or of text, in the order of the file, indexed by date if it has dates.

    Without dates, the index is the file's row numbers, or else counts from 0.

    Take values with `numbers`, which refuses typos. In `frame` they are NaN, like missing cells.

    Until `understand` has seen it, the cells are as written, and labels can be "" or repeat.
    """

    frame: pd.DataFrame
    source: str
    """The file, or whatever else names the table in a message."""
    lines: Integers | None = None
    """The line in the file of each row. After a pivot, it is the last line of its date."""
    notes: tuple[str, ...] = ()
    percent: frozenset[Hashable] = frozenset()
    """The columns written with a % sign. Their values are as written: 5% is 5."""
    faults: Mapping[Hashable, tuple[int, str]] = field(default_factory=dict)
    """For each column that cannot be used as numbers, the first row at fault and the cause."""
    value_column: str | None = None
    """After a pivot, the column that the values came from."""
    aside: tuple[list[str], ...] = ()
    """The file's rows with no values, which were taken for titles, headings or remarks."""
    decimal: str | None = None
    """The decimal mark, if the format of the file settles it."""
    level_names: tuple[str, ...] = ()
    """What the heading rows call themselves, as yfinance's do: Price and Ticker."""

    @property
    def dates(self) -> pd.DatetimeIndex | None:
        index = self.frame.index
        return index if isinstance(index, pd.DatetimeIndex) else None

    @cached_property
    def numeric_columns(self) -> list[Hashable]:
        """The columns of numbers, with or without typos."""
        return [label for label, dtype in self.frame.dtypes.items() if dtype.kind == "f"]

    @cached_property
    def text_columns(self) -> list[Hashable]:
        return [label for label, dtype in self.frame.dtypes.items() if dtype.kind != "f"]

    def column(self, name: Hashable) -> Hashable:
        """The column that a user means by `name`, in any letter case."""
        if name in self.frame.columns:
            return name
        labels: list[Hashable] = list(self.frame.columns)
        return labels[Names(list(map(str, labels)), "column", self.source).find(str(name))]

    def first_of(self, names: Iterable[str]) -> Hashable | None:
        """The first of these columns that exists, whatever its case, spaces and punctuation."""
        labels: dict[str, Hashable] = {plain(label): label for label in self.frame.columns[::-1]}
        return next((labels[plain(name)] for name in names if plain(name) in labels), None)

    def numbers(self, columns: Iterable[Hashable] | None = None) -> Floats:
        """A copy of these columns (by default all numeric ones): finite, or NaN if missing."""
        labels = self.numeric_columns if columns is None else list(map(self.column, columns))
        for label in labels:
            if label in self.faults:
                row, cause = self.faults[label]
                raise InputError(f"{self.place(row, label)}: {cause}")
        values = self.frame[labels].to_numpy(np.float64).copy(order="C")
        if np.isinf(values).any():
            row, column = np.argwhere(np.isinf(values))[0]
            raise InputError(
                f"{self.place(row, labels[column])}: the value is infinite. "
                "Correct it, or leave the cell empty."
            )
        return values

    def place(self, row: int, column: Hashable | None = None) -> str:
        """Where a row (counted from 0) or a cell is, as in "prices.csv, line 8, column B"."""
        where = f"{self.source}, {self.row_name(row)}"
        if column is None:
            return where
        return f"{where}, column {' '.join(levels_of(column)).removeprefix('column ')}"

    def row_name(self, row: int) -> str:
        """A row by its line in the file, or failing that by its label."""
        if self.lines is None:
            return f"row {show_date(self.frame.index[row])}"
        return f"line {self.lines[row]}"
