"""What an unknown action probably means: from its words, and from what its rows do."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import cash_of, size_of
from sansregret.accounts.importers.naming import are_options
from sansregret.accounts.importers.proposing.languages import meaning_of
from sansregret.accounts.importers.text import each
from sansregret.accounts.schema import CASH, of_kind
from sansregret.arrays import Floats, Mask

INCOME = ("dividend", "interest")
_LARGEST_YIELD = 0.15  # of one dividend


def propose_action(stem: str, rows: pd.DataFrame, signed: bool) -> str | None:
    """From the words and from what the rows do. A doubt is never taken for gain.

    Each row has its asset's `usual_price`, and all that it was `traded_for`. In a `signed` file,
    some cash is below 0.
    """
    word, _, detail = stem.partition(" + ")
    said = meaning_of(word) or meaning_of(detail)
    if said in ("dividend", "interest", "transfer") and meaning_of(detail):
        said = meaning_of(detail) if meaning_of(detail) != "transfer" else said
    cash, shares = np.asarray(cash_of(rows), float), rows["shares"].to_numpy()
    size, named = size_of(rows), ~rows["asset"].isin(["", CASH]).to_numpy()
    moves = named & (shares != 0)
    if said in ("option", "sweep") or (said == "ignore" and not moves.any()):
        return said
    if are_options(rows).all():
        return said if said in ("buy", "sell", "fee") else "option"
    if said in ("buy", "sell") and not moves.any() and ((shares != 0) | (rows["isin"] != "")).all():
        return said  # which the question on what the row lacks then follows
    if not (size > 0).any() and not (shares != 0).any():
        return None
    if not moves.any():
        if not said and rows["currency"].nunique() > 1 and cash.min() < 0 < cash.max():
            return "exchange"
        if not said and (named & (cash > 0) & (cash < _LARGEST_YIELD * rows["traded_for"])).all():
            return "dividend"
        if signed and said == "withdrawal":
            said = "transfer"  # its sign says more than its word
        return _cash_proposal(said, cash, bool(named.all()))
    if not (size[moves] > 0).any():
        return _shares_proposal(said, shares[moves])
    with np.errstate(all="ignore"):
        ratios = (size / abs(shares) / rows["usual_price"].to_numpy())[moves]
    if (abs(shares) == 1).all():
        ratios[:] = np.nan  # some brokers give every payment a quantity of 1
    unlike_trades = (ratios < _LARGEST_YIELD).mean() > 0.5
    if said in (*INCOME, "reinvest"):
        if ((ratios > 0.5) & (ratios < 2)).mean() > 0.5 or (
            said == "reinvest" and not unlike_trades
        ):
            return "reinvest"
        # No dividend is so large a part of the price, so these shares came with their value.
        return (
            "reorganisation"
            if (ratios > _LARGEST_YIELD).all()
            else said.replace("reinvest", "dividend")
        )
    if said in ("fee", "tax", "merger", "reorganisation", "split_close", "short", "cover", "sell"):
        return said
    if said in ("deposit", "withdrawal", "transfer") and not (shares * cash < 0).all():
        return said
    if said == "buy" or ((cash[moves] < 0) & (shares[moves] > 0)).all():
        return "buy" if (shares >= 0).all() else "trade"
    if unlike_trades or (
        np.isnan(ratios).all() and not (rows["price"] > 0).any() and (shares >= 0).all()
    ):
        return "cash"
    if (shares[moves] < 0).all():
        return "sell"
    return "trade" if (shares < 0).any() or (cash < 0).any() else "transfer"


def _cash_proposal(said: str, cash: Floats, named: bool) -> str:
    if said in (*INCOME, "fee", "tax", "exchange"):
        return said
    if said == "reinvest" and (cash > 0).any():
        return "dividend"
    if said in ("merger", "reorganisation") and named:
        return "merger"
    if said == "withdrawal" and not (cash < 0).any():
        return said
    if named and not said and (cash < 0).all():
        return "fee"
    if (cash < 0).all():
        return "withdrawal"
    return "cash" if (cash < 0).any() else "deposit"


def _shares_proposal(said: str, shares: Floats) -> str:
    if said in ("merger", "reorganisation", "split_close", "deposit", "withdrawal", "transfer"):
        return said
    if said == "sell" and (shares > 0).all():
        return "withdrawal"
    return "reorganisation" if shares.min() < 0 < shares.max() else "transfer"


def _are_trades(rows: pd.DataFrame) -> Mask:
    said = each(rows["word"], lambda word: meaning_of(word[:30]) in ("buy", "sell"))
    return of_kind(rows, "buy", "sell", "trade") | said


def traded_for(rows: pd.DataFrame) -> "pd.Series[float]":
    sums = pd.Series(np.where(_are_trades(rows), size_of(rows), 0.0), rows.index)
    return sums.groupby(rows["asset"], observed=True).transform("sum")


def usual_prices(rows: pd.DataFrame) -> Floats:
    """The median that a share of each row's asset was traded for, and NaN if it never was."""
    paid = (size_of(rows) / rows["shares"].abs()).where(rows["shares"] != 0)
    traded = _are_trades(rows)
    if not traded.any():
        traded = (rows["shares"] < 0).to_numpy() | (cash_of(rows) < 0).to_numpy()
    medians = paid.where(traded).groupby(rows["asset"], observed=True).transform("median")
    return np.asarray(medians, float)
