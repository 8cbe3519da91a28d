"""Swissquote."""

import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend
from sansregret.accounts.schema import of_kind


def transactions(section: Section) -> pd.DataFrame:
    """The costs of a dividend are the tax that was withheld."""
    rows = draft_rows(section)
    amend(rows, of_kind(rows, "dividend"), tax=rows["fee"], fee=0.0, shares=0.0)
    return rows
