"""A real account's shares and cash at every close. docs/accounts.md has the rules."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts import cash
from sansregret.accounts.account import Account
from sansregret.accounts.cash import by_close
from sansregret.accounts.checkpoints import as_checkpoints, by_account, refuse_unseen_splits
from sansregret.accounts.missing_rows import refuse_dividends_without_shares, refuse_half_mergers
from sansregret.accounts.schema import TRADES, of_kind, place
from sansregret.accounts.securities import NAMING, are_assets, find_assets
from sansregret.accounts.share_counts import ShareCounter
from sansregret.accounts.valuation import NEAR, PRICE_TOLERANCE, Valuation, days_of, value_in
from sansregret.accounts.words import stack
from sansregret.arrays import Floats, Integers
from sansregret.display import show_count, show_date, show_some
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.market.currencies import Rates


@dataclass(frozen=True, eq=False)
class Book:
    """Arrays have a row for each close of the market, and money is in one currency."""

    valuation: Valuation
    positions: Floats
    """What each asset's shares were worth."""
    cash: Floats
    flows: Floats
    """Deposits less withdrawals, of cash and of shares."""
    income: dict[str, Floats]
    """The dividends and interest received, and the fees and taxes paid."""
    rows: pd.DataFrame
    """The transactions up to the last close, with their `close`, `column` and `rate`."""
    final_shares: Floats
    """After every transaction, even those later than the last close."""
    final_cash: float
    keeps_cash: bool
    skipped_early: bool
    """Whether shares moved before the prices begin."""
    notes: tuple[str, ...]

    @property
    def values(self) -> Floats:
        return np.asarray(self.positions.sum(axis=1) + self.cash)


class _OneAccount(NamedTuple):
    """Its arrays have a row for each close, and one for what came later."""

    shares: Floats
    balance: Floats
    flows: Floats
    dividends: Floats
    keeps_cash: bool
    notes: list[str]

    def plus(self, other: "_OneAccount") -> "_OneAccount":
        return _OneAccount(
            self.shares + other.shares,
            self.balance + other.balance,
            self.flows + other.flows,
            self.dividends + other.dividends,
            self.keeps_cash or other.keeps_cash,
            self.notes + other.notes,
        )


def keep_book(
    account: Account,
    market: Market,
    currency: str | None,
    rates: Rates,
    *,
    end: When | None = None,
    units: str | None = None,
    tolerance: float = PRICE_TOLERANCE,
    skip_early: bool = False,
) -> Book:
    """From the first transaction to `end`, or else to the market's last close.

    `units` are those of positions whose table does not say. With `skip_early`, what happened
    before the first close only makes up the opening balance.
    """
    rows, stated = _matched(account, market)
    if units == "values":
        stated = stated.assign(value=stated["value"].fillna(stated["number"]), number=np.nan)
    early = (rows["date"] < days_of(market)[0] - NEAR) & (rows["shares"] != 0)
    if early.any() and not skip_early:
        row = rows[early].iloc[0]
        raise InputError(
            f"{place(row)}: the transaction is of {show_date(row['date'])}, but {_span(market)}. "
            "Add earlier prices, or audit from a later date with `start`."
        )
    market = _from_first_transaction(market, rows, stated)
    trades = of_kind(rows, *TRADES)
    valuation = _valued(rows, account, market, currency, rates)

    counter = ShareCounter(valuation)
    accounts = [
        (own, as_checkpoints(positions, own, valuation, counter.splits))
        for own, positions in by_account(rows, stated)
    ]
    for own, checkpoints in accounts:
        counter.learn_splits(own, checkpoints)
    # Shares are counted past the end, since later positions and sales depend on later splits.
    n_closes = len((market if end is None else market.between(None, end)).index)
    later = rows["close"] >= n_closes
    priced = rows[trades & ~later & (rows["date"] >= valuation.days[0] - NEAR)]
    paid = (priced["amount"] + priced["fee"] + priced["tax"]) * priced["rate"]
    valuation.check_prices(priced.assign(paid=paid), counter.splits, tolerance)
    whole = reduce(_OneAccount.plus, (_keep_one(*each, valuation, counter) for each in accounts))

    valuation = valuation.with_market(counter.market_with_splits(), n_closes)
    positions = _worth(whole.shares[:n_closes], valuation)
    advance, notes = cash.advances(whole.balance[:n_closes], positions.sum(axis=1), valuation)
    if later.any():
        notes.append(
            f"The book's values end on {show_date(valuation.market.index[-1])}, and "
            f"leave out {show_count(int(later.sum()), 'later transaction')}."
        )
    counted = rows[~later] if later.any() else rows
    return Book(
        valuation=valuation,
        positions=positions,
        cash=whole.balance[:n_closes] + advance,
        flows=whole.flows[:n_closes] + np.diff(advance, prepend=0.0),
        income=_income(counted, whole.dividends[:n_closes], valuation),
        rows=counted,
        final_shares=whole.shares[-1].copy(),
        final_cash=float(whole.balance[-1]),
        keeps_cash=whole.keeps_cash,
        skipped_early=bool(early.any()),
        notes=tuple(dict.fromkeys([*valuation.notes, *whole.notes, *notes])),
    )


