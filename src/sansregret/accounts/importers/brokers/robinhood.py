"""Robinhood."""

import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows, name_options
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, each


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    surrendered = each(section.text_under("Quantity"), lambda cell: cell.endswith("S"))
    amend(rows, surrendered, shares=-rows["shares"])
    name_options(rows, rows["detail"], r"\S+ \d+/\d+/\d+ (Call|Put) \$[\d,.]+")
    return rows
