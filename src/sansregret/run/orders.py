"""From today's holdings to a run's next weights. Nothing is stored, and no order is placed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts import Account, read_account
from sansregret.accounts.importers.exports import Exports
from sansregret.accounts.latest_holdings import LatestHoldings, latest_holdings
from sansregret.accounts.valuing.position_units import worth_in_words
from sansregret.accounts.valuing.valuation import rates_for
from sansregret.arrays import Floats
from sansregret.display import notebook_view, show_count, show_date, show_some
from sansregret.engine.limiter import allowed_goal
from sansregret.engine.limits import Limits
from sansregret.engine.order_sizing import cash_left, in_whole_shares, rebalance
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.parameters import look_up
from sansregret.run.breaches import trading_closes
from sansregret.run.live import Live
from sansregret.run.result import Run, require_market


class Orders(NamedTuple):
    """The trades that take an account to a strategy's next weights. `orders` makes them.

    Attributes:
        table: A row for each trade, sales first: `shares`, `price`, `value` (below 0 to sell)
            and `fee`.
        cash_left: After the trades and their fees.
        untradable: The holdings with no price at the last close. They are left as they are.

    Examples:
        >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 20], "B": [50, 30]}))
        >>> sr.orders(sr.backtest("crp", market), {"cash": 600})
        <Orders: 2 trades, 0.00 in cash left>
    """

    table: pd.DataFrame
    cash_left: float
    untradable: tuple[str, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read from the holdings, and what they are worth."""
        return tuple(self.table.attrs.get("notes", ()))

    def __repr__(self) -> str:
        return (
            f"<Orders: {show_count(len(self.table), 'trade')}, {self.cash_left:,.2f} in cash left>"
        )

    def _repr_html_(self) -> str:
        return notebook_view(repr(self).strip("<>"), self.table.map("{:,.2f}".format), self.notes)


def orders(
    run: Run | Live,
    holdings: "Mapping[str, float] | pd.Series[float] | Account | Exports",
    *,
    units: str | None = None,
    whole_shares: bool = False,
    prices: "pd.Series[float] | None" = None,
    market: Market | None = None,
    currency: str | None = None,
    rates: Any = None,
) -> Orders:
    """The orders that reach a run's next weights at its fee, within the cash at hand.

    They keep to the run's limits, counted from the real holdings.

    Args:
        run: A backtest, or a `Live`.
        holdings: What is held of each asset, with the money at hand under "cash". Or an account
            of positions or transactions, as `read_account` returns or takes it.
        units: "shares" or "values". By default shares, unless a table has only values.
        whole_shares: Whether to round to whole shares.
        prices: Today's quotes by asset. By default, the last closes as they were quoted.
        market: The prices to keep the book of transactions with, if the run saw only some.
        currency: Of the orders. By default, the account's own.
        rates: Exchange rates, as in `audit`.

    Examples:
        >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 20], "B": [50, 30]}))
        >>> plan = sr.orders(sr.backtest("crp", market), {"A": 30, "cash": 100}, whole_shares=True)
        >>> plan.table["shares"].to_dict(), plan.cash_left
        ({'A': -12.0, 'B': 11.0}, 10.0)
    """
    run = _checked_run(run)
    if isinstance(holdings, Mapping | pd.Series):
        holdings = pd.DataFrame([dict(holdings)])
    account = holdings if isinstance(holdings, Account) else read_account(holdings)
    market = run.market if market is None else require_market(market)
    units = units and look_up(units, ("shares", "values"), "`units`")
    held = latest_holdings(account, market, units, currency, rates_for(rates, market))
    assets, notes = _side_by_side(run, held, prices)
    free = assets[assets["tradable"] & ~assets["is_cash"]]
    needed = (free["shares"] > 0) | (whole_shares & (free["weight"] + free["value"] > 0))
    if (unquoted := needed & ~(free["price"] > 0)).any():
        raise InputError(
            f"Shares need prices, which {market.name} lacks for {show_some(free.index[unquoted])}. "
            'Give `prices`, or give values with `units="values"`.'
        )
    worth = free["value"].sum() + held.cash
    if not worth > 0:
        raise InputError("The account holds nothing tradable. Put the money at hand under cash.")
    goal = _goal(run, assets, held.cash, notes)
    table = _trades(free, held.cash, goal, whole_shares)
    if run.limits and whole_shares:
        notes.append("Rounding to whole shares can pass a limit by a share.")
    stuck = tuple(assets.index[assets["owned"] & ~assets["tradable"]])
    notes += [f"{name} has no price at the last close, and is left as it is." for name in stuck]
    taken = worth_in_words(
        int((free["value"] > 0).sum()), held.cash, worth, held.valuation.currency
    )
    left = cash_left(held.cash, np.asarray(table["value"]), np.asarray(free["fee"]))
    table = table[table["value"] != 0].sort_values("value")
    table.attrs["notes"] = [*account.notes, f"Took {held.taken}: {taken}.", *held.notes, *notes]
    return Orders(table, left, stuck)


