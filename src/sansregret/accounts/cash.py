"""The cash side of the book. Arrays have an entry for each close, and one for what came later."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.schema import CASH, of_kind, place
from sansregret.accounts.valuation import NEAR, Valuation
from sansregret.accounts.words import first_filled, repeated
from sansregret.arrays import Floats, Mask
from sansregret.display import show_date, show_some
from sansregret.errors import InputError

OVERDRAFT = 0.02
"""Cash can be this share of the account below 0, as fees and unsettled trades leave it."""
_FLOWS = ["deposit", "withdrawal"]


class CashBook(NamedTuple):
    balance: Floats
    flows: Floats
    """Deposits less withdrawals."""
    dividends: Floats
    """Those that only the prices tell of."""
    notes: list[str]


def by_close(rows: pd.DataFrame, amounts: Any, valuation: Valuation) -> Floats:
    """The sum of the rows' amounts at each close."""
    closes = rows["close"].to_numpy(np.int64)
    return np.bincount(closes, amounts, len(valuation.days) + 1).astype(float)


def tells_cash(rows: pd.DataFrame, stated: pd.DataFrame) -> bool:
    """Whether the account's cash can be known: from deposits, or else from its positions."""
    from_positions = (stated["asset"] == CASH).any() and not rows["trades_alone"].any()
    return bool(of_kind(rows, *_FLOWS).any() or from_positions)


def keep_cash(rows: pd.DataFrame, stated: pd.DataFrame, valuation: Valuation) -> CashBook:
    """Each currency has its own balance, which is worth what the day's rate makes it."""
    if (unnamed := rows["amount"].isna()).any():
        raise InputError(
            f"{place(rows[unnamed].iloc[0])}: a currency trade does not say what was bought. "
            "Add the field Symbol to the export."
        )
    paid_in = (rows["amount"] * rows["rate"]).where(of_kind(rows, *_FLOWS), 0.0)
    flows, notes = by_close(rows, paid_in, valuation), []
    balances, closes = {}, np.minimum(np.arange(len(flows)), len(flows) - 2)
    stated = stated[stated["asset"] == CASH]
    own, theirs = (
        first_filled(each["currency"], valuation.unnamed_currency) for each in (rows, stated)
    )
    for currency in sorted({*own.unique(), *theirs.unique()}):
        balance = by_close(rows, rows["amount"].where(own == currency, 0.0), valuation).cumsum()
        rates = valuation.rate(repeated(currency, len(closes)), closes)
        if opening := _opening_balance(balance, stated[theirs == currency]):
            notes.append(
                f"Rolled back from the positions, the account began with {opening:,.2f} "
                f"{currency or 'in'} cash, which counts as paid in at the first close."
            )
        flows[0] += opening * rates[0]
        balances[currency] = (balance + opening) * rates
    total = np.sum([*balances.values()], axis=0)
    for currency, balance in balances.items():
        _refuse_currency_loan(
            rows[own == currency], balance - np.minimum(total, 0), flows, valuation
        )
    return CashBook(total, flows, np.zeros(len(flows)), notes)


def pay_in_and_out(
    rows: pd.DataFrame, shares: Floats, splits: Floats, valuation: Valuation
) -> CashBook:
    """With no deposits to go by, the owner pays for every row and takes all that it brings."""
    # Of a currency exchange, only the commission is a cost.
    amounts = rows["amount"].where(rows["kind"] != "exchange", -rows["fee"])
    received = by_close(rows, amounts * rows["rate"], valuation)
    dividends, whose = np.zeros(len(received)), "its dividends"
    if not (rows["kind"] == "dividend").any():
        per_share = _dividends_per_share(valuation, splits[1:-1])
        whose = "the prices' dividends" if per_share is not None else ""
        if per_share is not None:
            dividends[1:-1] = np.einsum("ti,ti,ti->t", shares[:-2], splits[1:-1], per_share)
    note = (
        f"{show_some(rows['source'].unique()) or 'One account'} lists no deposits, so it is taken "
        "as trades alone, with no cash: purchases count as paid in, and sales "
        + (f"and {whose} as paid out." if whose else "as paid out. No dividends are known.")
    )
    return CashBook(np.zeros(len(received)), -received - dividends, dividends, [note])


