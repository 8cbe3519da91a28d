"""From cells as they are written to a table: which column holds dates, numbers or words."""

import re
from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.arrays import Integers
from sansregret.errors import InputError
from sansregret.tables.cells import (
    SERIAL_DAY,
    TEXT_DTYPE,
    Look,
    cells_of,
    is_blank,
    look_of,
    matches_few,
    spellings_of,
    tidy,
    trimmed,
)
from sansregret.tables.dates import find_date_column, is_time_of_day, read_dates
from sansregret.tables.names import CODE_NAMES, levels_of, plain
from sansregret.tables.numerals import Reading, find_decimal, read_numbers
from sansregret.tables.table import Table

_NAMES = Reading(None, (0, "this column holds names, not numbers."))


def understand(
    table: Table,
    date_format: str | None,
    decimal: str | None,
    text: Collection[str] = (),
    *,
    categorical: bool = False,
) -> Table:
    """Type the columns of a table. Those whose headings are in `text` stay as they are written.

    `categorical` text is quicker to group by, and less convenient to change.
    """
    stated, notes = set(map(plain, text)), table.notes
    if not any(table.frame.columns):
        notes += (f"{table.source}: found no heading, so the columns are numbered.",)
    frame, labels = _take_index(table, date_format, stated)
    labels = [label or f"column {position + 1}" for position, label in enumerate(labels)]
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"{table.source} has {count} columns named {label}. Rename them.")

    names = stated.union(CODE_NAMES)
    untyped = {
        k: cells_of(frame[k])
        for k, dtype in enumerate(frame.dtypes)
        if dtype != np.float64 or plain(labels[k]) in names
    }
    for k, cells in untyped.items():
        # A column `code` may hold names such as 000001, or the prices of the ticker CODE.
        if plain(labels[k]) == "code" and matches_few(cells, r"^\d{4,}$").all():
            names.add("code")
    numbers = {k: cells for k, cells in untyped.items() if plain(labels[k]) not in names}
    decimal = decimal or table.decimal or find_decimal(list(numbers.values()))
    readings = {k: read_numbers(numbers[k], decimal) if k in numbers else _NAMES for k in untyped}
    if readings:
        typed = {
            k: _words(untyped[k], categorical) if reading.values is None else reading.values
            for k, reading in readings.items()
        }
        parts = frame.drop(columns=list(typed)), pd.DataFrame(typed, frame.index)
        frame = pd.concat(parts, axis="columns", sort=False).sort_index(axis="columns")
    frame.columns = pd.Index(labels)
    return replace(
        table,
        frame=frame,
        notes=notes,
        percent=frozenset(labels[k] for k, reading in readings.items() if reading.percent),
        faults={labels[k]: reading.fault for k, reading in readings.items() if reading.fault},
    )


def _take_index(
    table: Table, date_format: str | None, text: set[str]
) -> tuple[pd.DataFrame, list[Hashable]]:
    """Index the rows by their dates or numbers. The other columns, numbered, and their labels."""
    labels: list[Hashable] = list(table.frame.columns)
    frame = table.frame.set_axis(range(len(labels)), axis="columns")
    used = (k for k, label in enumerate(labels) if label or not is_blank(cells_of(frame[k])))
    names = {k: levels_of(labels[k])[0] for k in used}  # of the columns that are left, by position
    if not names:
        raise InputError(f"{table.source} is empty.")
    first = min(names)
    counts = _whole_numbers(frame[first]) if any(labels) and not names[first] else None
    # A spreadsheet's day numbers skip weekends or months, which row numbers do not.
    if counts is not None and re.match(SERIAL_DAY, str(counts[0])) and (np.diff(counts) != 1).any():
        names[first] = "date"

    free = {k: name for k, name in names.items() if plain(name) not in text}
    if (found := find_date_column(frame, free, date_format)) is not None:
        name, cells = names.pop(found), cells_of(frame[found])
        if found + 1 in names and is_time_of_day(frame[found + 1]):
            cells = pc.binary_join_element_wise(tidy(cells), tidy(cells_of(frame[found + 1])), " ")
            del names[found + 1]
        dates = read_dates(cells, date_format, lambda row: table.place(row, name or None))
        frame.index = dates.rename(name or "date")
    elif len(names) > 2 and all(look_of(name) is Look.DATE for name in [*names.values()][1:4]):
        raise InputError(f"{table.source} has its dates across the top. Transpose it.")
    elif counts is not None:
        frame.index = pd.Index(counts)
    left = [k for k in names if counts is None or k != first]
    return frame[left].set_axis(range(len(left)), axis="columns"), [labels[k] for k in left]


def _words(cells: pa.Array, categorical: bool) -> Any:
    """Trimmed, and missing where nothing is left."""
    spellings, codes = spellings_of(cells)
    words = pd.array(trimmed(spellings.cast(pa.string())), dtype=TEXT_DTYPE)
    return (pd.Categorical(words) if categorical else words).take(codes)


def _whole_numbers(column: "pd.Series[Any]") -> Integers | None:
    """Its values if they are whole and run one way, like the row numbers of pandas and R."""
    if column.dtype.kind == "M":
        return None
    values = read_numbers(cells_of(column), ".").values
    if values is None or not np.isfinite(values).all() or (values % 1).any():
        return None
    steps = np.diff(values)
    return values.astype(np.int64) if (steps >= 0).all() or (steps <= 0).all() else None
