"""Currency exchanges, which brokers list in one row and the book keeps as two."""

import re
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.importers.sections import Section
from sansregret.accounts.words import either, reworded, set_cells

_CURRENCY_PAIR = re.compile(r"([A-Z]{3})\.[A-Z]{3}")


def split_exchanges(rows: pd.DataFrame, section: Section) -> list[pd.DataFrame]:
    """Leave one side of each exchange in its row, and return the other. NaN is a side not named."""
    if section.find("received"):
        return _with_both_sums(rows, section)
    return (
        _traded_as_a_pair(rows, section)
        if section.find("fee_currency") or section.find("gross")
        else []
    )


def _with_both_sums(rows: pd.DataFrame, section: Section) -> list[pd.DataFrame]:
    mask = (rows["kind"] == "exchange").to_numpy()
    given, received = (abs(section.numbers(role))[mask] for role in ("exchanged", "received"))
    charged = rows[mask & (rows["fee"] != 0)]
    fees = cash_rows(charged, "fee", -charged["fee"], charged["currency"])
    set_cells(rows, mask, fee=0.0, amount=-given, currency=section.currencies("exchanged")[mask])
    return [fees, cash_rows(rows[mask], "exchange", received, section.currencies("received")[mask])]


def _traded_as_a_pair(rows: pd.DataFrame, section: Section) -> list[pd.DataFrame]:
    """Interactive Brokers lists an exchange as a trade of EUR.USD, which has no ISIN."""
    bought = reworded(
        rows["asset"], lambda name: name[:3] if _CURRENCY_PAIR.fullmatch(name) else ""
    )
    mask = np.asarray(((rows["asset"] == "") | (bought != "")) & (rows["shares"] != 0))
    section.refuse(
        mask & (rows["asset"] == "").all(),
        "no trade names its asset. Add the field Symbol to the export.",
    )
    multiplier = abs(section.numbers("gross") / (rows["shares"] * rows["price"])).to_numpy()
    section.refuse(
        mask & (multiplier > 1.5),
        "the trade is of an option, and options cannot be audited. Remove such rows.",
    )
    amounts = np.where(bought == "", np.nan, rows["shares"])[mask]
    currencies = either(bought == "", rows["currency"], bought)[mask]
    set_cells(rows, mask, kind="exchange", asset="", shares=0.0)
    return [cash_rows(rows[mask], "exchange", amounts, currencies)]


def cash_rows(rows: pd.DataFrame, kind: str, amounts: Any, currencies: Any) -> pd.DataFrame:
    """Further rows, dated and placed like these, that move only cash."""
    return rows.assign(
        kind=kind, shares=0.0, price=np.nan, fee=0.0, tax=0.0, amount=amounts, currency=currencies
    )
