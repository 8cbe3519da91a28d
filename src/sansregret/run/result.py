"""`backtest`, and the `Run` that it returns."""

from collections import Counter
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sansregret.analysis import metrics
from sansregret.analysis.metrics import Metrics, Versus
from sansregret.analysis.yearly import metrics_by_year
from sansregret.arrays import Floats
from sansregret.display import notebook_view
from sansregret.engine import (
    Bounds,
    Evidence,
    Fee,
    Record,
    Replay,
    Strategy,
    bounds_of,
    fees_for,
    simulate,
)
from sansregret.engine.ledger import wealth_from
from sansregret.engine.limits import Limits
from sansregret.engine.strategy import family, ignores_fees, orders_at_every_close
from sansregret.engine.terms import Terms
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.market.jumps import check_jumps
from sansregret.run.baseline import Baseline, baseline_for
from sansregret.run.breaches import find_breaches
from sansregret.run.findings import Findings
from sansregret.run.lazy import cached_property
from sansregret.run.outside import RiskFree, risk_free_for
from sansregret.run.records import (
    log_wealth_by_fee,
    log_wealth_one_close_late,
    nudged,
    record_of,
    trades_of,
)
from sansregret.run.regret import Regret
from sansregret.strategies import Spec, parse
from sansregret.strategies.portfolios import NeedsCash