def _valued(
    rows: pd.DataFrame, account: Account, market: Market, currency: str | None, rates: Rates
) -> Valuation:
    """The market in the account's currency. Each row gets its `close` and its exchange `rate`."""
    firsts = rows[of_kind(rows, *TRADES)].drop_duplicates("column")
    traded_in = dict(zip(firsts["column"], firsts["price_currency"], strict=True))
    try:
        valuation = value_in(market, currency, rates, account.currencies, traded_in)
    except InputError as error:
        foreign = firsts[
            ~firsts["price_currency"].isin(["", currency or "", *account.currencies[:1]])
        ]
        raise InputError(f"{place(pd.concat([foreign, firsts, rows]).iloc[0])}: {error}") from None
    rows["close"], rows["rate"] = _effective_closes(rows, valuation), 1.0
    for code in rows["currency"].unique():
        own = rows["currency"] == code
        closes = np.minimum(rows["close"][own], market.n_periods)
        try:
            rows.loc[own, "rate"] = valuation.rate(rows["currency"][own], np.asarray(closes))
        except InputError as error:
            raise InputError(f"{place(rows[own].iloc[0])}: {error}") from None
    return valuation


def _keep_one(
    rows: pd.DataFrame, checkpoints: pd.DataFrame, valuation: Valuation, counter: ShareCounter
) -> _OneAccount:
    opening, shares = counter.count(rows, checkpoints)
    refuse_unseen_splits(checkpoints, rows, opening, valuation)
    refuse_half_mergers(rows, shares, valuation)
    if checkpoints.empty:
        refuse_dividends_without_shares(rows, valuation.market)
    if keeps_cash := cash.tells_cash(rows, checkpoints):
        balance, flows, dividends, notes = cash.keep_cash(rows, checkpoints, valuation)
    else:
        balance, flows, dividends, notes = cash.pay_in_and_out(
            rows, shares, counter.splits, valuation
        )
    # Shares that come and go without a trade are paid in and out, as are those of the first day.
    moved = rows[(rows["kind"] == "transfer") | ((rows["kind"] == "split") & (rows["close"] == 0))]
    quotes = valuation.quotes[np.minimum(moved["close"], len(flows) - 2), moved["column"]]
    flows += by_close(moved, moved["shares"] * np.nan_to_num(quotes), valuation)
    flows[0] += opening @ np.nan_to_num(valuation.quotes[0])
    if opening.any():
        held = (
            f"{n:,.6g} {name}"
            for name, n in zip(valuation.market.assets, opening, strict=True)
            if n
        )
        notes.insert(
            0,
            f"Rolled back from the positions, the account began with {show_some(held)}. They "
            "count as paid in at the first close.",
        )
    elif len(checkpoints):
        notes.insert(0, "The shares among the positions agree with the transactions.")
    return _OneAccount(shares, balance, flows, dividends, keeps_cash, notes)


