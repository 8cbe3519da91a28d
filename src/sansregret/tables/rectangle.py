"""`Rectangle`: every cell of a file by column, before any heading is looked for."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from sansregret.arrays import Integers
from sansregret.tables.sizes import check_shape

Row: TypeAlias = list[str]


class Rectangle(NamedTuple):
    """Null where a cell is empty or a row is short. No row is left out."""

    source: str
    columns: list[pa.Array]
    lines: Integers
    """The line on which each row starts."""
    widths: Integers
    """The number of cells that each row has in the file."""
    decimal: str | None = None
    """The usual decimal mark in a file of this kind, if it has one."""

    def rows(self, positions: Sequence[int] | Integers | None = None) -> list[Row]:
        """Those of these rows that exist, by default all, with "" for an empty cell."""
        count = len(self.lines)
        rows = np.arange(count) if positions is None else np.asarray(positions, np.int64)
        if not (rows < count).any():
            return []
        taken = (cells.take(rows[rows < count]).cast(pa.string()) for cells in self.columns)
        by_row = zip(*(cells.to_pylist() for cells in taken), strict=True)
        return [[(cell or "").strip() for cell in row] for row in by_row]


def rectangle_of(rows: Sequence[Sequence[str]], source: str, first_line: int = 1) -> Rectangle:
    """From rows of any lengths, each on a line of its own."""
    widths = np.array([len(row) for row in rows], np.int64)
    check_shape(source, len(rows), int(widths.max(initial=0)))
    columns = [
        pa.array([cell or None for cell in cells], pa.string()) for cells in zip_longest(*rows)
    ]
    return Rectangle(source, columns, np.arange(len(rows)) + first_line, widths)
