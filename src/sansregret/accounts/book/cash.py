"""The cash side of the book. Arrays have an entry for each close, and one for what came later."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import (
    before_charges,
    by_close,
    changed,
    closes_of,
    in_money,
    rows_like,
    with_rows,
)
from sansregret.accounts.findings import Findings
from sansregret.accounts.questions import show_money
from sansregret.accounts.schema import CASH, CONTRACT, of_kind
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.arrays import Floats, Integers, Mask, stretches
from sansregret.display import show_date
from sansregret.errors import InputError

OVERDRAFT = 0.02
"""Cash can be this share of the account below 0, as fees and unsettled trades leave it."""
_MOST_BORROWED = 6  # times the account's value. No broker lends more
_LOWEST_RATE = 0.001  # a year. No broker lends for less
_USUAL_RATE = 0.01  # or more, which speaks for a loan even where opening cash would do
_OF_CASH = ["owner", "date", "close", "amount", "currency", "cashless"]
_OF_CASH += ["source", "line", "line_word"]
_OVERDRAWN = "cash in {} below 0"
_LOAN = "It was borrowed, and is booked as it stands."


def cash_by_close(rows: pd.DataFrame, valuation: Valuation) -> Floats:
    """Each currency has its own balance, which is worth what the day's rate makes it."""
    balances = _balances(rows, valuation)
    worth = (_worth(balance, code, valuation) for code, balance in balances.items())
    return sum(worth, np.zeros(len(valuation.days) + 1))


def _balances(rows: pd.DataFrame, valuation: Valuation) -> dict[str, Floats]:
    amounts, balances = rows["amount"].where(~rows["cashless"], 0.0), dict[str, Any]()
    for code in rows["currency"].unique():
        moves = by_close(rows, amounts.where(rows["currency"] == code, 0.0), valuation)
        named = code or valuation.unnamed_currency
        balances[named] = balances.get(named, 0.0) + moves.cumsum()
    return balances


def _worth(balance: Floats, currency: str, valuation: Valuation) -> Floats:
    """Rates are needed only while some is held."""
    worth, closes = balance.copy(), np.flatnonzero(abs(balance) > 1e-9)
    worth[closes] *= valuation.rate(currency, closes)
    return worth


def with_foreign_fees(rows: pd.DataFrame, valuation: Valuation, findings: Findings) -> pd.DataFrame:
    """Add each `foreign_fee` to its row's `fee`, at the day's rate. The cash stays as it is."""
    for code, own in rows[rows["foreign_fee"] != 0].groupby("fee_currency", observed=True):
        try:
            fees = own["foreign_fee"] * valuation.rate(code, closes_of(own))
        except InputError:
            findings.ask(
                f"fees in {code}",
                f"Trades cost {show_money(own['foreign_fee'].sum(), str(code))} in fees, for which "
                "there is no exchange rate. Give `rates` to count them as fees.",
                {"price": "They count in the shares' price. The value and the gain are the same."},
                "price",
                own,
                stake=0.0,
            )
        else:
            rows = changed(rows, own.index, fee=own["fee"] + fees / in_money(own, 1.0, valuation))
    return rows


def with_lone_exchanges_settled(
    rows: pd.DataFrame, valuation: Valuation, findings: Findings
) -> pd.DataFrame:
    """One side of a currency exchange without its other side would count as a gain or a loss."""
    if (sides := rows[of_kind(rows, "exchange")]).empty:
        return rows
    worth = pd.Series(in_money(sides, before_charges(sides), valuation), sides.index)
    for keys in (["owner", "close"], ["owner"]):  # the two sides can be booked on different days
        groups = [sides.loc[worth.index, key] for key in keys]
        net, both = (each.groupby(groups).transform("sum") for each in (worth, worth.abs()))
        worth = worth[net.abs() > 0.5 * both]
    if worth.empty:
        return rows
    answer = findings.ask(
        "exchanges with one side",
        "The export lists one side of a currency exchange, but not the other. It is best to add "
        "the other side. How does this one count?",
        {
            "deposit": "The cash came from outside or went there, which is no gain and no loss.",
            "ignore": "The row changes nothing.",
        },
        "deposit",
        sides.loc[worth.index],
        worth.abs().sum(),
    )
    if answer == "ignore":
        return changed(rows, worth.index, kind="ignore", amount=0.0, fee=0.0, tax=0.0)
    return changed(rows, worth.index, kind="deposit", assumed=True)


