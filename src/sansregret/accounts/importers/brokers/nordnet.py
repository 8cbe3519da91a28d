"""Nordnet."""

import re

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, each, repeated
from sansregret.accounts.schema import TRADES, of_kind

_TRADE_DAY = "Affärsdag|Handelsdag|Kauppapäivä"
_COST = "Inköpsvärde|Kjøpsverdi|Indkøbsværdi|Hankinta-arvo"
_RESULT = "Resultat|Tulos"
_LEAVING = re.compile(r"\b(UTTA[GK]|UT|OVERF|OTTO)\b")
_CASH_SIDE = re.compile(r"(LIKVID|KÄT\.?)$")


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    trades = of_kind(rows, *TRADES)
    # A dividend's trade day is that of its record, weeks before its cash.
    if found := section.headed(_TRADE_DAY):
        days = section.with_roles(date=found[0]).only(trades).days()
        rows.loc[trades, "date"] = days
    # A price is in the currency that stands after a purchase's cost, or after a sale's result.
    rows["price_currency"] = repeated("", len(rows))
    for kind, heading in (("buy", _COST), ("sell", _RESULT)):
        for position in section.headed(heading)[:1]:
            currencies = section.currencies_at(position, "price")
            amend(rows, of_kind(rows, kind), price_currency=currencies)
    # A redemption has a row for its shares and one for its cash, and each mentions the other's.
    of_cash = each(rows["word"], _CASH_SIDE.search) | of_kind(rows, "dividend", "tax", "fee")
    amend(rows, of_cash, shares=0.0)
    moved = (rows["shares"] != 0) & ~trades
    # Quantities have no sign, but shares that came in would be in the balance.
    unheld = of_kind(rows, "") & (rows["amount"] == 0) & (rows["share_balance"] < rows["shares"])
    leaving = moved & (each(rows["word"], _LEAVING.search) | unheld)
    amend(rows, leaving, shares=-rows["shares"].abs())
    amend(rows, leaving | (moved & of_kind(rows, "merger")), amount=0.0)
    amend(rows, ~trades, share_balance=np.nan)
    return rows
