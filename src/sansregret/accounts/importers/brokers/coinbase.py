"""Coinbase."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, within
from sansregret.accounts.schema import TRADES, of_kind, stack

# As in "Converted 0.5 BTC to 9 ETH", or "Bought 9 ETH for 0.5 BTC on ETH-BTC".
_OTHER_SIDE = r"^(?:Converted .* to|Bought .* for|Sold .* for) "
_FIAT = ("USD", "EUR", "GBP", "CAD", "AUD", "SGD")


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    for key in ("shares", "amount", "fee"):  # newer exports sign them all by the trade's side
        rows[key] = rows[key].abs()
    amend(rows, rows["symbol"].isin(_FIAT), kind="ignore")
    amend(rows, ~of_kind(rows, *TRADES), fee=0.0)
    # A trade of one coin for another names the second in its notes.
    notes = section.text_under("Notes")
    coins = within(notes, _OTHER_SIDE + r"[\d.,]+ (\w+)")
    counts = within(notes, _OTHER_SIDE + r"([\d.,]+) \w").str.replace(",", "")
    shares = pd.to_numeric(counts, errors="coerce")
    other = rows.assign(symbol=coins, shares=shares, price=rows["amount"] / shares, fee=0.0)
    other["kind"] = np.where(of_kind(rows, "buy"), "sell", "buy")
    return stack([rows, other[of_kind(rows, *TRADES) & ~coins.isin(["", *_FIAT])]])
