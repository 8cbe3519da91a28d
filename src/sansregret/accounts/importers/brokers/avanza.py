"""Avanza."""

import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend
from sansregret.accounts.schema import of_kind


def transactions(section: Section) -> pd.DataFrame:
    """Splits, mergers and rights are all "Övrigt", which means other."""
    rows = draft_rows(section)
    free = ~(rows["amount"].abs() > 0)
    other = (rows["word"] == "Övrigt") & (rows["shares"] != 0) & (rows["isin"] != "")
    amend(rows, other & free, kind="reorganisation")
    # A dividend in shares is a spin-off.
    amend(rows, of_kind(rows, "dividend") & free & (rows["shares"] != 0), kind="reorganisation")
    amend(rows, of_kind(rows, "dividend", "tax", "fee"), shares=0.0)
    return rows
