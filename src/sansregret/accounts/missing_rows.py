"""Signs that an export lacks rows, without which the book would be wrong and look right.

The rows have the market's `column`, which is -1 where no shares move.
"""

import numpy as np
import pandas as pd

from sansregret.accounts.schema import CASH, place
from sansregret.accounts.securities import asset_finder
from sansregret.accounts.valuation import NEAR, Valuation
from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.absent import last_rows

BEGINS_MIDWAY = (
    "If the export begins in the middle, export from the account's first day, or give what it "
    "held at some date as `positions`."
)
_TAKE_OLD_SHARES = "Give the old shares a row of that action, with their quantity below 0."


def refuse_dividends_without_shares(rows: pd.DataFrame, market: Market) -> None:
    """Shares that were bought before the export begins, and kept, show only in their dividends."""
    moved, find = rows["column"] >= 0, asset_finder(market)
    known = rows["asset"].isin(["", CASH, *rows["asset"][moved].unique().tolist()])
    paid = (rows["kind"] == "dividend") & (rows["amount"] > 0) & ~rows["trades_alone"]
    isins, columns = (set(rows[key][moved].unique()) - {""} for key in ("isin", "column"))
    for row in rows[paid & ~known].drop_duplicates("asset").itertuples():
        if row.isin not in isins and find(str(row.asset)) not in columns:
            raise InputError(
                f"{place(row)}: {row.asset} pays a dividend, but its shares were never bought. "
                f"{BEGINS_MIDWAY} If it is a money-market fund, name it cash in `symbols`."
            )


def refuse_half_mergers(rows: pd.DataFrame, shares: Floats, valuation: Valuation) -> None:
    """A merger or a change of name that takes no old shares away would count them twice.

    `shares` has a row for each close. Only a spin-off rightly takes none.
    """
    mergers = rows[rows["kind"] == "merger"]
    if mergers.empty:
        return
    market, days = valuation.market, valuation.days
    find, taken = asset_finder(market), mergers["date"][mergers["shares"] < 0].to_numpy()
    last_days = days[last_rows(market.tradable)[-1]]
    gone = (shares[-1] > 0) & (last_days < days[-1] - NEAR)
    for _, row in mergers[mergers["shares"] >= 0].iterrows():
        day = row["date"].to_datetime64()
        if (abs(taken - day) <= NEAR).any():
            continue
        ended = gone & (abs(last_days - day) <= NEAR)
        if row["shares"] == 0:
            ended &= np.arange(market.n_assets) == find(row["asset"])
        elif np.isclose(shares[max(row["close"] - 1, 0), row["column"]], row["shares"]):
            ended[row["column"]] |= row["close"] > 0
        if ended.any():
            raise InputError(
                f"{place(row)}: {market.assets[ended.argmax()]} seems to merge or change its name "
                f"here, but none of its shares leave the account. {_TAKE_OLD_SHARES}"
            )
