"""Hargreaves Lansdown."""

import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section


def transactions(section: Section) -> pd.DataFrame:
    """Prices are in pence, though a fund's are quoted in pounds."""
    rows = draft_rows(section)
    return rows.assign(price=rows["price"] / 100, price_currency=rows["currency"])
