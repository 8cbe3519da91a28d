"""Options and other derivatives. Their cash is booked, and an open one is worth its last price."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import (
    before_charges,
    by_close,
    changed,
    in_money,
    rows_like,
    with_rows,
)
from sansregret.accounts.findings import Findings
from sansregret.accounts.questions import show_money
from sansregret.accounts.schema import CONTRACT, of_kind
from sansregret.accounts.valuing.securities import shown_asset
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.arrays import Floats
from sansregret.display import show_some
from sansregret.errors import InputError

_POSITION = ["owner", "asset"]
_UNOPENED = "options closed but never opened"
# As the exchanges spell an expiry in a contract's name, and then as brokers do.
_EXPIRIES = {
    r"\d{6}(?= ?[CP]\d)": "%y%m%d",
    r"\b\d\d? [A-Z]{3} \d\d(?=[ /].*\b(?:CALL|PUT))": "%d %b %y",
    r"\b\d{4}-\d\d-\d\d\b": "%Y-%m-%d",
    r"\b\d\d?/\d\d?/\d{4}\b": "%m/%d/%Y",
    r"\b\d\d?/\d\d?/\d\d\b": "%m/%d/%y",
    r"\d\d[A-Z]{3}\d\d": "%d%b%y",
    r"\b[A-Z]{3} \d\d? \d{4}\b": "%b %d %Y",
    r"\b[A-Z]{3} \d\d? \d\d\b": "%b %d %y",
}


def with_moved_options(
    rows: pd.DataFrame, valuation: Valuation, findings: Findings
) -> pd.DataFrame:
    """Contracts that come or go without a trade are paid in or out, as shares are."""
    if not rows["in_kind"].any():
        return rows
    options = rows[rows["contracts"] != 0]
    paid = abs(before_charges(options) / options["contracts"])
    prices = paid.mask(options["in_kind"], CONTRACT * options["price"])
    by_contract = prices.where(prices > 0).groupby(options["asset"], observed=True)
    moved = options[options["in_kind"]]
    worth = moved["contracts"] * by_contract.ffill().fillna(by_contract.bfill())[moved.index]
    net = moved.groupby(["asset", "date"], observed=True)["contracts"].transform("sum")
    if len(unpriced := moved[(net != 0) & ~(moved["price"] > 0)]):
        findings.ask(
            "moved options",
            f"Contracts of {_listed(unpriced)} come or go without a trade, and have no price that "
            "day. It is best to give it in the file. What were they worth?",
            {"trades": "The price of their last trade, or else of their next, or else nothing."},
            "trades",
            unpriced,
            abs(in_money(unpriced, worth[unpriced.index], valuation)).sum(),
        )
    worth = worth.fillna(0.0)
    paid_in = rows_like(moved, kind="deposit", amount=worth, assumed=False)
    return with_rows(changed(rows, moved.index, amount=moved["amount"] - worth), paid_in)


def with_earlier_options(
    rows: pd.DataFrame, valuation: Valuation, findings: Findings
) -> pd.DataFrame:
    """Contracts that the export closes but never opened count as paid in, at that row's price."""
    if not rows["to_close"].any():
        return rows
    trades = rows[rows["contracts"] != 0].sort_values(["date", "to_close"])
    # Long and short positions are counted apart, since one day can have both, in any order.
    trades = trades.assign(long=(trades["contracts"] > 0) != trades["to_close"])
    positions = trades.groupby([*_POSITION, "long"], observed=True).ngroup()
    closed = trades["contracts"].abs() * np.where(trades["to_close"], 1, -1)
    lacking = closed.groupby(positions).cumsum().round(9).clip(lower=0).groupby(positions).cummax()
    unopened = lacking - lacking.groupby(positions).shift(fill_value=0.0)
    closing = trades[unopened > 0]
    if closing.empty:
        return rows
    part = (unopened / trades["contracts"].abs())[closing.index].to_numpy()
    worth = part * before_charges(closing)
    answer = findings.ask(
        _UNOPENED,
        f"The export closes contracts of {_listed(closing)} that it never opened. Does it begin "
        "in the middle? If so, it is best to export from the account's first day.",
        {
            "opening": "They were opened before the export begins. What they were closed for "
            "counts as paid in, so they make no gain.",
            "new": "The rows open new positions, whatever they say. One that stays open is worth "
            "its last price.",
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


def ask_about_unseen_options(
    stated: pd.DataFrame, rows: pd.DataFrame, valuation: Valuation, findings: Findings
) -> None:
    """An option that only the positions list is missing from the book's value."""
    if stated.empty:
        return
    trades, seen = rows[of_kind(rows, "option")], []
    for day, own in stated.groupby("date", dropna=False):
        held = trades[~(trades["date"] > day)].groupby("asset", observed=True)["contracts"].sum()
        respelt = held.index[(held != 0) & ~held.index.isin(own["asset"])]
        seen += [each.Index for each in own.itertuples() if _is_held(each, held, respelt)]
    if (unseen := stated.drop(index=seen).query("shares != 0")).empty:
        return
    stake = None
    with suppress(InputError):  # no exchange rate
        last = unseen.assign(close=valuation.market.n_periods)
        stake = abs(in_money(last, last["value"], valuation)).sum()
    findings.ask(
        "options only in the positions",
        f"The positions list {_listed(unseen)}, which the transactions do not leave open. If the "
        "export begins in the middle, it is best to export from the account's first day.",
        {"leave out": "The value and the gain count only the options that the transactions trade."},
        "leave out",
        unseen,
        stake,
    )


def _is_held(option: Any, held: "pd.Series[float]", respelt: Iterable[str]) -> bool:
    """Transactions can spell a contract in another way, or give it as part of a spread."""
    if option.asset in held.index:
        return not (option.shares - held[option.asset]) * np.sign(option.shares) > 1e-6
    ticker, expiry = re.findall("[A-Z]+", option.asset)[:1], _expiry(option.asset)
    alike = (name for name in respelt if set(ticker) <= set(re.findall("[A-Z]+", name)))
    return any(_expiry(name) == expiry for name in alike)


def open_options(
    rows: pd.DataFrame, n_closes: int, valuation: Valuation, findings: Findings
) -> Floats:
    """What the open contracts were worth at each of the first closes."""
    traded = of_kind(rows, "option") & (rows["contracts"] != 0) & (rows["close"] < n_closes)
    if not traded.any():
        return np.zeros(n_closes)
    trades = rows[traded].sort_values("date", kind="stable")
    paid = abs(in_money(trades, before_charges(trades), valuation) / trades["contracts"])
    contracts = trades.groupby(_POSITION, observed=True).ngroup()
    held = trades["contracts"].groupby(contracts).cumsum().round(9)
    prices = paid.where(paid > 0)
    prices = prices.fillna(_adjusted_prices(trades, held, prices, contracts))
    worth = held * prices.groupby(contracts).ffill().fillna(0.0)
    left = trades.assign(worth=worth)[~contracts.duplicated(keep="last") & (held != 0)]
    expiries = np.array([_expiry(name) for name in left["asset"]], "datetime64[us]")
    # A contract that was traded after its expiry has a name that means another day.
    expired = (expiries < valuation.days[n_closes - 1]) & (left["date"] <= expiries + NEAR)
    after = valuation.closes_on_or_after(expiries[expired] + np.timedelta64(1, "D"))
    lapsed = left[expired].assign(close=np.maximum(after, left["close"][expired]))
    _tell_of_expiries(lapsed, valuation, findings)
    lapsed = pd.concat([lapsed, _worthless(left[~expired], findings).assign(close=n_closes - 1)])
    changes = by_close(trades, worth - worth.groupby(contracts).shift(fill_value=0.0), valuation)
    return (changes - by_close(lapsed, lapsed["worth"], valuation)).cumsum()[:n_closes].round(8)


def _adjusted_prices(
    trades: pd.DataFrame, held: Any, prices: Any, contracts: Any
) -> "pd.Series[float]":
    """Contracts that come for no cash, as in a split, take over the worth of those that go."""
    before, last = held - trades["contracts"], prices.groupby(contracts).ffill().fillna(0.0)
    came, went = prices.isna() & (held.abs() > before.abs()), prices.isna() & (held == 0)
    events = [trades["owner"], trades["date"], np.sign(held + before)]
    worth = (before.abs() * last).where(came | went, 0.0).groupby(events).transform("sum")
    count = held.abs().where(came, 0.0).groupby(events).transform("sum")
    return pd.Series((worth / count).where(came))


def _tell_of_expiries(lapsed: pd.DataFrame, valuation: Valuation, findings: Findings) -> None:
    """Some brokers list no expiries. Nothing else can be left of a contract, so none is asked."""
    if len(lapsed):
        worth = show_money(abs(lapsed["worth"]).sum(), valuation.currency)
        findings.ask(
            "expired options",
            f"No row closes {_listed(lapsed)}, last traded for {worth} in all, before the expiry. "
            "If one was exercised, add that trade of shares to the export.",
            {"worthless": "Each expired, and is worth nothing from then on."},
            "worthless",
            lapsed,
            stake=0.0,
        )


def _worthless(left: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Ask about the contracts that are open at the end. Returns those that are worth nothing."""
    if findings.doubts.answers.get(_UNOPENED) == "new":  # which says what those are worth
        left = left[~left["to_close"]]
    if left.empty:
        return left
    answer = findings.ask(
        "open options",
        f"{'Each of the options' if len(left) > 1 else 'The option'} {_listed(left)} is open at "
        "the end, and has no price there. What is it worth?",
        {"last price": "The price of its last trade.", "worthless": "Nothing."},
        "last price",
        left,
        abs(left["worth"]).sum() if left["worth"].all() else None,
    )
    return left if answer == "worthless" else left[:0]


def _listed(options: pd.DataFrame) -> str:
    return show_some(dict.fromkeys(map(shown_asset, options.itertuples())))


def _expiry(contract: str) -> np.datetime64:
    """The last of a spread's, or NaT if its name does not tell."""
    name = re.sub("[,']", "", contract.upper())
    for pattern, spelling in _EXPIRIES.items():
        days = pd.to_datetime(re.findall(pattern, name), format=spelling, errors="coerce")
        if days.notna().any():
            return np.datetime64(days.max(), "us")
    return np.datetime64("NaT")
