"""The questions that can be put to any run: where its money went, its habits, and hindsight."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from sansregret.analysis import luck, paths
from sansregret.analysis.attribution import Attribution, attribute_weights
from sansregret.analysis.decisions import Decisions, cash_column
from sansregret.analysis.habits import HABITS, Habit
from sansregret.analysis.paths import NOTHING
from sansregret.analysis.swaps import best_swaps
from sansregret.analysis.timing import Mistimed, mistimed_pairs
from sansregret.analysis.trades import Disposition, disposition, trade_outcomes
from sansregret.analysis.verdicts import Verdict, judge
from sansregret.arrays import Floats
from sansregret.engine import Record, Replay, simulate
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.run.baseline import Baseline
from sansregret.run.lazy import cached_property
from sansregret.run.regret import Regret

_CHANGE = ["from", "to", "regret", "before_fees", "after_fees"]
_CHANGE += ["gain_before_fees", "gain_after_fees", "half_from", "half_to", "p_value"]


class SwapOutcome(NamedTuple):
    """The money at each close, had `target` been held whenever `source` was, and as it was."""

    source: str
    target: str
    values: "pd.Series[float]"
    own_values: "pd.Series[float]"

    @property
    def gain(self) -> float:
        """How much more the swap ends with."""
        return float(self.values.iloc[-1]) - float(self.own_values.iloc[-1])


class Findings:
    """The part of `Run` that tries other weights in its place.

    An audit overrides `decisions` and `worth`, since it has statements and deposits.
    """

    _other_tests: ClassVar[int] = 1
    """What the p-values of `timing` and `disposition` are multiplied by."""

    if TYPE_CHECKING:

        @property
        def market(self) -> Market: ...
        @property
        def fees(self) -> Floats: ...
        @property
        def record(self) -> Record: ...
        @cached_property
        def regret(self) -> Regret: ...
        @cached_property
        def baseline(self) -> Baseline: ...

    @cached_property
    def attribution(self) -> Attribution:
        """The gap to the benchmark, in a line for each holding, the cash and the fees."""
        market = self.market
        benchmark = self.baseline.as_alternative(market)
        return attribute_weights(self.record, market, cash_column(market), benchmark)

    @cached_property
    def decisions(self) -> Decisions:
        """What was held and traded at each statement: the input of a habit's recipe."""
        return Decisions(self.market, self.record.weights)

    def worth(
        self, statements: Floats | None = None, capital: float = 1.0, *, fees: bool = True
    ) -> "pd.Series[float]":
        """The money at each close, had other weights been held at the same fees.

        Args:
            statements: A table like `decisions.weights`. By default, the run's own.
            capital: The money at the start.
            fees: Whether fees are paid.

        Examples:
            >>> run = sr.backtest("crp", sr.Market.from_relatives([[2, 1]]))
            >>> run.worth(np.array([[1.0, 0.0], [1.0, 0.0]]), capital=100).tolist()
            [100.0, 200.0]
        """
        record = self.record
        if statements is not None or not fees:
            script = Replay(record.weights if statements is None else statements)
            record = simulate(script, self.market, self.fees * fees)
        with np.errstate(over="ignore"):
            return pd.Series(capital * np.exp(record.log_wealth), self.market.index)

    def habits(self, habits: Iterable[Habit] = HABITS, capital: float = 1.0) -> pd.DataFrame:
        """What each kind of decision cost, against a simple change made without hindsight.

        A habit's `regret` is Σ ln(Q · x / P · x) before fees, where P is what was held and Q what
        its recipe holds. `money` is how much more Q ends with, after fees and with the same
        deposits. Above 0 the decisions cost money, and below 0 they earned some. `low` and `high`
        bound it with 95% confidence, and `p_value` is the two-sided t-test of Q · x / P · x − 1.
        Both allow for the number of habits tried. Where a figure cannot be had it is NaN, and
        `note` says why.

        Args:
            habits: Those to judge. By default selling, buying, sizing, haste, trading and
                market-timing.
            capital: The money at the start. An account of transactions has its own.

        Examples:
            >>> run = sr.backtest("olmar", sr.load_dataset("djia"), fee=0.001)
            >>> run.habits().columns.tolist()
            ['regret', 'p_value', 'money', 'low', 'high', 'note']
        """
        return habit_table(self.verdicts(habits, capital))

    def verdicts(self, habits: Iterable[Habit] = HABITS, capital: float = 1.0) -> list[Verdict]:
        """The rows of `habits` as objects, whose `costs` has the money at every close.

        Args:
            habits: Those to judge.
            capital: The money at the start. An account of transactions has its own.

        Examples:
            >>> selling = sr.backtest("olmar", sr.load_dataset("djia")).verdicts()[0]
            >>> selling.habit, len(selling.costs)
            ('selling', 508)
        """
        check_request(capital=capital)
        return judge(
            list(habits),
            self.decisions,
            lambda weights: np.asarray(self.worth(weights, capital)),
            np.asarray(self.worth(None, capital)),
            self.record.log_wealth,
        )

    def timing(self, count: int = 3) -> pd.DataFrame:
        """The pairs held at the worst times, apart from one of the two simply doing better.

        With D the weights less their mean so far, and g = x / (P · x), the `regret` of `a` with `b`
        is Σ ½ (D_a − D_b)(g_b − g_a). `p_value` is its one-sided t-test, times the number of pairs
        ever held, or NaN if the history is too short to tell. A pair whose weights only drifted
        is left out.

        Args:
            count: How many pairs to list, most regretted first.

        Examples:
            >>> sr.backtest("eg", sr.load_dataset("djia")).timing(3).columns.tolist()
            ['a', 'b', 'regret', 'p_value']
        """
        check_request(count)
        pairs = mistimed_pairs(self.decisions, count, self._other_tests)
        return pd.DataFrame(pairs, columns=list(Mistimed._fields))

    def notable_trades(self, count: int = 3, capital: float = 1.0) -> pd.DataFrame:
        """In hindsight, the trades that cost most and those that earned most, worst first.

        A day's trades in one asset count as one, at that day's close. Its `value` is above 0 for a
        purchase and below for a sale. Its `gain` is the value times the asset's lead over the whole
        portfolio `until` a year later, or until the prices end.

        Args:
            count: The most trades to list of each kind.
            capital: The money at the start. An account of transactions has its own.

        Examples:
            >>> run = sr.backtest("crp", sr.Market.from_relatives([[3, 1], [2, 1]]))
            >>> trades = run.notable_trades(1, capital=100)
            >>> trades[["asset", "value", "gain"]].round().values.tolist()
            [['0', -50.0, -25.0]]
        """
        check_request(count, capital)
        past = self.decisions
        trades = trade_outcomes(past, np.asarray(self.worth(None, capital))[past.closes])
        order = np.argsort(trades.gains, kind="stable")
        gains, least = trades.gains[order], NOTHING * np.abs(trades.amounts[order])
        chosen = np.append(order[gains < -least][:count], order[gains > least][-count:])
        dates = self.market.index[past.closes]
        return pd.DataFrame(
            {
                "date": dates[trades.rows[chosen]],
                "asset": past.market.columns[trades.columns[chosen]],
                "value": trades.amounts[chosen],
                "until": dates[trades.until[chosen]],
                "gain": trades.gains[chosen],
            }
        )

    @cached_property
    def disposition(self) -> Disposition:
        """Whether holdings at a gain were sold more readily than those at a loss."""
        return disposition(self.decisions, self._other_tests)

    def changes(self, count: int = 3, capital: float = 1.0) -> pd.DataFrame:
        """In hindsight, the swaps that would have gained most: always `to` in place of `from`.

        They are ranked by `gain_after_fees`, and only gains are listed. Each target is listed once,
        with its best source. `half_from` and `half_to` bound the shortest stretch in which half of
        the regret built up. `p_value` is that swap's own, allowing for all the swaps tried, or NaN
        if the history is too short to tell.

        Args:
            count: The most swaps to list.
            capital: The money at the start. An account of transactions has its own.

        Examples:
            >>> run = sr.backtest("crp", sr.Market.from_relatives([[0.5, 2.0]]))
            >>> run.changes(1, capital=100)[["from", "to", "after_fees"]].values.tolist()
            [['0', '1', 200.0]]
        """
        check_request(count, capital)
        past, regrets = self.decisions, self.regret.pairs.to_numpy()

        def end(weights: Floats | None, *, fees: bool) -> float:
            return float(self.worth(weights, capital, fees=fees).iloc[-1])

        own, own_free = end(None, fees=True), end(None, fees=False)
        # Fees can change the order, so more are priced than are listed.
        pairs = best_swaps(past, regrets, 2 * count if self.fees.any() else count)
        ends = {
            pair: end(paths.swapped(past.weights, past.market, *pair), fees=True) for pair in pairs
        }
        # If both have overflowed, the regret says that the swap gains.
        gaining = [pair for pair in pairs if not ends[pair] - own <= NOTHING * abs(own)]
        test, rows = luck.SwapTest(past), []
        for i, j in sorted(gaining, key=lambda pair: -ends[pair])[:count]:
            weights = paths.swapped(past.weights, past.market, i, j)
            path = paths.lead(paths.growths(weights, past.market), past.growths)
            half = self.market.index[past.closes[list(paths.steepest_half(path))]]
            p_value = test.p_value(i, j) if past.periods >= luck.FEWEST_PERIODS else math.nan
            free = end(weights, fees=False)
            money = free, ends[i, j], free - own_free, ends[i, j] - own
            names = past.market.assets[i], past.market.assets[j]
            rows.append((*names, regrets[i, j], *money, *half, p_value))
        return pd.DataFrame(rows, columns=_CHANGE)

    def swap(self, source: str, target: str, capital: float = 1.0) -> SwapOutcome:
        """In hindsight, the money had one asset been held whenever another was, after fees.

        This prices any one swap as `changes` does. The outcome has the `values` at each close,
        the run's `own_values`, and the `gain` at the end.

        Args:
            source: The asset given up.
            target: The asset held in its place, wherever both have a price.
            capital: The money at the start. An account of transactions has its own.

        Examples:
            >>> run = sr.backtest("crp", sr.Market.from_relatives([[0.5, 2.0]], assets=["A", "B"]))
            >>> outcome = run.swap("A", "B", capital=100)
            >>> outcome.values.tolist(), outcome.gain
            ([100.0, 200.0], 75.0)
        """
        check_request(capital=capital)
        past, assets = self.decisions, self.market.assets
        # `select` refuses a name that is unknown, and suggests another.
        i, j = (
            assets.index(name if name in assets else self.market.select(name).assets[0])
            for name in (source, target)
        )
        if past.unknown is not None and past.unknown[:-1, j].any():
            raise InputError(
                f"The prices of {assets[j]} are known only while it was held. Give a price file."
            )
        values = self.worth(paths.swapped(past.weights, past.market, i, j), capital)
        return SwapOutcome(assets[i], assets[j], values, self.worth(None, capital))


def habit_table(verdicts: Iterable[Verdict]) -> pd.DataFrame:
    return (
        pd.DataFrame(verdicts, columns=list(Verdict._fields))
        .drop(columns="costs")
        .set_index("habit")
    )


def check_request(count: int = 1, capital: float = 1.0) -> None:
    """Refuse a number of rows to list, or a sum to start with, that makes no sense."""
    if not 0 < capital < math.inf:
        raise InputError(f"`capital` must be above 0, not {capital}.")
    if not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"The number to list must be a whole number from 1 up, not {count}.")
