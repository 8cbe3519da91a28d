"""`Decisions`: what an owner held and traded at each statement, as a habit's recipe sees it."""

from functools import cached_property
from typing import Any

import numpy as np

from sansregret.analysis import paths
from sansregret.analysis.paths import NOTHING
from sansregret.arrays import Floats, Integers, Mask
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.numerics.windows import LARGEST, carried

DUST = 1e-12  # a share of wealth this small is rounding
YEAR = 365
TRADING_DAYS = 252  # in a year, for a market that has no calendar


class Decisions:
    """A portfolio's history, as tables with a row for each statement and a column for each asset.

    A statement is a close at which the owner could trade: for a strategy, every close. The last
    row is the end of the history. Amounts are shares of that row's wealth. The tables are
    read-only.

    Args:
        market: The market, seen only at the statements.
        weights: What was held after trading.
        closes: The statements' row numbers in the run's own market. By default they are the same.
        bought: What was bought. By default, the rise from the drifted weights.
        sold: What was sold. By default, the fall from them.
        unknown: Where an asset has no price because the owner no longer held it.
        values: The account's worth in money, if deposits and withdrawals change it.
        opening_returns: Each holding's worth over its cost at the start, or NaN if that is not
            known. By default, what is held then counts as bought then.
        knows_cash: False for a list of trades alone, which does not show the owner's cash.

    Examples:
        >>> market = sr.Market.from_relatives([[3, 1], [1, 1]], periods_per_year=12)
        >>> past = sr.backtest("crp", market).decisions
        >>> past.sold.tolist()
        [[0.0, 0.0], [0.25, 0.0], [0.0, 0.0]]
        >>> past.recent(past.bought)[-1].tolist()
        [0.0, 0.25]
    """

    def __init__(
        self,
        market: Market,
        weights: Floats,
        closes: Integers | None = None,
        bought: Floats | None = None,
        sold: Floats | None = None,
        unknown: Mask | None = None,
        values: Floats | None = None,
        *,
        opening_returns: Floats | None = None,
        knows_cash: bool = True,
    ) -> None:
        self.market, self.weights, self.unknown = market, _read_only(weights), unknown
        self.closes = np.arange(len(weights)) if closes is None else closes
        self._bought, self._sold, self.values = bought, sold, values
        self.opening_returns, self.knows_cash = opening_returns, knows_cash

    def __repr__(self) -> str:
        return f"<Decisions: {self.market.n_periods:,} statements, {self.market.n_assets:,} assets>"

    @cached_property
    def days(self) -> Floats:
        """From the first statement to each. With no calendar, a close is a trading day."""
        dates = self.market.dates
        if dates is not None:
            return _read_only(np.asarray((dates - dates[0]) / np.timedelta64(1, "D")))
        if self.market.periods_per_year is None:
            return _read_only(self.closes * YEAR / TRADING_DAYS)
        # `Market.at` states an average for unevenly spaced closes.
        closes_a_year = self.market.periods_per_year * self.closes[-1] / self.market.n_periods
        return _read_only(np.round(self.closes * YEAR / closes_a_year, 6))

    @cached_property
    def cash(self) -> Floats:
        """The share held in cash at each statement: 0 if the market has none."""
        column = self.cash_column
        return _read_only(
            np.zeros(len(self.weights)) if column is None else self.weights[:, column]
        )

    @cached_property
    def cash_column(self) -> int | None:
        """The column of cash, if there is one."""
        return cash_column(self.market)

    @cached_property
    def bought(self) -> Floats:
        """The purchases at each statement."""
        return _read_only(_above_rounding(self._traded) if self._bought is None else self._bought)

    @cached_property
    def sold(self) -> Floats:
        """The sales at each statement."""
        return _read_only(_above_rounding(-self._traded) if self._sold is None else self._sold)

    @cached_property
    def growths(self) -> Floats:
        """P · x: the portfolio's growth from each statement to the next, before fees."""
        return _read_only(paths.growths(self.weights, self.market))

    @cached_property
    def gains(self) -> Floats:
        """g = x / (P · x): each asset's growth to the next statement, over the portfolio's."""
        with np.errstate(over="ignore"):
            gains = self.market.relatives / np.where(self.growths > 0, self.growths, 1.0)[:, None]
        return _read_only(np.minimum(gains, LARGEST, out=gains))

    @cached_property
    def periods(self) -> int:
        """How many periods count as evidence: none does after ruin."""
        return len(self.growths) if self.growths.all() else int(self.growths.argmin())

    @cached_property
    def priced(self) -> Mask:
        """Whether an asset has a real price at each statement."""
        tradable = self.market.tradable
        return tradable if self.unknown is None else tradable & ~self.unknown

    @cached_property
    def swappable(self) -> Mask:
        """For each asset, whether it ever has a real price, and is not cash that is unknown."""
        result = np.asarray(self.priced[:-1].any(axis=0))
        if not self.knows_cash and self.cash_column is not None:
            result[self.cash_column] = False
        return result

    @cached_property
    def unpriced(self) -> tuple[Integers, ...]:
        """The rows and the columns at which `priced` is false."""
        return np.unravel_index(np.flatnonzero(~self.priced), self.priced.shape)

    def recent(self, trades: Floats, days: float = YEAR) -> Floats:
        """The sum of the latest trades, at each statement's prices.

        Args:
            trades: A table such as `bought` or `sold`.
            days: A trade counts from its own day until it is this old.

        Examples:
            >>> past = sr.backtest("olmar", sr.load_dataset("djia")).decisions
            >>> past.recent(past.sold, days=90).shape
            (508, 30)
        """
        first = np.minimum(self.aged(days, otherwise=-1) + 1, np.arange(len(self.days)))
        return carried(trades, self._share_growths, first, add_later=True)

    def aged(self, days: float, otherwise: int = 0) -> Integers:
        """For each statement, the number of the latest one that is at least so many days old.

        Args:
            days: The least age.
            otherwise: The answer while there is no such statement.

        Examples:
            >>> market = sr.Market.from_relatives(np.ones((4, 2)), periods_per_year=12)
            >>> sr.backtest("crp", market).decisions.aged(45).tolist()
            [0, 0, 0, 1, 2]
        """
        latest = np.searchsorted(self.days, self.days - days + NOTHING, side="right") - 1
        return np.where(latest < 0, otherwise, latest)

    def drifted(self, anchors: Integers) -> Floats:
        """The weights that an earlier statement has drifted to, had nothing been traded since.

        Args:
            anchors: For each statement, the number of the earlier one. They never fall.

        Examples:
            >>> past = sr.backtest("crp", sr.Market.from_relatives([[3, 1]])).decisions
            >>> past.drifted(np.array([0, 0])).tolist()
            [[0.5, 0.5], [0.75, 0.25]]
        """
        anchors, rows = np.asarray(anchors), np.arange(len(self.weights))
        rising = anchors.shape == rows.shape and (np.diff(anchors, prepend=0) >= 0).all()
        if not rising or (anchors > rows).any():
            raise InputError("Each statement needs an anchor: itself or an earlier one, in order.")
        held = carried(self.weights, self.gains, anchors, add_later=False)
        return _scaled(held, np.ones(len(held)), self.weights)

    def invest(self, amounts: Floats | Mask, cash: Floats | None = None) -> Floats:
        """Weights that keep the owner's cash, and spread the rest over the other assets.

        Where there is nothing to spread it over, they are the owner's own weights. A holding that
        never has a real price stays as the owner had it.

        Args:
            amounts: The proportions. What is below 0 counts as 0, and cash is ignored.
            cash: Another share of cash for each statement.

        Examples:
            >>> market = sr.Market.from_relatives([[1, 1]]).with_cash()
            >>> past = sr.backtest("crp", market).decisions
            >>> past.invest(np.array([[3, 1, 0], [0, 0, 0]])).round(2).tolist()
            [[0.5, 0.17, 0.33], [0.33, 0.33, 0.33]]
        """
        amounts, column = _above_rounding(amounts), self.cash_column
        fixed = self._never_priced
        amounts[:, fixed], kept = 0.0, self.weights[:, fixed].sum(axis=1)
        if column is None:
            rest = np.maximum(self.weights.sum(axis=1) - kept, 0.0)
            result = _scaled(amounts, rest, self.weights)
        else:
            amounts[:, column] = 0.0
            wanted = self.cash if cash is None else cash
            wanted = np.minimum(wanted, 1 - kept) if len(fixed) else wanted
            cash = np.where(amounts.any(axis=1), wanted, self.cash)
            result = _scaled(amounts, np.maximum(1 - cash - kept, 0.0), self.weights)
            result[:, column] = cash
        result[:, fixed] = self.weights[:, fixed]
        return result

    def feasible(self, wanted: Floats) -> Floats:
        """The nearest weights that could be held: an asset with no price stays as the owner had it.

        So does cash that is not known.

        Args:
            wanted: Weights that may include such assets.

        Examples:
            >>> market = sr.Market.from_prices([[1, np.nan], [1, 1]])
            >>> sr.backtest("crp", market).decisions.feasible(np.full((2, 2), 0.5)).tolist()
            [[1.0, 0.0], [0.5, 0.5]]
        """
        if not self.knows_cash:
            wanted = self.invest(wanted)
        gaps = self.unpriced
        if not len(gaps[0]):
            return wanted
        result = wanted.copy()
        result[gaps] = 0.0
        _scaled(result, self._priced_share, self.weights)
        result[gaps] = self.weights[gaps]
        return result

    def until(self, last: int) -> "Decisions":
        """The history as it was known at one statement.

        Args:
            last: That statement's number, from 1 up.

        Examples:
            >>> sr.backtest("crp", sr.load_dataset("djia")).decisions.until(10)
            <Decisions: 10 statements, 30 assets>
        """
        tables = self.weights, self.closes, self._bought, self._sold, self.unknown, self.values
        # Copies, since a view would keep the later rows within reach.
        known: list[Any] = [None if table is None else table[: last + 1].copy() for table in tables]
        market = self.market.at(np.arange(last + 1))
        early = Decisions(
            market, *known, opening_returns=self.opening_returns, knows_cash=self.knows_cash
        )
        early.days = self.days[: last + 1].copy()
        return early

    @cached_property
    def _never_priced(self) -> Integers:
        return np.flatnonzero(~self.priced.any(axis=0))

    @cached_property
    def _priced_share(self) -> Floats:
        return np.asarray((self.weights * self.priced).sum(axis=1))

    @cached_property
    def _share_growths(self) -> Floats:
        """Of a position's share of wealth, which a deposit dilutes."""
        if self.values is None:
            return self.gains
        before, after = self.values[:-1], self.values[1:]
        dilution = np.divide(before, after, out=np.zeros(len(after)), where=after > 0)
        return self.market.relatives * dilution[:, None]

    @cached_property
    def _traded(self) -> Floats:
        traded = self.weights.copy()
        traded[0] = 0.0
        traded[1:] -= self.weights[:-1] * self.gains
        return traded


def cash_column(market: Market) -> int | None:
    """The market's cash, or else an asset of that name."""
    cash = market.cash or next((name for name in market.assets if name.lower() == "cash"), None)
    return None if cash is None else market.assets.index(cash)


def _above_rounding(amounts: Floats | Mask) -> Floats:
    """A copy without what is negative or mere rounding, which scaling could make large."""
    result: Floats = np.multiply(amounts, amounts > DUST, dtype=float)  # faster than where
    return np.abs(result, out=result)  # or zeros would show a minus sign


def _scaled(amounts: Floats, totals: Floats, otherwise: Floats) -> Floats:
    """Scale each row to its total, in place. An empty row is taken from `otherwise`."""
    sums = np.einsum("ki->k", amounts)  # faster than sum
    empty = sums < 1e-300
    amounts *= (totals / np.where(empty, 1.0, sums))[:, None]
    amounts[empty] = otherwise[empty]
    return amounts


def _read_only(array: Floats) -> Floats:
    view = array.view()
    view.flags.writeable = False
    return view
