"""Dividends that the shares in an export cannot have paid, which show that more were held."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import are_among, in_money
from sansregret.accounts.book.shares.counting import EVENT, HOLDING, ShareCount
from sansregret.accounts.schema import of_kind
from sansregret.accounts.valuing.securities import are_assets
from sansregret.arrays import Mask

_HIGHEST_PAYOUT = 0.3  # of the most that a holding was ever worth
_BOND = r"\d ?%.*\b(?:DUE|MATURED)\b"


def unearned_dividends(count: ShareCount, short: Any, with_positions: Any) -> pd.DataFrame:
    """With the tax on them, but not of the `short` columns, nor of owners `with_positions`."""
    rows = count.rows
    income = of_kind(rows, "dividend", "tax") | _are_coupons(rows)
    income &= are_assets(rows) & ~rows["trades_alone"].to_numpy()
    income &= ~np.isin(rows["column"], short) & ~np.isin(rows["owner"], with_positions)
    if not income.any():
        return rows[:0]
    paid = rows[_before_any_shares(rows, income) | _too_large(count, income)]
    # A description is not sure to name a holding.
    paid = paid[(paid["column"] >= 0) | (paid["asset"].astype(str) != paid["name"].astype(str))]
    payers = paid["asset"][~of_kind(paid, "tax") & (paid["amount"] > 0)]
    return paid[paid["asset"].isin(payers.unique())]


def shares_beyond_the_book(count: ShareCount, with_positions: Any) -> pd.DataFrame:
    """The dividends that state more shares than were ever held, with the `shares` that lack."""
    rows = count.rows
    stating = (rows["dividend_shares"] > 0) & (rows["column"] >= 0)
    paid = rows[stating & ~rows["owner"].isin(with_positions)].sort_values("date")
    if paid.empty:
        return paid
    taken_back = rows[of_kind(rows, "dividend") & (rows["amount"] < 0)]
    taken_back, same = taken_back.assign(amount=-taken_back["amount"]), [*HOLDING, "amount"]
    paid, taken_back = (x.assign(turn=x.groupby(same).cumcount()) for x in (paid, taken_back))
    paid = paid[~are_among(paid, taken_back, [*same, "turn"])].drop(columns="turn")
    moves = count.moves.sort_values("date")
    # Splits change the unit of a count, so only a holding's days before its first one tell.
    events = pd.concat([moves[of_kind(moves, "split", "merger")][EVENT], count.untold[EVENT]])
    ends = paid[HOLDING].merge(events.groupby(HOLDING, as_index=False).min(), "left")["date"]
    paid = paid[~(ends.to_numpy("datetime64[us]") <= paid["date"].to_numpy())]
    moves = moves[EVENT].assign(held=count.held(moves))
    moves["held"] = moves.groupby(HOLDING)["held"].cummax()
    most = pd.merge_asof(paid[EVENT], moves, "date", by=HOLDING, allow_exact_matches=False)["held"]
    lacking = paid["dividend_shares"] - most.fillna(0.0).clip(lower=0).to_numpy()
    slack = np.maximum(count.rounding[paid["column"]], 0.005 * paid["dividend_shares"])
    # The same count of an asset that has no prices is sooner the same shares, by an older name.
    unpriced = moves["held"][moves["column"].isin(count.valuation.trade_priced)]
    renamed = most.isna().to_numpy() & lacking.round(4).isin(unpriced.round(4))
    return paid.assign(shares=lacking)[(lacking > slack) & ~renamed]


def _are_coupons(rows: pd.DataFrame) -> Mask:
    """A bond's name has its rate, which tells its interest from that of a settlement fund."""
    coupons = of_kind(rows, "interest")
    coupons[coupons] = rows["name"][coupons].astype(str).str.contains(_BOND)
    return coupons


def _before_any_shares(rows: pd.DataFrame, among: Mask) -> Mask:
    moving, unseen = (rows["shares"] != 0) & ~_are_reinvestments(rows), among.copy()
    moving |= rows["contracts"] != 0  # a contract for difference earns its stock's dividends
    for key, blank in (("column", -1), ("asset", ""), ("isin", ""), ("name", "")):
        if unseen.any():
            days = rows["date"].where(moving & (rows[key] != blank))
            firsts = days.groupby(rows[key], observed=True).transform("min")
            unseen &= ~(firsts <= rows["date"]).to_numpy()
    return unseen


def _too_large(count: ShareCount, among: Mask) -> Mask:
    """The dividends that, from an asset's first on, are out of all proportion to its shares.

    After an ordinary dividend, a large one is a special dividend and no sign of unseen shares.
    """
    rows, valuation, large = count.rows, count.valuation, np.zeros(len(count.rows), bool)
    dividends = among & of_kind(rows, "dividend") & (rows["column"] >= 0) & (rows["amount"] > 0)
    paid = rows.loc[dividends, [*HOLDING, "date", "close", "amount", "currency"]]
    paid = paid.assign(amount=in_money(paid, paid["amount"], valuation)).sort_values("date")
    firsts = paid.drop_duplicates("column")
    worth = count.held(firsts) * valuation.price_of(firsts)
    for column in firsts["column"][firsts["amount"] > _HIGHEST_PAYOUT * abs(worth)]:
        own = paid[paid["column"] == column]
        moves = count.moves[count.moves["column"] == column].sort_values("date")
        came = np.append(0.0, moves["shares"].clip(lower=0).cumsum())
        shares = came[np.searchsorted(moves["date"], own["date"], side="right")]
        highest = np.fmax.accumulate(valuation.quotes[:, column]).take(own["close"], mode="clip")
        worth = shares * np.maximum(count.growth(own), 1) * highest
        beyond = (worth > 0) & (own["amount"].to_numpy() > _HIGHEST_PAYOUT * worth)
        large[own.index] = np.logical_and.accumulate(beyond)
    return large


def _are_reinvestments(rows: pd.DataFrame) -> Mask:
    """The purchases for which that day's dividend of the same asset pays at least half."""
    days = rows["date"].to_numpy("datetime64[D]").astype(np.int64)
    keys, amounts = days * 2**20 + rows["column"].to_numpy(), rows["amount"].to_numpy()
    paid = of_kind(rows, "dividend")
    dividends = pd.Series(amounts[paid]).groupby(keys[paid]).sum().reindex(keys).to_numpy()
    return np.asarray(of_kind(rows, "buy") & (2 * dividends >= -amounts))
