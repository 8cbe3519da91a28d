"""Tables in which each asset has its own column of dates, as Bloomberg's add-in writes them."""

import re
from dataclasses import replace
from functools import partial
from itertools import pairwise
from string import digits

import numpy as np
import pandas as pd

from sansregret.errors import InputError
from sansregret.market.readers import fields
from sansregret.tables import Table, holds_dates, levels_of, plain
from sansregret.tables.cells import cells_of, matches, tidy
from sansregret.tables.long import repeat_often
from sansregret.tables.names import CODE_NAMES, DATE_NAMES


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
    if priced[0] and not all(priced):
        if paid := fields.first_field(names[cuts[0] :], (*fields.DIVIDENDS, *fields.SPLITS)):
            raise InputError(
                f"{table.source}: {paid} follows a second column of dates. Put each one on the "
                "row of its ex-date, and remove that column of dates."
            )
        # Under a heading of their own, later dates are a field, such as when a bar closed.
        if len({stems[k] for k in dated}) > 1:
            return [table]
    blocks = list(filter(None, map(partial(_cut, table), dated, spans)))
    named = [each for each in blocks if column and plain(column) in map(plain, each.frame)]
    return [table] if len(blocks) < 2 else named or blocks


def _cut(table: Table, dates: int, span: range) -> Table | None:
    """These columns, dates first, without empty rows. None if they hold no numbers."""
    frame = table.frame.iloc[:, [dates, *(k for k in span if k != dates)]]
    columns = [tidy(cells_of(values)) for _, values in frame.items()]
    if not any(matches(cells, r"^\W*\d[^:]*$").any() for cells in columns[1:]):
        return None
    rows = np.any([cells.is_valid() for cells in columns], axis=0)
    frame.columns = pd.Index(["date", *frame.columns[1:]], tupleize_cols=False)
    lines = None if table.lines is None else table.lines[rows]
    return replace(table, frame=frame[rows], lines=lines)
