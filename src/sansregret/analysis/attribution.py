"""Where the money went: the gap to a benchmark, in lines that add up. docs/theorems.md derives it.

Throughout, `to_end[t]` is what 1 in the benchmark grew to from close t to the last.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import notebook_view
from sansregret.engine import Record
from sansregret.market import Market
from sansregret.market.currencies import rates_at_prices

_SUMS = ("holdings", "cash", "fees", "taxes", "other", "cash_timing", "currency")


class Alternative(NamedTuple):
    """Where else each sum could have gone: the benchmark, or with no `name`, nowhere."""

    name: str | None
    growth: Floats
    """In each period."""
    from_rates: Floats
    """The part of that growth that came from exchange rates."""


@dataclass(frozen=True, eq=False, repr=False)
class Attribution:
    """The gap to the benchmark, split into lines that add up to it. `run.attribution` makes one.

    A line is how much more there is at the end than if each sum that was put into that thing had
    gone into the benchmark. With no benchmark, the lines are plain gains. They are in the
    account's own money or, without transactions, for a capital of 1.

    Attributes:
        benchmark: Its name, or None.
        holdings: A line for each asset that was ever held, with its dividends, before fees and tax.
        cash: The line of the cash, with its interest.
        fees: All fees, with the growth that they lost.
        taxes: All taxes, likewise.
        other: Options, and whatever else fits no line.
        cash_share: The mean share of the money that was in cash, weighted by the money at stake.
            NaN if the cash is not known, as in a list of trades alone.
        cash_timing: The part of `cash` that came from holding more or less than that share.
        currency: The part of `holdings` that came from exchange rates: what they added to the
            holdings, less what they would have added to the same sums in the benchmark.

    Examples:
        >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 15], "index": [10, 12]}))
        >>> lines = sr.audit(pd.DataFrame({"A": [0.6]}), market, benchmark="index").attribution
        >>> lines.scaled(1000).lines.round(6).to_dict()
        {'A': 180.0, 'cash': -80.0, 'fees': 0.0, 'taxes': 0.0, 'other': 0.0}
        >>> round(lines.total, 6)
        0.1
    """

    benchmark: str | None
    holdings: "pd.Series[float]"
    cash: float = 0.0
    fees: float = 0.0
    taxes: float = 0.0
    other: float = 0.0
    cash_share: float = math.nan
    cash_timing: float = 0.0
    currency: float = 0.0

    def __repr__(self) -> str:
        parts = ", ".join(f"{name} {amount:z,.6g}" for name, amount in self.parts.items())
        return f"<Attribution against {self.benchmark or 'nothing'}: {parts}>"

    def _repr_html_(self) -> str:
        title = f"Against {self.benchmark}" if self.benchmark else "Gains"
        lines = [*self.lines.items(), ("total", self.total)]
        table = pd.DataFrame(
            {"line": [f"{amount:z,.6g}" for _, amount in lines]}, [name for name, _ in lines]
        )
        return notebook_view(title, table)

    @property
    def parts(self) -> dict[str, float]:
        """The holdings together, then the cash, the fees, the taxes and the rest."""
        rest = {"cash": self.cash, "fees": self.fees, "taxes": self.taxes, "other": self.other}
        return {"holdings": sum(self.holdings.tolist(), 0.0), **rest}

    @property
    def lines(self) -> "pd.Series[float]":
        """Every line: each holding, then the cash, the fees, the taxes and the rest."""
        return pd.concat([self.holdings, pd.Series(self.parts).drop("holdings")])

    @property
    def total(self) -> float:
        """The sum of the lines, which is the final value less the benchmark's."""
        return sum(self.parts.values())

    @property
    def cash_level(self) -> float:
        """The part of `cash` that came from keeping `cash_share` in cash at all."""
        return self.cash - self.cash_timing

    def scaled(self, capital: float) -> Self:
        """The lines for another sum at the start.

        Args:
            capital: What to multiply each line by.

        Examples:
            >>> run = sr.backtest("crp", sr.Market.from_relatives([[2, 1]]), benchmark="1")
            >>> run.attribution.scaled(100).total
            50.0
        """
        return replace(self, **{name: capital * getattr(self, name) for name in _SUMS})

    def to_dict(self) -> dict[str, Any]:
        """Every figure by name, with the holdings' lines by asset."""
        figures = "cash", "fees", "taxes", "other", "total"
        of_which = "cash_share", "cash_level", "cash_timing", "currency"
        return {
            "benchmark": self.benchmark,
            "holdings": self.holdings.to_dict(),
            **{name: getattr(self, name) for name in (*figures, *of_which)},
        }


