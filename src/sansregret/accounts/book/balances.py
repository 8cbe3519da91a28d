"""The book beside the figures that the broker states: running balances, totals and the value."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import are_among, rows_like, with_rows
from sansregret.accounts.book.shares.counting import EVENT, HOLDING, ShareCount
from sansregret.accounts.book.shares.openings import with_opening_shares
from sansregret.accounts.findings import Findings
from sansregret.accounts.questions import SMALL, Check, show_money
from sansregret.accounts.schema import CASH
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.display import show_count, show_date, show_some


class _Followed(NamedTuple):
    opening: float
    """What the first balances show to have been there before the first row."""
    agrees: list[bool]
    """For each day with a balance."""
    parted: pd.DataFrame
    """A row for each day from which the two never agree again, with its `gap` to the book."""


def follow_cash_balances(rows: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Add the cash that the first balance shows, and ask where the book parts from later ones."""
    added, agreeing, purse = [], [], ["owner", "currency"]
    stating = _of_those_that_state(rows, "cash_balance", purse).sort_values("sequence")
    for (_, code), own in stating.groupby(purse, observed=True):
        slack = min(0.02 + 0.005 * len(own), 1.0)  # each amount is rounded to a cent
        followed = _follow(own, own["cash_balance"], own["amount"].cumsum(), slack)
        if followed.opening:
            first = own.iloc[[int(own["date"].argmin())]]
            added.append(
                rows_like(first, kind="deposit", asset=CASH, amount=followed.opening, opening=True)
            )
        if followed.parted.empty:
            agreeing += followed.agrees
            continue
        row = followed.parted.iloc[0]
        text = (
            f"On {show_date(row['date'])} the broker's balance is "
            f"{show_money(row['cash_balance'], str(code))}, but the rows up to there add up to "
            f"{row['cash_balance'] - row['gap']:,.2f}, and the two never agree again."
        )
        answer = findings.disagree(
            Check("cash", False, text, len(followed.agrees)),
            f"balance of {code or 'cash'} on {show_date(row['date'])}",
            "A row is missing or misread there. What is the difference?",
            followed.parted[:1],
            abs(followed.parted["gap"]).max(),
            str(code),
            deposit="Follow the broker, and count each difference as paid in or out.",
            income="Follow the broker, and count each difference as income or a cost.",
        )
        if answer in ("deposit", "income"):
            kind = "deposit" if answer == "deposit" else "interest"
            added.append(rows_like(followed.parted, kind=kind, amount=_steps(followed.parted)))
    if agreeing:
        text = f"The cash agrees with the broker's running balance {_on_days(agreeing)}."
        findings.checks.append(Check("cash", True, text, len(agreeing)))
    return with_rows(rows, *added)


def follow_share_balances(count: ShareCount, findings: Findings) -> ShareCount:
    """The same for a running balance of shares."""
    rows, valuation = count.rows, count.valuation
    if rows["share_balance"].isna().all():
        return count
    moves = _of_those_that_state(rows[rows["shares"] != 0], "share_balance", HOLDING)
    moves, openings, added, agreeing = moves.sort_values(["date", "sequence"]), [], [], []
    from_here_on = moves[::-1].groupby(EVENT)["shares"].cumsum()[::-1]
    booked = count.held(moves) - from_here_on + moves["shares"]
    # Gaps are compared in the shares of before any split.
    moves = moves.assign(growth=count.growth(moves), booked=booked)
    for _, own in moves.groupby(HOLDING):
        stated, booked = own["share_balance"] / own["growth"], own["booked"] / own["growth"]
        followed = _follow(own, stated, booked, 1e-3 + 1e-5 * abs(booked).max())
        if followed.opening:
            openings.append(own[:1].assign(shares=followed.opening * own["growth"].iloc[0]))
        if followed.parted.empty:
            agreeing += followed.agrees
            continue
        row = followed.parted.iloc[0]
        name, gap = valuation.market.assets[row["column"]], row["gap"] * row["growth"]
        text = (
            f"On {show_date(row['date'])} the broker counts {row['share_balance']:g} shares of "
            f"{count.name(row)}, but the rows up to there give "
            f"{row['share_balance'] - gap:g}, and the two never agree again."
        )
        answer = findings.disagree(
            Check("shares", False, text, len(followed.agrees)),
            f"balance of {name} on {show_date(row['date'])}",
            "A row is missing or misread there.",
            followed.parted[:1],
            gap * valuation.price_of(row),
            transfer="Follow the broker, and count them as transferred.",
        )
        if answer == "transfer":
            shares = _steps(followed.parted) * followed.parted["growth"]
            added.append(rows_like(followed.parted, kind="transfer", shares=shares))
    if agreeing:
        text = f"The shares agree with the broker's running counts {_on_days(agreeing)}."
        stating = moves["share_balance"].notna()[::-1].groupby([moves["owner"], moves["column"]])
        if later := int((stating.cumsum() == 0).sum()):
            text += f" It states none for {show_count(later, 'later row')}."
        findings.checks.append(Check("shares", True, text, len(agreeing)))
    count = count.adding(*added)
    return with_opening_shares(count, pd.concat(openings)) if openings else count


