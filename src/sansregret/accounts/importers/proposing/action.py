"""What an unknown action probably means: from its words, and from what its rows do."""

from typing import Any

import pandas as pd

from sansregret.accounts.importers.drafts import cash_of, size_of
from sansregret.accounts.importers.naming import are_options
from sansregret.accounts.importers.proposing.languages import FUNDING, meaning_of
from sansregret.accounts.importers.text import masked, reworded
from sansregret.accounts.schema import CASH, of_kind

INCOME = ("dividend", "interest")
_OWN_MONEY = ("deposit", "withdrawal", "transfer")
_REORGANISING = ("merger", "reorganisation", "split_close")
_LARGEST_YIELD = 0.15  # of one dividend


def with_evidence(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with what the whole file says of each one's asset.

    That is all that it was `traded_for`, the `usual_price` of a share (NaN if it was never traded),
    and whether any of its shares `moved_unpaid`, as in a merger. A row `has_twin` if one beside it
    moves cash the other way on the same day, in another currency. It `opens` a holding if no shares
    of the asset moved on an earlier day. `says_buy` and `says_sell` are whether any row does so.
    It `is_recounted` if a row of the same day gives the same sum for far more or fewer shares.
    """
    size, cash, shares = pd.Series(size_of(rows), rows.index), cash_of(rows), rows["shares"]
    named = ~rows["asset"].isin(["", CASH])
    days, currencies = rows["date"], rows["currency"].cat.codes

    def by_asset(cells: Any, how: str) -> Any:
        return cells.groupby(rows["asset"], observed=True).transform(how)

    words, details = (reworded(rows[x], lambda w: meaning_of(w[:30])) for x in ("word", "detail"))
    said = masked(words, (words == "") & of_kind(rows, "", "ask"), details)
    buys, sells = (of_kind(rows, side) | (said == side) for side in ("buy", "sell"))
    opens = _name_shares(rows) & (days == by_asset(days.where(shares != 0), "min"))
    trades = (buys | sells | of_kind(rows, "trade", "option")) & named
    priced = (trades if trades.any() else (shares < 0) | (cash < 0) | opens) & (shares != 0)
    same_sum = [days, rows["asset"], size.where(size > 0)]
    counts = shares.abs().where(shares != 0).groupby(same_sum, observed=True)
    paired = (days == days.shift()) & (currencies != currencies.shift()) & (cash * cash.shift() < 0)
    return rows.assign(
        has_twin=paired | paired.shift(-1, fill_value=False),
        opens=opens,
        is_recounted=counts.transform("max") > 1.4 * counts.transform("min"),
        says_buy=bool(buys.any()),
        says_sell=bool(sells.any()),
        traded_for=by_asset(size.where(trades), "sum"),
        usual_price=by_asset((size / shares.abs()).where(priced), "median"),
        moved_unpaid=by_asset(named & (shares != 0) & ~(cash.abs() > 0), "any"),
    )


def propose_action(stem: str, rows: pd.DataFrame, signed: bool) -> str | None:
    """For the rows of one action, `with_evidence`. In a `signed` file, some cash is below 0."""
    said = _meaning(stem)
    shares, moves = rows["shares"], _name_shares(rows)
    if said in ("option", "sweep") or (said == "ignore" and not moves.any()):
        return said
    if are_options(rows).all():
        if said in ("merger", "reorganisation") and not (cash_of(rows).abs() > 0).any():
            return "merger"  # which gives them new terms
        return said if said in ("buy", "sell", "fee") else "option"
    if said in ("buy", "sell") and not moves.any() and ((shares != 0) | (rows["isin"] != "")).all():
        return said  # which the question on what the row lacks then follows
    if not (size_of(rows) > 0).any() and not shares.any():
        return None
    if not moves.any() or (said in ("", *INCOME, "reinvest") and _only_mention_shares(rows)):
        # A sign says more than the word.
        return _for_cash("transfer" if signed and said == "withdrawal" else said, rows)
    if said == "lent" and not (cash_of(rows).abs() > 0).any():
        return "ignore"  # shares that the broker lends out are still the owner's
    if said == "staked":  # the coins are still the owner's, but a fee for it is gone
        return None if rows["fee"].abs().sum() else "ignore"
    if not (size_of(rows)[moves] > 0).any():
        return _for_shares(said, shares[moves])
    return _for_shares_with_cash(said, rows[moves])


def are_returns(rows: pd.DataFrame) -> bool:
    """Whether the rows move only cash, and that is what an asset that was traded paid or cost.

    It is a small part of the asset's trades, or else was paid for shares that moved without cash.
    """
    of_cash = not _name_shares(rows).any() or _only_mention_shares(rows)
    return of_cash and bool((_are_small(rows) | (rows["moved_unpaid"] & (cash_of(rows) > 0))).all())


def is_borne_out(stem: str, rows: pd.DataFrame, signed: bool) -> bool:
    """Whether the words' usual meaning and the rows' signs say the same, each on its own."""
    said, shares, cash = _meaning(stem), rows["shares"], cash_of(rows)
    of_cash = ~_name_shares(rows) & (rows["symbol"] == "") & (rows["isin"] == "")
    trades = _name_shares(rows) & ~rows["is_recounted"]
    signs = {
        "deposit": of_cash & (cash > 0),
        "withdrawal": of_cash & (cash < 0),
        "transfer": of_cash & (cash.abs() > 0) & signed,
        "exchange": of_cash & rows["has_twin"],
        "buy": trades & (shares > 0) & (cash < 0),
        "sell": trades & ((shares < 0) | signed) & (cash > 0),
    }
    return said in signs and bool(signs[said].all())


def _are_small(rows: pd.DataFrame) -> "pd.Series[bool]":
    return cash_of(rows).abs() < _LARGEST_YIELD * rows["traded_for"]


def _meaning(stem: str) -> str:
    """A detail such as "foreign tax" says more than a word such as dividend."""
    word, _, detail = stem.partition(" + ")
    first, second = meaning_of(word), meaning_of(detail)
    if FUNDING.match(word) and second in ("buy", "sell", "short", "cover"):
        return "fee"  # what an open position costs, and no deposit
    if first in (*INCOME, "transfer") and second not in ("", "transfer"):
        return second
    return first or second


def _name_shares(rows: pd.DataFrame) -> "pd.Series[bool]":
    return (rows["shares"] != 0) & ~rows["asset"].isin(["", CASH])


def _parts_of_price(rows: pd.DataFrame) -> "pd.Series[float]":
    """Each share's sum over its usual price. NaN where a broker gives each payment 1 share."""
    shares = rows["shares"].abs()
    counted = (shares > 0) & bool((shares != 1).any())
    parts: pd.Series[float] = size_of(rows) / shares.where(counted) / rows["usual_price"]
    return parts


def _only_mention_shares(rows: pd.DataFrame) -> bool:
    """As a dividend does: no shares leave, and its sum is far less than their price."""
    parts = _parts_of_price(rows)[_name_shares(rows) & (size_of(rows) > 0)]
    return bool((parts < _LARGEST_YIELD).mean() > 0.5 and not (rows["shares"] < 0).any())


def _for_cash(said: str, rows: pd.DataFrame) -> str:
    """Cash that neither its words nor an asset explain is the owner's, so that it is no gain."""
    cash = cash_of(rows)
    if said in (*INCOME, "margin", "fee", "tax", "exchange", "withdrawal"):
        return said
    if said == "reinvest" and (cash > 0).any():
        return "dividend"
    if said in _REORGANISING and not rows["asset"].isin(["", CASH]).any():
        return "merger"
    if not said and are_returns(rows):
        if not _are_small(rows).all() and not rows["shares"].any():
            return "merger"
        return "dividend" if cash.sum() > 0 else "fee"
    if not said and rows["has_twin"].mean() > 0.8:
        return "exchange"
    if (cash < 0).all():
        return "withdrawal"
    return "cash" if (cash < 0).any() else "deposit"


def _for_shares(said: str, shares: "pd.Series[float]") -> str:
    if said in (*_REORGANISING, *_OWN_MONEY):
        return said
    if said == "sell" and (shares > 0).all():
        return "withdrawal"
    return "reorganisation" if shares.min() < 0 < shares.max() else "transfer"


def _for_shares_with_cash(said: str, rows: pd.DataFrame) -> str:
    shares, cash, parts = rows["shares"], cash_of(rows), _parts_of_price(rows)
    if rows["is_recounted"].all() and said in ("sell", "withdrawal", "buy", "deposit"):
        return "split_close" if said in ("sell", "withdrawal") else "split"
    if said == "reinvest" or (said in INCOME and parts.between(0.5, 2).mean() > 0.5):
        # A running balance lists every dividend, so none is to be added for the purchase.
        return "buy" if ((cash < 0) & rows["cash_balance"].notna()).all() else "reinvest"
    if said in ("", *_OWN_MONEY) and (shares == -cash).all():
        return "sweep"  # only a settlement fund always costs 1
    if said in INCOME:  # shares that are worth more than any dividend came with their value
        return "reorganisation" if (parts > _LARGEST_YIELD).all() else said
    if said in ("fee", "tax", "short", "cover", "sell", *_REORGANISING):
        return said
    if said in ("", "transfer") and not rows["says_buy"].any() and (cash.fillna(1.0) > 0).all():
        # With neither signs nor known words, the action that begins the holdings is the purchase.
        if rows["opens"].groupby(rows["asset"], observed=True).any().mean() > 0.5:
            return "buy" if (shares > 0).all() else "trade"
        if not rows["says_sell"].any():
            return "sell"
    if said in _OWN_MONEY and not (shares * cash < 0).all():
        return said
    if said == "buy" or ((cash < 0) & (shares > 0)).all():
        return "buy" if (shares > 0).all() else "trade"
    if parts.isna().all() and not (rows["price"] > 0).any() and (shares > 0).all():
        return "cash"
    if (shares < 0).all():
        return "sell"
    return "trade" if (shares < 0).any() or (cash < 0).any() else "transfer"