@np.errstate(over="ignore", invalid="ignore")
def attribute_weights(
    record: Record, market: Market, cash: int | None, benchmark: Alternative
) -> Attribution:
    """Of a ledger that began with 1.

    An asset's line is its regret against the benchmark in each period, P_i (x_i − b), times the
    money at stake. `cash` is the column of cash.
    """
    growth, weights = benchmark.growth, record.weights[:-1]
    to_end = growth_to_end(growth)
    wealth = np.exp(record.log_wealth[:-1])
    invested = wealth * (1 - record.cost)
    stakes = invested * to_end[1:]
    lines = np.einsum("t,ti,ti->i", stakes, weights, market.relatives) - (stakes * growth) @ weights
    held = np.ones(len(weights)) @ weights > 0
    # Until something can be bought, a ledger has no weights, and its money waits.
    in_cash = np.where(weights @ np.ones(market.n_assets) > 0, 0.0, 1.0)
    cash_line = float((stakes * in_cash) @ (1 - growth))
    if cash is not None:
        in_cash, cash_line, held[cash] = in_cash + weights[:, cash], cash_line + lines[cash], False
    share, timing = cash_share_and_timing(in_cash * invested, invested, growth, to_end)
    from_rates = gains_from_rates(market, weights) - (1 - in_cash) * benchmark.from_rates
    return Attribution(
        benchmark.name,
        pd.Series(lines[held], market.columns[held].rename("asset")),
        cash=float(cash_line),
        fees=0.0 - float((wealth * record.cost) @ to_end[:-1]),
        cash_share=share,
        cash_timing=timing,
        currency=float(stakes @ from_rates) if from_rates.any() else 0.0,
    )


def growth_to_end(growth: Floats) -> Floats:
    """From each close to the last, given the growth in each period."""
    return np.append(growth[::-1].cumprod()[::-1], 1.0)


def cash_share_and_timing(
    cash: Floats, values: Floats, growth: Floats, to_end: Floats
) -> tuple[float, float]:
    """The mean share of cash, and what departing from it gained. Both are held over each period.

    The mean is weighted so that timing gains nothing if the benchmark grows at a steady rate.
    """
    at_stake = float(values @ to_end[1:])
    if not 0 < at_stake < math.inf:
        return math.nan, 0.0
    share = float(cash @ to_end[1:]) / at_stake
    return share, float(((cash - share * values) * to_end[1:]) @ (1 - growth))


def gains_from_rates(market: Market, held: Floats) -> Floats:
    """What moves in exchange rates added in each period to the sums, or weights, `held` over it."""
    abroad = [k for k, asset in enumerate(market.assets) if asset in market.converted_from]
    if not abroad or market.currencies is None:
        return np.zeros(market.n_periods)
    codes = [market.converted_from[market.assets[column]] for column in abroad]
    home = str(market.currencies[abroad[0]])
    rates = rates_at_prices(market.rates, codes, home, market.dates, market.tradable[:, abroad])
    from_rates = market.relatives[:, abroad] * (1 - rates[:-1] / rates[1:])
    return np.asarray(np.einsum("ti,ti->t", held[:, abroad], from_rates))
