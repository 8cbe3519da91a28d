"""Mergers, spin-offs and changes of name: which shares were given for which."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import changed, in_money, rows_like, with_rows
from sansregret.accounts.book.shares.counting import OPENING, ShareCount
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import of_kind
from sansregret.accounts.valuing.securities import with_exports_name
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.display import show_date

_MOST_UNEQUAL = 2.0  # by the day of a merger, the old shares' price has taken in any premium


def settle_half_mergers(
    count: ShareCount, valuation: Valuation, trade_priced: set[int], findings: Findings
) -> ShareCount:
    """Ask about a merger that takes no old shares away, which would count them twice.

    Only a spin-off rightly takes none.
    """
    if not (merging := of_kind(count.rows, "merger")).any():
        return count
    mergers = count.rows[merging]
    given = mergers[mergers["shares"] < 0]
    for label, row in mergers[mergers["shares"] >= 0].iterrows():
        if len(_near(given, row)):
            continue
        if (old := _old_shares(row, count, valuation, trade_priced)) is None:
            continue
        column, shares = old
        name = valuation.market.assets[column]
        answer = findings.ask(
            f"merger of {name}",
            f"{with_exports_name(name, count.rows[count.rows['column'] == column])} seems to merge "
            f"or change its name on {show_date(row['date'])}, but none of its {shares:g} shares "
            "leave the account. Did they?",
            {"left": "They left, in return for what this row brings.", "kept": "They were kept."},
            "left",
            mergers.loc[[label]],
            shares * valuation.price(row["close"], column),
        )
        if answer == "left":
            added = rows_like(mergers.loc[[label]], kind="merger", column=column, shares=-shares)
            count = replace(count, rows=with_rows(count.rows, added))
            given = pd.concat([given, added])
    _ask_about_unequal_sides(mergers, valuation, trade_priced, findings)
    return _with_lost_shares_settled(count, mergers, valuation, findings)


def _ask_about_unequal_sides(
    mergers: pd.DataFrame, valuation: Valuation, trade_priced: set[int], findings: Findings
) -> None:
    """Shares from a merger have no trade to show that their prices are another asset's."""
    prices = valuation.price(mergers["close"], mergers["column"])
    worth = mergers["shares"] * prices + in_money(mergers, mergers["amount"], valuation)
    unpriced = (mergers["shares"] != 0) & (mergers["column"].isin(trade_priced) | (prices == 0))
    sides = mergers.assign(worth=worth, unpriced=unpriced)
    for _, old in sides[(sides["shares"] < 0) & (sides["amount"] == 0)].iterrows():
        own = _near(sides, old)
        # A broker can take shares back and book them anew, so only each asset's net sum counts.
        net = own.groupby("column")[["shares", "worth"]].sum()
        if own["unpriced"].any() or not net["shares"].min() < 0 < net["shares"].max():
            continue
        given, came = -net["worth"].clip(upper=0).sum(), net["worth"].clip(lower=0).sum()
        if given / _MOST_UNEQUAL < came < given * _MOST_UNEQUAL:
            continue
        key = f"merger on {show_date(own['date'].min())}"
        if key not in findings.doubts.open:
            findings.ask(
                key,
                f"On {show_date(old['date'])} a merger takes shares worth {given:,.2f}, and brings "
                f"{came:,.2f}. A row may be missing, or the prices may be those of another asset: "
                "give the right name in `symbols`.",
                {"prices": "The prices are right, and the difference is a gain or a loss."},
                "prices",
                own,
                came - given,
            )


