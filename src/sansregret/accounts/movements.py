"""The kinds of transaction, and the further rows that one can bring."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.words import by_word
from sansregret.arrays import Mask

KINDS = (
    *("buy", "sell", "dividend", "interest", "fee", "tax", "deposit", "withdrawal", "transfer"),
    *("split", "merger", "exchange", "sweep", "ignore"),
)
TRADES = ("buy", "sell")


def of_kind(rows: pd.DataFrame, *kinds: str) -> Mask:
    found: Mask = by_word(rows["kind"], kinds.__contains__, bool)
    return found


def cash_rows(rows: pd.DataFrame, kind: str, amounts: Any, currencies: Any) -> pd.DataFrame:
    """Further rows, dated and placed like these, that move only cash."""
    return rows.assign(
        kind=kind, shares=0.0, price=np.nan, fee=0.0, tax=0.0, amount=amounts, currency=currencies
    )
