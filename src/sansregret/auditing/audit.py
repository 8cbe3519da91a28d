"""The internal regret of anyone's portfolio."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts import Account, Money, read_account
from sansregret.accounts.book import keep_book
from sansregret.accounts.dated_positions import from_positions
from sansregret.accounts.importers.exports import Exports
from sansregret.accounts.money import count_money, with_flows
from sansregret.accounts.position_units import UNITS
from sansregret.accounts.securities import asset_finder
from sansregret.accounts.statements import Cashflows, Statements, from_book
from sansregret.accounts.valuation import PRICE_TOLERANCE, rates_for, value_in
from sansregret.analysis.decisions import Decisions
from sansregret.arrays import Floats, Integers
from sansregret.display import show_count
from sansregret.engine import Bounds, Fee, Record, Replay, fees_for, simulate
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.parameters import look_up
from sansregret.run.baseline import baseline_for
from sansregret.run.lazy import cached_property
from sansregret.run.regret import Regret
from sansregret.run.result import Run, require_market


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

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read from the prices and from the account, and what was made of it."""
        return (*super().notes, *self.account_notes, *self.followed.notes)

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
        return count_money(
            self.followed.currency, values, real.flows, real.income, self._benchmark_wealth
        )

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
        unknown = values = None
        if self.unpriced_after_sale:
            unknown = ~coarse.tradable & market.columns.isin(self.unpriced_after_sale)
        if followed.cashflows is not None:
            values = followed.cashflows.values[ends]
        weights = self.record.weights[ends]
        bought, sold = followed.bought_and_sold()
        return Decisions(coarse, weights, ends, bought, sold, unknown, values)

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
        return pd.Series(_in_place_of(own, record, real, self.closes, fees), self.market.index)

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


def audit(
    weights: "Account | Exports",
    market: Market | None = None,
    fee: Fee | None = None,
    *,
    units: str | None = None,
    start: When | None = None,
    end: When | None = None,
    benchmark: Any = None,
    assets: Iterable[str] | None = None,
    currency: str | None = None,
    rates: Any = None,
    price_tolerance: float = PRICE_TOLERANCE,
) -> Audit:
    """What did this long-only account earn, and what simple change would have beaten it?

    With transactions, a book of shares and cash is kept at the market's quoted closes. Otherwise
    the audit follows the dated positions: it starts at the first, and one dated on a closed day
    uses the close before. It sells nothing by itself, whatever prices are missing.

    Args:
        weights: What was held: a frame with a row for each statement and a column for each
            asset, or any account that `read_account` returns or takes.
        market: The prices. Dated positions with both shares and values can do without.
        fee: On each unit of value traded. By default, what the account's commissions come to.
        units: Of positions: "fractions", "percent", "values" or "shares". Only a table with a
            column for each asset needs it, and only for the last two. Weights that sum below 1
            leave cash.
        start: The date to audit from. The account's value then counts as paid in.
        end: The date to audit to. Later prices still serve to roll later positions back.
        benchmark: Where else the same deposits could have gone: an asset's name, a series of
            prices, a market of one asset, a run or a strategy.
        assets: The candidates for swaps, beside all that was held. By default, the whole market.
        currency: To value everything in. By default, the account's own.
        rates: Exchange rates, as a file or a frame: the ECB's history, or a column for each pair.
        price_tolerance: How far a trade's price may lie outside that day's close and the one
            before: 0.3 is 30%.

    Examples:
        >>> prices = pd.DataFrame({"A": [1, 0.5, 0.2], "B": [1, 2, 3], "flat": [1, 1, 1]})
        >>> weights = pd.DataFrame({"A": [0.5], "flat": [0.5]})
        >>> result = sr.audit(weights, sr.Market.from_prices(prices))
        >>> result.changes(1)[["from", "to", "after_fees"]].round(6).values.tolist()
        [['A', 'B', 2.0]]
    """
    account = weights if isinstance(weights, Account) else read_account(weights)
    units = units and look_up(units, UNITS, "`units`")
    if not price_tolerance > 0:
        raise InputError(f"`price_tolerance` must be above 0, not {price_tolerance}.")
    if market is None and len(account.movements):
        raise InputError(
            f"Give the prices of the account's {show_count(len(account.symbols), 'asset')} too. "
            "The command `sansregret prices --for` downloads them."
        )
    market = None if market is None else require_market(market)
    rates = rates_for(rates, market)
    if market is not None and len(account.movements):
        book = keep_book(
            account,
            market,
            currency,
            rates,
            end=end,
            units=units,
            tolerance=price_tolerance,
            skip_early=start is not None,
        )
        statements = from_book(book, start)
    else:
        statements = from_positions(account, market, units, (start, end), currency, rates)
    statements = statements.never_delisted()

    if isinstance(benchmark, str) and (column := asset_finder(statements.market)(benchmark)) >= 0:
        benchmark = statements.market.select(statements.market.assets[column])
    elif isinstance(benchmark, Market) and statements.currency:
        benchmark = value_in(benchmark, statements.currency, rates).market
    if assets is not None:
        statements = statements.among(assets)
    market, real = statements.market, statements.cashflows
    fees = fees_for((real.fee if real else 0.0) if fee is None else fee, market.assets, market.cash)
    return Audit(
        "portfolio",
        market,
        fees,
        simulate(Replay(statements.fractions, statements.closes), statements.tradable_market, fees),
        benchmark=None if benchmark is None else baseline_for(benchmark, market, fees),
        followed=statements,
        account_notes=account.notes,
    )


def _in_place_of(
    own: Record, other: Record, real: Cashflows, closes: Integers, fees: bool
) -> Floats:
    """The account's values, had it grown as `other` and not as `own` between its statements.

    The difference between the two accounts is carried from one statement to the next.
    """
    statement = np.searchsorted(closes, np.arange(len(own.growth)), side="right") - 1

    ours, theirs = (
        np.asarray(pd.Series(record.growth).groupby(statement).cumprod()) for record in (own, other)
    )
    saved = real.commissions * (not fees)
    gained = real.values[closes][statement] * (theirs - ours) + np.asarray(
        pd.Series(saved[1:]).groupby(statement).cumsum()
    )
    leads = [saved[0]]
    for end in closes[1:] - 1:
        leads.append(leads[-1] * theirs[end] + gained[end])
    return np.asarray(
        real.values + np.append(saved[0], np.array(leads)[statement] * theirs + gained)
    )
