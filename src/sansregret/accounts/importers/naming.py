"""What a row's names stand for: cash, an option, or another asset."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sansregret.accounts.importers.text import amend, distinct, each, spread
from sansregret.accounts.schema import CASH, MONEY_MARKET
from sansregret.arrays import Floats, Mask
from sansregret.tables import plain

CUSIP = re.compile(r"\d{3}[0-9A-Z]{5}\d")
ISIN = r"[A-Z]{2}[0-9A-Z]{9}\d"
_CASH_SYMBOL = re.compile(
    rf"{MONEY_MARKET.pattern}|\w+\*\*|FCASH|\$?cash([ _-].*)?|pending activity", re.IGNORECASE
)
_CASH_NAME = re.compile(
    r"\bcash\b|money (market|fund|mkt)|\bgovt\b.*\b(fund|mm|cash)|\bother assets\b"
    r"|^(u\.?s\.? dollars?|usd|eur|euros?|gbp)$",
    re.IGNORECASE,
)
_DEAREST_BOND = 200
_EXPIRY = r"\b(\d+[/-]\d+[/-]\d+|\d\d[A-Z]{3}\d\d|[A-Z]{3} \d\d?,? '?(20)?\d\d)\b"
# The exchanges' own code, Merrill's, or else a day of expiry beside the kind of option.
OPTION = re.compile(
    r".*\d{6} ?[CP]\d+(\.\d+)?|\w+#[A-X]\d{4}[A-Z]\d{6}"
    rf"|(?=.*{_EXPIRY}).*(\d [CP]|\b(Call|Put)\b.*)",
    re.IGNORECASE,
)
# As in /ES, ES=F, FESX MAR 22 and ES 03-22, and the codes of the most traded, as in MESH2.
FUTURE = re.compile(
    r"/[A-Z0-9]{2,}|\w+=F"
    r"|[A-Z0-9]+ ((JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC) ?|\d\d-)\d\d"
    r"|(M?(ES|NQ|YM|CL|GC)|M2K|RTY|Z[BCNSW]|6[ABEJ]|WIN|WDO)[FGHJKMNQUVXZ](20)?\d\d?"
)
_DERIVATIVES = re.compile(
    r"optn?|fop|fut|futures?|cfds?|war|warrants|structuredproducts|.*options?|optionsonfutures"
    r"|derivatives?|put|call"
)


def name_assets(rows: pd.DataFrame, symbols: Mapping[str, str]) -> None:
    """Add `asset` and `label`, from `symbol`, `isin` and `name`.

    `symbols` has the user's own names for some, by the broker's in lower case.
    """
    spellings, codes = distinct(rows[["symbol", "isin", "name"]])
    named = [_named(symbol, isin, name, symbols) for symbol, isin, name in spellings]
    for k, column in enumerate(("asset", "label", "isin")):
        rows[column] = spread([names[k] for names in named], codes).array
    # CASH is a stock's ticker too.
    priced = (rows["price"] > 0) & ((rows["price"] - 1).abs() > 0.05) & (rows["symbol"] != "")
    by_choice = each(rows["symbol"], lambda symbol: symbol.casefold() in symbols)
    by_choice |= each(rows["name"], lambda name: name.casefold() in symbols)
    by_ticker = each(rows["symbol"], _CASH_SYMBOL.fullmatch)
    amend(rows, priced & by_ticker & ~by_choice, asset=rows["label"])


def are_options(rows: pd.DataFrame) -> Mask:
    """Options, warrants, futures and contracts for difference."""
    by_class = each(rows["asset_class"], lambda word: _DERIVATIVES.fullmatch(plain(word)))
    options: Mask = by_class | each(rows["symbol"], OPTION.fullmatch)
    return options


def are_futures(rows: pd.DataFrame) -> Mask:
    return each(rows["asset_class"], lambda word: plain(word) in ("future", "futures"))


def are_bonds(rows: pd.DataFrame, values: Floats) -> Mask:
    """Those whose quantity is a face value, and whose price is for each hundred of that."""
    with np.errstate(all="ignore"):
        per_hundred = ((100 * values / (rows["shares"] * rows["price"])).abs() - 1).abs() < 0.1
    # Pence and cents are hundredths too, but a stock has a ticker, an ISIN or a price far from par.
    per_hundred &= rows["price_currency"] != "GBX"
    highest = rows["price"][per_hundred].groupby(rows["label"], observed=True).max()
    names = highest.index[highest < _DEAREST_BOND]
    return rows["label"].isin([x for x in names if CUSIP.fullmatch(x) or " " in x]).to_numpy()


def _named(symbol: str, isin: str, name: str, symbols: Mapping[str, str]) -> tuple[str, str, str]:
    """The asset, its label and its ISIN."""
    label = symbol or isin or name
    for given in (symbol, isin, name):
        if given and (chosen := symbols.get(given.casefold())):
            return chosen, label, ""
    if not isin and re.fullmatch(ISIN, symbol):
        isin = symbol
    is_cash = _CASH_SYMBOL.fullmatch(symbol) if symbol or isin else _CASH_NAME.search(name)
    return CASH if is_cash or (name == "CASH" and CUSIP.fullmatch(label)) else label, label, isin