def _worth(shares: Floats, valuation: Valuation) -> Floats:
    """In place of the shares, since they take as much memory as the prices."""
    market = valuation.market
    worth = np.multiply(shares, valuation.quotes, out=shares, where=shares > 0)
    if np.isnan(worth).any():
        close, column = np.argwhere(np.isnan(worth))[0]
        raise InputError(
            f"The account holds {market.assets[column]} on {show_date(market.index[close])}, "
            f"before its first price in {market.name}. Add its earlier prices, as they were quoted."
        )
    return worth


def _income(rows: pd.DataFrame, other_dividends: Floats, valuation: Valuation) -> dict[str, Floats]:
    def total(amounts: "pd.Series[float]") -> Floats:
        return by_close(rows, amounts * rows["rate"], valuation)[:-1]

    def received(kind: str) -> Floats:
        return total(rows["amount"].where(rows["kind"] == kind, 0.0))

    return {
        "dividends": received("dividend") + other_dividends,
        "interest": received("interest"),
        "fees": total(rows["fee"]) - received("fee"),
        "taxes": total(rows["tax"]) - received("tax"),
    }


def _matched(account: Account, market: Market) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The transactions and the positions with the market's `column`, or -1 for cash."""
    account.check_unread(market)
    rows, stated = account.movements.copy(deep=False), account.holdings.copy()
    # Positions within an export of transactions, and positions beside it, must each agree.
    stated["beside"] = ~stated["file"].isin(rows["file"].unique())
    moves, holds = rows["shares"].to_numpy() != 0, are_assets(stated)
    named = stack([rows.loc[moves, NAMING], stated.loc[holds, NAMING]])
    columns = find_assets(named, market, account.later_names)
    rows["column"], stated["column"] = -1, -1
    rows.loc[moves, "column"], stated.loc[holds, "column"] = np.split(columns, [moves.sum()])
    return rows, stated


def _from_first_transaction(market: Market, rows: pd.DataFrame, stated: pd.DataFrame) -> Market:
    days, row = days_of(market), rows.iloc[0]
    first = int(_closes_on_or_after(rows["date"].to_numpy()[:1], days)[0])
    if stated["date"].notna().any():
        earliest = stated["date"].min().tz_localize(None).to_datetime64()
        first = min(first, max(int(np.searchsorted(days, earliest, side="right")) - 1, 0))
    if first >= market.n_periods:
        raise InputError(
            f"{place(row)}: the first transaction is of {show_date(row['date'])}, but "
            f"{_span(market)}."
        )
    return market.at(np.arange(first, len(days))) if first else market


def _effective_closes(rows: pd.DataFrame, valuation: Valuation) -> Integers:
    """Shares can arrive a few days before their first price, as in an offering, and wait for it."""
    dates, columns = rows["date"].to_numpy(), rows["column"].to_numpy()
    closes = _closes_on_or_after(dates, valuation.days)
    firsts = np.isnan(valuation.quotes).argmin(axis=0)[columns]
    waiting = (columns >= 0) & (closes < firsts) & (valuation.days[firsts] - dates <= NEAR)
    return np.where(waiting, firsts, closes)


def _closes_on_or_after(dates: Any, days: Any) -> Integers:
    """The close of the first day of trading on or after each date, or one past the last."""
    first = np.searchsorted(days, dates)
    last = np.searchsorted(days, days[np.minimum(first, len(days) - 1)], side="right") - 1
    return np.asarray(np.maximum(first, last))


def _span(market: Market) -> str:
    return f"{market.name} runs from {show_date(market.index[0])} to {show_date(market.index[-1])}"
