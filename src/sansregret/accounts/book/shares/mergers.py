"""Mergers and changes of name: which shares were given for which."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import in_money, near, rows_like
from sansregret.accounts.book.shares.counting import EVENT, ShareCount
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import of_kind
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.display import show_date

_OF_MERGER = [*EVENT, "close", "shares", "amount", "currency", "source", "line", "line_word"]
_MOST_UNEQUAL = 2.0  # by the day of a merger, the old shares' price has taken in any premium


def settle_mergers(count: ShareCount, findings: Findings) -> ShareCount:
    """Ask about those that lack a side, and give both sides of the others one close."""
    if (mergers := count.rows.loc[of_kind(count.rows, "merger"), _OF_MERGER]).empty:
        return count
    valuation, taken, parents, closes = count.valuation, mergers[mergers["shares"] < 0], {}, {}
    _ask_about_unequal_sides(mergers, valuation, findings)
    for label, row in mergers[mergers["shares"] >= 0].iterrows():
        if near(taken, row).empty and len(left := _shares_that_left(count, row, findings)):
            count, taken = count.adding(left), pd.concat([taken, left[_OF_MERGER]])
        if (old := _counterpart(row, taken.assign(amount=0.0), valuation)) is not None:
            parents[label] = old["column"]
    mergers = count.rows.loc[of_kind(count.rows, "merger"), _OF_MERGER]
    returns = mergers[(mergers["shares"] > 0) | (mergers["amount"] > 0)]
    for label, row in mergers[(mergers["shares"] < 0) & (mergers["amount"] == 0)].iterrows():
        if (new := _counterpart(row, returns, valuation)) is not None:
            closes[label] = new["close"]
        else:
            count = _with_lost_shares_settled(count, row, findings)
    count = count.changing(list(parents), parent=list(parents.values()))
    return count.changing(list(closes), close=list(closes.values()))


def _shares_that_left(count: ShareCount, row: Any, findings: Findings) -> pd.DataFrame:
    """A merger that takes no old shares away would count them twice, unless it is a spin-off."""
    if (old := _old_shares(row, count)) is None:
        return count.rows[:0]
    (column, shares), own = old, count.rows.loc[[row.name]]
    answer = findings.ask(
        f"merger of {count.valuation.market.assets[column]}",
        f"{count.name({'column': column})} seems to merge or change its name on "
        f"{show_date(row['date'])}, but none of its {shares:g} shares leave the account. Did they?",
        {"left": "They left, in return for what this row brings.", "kept": "They were kept."},
        "left",
        own,
        shares * count.valuation.price(row["close"], column),
    )
    left = rows_like(own, kind="merger", column=column, shares=-shares)
    return left if answer == "left" else left[:0]


def _ask_about_unequal_sides(rows: pd.DataFrame, valuation: Valuation, findings: Findings) -> None:
    """Shares from a merger have no trade to show that their prices are another asset's."""
    prices = valuation.price_of(rows)
    worth = rows["shares"] * prices + in_money(rows, rows["amount"], valuation)
    unpriced = (rows["shares"] != 0) & (rows["column"].isin(valuation.trade_priced) | (prices == 0))
    sides = rows.assign(worth=worth, unpriced=unpriced)
    for _, old in sides[(sides["shares"] < 0) & (sides["amount"] == 0)].iterrows():
        own = near(sides, old)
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


def _with_lost_shares_settled(count: ShareCount, row: Any, findings: Findings) -> ShareCount:
    """Shares that leave for nothing are lost if their prices end there, and else in doubt."""
    valuation = count.valuation
    if not valuation.market.tradable[valuation.days > row["date"] + NEAR, row["column"]].any():
        return count
    answer = findings.ask(
        f"removal of {valuation.market.assets[row['column']]}",
        f"On {show_date(row['date'])}, {-row['shares']:g} shares of {count.name(row)} leave as in "
        "a merger, but nothing comes in return, and its prices go on. Where did they go?",
        {"transfer": "They were taken out of the account.", "lost": "They were lost."},
        "transfer",
        count.rows.loc[[row.name]],
        row["shares"] * valuation.price_of(row),
    )
    return count if answer == "lost" else count.changing([row.name], kind="transfer", assumed=True)


def _counterpart(row: Any, others: pd.DataFrame, valuation: Valuation) -> Any:
    """The other side of a row of a merger: the nearest in time, and then in value. Or None."""
    if (others := near(others, row)).empty:
        return None
    worth = np.maximum(abs(others["shares"]) * valuation.price_of(others), others["amount"])
    misfits = abs(worth - abs(row["shares"]) * valuation.price_of(row))
    return others.iloc[np.lexsort((misfits, abs(others["date"] - row["date"])))[0]]


def _old_shares(row: Any, count: ShareCount) -> tuple[int, float] | None:
    """The column and count of shares that are kept for good, though they seem to merge here."""
    valuation, market, days = count.valuation, count.valuation.market, count.valuation.days
    before = count.holdings_before(row["owner"], row["date"])
    if row["shares"] > 0 and np.isclose(before[row["column"]], row["shares"]):
        return row["column"], row["shares"]
    in_the_end = count.holdings_before(row["owner"], days[-1] + np.timedelta64(1, "D"))
    kept = np.flatnonzero((before > 1e-6) & (in_the_end > 1e-6))
    kept = np.setdiff1d(kept, valuation.trade_priced).astype(np.int64)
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
