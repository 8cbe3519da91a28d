"""XTB."""

import re

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, each, repeated, reworded
from sansregret.accounts.schema import of_kind

# For XTB's suffix of a symbol, the usual one, and the currency of its prices where that is sure.
_MARKETS = {
    "US": ("", "USD"),
    "UK": (".L", ""),
    "DE": (".DE", "EUR"),
    "FR": (".PA", "EUR"),
    "NL": (".AS", "EUR"),
    "ES": (".MC", "EUR"),
    "IT": (".MI", "EUR"),
    "PL": (".WA", "PLN"),
}
_COMMENTS = {
    "buy": r"^OPEN BUY .*@",
    "sell": r"^CLOSE BUY .*@",
    "option": r"^Profit of position",
    "tax": r" WHT \d|^Free-funds Interest Tax",
    "interest": r"^Free-funds Interest",
    "dividend": r"/ SHR$",
}


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    _read_comments(rows, section)
    _add_profits_to_sales(rows)
    rows["price_currency"] = reworded(rows["symbol"], lambda symbol: _listing(symbol)[1])
    amend(rows, rows["price_currency"] == "", price=np.nan)
    rows["symbol"] = reworded(rows["symbol"], lambda symbol: _listing(symbol)[0])
    if not section.layout.currency:
        rows["currency"] = repeated(_currency(section), len(rows))
    return rows


def _currency(section: Section) -> str:
    """Older exports have it above the table, and newer ones at the start of the file's name."""
    for labels, values in zip(section.titles, section.titles[1:], strict=False):
        if "Currency" in labels:
            return values[labels.index("Currency")]
    named = re.match(r"(EUR|USD|GBP|PLN|CZK|HUF|RON)_", section.source)
    return named[1] if named else ""


def _read_comments(rows: pd.DataFrame, section: Section) -> None:
    """They are in English, whatever the language of the actions."""
    comments = section.text_at(section.find("shares")[0])
    # A tax on a trade can repeat its comment, but is a far smaller sum in any currency.
    pays_for_shares = ~(rows["amount"].abs() < 0.1 * rows["shares"] * rows["price"])
    for kind, pattern in _COMMENTS.items():
        fits = each(comments, re.compile(pattern).search) & pays_for_shares
        amend(rows, of_kind(rows, "") & fits, kind=kind)


def _listing(symbol: str) -> tuple[str, str]:
    ticker, _, market = symbol.rpartition(".")
    if market not in _MARKETS:
        return symbol, ""
    suffix, currency = _MARKETS[market]
    return ticker + suffix, currency


def _add_profits_to_sales(rows: pd.DataFrame) -> None:
    """Older exports give a sale at its cost, and its profit or loss in a row of its own."""
    keys = [rows["date"], rows["symbol"]]
    sold = (-rows["shares"].abs()).where(of_kind(rows, "sell"), 0.0) * rows["price"].fillna(1.0)
    all_sold = sold.groupby(keys, observed=True).transform("sum")
    profits = of_kind(rows, "option") & (all_sold != 0)
    profit = rows["amount"].where(profits, 0.0).groupby(keys, observed=True).transform("sum")
    amend(rows, of_kind(rows, "sell"), amount=rows["amount"] + profit * sold / all_sold)
    amend(rows, profits, kind="ignore")
