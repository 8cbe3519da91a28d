"""eToro."""

import re

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend
from sansregret.accounts.schema import of_kind


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    details = section.text_under("Details")
    # A fee for converting a deposit is taken before the money arrives, and changes no balance.
    outside = of_kind(rows, "fee") & (section.numbers_under("Realized Equity Change") == 0)
    amend(rows, outside, kind="ignore")

    def ratio(text: str) -> float:
        found = re.search(r"(\d+):([1-9]\d*)", text)
        return int(found[1]) / int(found[2]) if found else 0.0

    amend(rows, of_kind(rows, "split_ratio"), shares=details.astype(str).map(ratio).astype(float))
    # The balance leaves out the cash that is set aside to copy a trader.
    if of_kind(rows, "sweep").any():
        rows["cash_balance"] = np.nan
    return rows
