"""`Cashflows`: the real money of an account of transactions, from the first close of its audit."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.keeping import Book
from sansregret.accounts.book.rows import before_charges, by_close
from sansregret.accounts.returns.entries import entries_of
from sansregret.accounts.returns.time_weighted import (
    EMPTY,
    UNEARNED,
    daily_growth,
    past_stale_options,
)
from sansregret.accounts.schema import CASH, TRADES, of_kind
from sansregret.arrays import Floats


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
    has_rates_of_return: bool
    """False if options, short sales or the income of hidden cash swamp such a list's shares."""


def cashflows_of(book: Book, first: int, afresh: bool) -> Cashflows:
    """From the close `first`. If the account starts `afresh` there, all before is one deposit."""
    market, values = book.valuation.market, book.values[first:]
    rows = book.rows[book.rows["close"] > first] if afresh else book.rows

    def total(amounts: Any, among: Any = True) -> Floats:
        return by_close(rows, np.where(among, amounts, 0.0), book.valuation)[first:-1]

    rates = rows["rate"].to_numpy()
    amounts, fees, taxes = (rows[key].to_numpy() * rates for key in ("amount", "fee", "tax"))
    worth, traded = rows["worth"].to_numpy(), of_kind(rows, *TRADES)
    dividends, interest, own_fees, own_taxes = (
        total(amounts, of_kind(rows, kind)) for kind in ("dividend", "interest", "fee", "tax")
    )
    flows = book.flows[first:].copy()
    if afresh:
        flows[0] = values[0]
    commissions, turnover = total(fees, traded), abs(worth[traded]).sum()

    # In a list of trades alone, a round trip is paid for with money that no close sees.
    unseen = rows["cashless"].to_numpy() & of_kind(rows, *TRADES, "option")
    booked = dividends + interest + own_fees + own_taxes + total(amounts + worth, unseen)
    options, positions = book.options[first:], book.positions[first:]
    if unseen.any():
        booked += np.diff(options, prepend=options[0] if first else 0.0)
    put_to_work = np.maximum(total(amounts.clip(0), unseen), total((-amounts).clip(0), unseen))
    longs = positions.sum(axis=1, where=positions > 0)
    exposures = 2 * longs - positions.sum(axis=1) + abs(options)
    keeps_cash = not book.rows["cashless"].all()
    sound = values
    if keeps_cash and options.any():
        ended = (rows["contracts"] != 0) & (abs(before_charges(rows)) < EMPTY)
        assigned = (total(1.0, ended) > 0) & (total(1.0, traded) > 0)
        sound, exposures = past_stale_options(values, flows, exposures, options, assigned)
    growth = daily_growth(sound, flows, booked, put_to_work, exposures, market.index[first:])
    premiums = abs(amounts[of_kind(rows, "option")]).sum()
    ruled_by_options = premiums > turnover or (premiums > 0 and not growth.all())
    of_cash = of_kind(rows, "dividend", "interest") & (rows["asset"] == CASH).to_numpy()
    hidden = max(amounts[of_cash].sum(), -values.min())  # the income of cash, or what was short
    hides_its_money = ruled_by_options or hidden > max(UNEARNED * values.max(), EMPTY)
    return Cashflows(
        values=values,
        positions=pd.DataFrame(positions, columns=market.columns, copy=False),
        cash=book.cash[first:],
        flows=flows,
        growth=growth,
        entries=entries_of(rows, book, first, afresh),
        income={
            "dividends": dividends,
            "interest": interest,
            "fees": total(fees) - own_fees,
            "taxes": total(taxes) - own_taxes,
        },
        commissions=commissions,
        fee=float(np.clip(commissions.sum() / max(turnover, EMPTY), 0.0, 0.5)),
        trades=_trades(book, first),
        final_shares=pd.Series(book.last_shares, market.columns),
        opening_returns=_opening_returns(book, first),
        keeps_cash=keeps_cash,
        has_rates_of_return=keeps_cash or not hides_its_money,
    )


def _trades(book: Book, first: int) -> pd.DataFrame:
    rows = book.rows
    traded = of_kind(rows, *TRADES) & (rows["close"] >= first)
    closes, columns, worth = (rows[key].to_numpy()[traded] for key in ("close", "column", "worth"))
    wealth = book.values[closes]
    fractions = np.divide(worth, wealth, out=0 * wealth, where=wealth >= EMPTY)
    assets = pd.Categorical.from_codes(columns, book.valuation.market.columns)
    return pd.DataFrame({"close": closes - first, "asset": assets, "fraction": fractions})


def _opening_returns(book: Book, first: int) -> "pd.Series[float]":
    """Sales leave the average cost of a share as it was."""
    early = (book.rows["close"] <= first) & (book.rows["shares"] != 0)
    rows = book.rows[early].sort_values(["date", "shares"], ascending=[True, False])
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
