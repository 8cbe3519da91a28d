"""`Rectangle`: every cell of a file by column, before any heading is looked for."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from sansregret.arrays import Integers
from sansregret.tables.cells import trimmed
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
    notes: tuple[str, ...] = ()

    def rows(self, positions: Sequence[int] | Integers | None = None) -> list[Row]:
        """Those of these rows that exist, by default all, with "" for an empty cell."""
        count = len(self.lines)
        rows = np.arange(count) if positions is None else np.asarray(positions, np.int64)
        if not (rows < count).any():
            return []
        taken = (cells.take(rows[rows < count]).cast(pa.string()) for cells in self.columns)
        by_row = zip(*(cells.to_pylist() for cells in taken), strict=True)
        return [[(cell or "").strip() for cell in row] for row in by_row]


def rectangle_of(rows: Iterable[Sequence[str]], source: str, first_line: int = 1) -> Rectangle:
    """From rows of any lengths, each on a line of its own. The cells are trimmed."""
    rest, pieces, lengths = iter(rows), [], [np.empty(0, np.int64)]
    # A few rows at a time, since Python's strings take several times the memory of Arrow's.
    while batch := pa.array(list(islice(rest, 200)), pa.list_(pa.string())):
        pieces.append(trimmed(batch.values))
        lengths.append(batch.value_lengths().to_numpy())
    cells, widths = pa.chunked_array(pieces, pa.string()).combine_chunks(), np.concatenate(lengths)
    del pieces
    starts, width = widths.cumsum() - widths, int(widths.max(initial=1))
    check_shape(source, len(widths), width)
    columns = [cells.take(pa.array(starts + k, mask=widths <= k)) for k in range(width)]
    return Rectangle(source, columns, np.arange(len(widths)) + first_line, widths)
