"""`Statements`: an account as fractions of its wealth at some closes, for an audit to follow."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from sansregret.accounts.book import Book
from sansregret.accounts.questions import Assumption, Check
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.accounts.securities import asset_finder
from sansregret.arrays import Floats, Integers
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When, rows_every, rows_within

_EMPTY = 0.005  # an account worth less holds nothing
_OF_TRADES = ["close", "column", "shares", "fee", "rate"]


@dataclass(frozen=True, eq=False)
class Cashflows:
    """What only transactions can tell. Each array has an entry for every close."""

    values: Floats
    flows: Floats
    """Deposits less withdrawals."""
    income: dict[str, Floats]
    commissions: Floats
    fee: float
    """The commissions over the value that was traded."""
    trades: pd.DataFrame
    """Each trade's `close`, `asset`, and value as a `fraction` of that day's wealth."""


@dataclass(frozen=True, eq=False)
class Statements:
    """`fractions[k]` was held from `closes[k]`. The market starts there, with cash if needed."""

    market: Market
    closes: Integers
    fractions: Floats
    notes: tuple[str, ...]
    currency: str = ""
    unpriced_after_sale: tuple[str, ...] = ()
    cashflows: Cashflows | None = None
    checks: tuple[Check, ...] = ()
    assumptions: tuple[Assumption, ...] = ()

    def bought_and_sold(self) -> tuple[Floats, Floats] | tuple[None, None]:
        """With transactions, the trades at each statement, as fractions of wealth."""
        if self.cashflows is None:
            return None, None
        trades, (bought, sold) = self.cashflows.trades, np.zeros((2, *self.fractions.shape))
        columns = self.market.columns.get_indexer(pd.Index(trades["asset"]))
        cells = np.searchsorted(self.closes, trades["close"])[columns >= 0], columns[columns >= 0]
        fractions = np.asarray(trades["fraction"])[columns >= 0]
        np.add.at(bought, cells, np.maximum(fractions, 0.0))
        np.add.at(sold, cells, np.maximum(-fractions, 0.0))
        return bought, sold

    def never_delisted(self) -> Self:
        """With all that is held listed, and earning its move however long it had no price."""
        market = self.market
        if market.complete:
            return self
        lengths = np.diff(self.closes, append=market.n_periods + 1)
        held = np.repeat(self.fractions > 0, lengths, axis=0)
        relatives, missed = market.relatives, market.missed
        if missed is not None:
            relatives = np.where(held[:-1], relatives * missed, relatives)
            missed = np.where(held[:-1], 1.0, missed)
            missed = missed if (missed != 1).any() else None
        notes = self.notes
        ruined = (market.relatives == 0).any(axis=0)
        for column in np.flatnonzero(held[-1] & ~market.listed[-1] & ~ruined):
            priced = np.flatnonzero(market.tradable[:, column])
            since = f"after {show_date(market.index[priced[-1]])}" if len(priced) else "any more"
            notes += (f"{market.assets[column]} has no price {since}, and keeps its last value.",)
        market = replace(market, listed=market.listed | held, relatives=relatives, missed=missed)
        return replace(self, market=market, notes=notes)

    def among(self, candidates: Iterable[str]) -> Self:
        """Without the assets that were never held, but for these."""
        market, find = self.market, asset_finder(self.market)
        kept = np.asarray(self.fractions.any(axis=0))
        names = [candidates] if isinstance(candidates, str) else list(candidates)
        for name in [*names, *filter(None, [market.cash])]:
            if find(name) < 0:
                market.select(name)  # which refuses it, and suggests another
            kept[find(name)] = True
        market = market.select(market.columns[kept])
        return replace(self, market=market, fractions=self.fractions[:, kept])

    @cached_property
    def tradable_market(self) -> Market:
        """The market in which to follow the statements: what each holds or sells is tradable."""
        market = self.market
        if market.complete:
            return market
        traded = self.fractions > 0
        traded[1:] |= self.fractions[:-1] > 0
        tradable = market.tradable.copy()
        tradable[self.closes] |= traded
        return replace(market, tradable=tradable, listed=market.listed | tradable)


def from_book(book: Book, start: When | None) -> Statements:
    """The days on which shares moved, and the ends of months, from `start` on."""
    market, rows, notes = book.valuation.market, book.rows, book.notes
    first = 0 if start is None else max(rows_within(start, market.dates)[0], 0)
    if first >= market.n_periods:
        raise InputError(
            f"`start` leaves no period: the prices end on {show_date(market.index[-1])}."
        )
    moves = rows["close"][of_kind(rows, *TRADES, "transfer", "merger")].to_numpy()
    month_ends = rows_every("month", market.dates, market.tradable, market.listed)
    closes = np.union1d(np.append(moves, first), month_ends)
    closes = closes[closes >= first]
    if afresh := bool(first or book.skipped_early):
        notes += (
            f"The account's value on {show_date(market.index[first])} counts as paid in then.",
        )

    amounts, cash = book.positions[closes], np.maximum(book.cash[closes], 0.0)
    cash[amounts.sum(axis=1) + cash < _EMPTY] = 1.0
    market = market.at(np.arange(first, market.n_periods + 1)) if first else market
    market, amounts = with_cash_column(market, amounts, cash, always=book.keeps_cash)
    amounts /= amounts.sum(axis=1, keepdims=True)
    cashflows = _cashflows(book, first, afresh)
    return Statements(
        market, closes - first, amounts, notes, book.valuation.currency, (), cashflows
    )


def _cashflows(book: Book, first: int, afresh: bool) -> Cashflows:
    """From the close `first`. If the account starts `afresh` there, all before is one deposit."""
    rows, values = book.rows, book.values[first:]
    trades = rows.loc[of_kind(rows, *TRADES) & (rows["close"] >= first), _OF_TRADES]
    closes, columns = np.asarray(trades["close"]), np.asarray(trades["column"])
    worth = np.asarray(trades["shares"]) * np.nan_to_num(book.valuation.quotes[closes, columns])
    wealth = values[closes - first]
    fractions = np.divide(worth, wealth, out=np.zeros(len(worth)), where=wealth >= _EMPTY)
    commissions = np.bincount(closes - first, trades["fee"] * trades["rate"], len(values)).astype(
        float
    )
    fee = float(np.clip(commissions.sum() / max(abs(worth).sum(), _EMPTY), 0.0, 0.5))
    flows, income = (
        book.flows[first:].copy(),
        {name: each[first:].copy() for name, each in book.income.items()},
    )
    if afresh:
        flows[0] = values[0]
        for amounts in (commissions, *income.values()):
            amounts[0] = 0.0
    assets = book.valuation.market.columns[columns]
    listed = pd.DataFrame({"close": closes - first, "asset": assets, "fraction": fractions})
    return Cashflows(values, flows, income, commissions, fee, listed)


def with_cash_column(
    market: Market, amounts: Floats, cash: Floats, *, always: bool
) -> tuple[Market, Floats]:
    """The market and its table of amounts, with the cash in a column if there is any."""
    if not always and not cash.any():
        return market, amounts
    market = market if market.cash else market.with_cash()
    amounts = np.pad(amounts, ((0, 0), (0, market.n_assets - amounts.shape[1])))
    amounts[:, market.assets.index(market.cash)] += cash
    return market, amounts
