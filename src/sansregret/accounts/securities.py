"""Which asset of the market a row's names stand for."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.importers.privacy import without_numbers
from sansregret.accounts.schema import CASH
from sansregret.accounts.words import distinct
from sansregret.arrays import Integers, Mask
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market import Market

NAMING = ["asset", "isin", "name", "source", "line_word", "line"]
"""The columns by which a row is matched with an asset, or named in a message."""
_CLASS_MARKS = str.maketrans("./ ", "---")


def are_assets(positions: pd.DataFrame) -> Mask:
    """The positions that are neither cash nor empty."""
    return ~positions["asset"].isin([CASH, ""]).to_numpy()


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
