"""Positions beside transactions: the book is rolled back from the first, and checked by all."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import may_omit_splits, rows_like, stated_prices, with_rows
from sansregret.accounts.book.shares.counting import ShareCount
from sansregret.accounts.book.shares.openings import with_opening_shares
from sansregret.accounts.book.shares.split_ratios import is_visible
from sansregret.accounts.findings import Findings
from sansregret.accounts.questions import Check, show_money
from sansregret.accounts.schema import CASH, cash_slack
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.display import show_count, show_date, show_some
from sansregret.market.alignment import rows_known_at

# Positions within an export of transactions, and positions beside it, must each agree.
_STATEMENT = ["owner", "date", "beside"]
_SAME_DAY = "It is best to export both on the same day, with every transaction up to then."


def dated(
    stated: pd.DataFrame, rows: pd.DataFrame, valuation: Valuation, findings: Findings
) -> pd.DataFrame:
    """The positions with their day and their `close`. With no date they follow the last row."""
    dates = pd.DatetimeIndex(stated["date"]).tz_localize(None).normalize().as_unit("us")
    if dates.hasnans:
        day = _day_of_undated(stated[dates.isna()], rows, valuation, findings)
        dates = pd.DatetimeIndex(dates.fillna(pd.Timestamp(day)))
    closes = rows_known_at(pd.DatetimeIndex(valuation.days), dates, "The positions", closing=True)
    return stated.assign(date=dates, close=np.maximum(closes, 0))


def roll_back_shares(count: ShareCount, stated: pd.DataFrame, findings: Findings) -> ShareCount:
    """Shares that the first positions have beyond the transactions were there from the start."""
    if stated.empty:
        return count
    firsts = stated[_STATEMENT].drop_duplicates().sort_values(_STATEMENT).drop_duplicates("owner")
    gaps = _gaps(count, stated.merge(firsts))
    # So was a short that they have beyond the transactions' own.
    gaps = gaps[(gaps["shares"] > 0) | gaps["shares"].between(gaps["stated"], 0)]
    if may_omit_splits(count.rows).any():
        _ask_about_later_splits(gaps, count.valuation, findings)
    return with_opening_shares(count, gaps)


def check_shares(count: ShareCount, stated: pd.DataFrame, findings: Findings) -> ShareCount:
    """Ask about each statement whose shares the book does not have."""
    valuation = count.valuation
    rolled_back = set(count.rows["owner"][count.rows["opening"] & (count.rows["shares"] != 0)])
    for _, positions in stated.groupby(_STATEMENT):
        gaps, first = _gaps(count, positions), positions.iloc[0]
        where = _where(positions)
        n_held = positions["column"][positions["column"] >= 0].nunique()
        if gaps.empty:
            # What was rolled back from a statement cannot fail to agree with it.
            if first["owner"] not in rolled_back and n_held:
                text = f"The shares of {show_count(n_held, 'position')} agree with {where}."
                findings.checks.append(Check("positions", True, text, n_held))
            rolled_back.discard(first["owner"])
            continue
        names = valuation.market.columns[gaps["column"]]
        counts = zip(gaps["stated"], names, gaps["stated"] - gaps["shares"], strict=True)
        listed = show_some(f"{theirs:g} {name}, not {ours:g}" for theirs, name, ours in counts)
        text = f"The positions in {where} do not agree with the transactions: they have {listed}."
        answer = findings.disagree(
            Check("positions", False, text, n_held),
            f"positions of {show_date(first['date'])}",
            _SAME_DAY,
            gaps,
            abs(gaps["shares"]) @ valuation.price_of(gaps),
            transfer="Follow the positions, by transfers on their date.",
        )
        if answer == "transfer":
            closes = valuation.closes_on_or_after(gaps["date"])
            added = rows_like(gaps, kind="transfer", shares=gaps["shares"], close=closes)
            count = count.adding(added)
    return count


def follow_cash(
    rows: pd.DataFrame, stated: pd.DataFrame, valuation: Valuation, findings: Findings
) -> pd.DataFrame:
    """Roll the cash back from its first statement, and check it against the others."""
    stated = stated[
        (stated["asset"] == CASH) & ~stated["owner"].isin(rows["owner"][rows["cashless"]])
    ]
    if stated.empty:
        return rows
    ours, theirs = (
        each["currency"].astype(str).replace("", valuation.unnamed_currency)
        for each in (rows, stated)
    )
    added, several = [], theirs.nunique() > 1
    for (owner, code), positions in stated.groupby([stated["owner"], theirs]):
        own = rows[(rows["owner"] == owner) & (ours == code)]
        slack, carried = cash_slack(own["amount"]), 0.0
        for k, (_, lines) in enumerate(positions.groupby(["date", "beside"])):
            first, given = lines[:1], lines["cash"].sum()
            date = first["date"].iloc[0]
            gap = given - carried - own["amount"][own["date"] <= date].sum()
            stated_start = lines["starting_cash"].sum()
            on_loan = stated_start <= -0.05 and abs(gap - stated_start) <= slack
            earlier = k == 0 and (gap >= 0.05 or on_loan)
            if not earlier and abs(gap) <= slack:
                text = f"The cash{f' in {code}' if several else ''} agrees with {_where(lines)}."
                findings.checks.append(Check("cash", True, text))
                continue
            answer = "opening" if earlier else _asked_about_cash(lines, gap, k == 0, findings)
            if answer == "opening":
                start = min([date, *rows["date"][rows["owner"] == owner].nsmallest(1)])
                close = (
                    0 if start <= rows["date"].min() else valuation.closes_on_or_after([start])[0]
                )
                cells = {"date": start, "close": close, "amount": [gap], "opening": True}
                added.append(rows_like(first, kind="deposit", **cells))
                carried = gap
            elif answer == "deposit":
                closes = valuation.closes_on_or_after(first["date"])
                added.append(rows_like(first, kind="deposit", amount=gap, close=closes))
                carried += gap
    return with_rows(rows, *added)


def _asked_about_cash(
    lines: pd.DataFrame, gap: float, first: bool, findings: Findings
) -> str | None:
    given, code = lines["cash"].sum(), lines["currency"].iloc[0]
    text = (
        f"The cash in {_where(lines)}, {show_money(given, code)}, does not agree with the "
        f"{given - gap:,.2f} that follows from the transactions."
    )
    key = f"cash of {show_date(lines['date'].iloc[0])}{f' in {code}' if code else ''}"
    choices = {"deposit": "Follow the positions: the difference was paid in or out."}
    if first:
        choices["opening"] = "The export begins in the middle, and the account starts with a loan."
        if findings.doubts.answers.get(key) == "opening":  # then the two agree by construction
            return findings.ask(key, text, choices, None, lines)
    return findings.disagree(
        Check("cash", False, text), key, _SAME_DAY, lines, gap, code, **choices
    )


def _where(positions: pd.DataFrame) -> str:
    return f"{positions['source'].iloc[0]} of {show_date(positions['date'].iloc[0])}"


def _gaps(count: ShareCount, statements: pd.DataFrame) -> pd.DataFrame:
    """A row for each asset with the `shares` by which its `stated` count exceeds the book's."""
    keys, held = [*_STATEMENT, "column"], statements[statements["column"] >= 0]
    listed = held.drop_duplicates(keys).set_index(keys)
    listed = listed.assign(stated=held.groupby(keys)["shares"].sum()).reset_index()
    of_asset = ["column", "asset", "label", "isin", "name", "currency"]
    latest = count.moves.drop_duplicates(["owner", "column"], keep="last").index
    moved = count.rows.loc[latest, ["owner", *of_asset]]
    headings = statements.drop_duplicates(_STATEMENT).drop(columns=of_asset)
    unlisted = headings.merge(moved).assign(stated=0.0, estimated=False)
    both = pd.concat([listed, unlisted]).drop_duplicates(keys).reset_index(drop=True)
    booked = count.held(both)
    slack = np.where(both["estimated"], 0.02, 1e-5) * abs(booked)
    slack = np.maximum(slack, count.rounding[both["column"]])
    return both.assign(shares=both["stated"] - booked)[abs(both["stated"] - booked) > slack]


