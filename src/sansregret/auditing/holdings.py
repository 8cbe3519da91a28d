"""The table of all that an owner ever held, and one holding's course through time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.returns.cashflows import Cashflows
from sansregret.analysis.attribution import growth_to_end
from sansregret.analysis.paths import NOTHING
from sansregret.arrays import Floats
from sansregret.auditing.account_lines import holdings_of, sum_by_holding
from sansregret.engine import Record
from sansregret.market import Market

COLUMNS = ["name", "shares", "value", "weight", "mean_weight", "gain", "income", "attribution"]
IN_MONEY = ["value", "gain", "income", "attribution"]


class HoldingHistory(NamedTuple):
    """One holding. Each series has an entry for every close."""

    prices: "pd.Series[float]"
    """In the account's currency and today's shares, or else what 1 grew to. NaN where absent."""
    values: "pd.Series[float]"
    line: "pd.Series[float]"
    """Its line of the attribution, had the audit ended at that close."""
    entries: pd.DataFrame
    """Its trades and dividends: `close`, `kind`, `shares`, and the `amount` that each brought."""


def holdings_of_account(book: Cashflows, growth: Floats) -> pd.DataFrame:
    """Each asset's figures, but for its name and its line."""
    assets, places = holdings_of(book)
    amounts, stakes = book.entries["amount"].to_numpy(float), growth_to_end(growth)[1:]
    dividends = amounts * (book.entries["kind"] == "dividend").to_numpy()
    held = pd.Series(stakes @ book.positions.to_numpy()[:-1], book.positions.columns)
    in_all = float(stakes @ book.values[:-1])
    value = book.positions.iloc[-1].reindex(assets, fill_value=0.0)
    return pd.DataFrame(
        {
            "shares": book.final_shares.reindex(assets, fill_value=0.0),
            "value": value,
            "weight": _share(value, book.values[-1]),
            "mean_weight": _share(held.reindex(assets, fill_value=0.0), in_all),
            "gain": value + sum_by_holding(places, amounts, len(assets)),
            "income": sum_by_holding(places, dividends, len(assets)),
        }
    )


@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def holdings_of_weights(record: Record, market: Market, growth: Floats) -> pd.DataFrame:
    """The same for a capital of 1. Weights tell no shares, and income only if the prices do."""
    invested, weights = _invested(record)[:-1], record.weights[:-1]
    stakes = invested * growth_to_end(growth)[1:]
    income = np.full(market.n_assets, np.nan)
    if market.dividends is not None and market.quoted is not None:
        splits = 1.0 if market.splits is None else market.splits[1:]
        yields = np.nan_to_num(market.dividends[1:] * splits / market.quoted[:-1], posinf=0.0)
        income = np.einsum("t,ti,ti->i", invested, weights, yields)
    ended_with = np.einsum("t,ti,ti->i", invested, weights, market.relatives)
    return pd.DataFrame(
        {
            "shares": np.nan,
            "value": np.exp(record.log_wealth[-1]) * record.weights[-1],
            "weight": record.weights[-1],
            "mean_weight": stakes @ weights / stakes.sum(),
            "gain": ended_with - invested @ weights,
            "income": income,
        },
        market.columns,
    )


def history_in_account(
    book: Cashflows, market: Market, asset: str, growth: Floats
) -> HoldingHistory:
    assets, places = holdings_of(book)
    entries = book.entries.loc[
        places == assets.get_loc(asset), ["close", "kind", "shares", "amount"]
    ]
    values = book.positions.reindex(columns=[asset], fill_value=0.0)[asset].to_numpy()
    entries = entries.astype({"kind": str}).sort_values("close", kind="stable")
    return _history(market, asset, values, entries, growth)


def history_in_weights(
    record: Record, market: Market, asset: str, growth: Floats, capital: float
) -> HoldingHistory:
    """Its trades are the changes from what it had drifted to."""
    column, invested = market.assets.index(asset), capital * _invested(record)
    values = invested * record.weights[:, column]
    amounts = np.append(0.0, values[:-1] * market.relatives[:, column]) - values
    closes = np.flatnonzero(np.abs(amounts) > NOTHING * invested)
    kinds = np.where(amounts[closes] > 0, "sell", "buy")
    entries = {"close": closes, "kind": kinds, "shares": np.nan, "amount": amounts[closes]}
    return _history(market, asset, values, pd.DataFrame(entries), growth)


def _history(
    market: Market, asset: str, values: Floats, entries: pd.DataFrame, growth: Floats
) -> HoldingHistory:
    benchmark = np.append(1.0, growth.cumprod())
    received = np.bincount(entries["close"], entries["amount"], len(values))
    units = np.divide(received, benchmark, out=np.zeros(len(values)), where=benchmark > 0)
    curves = _prices(market, asset), values, values + benchmark * units.cumsum()
    prices, worth, line = (pd.Series(curve, market.index, name=asset) for curve in curves)
    return HoldingHistory(prices, worth, line, entries.reset_index(drop=True))


def _prices(market: Market, asset: str) -> Floats:
    if asset not in market.assets:
        return np.full(market.n_periods + 1, np.nan)
    column = market.assets.index(asset)
    if market.quoted is not None and market.splits is not None:
        later_splits = growth_to_end(market.splits[1:, column])
        return np.asarray(market.quoted[:, column] / later_splits)
    if market.prices is not None:
        return market.prices[:, column]
    return np.append(1.0, market.relatives[:, column].cumprod())


def _invested(record: Record) -> Floats:
    """At each close, after its fee. The last close pays none."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.exp(record.log_wealth) * np.append(1 - record.cost, 1.0))


def _share(amounts: "pd.Series[float]", whole: float) -> "pd.Series[float]":
    """An account that is empty or in debt has no shares."""
    return amounts / whole if whole > 0.005 else amounts * np.nan