def _with_lost_shares_settled(
    count: ShareCount, mergers: pd.DataFrame, valuation: Valuation, findings: Findings
) -> ShareCount:
    """Shares that leave for nothing are lost if their prices end there, and else in doubt."""
    market, rows = valuation.market, count.rows
    returns = mergers[(mergers["shares"] > 0) | (mergers["amount"] > 0)]
    for label, row in mergers[(mergers["shares"] < 0) & (mergers["amount"] == 0)].iterrows():
        later = valuation.days > row["date"] + NEAR
        if len(_near(returns, row)) or not market.tradable[later, row["column"]].any():
            continue
        name = market.assets[row["column"]]
        answer = findings.ask(
            f"removal of {name}",
            f"On {show_date(row['date'])}, {-row['shares']:g} shares of "
            f"{with_exports_name(name, mergers.loc[[label]])} leave as in a merger, but nothing "
            "comes in return, and its prices go on. Where did they go?",
            {"transfer": "They were taken out of the account.", "lost": "They were lost."},
            "transfer",
            mergers.loc[[label]],
            row["shares"] * valuation.price(row["close"], row["column"]),
        )
        if answer == "transfer":
            rows = changed(rows, [label], kind="transfer", assumed=True)
    return count if rows is count.rows else replace(count, rows=rows)


def with_both_sides_at_once(rows: pd.DataFrame, valuation: Valuation) -> pd.DataFrame:
    """Old shares leave at the close at which the new ones or the cash come."""
    if not (merging := of_kind(rows, "merger")).any():
        return rows
    mergers = rows[merging]
    returns = mergers[(mergers["shares"] > 0) | (mergers["amount"] > 0)]
    closes = {}
    for label, old in mergers[(mergers["shares"] < 0) & (mergers["amount"] == 0)].iterrows():
        if (new := counterpart(old, returns, valuation)) is not None:
            closes[label] = new["close"]
    return changed(rows, list(closes), close=list(closes.values()))


def counterpart(row: Any, others: pd.DataFrame, valuation: Valuation) -> Any:
    """The other side of a row of a merger: the nearest in time, and then in value. Or None."""
    near = _near(others, row)
    if near.empty:
        return None
    gaps = abs(near["date"] - row["date"])
    near = near[gaps == gaps.min()]
    worth = abs(row["shares"]) * valuation.price(row["close"], row["column"])
    theirs = abs(near["shares"]) * valuation.price(near["close"], near["column"])
    return near.iloc[int(np.argmin(abs(np.maximum(theirs, near["amount"]) - worth)))]


def _near(rows: pd.DataFrame, row: Any) -> pd.DataFrame:
    return pd.DataFrame(
        rows[(rows["owner"] == row["owner"]) & (abs(rows["date"] - row["date"]) <= NEAR)]
    )


def _old_shares(
    row: Any, count: ShareCount, valuation: Valuation, trade_priced: set[int]
) -> tuple[int, float] | None:
    """The column and count of shares that are kept for good, though they seem to merge here."""
    market, days = valuation.market, valuation.days
    assets = pd.DataFrame({"owner": row["owner"], "column": range(market.n_assets)})
    before = count.held(assets.assign(date=row["date"]), OPENING)
    if row["shares"] > 0 and np.isclose(before[row["column"]], row["shares"]):
        return row["column"], row["shares"]
    kept = np.flatnonzero((before > 1e-6) & (count.held(assets.assign(date=days[-1])) > 1e-6))
    kept = np.setdiff1d(kept, list(trade_priced)).astype(np.int64)
    if row["shares"] == 0:
        kept = kept[kept == row["column"]]
        # Cash for a fraction is little, and cash for the whole holding takes its shares.
        worth = before[kept] * valuation.price(row["close"], kept)
        paid = row["amount"] * valuation.rate(row["currency"], np.array([row["close"]]))[0]
        if (before[kept] >= 2).any() and paid > 0.8 * worth.sum():
            return row["column"], float(before[row["column"]])
    tradable = market.tradable[:, kept]
    last_days = days[market.n_periods - tradable[::-1].argmax(axis=0)]
    ended = (last_days < days[-1] - NEAR) & (abs(last_days - row["date"].to_datetime64()) <= NEAR)
    return (int(kept[ended][0]), float(before[kept[ended][0]])) if ended.any() else None
