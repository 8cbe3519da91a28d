"""What a run is measured against: an index, an asset, another run, or a strategy."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.analysis.attribution import Alternative, gains_from_rates
from sansregret.arrays import Floats
from sansregret.engine import Record, Strategy, simulate
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.jumps import check_jumps
from sansregret.run.outside import as_series, prices_at_closes
from sansregret.run.records import log_wealth_by_fee, record_of, trades_of
from sansregret.strategies import parse

BUY_AND_HOLD = "buy and hold"


class Baseline(NamedTuple):
    """The `benchmark` of a run, lined up with its market."""

    name: str
    growth: Floats
    """Of its wealth, over each period."""
    record: Record | None = None
    """A strategy's, so that it can pay another fee. An index or a finished run stays as it is."""
    note: str = ""
    abroad: Market | None = None
    """Its own market, if it is one asset whose prices were converted from another currency."""

    @property
    def log_growth(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.growth)

    def as_alternative(self, market: Market) -> Alternative:
        """For the attribution. A series or a finished run counts as in the market's currency."""
        from_rates = np.zeros(market.n_periods)
        if self.record is not None:
            from_rates = gains_from_rates(market, self.record.weights[:-1])
        elif (index := self.abroad) is not None:
            local = index.relatives[:, 0] - gains_from_rates(index, np.ones((index.n_periods, 1)))
            at_fixed_rates = _of_curve(self.name, _log_prices(index, local), market, 0)
            from_rates = self.growth - at_fixed_rates.growth
        return Alternative(self.name, self.growth, from_rates)

    def paying(self, fees: Floats, market: Market) -> "Baseline":
        """With a strategy's trades made at other fees."""
        if self.record is None:
            return self
        record = simulate(trades_of(self.record), market, fees)
        return self._replace(growth=record.growth, record=record)

    def among(self, market: Market) -> "Baseline":
        """On a market with more columns at the end, of which it holds none."""
        if self.record is None:
            return self
        more = market.n_assets - self.record.weights.shape[1]
        weights = np.pad(self.record.weights, ((0, 0), (0, more)))
        return self._replace(record=replace(self.record, weights=weights))

    def log_wealth_by_fee(self, market: Market) -> Callable[[float], float]:
        """Its final log wealth, as a function of the fee."""
        if self.record is not None:
            return log_wealth_by_fee(trades_of(self.record), market)
        log_wealth = float(self.log_growth.sum())
        return lambda _fee: log_wealth


def baseline_for(
    benchmark: Any, market: Market, fees: Floats, history: Market | None = None
) -> Baseline:
    """Line up whatever a user gave as a `benchmark`. None is buy and hold.

    `history` is the market with the periods that rules warm up on, if there are any.
    """
    warm_up = 0 if history is None else history.n_periods - market.n_periods
    if benchmark is None:
        record = record_of(parse("bah"), market, fees)
        return Baseline(BUY_AND_HOLD, record.growth, record)
    if isinstance(benchmark, str) and benchmark in market.assets:
        return _of_asset(market.select(benchmark), market, 0)
    if isinstance(benchmark, str | Strategy):
        check_jumps(market.jumps)
        rule = parse(benchmark)
        record = record_of(rule, market, fees, history=history)
        return Baseline(str(rule), record.growth, record)
    if isinstance(benchmark, Market):
        return _of_asset(benchmark, market, warm_up)
    if hasattr(benchmark, "log_wealths"):
        return _of_run(benchmark, market, warm_up)
    prices = as_series(benchmark, "`benchmark`")
    if not ((prices > 0) & (prices < np.inf)).all():
        raise InputError("`benchmark` takes prices above 0. For returns, give (1 + r).cumprod().")
    name = prices.name if isinstance(prices.name, str) else "the benchmark"
    return _of_curve(name, prices.apply(np.log), market, warm_up)


def _of_run(run: Any, market: Market, warm_up: int) -> Baseline:
    if run.market.index.equals(market.index):
        return Baseline(run.name, run.record.growth)
    return _of_curve(run.name, run.log_wealths, market, warm_up)


def _of_asset(index: Market, market: Market, warm_up: int) -> Baseline:
    if index.n_assets > 1:
        raise InputError(
            f"`benchmark` must be one series, but {index.name} has {index.n_assets} assets."
        )
    check_jumps(index.jumps)
    name = index.assets[0]
    baseline = _of_curve(name, _log_prices(index, index.relatives[:, 0]), market, warm_up)
    return baseline._replace(abroad=index if name in index.converted_from else None)


def _log_prices(index: Market, relatives: Floats) -> "pd.Series[float]":
    """Of one asset, at the closes where it is quoted."""
    with np.errstate(divide="ignore"):
        log_prices = pd.Series(np.append(0.0, np.log(relatives).cumsum()), index.index)
    return log_prices if index.dates is None else log_prices[index.tradable[:, 0]]


def _of_curve(name: str, log_prices: "pd.Series[float]", market: Market, warm_up: int) -> Baseline:
    values, missing = prices_at_closes(log_prices, market, warm_up, "`benchmark`")
    with np.errstate(invalid="ignore"):  # after ruin
        growth = np.nan_to_num(np.exp(np.diff(values)), nan=1.0)
    note = f"At {missing:,} of the closes, {name} has no price, and the one before stands in."
    return Baseline(name, growth, note=note if missing else "")
