"""Statements that give their starting cash, each of which must follow on from the one before."""

from itertools import pairwise

import pandas as pd

from sansregret.accounts.schema import FLOWS, TRADES, of_kind, place
from sansregret.display import show_date
from sansregret.errors import InputError


def refuse_missing_statements(movements: pd.DataFrame, holdings: pd.DataFrame) -> None:
    """What came between two statements would otherwise pass for what was held before the first."""
    cash = holdings.dropna(subset=["starting_cash", "date"]).sort_values("date")
    for owner, own in cash.groupby("owner"):
        rows = movements[movements["owner"] == owner]
        for (_, earlier), (_, later) in pairwise(own.groupby("file", sort=False)):
            if not _follows_on(earlier, later, rows):
                raise InputError(
                    f"{place(later.iloc[0])}: the statement does not start with the cash that "
                    f"{earlier['source'].iloc[0]} ends with, on {show_date(earlier['date'].max())}"
                    ". Add the statements between them, or give only the later ones."
                )


def first_starting_cash(holdings: pd.DataFrame) -> "pd.Series[float]":
    by_date = holdings.sort_values("date").groupby(["owner", "currency"], observed=True)
    return by_date["starting_cash"].transform("first").where(holdings["starting_cash"].notna())


def _follows_on(earlier: pd.DataFrame, later: pd.DataFrame, rows: pd.DataFrame) -> bool:
    """By their cash. Two that overlap, or have another export between them, are not in doubt."""
    ended, in_later = earlier["date"].max(), rows["file"] == later["file"].iloc[0]
    early = rows[in_later & (rows["date"] <= ended)]
    bridged = rows["date"][~in_later].between(ended, later["date"].max(), "right").any()
    # Income alone is no sign of an overlap, since its correction is dated back.
    if bridged or of_kind(early, *TRADES, *FLOWS, "option", "exchange").any():
        return True
    named = "" not in {*earlier["currency"], *later["currency"]}

    def sums(table: pd.DataFrame, column: str) -> "pd.Series[float]":
        return table[column].groupby([code if named else "" for code in table["currency"]]).sum()

    ends = sums(earlier[earlier["date"] == ended], "value")
    starts = sums(later[later["date"] == later["date"].min()], "starting_cash")
    gaps = starts.sub(ends, fill_value=0.0)
    after_overlap = gaps.add(sums(early, "amount"), fill_value=0.0) if len(early) else gaps
    return bool(min(gaps.abs().max(), after_overlap.abs().max()) <= 1)