@dataclass(frozen=True, eq=False, repr=False)
class Run(Findings):
    """One portfolio's history on a market. `backtest` makes one.

    The row dated D is what was held from D's close to the next, decided with prices up to D. So n
    periods give n + 1 rows, and a row's wealth is before that close's trade. Regret, metrics and
    the other figures are computed on first use.

    Args:
        name: What tables and figures call it.
        market: The market that it was scored on.
        fees: For each asset, the cost of buying or selling one unit of value.
        record: The ledger's arrays, from which everything else is computed.
        strategy: The rule that it followed, or None for an audit.
        hindsight: Whether the rule was chosen after seeing the whole market.
        limits: The limits that the ledger kept it to.
        lag: How many closes each trade came after its decision.
        rebalance: How often it could trade, or None.
        band: How far a weight could stray before it traded, or None.
        benchmark: What `versus` measures it against, or None for buy and hold.
        risk_free: The returns that `metrics` take as free of risk, or None for those of cash.
        history: With `score_from`, the market together with the periods of the warm-up.
        cashless: The market as it was given, if cash had to be added for weights that sum to
            less than 1.

    Examples:
        >>> run = sr.backtest("crp", sr.Market.from_prices([[10, 5], [20, 5], [10, 5]]))
        >>> run
        <Run crp on market: wealth 1.125>
        >>> run.wealth.tolist(), run.returns.tolist()
        ([1.0, 1.5, 1.125], [0.5, -0.25])
    """

    name: str
    market: Market
    fees: Floats
    record: Record
    strategy: Strategy | None = None
    hindsight: bool = False
    _: KW_ONLY
    limits: Limits | None = None
    lag: int = 0
    rebalance: str | int | None = None
    band: float | None = None
    benchmark: Baseline | None = None
    risk_free: RiskFree | None = None
    history: Market | None = None
    cashless: Market | None = None

    def __repr__(self) -> str:
        note = " (hindsight)" if self.hindsight else ""
        return f"<Run {self.name}{note} on {self.market.name}: wealth {self.final_wealth:.6g}>"

    def _repr_html_(self) -> str:
        title = f"{self.name}{' (hindsight)' if self.hindsight else ''} on {self.market.name}"
        figures = {"final_wealth": self.final_wealth}
        if self.market.n_periods:
            figures |= asdict(self.metrics)
        return notebook_view(title, figures, self.notes)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read or assumed that bears on the result: the market's notes, and its own."""
        own = [given.note for given in (self.benchmark, self.risk_free) if given is not None]
        rule = self.rule if isinstance(self.rule, Strategy) else self.strategy
        parts = [] if rule is None else family(rule)
        if self.cashless is not None:
            own.append(f"What {rule} leaves uninvested is held as cash, which earns nothing.")
        own += dict.fromkeys(note for part in parts for note in part._notes(self.market))
        return (*self.market.notes, *filter(None, own), *self.record.notes)

    @property
    def rule(self) -> Any:
        """Your own rule as it ended, with whatever it learnt: the run's copy, or a compiled state.

        For a built-in rule it is the strategy itself.
        """
        state = self.record.state
        return state if isinstance(state, Strategy | tuple) else self.strategy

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
        """The natural logarithm of wealth at each close."""
        return pd.Series(self.record.log_wealth, self.market.index, name=self.name, copy=True)

    @property
    def wealth(self) -> "pd.Series[float]":
        """What 1 had become at each close, after fees."""
        with np.errstate(over="ignore"):
            return pd.Series(np.exp(self.record.log_wealth), self.market.index, name=self.name)

    @property
    def returns(self) -> "pd.Series[float]":
        """Each period's return after fees, dated by the close that ends it: 0.02 is 2%."""
        return pd.Series(self.record.growth - 1, self.market.index[1:], name=self.name)

    @property
    def drawdown(self) -> "pd.Series[float]":
        """The share of the highest wealth so far that is lost, at each close."""
        return pd.Series(
            metrics.drawdowns(self.record.log_wealth), self.market.index, name=self.name
        )

    @property
    def weights(self) -> pd.DataFrame:
        """What was actually held from each close, frozen positions included."""
        # From version 3, pandas copies it only if the caller writes to it.
        return self._weights.copy(deep=pd.__version__.startswith("2."))

    @property
    def next_weights(self) -> "pd.Series[float]":
        """What to hold from the last close."""
        last = self.record.weights[-1].copy()
        return pd.Series(last, self.market.columns, name=self.market.index[-1])

    @property
    def trades(self) -> pd.DataFrame:
        """The value bought (above 0) or sold at each close, as a share of that close's `wealth`.

        The first row is the first purchase. The last close has no row: no fee is paid there.
        """
        record, market = self.record, self.market
        weights = record.weights[:-1]
        grown = weights[:-1] * market.relatives[:-1]
        total = grown.sum(axis=1, keepdims=True)
        trades = weights * (1 - record.cost[:, None])
        trades[1:] -= np.divide(grown, total, out=weights[:-1].copy(), where=total > 0)
        trades[np.abs(trades) < 1e-15] = 0.0
        return pd.DataFrame(trades, market.index[:-1], market.columns, copy=False)

    @property
    def breaches(self) -> pd.DataFrame:
        """A row for each limit that had to give way at a close, with the value and the cause."""
        return find_breaches(self.record, self.market, self._terms)

    @cached_property
    def regret(self) -> Regret:
        """What simple changes would have gained, and what theorems allow."""
        market, record = self.market, self.record
        # Theorems are about a rule's own weights, from its first period on.
        rule = None if self._terms.defers or self.history is not None else self.strategy
        evidence = Evidence(market.relatives, record.weights[:-1], record.state)
        # A method of the run would make a cycle, which holds its tables until a collection.
        bounds = Bounds if rule is None else partial(bounds_of, rule, evidence)
        return Regret(record.weights, market, market.index, bounds, self.limits)

    @cached_property
    def metrics(self) -> Metrics:
        """Return and risk, after fees."""
        return metrics.measure(self.record, self._risk_free_returns, self.market.periods_per_year)

    @property
    def by_year(self) -> pd.DataFrame:
        """A row for each calendar year: its return, the benchmark's, and its other `metrics`.

        A period counts in the year that it ends in. Without dates, years are counted from 1, in
        steps of the market's `periods_per_year`.
        """
        return metrics_by_year(
            self.record, self.baseline.growth, self._risk_free_returns, self.market
        )

    @cached_property
    def baseline(self) -> Baseline:
        """The benchmark, or else buy and hold: its `name`, and its `growth` in each period."""
        return self.benchmark or baseline_for(None, self.market, self.fees)

    @cached_property
    def versus(self) -> Versus:
        """Alpha, beta and the break-even fee against the benchmark, and the cost of a delay."""
        risk_free = self._risk_free_returns
        market, baseline, script = self.market, self.baseline, self._script()
        ours, theirs = log_wealth_by_fee(script, market), baseline.log_wealth_by_fee(market)
        traded = float(self.record.traded[1:].sum())
        fee = metrics.break_even(lambda fee: ours(fee) - theirs(fee), traded)
        if self.strategy is None or not self.strategy._buys_and_holds:
            late = log_wealth_one_close_late(script, market, self.fees)
        else:  # nothing delays the sale of a delisted asset, which a script would take for an order
            late = self.log_wealth if market.complete else self.rerun(lag=self.lag + 1).log_wealth
        regression = metrics.regress(
            self.record.growth, baseline.growth, risk_free, market.periods_per_year
        )
        return Versus(*regression, fee, wealth_from(late), late)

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
        # A theorem counts from the first period, so it says nothing after a warm-up.
        rule = parent if self.history is None else None
        return Run(str(parent), market, np.zeros(len(children)), record, rule)

    def rerun(
        self, strategy: Spec | None = None, *, fee: Fee | None = None, lag: int | None = None
    ) -> "Run":
        """The same backtest with another strategy, fee or lag, and all else as it was.

        Args:
            strategy: Another rule.
            fee: Another fee.
            lag: Another lag.

        Examples:
            >>> run = sr.backtest("gbh", sr.load_dataset("nyse-o"))
            >>> round(run.final_wealth, 2), round(run.rerun(fee=0.001).final_wealth, 2)
            (27.06, 25.38)
        """
        market, history = self._given_market, self.history
        rule = self.strategy if strategy is None else parse(strategy)
        if rule is None:
            raise InputError(f"{self.name} followed no strategy, so it cannot be run again.")
        if history is not None and self.cashless is not None:
            history = history.select(market.assets)
        fees = self.fees[: market.n_assets]
        if fee is not None:
            fees = fees_for(fee, market.assets, market.cash)
        lag = self.lag if lag is None else lag
        terms = Terms.checked(self.limits, lag, self.rebalance, self.band)
        record = None
        if strategy is None and self._decides_the_same(terms.lag):
            replayed = simulate(
                Replay(self.record.weights), market, fees, Terms(lag=lag - self.lag)
            )
            record = replace(self.record, weights=replayed.weights, summaries=replayed.summaries)
        benchmark = self.benchmark and self.benchmark.paying(fees, market)
        run = _run(rule, market, fees, terms, history, benchmark, self.risk_free, record)
        return replace(run, name=self.name) if strategy is None else run

    def rounding_spread(self, tries: int = 4) -> tuple[float, float]:
        """The least and the most log wealth, of this run and of others with a last digit changed.

        Each try moves every relative by about one part in 10¹⁶. Most rules do not notice. A chaotic
        one, such as B2POL, ends somewhere else, as it may on another processor.

        Args:
            tries: How many times to run the strategy again.

        Examples:
            >>> low, high = sr.backtest("b2pol", sr.load_dataset("nyse-o")).rounding_spread()
            >>> high - low > 0.1
            True
        """
        if self.strategy is None:
            return self.log_wealth, self.log_wealth
        ends = [self.log_wealth]
        for seed in range(tries):
            market, history = nudged(self.market, seed), self.history and nudged(self.history, seed)
            record = record_of(self.strategy, market, self.fees, self._terms, history)
            ends.append(float(record.log_wealth[-1]))
        return min(ends), max(ends)

    @cached_property
    def _weights(self) -> pd.DataFrame:
        return pd.DataFrame(self.record.weights, self.market.index, self.market.columns, copy=False)

    @property
    def _given_market(self) -> Market:
        return self.cashless or self.market

    @property
    def _terms(self) -> Terms:
        return Terms(self.limits, self.lag, self.rebalance, self.band)

    @property
    def _risk_free_returns(self) -> Floats:
        if not self.market.n_periods:  # a Live that has only just opened
            raise InputError(
                f"No period of {self.name} has ended yet, so there is nothing to measure."
            )
        given = self.risk_free
        return metrics.cash_returns(self.market) if given is None else given.returns

    def _decides_the_same(self, lag: int) -> bool:
        """Whether the rule would want the same weights on these terms, so it need not run again."""
        rule = self.strategy
        # A frozen position or a limit makes any rule's weights depend on the terms.
        if rule is None or self.limits or not self.market.complete or not ignores_fees(rule):
            return False
        is_prompt = not self._terms.defers and self.history is None
        return lag == self.lag or (is_prompt and orders_at_every_close(rule))

    def _script(self) -> Replay:
        return trades_of(self.record)


