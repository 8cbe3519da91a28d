"""Programs that track a portfolio."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend
from sansregret.accounts.schema import TRADES, of_kind


def wealthfolio(section: Section) -> pd.DataFrame:
    """A trade goes by its quantity and price, and a split's ratio can stand in either column."""
    rows = draft_rows(section)
    amend(rows, of_kind(rows, *TRADES) & (rows["price"] > 0), gross=np.nan)
    amend(rows, of_kind(rows, "split_ratio") & (rows["gross"] > 0), shares=rows["gross"])
    return rows