def settle_overdrafts(
    rows: pd.DataFrame,
    stated: pd.DataFrame,
    values: Floats,
    valuation: Valuation,
    findings: Findings,
) -> tuple[pd.DataFrame, bool]:
    """Ask about cash that lasts below 0. Returns the rows, and whether anything is borrowed.

    `values` are the whole account's, at each close.
    """
    kept = rows[_OF_CASH].assign(on_loan=rows["borrowed"] & of_kind(rows, "interest"))
    kept["close"] = _closes_of_payment(rows, valuation)
    # What the broker states of the cash leaves no doubt, whatever its sign.
    stating = {
        *stated["owner"][stated["asset"] == CASH],
        *rows["owner"][rows["cash_balance"].notna()].unique(),
    }
    midway = rows["owner"][rows["file"].isin(rows["file"][rows["opening"]])].unique()
    allowed = np.maximum(OVERDRAFT * values, 1.0)
    added, borrows = [], False
    accounts = kept[~kept["cashless"]].groupby("owner")
    for number, (owner, own) in enumerate(accounts, 1):
        on_margin = bool(own["on_loan"].any())
        rate = _rate_of_loan(own, values, valuation) if on_margin else 0.0
        if owner in stating or (rate >= _LOWEST_RATE and owner not in midway):
            borrows |= on_margin
            continue
        exchanges = _missing_exchanges(own, allowed, valuation, findings)
        own = pd.concat([own, exchanges[_OF_CASH]]) if len(exchanges) else own
        key = "cash below 0" if accounts.ngroups == 1 else f"cash below 0 in account {number}"
        lent = _USUAL_RATE <= rate < np.inf
        opening = _missing_cash(own, key, allowed, owner in midway, lent, valuation, findings)
        added += [exchanges] if opening is None else [exchanges, opening]
        borrows |= opening is None
    return with_rows(rows, *added), borrows


def _closes_of_payment(rows: pd.DataFrame, valuation: Valuation) -> Integers:
    """Nobody needs the cash for an assignment at once: its shares are often sold the next day."""
    closes = closes_of(rows)
    ended = (rows["contracts"] != 0) & (abs(before_charges(rows)) < 0.005)
    if not ended.any():
        return closes
    assigned = of_kind(rows, "buy") & rows["date"].isin(rows["date"][ended]).to_numpy()
    assigned &= (rows["shares"] % CONTRACT == 0).to_numpy()
    later = np.maximum(closes, np.minimum(closes + 1, len(valuation.days) - 1))
    return np.where(assigned, later, closes)


def advances(cash: Floats, values: Floats, valuation: Valuation, findings: Findings) -> Floats:
    """The money that was spent some days before it arrived, and so counts as paid in already."""
    days, advanced = valuation.days, np.zeros(len(cash))
    for start, end in stretches(cash < -np.maximum(OVERDRAFT * values, 1.0)):
        if end + 1 < len(cash) and days[end] - days[start] <= NEAR:
            advanced[start : end + 1] = -cash[start : end + 1]
    if advanced.any():
        findings.notes.append(
            f"The cash was below 0 for some days, at most by {advanced.max():,.2f} on "
            f"{show_date(valuation.market.index[int(advanced.argmax())])}. A deposit that came "
            "days after it was spent counts from then."
        )
    return advanced


def _rate_of_loan(rows: pd.DataFrame, values: Floats, valuation: Valuation) -> float:
    """The yearly interest on the cash below 0. It is infinite if none was due yet.

    A loan that is too cheap shows that the export lacks some deposits. One too large gives 0.
    """
    loans = np.maximum(-cash_by_close(rows, valuation)[:-1], 0.0)
    # For some days it can be any size, as where the first deposit is spent before it arrives.
    too_large = loans > np.maximum(_MOST_BORROWED * values, 1.0)
    if too_large[-1] or _lasting_overdraft(too_large, valuation) is not None:
        return 0.0
    # Interest is charged in arrears, so that of the last two months may be still to come.
    days = np.minimum(valuation.days, rows["date"].max().to_datetime64() - np.timedelta64(62, "D"))
    years = np.diff(days) / np.timedelta64(365, "D")
    charged = rows[rows["on_loan"]]
    paid = abs(in_money(charged, charged["amount"], valuation)).sum()
    owed = loans[:-1] @ years
    return float(paid / owed) if owed > 0 else np.inf