def backtest(
    strategy: Spec,
    market: Market,
    fee: Fee = 0.0,
    *,
    score_from: When | None = None,
    limits: Limits | None = None,
    lag: int = 0,
    rebalance: str | int | None = None,
    band: float | str | None = None,
    benchmark: Any = None,
    risk_free: Any = None,
) -> Run:
    """Run a strategy over a market.

    Args:
        strategy: A rule, or a spec such as "eg:eta=0.1".
        market: The prices to run on.
        fee: Charged on every unit of value bought or sold, the first purchase included: one
            number, or one for each asset, in order or by name.
        score_from: A date or a row. The rule warms up on the history before it, and a new
            account opens then.
        limits: The largest weight, caps on groups and on turnover, which the ledger enforces.
        lag: Each trade is made this many closes after the rule decided on it. One that falls due
            while its asset is halted waits.
        rebalance: Trade only at the first close of each "week", "month", "quarter" or "year", or
            each so many periods. The rule still learns, and the account is valued, at every close.
        band: Trade only when a weight is further than this from its target: 0.05 lets 60% drift
            between 55% and 65%. With `rebalance` too, either is reason enough.
        benchmark: What `run.versus` measures against, in place of buy and hold: a series of
            index prices, a market of one asset, an asset's name, a finished run, or a strategy.
            A strategy, like buy and hold, pays the same fee, but has none of the other terms.
        risk_free: A yearly rate such as 0.04, or a dated series of them, for the Sharpe and
            Sortino ratios and alpha. Unlike cash, it cannot be held.

    Examples:
        >>> run = sr.backtest("b1exp:eta=0.05", sr.load_dataset("nyse-o"), fee=0.001)
        >>> round(run.final_wealth, 4)
        25.3382
    """
    rule = parse(strategy)
    terms = limits, lag, benchmark, risk_free, rebalance, band
    return Backtester(market, fee, score_from, *terms)(rule)


