"""Which accounts a table of positions stands for, and which accounts have cash."""

import pandas as pd

from sansregret.accounts.schema import CASH, FLOWS, cash_slack, of_kind
from sansregret.arrays import Mask


def pooled(rows: pd.DataFrame, stated: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give one `owner` to the accounts that one table of positions stands for.

    Positions from none of the transactions' brokers stand for all the accounts that have no
    positions of their own, or else for all accounts together.
    """
    stated = stated.assign(beside=~stated["file"].isin(rows["file"].unique()))
    loose = ~stated["broker"].isin(rows["broker"].unique())
    if not loose.any():
        return rows, stated
    others = ~rows["owner"].isin(stated["owner"][~loose].unique())
    if not others.any():
        others, loose = ~others, loose | True
    pool = rows["owner"][others].min()
    if rows["owner"][others].nunique() > 1:
        rows = rows.assign(share_balance=rows["share_balance"].mask(others))
    rows = rows.assign(owner=rows["owner"].mask(others, pool))
    return rows, stated.assign(owner=stated["owner"].mask(loose, pool))


def have_cash(rows: pd.DataFrame, positions: pd.DataFrame) -> Mask:
    """The rows of accounts whose cash is known: from deposits, balances, or else positions.

    Trades alone must lead from the cash that the positions state for the start to that at the end.
    """
    owners, cash = rows["owner"], positions[positions["asset"] == CASH]
    by_rows = owners[of_kind(rows, *FLOWS) | rows["cash_balance"].notna()].unique()
    by_positions = set(cash["owner"]) - set(owners[rows["trades_alone"]].unique())
    for owner, own in cash.dropna(subset="starting_cash").groupby("owner"):
        if owner not in by_rows and _explain(rows[owners == owner], own):
            by_positions.add(owner)
    return owners.isin([*by_rows, *by_positions]).to_numpy()


def _explain(rows: pd.DataFrame, cash: pd.DataFrame) -> bool:
    """Cash that names no currency is that of all the rows."""
    for last in cash.sort_values("date").drop_duplicates("currency", keep="last").itertuples():
        own = (rows["date"] <= last.date) & (
            (rows["currency"] == last.currency) | (not last.currency)
        )
        amounts = rows["amount"][own]
        if abs(amounts.sum() + last.starting_cash - last.value) > cash_slack(amounts):
            return False
    return True
