"""Freetrade."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend
from sansregret.accounts.schema import of_kind


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    old, new = (
        section.numbers_under(f"Stock Split Rate of Share Outturn {x}") for x in ("From", "To")
    )
    amend(rows, of_kind(rows, "split_ratio"), shares=np.nan_to_num(new / old))
    return rows
