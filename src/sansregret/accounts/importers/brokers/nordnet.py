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
    leaving = each(rows["word"], lambda word: re.search(r"(UTTA[GK]|OVERF\.) +VP", word))
    amend(rows, leaving, shares=-rows["shares"].abs())
    # A redemption has a row for its shares and one for its cash, and each mentions the other's.
    amend(rows, leaving, amount=0.0)
    of_cash = each(rows["word"], lambda word: word.endswith("LIKVID"))
    amend(rows, of_cash | of_kind(rows, "dividend", "tax", "fee"), shares=0.0)
    amend(rows, ~trades, share_balance=np.nan)
    return rows
