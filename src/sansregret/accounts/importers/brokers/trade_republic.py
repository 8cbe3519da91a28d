"""Trade Republic: its own export, and that of the downloader pytr."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, filled
from sansregret.accounts.schema import of_kind, stack


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    # Fees and tax are signed like the amount, which is before them, and refunds are common.
    for role in ("fee", "tax"):
        rows[role] = -np.nan_to_num(section.numbers(role))
    # A row of cash only mentions the shares that it is about.
    amend(
        rows,
        (rows["detail"] == "CASH") & (rows["kind"] != ""),
        shares=0.0,
        gross=rows["gross"].fillna(0.0),
    )
    # What is paid ahead for a private fund stays cash, until a later row buys the shares.
    prepaid = of_kind(rows, "fee") & (rows["word"] == "PRIVATE_MARKET_BUY")
    delivered = of_kind(rows, "buy") & rows["symbol"].isin(rows["symbol"][prepaid])
    amend(rows, prepaid, gross=0.0)
    amend(rows, delivered & (rows["gross"] == 0), gross=np.nan)
    # A warrant that is delivered or reorganised needs prices, as a stock does.
    exercised = rows["word"] == "WARRANT_EXERCISE"
    moved = rows["symbol"][(rows["shares"] != 0) & (rows["detail"] != "TRADING") & ~exercised]
    amend(rows, rows["symbol"].isin(moved), asset_class="")
    amend(rows, exercised, price=np.nan)  # its cash has a row of its own
    return rows


def pytr(section: Section) -> pd.DataFrame:
    """One row of a swap has both the old shares and the new."""
    rows = draft_rows(section)
    swaps = of_kind(rows, "reorganisation")
    new_isins = section.text_under("ISIN2")
    new_shares = np.nan_to_num(
        section.numbers_under("Stück2|Shares2|Aantal2|Parts2|Cantidad2|Azioni2")
    )
    new = rows.assign(isin=filled(new_isins, rows["isin"]), shares=new_shares, amount=0.0)
    amend(rows, swaps, shares=-rows["shares"].abs())
    return stack([rows, new[swaps & (new_shares != 0)]])
