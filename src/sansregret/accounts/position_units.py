"""Which measure of its positions an account is taken by, and what they are then worth."""

from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.account import Account
from sansregret.accounts.schema import CASH, MEASURES, place
from sansregret.accounts.securities import NAMING, are_assets, find_assets
from sansregret.accounts.words import distinct
from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_count
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.tables import plain

UNITS = {"fractions": "weight", "percent": "weight", "values": "value", "shares": "shares"}
"""For each of the units that a user can name, the measure that holds them."""


class Measured(NamedTuple):
    measure: str
    """One of `positions.MEASURES`."""
    amounts: Floats
    in_shares: Mask
    """The rows whose amount counts shares. The others are money, or weights."""
    column: str
    """Where they were read, for a note: " (column Quantity)", or ""."""


def measure(account: Account, rows: pd.DataFrame, units: str | None, order: list[str]) -> Measured:
    """By `units`, or else by the first measure in `order` that every file has."""
    numbers, files = {key: rows[key].to_numpy() for key in MEASURES}, rows["file"].to_numpy()
    given = {key: files[~np.isnan(numbers[key])] for key in MEASURES}
    by_file = pd.DataFrame(
        {key: np.bincount(given[key], minlength=files.max() + 1) > 0 for key in given}
    )
    # A file with one column of numbers is in whatever units the user says.
    lone = by_file.sum(axis=1) <= 1
    in_lone, is_cash = lone.to_numpy()[files], (rows["asset"] == CASH).to_numpy()
    present = np.bincount(files) > 0
    by_file, lone = by_file[present], lone[present]
    chosen = UNITS[units] if units else _first_in_all(by_file, order)
    if not (by_file[chosen] | (lone if units else by_file["number"])).all():
        wanted = f"gives no {units}" if units else f"needs a column named {' or '.join(order)}"
        raise InputError(f"{rows['source'].iloc[-1]} {wanted}, for each of its positions.")
    if units is None:
        _refuse_possible_trades(account, rows, chosen)
    amounts = np.where(in_lone, reduce(np.fmax, numbers.values()), numbers[chosen])
    in_shares = np.full(len(rows), chosen == "shares")
    if chosen in ("shares", "value"):
        # Cash has a value and no shares, and a row that lacks one of the two may have the other.
        other = numbers["value" if chosen == "shares" else "shares"]
        instead = ~in_lone & ~np.isnan(other) & (np.isnan(amounts) | (is_cash & in_shares))
        amounts, in_shares = np.where(instead, other, amounts), in_shares ^ instead
    if (lacking := np.isnan(amounts) & (rows["asset"] != "")).any():
        raise InputError(
            f"{place(rows[lacking].iloc[0])}: the position has no {chosen}. Fill it in."
        )
    heading = account.headings.get(chosen) or next(iter(account.headings.values()), "")
    column = f" (column {heading})" * bool(heading)
    return Measured(chosen, np.nan_to_num(amounts), in_shares & are_assets(rows), column)


def _refuse_possible_trades(account: Account, rows: pd.DataFrame, chosen: str) -> None:
    """Dated shares or amounts, with nothing else to go by, could as well be a list of trades."""
    heading = account.headings.get(chosen, "")
    vague = plain(heading) == "amount" or (chosen == "shares" and "value" not in account.headings)
    vague |= plain(account.headings.get("value", "")) == "amount" and chosen == "shares"
    if not vague:
        return
    own = account.holdings[account.holdings["broker"] == "plain"]
    if own.groupby("file")["date"].nunique().max() > 1:
        units = "shares" if chosen == "shares" else "values"
        raise InputError(
            f"{rows['source'].iloc[0]} gives {heading} by date. If that is all that was held on "
            f'each date, say so with `units="{units}"`. If the rows are trades, add a column named '
            "action, with buy or sell."
        )


def _first_in_all(by_file: pd.DataFrame, order: list[str]) -> str:
    named = (name for name in order if by_file[name].any())
    return next((name for name in named if (by_file[name] | by_file["number"]).all()), "number")


def columns_of(account: Account, rows: pd.DataFrame, market: Market) -> Integers:
    """The market's column for each position, or -1 for cash."""
    account.check_unread(market)
    columns, assets = np.full(len(rows), -1), are_assets(rows)
    columns[assets] = find_assets(rows.loc[assets, NAMING], market, account.later_names)
    statements, _ = distinct(rows["file"], rows["date"], rows["period"])
    single = np.flatnonzero(assets & ~rows["adds_up"].to_numpy())
    cells = pd.Index((statements * market.n_assets + columns)[single])
    if cells.has_duplicates:
        row = rows.iloc[single[cells.duplicated().argmax()]]
        raise InputError(f"{place(row)}: {row['asset']} is listed twice. Add the two up.")
    return columns


def quoted_in(rows: pd.DataFrame, columns: Integers) -> dict[int, str]:
    """The currency in which the account gives each asset's price."""
    _, firsts = distinct(columns)
    pairs = zip(columns[firsts].tolist(), rows["price_currency"].iloc[firsts], strict=True)
    return {column: currency for column, currency in pairs if column >= 0}


def worth_in_words(n_positions: int, cash: float, total: float, currency: str) -> str:
    held = show_count(n_positions, "position") + f" and {cash:,.2f} in cash" * bool(cash)
    return f"{held}, worth {total:,.2f} {currency}".rstrip() + " in all"
