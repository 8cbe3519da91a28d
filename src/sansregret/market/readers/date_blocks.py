"""Tables in which each asset has its own column of dates, as Bloomberg's add-in writes them."""

import re
from dataclasses import replace
from itertools import pairwise
from string import digits

import numpy as np
import pyarrow as pa

from sansregret.errors import InputError
from sansregret.market.readers import fields
from sansregret.tables import plain
from sansregret.tables.cells import (
    CODE_NAMES,
    COMPACT_DAY,
    DATE,
    DATE_NAMES,
    matches,
    spelled_out,
    tidy,
)
from sansregret.tables.dates import find_date_column
from sansregret.tables.grid import Grid
from sansregret.tables.heading import levels_of

_SAMPLE_ROWS = 5


def date_blocks(grid: Grid, column: str | None) -> list[Grid]:
    """A table for each column of dates that has prices of its own, or else the table as it is.

    Where only some of them have the `column` that the user named, the others are left out.
    """
    names = [levels_of(label)[-1] for label in grid.padded_labels]
    dated = [k for k, name in enumerate(names) if _holds_dates(name, grid.columns[k])]
    if len(dated) < 2 or any(plain(name) in CODE_NAMES for name in names):
        return [grid]
    first_dates = tidy(grid.columns[dated[0]]).drop_null()
    if 1.2 * len(first_dates.unique()) < len(first_dates):  # a row for each date and asset
        return [grid]
    prices_come_first = dated[0] > 0 and dated[-1] == len(names) - 1
    cuts = [k + 1 for k in dated[:-1]] if prices_come_first else dated[1:]
    spans = list(pairwise([0, *cuts, len(names)]))
    priced = [fields.first_field(names[start:end], fields.PRICES) for start, end in spans]
    if priced[0] and not all(priced):
        _refuse_payments_on_other_dates(grid, names[cuts[0] :])
        # Under a heading of their own, later dates are a field, such as when a bar closed.
        if len({_stem(names[k]) for k in dated}) > 1:
            return [grid]
    blocks = [_block(grid, span, k) for span, k in zip(spans, dated, strict=True)]
    blocks = [block for block in blocks if _has_numbers(block)]
    if len(blocks) < 2:
        return [grid]
    named = [each for each in blocks if column and plain(column) in map(plain, each.labels or [])]
    return named or blocks


def _stem(name: str) -> str:
    """pandas numbers a heading that repeats: Date, Date.1."""
    return plain(name).rstrip(digits)


def _holds_dates(name: str, cells: pa.Array) -> bool:
    if pa.types.is_temporal(cells.type):
        return True
    if _stem(name) in DATE_NAMES or re.search(r"(?i)(\b|_)date(\b|_)", name):
        return find_date_column(["date"], [cells.drop_null()], None) == 0
    if pa.types.is_floating(cells.type):
        return False
    first = [str(cell).strip() for cell in cells.drop_null()[:_SAMPLE_ROWS].to_pylist()]
    is_compact = len(first) > 1 and all(re.match(COMPACT_DAY, cell) for cell in first)
    return is_compact or any(re.match(DATE, cell) for cell in first[:1])


def _block(grid: Grid, span: tuple[int, int], dates: int) -> Grid:
    """These columns, dates first, without the empty rows under a short history."""
    order = [dates, *(k for k in range(*span) if k != dates)]
    columns = [spelled_out(grid.columns[k]) for k in order]
    rows = np.flatnonzero(np.any([tidy(cells).is_valid() for cells in columns], axis=0))
    given = grid.padded_labels
    return replace(
        grid,
        labels=["date", *(given[k] for k in order[1:])],
        columns=[cells.take(rows) for cells in columns],
        lines=None if grid.lines is None else grid.lines[rows],
    )


def _has_numbers(block: Grid) -> bool:
    texts = (cells.cast(pa.string()) for cells in block.columns[1:])
    return any(matches(cells, r"^\W*\d[^:]*$").any() for cells in texts)


def _refuse_payments_on_other_dates(grid: Grid, later: list[str]) -> None:
    if paid := fields.first_field(later, (*fields.DIVIDENDS, *fields.SPLITS)):
        raise InputError(
            f"{grid.source}: {paid} follows a second column of dates. Put each one on the row of "
            "its ex-date, and remove that column of dates."
        )
