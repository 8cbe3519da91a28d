"""All six habits, money included, against one of GBH's runs; and against a tenth of the history.

Then the attribution and the holdings, against the rest of an audit. The target is a tenth.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import sansregret as sr
from benchmarks.tools import Result, market, peak_bytes, seconds

FEE = 0.001


def habits(run: sr.Run) -> object:
    return replace(run).habits()  # a copy has nothing cached


def transactions(on: sr.Market, count: int) -> pd.DataFrame:
    """One deposit, and then purchases spread over all the closes and assets."""
    rng = np.random.default_rng(0)
    closes, columns = (
        np.sort(rng.integers(on.n_periods, size=count)),
        rng.integers(on.n_assets, size=count),
    )
    paid = on.prices[closes, columns]
    buys = {"date": on.dates[closes], "action": "buy", "symbol": on.columns[columns]}
    buys |= {"quantity": 1.0, "price": paid, "fee": 0.1, "amount": -paid - 0.1}
    deposit = {"date": on.dates[:1], "action": "deposit", "amount": paid.sum() + count}
    return pd.concat([pd.DataFrame(deposit), pd.DataFrame(buys)], ignore_index=True)


def attribution_against_audit(name: str, account: pd.DataFrame, on: sr.Market) -> Result:
    def audit() -> sr.Audit:
        result = sr.audit(account, on, benchmark=on.assets[0])
        result.habits()
        return result

    done = audit()
    return f"attribution, {name}, against the audit", *seconds(
        lambda: replace(done).holdings, audit
    )


def measure(statements: int = 5000, assets: int = 500) -> Iterator[Result]:
    for gaps in False, True:
        on = market(statements, assets, gaps=gaps).with_cash()
        work = partial(habits, sr.backtest("olmar", on, FEE))
        label = f"habits, {statements:,} × {assets}{' gaps' * gaps}, against gbh"
        yield label, *seconds(work, partial(sr.backtest, "gbh", on, FEE)), peak_bytes(work)
    long, short = (
        partial(habits, sr.backtest("olmar", market(count, assets).with_cash(), FEE))
        for count in (statements, statements // 10)
    )
    yield f"habits, {statements:,} statements against {statements // 10:,}", *seconds(long, short)

    on, size = market(statements, assets), f"{statements:,} × {assets}"
    monthly = sr.backtest("olmar", on).weights.iloc[::21]
    yield attribution_against_audit(f"monthly weights, {size}", monthly, on)
    yield attribution_against_audit(f"trades, {size}", transactions(on, 4 * statements), on)
