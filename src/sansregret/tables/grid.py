"""The cells under a heading, and which of their rows are not data."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sansregret.arrays import Integers
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.tables.cells import (
    DATE,
    NOT_AVAILABLE,
    NUMBER,
    TOTAL,
    Look,
    look_of,
    matches_few,
    spelled_out,
)
from sansregret.tables.heading import Label
from sansregret.tables.rectangle import Rectangle, Row

_VALUE = rf"{NUMBER}|{DATE}|^(?i:-?inf|infinity)$"
_ROWS_THAT_SET_THE_WIDTH = 20
_MOST_HEADINGS = 3


@dataclass(frozen=True)
class Grid:
    """Columns not yet understood: text from a file, or typed from a frame."""

    source: str
    labels: list[Label] | None
    columns: list[pa.Array]
    lines: Integers | None = None
    decimal: str | None = None
    """The decimal mark, if the format of the file settles it."""
    notes: tuple[str, ...] = ()
    aside: tuple[Row, ...] = ()
    """The rows with no values, which were taken for titles, headings or remarks."""
    level_names: tuple[str, ...] = ()
    """What the heading rows call themselves, as yfinance's do: Price and Ticker."""

    @property
    def padded_labels(self) -> list[Label]:
        """One for each column, "" where it has none."""
        return [*(self.labels or []), *[""] * len(self.columns)][: len(self.columns)]


def first_table(cells: Rectangle, labels: list[Label] | None, above: list[Row]) -> Grid:
    """The first table in the rows under a heading, without empty rows, remarks and totals."""
    source, lines = cells.source, cells.lines
    heading = above[-1] if labels else []
    remarks = _rows_without_values(cells, heading) if len(lines) else {}
    data = np.delete(np.arange(len(lines)), list(remarks))
    if not len(data):
        raise InputError(f"{source} has no rows of numbers.")
    later_tables = _later_tables(remarks, data, heading)
    end = later_tables[0] if later_tables else data[-1] + 1
    width = _common_width(cells, data[data < end])
    _check_titles(cells, [*above, *(remarks[k] for k in range(data[0]))], data[0], width)
    skipped = [
        k
        for k, row in remarks.items()
        if not (data[0] < k < data[-1] and cells.widths[k] == width and _fills(row[:width], labels))
    ]
    kept = np.delete(np.arange(len(lines)), skipped)
    kept = kept[kept < end]

    notes = []
    if later_tables:
        notes.append(f"{source}: took the first of {len(later_tables) + 1} stacked tables.")
    elif texts := [lines[k] for k in skipped if k > data[0] and _count_words(remarks[k])]:
        notes.append(f"{source}: left out the text on line {show_some(texts)}.")
    columns = cells.columns[:width]
    if len(kept) > 1 and _ends_in_totals(cells._replace(columns=columns), kept):
        notes.append(f"{source}: left out the totals on line {lines[kept[-1]]}.")
        kept = kept[:-1]
    if len(kept) < len(lines):
        columns = [spelled_out(column).take(kept) for column in columns]
    return Grid(
        source,
        labels,
        columns,
        lines[kept],
        cells.decimal,
        tuple(notes),
        aside=(*above, *(remarks[k][: cells.widths[k]] for k in skipped)),
        level_names=tuple(row[0] for row in above[-2:]),
    )


def _check_titles(cells: Rectangle, titles: list[Row], first: int, width: int) -> None:
    """In a table of names, the rows above the first that has a digit would pass for headings."""
    full = sum(len(row) == _count_words(row) == width for row in titles)
    if full <= _MOST_HEADINGS:
        return
    looks = set(map(look_of, cells.rows([first])[0]))
    if Look.WORD in looks and Look.DATE not in looks:
        raise InputError(
            f"{cells.source} has {full} rows without a date or a number above line "
            f"{cells.lines[first]}. If they are data, add a column of dates or numbers. If they "
            "are headings, keep one."
        )