def _checked_run(run: Any) -> Run:
    run = run if isinstance(run, Run) else getattr(run, "run", None)
    if not isinstance(run, Run):
        raise InputError("Give the run that `backtest` returns, or a Live, and then the holdings.")
    if run.hindsight:
        raise InputError(f"{run.name} is chosen with hindsight, so it says nothing about tomorrow.")
    return run


def _side_by_side(
    run: Run, held: LatestHoldings, prices: "pd.Series[float] | None"
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each of the run's assets: what it wants, what is held, and at what price."""
    market, notes = held.valuation.market, []
    quoted, given = (_last_known(each, market) for each in (market.quoted, market.prices))
    if prices is None and market.adjusted and (quoted.isna() & (given > 0)).any():
        notes += [
            "Orders are sized at the last adjusted prices: check them against today's quotes."
        ]
    price = quoted.fillna(given) if prices is None else pd.Series(prices, dtype=float)
    assets = pd.DataFrame({"shares": held.shares, "value": held.values}, market.columns)
    assets = assets.assign(price=price, owned=held.shares + held.values > 0)
    assets["value"] += (assets["shares"] * assets["price"]).fillna(0.0)
    names = run.market.columns
    if len(outside := assets.index[assets["owned"]].difference(names)):
        raise InputError(
            f"The account holds {show_some(outside)}, which {run.name} was not run on. "
            "Add to its `assets`, or leave those holdings out."
        )
    assets = assets.reindex(names).fillna({"shares": 0.0, "value": 0.0})
    is_cash = (names == run.market.cash) | (names.str.casefold() == "cash")
    # What has left an index can still be sold.
    priced = run.market.tradable if run.market.priced is None else run.market.priced
    own = {"weight": run.next_weights, "fee": run.fees, "tradable": priced[-1]}
    return assets.assign(**own, is_cash=is_cash, owned=assets["owned"].eq(True)), notes


def _last_known(prices: Floats | None, market: Market) -> "pd.Series[float]":
    if prices is None:
        return pd.Series(np.nan, market.columns)
    return pd.DataFrame(prices, columns=market.columns).ffill().iloc[-1]


def _goal(run: Run, assets: pd.DataFrame, cash: float, notes: list[str]) -> Floats:
    """The share of the unfrozen wealth for each tradable asset, and last for cash."""
    tradable, is_cash = np.asarray(assets["tradable"]), np.asarray(assets["is_cash"])
    goal = np.asarray(assets["weight"]) * tradable
    if not goal.sum() > 0:
        raise InputError(
            f"{run.name} holds nothing that has a price on {show_date(run.market.index[-1])}."
        )
    goal = goal / goal.sum()
    limits = run.limits
    if limits and assets["value"].any() and not trading_closes(run.record, run._terms)[-1]:
        limits = Limits(max_turnover=limits.max_turnover)  # weights drift until the next trade
    if limits:
        # The real account is not the run's own, so the limits bind it differently.
        allowed = allowed_goal(
            limits,
            run.market.assets,
            run.market.cash,
            goal=goal,
            values=np.asarray(assets["value"]),
            tradable=tradable,
            members=run.market.tradable[-1],
            fees=run.fees,
            money=max(cash, 0.0),
        )
        if abs(allowed - goal).max() > 1e-6:
            notes.append(
                "From these holdings, the limits allow only part of the way to the weights."
            )
        goal = allowed
    return np.append(goal[tradable & ~is_cash], goal[is_cash].sum())


def _trades(free: pd.DataFrame, cash: float, goal: Floats, whole_shares: bool) -> pd.DataFrame:
    values, prices, fees = (np.asarray(free[key], float) for key in ("value", "price", "fee"))
    trades = rebalance(values, cash, goal, fees)
    # Rounding must neither make orders of its own nor overdraw the account.
    trades[abs(trades) < 1e-12 * (values.sum() + cash)] = 0.0
    if (missing := -cash_left(cash, trades, fees)) > 0 and (trades > 0).any():
        trades[trades > 0] *= max(1 - 1e-14 - 2 * missing / trades[trades > 0].sum(), 0.0)
    shares = trades / prices
    if whole_shares:
        known = np.nan_to_num(prices, nan=1.0)
        shares = in_whole_shares(trades / known, values / known, known, fees, cash)
        trades = shares * known
    columns = {"shares": shares, "price": prices, "value": trades, "fee": fees * abs(trades)}
    return pd.DataFrame(columns, free.index.rename("asset"))
