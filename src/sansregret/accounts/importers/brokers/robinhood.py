"""Robinhood."""

import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, each, reworded
from sansregret.accounts.schema import of_kind


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    surrendered = each(section.text_under("Quantity"), lambda cell: cell.endswith("S"))
    amend(rows, surrendered, shares=-rows["shares"])
    # An option's row has the stock's ticker, and names the contract in its description.
    contracts = reworded(rows["detail"], lambda text: text.removeprefix("Option Expiration for "))
    amend(rows, of_kind(rows, "option") & (contracts != ""), symbol=contracts)
    return rows