def _common_width(cells: Rectangle, rows: Integers) -> int:
    """The number of cells that all these rows must have."""
    widths = cells.widths[rows]
    width: int = Counter(widths[:_ROWS_THAT_SET_THE_WIDTH].tolist()).most_common(1)[0][0]
    if (widths != width).any():
        misfit = rows[np.argmax(widths != width)]
        raise InputError(
            f"{cells.source}, line {cells.lines[misfit]}: the row has {cells.widths[misfit]} cells "
            f"where others have {width}. Look for a lost or extra separator or quotation mark."
        )
    return width


def _fills(row: Row, labels: list[Label] | None) -> bool:
    """Whether words fill a row. Amid the data it is no remark, and stays to be refused."""
    return 2 * _count_words(row) >= len(row) and not row[0].startswith("#") and row != labels


def _later_tables(remarks: dict[int, Row], data: Integers, heading: Row) -> list[int]:
    """The rows at which the data breaks off, to go on under a title or another heading.

    The same heading alone only marks where two downloads were pasted together.
    """
    starts = []
    for before in np.flatnonzero(np.diff(data) > 2):
        gap = [remarks[k] for k in range(data[before] + 1, data[before + 1])]
        pasted = all(row[: len(heading)] == heading or not any(row) for row in gap)
        headed = any(
            _count_words(row) + (not row[0]) > 1 and not row[0].startswith("#") for row in gap[1:]
        )
        if headed and not (heading and pasted):
            starts.append(int(data[before]) + 1)
    return starts


def _rows_without_values(cells: Rectangle, heading: Row) -> dict[int, Row]:
    """By position, the rows that hold neither a date nor a number, or that repeat the heading."""
    # In a clean table the first column clears every row, and no other is looked at.
    suspects = np.flatnonzero(~matches_few(cells.columns[0], _VALUE))
    repeats = []
    if any(map(str.isdecimal, heading)):  # as tickers are in Tokyo and Hong Kong
        pairs = zip(suspects.tolist(), cells.rows(suspects), strict=True)
        repeats = [k for k, row in pairs if row[: len(heading)] == heading]
    for column in cells.columns[1:]:
        if not len(suspects):
            break
        suspects = suspects[~matches_few(column.take(suspects), _VALUE)]
    suspects = np.append(suspects, np.array(repeats, np.int64))
    # Prose that holds the separator falls into pieces, some of which begin with a digit.
    odd = np.flatnonzero(cells.widths != np.bincount(cells.widths).argmax())
    pairs = zip(suspects.tolist(), cells.rows(suspects), strict=True)
    rows = {k: row for k, row in pairs if not _is_all_missing(row)}
    pairs = zip(odd.tolist(), cells.rows(odd), strict=True)
    return dict(sorted((rows | {k: row for k, row in pairs if not _has_values(row)}).items()))


def _is_all_missing(row: Row) -> bool:
    """A row of NA is data. Beside other words, as in a heading, NA is a name."""
    return not _count_words(row) and any(cell.lower() in NOT_AVAILABLE for cell in row)


def _has_values(row: Row) -> bool:
    looks = {look_of(cell) for cell in row}
    return bool(looks & {Look.DATE, Look.NUMBER}) and not row[0].startswith("#")


def _count_words(row: Row) -> int:
    return sum(look_of(cell) is not Look.EMPTY for cell in row)


def _ends_in_totals(cells: Rectangle, rows: Integers) -> bool:
    edges = cells._replace(columns=[*cells.columns[:2], cells.columns[-1]])
    before, last = edges.rows(rows[-2:])
    if any(look_of(cell) is Look.DATE for cell in last):
        return False
    # Under other names, SUM is a ticker and "mean" is a model.
    return any(
        re.match(TOTAL, cell)
        or (cell.lower() in ("sum", "average", "mean") and look_of(above) is not Look.WORD)
        for above, cell in zip(before, last, strict=True)
    )
