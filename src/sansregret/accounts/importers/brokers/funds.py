"""The holdings that funds publish."""

import pandas as pd

from sansregret.accounts.importers.positions import draft_positions
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend


def ishares(section: Section) -> pd.DataFrame:
    """Its futures only stand in for the fund's cash, and are worth nothing themselves."""
    rows = draft_positions(section)
    amend(rows, rows["value"] == 0, shares=0.0, weight=0.0, asset_class="")
    return rows
