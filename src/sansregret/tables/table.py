"""`Table`: a frame that remembers where its cells came from."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.tables.cells import COMPACT_DAY, DATE
from sansregret.tables.heading import levels_of
from sansregret.tables.names import Names, plain
from sansregret.tables.numerals import refusal

_SAMPLE_ROWS = 20


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of float64 or of text, in the order of the file, indexed by date if it has dates.

    Without dates, the index is the file's row numbers, or else counts from 0.

    Take values with `numbers`, which refuses typos. In `frame` they are NaN, like missing cells.
    """

    frame: pd.DataFrame
    source: str
    """The file, or whatever else names the table in a message."""
    lines: Integers | None = None
    """The line in the file of each row, or after a pivot of each cell."""
    notes: tuple[str, ...] = ()
    percent: frozenset[Hashable] = frozenset()
    """The columns written with a % sign. Their values are as written: 5% is 5."""
    faults: Mapping[Hashable, tuple[int, str]] = field(default_factory=dict)
    """For each column that cannot be used as numbers, the first row at fault and the cause."""
    value_column: str | None = None
    """After a pivot, the column that the values came from."""
    aside: tuple[list[str], ...] = ()
    """The file's rows with no values, which were taken for titles, headings or remarks."""

    @property
    def dates(self) -> pd.DatetimeIndex | None:
        index = self.frame.index
        return index if isinstance(index, pd.DatetimeIndex) else None

    @cached_property
    def numeric_columns(self) -> list[Hashable]:
        """The columns of numbers, with or without typos."""
        return [label for label, is_number in self._is_numeric.items() if is_number]

    @cached_property
    def text_columns(self) -> list[Hashable]:
        return [label for label, is_number in self._is_numeric.items() if not is_number]

    def column(self, name: str) -> Hashable:
        """The column that a user means by `name`, in any letter case."""
        labels: list[Hashable] = list(self.frame.columns)
        return labels[Names([str(label) for label in labels], "column", self.source).find(name)]

    def first_of(self, names: Iterable[str]) -> Hashable | None:
        """The first of these columns that exists, whatever its case, spaces and punctuation."""
        labels: dict[str, Hashable] = {plain(label): label for label in reversed(self._positions)}
        return next((labels[plain(name)] for name in names if plain(name) in labels), None)

    def numbers(self, columns: Iterable[Hashable] | None = None, *, copy: bool = True) -> Floats:
        """These columns (by default all numeric ones): finite, or NaN if missing.

        Without `copy` it can be the table's own array, which a change then changes.
        """
        labels = self.numeric_columns if columns is None else list(columns)
        positions = [self._position(label) for label in labels]
        for label in self.frame.columns[positions] if self.faults else ():
            if label in self.faults:
                row, cause = self.faults[label]
                raise refusal(self.place(row, label), row, cause)
        whole = positions == list(range(self.frame.shape[1]))
        chosen = self.frame if whole else self.frame.iloc[:, positions]
        values = np.array(np.asarray(chosen), np.float64, order="C", copy=copy or None)
        values.flags.writeable = True
        if np.isinf(values).any():
            row, column = np.argwhere(np.isinf(values))[0]
            raise InputError(
                f"{self.place(row, labels[column])}: the value is infinite. "
                "Correct it, or leave the cell empty."
            )
        return values

    def place(self, row: int, column: Hashable | None = None) -> str:
        """Where a row (counted from 0) or a cell is, as in "prices.csv, line 8, column B"."""
        where = f"{self.source}, {self.row_name(row, column)}"
        if column is None:
            return where
        if self.value_column is not None:
            return f"{where}, {self.value_column} of {column}"
        return f"{where}, column {' '.join(levels_of(column)).removeprefix('column ')}"

    def row_name(self, row: int, column: Hashable | None = None) -> str:
        """A row by its line in the file, or failing that by its label."""
        if self.lines is None:
            return f"row {show_date(self.frame.index[row])}"
        if self.lines.ndim == 2 and column is not None:
            line = self.lines[row, self._position(column)]
            return f"line {line}" if line else show_date(self.frame.index[row])
        return f"line {self.lines[row].max()}"

    def _position(self, label: Hashable) -> int:
        return self._positions[label if label in self._positions else self.column(str(label))]

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.frame.columns.tolist())}

    @cached_property
    def _is_numeric(self) -> dict[Hashable, bool]:
        types = zip(self.frame.columns.tolist(), self.frame.dtypes.tolist(), strict=True)
        return {label: dtype == np.float64 for label, dtype in types}


def holds_dates(cells: "pd.Series[Any]") -> bool:
    """Whether a column holds dates beside the table's own, going by its first cells."""
    texts = cells.dropna().head(_SAMPLE_ROWS).convert_dtypes().astype(str)
    dated = [re.match(f"{DATE}|{COMPACT_DAY}", text) is not None for text in texts]
    return 2 * sum(dated) > len(dated)
