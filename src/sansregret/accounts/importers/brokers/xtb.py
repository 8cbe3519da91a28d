"""XTB."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, repeated, reworded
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


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    _add_profits_to_sales(rows)
    rows["price_currency"] = reworded(rows["symbol"], lambda symbol: _listing(symbol)[1])
    amend(rows, rows["price_currency"] == "", price=np.nan)
    rows["symbol"] = reworded(rows["symbol"], lambda symbol: _listing(symbol)[0])
    for labels, values in zip(section.titles, section.titles[1:], strict=False):
        if "Currency" in labels and not section.layout.currency:
            rows["currency"] = repeated(values[labels.index("Currency")], len(rows))
    return rows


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
