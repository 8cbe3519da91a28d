"""The day of each split, and the rows that tell of it on another day or by another name."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import are_among, unit_prices
from sansregret.accounts.book.shares.counting import EVENT, OPENING, SPLIT, ShareCount
from sansregret.accounts.book.shares.split_ratios import is_visible
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.accounts.valuing.valuation import NEAR, Valuation

_LATEST_ROW = np.timedelta64(366, "D")


def with_their_days(splits: pd.DataFrame, rows: pd.DataFrame, valuation: Valuation) -> pd.DataFrame:
    """A split is of its close's day, unless a row since the close before is in new shares."""
    if splits.empty:
        return splits
    before_close = rows["date"] < valuation.days.take(rows["close"], mode="clip")
    before_close &= np.isin(rows["close"], splits["close"]) & of_kind(rows, "split", *TRADES)
    if not before_close.any():
        return splits
    earlier = rows[before_close].merge(splits[["column", "close", "ratio"]])
    with np.errstate(all="ignore"):
        quotes = valuation.price_of(earlier)
        oldness = np.log(unit_prices(earlier, valuation) / quotes) / np.log(earlier["ratio"])
    in_new_shares = of_kind(earlier, "split") | ((oldness < 0.5) & is_visible(earlier["ratio"]))
    firsts = earlier[in_new_shares].groupby(["column", "close"])["date"].min().rename("first")
    dates = splits.join(firsts, on=["column", "close"])["first"].fillna(splits["date"])
    return splits.assign(date=dates)


def with_rows_on_their_splits(count: ShareCount) -> ShareCount:
    while len(matches := _misdated(count)):
        count = redated(count, matches)
    return count


def redated(count: ShareCount, splits: pd.DataFrame) -> ShareCount:
    """The rows of each `kind` that were `posted` for a split become that split's."""
    own = count.moves[[*EVENT, "kind"]].rename(columns={"date": "posted"})
    own = own.reset_index(names="label").merge(splits)
    cells = {key: own[key].to_numpy() for key in ("date", "close")}
    return count.changing(own["label"].to_numpy(), kind="split", **cells)


def _misdated(count: ShareCount) -> pd.DataFrame:
    """Rows that tell of a listed split, but were `posted` on another day or as another kind."""
    if count.splits.empty or not of_kind(count.rows, "split", "merger", "transfer").any():
        return count.splits[:0]
    moves = count.moves[of_kind(count.moves, "split", "merger", "transfer")]
    groups = moves.groupby([*EVENT, "kind"], as_index=False, observed=True)
    events = groups.agg({"shares": "sum", "close": "first"})
    pairs = events.rename(columns={"date": "posted", "close": "posted_close"}).merge(count.splits)
    pairs = pairs.assign(gap=abs(pairs["posted"] - pairs["date"])).sort_values("gap")
    called_split = pairs["kind"] == "split"
    near = (pairs["gap"] <= NEAR) | (pairs["posted_close"] == pairs["close"])
    early = pairs["shares"] * (pairs["posted"] < pairs["date"])
    due, due_by_export = (
        (counted.held(pairs, OPENING) - early) * (pairs["ratio"] - 1)
        for counted in (count, replace(count, splits=count.splits[:0]))
    )
    # The export's own count serves too, since an earlier split may turn out to be a spin-off.
    fits = _adds(pairs["shares"], due) | (called_split & _adds(pairs["shares"], due_by_export))
    untold = are_among(pairs, count.untold, EVENT)
    fits &= untold & (pairs["gap"] <= _LATEST_ROW)
    # One split can come in several rows, on different days.
    lacking = due - (count.held(pairs, SPLIT) - count.held(pairs, OPENING))
    completes = abs(lacking - pairs["shares"]) < abs(lacking)
    near &= untold | completes | (pairs["gap"] == pd.Timedelta(0))
    pairs = pairs[(called_split & (near | fits)) | (near & fits)]
    pairs = pairs.drop_duplicates(["owner", "column", "posted", "kind"])
    pairs = pairs[(pairs["kind"] != "split") | (pairs["posted"] != pairs["date"])]
    # One match changes the shares that an asset's next split finds.
    return pd.DataFrame(pairs.drop_duplicates(["owner", "column"]))


def _adds(shares: Any, due: Any) -> Any:
    """Whether these are the shares that are due, less any fraction that was paid in cash."""
    rounded = 0.005 * abs(due)
    return (due - shares > -rounded) & (due - shares < np.minimum(1, abs(due) / 2) + rounded)
