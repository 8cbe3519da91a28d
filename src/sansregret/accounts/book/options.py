"""Options and other derivatives. Their cash is booked, and an open one is worth its last price."""

import re

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import before_charges, by_close, in_money, rows_like, with_rows
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import of_kind
from sansregret.accounts.valuing.securities import shown_asset
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.arrays import Floats
from sansregret.display import show_some

_CONTRACT = ["owner", "asset"]
_EXPIRIES = {
    r"\d{6}(?= ?[CP]\d)": "%y%m%d",
    r"\d\d?/\d\d?/\d{4}": "%m/%d/%Y",
    r"\d\d[A-Z]{3}\d\d": "%d%b%y",
}


def with_earlier_options(
    rows: pd.DataFrame, valuation: Valuation, findings: Findings
) -> pd.DataFrame:
    """Contracts that the export closes but never opened count as paid in, at that row's price."""
    if not rows["to_close"].any():
        return rows
    trades = rows[rows["contracts"] != 0].sort_values(["date", "to_close"])
    # Long and short positions are counted apart, since one day can have both, in any order.
    trades = trades.assign(long=(trades["contracts"] > 0) != trades["to_close"])
    positions = trades.groupby([*_CONTRACT, "long"], observed=True).ngroup()
    closed = trades["contracts"].abs() * np.where(trades["to_close"], 1, -1)
    lacking = closed.groupby(positions).cumsum().round(9).clip(lower=0).groupby(positions).cummax()
    unopened = lacking - lacking.groupby(positions).shift(fill_value=0.0)
    closing = trades[unopened > 0]
    if closing.empty:
        return rows
    part = (unopened / trades["contracts"].abs())[closing.index].to_numpy()
    worth = part * before_charges(closing)
    answer = findings.ask(
        "options closed but never opened",
        f"The export closes contracts of {_listed(closing)} that it never opened. Does it begin "
        "in the middle? If so, it is best to export from the account's first day.",
        {
            "opening": "They were opened before the export begins. What they were closed for "
            "counts as paid in, so they make no gain.",
            "new": "The rows open new positions, whatever they say.",
        },
        "opening",
        closing,
        abs(in_money(closing, worth, valuation)).sum(),
    )
    if answer != "opening":
        return rows
    return with_rows(
        rows,
        rows_like(closing, kind="deposit", amount=worth, opening=True),
        rows_like(closing, kind="option", amount=-worth, contracts=-part * closing["contracts"]),
    )


def open_options(
    rows: pd.DataFrame, n_closes: int, valuation: Valuation, findings: Findings
) -> Floats:
    """What the open contracts were worth at each of the first closes."""
    traded = of_kind(rows, "option") & (rows["contracts"] != 0) & (rows["close"] < n_closes)
    if not traded.any():
        return np.zeros(n_closes)
    trades = rows[traded].sort_values("date", kind="stable")
    paid = abs(in_money(trades, before_charges(trades), valuation) / trades["contracts"])
    contracts = trades.groupby(_CONTRACT, observed=True).ngroup()
    prices = paid.where(paid > 0).groupby(contracts).ffill().fillna(0.0)
    held = trades["contracts"].groupby(contracts).cumsum().round(9)
    worth = held * prices
    left = trades[~contracts.duplicated(keep="last") & (held != 0)]
    last_day = valuation.days[n_closes - 1]
    expired = np.array([_expiry(name) < last_day for name in left["asset"]], bool)
    for key, own, case, proposal in (
        ("expired options", left[expired], "past its expiry, but no row closes it", "worthless"),
        ("open options", left[~expired], "open at the end, and has no price there", "last price"),
    ):
        if len(own):
            answer = findings.ask(
                key,
                f"{'Each of the options' if len(own) > 1 else 'The option'} "
                f"{_listed(own)} is {case}. What is it worth?",
                {"last price": "The price of its last trade.", "worthless": "Nothing."},
                proposal,
                own,
                abs(worth[own.index]).sum(),
            )
            if answer == "worthless":
                worth = worth.mask(worth.index.isin(own.index), 0.0)
    changes = worth - worth.groupby(contracts).shift(fill_value=0.0)
    return by_close(trades, changes, valuation).cumsum()[:n_closes].round(8)


def _listed(options: pd.DataFrame) -> str:
    return show_some(dict.fromkeys(map(shown_asset, options.itertuples())))


def _expiry(contract: str) -> np.datetime64:
    for pattern, spelling in _EXPIRIES.items():
        if found := re.search(pattern, contract):
            return pd.to_datetime(found[0], format=spelling, errors="coerce").to_datetime64()
    return np.datetime64("NaT")
