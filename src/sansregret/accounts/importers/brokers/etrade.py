"""E*TRADE."""

import re

import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, reworded
from sansregret.accounts.schema import of_kind

_CONTRACT = re.compile(r"(PUT|CALL) +\S+ +\d\d/\d\d/\d\d +[\d.]+")


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    # A dividend's reinvestment is a second row of the same action.
    amend(rows, of_kind(rows, "dividend") & (rows["shares"] > 0) & (rows["amount"] < 0), kind="buy")

    # An option's row has the stock's ticker, and names the contract in its description.
    def contract(description: str) -> str:
        found = _CONTRACT.match(description)
        return " ".join(found[0].split()) if found else ""

    contracts = reworded(rows["name"], contract)
    amend(rows, contracts != "", symbol=contracts, isin="", asset_class="option")
    return rows
