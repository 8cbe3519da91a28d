"""From today's holdings to a run's next weights. Nothing is stored, and no order is placed."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.engine.orders import cash_left, in_whole_shares, rebalance
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.parameters import look_up
from sansregret.run.result import Run
from sansregret.run.statements import UNITS, amount_columns, asset_columns, assets_among
from sansregret.tables import Table, as_table, is_long, pivot, show_date


class Orders(NamedTuple):
    table: pd.DataFrame
    """A row for each trade, sales first: `shares`, `price`, `value` (below 0 to sell), `fee`."""
    cash_left: float
    untradable: tuple[str, ...]
    """Holdings with no price at the last close. They are left as they are."""


def orders(
    run: Run,
    holdings: "Mapping[str, float] | pd.Series[float] | pd.DataFrame | Table",
    *,
    units: str | None = None,
    whole_shares: bool = False,
    prices: "pd.Series[float] | None" = None,
) -> Orders:
    """The orders that reach `run.next_weights` at the run's fee, within the cash at hand.

    `holdings` are "shares" or "values" by asset, with the money at hand under "cash". `prices`
    are today's quotes, by default the market's last.

    >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 20], "B": [50, 30]}))
    >>> plan = sr.orders(sr.backtest("crp", market), {"A": 30, "cash": 100}, whole_shares=True)
    >>> plan.table["shares"].to_dict(), plan.cash_left
    ({'A': -12.0, 'B': 11.0}, 10.0)
    """
    if run.hindsight:
        raise InputError(f"{run.name} is chosen with hindsight, so it says nothing about tomorrow.")
    market = run.market if run.market.cash else run.market.with_cash()
    table, labels, amounts, units = _positions(
        holdings, market, units and look_up(units, ("shares", "values"), "--units")
    )
    if not (amounts >= 0).all():
        raise InputError(f"{table.source}: every position must be a number of at least 0.")
    held, target, fees = np.zeros((3, market.n_assets))
    held[asset_columns(labels, market, table.source)] = amounts
    target[: run.market.n_assets], fees[: run.market.n_assets] = run.record.weights[-1], run.fees
    quotes = np.full(market.n_assets, np.nan) if market.prices is None else market.prices[-1]
    if prices is not None:
        quotes = prices.reindex(market.assets).to_numpy(float)
    money = market.assets.index(market.cash)
    stocks = np.setdiff1d(np.flatnonzero(market.tradable[-1]), money)
    quotes, cash = quotes[stocks], float(held[money])
    if (units == "shares" or whole_shares) and not (quotes > 0).all():
        raise InputError(
            f"Shares need prices, which {market.name} lacks. Give values, with --units values."
        )
    values = held[stocks] * (quotes if units == "shares" else 1.0)
    if not values.sum() + cash > 0:
        raise InputError(
            f"{table.source} holds nothing tradable. Put the money at hand under cash."
        )
    goal = np.append(target[stocks], target[money])
    if not goal.sum() > 0:
        raise InputError(
            f"{run.name} holds nothing that has a price on {show_date(market.index[-1])}."
        )
    fees = fees[stocks]
    trades = rebalance(np.append(values, cash), goal / goal.sum(), np.append(fees, 0.0))[:-1]
    # Rounding must neither make orders of its own nor overdraw the account.
    trades[abs(trades) < 1e-12 * (values.sum() + cash)] = 0.0
    if (missing := -cash_left(cash, trades, fees)) > 0:
        trades[trades > 0] *= max(1 - 1e-14 - 2 * missing / trades[trades > 0].sum(), 0.0)
    shares = trades / quotes
    if whole_shares:
        shares = in_whole_shares(shares, values / quotes, quotes, fees, cash)
        trades = shares * quotes
    columns = {"shares": shares, "price": quotes, "value": trades, "fee": fees * abs(trades)}
    listing = pd.DataFrame(columns, pd.Index(market.assets, name="asset")[stocks])
    stuck = [market.assets[i] for i in np.flatnonzero((held > 0) & ~market.tradable[-1])]
    return Orders(
        listing[trades != 0].sort_values("value"), cash_left(cash, trades, fees), tuple(stuck)
    )


def _positions(
    holdings: Any, market: Market, units: str | None
) -> tuple[Table, list[Hashable], Floats, str]:
    """One row of a wide table, or a list with a row for each asset. With dates, the latest."""
    if not isinstance(holdings, Table | pd.DataFrame):
        holdings = pd.DataFrame([dict(holdings)])
    table = as_table(holdings, source="the holdings")
    if not len(table.frame) or not table.numeric_columns:
        raise InputError(f"{table.source} holds no numbers. List each asset and its shares.")
    if units is None:
        named = (
            table.text_columns
            and not table.first_of(UNITS["shares"])
            and table.first_of(UNITS["values"])
        )
        units = "values" if named else "shares"
    if table.dates is not None and is_long(table):
        table = pivot(table, UNITS[units])
    if table.dates is not None or (len(table.frame) == 1 and not table.text_columns):
        latest = 0 if table.dates is None else table.dates.argmax()
        labels = amount_columns(table, market)
        return table, labels, np.nan_to_num(table.numbers(labels)[latest]), units
    # Nothing but its name tells a position with no readable amount from a title or a remark.
    if lost := assets_among((cell for row in table.aside for cell in row), market):
        raise InputError(
            f"{table.source}: the row of {lost[0]} has no number. Correct it, or remove it."
        )
    column = table.first_of(UNITS[units])
    if not table.text_columns or (column is None and len(table.numeric_columns) > 1):
        raise InputError(
            f"{table.source} needs a column of asset names and one named {UNITS[units][0]}."
        )
    names = table.first_of(("ticker", "symbol", "asset")) or table.text_columns[0]
    amounts = table.numbers([table.numeric_columns[0] if column is None else column])[:, 0]
    return table, table.frame[names].tolist(), amounts, units