def _ask_about_later_splits(gaps: pd.DataFrame, valuation: Valuation, findings: Findings) -> None:
    """Shares that the trades do not explain may come from a split after the prices end."""
    late, market = gaps[gaps["date"] > valuation.days[-1] + NEAR], valuation.market
    late = late.assign(price=late["price"].fillna(late["value"] / late["stated"]))
    moves = stated_prices(late, valuation) / valuation.quotes[-1, late["column"]]
    if len(late := late[np.isnan(moves) | is_visible(moves)]):
        findings.ask(
            "splits after the prices",
            f"The trades do not explain the shares of {show_some(late['asset'])}, which may have "
            f"split after {market.name} ends on {show_date(market.index[-1])}. Give prices up to "
            f"{show_date(late['date'].max())}. To stop the audit sooner, give `end`.",
            {"none": "There was no split, and those shares were held from the start."},
            None,
            late,
        )


def _day_of_undated(
    stated: pd.DataFrame, rows: pd.DataFrame, valuation: Valuation, findings: Findings
) -> Any:
    """That of the last transaction or, if a split came since, the one that their prices fit."""
    first, splits = int(rows["close"].max()), valuation.market.splits
    held = stated[stated["column"] >= 0]
    if splits is None or (splits[first + 1 :, held["column"]] == 1).all():
        return rows["date"].max()
    if len(held := held[held["price"] > 0]):
        prices = stated_prices(held.assign(close=valuation.market.n_periods), valuation)
        with np.errstate(divide="ignore"):
            misfits = abs(np.log(valuation.quotes[first:, held["column"]] / prices))
        return valuation.days[first + int(np.nansum(misfits, axis=1).argmin())]
    answer = findings.ask(
        "date of the positions",
        "The positions have no date, and one of their assets split after the last transaction. "
        "It is best to add a column of dates. When were they held?",
        {"now": "At the last close.", "then": "Just after the last transaction."},
        None,
        stated,
    )
    return rows["date"].max() if answer == "then" else valuation.days[-1]
