"""What an account holds now, from its latest positions or from all of its transactions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.account import Account
from sansregret.accounts.book.keeping import keep_book
from sansregret.accounts.book.rows import stated_prices
from sansregret.accounts.findings import Findings
from sansregret.accounts.questions import Doubts
from sansregret.accounts.schema import place
from sansregret.accounts.valuing.position_units import (
    ask_if_trades,
    describe_unmatched,
    measure_in_money,
    quoted_in,
    without_repeats,
)
from sansregret.accounts.valuing.securities import are_assets, find_assets
from sansregret.accounts.valuing.valuation import Valuation, days_of, value_in
from sansregret.arrays import Floats, Integers
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.absent import last_rows
from sansregret.market.currencies import Rates

# Positions and prices are seldom of the same day, but a factor near 2 is a split or a mistake.
_FARTHEST = 1.8


class LatestHoldings(NamedTuple):
    """Each asset of the market is held by its `shares`, or else by its `values`."""

    valuation: Valuation
    shares: Floats
    values: Floats
    cash: float
    taken: str
    """What was taken from the account, in words."""
    notes: tuple[str, ...]


def latest_holdings(
    account: Account, market: Market, units: str | None, currency: str | None, rates: Rates
) -> LatestHoldings:
    findings = Findings(Doubts(account.answers))
    if _positions_are_current(account):
        held = _of_positions(account, market, units, currency, rates, findings)
        highest = 0.0
    else:
        book = keep_book(account, market, currency, rates, findings, units=units, skip_early=True)
        shares, taken, highest = book.final_shares, "what the transactions leave", book.values.max()
        held = LatestHoldings(book.valuation, shares, 0 * shares, book.final_cash, taken, ())
    assumptions = findings.settle(account, held.valuation, highest)
    if len(shorts := held.valuation.market.columns[(held.shares < 0) | (held.values < 0)]):
        raise InputError(
            f"The account is short of {show_some(shorts)}, and orders cannot close a short. "
            "Every position must be a number of at least 0."
        )
    return held._replace(notes=(*held.notes, *findings.notes, *map(str, assumptions)))


def _positions_are_current(account: Account) -> bool:
    rows, stated = account.movements, account.holdings
    if not len(rows) or not len(stated):
        return not len(rows)
    all_accounts = (
        rows["owner"].isin(stated["owner"]).all() or not stated["broker"].isin(rows["broker"]).any()
    )
    latest = stated["date"].max()
    return bool(
        all_accounts and (pd.isna(latest) or latest.tz_localize(None) >= rows["date"].max())
    )


def _of_positions(
    account: Account,
    market: Market,
    units: str | None,
    currency: str | None,
    rates: Rates,
    findings: Findings,
) -> LatestHoldings:
    rows = account.holdings
    for key in ("date", "period"):
        rows = rows[~(rows[key] < rows.groupby("owner")[key].transform("max"))]
    account.check_unread(market)
    columns = find_assets(rows, market, account.later_names)
    if len(unmatched := rows[are_assets(rows) & (columns < 0)]):
        raise InputError(f"{rows['source'].iloc[0]}: {describe_unmatched(unmatched, market)}")
    rows, columns = without_repeats(rows, columns, findings)
    measured = measure_in_money(account, rows, units)
    if units is None and "number" not in account.headings:
        ask_if_trades(account, measured.measure, findings)
    splits = _splits_since(rows, columns, market)
    # Only the latest exchange rates are needed, but a halted asset keeps its last price.
    halted = market.listed[-1] & ~market.tradable[-1]
    since = np.append(last_rows(market.tradable[:, halted])[-1], market.n_periods - 1)
    recent = market.at(np.union1d(since, market.n_periods)) if market.n_periods else market
    valuation = value_in(recent, currency, rates, account.currencies, quoted_in(rows, columns))
    last = np.full(len(rows), recent.n_periods)
    quoted = measured.in_shares & (rows["broker"] != "plain").to_numpy()
    if quoted.any() and not market.adjusted:
        stated = rows.assign(close=last, column=columns, price=rows["price"] / splits)
        _check_prices(stated[quoted], valuation)
    worth = measured.amounts * valuation.rate(rows["currency"], last)
    money = np.where(measured.in_shares, 0.0, worth)
    shares, values = np.zeros((2, market.n_assets + 1))
    np.add.at(shares, columns, np.where(measured.in_shares, measured.amounts * splits, 0.0))
    np.add.at(values, columns, money)
    notes = valuation.notes
    if (splits[measured.in_shares] != 1).any():
        notes += ("The share counts are adjusted for the splits since their date.",)
    taken = f"the {'shares' if measured.measure == 'shares' else 'values'}{measured.column}"
    return LatestHoldings(valuation, shares[:-1], values[:-1], float(values[-1]), taken, notes)


def _check_prices(rows: pd.DataFrame, valuation: Valuation) -> None:
    prices = stated_prices(rows, valuation)
    quotes = valuation.quotes[-2:, rows["column"]]
    lowest, highest = np.fmin.reduce(quotes), np.fmax.reduce(quotes)
    far = (prices > 0) & ((prices < lowest / _FARTHEST) | (prices > highest * _FARTHEST))
    if far.any():
        row, market = rows[far].iloc[0], valuation.market
        raise InputError(
            f"{place(row)}: the price of {row['asset']} is {prices[far][0]:,.6g}, far from the "
            f"last close of {quotes[-1][far][0]:,.6g} in {market.name}. One may be in pence, or "
            "of another asset: give the prices a column of currencies, or the right name in "
            "`symbols`. If it has split since, export the positions again."
        )


def _splits_since(rows: pd.DataFrame, columns: Integers, market: Market) -> Floats:
    """For each position, the shares that one of its date has become."""
    if market.splits is None or market.dates is None:
        return np.ones(len(rows))
    dates = pd.DatetimeIndex(rows["date"]).tz_localize(None).to_numpy()
    later = days_of(market)[:, None] > dates
    return np.asarray(np.where(later & (columns >= 0), market.splits[:, columns], 1.0).prod(axis=0))
