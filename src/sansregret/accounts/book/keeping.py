"""A real account's shares and cash at every close. docs/accounts.md has the rules.

Each step asks its questions and goes on with their proposals, by adding rows or mending some. So
in the end the book is only the sum of its rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from sansregret.accounts.book import balances, cash, checkpoints, trades_alone
from sansregret.accounts.book.options.untraded import (
    ask_about_unseen_options,
    with_earlier_options,
    with_moved_options,
)
from sansregret.accounts.book.options.worth import open_options
from sansregret.accounts.book.prices import trade_prices
from sansregret.accounts.book.prices.far_prices import PRICE_TOLERANCE, with_far_prices_settled
from sansregret.accounts.book.rows import (
    are_paid_in_kind,
    as_booked,
    before_charges,
    by_close,
    in_money,
    placed,
    with_rows,
)
from sansregret.accounts.book.shares import mergers, renamings, spin_offs, splits
from sansregret.accounts.book.shares.counting import ShareCount
from sansregret.accounts.book.shares.openings import settle_shortfalls
from sansregret.accounts.findings import Findings
from sansregret.accounts.owners import pooled
from sansregret.accounts.records import Records
from sansregret.accounts.schema import FLOWS, TRADES, of_kind, place
from sansregret.accounts.valuing.position_units import as_checkpoints
from sansregret.accounts.valuing.valuation import NEAR, Valuation, days_of, value_in
from sansregret.arrays import Floats
from sansregret.display import show_count, show_date
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.alignment import ask_about_bars, may_open_their_bars
from sansregret.market.calendar import When
from sansregret.market.currencies import Rates
from sansregret.market.jumps import check_jumps

_DOWNLOAD = "The command `sansregret prices --for` downloads an account's prices and rates."


@dataclass(frozen=True, eq=False)
class Book:
    """Arrays have a row for each close of the market, and money is in one currency."""

    valuation: Valuation
    rows: pd.DataFrame
    """Those up to the last close. Each has its exchange `rate`, the `worth` of its shares at its
    close, and the `flow` that the owner paid in with it."""
    positions: Floats
    """What each asset's shares were worth."""
    cash: Floats
    options: Floats
    flows: Floats
    """Deposits less withdrawals, of cash and of shares."""
    last_shares: Floats
    final_shares: Floats
    """After every transaction, even those later than the last close."""
    final_cash: float
    with_positions: tuple[int, ...] = ()
    """The owners whose positions are given."""
    skipped_early: bool = False
    """Whether shares moved before the prices begin."""

    @cached_property
    def values(self) -> Floats:
        return np.asarray(self.positions.sum(axis=1) + self.cash + self.options)

    @property
    def final_value(self) -> float:
        """After every transaction, at the last prices."""
        shares = self.final_shares @ np.nan_to_num(self.valuation.quotes[-1])
        return float(shares + self.final_cash + self.options[-1])


