"""Every cell of a file, by column, for a reader that finds its own headings."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.arrays import Integers
from sansregret.tables import text as delimited
from sansregret.tables.heading import Row
from sansregret.tables.reading import (
    PARQUET,
    WORKBOOKS,
    explaining_errors,
    is_parquet_folder,
    read_rows,
)
from sansregret.tables.sizes import check_shape


class Rectangle(NamedTuple):
    """Trimmed text, null where a cell is empty or a row is short. No row is left out."""

    columns: list[pa.Array]
    lines: Integers
    """The line on which each row starts."""
    decimal: str | None = None
    """The usual decimal mark in a file of this kind, if it has one."""

    def rows(self, positions: Sequence[int] | Integers) -> list[Row]:
        """Those of these rows that exist, with "" for an empty cell."""
        rows = np.asarray(positions, np.int64)
        cells = (column.take(rows[rows < len(self.lines)]).fill_null("") for column in self.columns)
        return [list(row) for row in zip(*(each.to_pylist() for each in cells), strict=True)]


def read_rectangle(path: Path, sheet: str | int | None = None) -> Rectangle:
    if path.suffix.lower() in (*WORKBOOKS, *PARQUET) or is_parquet_folder(path):
        rows, lines = read_rows(path, sheet)
        return Rectangle(as_columns(rows, str(path)), np.asarray(lines))
    with explaining_errors(path) as file:
        text = delimited.read_utf8(file)
        top = delimited.top_lines(text)
        separator = delimited.find_separator(top, str(file))
        # Arrow takes a quotation mark after a space for text.
        if re.search(f'(?m)(^|[{separator}]) +"', "".join(top)):
            rows, lines = delimited.split_text(file)
            found = Rectangle(as_columns(rows, str(file)), np.asarray(lines))
        else:
            widths = Counter(map(len, delimited.split_lines(top, separator)[0]))
            found = _split_quickly(text, separator, widths.most_common(1)[0][0], str(file))
    return found._replace(decimal="." if separator == "," else None)


def as_columns(rows: Sequence[Sequence[str]], source: str) -> list[pa.Array]:
    check_shape(source, len(rows), max(map(len, rows), default=0))
    return [_tidy(pa.array(cells, pa.string())) for cells in zip_longest(*rows)]


def _split_quickly(text: pa.Buffer, separator: str, width: int, source: str) -> Rectangle:
    """Arrow splits the rows of the usual width, and the others are put back among them."""
    n_lines = delimited.count_lines(text)
    check_shape(source, n_lines, width)
    quoted = delimited.holds(text, '"')
    columns, ragged = delimited.split_body(text, separator, width, {}, 0, source, quoted)
    n_rows = len(columns[0]) + len(ragged)
    lines = np.arange(1, n_rows + 1)
    if ragged:
        others = as_columns(list(ragged.values()), source)
        check_shape(source, n_rows, len(others))
        order = np.append(np.delete(lines, np.array(list(ragged)) - 1), list(ragged)).argsort(
            kind="stable"
        )
        usual, odd = pa.nulls(len(columns[0]), pa.string()), pa.nulls(len(ragged), pa.string())
        columns = [
            pa.concat_arrays([usual if a is None else a, odd if b is None else b]).take(order)
            for a, b in zip_longest(columns, others)
        ]
    if n_lines + (text[-1] != ord("\n")) > n_rows:  # some cells span lines
        breaks = sum(pc.count_substring(cells, "\n").fill_null(0).to_numpy() for cells in columns)
        lines[1:] += np.cumsum(breaks)[:-1]
    return Rectangle([_tidy(cells) for cells in columns], lines)


def _tidy(cells: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(cells)
    empty = pc.equal(pc.binary_length(trimmed), 0)
    return pc.if_else(empty, None, trimmed) if pc.any(empty).as_py() else trimmed
