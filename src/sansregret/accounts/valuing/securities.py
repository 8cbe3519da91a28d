"""Which asset of the market a row's names stand for."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.schema import CASH
from sansregret.arrays import Integers, Mask
from sansregret.display import discreetly, without_numbers
from sansregret.market import Market

_CODE = re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d|\d{3}\w{6}")  # an ISIN, even a former one, or a CUSIP
_NAMES = ["asset", "isin", "name"]
_CLASS_MARKS = str.maketrans("./ ", "---")


def are_assets(rows: pd.DataFrame) -> Mask:
    """The rows that name neither cash nor nothing."""
    return ~rows["asset"].isin([CASH, ""]).to_numpy()


def find_assets(rows: pd.DataFrame, market: Market, later_names: Mapping[str, str]) -> Integers:
    """The market's column for each row, or -1: by ISIN, by ticker, by a later ticker or by name."""
    find = asset_finder(market)

    def column(asset: str, isin: str, name: str) -> int:
        keys = () if asset in (CASH, "") else (isin, asset, later_names.get(asset, ""), name)
        return next((found for found in map(find, keys) if found >= 0), -1)

    names = [rows[key].cat for key in _NAMES]
    sizes = [len(each.categories) or 1 for each in names]
    kinds, found = pd.factorize(np.ravel_multi_index([each.codes for each in names], sizes))
    codes = np.unravel_index(found, sizes)
    words = (each.categories.to_numpy()[own] for each, own in zip(names, codes, strict=True))
    return np.array(list(map(column, *words)), np.int64)[kinds]


def asset_finder(market: Market) -> Callable[[str], int]:
    """A function from a name to its column, or to -1. BRK.B, BRK/B and brk-b are one name."""
    columns = {asset: column for column, asset in enumerate(market.assets)}
    columns = {key: columns[asset] for key, asset in market.identifiers.items()} | columns
    loosely: dict[str, int] = {}
    for key, column in columns.items():
        # A spelling that fits two assets stands for neither.
        spelling = _loose(key)
        loosely[spelling] = column if loosely.get(spelling, column) == column else -1
    # Stooq and XTB end an American ticker with .US. That can go, unless the ticker has others.
    stems = Counter(spelling.rpartition("-")[0] for spelling in loosely)
    for stem in (stem for stem, n in stems.items() if n == 1 and f"{stem}-us" in loosely):
        loosely.setdefault(stem, loosely[f"{stem}-us"])

    def find(name: str) -> int:
        return columns[name] if name in columns else loosely.get(_loose(name), -1)

    return find


def shown_asset(row: Any) -> str:
    """A row's asset, less any account number if all that names it is a description."""
    if " " not in row.asset:
        return str(row.asset)
    return without_numbers(row.asset) if row.asset == row.name else discreetly(row.asset)


def shown_position(row: Any) -> str:
    """A table of accounts and their balances passes for positions, so even a bare name can tell."""
    return str(row.asset) if _CODE.fullmatch(row.asset) else discreetly(shown_asset(row))


def names_in_export(rows: pd.DataFrame, market: Market) -> dict[str, str]:
    """For each asset with a `column`, its latest ticker in the export, or else its name there."""
    latest = rows[(rows["column"] >= 0) & ~rows["column"].duplicated(keep="last")]
    assets = market.columns[latest["column"].to_numpy(np.int64)]
    return dict(zip(assets, familiar_names(latest, assets), strict=True))


def familiar_names(rows: pd.DataFrame, otherwise: Iterable[str]) -> list[str]:
    """Each row's ticker, or its name if the export has only a code for it."""
    names = []
    for row, last_resort in zip(rows.itertuples(), otherwise, strict=True):
        label, name = str(row.label), str(row.name)
        if label in ("", row.isin, name) or _CODE.fullmatch(label):
            label = without_numbers(name) or last_resort
        names.append(discreetly(label) if " " in label else label)
    return names


def with_exports_name(asset: str, rows: pd.DataFrame) -> str:
    """An asset of the market, and in brackets what these rows call it, if that differs."""
    own = familiar_names(rows[:1], [asset]) if len(rows) else [asset]
    return asset if _loose(own[0]) == _loose(asset) else f"{asset} ({own[0]})"


def _loose(name: str) -> str:
    return name.strip().casefold().translate(_CLASS_MARKS)
