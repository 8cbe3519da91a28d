"""From a grid to a table: which column holds the dates, which numbers, which words."""

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.tables.cells import (
    CODE_NAMES,
    SERIAL_DAY,
    Look,
    is_text,
    look_of,
    matches,
    matches_few,
    spellings_of,
    tidy,
    trimmed,
)
from sansregret.tables.dates import find_date_column, is_time_of_day, read_dates
from sansregret.tables.grid import Grid
from sansregret.tables.heading import Label, levels_of
from sansregret.tables.names import plain
from sansregret.tables.numerals import Reading, find_decimal, read_numbers
from sansregret.tables.table import Table

TEXT_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)
_NAMES = Reading(None, (0, "this column holds names, not numbers."))


def understand(
    grid: Grid,
    date_format: str | None,
    decimal: str | None,
    text: Collection[str] = (),
    *,
    categorical: bool = False,
) -> Table:
    """Type the columns of a grid. Those whose headings are in `text` stay as they are written.

    `categorical` text is quicker to group by, and less convenient to change.
    """
    stated = {plain(heading) for heading in text}
    labels, columns = _labelled(grid)
    if not columns or not len(columns[0]):
        raise InputError(f"{grid.source} is empty.")
    notes = grid.notes
    if grid.labels is None:
        notes += (f"{grid.source}: found no heading, so the columns are numbered.",)
    table = Table(pd.DataFrame(index=range(len(columns[0]))), grid.source, grid.lines, notes)
    corner = grid.labels is not None and not labels[0]
    if corner and _are_serial_days(columns[0]):
        labels[0] = "date"
    index = _take_index(table, labels, columns, date_format, stated)
    if corner and labels[:1] == [""] and _steps(columns[0]) is not None:
        del labels[0]
        numbers = np.asarray(read_numbers(columns.pop(0), ".").values, np.int64)
        index = index if isinstance(index, pd.DatetimeIndex) else pd.Index(numbers)
    labels = [label or f"column {position + 1}" for position, label in enumerate(labels)]
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"{grid.source} has {count} columns named {label}. Rename them.")

    names = stated.union(CODE_NAMES)
    others = {
        label: cells
        for label, cells in zip(labels, columns, strict=True)
        if plain(label) not in names and not _are_codes(label, cells)
    }
    decimal = decimal or grid.decimal or find_decimal(list(others.values()))
    readings: dict[Hashable, Reading] = {
        label: read_numbers(others[label], decimal) if label in others else _NAMES
        for label in labels
    }
    return replace(
        table,
        frame=_frame(readings, columns, index, categorical),
        aside=grid.aside,
        percent=frozenset(label for label, reading in readings.items() if reading.percent),
        faults={label: reading.fault for label, reading in readings.items() if reading.fault},
    )


def _labelled(grid: Grid) -> tuple[list[Label], list[pa.Array]]:
    """Each column with its label, less those that have neither a label nor a cell."""
    given, labels, width = grid.labels or [], grid.padded_labels, len(grid.columns)
    kept = [k for k, cells in enumerate(grid.columns) if labels[k] or not _is_blank(cells)]
    if given and grid.lines is not None and (any(given[width:]) or max(kept) >= len(given)):
        raise InputError(
            f"{grid.source}, line {grid.lines[0]}: the row has {width} cells under a heading of "
            f"{len(given)}. Look for a lost or extra separator, such as a comma in a number."
        )
    return [labels[k] for k in kept], [grid.columns[k] for k in kept]


def _take_index(
    table: Table,
    labels: list[Label],
    columns: list[pa.Array],
    date_format: str | None,
    text: set[str],
) -> pd.Index:
    """Remove the dates from the columns, with the time of day if that stands beside them."""
    names = [levels_of(label)[0] for label in labels]
    free = [k for k, name in enumerate(names) if plain(name) not in text]
    found = find_date_column([names[k] for k in free], [columns[k] for k in free], date_format)
    if found is None:
        if len(names) > 2 and all(look_of(name) is Look.DATE for name in names[1:4]):
            raise InputError(f"{table.source} has its dates across the top. Transpose it.")
        return table.frame.index
    position = free[found]
    name, cells = names[position], columns.pop(position)
    del labels[position]
    if position < len(columns) and is_time_of_day(columns[position]):
        del labels[position]
        cells = pc.binary_join_element_wise(tidy(cells), tidy(columns.pop(position)), " ")
    dates = read_dates(cells, date_format, lambda row: table.place(row, name or None))
    return dates.rename(name or "date")


def _frame(
    readings: dict[Hashable, Reading], columns: list[pa.Array], index: pd.Index, categorical: bool
) -> pd.DataFrame:
    numbers = [reading.values for reading in readings.values() if reading.values is not None]
    # One block for all the numbers, which is far quicker than column by column.
    block = np.array(numbers, dtype=np.float64).reshape(len(numbers), len(index))
    frame = pd.DataFrame(block.T, index=index, copy=False)
    for position, reading in enumerate(readings.values()):
        if reading.values is None:
            frame.insert(position, f"text {position}", _words(columns[position], categorical))
    return frame.set_axis(pd.Index(list(readings)), axis="columns")


def _words(cells: pa.Array, categorical: bool) -> Any:
    """Trimmed, and missing where nothing is left."""
    spellings, codes = spellings_of(cells)
    words = pd.array(trimmed(spellings.cast(pa.string())), dtype=TEXT_DTYPE)
    if not categorical:
        return words.take(codes)
    coded = pd.Categorical(words)
    return pd.Categorical.from_codes(coded.codes[codes], dtype=coded.dtype, validate=False)


def _are_codes(label: Label, cells: pa.Array) -> bool:
    """Whether a column `code` holds names such as 000001, and not the prices of the ticker CODE."""
    is_named = plain(label) == "code" and is_text(cells)
    return is_named and bool(matches_few(cells, r"^\d{4,}$").all())


def _is_blank(cells: pa.Array) -> bool:
    return bool((tidy(cells) if is_text(cells) else cells).null_count == len(cells))


def _steps(cells: pa.Array) -> Floats | None:
    """The steps of whole numbers that run one way, like the row numbers that pandas and R write."""
    values = read_numbers(cells, ".").values
    if values is None or not np.isfinite(values).all() or (values % 1).any():
        return None
    steps = np.diff(values)
    return steps if (steps >= 0).all() or (steps <= 0).all() else None


def _are_serial_days(cells: pa.Array) -> bool:
    """A spreadsheet's day numbers skip weekends or months, which row numbers do not."""
    steps = _steps(cells) if matches(cells[:1].cast(pa.string()), SERIAL_DAY).all() else None
    return steps is not None and bool((steps != 1).any())
