"""Tables of weights against vectorbt and bt, and `Refit` against skfolio's own fits.

The peers have an environment of their own, which `make bench-weights` installs.
"""

from collections.abc import Iterator
from functools import partial

import bt
import numpy as np
import pandas as pd
import vectorbt
from skfolio.optimization import InverseVolatility, MeanRisk

import sansregret as sr
from benchmarks.tools import Result, peak_bytes, prices, seconds

FEE = 0.001
PERIODS, WIDTHS = 5000, (36, 500)


def ours(closes: pd.DataFrame, weights: pd.DataFrame) -> float:
    return sr.backtest(weights, sr.Market.from_prices(closes), FEE).final_wealth


def by_vectorbt(closes: pd.DataFrame, weights: pd.DataFrame) -> float:
    """It takes a row for every close, in which NaN means no order."""
    portfolio = vectorbt.Portfolio.from_orders(
        closes,
        weights.reindex(closes.index),
        size_type="targetpercent",
        group_by=True,
        cash_sharing=True,
        call_seq="auto",
        fees=FEE,
        init_cash=1e6,
    )
    return float(portfolio.final_value()) / 1e6


def by_bt(closes: pd.DataFrame, weights: pd.DataFrame) -> float:
    test = bt.Backtest(
        bt.Strategy("table", [bt.algos.WeighTarget(weights), bt.algos.Rebalance()]),
        closes,
        commissions=lambda shares, price: FEE * abs(shares) * price,
        integer_positions=False,
        progress_bar=False,
    )
    test.run()
    return float(test.strategy.values.iloc[-1]) / 1e6


def fit_each(model: MeanRisk, windows: list[pd.DataFrame]) -> None:
    for window in windows:
        model.fit(window)


def measure() -> Iterator[Result]:
    for width in WIDTHS:
        closes = prices(PERIODS, width)
        rows = np.random.default_rng(width).dirichlet(np.ones(width), len(closes))
        daily = pd.DataFrame(rows, closes.index, closes.columns)
        races = [("daily", daily, by_vectorbt), ("monthly", daily[::21], by_vectorbt)]
        for calendar, weights, peer in [*races, ("monthly", daily[::21], by_bt)]:
            works = partial(ours, closes, weights), partial(peer, closes, weights)
            # The peers pay each fee from cash, and so end a trade a little off its target.
            assert abs(works[0]() / works[1]() - 1) < 0.1
            name = peer.__name__.removeprefix("by_")
            label = f"{calendar} weights, {PERIODS:,} × {width}, {name}"
            if peer is by_vectorbt:
                label += f" ({peak_bytes(works[1]) / 1e6:,.0f} MB)"
            yield (
                label,
                *seconds(*works, turns=5 if peer is by_vectorbt else 1),
                peak_bytes(works[0]),
            )
    closes = prices(PERIODS, WIDTHS[0])
    market, returns = sr.Market.from_prices(closes), closes.pct_change()
    for model in MeanRisk(), InverseVolatility():
        refit = partial(sr.backtest, sr.Refit(model, 252, "month"), market, FEE)
        windows = [returns[:date][-252:] for date in refit().rule.targets.index]
        times = seconds(refit, partial(fit_each, model, windows), turns=3)
        yield f"Refit of {type(model).__name__}, against its fits alone", *times
