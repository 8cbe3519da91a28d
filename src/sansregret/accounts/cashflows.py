"""`Cashflows`: the real money of an account of transactions, from the first close of its audit."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book import Book
from sansregret.accounts.booked_rows import are_paid_in_kind, before_charges, by_close, closes_of
from sansregret.accounts.cash import FLOWS
from sansregret.accounts.mergers import counterpart
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.accounts.time_weighted import EMPTY, daily_growth
from sansregret.arrays import Floats

ENTRY_KINDS = [
    *("buy", "sell", "dividend", "opening", "transfer", "merger"),
    *("fee", "tax", "interest", "option", "other"),
]


@dataclass(frozen=True, eq=False)
class Cashflows:
    """What only transactions can tell. Each array has an entry for every close."""

    values: Floats
    """The positions, the cash, and any open options."""
    positions: pd.DataFrame
    """What each asset's shares were worth, below 0 for a short."""
    cash: Floats
    flows: Floats
    """Deposits less withdrawals."""
    growth: Floats
    """The time-weighted factor by which the account grew."""
    entries: pd.DataFrame
    """Each sum that came out of something, or below 0 went into it, before fees and tax: its
    `close`, `asset` ("" if none), `kind` (one of `ENTRY_KINDS`), `shares` and `amount`. The cash
    changes by the flows, these amounts, and what exchange rates make of it."""
    income: dict[str, Floats]
    """The dividends and interest received, and the fees and taxes paid."""
    commissions: Floats
    fee: float
    """The commissions over the value that was traded."""
    trades: pd.DataFrame
    """Each trade's `close`, `asset`, and value as a `fraction` of that day's wealth."""
    final_shares: "pd.Series[float]"
    opening_returns: "pd.Series[float]"
    """For each asset held at the first close, its value over its average cost. NaN if unknown."""
    keeps_cash: bool
    """False for a list of trades alone."""


def cashflows_of(book: Book, first: int, afresh: bool) -> Cashflows:
    """From the close `first`. If the account starts `afresh` there, all before is one deposit."""
    market, values = book.valuation.market, book.values[first:]
    rows = book.rows[book.rows["close"] > first] if afresh else book.rows

    def total(amounts: Any) -> Floats:
        return by_close(rows, amounts, book.valuation)[first:-1]

    def of(kind: str) -> Floats:
        return total((rows["amount"] * rows["rate"]).where(of_kind(rows, kind), 0.0))

    flows, traded = book.flows[first:].copy(), of_kind(rows, *TRADES)
    flows[0] = values[0] if afresh else flows[0]
    fees = rows["fee"] * rows["rate"]
    commissions, turnover = total(fees * traded), abs(rows["worth"][traded]).sum()
    booked = (rows["amount"] * rows["rate"]).where(~rows["cashless"], 0.0) + rows["worth"]
    booked = (booked - rows["flow"]).where(
        ~of_kind(rows, "split", "merger", "option", "transfer"), 0.0
    )
    bought = total(rows["worth"].where(of_kind(rows, "buy"), 0.0))
    entries = _entries(rows, book)
    if afresh:
        entries = pd.concat([_opening_entries(book, first), entries], ignore_index=True)
    return Cashflows(
        values=values,
        positions=pd.DataFrame(book.positions[first:], columns=market.columns, copy=False),
        cash=book.cash[first:],
        flows=flows,
        growth=daily_growth(
            values, flows, total(booked), bought, book.positions[first:], market.index[first:]
        ),
        entries=entries.assign(close=entries["close"] - first),
        income={
            "dividends": of("dividend"),
            "interest": of("interest"),
            "fees": total(fees) - of("fee"),
            "taxes": total(rows["tax"] * rows["rate"]) - of("tax"),
        },
        commissions=commissions,
        fee=float(np.clip(commissions.sum() / max(turnover, EMPTY), 0.0, 0.5)),
        trades=_trades(book, first),
        final_shares=pd.Series(book.last_shares, market.columns),
        opening_returns=_opening_returns(book, first),
        keeps_cash=not book.rows["cashless"].all(),
    )


def _trades(book: Book, first: int) -> pd.DataFrame:
    traded = of_kind(book.rows, *TRADES) & (book.rows["close"] >= first)
    trades = book.rows.loc[traded, ["close", "column", "worth"]]
    wealth = book.values[closes_of(trades)]
    fractions = np.divide(trades["worth"].to_numpy(), wealth, out=0 * wealth, where=wealth >= EMPTY)
    assets = book.valuation.market.columns[trades["column"]]
    return pd.DataFrame(
        {"close": closes_of(trades) - first, "asset": assets, "fraction": fractions}
    )