class Backtester:
    """`backtest` for many rules: the terms are checked once, and the runs share one market."""

    def __init__(
        self,
        market: Market,
        fee: Fee = 0.0,
        score_from: When | None = None,
        limits: Limits | None = None,
        lag: int = 0,
        benchmark: Any = None,
        risk_free: Any = None,
        rebalance: str | int | None = None,
        band: float | str | None = None,
    ) -> None:
        whole, self.terms = require_market(market), Terms.checked(limits, lag, rebalance, band)
        self.terms.require_calendar(whole.dates is not None)
        check_jumps(whole.jumps + (benchmark.jumps if isinstance(benchmark, Market) else ()))
        scored = whole if score_from is None else whole.between(score_from)
        warm_up = whole.n_periods - scored.n_periods
        self.market, history = (scored, whole) if warm_up else (whole, None)
        self.fees = fees_for(fee, whole.assets, whole.cash)
        self.risk_free = risk_free_for(risk_free, self.market, warm_up)
        self.benchmark = None
        if benchmark is not None:
            self.benchmark = baseline_for(benchmark, self.market, self.fees, history)
        self.history = history

    def __call__(self, rule: Strategy) -> Run:
        return _run(
            rule, self.market, self.fees, self.terms, self.history, self.benchmark, self.risk_free
        )


def _run(
    rule: Strategy,
    market: Market,
    fees: Floats,
    terms: Terms,
    history: Market | None,
    benchmark: Baseline | None,
    risk_free: RiskFree | None,
    record: Record | None = None,
) -> Run:
    """Play the rule, unless its record is given. If it needs cash, this run alone gets some."""
    cashless = None
    try:
        record = record or record_of(rule, market, fees, terms, history)
    except NeedsCash:
        if rule._parts():  # the other members of a mix would buy the cash too
            raise
        benchmark = benchmark or baseline_for(None, market, fees)
        cashless, market, history = market, market.with_cash(), history and history.with_cash()
        fees = np.pad(fees, (0, market.n_assets - len(fees)))
        benchmark = benchmark.among(market)
        record = record_of(rule, market, fees, terms, history)
    return Run(
        str(rule),
        market,
        fees,
        record,
        rule,
        rule.hindsight,
        **vars(terms),
        benchmark=benchmark,
        risk_free=risk_free,
        history=history,
        cashless=cashless,
    )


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
