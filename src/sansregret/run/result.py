"""`backtest`, and the `Run` that it returns."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from sansregret.analysis import metrics
from sansregret.analysis.metrics import Metrics, Versus
from sansregret.arrays import Floats
from sansregret.engine import Bounds, Evidence, Record, Replay, Strategy, fees_for, simulate
from sansregret.engine.account import Fee
from sansregret.engine.ledger import wealth_from
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.run.regret import Regret
from sansregret.strategies import Spec, parse
from sansregret.strategies.passive import BAH


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One portfolio's history on a market.

    The row dated D is what was held from D's close to the next, decided with prices up to D. So n
    periods give n + 1 rows, and a row's wealth is before that close's trade.
    """

    name: str
    market: Market
    fees: Floats
    record: Record
    strategy: Strategy | None = None
    """None where no theorem could apply: for an audit, or a run scored from partway."""
    hindsight: bool = False

    def __repr__(self) -> str:
        note = " (hindsight)" if self.hindsight else ""
        return f"<Run {self.name}{note} on {self.market.name}: wealth {self.final_wealth:.6g}>"

    @property
    def log_wealth(self) -> float:
        """The natural logarithm of final wealth. It never overflows."""
        return float(self.record.log_wealth[-1])

    @property
    def final_wealth(self) -> float:
        """What 1 became, after fees."""
        return wealth_from(self.log_wealth)

    @property
    def log_wealths(self) -> "pd.Series[float]":
        return pd.Series(self.record.log_wealth, self.market.index, name=self.name)

    @property
    def wealth(self) -> "pd.Series[float]":
        with np.errstate(over="ignore"):
            return pd.Series(np.exp(self.record.log_wealth), self.market.index, name=self.name)

    @property
    def drawdown(self) -> "pd.Series[float]":
        """The share of the highest wealth so far that is lost, at each close."""
        return pd.Series(
            metrics.drawdowns(self.record.log_wealth), self.market.index, name=self.name
        )

    @property
    def weights(self) -> pd.DataFrame:
        """What was actually held, frozen positions included."""
        return self._weights.copy(deep=False)  # pandas copies it only if the caller writes to it

    @property
    def next_weights(self) -> "pd.Series[float]":
        """What to hold from the last close."""
        return pd.Series(self.record.weights[-1], self.market.columns, name=self.market.index[-1])

    @cached_property
    def regret(self) -> Regret:
        return Regret(self.record.weights, self.market, self.market.index, self._bounds)

    @cached_property
    def metrics(self) -> Metrics:
        return metrics.measure(self.record, self.market)

    @cached_property
    def versus(self) -> Versus:
        """Alpha, beta and the break-even fee, against buy and hold."""
        market, passive = self.market, simulate(BAH(), self.market, self.fees)
        script = self._script()

        def lead(fee: float) -> float:
            fees = fees_for(fee, market.assets, market.cash)
            ours, theirs = (simulate(rule, market, fees).log_wealth[-1] for rule in (script, BAH()))
            return float(ours) - float(theirs)

        fee = metrics.break_even(lead, float(self.record.traded[1:].sum()))
        return metrics.versus(self.record, passive, market, fee)

    @cached_property
    def allocation(self) -> "Run | None":
        """For a mix: its parent's run on the children's net returns. Otherwise None."""
        if self.record.allocation is None:
            return None
        parent, children, relatives, record = self.record.allocation
        market = Market(
            assets=tuple(distinct(children)),
            relatives=relatives,
            tradable=np.ones(record.weights.shape, bool),
            dates=self.market.dates,
            stated_periods_per_year=self.market.periods_per_year,
            name=f"the children of {self.name}",
        )
        return Run(str(parent), market, np.zeros(len(children)), record, self.strategy and parent)

    @cached_property
    def _weights(self) -> pd.DataFrame:
        return pd.DataFrame(self.record.weights, self.market.index, self.market.columns, copy=False)

    def _script(self) -> Replay:
        return Replay(self.record.weights)

    def _bounds(self) -> Bounds:
        if self.strategy is None:
            return Bounds()
        record = self.record
        return self.strategy.bounds(
            Evidence(self.market.relatives, record.weights[:-1], record.state)
        )


def backtest(
    strategy: Spec, market: Market, fee: Fee = 0.0, *, score_from: When | None = None
) -> Run:
    """Run a strategy over a market.

    `fee` is charged on every unit of value bought or sold, the first purchase included: one
    number, or one for each asset. With `score_from`, the rule warms up on the history before that
    date, and the account opens then.

    >>> run = sr.backtest("b1exp:eta=0.05", sr.load_dataset("nyse-o"), fee=0.001)
    >>> round(run.final_wealth, 4)
    25.3382
    """
    rule, market = parse(strategy), require_market(market)
    fees = fees_for(fee, market.assets, market.cash)
    scored = market if score_from is None else market.between(score_from)
    if rule.hindsight or scored.n_periods == market.n_periods:
        return Run(str(rule), scored, fees, simulate(rule, scored, fees), rule, rule.hindsight)
    warm = simulate(rule, market, fees).from_close(market.n_periods - scored.n_periods)
    record = simulate(Replay(warm.weights), scored, fees)
    return Run(str(rule), scored, fees, replace(record, allocation=warm.allocation))


def require_market(market: object) -> Market:
    if not isinstance(market, Market):
        raise InputError("Give a Market: sr.Market.from_prices(frame) makes one from a DataFrame.")
    return market


def distinct(names: tuple[str, ...]) -> list[str]:
    """Number the repeats of a name."""
    counts: Counter[str] = Counter()
    result = []
    for name in names:
        counts[name] += 1
        result.append(name if counts[name] == 1 else f"{name} #{counts[name]}")
    return result
