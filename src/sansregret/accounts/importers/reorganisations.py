"""Splits, mergers and changes of name, in the various ways that brokers list them."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.naming import CUSIP
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.accounts.words import by_word, set_cells


def mark_reorganising_trades(rows: pd.DataFrame, section: Section) -> None:
    """Some brokers list a split as a sale and a purchase at midnight, for one sum and no fee."""
    midnight = by_word(section.words("time"), lambda time: not time.strip("0:"), bool)
    free = of_kind(rows, *TRADES) & (rows["fee"] == 0)
    set_cells(rows, free & (rows["amount"] == 0), kind="merger")
    candidates = rows[free & (rows["amount"] != 0)].assign(sum=rows["amount"].abs().round(1))
    candidates = candidates[candidates.duplicated(["date", "sum"], keep=False)]
    for _, pair in candidates.groupby(["date", "sum"]):
        one_asset = pair["asset"].nunique() == 1
        if sorted(pair["kind"]) == list(TRADES) and (one_asset or midnight[pair.index].all()):
            one_company = len({name.partition(" ")[0] for name in pair["name"]}) == 1
            splits = (one_asset or one_company) and abs(pair["shares"].sum()) > 1e-9
            set_cells(rows, pair.index, kind="split" if splits else "merger", amount=0.0)


def one_row_a_split(rows: pd.DataFrame) -> pd.DataFrame:
    """Some brokers take all the old shares away, and then give the new ones."""
    splits = rows[rows["kind"] == "split"]
    if splits.empty:
        return rows
    keys = ["date", "asset", "account"]
    rows.loc[splits.index, "shares"] = splits.groupby(keys, observed=True)["shares"].transform(
        "sum"
    )
    rows.loc[splits.index, "price"] = np.nan
    return rows.drop(index=splits.index[splits.duplicated(keys)])


def follow_renamings(rows: pd.DataFrame) -> dict[str, str]:
    """Name the shares that a split or a merger takes away, and list the changes of ticker.

    Brokers give such shares a CUSIP or no symbol at all, in place of their old ticker.
    """
    events = rows[of_kind(rows, "split", "merger") & (rows["shares"] != 0)]
    later_names: dict[str, str] = {}
    for label, old in events[events["shares"] < 0].iterrows():
        partners = events[
            (events["date"] == old["date"])
            & (events["kind"] == old["kind"])
            & (events["shares"] > 0)
        ]
        name = old["asset"]
        nameless = name in ("", old["name"])
        if nameless or (CUSIP.fullmatch(name) and (rows["asset"] == name).sum() == 1):
            before = rows[(rows["date"] < old["date"]) & (rows["owner"] == old["owner"])]
            held = before.groupby("asset", observed=True)["shares"].sum()
            fitting = held.index[np.isclose(held, -old["shares"], rtol=1e-6)]
            if len(fitting) == 1:
                name = rows.loc[label, "asset"] = fitting[0]
        if old["kind"] == "merger":
            partners = partners[np.isclose(partners["shares"], -old["shares"])]
        successors = partners["asset"].unique()
        if len(successors) != 1 or successors[0] == name:
            continue
        if old["kind"] == "merger":
            later_names = {k: successors[0] if v == name else v for k, v in later_names.items()}
            later_names[name] = successors[0]
        elif nameless and name == old["asset"]:
            rows.loc[label, "asset"] = successors[0]
        elif CUSIP.fullmatch(name) or name == old["isin"]:
            rows.loc[rows["asset"] == name, ["asset", "isin"]] = [
                successors[0],
                partners["isin"].iloc[0],
            ]
    return later_names
