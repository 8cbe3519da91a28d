"""Positions beside transactions: each is a checkpoint, from which the book is rolled back."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sansregret.accounts.schema import place
from sansregret.accounts.valuation import NEAR, Valuation
from sansregret.arrays import Floats
from sansregret.display import show_date
from sansregret.errors import InputError

_SMALLEST_SPLIT = 1.25


def by_account(
    rows: pd.DataFrame, stated: pd.DataFrame
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each account's transactions and positions.

    Positions from none of the transactions' brokers stand for all the accounts that have no
    positions of their own, or else for all accounts together.
    """
    owners, holders = rows["owner"], stated["owner"]
    loose = ~stated["broker"].isin(rows["broker"].unique())
    if loose.any():
        others = ~owners.isin(holders[~loose].unique())
        if not others.any():
            yield rows, stated
            return
        owners, holders = owners.mask(others, -1), holders.mask(loose, -1)
    accounts = sorted({*owners.unique(), *holders.unique()})
    for owner in accounts:
        yield rows[owners == owner] if len(accounts) > 1 else rows, stated[holders == owner]


def as_checkpoints(
    stated: pd.DataFrame, rows: pd.DataFrame, valuation: Valuation, splits: Floats
) -> pd.DataFrame:
    """The positions with their `close` and their `cash`.

    Their `shares` are `estimated` where they give only a value.
    """
    dates = pd.DatetimeIndex(stated["date"]).tz_localize(None).normalize()
    closes = np.searchsorted(valuation.days, dates.to_numpy(), side="right") - 1
    # A transaction of a closed day takes effect later, but these positions already show it.
    earlier = np.searchsorted(rows["date"].to_numpy(), dates.to_numpy(), side="right")
    closes = np.maximum(closes, np.append(0, rows["close"].cummax())[earlier])
    if dates.hasnans:
        closes[dates.isna()] = _close_of_undated(stated[dates.isna()], rows, valuation, splits)
    shares, values = (
        stated[key].fillna(stated["number"]).to_numpy() for key in ("shares", "value")
    )
    if (lacking := np.isnan(values) & np.isnan(shares) & (stated["asset"] != "")).any():
        raise InputError(f"{place(stated[lacking].iloc[0])}: give the shares, not a weight.")
    at, columns = np.minimum(closes, len(valuation.days) - 1), stated["column"].to_numpy()
    estimated = np.isnan(shares) & (columns >= 0)
    if estimated.any():
        worth = values * valuation.rate(stated["currency"], at)
        shares = np.where(estimated, worth / valuation.quotes[at, columns], shares)
    cash = np.where(np.isnan(values), shares, values)
    return stated.assign(close=closes, shares=shares, estimated=estimated, cash=cash)


def refuse_unseen_splits(
    checkpoints: pd.DataFrame, rows: pd.DataFrame, opening: Floats, valuation: Valuation
) -> None:
    """Shares that the trades do not explain may come from a split after the prices end.

    A broker's full export would list that split, and a position's own price would show it.
    """
    if not opening.any() or not (rows["trades_alone"] | (rows["broker"] == "plain")).any():
        return
    first = checkpoints[checkpoints["close"] == checkpoints["close"].min()]
    first = first[(first["column"] >= 0) & (opening[first["column"]] != 0)]
    dates = pd.DatetimeIndex(first["date"]).tz_localize(None).fillna(rows["date"].max())
    last = np.full(len(first), len(valuation.days) - 1)
    prices = first["price"].fillna(first["value"] / first["shares"]).to_numpy()
    moves = prices * valuation.rate(first["price_currency"], last)
    moves /= valuation.quotes[last, first["column"]]
    steady = (moves < _SMALLEST_SPLIT) & (moves > 1 / _SMALLEST_SPLIT)
    if (unseen := (dates > valuation.days[-1] + NEAR) & ~steady).any():
        row, market = first[unseen].iloc[0], valuation.market
        raise InputError(
            f"{place(row)}: the trades do not explain the shares of {row['asset']}, which may have "
            f"split after {market.name} ends on {show_date(market.index[-1])}. Give prices up to "
            f"{show_date(dates[unseen][0])}. To stop the audit sooner, give `end`."
        )


def _close_of_undated(
    stated: pd.DataFrame, rows: pd.DataFrame, valuation: Valuation, splits: Floats
) -> int:
    """Positions with no date follow the last transaction. Their prices tell how long after."""
    first = int(rows["close"].max()) if len(rows) else 0
    held = stated[stated["column"] >= 0]
    if (splits[first + 1 :, held["column"]] == 1).all():
        return first
    held = held[held["price"] > 0]
    if not len(held):
        raise InputError(
            f"{stated['source'].iloc[0]} has no date, and one of its assets split after the last "
            "transaction. Add a column of dates."
        )
    last = np.full(len(held), len(valuation.days) - 1)
    prices = held["price"].to_numpy() * valuation.rate(held["price_currency"], last)
    with np.errstate(divide="ignore"):
        misfits = abs(np.log(valuation.quotes[first:, held["column"]] / prices))
    return first + int(np.nansum(misfits, axis=1).argmin())
