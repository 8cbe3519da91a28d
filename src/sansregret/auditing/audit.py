"""`Audit`: a run that follows an owner's statements, and knows the owner's real money."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from sansregret.accounts import Money
from sansregret.accounts.money import count_money, with_flows
from sansregret.accounts.questions import Assumption, Check
from sansregret.accounts.returns.cashflows import Cashflows
from sansregret.accounts.statements import Statements
from sansregret.analysis.attribution import Alternative, Attribution, attribute_weights
from sansregret.analysis.decisions import Decisions, cash_column
from sansregret.analysis.luck import SIDE_TESTS
from sansregret.arrays import Floats, Integers
from sansregret.auditing import holdings
from sansregret.auditing.account_lines import attribute_account
from sansregret.display import discreetly
from sansregret.engine import Bounds, Record, Replay, simulate
from sansregret.run.lazy import cached_property
from sansregret.run.regret import Regret
from sansregret.run.result import Run


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Run):
    """A run that traded only at its statements, and drifted in between. `audit` makes one.

    Its curves are daily. Its regret goes from statement to statement, as the owner could have
    traded. With transactions, the statements are the days on which shares moved and the ends of
    months, and `money` has the owner's real figures.

    Attributes:
        followed: The statements, and what else was taken from the account.
        account_notes: What was read from the account's files.

    Examples:
        >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 5, 20], "B": [4, 4, 4]}))
        >>> result = sr.audit(pd.DataFrame({"A": [0.5], "B": [0.5]}), market)
        >>> result.wealth.round(6).tolist(), result.closes.tolist()
        ([1.0, 0.75, 1.5], [0])
    """

    followed: Statements = field(kw_only=True)
    account_notes: tuple[str, ...] = field(default=(), kw_only=True)
    _other_tests: ClassVar[int] = SIDE_TESTS

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read from the prices and from the account, and what was made of it."""
        return (*map(discreetly, super().notes), *self.account_notes, *self.followed.notes)

    @property
    def checks(self) -> tuple[Check, ...]:
        """What the broker states, each with whether the book `agrees`, and a `text`."""
        return self.followed.checks

    @property
    def assumptions(self) -> tuple[Assumption, ...]:
        """The proposals that were taken, each with its `text`, `lines` and `stake`."""
        return self.followed.assumptions

    @property
    def closes(self) -> Integers:
        """The market's row of each statement."""
        return self.followed.closes

    @property
    def unpriced_after_sale(self) -> tuple[str, ...]:
        """The assets whose prices are known only while they were held."""
        return self.followed.unpriced_after_sale

    @cached_property
    def money(self) -> Money | None:
        """The owner's value, deposits and returns. None for an account with no transactions."""
        real = self.followed.cashflows
        if real is None:
            return None
        values = pd.Series(real.values, self.market.index, name=self.name)
        return count_money(self.followed.currency, values, real, self._benchmark_wealth)

    @cached_property
    def attribution(self) -> Attribution:
        """Where the money went: lines that add up to the gap to the benchmark, or else the gain."""
        market, book, growth = self.market, self.followed.cashflows, self.benchmark_growth
        if self.benchmark is None:
            benchmark = Alternative(None, growth, np.zeros(market.n_periods))
        else:
            benchmark = self.benchmark.as_alternative(market)
        if book is None:
            return attribute_weights(self.record, market, cash_column(market), benchmark)
        return attribute_account(book, market, benchmark)

    @cached_property
    def holdings(self) -> pd.DataFrame:
        """A row for each asset ever held, the largest first.

        It has the asset's `name` in the export; its `shares`, `value` and `weight` at the end; its
        `mean_weight`; its `gain` before fees and tax, of which `income` came as dividends; and its
        line of the `attribution`. Without transactions, sums are for a capital of 1.
        """
        book, lines = self.followed.cashflows, self.attribution.holdings
        if book is None:
            table = holdings.holdings_of_weights(self.record, self.market, self.benchmark_growth)
        else:
            table = holdings.holdings_of_account(book, self.benchmark_growth)
        names = [self.followed.names.get(asset, asset) for asset in lines.index]
        table = table.reindex(lines.index).assign(name=names, attribution=lines)
        order = np.lexsort((-table["attribution"].abs(), -table["value"].abs()))
        return table.iloc[order][holdings.COLUMNS]

    @property
    def benchmark_growth(self) -> Floats:
        """The benchmark's growth in each period, or 1 if there is none."""
        return np.ones(self.market.n_periods) if self.benchmark is None else self.benchmark.growth

    @cached_property
    def has_options(self) -> bool:
        """Whether options were traded. They count in the money, but are no holdings."""
        book = self.followed.cashflows
        return book is not None and bool((book.entries["kind"] == "option").any())

    @cached_property
    def regret(self) -> Regret:
        """What simple changes at the statements would have gained."""
        past = self.decisions
        return Regret(past.weights, past.market, self.market.index[past.closes], Bounds)

    @cached_property
    def decisions(self) -> Decisions:
        """What was held and traded at each statement, and at the last close."""
        market, followed = self.market, self.followed
        ends = np.union1d(self.closes, market.n_periods)
        coarse = market if len(ends) > market.n_periods else market.at(ends)
        weights, unknown, book = self.record.weights[ends], None, followed.cashflows
        if self.unpriced_after_sale:
            unknown = ~coarse.tradable & market.columns.isin(self.unpriced_after_sale)
        if book is None:
            return Decisions(coarse, weights, ends, unknown=unknown)
        bought, sold = followed.bought_and_sold(book.trades)
        if followed.trade_priced:
            # A price that moves only when the owner trades would make up habits.
            has_prices = ~market.columns.isin(followed.trade_priced)
            coarse = replace(coarse, tradable=coarse.tradable & has_prices)
            bought, sold = bought * has_prices, sold * has_prices
        return Decisions(
            coarse,
            weights,
            ends,
            bought,
            sold,
            unknown,
            book.values[ends],
            opening_returns=np.asarray(book.opening_returns.reindex(market.columns, fill_value=1)),
            knows_cash=book.keeps_cash,
        )

    @cached_property
    def wealth_before_fees(self) -> float:
        """What 1 would have become without fees."""
        with np.errstate(over="ignore"):
            return float(np.exp(self._free_record.log_wealth[-1]))

    def worth(
        self, statements: Floats | None = None, capital: float = 1.0, *, fees: bool = True
    ) -> "pd.Series[float]":
        """The money at each close, had other weights been held at the statements.

        With transactions, the other weights get whatever changed the owner's value apart from the
        market: the same deposits, withdrawals, interest and charges. These wait in cash until the
        next statement. So the owner's own weights give the owner's real values.

        Args:
            statements: A table like `decisions.weights`. By default, the owner's own.
            capital: The money at the start. An account of transactions has its own.
            fees: Whether fees on trades are paid.

        Examples:
            >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 20], "B": [4, 4]}))
            >>> result = sr.audit(pd.DataFrame({"B": [1.0]}), market)
            >>> result.worth(np.array([[1.0, 0.0], [1.0, 0.0]]), capital=100).tolist()
            [100.0, 200.0]
        """
        own = self.record if fees else self._free_record
        record = own if statements is None else self._replay(statements, self.fees * fees)
        real = self.followed.cashflows
        if real is None:
            with np.errstate(over="ignore"):
                return pd.Series(capital * np.exp(record.log_wealth), self.market.index)
        values = _in_place_of(own, record, real, self.closes, self._at_stake, fees)
        return pd.Series(values, self.market.index)

    def worth_of(self, run: Run, capital: float = 1.0) -> "pd.Series[float]":
        """The money at each close, had the owner's deposits and withdrawals gone to another run.

        Args:
            run: A run on this audit's market.
            capital: The money at the start. An account of transactions has its own.

        Examples:
            >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 20], "B": [4, 4]}))
            >>> result = sr.audit(pd.DataFrame({"B": [1.0]}), market)
            >>> result.worth_of(sr.backtest("crp", result.market), capital=100).tolist()
            [100.0, 150.0]
        """
        return self._with_flows(run.wealth, capital)

    def benchmark_worth(self, capital: float = 1.0) -> "pd.Series[float] | None":
        """The same for the benchmark, or None if the audit was given none.

        Args:
            capital: The money at the start. An account of transactions has its own.

        Examples:
            >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 20], "B": [4, 4]}))
            >>> result = sr.audit(pd.DataFrame({"B": [1.0]}), market, benchmark="A")
            >>> result.benchmark_worth(capital=100).tolist()
            [100.0, 200.0]
        """
        wealth = self._benchmark_wealth
        return None if wealth is None else self._with_flows(wealth, capital)

    @cached_property
    def _benchmark_wealth(self) -> "pd.Series[float] | None":
        if self.benchmark is None:
            return None
        wealth = np.append(1.0, self.benchmark.growth.cumprod())
        return pd.Series(wealth, self.market.index, name=self.benchmark.name)

    @cached_property
    def _at_stake(self) -> Floats:
        """The money that the weights are shares of at each statement: long holdings and cash."""
        book = self.followed.cashflows
        assert book is not None
        long = np.maximum(book.positions.to_numpy()[self.closes], 0.0).sum(axis=1)
        return np.asarray(long + np.maximum(book.cash[self.closes], 0.0))

    @cached_property
    def _free_record(self) -> Record:
        return (
            self._replay(self.decisions.weights, 0 * self.fees) if self.fees.any() else self.record
        )

    def _with_flows(self, wealth: "pd.Series[float]", capital: float) -> "pd.Series[float]":
        real = self.followed.cashflows
        return capital * wealth if real is None else with_flows(wealth, real.flows)

    def _replay(self, statements: Floats, fees: Floats) -> Record:
        return simulate(
            Replay(statements, self.decisions.closes), self.followed.tradable_market, fees
        )

    def _script(self) -> Replay:
        return Replay(self.decisions.weights, self.decisions.closes)


def _in_place_of(
    own: Record, other: Record, real: Cashflows, closes: Integers, at_stake: Floats, fees: bool
) -> Floats:
    """The account's values, had it grown as `other` and not as `own` between its statements.

    The difference between the two accounts is carried from one statement to the next.
    """
    statement = np.searchsorted(closes, np.arange(len(own.growth)), side="right") - 1

    ours, theirs = (
        np.asarray(pd.Series(record.growth).groupby(statement).cumprod()) for record in (own, other)
    )
    saved = real.commissions * (not fees)
    gained = at_stake[statement] * (theirs - ours) + np.asarray(
        pd.Series(saved[1:]).groupby(statement).cumsum()
    )
    leads = [saved[0]]
    for end in closes[1:] - 1:
        leads.append(leads[-1] * theirs[end] + gained[end])
    return np.asarray(
        real.values + np.append(saved[0], np.array(leads)[statement] * theirs + gained)
    )
