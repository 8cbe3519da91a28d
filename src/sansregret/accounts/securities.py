"""What a row's symbol stands for: cash, an option, or an asset of the market."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.sections import Section, without_numbers
from sansregret.accounts.words import Words, by_word, distinct, either, first_filled, reworded
from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.tables import plain

CASH = "cash"
NAMING = ["asset", "isin", "name", "source", "line_word", "line"]
"""The columns by which a row is matched with an asset, or named in a message."""
CUSIP = re.compile(r"\d{3}[0-9A-Z]{5}\d")
# Five letters that end in XX are a money-market fund's ticker.
_CASH_SYMBOL = re.compile(r"[A-Z]{3}XX|\w+\*\*|FCASH|cash( .*)?|pending activity", re.IGNORECASE)
_CASH_NAME = re.compile(
    r"\bcash\b|money (market|fund|mkt)|\bgovt\b.*\b(fund|mm|cash)", re.IGNORECASE
)
_OPTION = re.compile(r".*\d{6} ?[CP]\d+(\.\d+)?|.* \d+/\d+/\d+ .*\d (C|P|Call|Put)", re.IGNORECASE)
_CLASS_MARKS = str.maketrans("./ ", "---")
_OPTION_CLASSES = ("opt", "fop", "option", "options", "fut", "cfd")


def name_securities(section: Section, symbols: Mapping[str, str]) -> dict[str, Words]:
    """Each row's `asset` (its ticker, or else its ISIN or name), `isin` and `name`.

    `symbols` has the user's own names for some, by the broker's in lower case.
    """
    symbol, isin, name = (section.words(role) for role in ("symbol", "isin", "name"))
    asset = first_filled(symbol, first_filled(isin, name))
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
    return {"asset": asset, "isin": isin, "name": name}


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


def are_assets(positions: pd.DataFrame) -> Mask:
    """The positions that are neither cash nor empty."""
    return ~positions["asset"].isin([CASH, ""]).to_numpy()


def place(row: Any) -> str:
    """Where a row of an account came from, as in "activity.csv, line 8"."""
    return f"{row.source}, {row.line_word} {row.line}"


def find_assets(rows: pd.DataFrame, market: Market, later_names: Mapping[str, str]) -> Integers:
    """The market's column for each row: by ISIN, by ticker, by a later ticker or by name.

    One message lists all that have none.
    """
    find = asset_finder(market)

    def column(asset: str, isin: str, name: str) -> int:
        keys = (isin, asset, later_names.get(asset, ""), name)
        return next((found for found in map(find, keys) if found >= 0), -1)

    keys = rows[["asset", "isin", "name"]]
    codes, firsts = distinct(*(keys[key] for key in keys))
    columns = np.array([column(*key) for key in keys.iloc[firsts].to_numpy()], np.int64)
    if (columns < 0).any():
        raise _unmatched(rows.iloc[firsts[columns < 0]].drop_duplicates("asset"), market)
    found: Integers = columns[codes]
    return found


def asset_finder(market: Market) -> Callable[[str], int]:
    """A function from a name to its column, or to -1. BRK.B, BRK/B and brk-b are one name."""
    columns = {asset: column for column, asset in enumerate(market.assets)}
    columns = {key: columns[asset] for key, asset in market.identifiers.items()} | columns
    loosely: dict[str, int] = {}
    for key, column in columns.items():
        # A spelling that fits two assets stands for neither.
        spelling = _loose(key)
        loosely[spelling] = column if loosely.get(spelling, column) == column else -1

    def find(name: str) -> int:
        return columns[name] if name in columns else loosely.get(_loose(name), -1)

    return find


def _loose(name: str) -> str:
    return name.strip().casefold().translate(_CLASS_MARKS)


def _unmatched(rows: pd.DataFrame, market: Market) -> InputError:
    from difflib import get_close_matches

    def describe(row: Any) -> str:
        close = get_close_matches(row.asset.upper(), market.assets, n=1, cutoff=0.7)
        name = row.name if row.name not in ("", row.asset) else ""
        hints = [without_numbers(name), f"{row.line_word} {row.line}", *(f"{c}?" for c in close)]
        shown = (
            without_numbers(row.asset) if row.asset == row.name and " " in row.name else row.asset
        )
        return f"'{shown}' ({', '.join(filter(None, hints))})"

    listed = [describe(row) for row in rows.head(50).itertuples()] + rows["asset"][50:].tolist()
    return InputError(
        f"{rows['source'].iloc[0]}: there is no asset {show_some(listed, 500)} in "
        f"{market.name}. Add the missing prices, or give `symbols`, a table of the broker's name "
        "for each and its name in the prices. Name it cash there to count it as cash."
    )
