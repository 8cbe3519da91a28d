"""The first table under a heading: which of the rows there are data, and which are not."""

import re
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa

from sansregret.arrays import Integers
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.tables.cells import (
    DATE,
    NOT_AVAILABLE,
    NUMBER,
    TEXT_DTYPE,
    TOTAL,
    Look,
    is_blank,
    look_of,
    matches_few,
)
from sansregret.tables.names import Label
from sansregret.tables.rectangle import Rectangle, Row
from sansregret.tables.table import Table

_VALUE = rf"{NUMBER}|{DATE}|^(?i:-?inf|infinity)$"
_DATED = rf"{DATE}|^\d{{6,}}$"
_ROWS_THAT_SET_THE_WIDTH = 20
_MOST_HEADINGS = 3


def first_table(cells: Rectangle, labels: list[Label], above: list[Row]) -> Table:
    """The cells as they are written, without empty rows, remarks, totals and later tables."""
    source, heading = cells.source, above[-1] if labels else []
    remarks = _rows_without_values(cells, heading)
    data = np.delete(np.arange(len(cells.lines)), list(remarks))
    if not len(data):
        raise InputError(f"{source} has no rows of numbers.")
    ends = [*_later_tables(remarks, data, heading), data[-1] + 1]
    width = _common_width(cells, data[data < ends[0]], labels)
    _check_titles(cells, [*above, *(remarks[k] for k in range(data[0]))], data[0], width)
    # Words that fill a row amid the data are no remark. They stay, to be refused.
    for k in [k for k in remarks if data[0] < k < data[-1] and cells.widths[k] == width]:
        if _is_full(remarks[k][:width]) and remarks[k][:width] != labels:
            del remarks[k]
    kept = np.delete(np.arange(ends[0]), [k for k in remarks if k < ends[0]])

    notes = list(cells.notes)
    if len(ends) > 1:
        notes.append(f"{source}: took the first of {len(ends)} stacked tables.")
    elif texts := [cells.lines[k] for k in remarks if k > data[0] and _count_words(remarks[k])]:
        notes.append(f"{source}: left out the text on line {show_some(texts)}.")
    cells = cells._replace(columns=cells.columns[:width])
    if len(kept) > 1 and _ends_in_totals(cells, kept):
        notes.append(f"{source}: left out the totals on line {cells.lines[kept[-1]]}.")
        kept = kept[:-1]
    table = pa.table(cells.columns, [str(position) for position in range(width)])
    table = table.take(kept) if len(kept) < len(table) else table
    frame = table.to_pandas(types_mapper={pa.string(): TEXT_DTYPE}.get)
    frame.columns = pd.Index([*labels, *[""] * width][:width], tupleize_cols=False)
    return Table(
        frame,
        source,
        cells.lines[kept],
        tuple(notes),
        aside=(*above, *remarks.values()),
        decimal=cells.decimal,
        level_names=tuple(row[0] for row in above[-2:]),
    )


def _rows_without_values(cells: Rectangle, heading: Row) -> dict[int, Row]:
    """By position, the rows that hold neither a date nor a number, or that repeat the heading."""
    # Prose that holds the separator falls into pieces, some of which begin with a digit.
    odd = cells.widths != np.bincount(cells.widths, minlength=2)[1:].argmax() + 1
    # In a clean table the first column clears every row, and no other is looked at.
    suspects = np.flatnonzero(~odd & ~matches_few(cells.columns[0], _VALUE))
    # A heading of Tokyo's or Hong Kong's tickers holds numbers, so those clear no row.
    numbered = any(map(str.isdecimal, heading))
    for column in cells.columns[1:]:
        if numbered or not len(suspects):
            break
        suspects = suspects[~matches_few(column.take(suspects), _VALUE)]
    suspects = np.union1d(suspects, np.flatnonzero(odd))
    rows = zip(suspects.tolist(), cells.rows(suspects), strict=True)
    may_be_gaps = ~odd & (len(suspects) > 0 and not matches_few(cells.columns[0], DATE).any())
    return {
        k: row for k, row in rows if _repeats(row, heading) or not _is_data(row, may_be_gaps[k])
    }


def _is_data(row: Row, may_be_a_gap: bool) -> bool:
    """Without dates, a whole row of NA is a period. Beside other words, NA is a name."""
    looks = set(map(look_of, row))
    if looks == {Look.EMPTY} and may_be_a_gap:
        return any(cell.lower() in NOT_AVAILABLE for cell in row)
    return bool(looks & {Look.DATE, Look.NUMBER}) and not row[0].startswith("#")


def _later_tables(remarks: dict[int, Row], data: Integers, heading: Row) -> list[int]:
    """The rows at which the data breaks off, to go on under a title or another heading.

    The same heading alone only marks where two downloads were pasted together.
    """
    starts = []
    for before in np.flatnonzero(np.diff(data) > 2):
        gap = [remarks[k] for k in range(data[before] + 1, data[before + 1])]
        pasted = all(_repeats(row, heading) or not any(row) for row in gap)
        headed = any(
            _count_words(row) + (not row[0]) > 1 and not row[0].startswith("#") for row in gap[1:]
        )
        if headed and not pasted:
            starts.append(int(data[before]) + 1)
    return starts


def _common_width(cells: Rectangle, rows: Integers, labels: list[Label]) -> int:
    """The number of cells that all these rows must have. Only empty ones may lack a heading."""
    widths = cells.widths[rows]
    width = int(mode(widths[:_ROWS_THAT_SET_THE_WIDTH]))
    misfit = rows[np.argmax(widths != width)]
    beyond = cells.columns[len(labels) : width] if labels else []
    if cells.widths[misfit] != width:
        others = f"where others have {width}"
    elif any(labels[width:]) or not all(is_blank(column.take(rows)) for column in beyond):
        others = f"under a heading of {len(labels)}"
    else:
        return width
    raise InputError(
        f"{cells.source}, line {cells.lines[misfit]}: the row has {cells.widths[misfit]} cells "
        f"{others}. Look for a lost or extra separator or quotation mark, or a comma in a number."
    )


def _check_titles(cells: Rectangle, titles: list[Row], first: int, width: int) -> None:
    """In a table of names, the rows above the first that has a digit would pass for headings."""
    full = sum(len(row) == width and all(row) for row in titles)
    if full > _MOST_HEADINGS and not any(re.match(_DATED, cell) for cell in cells.rows([first])[0]):
        raise InputError(
            f"{cells.source} has {full} rows without a date or a number above line "
            f"{cells.lines[first]}. If they are data, add a column of dates or numbers. If they "
            "are headings, keep one."
        )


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


def _repeats(row: Row, heading: Row) -> bool:
    return bool(heading) and row[: len(heading)] == heading


def _is_full(row: Row) -> bool:
    return 2 * _count_words(row) >= len(row) and not row[0].startswith("#")


def _count_words(row: Row) -> int:
    return sum(look_of(cell) is not Look.EMPTY for cell in row)