def keep_book(
    account: Records,
    market: Market,
    currency: str | None,
    rates: Rates,
    findings: Findings,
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
    rows = balances.follow_cash_balances(as_booked(account.movements), findings)
    rows, stated = pooled(rows, account.holdings)
    rows = trades_alone.with_trades_alone_marked(rows, stated)
    early = _before_the_prices(rows, market, findings, asks=not skip_early)
    rows, stated, valuation = in_the_market(account, rows, stated, market, currency, rates)
    if new_names := renamings.new_names(rows, stated, valuation, findings):
        account = replace(account, later_names={**account.later_names, **new_names})
        rows, stated, valuation = in_the_market(account, rows, stated, market, currency, rates)
    balances.check_totals(account.totals, valuation, findings)
    rows = splits.with_swaps_as_splits(rows)  # before own prices take them for mergers
    rows = cash.with_foreign_fees(rows, valuation, findings)
    stated = checkpoints.dated(stated, rows, valuation, findings)
    valuation = trade_prices.with_trade_prices(rows, stated, valuation, findings)

    def count_shares(rows: pd.DataFrame, valuation: Valuation, findings: Findings) -> ShareCount:
        count = splits.reconcile_splits(rows, valuation, findings)
        positions = as_checkpoints(account, stated, units, count.valuation)
        return _with_all_shares(count, positions, findings)

    # Trades are compared with the closes as the count mends them, and an answer can change it.
    trial = findings.fork()
    count = count_shares(rows, valuation, trial)
    if mended := with_far_prices_settled(rows, valuation, count.valuation, tolerance, findings):
        count = count_shares(*mended, findings)
    else:
        findings.take_in(trial)

    valuation, dividends = count.valuation, trades_alone.dividends_by_prices(count, findings)
    count = count.with_all_splits_told()
    rows = cash.with_lone_exchanges_settled(with_rows(count.rows, dividends), valuation, findings)
    rows = with_moved_options(rows, valuation, findings)
    rows = with_earlier_options(rows, valuation, findings)
    ask_about_unseen_options(account.stated_options, rows, valuation, findings)
    stated = as_checkpoints(account, stated, units, valuation)
    rows = checkpoints.follow_cash(rows, stated, valuation, findings)
    # Shares are counted past the end, since later positions and sales depend on later splits.
    n_closes = len(valuation.days) if end is None else valuation.market.row(end) + 1
    book = _added_up(rows, stated, account.stated_options, count, n_closes, findings)
    return replace(book, with_positions=tuple(stated["owner"].unique()), skipped_early=early)


def in_the_market(
    account: Records,
    rows: pd.DataFrame,
    stated: pd.DataFrame,
    market: Market,
    currency: str | None,
    rates: Rates,
) -> tuple[pd.DataFrame, pd.DataFrame, Valuation]:
    """Transactions and positions with their columns, in the market in the account's currency."""
    account.check_unread(market)
    market = _from_first_transaction(market, rows, stated)
    if may_open_their_bars(pd.DatetimeIndex(market.index), pd.DatetimeIndex(rows["date"])):
        raise ask_about_bars("the account")
    n_priced = market.n_assets
    (rows, stated), market = trade_prices.matched(
        [rows, stated], market, account.later_names, account.answers
    )
    columns = np.where(of_kind(rows, *TRADES) & (rows["column"] < n_priced), rows["column"], -1)
    trades = rows[(columns >= 0) & ~pd.Index(columns).duplicated()]
    traded_in = dict(zip(trades["column"], trades["price_currency"], strict=True))
    try:
        valuation = value_in(market, currency, rates, account.currencies, traded_in, n_priced)
    except InputError as error:
        at_home = trades["price_currency"].isin(["", currency or "", *account.currencies[:1]])
        first = pd.concat([trades[~at_home], trades, rows[:1]]).iloc[0]
        raise InputError(f"{place(first)}: {error}") from None
    rows = placed(rows, valuation)
    for _, first in rows[~rows["currency"].duplicated()].iterrows():
        try:
            valuation.rate(first["currency"], np.array([first["close"]]))
        except InputError as error:
            raise InputError(f"{place(first)}: {error} {_DOWNLOAD}") from None
    held = set(market.columns[rows["column"][rows["shares"] != 0].unique()])
    check_jumps([jump for jump in market.jumps if jump.cause == "zero" and jump.asset in held])
    return rows, stated, valuation


def _with_all_shares(count: ShareCount, stated: pd.DataFrame, findings: Findings) -> ShareCount:
    """Through mergers and spin-offs, and with what was held before the export begins."""
    count = mergers.settle_mergers(count, findings)
    on_trial = partial(_opened, stated=stated, findings=findings.fork())
    count = spin_offs.without_false_splits(count, on_trial, findings)
    count = splits.settle_disagreements(_opened(count, stated, findings), findings)
    count = spin_offs.with_parents(count, findings)
    return checkpoints.check_shares(count, stated, findings)


def _opened(count: ShareCount, stated: pd.DataFrame, findings: Findings) -> ShareCount:
    """With what was held at the start: as the broker states, or else as it must have been."""
    count = balances.follow_share_balances(count, findings)
    count = checkpoints.roll_back_shares(count, stated, findings)
    return settle_shortfalls(count, stated, findings)


def _added_up(
    rows: pd.DataFrame,
    stated: pd.DataFrame,
    stated_options: pd.DataFrame,
    count: ShareCount,
    n_closes: int,
    findings: Findings,
) -> Book:
    valuation, shares = count.valuation, count.by_close()
    last_shares, final_shares = shares[[n_closes - 1, -1]]
    # In place of the shares, since they take as much memory as the prices.
    positions = np.multiply(shares[:-1], valuation.quotes, out=shares[:-1])
    np.copyto(positions, 0.0, where=np.isnan(positions))
    invested = positions.sum(axis=1)
    values = invested + cash.cash_by_close(rows, valuation)[:-1]
    rows, borrows = cash.settle_overdrafts(rows, stated, values, valuation, findings)
    balance = cash.cash_by_close(rows, valuation)
    advanced = np.zeros(len(invested))
    if not borrows:
        advanced = cash.advances(balance[:-1], invested + balance[:-1], valuation, findings)

    rows = _valued(rows, count)
    flows = by_close(rows, rows["flow"], valuation)[:-1] + np.diff(advanced, prepend=0.0)
    options = open_options(rows, stated_options, n_closes, valuation, findings)
    if n_closes < len(valuation.days):
        valuation = replace(valuation, market=valuation.market.between(None, n_closes - 1))
    findings.notes.extend(valuation.notes)
    if (later := rows["close"] >= n_closes).any():
        if n_read := int((later & (rows["source"] != "")).sum()):
            findings.notes.append(
                f"The book's values end on {show_date(valuation.market.index[-1])}, and "
                f"leave out {show_count(n_read, 'later transaction')}."
            )
        rows = rows[~later]
    return Book(
        valuation=valuation,
        rows=rows,
        positions=positions[:n_closes],
        cash=(balance[:-1] + advanced)[:n_closes],
        options=options,
        flows=flows[:n_closes],
        last_shares=last_shares,
        final_shares=final_shares,
        final_cash=float(balance[-1]),
    )


def _valued(rows: pd.DataFrame, count: ShareCount) -> pd.DataFrame:
    rates = in_money(rows, 1.0, count.valuation)
    worth = count.shares_at_their_closes(rows) * count.valuation.price_of(rows)
    in_kind = are_paid_in_kind(rows)
    paid_in = np.where(of_kind(rows, *FLOWS), before_charges(rows), 0.0)
    paid_in = np.where(rows["cashless"], paid_in - rows["amount"], paid_in)
    return rows.assign(rate=rates, worth=worth, flow=paid_in * rates + np.where(in_kind, worth, 0))


def _before_the_prices(
    rows: pd.DataFrame, market: Market, findings: Findings, *, asks: bool
) -> bool:
    early = rows[(rows["date"] < days_of(market)[0] - NEAR) & (rows["shares"] != 0)]
    if len(early) and asks:
        findings.ask(
            "before the prices",
            f"The first trade is of {show_date(early['date'].iloc[0])}, but {_span(market)}. Add "
            "earlier prices, or audit from a later date with `start`.",
            {"skip": "Audit from the first prices. The account's value then counts as paid in."},
            "skip",
            early,
        )
    return bool(len(early))


def _from_first_transaction(market: Market, rows: pd.DataFrame, stated: pd.DataFrame) -> Market:
    days, row = days_of(market), rows.iloc[0]
    first = int(Valuation(market, "", Rates()).closes_on_or_after(rows["date"][:1])[0])
    if stated["date"].notna().any():
        earliest = stated["date"].min().tz_localize(None).to_datetime64()
        first = min(first, max(int(np.searchsorted(days, earliest, side="right")) - 1, 0))
    if first >= market.n_periods:
        raise InputError(
            f"{place(row)}: the first transaction is of {show_date(row['date'])}, but "
            f"{_span(market)}. Give later prices. {_DOWNLOAD}"
        )
    return market.at(np.arange(first, len(days))) if first else market


def _span(market: Market) -> str:
    return f"{market.name} runs from {show_date(market.index[0])} to {show_date(market.index[-1])}"