def advances(cash: Floats, invested: Floats, valuation: Valuation) -> tuple[Floats, list[str]]:
    """The money that was spent some days before it arrived, and so counts as paid in already.

    A deep overdraft that lasts is refused.
    """
    days, index = valuation.days, valuation.market.index
    deep = cash < -np.maximum(OVERDRAFT * (invested + cash), 1.0)
    for start, end in _stretches(deep):
        if end + 1 == len(days) or days[end] - days[start] > NEAR:
            raise InputError(
                f"On {show_date(index[start])} the cash falls to {cash[start]:,.2f}, and stays "
                "below 0. If the export begins in the middle or lacks deposits, export it all, or "
                "give what the account held at some date, with its cash, as `positions`. "
                "Borrowing on margin cannot be audited."
            )
    note = (
        f"The cash was below 0 at times, at most by {-cash.min():,.2f} on "
        f"{show_date(index[int(cash.argmin())])}. The weights count that as no cash."
    )
    note += " A deposit that came days after it was spent counts from then." * bool(deep.any())
    return np.where(deep, -cash, 0.0), [note] if cash.min() < -0.005 else []


def _refuse_currency_loan(
    rows: pd.DataFrame, covered: Floats, flows: Floats, valuation: Valuation
) -> None:
    """One currency spent out of another's balance was either exchanged or borrowed."""
    days = valuation.days
    deep = covered[:-1] < -np.maximum(OVERDRAFT * np.maximum(flows, 0).cumsum()[:-1], 1.0)
    for start, end in _stretches(deep):
        if days[end] - days[start] > NEAR:
            row = rows[rows["close"] <= start].iloc[-1]
            raise InputError(
                f"{place(row)}: the cash in {row['currency'] or valuation.unnamed_currency} stays "
                "below 0 from here. If it was bought with another currency, add that exchange, or "
                "give each amount in the currency that paid for it. Borrowing cannot be audited."
            )


def _stretches(mask: Mask) -> list[list[int]]:
    """The first and the last index of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list((edges.reshape(-1, 2) - [0, 1]).tolist())


def _opening_balance(balance: Floats, stated: pd.DataFrame) -> float:
    """What the stated cash shows to have been there before the first transaction."""
    if not len(stated):
        return 0.0
    totals = stated.groupby(["close", "beside"])["cash"].sum()
    gaps = totals.to_numpy() - balance[totals.index.get_level_values("close")]
    slack = 1 + 0.001 * abs(balance).max()  # interest that is credited but not yet listed
    if gaps.min() < -slack or np.ptp(gaps) > slack:
        given = totals.iloc[gaps.argmin()]
        raise InputError(
            f"{stated['source'].iloc[0]}: the cash among the positions, {given:,.2f}, does not "
            f"agree with the {given - gaps.min() + max(gaps.max(), 0):,.2f} that follows from the "
            "transactions. Export both on the same day, with every transaction up to then."
        )
    return float(gaps[0]) if gaps[0] >= 0.05 else 0.0


def _dividends_per_share(valuation: Valuation, splits: Floats) -> Floats | None:
    market, quotes = valuation.market, valuation.quotes
    if market.dividends is not None:
        return np.nan_to_num(market.dividends[1:])
    if not market.adjusted:
        return None
    # What an adjusted close gains on the quoted one, but for rounding, is a dividend.
    with np.errstate(all="ignore"):
        paid = quotes[:-1] / splits - quotes[1:] / market.relatives
    return np.where(np.isfinite(paid) & (paid > 5e-4 * quotes[1:]), paid, 0.0)