def _missing_exchanges(
    rows: pd.DataFrame, allowed: Floats, valuation: Valuation, findings: Findings
) -> pd.DataFrame:
    """One currency spent out of another's balance was either exchanged or borrowed."""
    balances, added = _balances(rows, valuation), [rows_like(rows[:0])]
    worth = {code: _worth(balance, code, valuation) for code, balance in balances.items()}
    if len(balances) < 2:
        return added[0]
    total = np.sum([*worth.values()], axis=0)
    for code, balance in balances.items():
        covered = worth[code] - np.minimum(total, 0)
        if (start := _lasting_overdraft(covered[:-1] < -allowed, valuation)) is None:
            continue
        bought = np.diff(np.maximum.accumulate(np.maximum(-balance, 0)), prepend=0.0)
        closes = np.flatnonzero(bought > 1e-9)
        payer = max(worth, key=lambda other: (other != code, worth[other][start]))
        paid = -bought[closes] * valuation.rate(code, closes) / valuation.rate(payer, closes)
        last_rates = valuation.rate(pd.Series([code, payer]), np.full(2, len(balance)))
        own = rows[rows["currency"].isin([code, ""]) & (rows["amount"] < 0)]
        answer = findings.ask(
            _OVERDRAWN.format(code),
            f"The cash in {code} stays below 0 from {show_date(valuation.market.index[start])}, "
            "while another currency covers it. The export lists no exchange between them.",
            {"exchanged": f"It was bought with {payer}, at each day's rate.", "loan": _LOAN},
            "exchanged",
            own[own["close"] <= start][-1:],
            last_rates @ [bought.sum(), paid.sum()],
        )
        if answer == "exchanged":
            days = rows.drop_duplicates("close").set_index("close", drop=False).loc[closes]
            added.append(rows_like(days, kind="exchange", amount=bought[closes], currency=code))
            added.append(rows_like(days, kind="exchange", amount=paid, currency=payer))
    return with_rows(*added)


def _missing_cash(
    rows: pd.DataFrame,
    key: str,
    allowed: Floats,
    midway: bool,
    lent: bool,
    valuation: Valuation,
    findings: Findings,
) -> pd.DataFrame | None:
    """The cash that the account began with, as rows, or None if it borrowed.

    It could have been `lent`, if the export's interest on margin fits the loan.
    """
    cash = cash_by_close(rows, valuation)
    deep = cash[:-1] < -allowed
    start, stays = _lasting_overdraft(deep, valuation), deep[-1] and cash[-1] < -allowed[-1]
    if start is None and not stays and not (midway and cash[:-1].min() < -1):
        return rows_like(rows[:0])
    lowest = int(cash[:-1].argmin())
    answer = findings.ask(
        key,
        f"The cash falls to {show_money(cash[lowest], valuation.currency)} on "
        f"{show_date(valuation.market.index[lowest])}, and "
        f"{'stays below 0' if stays else 'later rows make up for it'}. Was it borrowed on margin? "
        "If the export begins in the middle or lacks deposits, it is best to export it all, or to "
        "give what the account held at some date, with its cash, as `positions`.",
        {
            "opening": "The export begins in the middle. The least cash that makes it consistent "
            "counts as paid in at its start.",
            "loan": _LOAN,
        },
        "opening" if (stays or midway) and not lent else "loan",
        rows[(rows["close"] <= lowest) & (rows["amount"] < 0)][-1:],
        cash[lowest],
    )
    if answer != "opening":
        return None
    lacking = {
        code: -own[:-1].min()
        for code, own in _balances(rows, valuation).items()
        if own[:-1].min() < -0.005
        and findings.doubts.answers.get(_OVERDRAWN.format(code)) != "loan"
    }
    firsts = rows.iloc[[int(rows["date"].argmin())] * len(lacking)]
    amounts, codes = list(lacking.values()), list(lacking)
    return rows_like(firsts, kind="deposit", amount=amounts, currency=codes, opening=True)


def _lasting_overdraft(deep: Mask, valuation: Valuation) -> int | None:
    """The close at which the first one begins."""
    days = valuation.days
    return next((start for start, end in stretches(deep) if days[end] - days[start] > NEAR), None)
