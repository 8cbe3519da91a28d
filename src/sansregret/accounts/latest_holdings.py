"""What an account holds now, from its latest positions or from all of its transactions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.account import Account
from sansregret.accounts.book import keep_book
from sansregret.accounts.position_units import columns_of, measure, quoted_in
from sansregret.accounts.schema import place
from sansregret.accounts.valuation import Valuation, days_of, value_in
from sansregret.arrays import Floats, Integers
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.absent import last_rows
from sansregret.market.currencies import Rates

# Positions and prices are seldom of the same day, but a factor near 2 is a split or a mistake.
_PRICE_TOLERANCE = 0.8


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
    if _positions_are_current(account):
        return _of_positions(account, market, units, currency, rates)
    book = keep_book(account, market, currency, rates, units=units, skip_early=True)
    shares, taken = book.final_shares, "what the transactions leave"
    return LatestHoldings(book.valuation, shares, 0 * shares, book.final_cash, taken, book.notes)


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
    account: Account, market: Market, units: str | None, currency: str | None, rates: Rates
) -> LatestHoldings:
    rows = account.holdings
    for key in ("date", "period"):
        rows = rows[~(rows[key] < rows.groupby("owner")[key].transform("max"))]
    columns = columns_of(account, rows, market)
    measured = measure(account, rows, units, ["shares", "value"])
    if measured.measure == "number":
        measured = measure(account, rows, "shares", [])
    if (short := (measured.amounts < 0) & (columns >= 0)).any():
        raise InputError(
            f"{place(rows[short].iloc[0])}: every position must be a number of at least 0. "
            "Orders cannot close a short."
        )
    splits = _splits_since(rows, columns, market)
    # Only the latest exchange rates are needed, but a halted asset keeps its last price.
    halted = market.listed[-1] & ~market.tradable[-1]
    since = np.append(last_rows(market.tradable[:, halted])[-1], market.n_periods - 1)
    recent = market.at(np.union1d(since, market.n_periods)) if market.n_periods else market
    valuation = value_in(recent, currency, rates, account.currencies, quoted_in(rows, columns))
    last = np.full(len(rows), recent.n_periods)
    quoted = measured.in_shares & (rows["broker"] != "plain").to_numpy()
    if quoted.any() and not market.adjusted:
        stated = rows.assign(close=last, column=columns, paid=np.nan, price=rows["price"] / splits)
        valuation.check_prices(stated[quoted], np.ones(recent.tradable.shape), _PRICE_TOLERANCE)
    money = measured.amounts * valuation.rate(rows["currency"], last) * ~measured.in_shares
    shares, values = np.zeros((2, market.n_assets + 1))
    np.add.at(shares, columns, measured.amounts * splits * measured.in_shares)
    np.add.at(values, columns, money)
    notes = valuation.notes
    if (splits[measured.in_shares] != 1).any():
        notes += ("The share counts are adjusted for the splits since their date.",)
    taken = f"the {'shares' if measured.measure == 'shares' else 'values'}{measured.column}"
    return LatestHoldings(valuation, shares[:-1], values[:-1], float(values[-1]), taken, notes)


def _splits_since(rows: pd.DataFrame, columns: Integers, market: Market) -> Floats:
    """For each position, the shares that one of its date has become."""
    if market.splits is None or market.dates is None:
        return np.ones(len(rows))
    dates = pd.DatetimeIndex(rows["date"]).tz_localize(None).to_numpy()
    later = days_of(market)[:, None] > dates
    return np.asarray(np.where(later & (columns >= 0), market.splits[:, columns], 1.0).prod(axis=0))
