"""The cells under a heading, and which of their rows are not data."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from sansregret.arrays import Integers
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.tables.cells import (
    DATE,
    NOT_AVAILABLE,
    NUMBER,
    Look,
    look_of,
    matches_few,
    spelled_out,
)
from sansregret.tables.heading import Label, Row
from sansregret.tables.names import plain

_VALUE = rf"{NUMBER}|{DATE}|^(?i:-?inf|infinity)$"
_TOTALS = {"total", "totals", "grandtotal", "sum", "average", "mean"}


@dataclass(frozen=True)
class Grid:
    """Columns not yet understood: text from a file, or typed from a frame."""

    source: str
    labels: list[Label] | None
    columns: list[pa.Array]
    lines: Integers | None = None
    ragged: dict[int, Row] = field(default_factory=dict)
    """By line, the rows with another number of cells, which are not in `columns`."""
    decimal: str | None = None
    """The decimal mark, if the format of the file settles it."""
    notes: tuple[str, ...] = ()
    aside: tuple[Row, ...] = ()
    """The rows with no values, which were taken for titles, headings or remarks."""
    level_names: tuple[str, ...] = ()
    """What the heading rows call themselves, as yfinance's do: Price and Ticker."""

    def as_rows(self) -> list[Row]:
        """The heading and the cells as text."""
        heading = [
            label if isinstance(label, str) else " ".join(label) for label in self.labels or []
        ]
        return [heading, *_rows(self.columns, np.arange(len(self.columns[0])))]


def keep_data(grid: Grid, lines: Integers, above: list[Row]) -> Grid:
    """The first table in the grid, without empty rows, remarks, totals and footers."""
    wordy = _rows_without_values(grid.columns)
    grid = replace(
        grid, lines=lines, aside=tuple(above), level_names=tuple(row[0] for row in above[-2:])
    )
    clean = len(lines) and not len(wordy) and not grid.ragged
    if clean and not _is_total(grid.columns, len(lines) - 1):
        return grid
    remarks = dict(zip(lines[wordy].tolist(), _rows(grid.columns, wordy), strict=True))
    misfits = {line: row for line, row in grid.ragged.items() if _has_values(row)}
    remarks |= {line: row for line, row in grid.ragged.items() if line not in misfits}
    data_lines = np.sort(np.append(np.delete(lines, wordy), np.fromiter(misfits, np.int64)))
    if not len(data_lines):
        raise InputError(f"{grid.source} has no rows of numbers.")

    skipped, notes = _skip_remarks(grid, remarks, data_lines)
    starts = _later_tables(remarks, data_lines)
    end = starts[0] if starts else int(data_lines[-1]) + 1
    if starts:
        notes = [f"took the first of {len(starts) + 1} stacked tables"]
    kept = np.flatnonzero((lines < end) & ~np.isin(lines, skipped))
    misfit = min(misfits, default=end)
    if misfit < end:
        raise InputError(
            f"{grid.source}, line {misfit}: the row has {len(misfits[misfit])} cells where others "
            f"have {len(grid.columns)}. Look for a lost or extra separator or quotation mark."
        )
    if _is_total(grid.columns, kept[-1]):
        notes.append(f"left out the totals on line {lines[kept[-1]]}")
        kept = kept[:-1]
    whole = len(kept) == len(lines)
    return replace(
        grid,
        columns=grid.columns
        if whole
        else [spelled_out(cells).take(kept) for cells in grid.columns],
        lines=lines[kept],
        aside=(*above, *(remarks[line] for line in skipped)),
        notes=(*grid.notes, *(f"{grid.source}: {note}." for note in notes)),
    )


def _skip_remarks(
    grid: Grid, remarks: dict[int, Row], data_lines: Integers
) -> tuple[list[int], list[str]]:
    """The lines to leave out. Words that fill a row amid the data stay, to be refused there."""
    skipped, mentioned = [], []
    for line, row in sorted(remarks.items()):
        filled = _count_words(row)
        amid = data_lines[0] < line < data_lines[-1]
        aside = line in grid.ragged or row[0].startswith("#") or row == grid.labels
        if not amid or aside or 2 * filled <= len(row) - 1:
            skipped.append(line)
            if filled and line > data_lines[0]:
                mentioned.append(line)
    return skipped, [f"left out the text on line {show_some(mentioned)}"] if mentioned else []


def _later_tables(remarks: dict[int, Row], data_lines: Integers) -> list[int]:
    """The lines at which the data breaks off, to go on under a title and a new heading."""
    breaks = np.flatnonzero(np.diff(data_lines) > 2)
    return [
        int(data_lines[before]) + 1
        for before in breaks
        if any(
            _count_words(remarks[line]) + (not remarks[line][0]) > 1
            and not remarks[line][0].startswith("#")
            for line in range(data_lines[before] + 2, data_lines[before + 1])
        )
    ]


def _rows_without_values(columns: list[pa.Array]) -> Integers:
    # In a clean table the first column clears every row, and no other is looked at.
    suspects = np.flatnonzero(~matches_few(columns[0], _VALUE))
    for cells in columns[1:]:
        if not len(suspects):
            break
        suspects = suspects[~matches_few(cells.take(suspects), _VALUE)]
    missing = [_is_all_missing(row) for row in _rows(columns, suspects)]
    return np.delete(suspects, np.flatnonzero(missing))


def _is_all_missing(row: Row) -> bool:
    """A row of NA is data. Beside other words, as in a heading, NA is a name."""
    return not _count_words(row) and any(cell.lower() in NOT_AVAILABLE for cell in row)


def _rows(columns: list[pa.Array], positions: Integers) -> list[Row]:
    if not len(positions):
        return []
    picked = [cells.take(positions).cast(pa.string()).to_pylist() for cells in columns]
    return [[(cell or "").strip() for cell in row] for row in zip(*picked, strict=True)]


def _has_values(row: Row) -> bool:
    looks = {look_of(cell) for cell in row}
    return bool(looks & {Look.DATE, Look.NUMBER}) and not row[0].startswith("#")


def _count_words(row: Row) -> int:
    return sum(look_of(cell) is not Look.EMPTY for cell in row)


def _is_total(columns: list[pa.Array], row: int) -> bool:
    edges = _rows([*columns[:2], columns[-1]], np.array([row]))[0]
    dated = any(look_of(cell) is Look.DATE for cell in edges)
    return row > 0 and not dated and any(plain(cell) in _TOTALS for cell in edges)