def _entries(rows: pd.DataFrame, book: Book) -> pd.DataFrame:
    rates, worth = rows["rate"].to_numpy(), rows["worth"].to_numpy()
    kinds = pd.Categorical(
        rows["kind"].astype(object).where(of_kind(rows, *ENTRY_KINDS), "other"), ENTRY_KINDS
    )
    kinds[of_kind(rows, "split")] = "merger"
    in_kind = are_paid_in_kind(rows)
    kinds[in_kind] = "transfer"
    kinds[in_kind & rows["opening"].to_numpy()] = "opening"
    # Beside shares that were paid in, the owner's money stands in for the cash.
    amounts = before_charges(rows) * rates * ~of_kind(rows, *FLOWS) - worth * in_kind
    shares = rows["shares"].to_numpy() * (in_kind | ~of_kind(rows, "split"))
    own = rows[["close", "column"]].assign(kind=kinds, shares=shares, amount=amounts)
    parts = [own[(amounts != 0) | (shares != 0)], _mergers_in_kind(rows, book)]
    for charge in ("fee", "tax"):
        paid = own.assign(kind=charge, shares=0.0, amount=-rows[charge] * rates)
        parts.append(paid[rows[charge] != 0])
    return _named(pd.concat(map(_with_entry_kinds, parts), ignore_index=True), book)


def _mergers_in_kind(rows: pd.DataFrame, book: Book) -> pd.DataFrame:
    """New shares are bought at their first close, and the old holding is credited that sum."""
    mergers, entries = rows[of_kind(rows, "merger")], []
    given = mergers[mergers["shares"] < 0]
    for _, new in mergers[(mergers["shares"] > 0) & (mergers["amount"] >= 0)].iterrows():
        old = counterpart(new, given, book.valuation)
        entries.append((new["close"], new["column"], -new["worth"]))
        entries.append(
            (new["close"], new["parent"] if old is None else old["column"], new["worth"])
        )
    table = pd.DataFrame(entries, columns=["close", "column", "amount"])
    table = table.astype({"close": np.int64, "column": np.int64, "amount": float})
    return table.assign(kind="merger", shares=0.0)


def _opening_entries(book: Book, first: int) -> pd.DataFrame:
    columns = np.flatnonzero(book.positions[first])
    worth = book.positions[first, columns]
    held = pd.DataFrame({"close": first, "column": columns, "kind": "opening", "amount": -worth})
    held = held.assign(shares=worth / book.valuation.quotes[first, columns])
    if book.options[first]:
        held.loc[len(held)] = pd.Series(
            {
                "close": first,
                "column": -1,
                "kind": "option",
                "amount": -book.options[first],
                "shares": 0.0,
            }
        )
    return _named(_with_entry_kinds(held), book)


def _with_entry_kinds(entries: pd.DataFrame) -> pd.DataFrame:
    return entries.astype({"kind": pd.CategoricalDtype(ENTRY_KINDS)})


def _named(entries: pd.DataFrame, book: Book) -> pd.DataFrame:
    """Only what was held has entries of its own."""
    names, columns = ["", *book.valuation.market.assets], entries["column"].to_numpy(np.int64)
    held = np.isin(columns, book.rows["column"][book.rows["shares"] != 0].unique())
    assets = pd.Categorical.from_codes(np.where(held, columns + 1, 0), pd.Index(names))
    entries = entries.assign(asset=assets)[["close", "asset", "kind", "shares", "amount"]]
    return entries.sort_values("close", kind="stable", ignore_index=True)


def _opening_returns(book: Book, first: int) -> "pd.Series[float]":
    """Sales leave the average cost of a share as it was."""
    rows = book.rows[(book.rows["close"] <= first) & (book.rows["shares"] != 0)]
    rows = rows.sort_values(["date", "shares"], ascending=[True, False])
    paid = np.where(of_kind(rows, "buy"), -before_charges(rows) * rows["rate"], np.nan)
    held: dict[int, float] = defaultdict(float)
    costs = np.zeros(book.valuation.market.n_assets)
    for column, shares, cost, splits in zip(
        rows["column"], rows["shares"], paid, of_kind(rows, "split"), strict=True
    ):
        before, held[column] = held[column], held[column] + shares
        if held[column] < 1e-9:
            costs[column] = 0.0
        elif not splits:
            costs[column] += cost if shares > 0 else costs[column] * shares / before
    columns = np.flatnonzero(book.positions[first] > 0)
    returns = book.positions[first, columns] / np.where(costs > 0, costs, np.nan)[columns]
    return pd.Series(returns, book.valuation.market.columns[columns])
