"""Schwab."""

import re

import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, each, reworded
from sansregret.accounts.schema import of_kind

_TD_AMERITRADE = re.compile(r"TDA TRAN - .*\(([A-Z.]{1,6})\).*")


def transactions(section: Section) -> pd.DataFrame:
    """The history that came from TD Ameritrade has its tickers in the descriptions."""
    rows = draft_rows(section)
    came_over = each(rows["name"], _TD_AMERITRADE.fullmatch)
    if came_over.any():
        tickers = reworded(rows["name"], lambda text: _TD_AMERITRADE.sub(r"\1", text))
        unnamed = each(rows["symbol"], lambda symbol: not symbol or symbol[0].isdigit())
        amend(rows, came_over & unnamed & ~of_kind(rows, "option"), symbol=tickers)
        amend(rows, came_over, name="")
    return rows
