"""Tables with several columns of dates: each asset's own, or the year, the month and the day."""

import re
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile
from string import digits

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sansregret.errors import InputError
from sansregret.market.readers import fields
from sansregret.tables import Table, holds_dates, levels_of, plain
from sansregret.tables.cells import NUMBER, cells_of, matches, tidy
from sansregret.tables.dates import find_date_column
from sansregret.tables.long import repeat_often
from sansregret.tables.names import CODE_NAMES, DATE_NAMES

_BLOOMBERG_TICKER = r"(?i)\S.* (equity|index|comdty|curncy|govt|corp)"


def with_parts_joined(table: Table) -> Table:
    """With one column of dates in place of Year, Month and perhaps Day, if those date the rows."""
    frame, names = table.frame, dict(enumerate(map(plain, table.frame.columns)))
    headed = ([k for k in names if names[k] == part] for part in ("year", "month", "day"))
    parts = [k for (k,) in takewhile(lambda positions: len(positions) == 1, headed)]
    if len(parts) < 2 or find_date_column(frame, names, None) not in (None, parts[0]):
        return table
    dates = pc.binary_join_element_wise(*(tidy(cells_of(frame.iloc[:, k])) for k in parts), "-")
    dates = pc.replace_substring_regex(dates, r"[.,]0\b", "")  # as in 2020.0
    frame = frame.drop(columns=frame.columns[parts])
    frame.insert(0, "date", dates.to_pandas().array, allow_duplicates=True)
    return replace(table, frame=frame)


def date_blocks(table: Table, column: str | None) -> list[Table]:
    """A table for each column of dates that has prices of its own, or else the table as it is.

    Where only some of them have the `column` that the user named, the others are left out.
    """
    frame, names = table.frame, [levels_of(label)[-1] for label in table.frame.columns]
    stems = [plain(name).rstrip(digits) for name in names]  # pandas writes Date, Date.1
    if not set(stems).isdisjoint(CODE_NAMES):
        return [table]
    dated = []
    for k, dtype in enumerate(frame.dtypes):
        headed = stems[k] in DATE_NAMES or bool(re.search(r"(?i)(\b|_)date(\b|_)", names[k]))
        if (headed or dtype.kind != "f") and holds_dates(frame.iloc[:, k], headed=headed):
            dated.append(k)
    if len(dated) > 1:  # Those that repeat are years or months, or the dates of a long table.
        dated = [k for k in dated if not repeat_often(tidy(cells_of(frame.iloc[:, k])).to_pandas())]
    if len(dated) < 2:
        return [table]
    prices_come_first = dated[0] > 0 and dated[-1] == len(names) - 1
    cuts = [k + 1 for k in dated[:-1]] if prices_come_first else dated[1:]
    spans = [range(*ends) for ends in pairwise([0, *cuts, len(names)])]
    priced = [fields.first_field(names[span.start : span.stop], fields.PRICES) for span in spans]
    only_first_priced = priced[0] and not all(priced)
    paid = fields.first_field(names[cuts[0] :], (*fields.DIVIDENDS, *fields.SPLITS))
    if only_first_priced and paid:
        raise InputError(
            f"{table.source}: {paid} follows a second column of dates. Put each one on the "
            "row of its ex-date, and remove that column of dates."
        )
    blocks = list(filter(None, map(partial(_cut, table), dated, spans)))
    # Under a heading of their own, later dates may be a field, such as when a bar closed.
    may_be_a_field = len({stems[k] for k in dated}) > 1 and (only_first_priced or len(blocks) < 2)
    if may_be_a_field and not tidy(cells_of(frame.iloc[:, dated[0]])).null_count:
        return [table]
    return [each for each in blocks if column and each.first_of([column])] or blocks or [table]


def block_names(table: Table, count: int, name: str) -> list[str]:
    """For blocks whose headings name no asset. Bloomberg puts a ticker above or beside each."""
    if count == 1:
        return [name]
    for row in *table.aside, list(map(str, table.frame.iloc[0])):
        tickers = [cell for cell in row if re.fullmatch(_BLOOMBERG_TICKER, cell)]
        if len(tickers) == count:
            return tickers
    return [f"{name} {k + 1}" for k in range(count)]


def _cut(table: Table, dates: int, span: range) -> Table | None:
    """These columns, dates first, without empty rows. None if they hold no numbers."""
    positions = [dates, *(k for k in span if k != dates)]
    frame = table.frame.iloc[:, positions]
    columns = [tidy(cells_of(values)) for _, values in frame.items()]
    numeric = [k for k in range(1, len(columns)) if matches(columns[k], f"{NUMBER}[^:]*$").any()]
    if not numeric:
        return None
    labels = ["date", *frame.columns[1:]]
    for k in numeric:
        labels[k] = labels[k] or ("value" if len(numeric) == 1 else f"column {positions[k] + 1}")
    rows = np.any([cells.is_valid() for cells in columns], axis=0)
    frame.columns = pd.Index(labels, tupleize_cols=False)
    lines = None if table.lines is None else table.lines[rows]
    return replace(table, frame=frame[rows], lines=lines)
