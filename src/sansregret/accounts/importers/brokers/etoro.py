"""eToro."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend
from sansregret.accounts.schema import of_kind


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    # Amounts have no sign, but in any language the balance tells a purchase from a sale.
    steps = rows["cash_balance"].diff()
    traded = of_kind(rows, "") & (rows["shares"] > 0) & (rows["amount"] > 0.01)
    amend(rows, traded & ((steps + rows["amount"]).abs() < 0.011), kind="buy")
    amend(rows, traded & ((steps - rows["amount"]).abs() < 0.011), kind="sell")
    # A fee for converting a deposit is taken before the money arrives, and changes no balance.
    outside = of_kind(rows, "fee") & (section.numbers_under("Realized Equity Change") == 0)
    amend(rows, outside, kind="ignore")
    ratios = section.text_under("Details").str.extract(r"(\d+):([1-9]\d*)").astype(float)
    amend(rows, of_kind(rows, "split_ratio"), shares=(ratios[0] / ratios[1]).fillna(0.0))
    # The balance leaves out the cash that is set aside to copy a trader.
    if of_kind(rows, "sweep").any():
        rows["cash_balance"] = np.nan
    return rows