def check_totals(totals: pd.DataFrame, valuation: Valuation, findings: Findings) -> None:
    """The sum of a file's amounts, beside the total that it states in each currency."""
    totals = totals.assign(gap=totals["stated"] - totals["counted"])
    for _, own in totals.groupby("file"):
        off = own[own["gap"].abs() > own["slack"] + 1e-6 * own["stated"].abs()]
        opening, what = f"The amounts in {own['source'].iloc[0]} add up to", own["what"].iloc[0]
        if off.empty or _cancel_out(own, off.index, valuation):
            sums = show_some(map(show_money, own["stated"], own["currency"]))
            findings.checks.append(Check("totals", True, f"{opening} {what}, {sums}.", len(own)))
            continue
        for label, total in off.iterrows():
            stated = show_money(total["stated"], total["currency"])
            findings.disagree(
                Check(
                    "totals", False, f"{opening} {total['counted']:,.2f}, but {what} is {stated}."
                ),
                f"total of {stated}",
                "Rows or tables may be missing or changed. If so, export the whole file again.",
                off.loc[[label]],
                total["gap"],
                total["currency"],
            )


def _cancel_out(totals: pd.DataFrame, off: pd.Index, valuation: Valuation) -> bool:
    """A sum can be listed in one currency, and paid in another, at an earlier day's rate."""
    if totals["currency"].nunique() < 2:
        return False
    rates = valuation.rate(totals["currency"], np.full(len(totals), valuation.market.n_periods))
    gaps, slack = totals["gap"] * rates, totals["slack"] * rates
    largest = gaps[off].abs().max()
    offset = largest <= slack.sum() and abs(gaps.sum()) <= 0.1 * largest
    return bool(offset or abs(gaps[off].sum()) <= slack[off].sum())


def check_value(stated: float, booked: float, valuation: Valuation, findings: Findings) -> None:
    """Prices differ by the hour, so the two agree within 1%."""
    day, worth = show_date(valuation.market.index[-1]), show_money(booked, valuation.currency)
    text, theirs = f"The book's value on {day}, {worth},", f"the broker's {stated:,.2f}"
    if abs(booked - stated) <= SMALL * abs(stated) + 0.005:
        findings.checks.append(Check("value", True, f"{text} agrees with {theirs}."))
        return
    advice = (
        "Check that the prices run to the day of that total, and that the export is whole. Giving "
        "your `positions` would show which holding differs."
    )
    check = Check("value", False, f"{text} is not within 1% of {theirs}.")
    findings.disagree(check, f"value of {stated:.2f}", advice, None, booked - stated)


def _of_those_that_state(rows: pd.DataFrame, balance: str, keys: list[str]) -> pd.DataFrame:
    stated = rows[rows[balance].notna()]
    return rows[are_among(rows, stated, keys)] if len(stated) else stated


def _follow(rows: pd.DataFrame, stated: Any, booked: Any, slack: float) -> _Followed:
    """Exports shuffle the rows of a day, so a day agrees if any balance is a row's or its end's."""
    day = (rows["date"] != rows["date"].shift()).cumsum()
    gaps = pd.DataFrame(
        {"own": stated - booked, "end": stated - booked.groupby(day).transform("last")}
    )
    gaps, day = gaps[stated.notna()], day[stated.notna()]

    def agreeing(opening: float) -> Any:
        return (abs(gaps - opening) <= slack).any(axis=1).groupby(day).any()

    first_day = gaps[day == day.iloc[0]].to_numpy()
    openings = [0.0, *dict.fromkeys(gap for gap in first_day.T.ravel()[:20] if gap > slack)]
    if agreeing(0.0).iloc[[0, -1]].all():
        openings = [0.0]
    opening = max(openings, key=lambda opening: agreeing(opening).sum())
    agrees, gap = agreeing(opening), gaps["own"] - opening
    # Each day from the parting on gives its last row, and the first row that is off is named.
    parting = day > agrees.index[agrees].to_numpy().max(initial=0)
    off = parting & (abs(gap) > slack)
    shown = parting & (~day.duplicated(keep="last") | (off & (off.cumsum() == 1)))
    parted = rows.loc[day.index[shown]].assign(gap=gap[shown])
    # The balance that told the opening cannot fail to agree with it.
    return _Followed(round(float(opening), 8), agrees.tolist()[1 if opening else 0 :], parted)


def _steps(parted: pd.DataFrame) -> Any:
    return np.diff(parted["gap"], prepend=0.0).round(8)


def _on_days(agreeing: list[bool]) -> str:
    agreed, days = sum(agreeing), len(agreeing)
    if agreed < days:
        return f"at the end, and on {agreed:,} of {days:,} days"
    return f"on {'all ' if days > 1 else ''}{show_count(days, 'day')}"
