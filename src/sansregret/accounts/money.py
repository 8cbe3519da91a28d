"""`Money`: what the owner paid in, and what came of it."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.returns.cashflows import Cashflows
from sansregret.arrays import Floats
from sansregret.display import notebook_view

_DAYS_A_YEAR = 365


@dataclass(frozen=True, eq=False, repr=False)
class Money:
    """An account's real money, from the first close of its audit to the last.

    Attributes:
        currency: Of every sum, or None if no file names one.
        value: The shares at their quoted closes, plus the cash.
        net_deposits: Cash and shares paid in, less those taken out.
        gain: The value less the net deposits.
        dividends: As received.
        interest: As received.
        fees: Commissions and other fees, as paid.
        taxes: As paid, where the export lists them.
        time_weighted: The return over the whole span, whatever the timing of deposits: the
            product of each day's (value + net withdrawals) / (value before + net deposits), less 1.
            A sum that reaches a nearly empty account is measured against the money that earned it.
        money_weighted: The yearly rate at which the deposits would have grown to the value, with
            years of 365 days. NaN if there is none.
        benchmark: The name of the benchmark, if one was given.
        benchmark_value: What the same deposits and withdrawals would have left in it.
        values: The value at every close.
        deposits: The net deposits up to every close.
        benchmark_values: The benchmark's value at every close.

    Examples:
        >>> days = pd.to_datetime(["2023-01-02", "2024-01-02"])
        >>> market = sr.Market.from_prices(pd.DataFrame({"A": [10, 11]}, days))
        >>> trades = {"date": days[:1], "action": "buy", "symbol": "A", "quantity": 50, "price": 10}
        >>> money = sr.audit(pd.DataFrame(trades), market).money
        >>> money.value, money.net_deposits, round(money.money_weighted, 6)
        (550.0, 500.0, 0.1)
    """

    currency: str | None
    value: float
    net_deposits: float
    gain: float
    dividends: float
    interest: float
    fees: float
    taxes: float
    time_weighted: float
    money_weighted: float
    benchmark: str | None
    benchmark_value: float | None
    values: "pd.Series[float]"
    deposits: "pd.Series[float]"
    benchmark_values: "pd.Series[float] | None"

    def __repr__(self) -> str:
        return (
            f"<Money: {self.value:,.2f}{f' {self.currency}' if self.currency else ''} from net "
            f"deposits of {self.net_deposits:,.2f}; time-weighted {self.time_weighted:.2%}, "
            f"money-weighted {self.money_weighted:.2%} a year>"
        )

    def _repr_html_(self) -> str:
        figures = {
            name: format(figure, ".2%" if name.endswith("weighted") else ",.2f")
            if isinstance(figure, float)
            else figure
            for name, figure in self.to_dict().items()
            if figure is not None
        }
        return notebook_view("The account's money", figures)

    def to_dict(self) -> dict[str, Any]:
        """Every figure by name, without the curves."""
        curves = ("values", "deposits", "benchmark_values")
        return {
            each.name: getattr(self, each.name) for each in fields(self) if each.name not in curves
        }


def count_money(
    currency: str,
    values: "pd.Series[float]",
    real: Cashflows,
    benchmark: "pd.Series[float] | None",
) -> Money:
    """`benchmark` is what 1 became in it."""
    flows, income = real.flows, real.income
    worth, dates = (
        np.asarray(values, float),
        pd.DatetimeIndex(values.index).tz_localize(None).normalize(),
    )
    others = None if benchmark is None else with_flows(benchmark, flows)
    years_left = np.asarray((dates[-1] - dates).days) / _DAYS_A_YEAR
    in_all, a_year = math.nan, math.nan
    if real.has_rates_of_return:
        in_all = float(real.growth.prod() - 1)
        a_year = money_weighted(flows, years_left, float(worth[-1]))
    return Money(
        currency=currency or None,
        value=float(worth[-1]),
        net_deposits=float(flows.sum()),
        gain=float(worth[-1] - flows.sum()),
        **{name: float(amounts.sum()) for name, amounts in income.items()},
        time_weighted=in_all,
        money_weighted=a_year,
        benchmark=None if benchmark is None else str(benchmark.name),
        benchmark_value=None if others is None else float(others.iloc[-1]),
        values=values,
        deposits=pd.Series(flows.cumsum(), values.index, name="net deposits"),
        benchmark_values=others,
    )


def with_flows(wealth: "pd.Series[float]", flows: Floats) -> "pd.Series[float]":
    """What deposits and withdrawals at these closes leave in something that grew as `wealth`."""
    return (
        wealth
        * np.divide(flows, wealth, out=np.zeros(len(flows)), where=wealth.to_numpy() > 0).cumsum()
    )


def money_weighted(flows: Floats, years_left: Floats, value: float) -> float:
    """The root nearest to 0, since withdrawals can make for several."""
    amounts, years = np.append(flows[flows != 0], -value), np.append(years_left[flows != 0], 0.0)
    if not years.any():
        return math.nan

    def side(log_rate: float) -> float:
        exponents = log_rate * years
        return float(np.sign(amounts @ np.exp(exponents - exponents.max())))

    at_zero, near = side(0.0), 0.0
    if at_zero == 0:
        return 0.0
    for far in np.geomspace(0.01, 700, 120):
        for direction in (-at_zero, at_zero):
            if side(direction * far) != at_zero:
                for _ in range(60):
                    middle = (near + far) / 2
                    near, far = (
                        (middle, far) if side(direction * middle) == at_zero else (near, middle)
                    )
                return math.expm1(direction * far)
        near = far
    return -1.0 if value <= 0 and flows.min() >= 0 else math.nan
