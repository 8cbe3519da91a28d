"""Everything that an audit tells its owner, gathered once for the terminal, JSON and the page."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sansregret.analysis.attribution import Attribution
from sansregret.analysis.luck import FEWEST_PERIODS, LEVEL
from sansregret.analysis.metrics import drawdowns
from sansregret.analysis.trades import Disposition
from sansregret.analysis.verdicts import Verdict
from sansregret.arrays import Floats
from sansregret.auditing import holdings, years
from sansregret.auditing.audit import Audit
from sansregret.auditing.holdings import HoldingHistory
from sansregret.errors import InputError
from sansregret.run.findings import check_request, habit_table
from sansregret.run.lazy import cached_property

TRIFLE = 0.001  # of the money at its peak: so little is no news, however surely it was lost
HEAVY_FEES = 0.1  # of the mean money: fees this large are the first thing to say
MINOR = 0.03  # of the largest part of the gap: a part this small explains nothing
MOST_PARTS = 3
FEWEST_DAYS = 180  # the changes tried take a month or a year, so a shorter history says little
PART_OF_ACCOUNT = "the export may not show the whole account"


@dataclass(frozen=True, eq=False)
class AuditReview:
    """Each figure is computed on first use.

    Amounts are the account's own money or, without transactions, reckoned from `capital`. `top`
    is how many pairs, trades and swaps to list.
    """

    audit: Audit
    capital: float = 10_000
    top: int = 3

    def __post_init__(self) -> None:
        check_request(self.top, self.capital)

    # The money.

    @cached_property
    def values(self) -> "pd.Series[float]":
        return self.audit.worth(None, self.capital)

    @cached_property
    def benchmark(self) -> "pd.Series[float] | None":
        """The same money in the benchmark, if there is one."""
        return self.audit.benchmark_worth(self.capital)

    @cached_property
    def peak(self) -> float:
        return float(self.values.abs().max())

    @cached_property
    def flows(self) -> Floats:
        """The deposits less withdrawals at each close. Without transactions, just the capital."""
        book = self.audit.followed.cashflows
        if book is None:
            return np.append(self.capital, np.zeros(self.audit.market.n_periods))
        return book.flows

    @cached_property
    def years(self) -> pd.DataFrame:
        """A row for each calendar year. There is none without dates."""
        audit, values = self.audit, np.asarray(self.values)
        if audit.market.dates is None:
            return pd.DataFrame(columns=years.COLUMNS)
        benchmark = np.append(1.0, audit.benchmark_growth)
        table = years.by_year(audit.market.dates, values, self.flows, self._growth, benchmark)
        if not self.has_rates_of_return:
            table["return"] = np.nan
        return table if audit.benchmark else table.assign(benchmark_return=np.nan)

    @property
    def has_rates_of_return(self) -> bool:
        book = self.audit.followed.cashflows
        return book is None or book.has_rates_of_return

    @cached_property
    def worst_fall(self) -> float:
        """From a peak, apart from deposits and withdrawals."""
        return _worst_fall(self._growth)

    @cached_property
    def worst_fall_without_cash(self) -> float:
        """The same, had the cash been in the benchmark."""
        audit, book = self.audit, self.audit.followed.cashflows
        if book is not None:
            shares = np.zeros(len(book.cash))
            np.divide(book.cash, book.values, out=shares, where=book.values > 0.005)
        else:
            shares = self.cash_weights
        return _worst_fall(self._growth + np.append(0, shares[:-1] * (audit.benchmark_growth - 1)))

    @cached_property
    def cash_weights(self) -> Floats:
        """The share of cash at each close, among the cash and the long holdings."""
        weights, column = self.audit.record.weights, self.audit.decisions.cash_column
        return np.zeros(len(weights)) if column is None else weights[:, column]

    # Where it went.

    @cached_property
    def attribution(self) -> Attribution:
        return self.audit.attribution.scaled(self._scale)

    @cached_property
    def holdings(self) -> pd.DataFrame:
        table = self.audit.holdings.copy()
        table[holdings.IN_MONEY] *= self._scale
        return table

    @cached_property
    def main_parts(self) -> list[str]:
        """The keys of `Attribution.parts` that explain most, largest first, after heavy fees."""
        lines = self.attribution
        sizes = {part: abs(amount) for part, amount in lines.parts.items()}
        # Holdings that cancel each other are news too.
        sizes["holdings"] = max([sizes["holdings"], *lines.holdings.abs()])
        least = max(TRIFLE * self.peak, MINOR * max(sizes.values()))
        parts = sorted((part for part in sizes if sizes[part] > least), key=lambda p: -sizes[p])
        if self.fees_paid > HEAVY_FEES * self.values.abs().mean():
            parts = ["fees", *(part for part in parts if part != "fees")]
        return parts[:MOST_PARTS]

    @cached_property
    def fees_paid(self) -> float:
        money = self.audit.money
        return self.capital * self.audit.metrics.fees_paid if money is None else money.fees

    def name(self, asset: str) -> str:
        """What the export calls an asset."""
        return self._names.get(asset, asset)

    def history(self, asset: str) -> HoldingHistory:
        """One row of `holdings` through time: its prices, value, line and trades."""
        audit, book = self.audit, self.audit.followed.cashflows
        if asset not in self.holdings.index:
            raise InputError(f"The account never held {asset}.")
        growth = audit.benchmark_growth
        if book is None:
            return holdings.history_in_weights(
                audit.record, audit.market, asset, growth, self.capital
            )
        return holdings.history_in_account(book, audit.market, asset, growth)

    # What is tested against luck.

    @cached_property
    def verdicts(self) -> list[Verdict]:
        verdicts = self.audit.verdicts(capital=self.capital)
        if not self.audit.followed.covers:
            return verdicts
        unknown = Verdict("market-timing", note=PART_OF_ACCOUNT)
        return [unknown if each.habit == unknown.habit else each for each in verdicts]

    @property
    def too_short(self) -> bool:
        """Whether no habit can be told from luck, whatever its p-value."""
        past = self.audit.decisions
        return bool(past.periods < FEWEST_PERIODS or past.days[-1] < FEWEST_DAYS)

    @cached_property
    def traded_again(self) -> bool:
        """Whoever did not trade after the first day chose only the sizes. All else was drift."""
        past, book = self.audit.decisions, self.audit.followed.cashflows
        if book is not None:
            return bool((book.trades["close"] > 0).any())
        return bool(past.bought[1:].any() or past.sold[1:].any())

    @cached_property
    def beyond_luck(self) -> list[Verdict]:
        """The habits that luck does not explain and that matter, the most certain first."""
        if self.too_short:
            return []
        found = (
            verdict
            for verdict in self.verdicts
            if verdict.p_value < LEVEL
            and not verdict.low < 0 < verdict.high
            and abs(verdict.money) > TRIFLE * self.peak
            and (self.traded_again or verdict.habit == "sizing")
        )
        return sorted(found, key=lambda verdict: verdict.p_value)

    @cached_property
    def disposition(self) -> Disposition | None:
        """None without transactions: between two statements, nobody knows when the owner traded."""
        return None if self.audit.money is None else self.audit.disposition

    @property
    def leans_in_selling(self) -> bool:
        """Whether gains are sold more readily than losses, or the reverse, beyond luck."""
        return self.disposition is not None and self.disposition.p_value < LEVEL

    @cached_property
    def timing(self) -> pd.DataFrame:
        return self.audit.timing(self.top)

    @property
    def mistimed(self) -> pd.DataFrame:
        """The pairs that luck does not explain and that matter."""
        if self.too_short:
            return self.timing.iloc[:0]
        return self.timing[(self.timing["p_value"] < LEVEL) & (self.timing["regret"] > TRIFLE)]

    # Hindsight.

    @cached_property
    def trades(self) -> pd.DataFrame | None:
        """None without transactions."""
        return None if self.audit.money is None else self.audit.notable_trades(self.top)

    @cached_property
    def changes(self) -> pd.DataFrame:
        return self.audit.changes(self.top, self.capital)

    def to_dict(self) -> dict[str, Any]:
        audit, swap = self.audit, self.audit.regret.worst_swap
        return {
            "money": None if audit.money is None else audit.money.to_dict(),
            "attribution": self.attribution.to_dict(),
            "holdings": self.holdings.reset_index().to_dict("records"),
            "years": self.years.reset_index().to_dict("records"),
            "checks": [check.to_dict() for check in audit.checks],
            "assumptions": [assumption.to_dict() for assumption in audit.assumptions],
            "habits": habit_table(self.verdicts).reset_index().to_dict("records"),
            "timing": self.timing.to_dict("records"),
            "trades": None if self.trades is None else self.trades.to_dict("records"),
            "disposition": self.disposition and self.disposition._asdict(),
            "worst_swap": swap and {"from": swap.source, "to": swap.target},
            "p_value": audit.regret.p_value,
            "capital": self.capital,
            "changes": self.changes.to_dict("records"),
        }

    @property
    def _scale(self) -> float:
        return self.capital if self.audit.followed.cashflows is None else 1.0

    @cached_property
    def _growth(self) -> Floats:
        """At each close since the one before, apart from deposits and withdrawals."""
        book = self.audit.followed.cashflows
        return np.append(1.0, self.audit.record.growth) if book is None else book.growth

    @cached_property
    def _names(self) -> dict[str, str]:
        """Two assets of one name, such as two classes of shares, get their symbols too."""
        names = self.audit.followed.names
        uses = Counter(names.values())
        return {
            asset: name if uses[name] == 1 or name == asset else f"{name} ({asset})"
            for asset, name in names.items()
        }


@np.errstate(divide="ignore", invalid="ignore")
def _worst_fall(growth: Floats) -> float:
    return float(drawdowns(np.append(0.0, np.log(np.maximum(growth, 0.0)).cumsum())).max())
