"""E*TRADE."""

import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows, name_options
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend
from sansregret.accounts.schema import of_kind


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    # A dividend's reinvestment is a second row of the same action.
    amend(rows, of_kind(rows, "dividend") & (rows["shares"] > 0) & (rows["amount"] < 0), kind="buy")
    name_options(rows, rows["name"], r"^(PUT|CALL) +\S+ +\d\d/\d\d/\d\d +[\d.]+")
    return rows
