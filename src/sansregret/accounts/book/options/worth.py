"""What the open contracts are worth at each close."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.options.contracts import POSITION, PUT, STRIKE, expiry_of, listed
from sansregret.accounts.book.options.untraded import UNOPENED
from sansregret.accounts.book.rows import before_charges, by_close, in_money
from sansregret.accounts.findings import Findings
from sansregret.accounts.questions import show_money
from sansregret.accounts.schema import of_kind
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.arrays import Floats
from sansregret.errors import InputError

_DUST = 1e-3  # of a trade's units, which rounding can leave of a contract for difference


def open_options(
    rows: pd.DataFrame,
    stated: pd.DataFrame,
    n_closes: int,
    valuation: Valuation,
    findings: Findings,
) -> Floats:
    """What the open contracts were worth at each of the first closes.

    `stated` are the options among the broker's positions.
    """
    traded = of_kind(rows, "option") & (rows["contracts"] != 0) & (rows["close"] < n_closes)
    if not traded.any():
        return np.zeros(n_closes)
    trades = rows[traded].sort_values("date", kind="stable")
    paid = abs(in_money(trades, before_charges(trades), valuation) / trades["contracts"])
    contracts = trades.groupby(POSITION, observed=True).ngroup()
    held = trades["contracts"].groupby(contracts).cumsum()
    held = held.mask(held.abs() < _DUST * trades["contracts"].abs().clip(upper=10), 0.0).round(9)
    prices = paid.where(paid > 0)
    prices = prices.fillna(_adjusted_prices(trades, held, prices, contracts))
    steps = trades[["date", "close"]].assign(contract=contracts, held=held, price=prices)
    names = trades[["asset"]].assign(contract=contracts).drop_duplicates()
    steps = _with_worth(steps, _stated_prices(stated, n_closes, valuation).merge(names))
    last = steps.drop_duplicates("contract", keep="last").set_index("contract")
    left = trades[~contracts.duplicated(keep="last") & (held != 0)]
    last = last.loc[contracts[left.index]].set_axis(left.index)
    left = left.assign(worth=last["worth"], close=last["close"])
    expiries = np.array([expiry_of(name) for name in left["asset"]], "datetime64[us]")
    # A contract that was traded after its expiry has a name that means another day.
    expired = (expiries < valuation.days[n_closes - 1]) & (left["date"] <= expiries + NEAR)
    after = valuation.closes_on_or_after(expiries[expired] + np.timedelta64(1, "D"))
    lapsed = left[expired].assign(close=np.maximum(after, left["close"][expired]))
    _tell_of_expiries(lapsed, valuation, findings)
    priced = last["is_stated"] & (valuation.days[n_closes - 1] - last["date"] <= NEAR)
    worthless = _worthless(left[~expired & ~priced], findings)
    lapsed = pd.concat([lapsed, worthless.assign(close=n_closes - 1)])
    before = steps.groupby("contract")["worth"].shift(fill_value=0.0)
    changes = by_close(steps, steps["worth"] - before, valuation)
    return (changes - by_close(lapsed, lapsed["worth"], valuation)).cumsum()[:n_closes].round(8)


def _stated_prices(stated: pd.DataFrame, n_closes: int, valuation: Valuation) -> pd.DataFrame:
    """The `price` of one contract of each `asset`, on each `date` and at its `close`."""
    # The value that is stated for a future or a CFD need not be what its trades cost.
    options = [name for name in stated["asset"].unique() if not np.isnat(expiry_of(name))]
    sound = stated["asset"].isin(options) & ~((stated["value"] == 0) & (stated["price"] > 0))
    stated = stated[sound & (stated["shares"] != 0)].dropna(subset=["date", "value", "shares"])
    days = stated["date"].to_numpy("datetime64[D]")
    weekdays = np.busday_offset(days, 0, roll="backward")  # a month can end on a Sunday
    stated = stated.assign(close=valuation.closes_on_or_after(weekdays), price=np.nan)
    for _, own in stated[stated["close"] < n_closes].groupby("currency", observed=True):
        with suppress(InputError):  # no exchange rate
            prices = in_money(own, own["value"] / own["shares"], valuation)
            stated.loc[own.index, "price"] = abs(prices)
    return stated[["asset", "date", "close", "price"]].dropna()


def _with_worth(trades: pd.DataFrame, stated: pd.DataFrame) -> pd.DataFrame:
    """Both in order of date, each with the `worth` of what is then `held` of its `contract`."""
    steps = trades.assign(is_stated=False)
    if len(stated):
        steps = pd.concat([steps, stated.assign(is_stated=True)], ignore_index=True)
        steps = steps.sort_values("date", kind="stable")
    by_contract = steps.groupby("contract")
    worth = by_contract["held"].ffill() * by_contract["price"].ffill()
    return steps.assign(worth=worth.fillna(0.0), close=by_contract["close"].cummax())


def _adjusted_prices(
    trades: pd.DataFrame, held: Any, prices: Any, contracts: Any
) -> "pd.Series[float]":
    """Contracts that come for no cash, as in a split, take over the worth of those that go.

    Those of one day and one expiry pair up in the order of their strikes, if they are as many.
    """
    before = held - trades["contracts"]
    net = trades["contracts"].where(prices.isna(), 0.0).groupby([contracts, trades["date"]])
    free = prices.isna() & (net.transform("sum") != 0)
    came = free & (held.abs() > before.abs())
    if not came.any():
        return pd.Series(np.nan, trades.index)
    went = free & (held == 0) & trades["date"].isin(trades["date"][came])
    worth_before = before.abs() * prices.groupby(contracts).ffill().fillna(0.0)
    legs = trades.loc[came | went, ["owner", "date"]]
    legs = legs.assign(side=np.sign(held + before), came=came, worth=worth_before)
    names = trades["asset"][legs.index].astype(str)
    legs = legs.assign(
        expiry=names.map(expiry_of).astype(str),
        put=names.str.contains(PUT),
        strike=names.str.replace(",", "").str.extract(STRIKE)[0].astype(float),
    ).sort_values("strike")
    event = ["owner", "date", "side", "expiry", "put"]
    legs["rank"] = legs.groupby([*event, "came"]).cumcount()
    share_that_came = legs.groupby(event)["came"].transform("mean")
    worth = legs.groupby([*event, "rank"])["worth"].transform("sum")
    # Either as many go as come, or none goes, as where a split adds to a contract that stays.
    paired = legs["came"] & share_that_came.isin([0.5, 1.0])
    return pd.Series(worth[paired] / held.abs())


def _tell_of_expiries(lapsed: pd.DataFrame, valuation: Valuation, findings: Findings) -> None:
    """Some brokers list no expiries. Nothing else can be left of a contract, so none is asked."""
    if len(lapsed):
        worth = show_money(abs(lapsed["worth"]).sum(), valuation.currency)
        findings.ask(
            "expired options",
            f"No row closes {listed(lapsed)}, last traded for {worth} in all, before the expiry. "
            "If one was exercised, add that trade of shares to the export.",
            {"worthless": "Each expired, and is worth nothing from then on."},
            "worthless",
            lapsed,
            stake=0.0,
        )


def _worthless(left: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Ask about the contracts that are open at the end. Returns those that are worth nothing."""
    if findings.doubts.answers.get(UNOPENED) == "new":  # which says what those are worth
        left = left[~left["to_close"]]
    if left.empty:
        return left
    answer = findings.ask(
        "open options",
        f"{'Each of the options' if len(left) > 1 else 'The option'} {listed(left)} is open at "
        "the end, and has no price there. What is it worth?",
        {"last price": "Its last price in the files.", "worthless": "Nothing."},
        "last price",
        left,
        abs(left["worth"]).sum() if left["worth"].all() else None,
    )
    return left if answer == "worthless" else left[:0]
