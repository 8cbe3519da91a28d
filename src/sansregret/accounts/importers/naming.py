"""What a row's symbol stands for: cash, an option, or another asset."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sansregret.accounts.importers.sections import Section
from sansregret.accounts.schema import CASH
from sansregret.accounts.words import Words, by_word, either, first_filled, reworded
from sansregret.arrays import Floats, Mask
from sansregret.tables import plain

CUSIP = re.compile(r"\d{3}[0-9A-Z]{5}\d")
# Five letters that end in XX are a money-market fund's ticker.
_CASH_SYMBOL = re.compile(r"[A-Z]{3}XX|\w+\*\*|FCASH|cash( .*)?|pending activity", re.IGNORECASE)
_CASH_NAME = re.compile(
    r"\bcash\b|money (market|fund|mkt)|\bgovt\b.*\b(fund|mm|cash)", re.IGNORECASE
)
_OPTION = re.compile(r".*\d{6} ?[CP]\d+(\.\d+)?|.* \d+/\d+/\d+ .*\d (C|P|Call|Put)", re.IGNORECASE)
_OPTION_CLASSES = ("opt", "fop", "option", "options", "fut", "cfd")


def name_securities(section: Section, symbols: Mapping[str, str]) -> dict[str, Words]:
    """Each row's `asset` (its ticker, or else its ISIN or name), `isin` and `name`.

    `symbols` has the user's own names for some, by the broker's in lower case.
    """
    symbol, isin, name = (section.words(role) for role in ("symbol", "isin", "name"))
    asset = first_filled(symbol, first_filled(isin, name))
    label = asset
    is_cash = by_word(symbol, _CASH_SYMBOL.fullmatch, bool)
    if is_cash.any():
        prices = section.numbers("price")
        is_cash &= ~((prices > 0) & (abs(prices - 1) > 0.05))  # CASH is a stock's ticker too
    unnamed = (symbol == "") & (isin == "")
    is_cash[unnamed] = by_word(name[unnamed].remove_unused_categories(), _CASH_NAME.search, bool)
    asset = either(is_cash, CASH, asset)
    for given in (name, isin, symbol) if symbols else ():
        chosen = reworded(given, lambda word: symbols.get(word.casefold(), ""))
        asset, isin = first_filled(chosen, asset), either(chosen != "", "", isin)
    return {"asset": asset, "label": label, "isin": isin, "name": name}


def are_options(section: Section) -> Mask:
    by_class = by_word(section.words("asset_class"), lambda w: plain(w) in _OPTION_CLASSES, bool)
    options: Mask = by_class | by_word(section.words("symbol"), _OPTION.fullmatch, bool)
    return options


def in_hundreds(assets: "pd.Series[str]", shares: Floats, prices: Floats, values: Floats) -> Floats:
    """Shares, with a bond counted in hundreds of its face value, as its price is."""
    with np.errstate(all="ignore"):
        per_hundred = abs(abs(100 * values / (shares * prices)) - 1) < 0.1
    # Pence are hundredths too, but a stock has a ticker or an ISIN.
    bonds = [name for name in set(assets[per_hundred]) if CUSIP.fullmatch(name) or " " in name]
    return np.where(pd.Index(assets).isin(bonds), shares / 100, shares) if bonds else shares
