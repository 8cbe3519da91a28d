"""The usual measures of a wealth curve, alone and against a benchmark."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.display import notebook_view
from sansregret.engine import Record
from sansregret.market import Market
from sansregret.numerics.vectors import TIE

HIGHEST_FEE = 0.5
OLPS_RISK_FREE = 0.04
OLPS_YEAR = 252


@dataclass(frozen=True)
class Metrics:
    """The return and risk of a run, after fees. `run.metrics` makes one.

    A period's *excess return* is its return less the risk-free one: the run's `risk_free`, or
    else that of the market's cash, or else 0. Yearly figures are NaN when the length of a year
    is not known.

    Args:
        annual_return: The compound growth of a year.
        volatility: The standard deviation of returns, for a year.
        sharpe: The mean excess return over its standard deviation, for a year.
        sortino: The mean excess return over the root mean square of its losses, for a year.
        max_drawdown: The largest fall from a peak, as a share of that peak.
        calmar: `annual_return` over `max_drawdown`.
        turnover: The value bought plus the value sold each period, as a share of wealth, after
            the first purchase.
        fees_paid: All fees, for each unit of starting wealth.
        olps_sharpe: The Sharpe ratio of the OLPS toolbox and of the papers that use it:
            (W^(1/years) − 1.04) / volatility, with 252 days in a year and the years rounded to a
            whole number. It is far above `sharpe` when wealth W grows fast.

    Examples:
        >>> metrics = sr.backtest("olmar", sr.load_dataset("nyse-o")).metrics
        >>> round(metrics.sharpe, 2), round(metrics.olps_sharpe, 2)
        (3.33, 8.46)
    """

    annual_return: float
    volatility: float
    sharpe: float
    sortino: float
    max_drawdown: float
    calmar: float
    turnover: float
    fees_paid: float
    olps_sharpe: float

    def _repr_html_(self) -> str:
        return notebook_view("Return and risk, after fees", asdict(self))


@dataclass(frozen=True)
class Versus:
    """A run against its benchmark, and how easily it loses its lead. `run.versus` makes one.

    The benchmark is uniform buy and hold at the same fee, unless the run was given another.

    Args:
        alpha: The intercept, for one period, of excess returns regressed on the benchmark's.
        beta: The slope of that regression.
        alpha_t: Alpha over its standard error.
        alpha_p_value: The one-sided t-test that alpha is above 0. It holds for one strategy
            that was chosen in advance. For the best of several, use `Comparison.test`.
        information_ratio: The mean difference in returns over its standard deviation, for a year.
        break_even_fee: The fee at which these same weights end level with the benchmark: 0 if
            they trail it for free, and infinite if they still lead at 50%.
        delayed_wealth: What 1 becomes if each trade to these same weights is made one close later.
        delayed_log_wealth: Its natural logarithm, which never overflows.

    Examples:
        >>> run = sr.backtest("olmar", sr.load_dataset("nyse-o"))
        >>> f"{run.final_wealth:.0e}, or {run.versus.delayed_wealth:.0e} one day late"
        '7e+16, or 2e+08 one day late'
    """

    alpha: float
    beta: float
    alpha_t: float
    alpha_p_value: float
    information_ratio: float
    break_even_fee: float
    delayed_wealth: float
    delayed_log_wealth: float

    def _repr_html_(self) -> str:
        return notebook_view("Against the benchmark", asdict(self))


class Regression(NamedTuple):
    """The figures of `Versus` that need only the two series of returns."""

    alpha: float
    beta: float
    alpha_t: float
    alpha_p_value: float
    information_ratio: float


def drawdowns(log_wealth: Floats) -> Floats:
    """The share of its highest wealth so far that an account has lost, at each close."""
    return np.asarray(0 - np.expm1(log_wealth - np.maximum.accumulate(log_wealth)))


def cash_returns(market: Market) -> Floats:
    """What the market's cash earns in each period, or 0 if it has none."""
    if market.cash is None:
        return np.zeros(market.n_periods)
    return market.relatives[:, market.assets.index(market.cash)] - 1


@np.errstate(all="ignore")
def measure(
    record: Record, risk_free: Floats, periods_per_year: float | None, periods: slice = slice(None)
) -> Metrics:
    """The metrics of some consecutive periods, with wealth counted from 1 at their start."""
    first, last, _ = periods.indices(len(risk_free))
    year, returns = periods_per_year or math.nan, _returns(record.growth[periods])
    excess, traded = returns - risk_free[periods][: len(returns)], record.traded[first or 1 : last]
    log_wealth = record.log_wealth[first : last + 1] - record.log_wealth[first]
    annual_return = float(np.expm1(log_wealth[-1] * year / (last - first)))
    max_drawdown = float(drawdowns(log_wealth).max())
    downside = math.sqrt(np.mean(np.minimum(excess, 0) ** 2))
    return Metrics(
        annual_return=annual_return,
        volatility=_deviation(returns) * math.sqrt(year),
        sharpe=_ratio(excess.mean(), _deviation(excess)) * math.sqrt(year),
        sortino=_ratio(excess.mean(), downside) * math.sqrt(year),
        max_drawdown=max_drawdown,
        calmar=_ratio(annual_return, max_drawdown),
        turnover=float(traded.mean()) if len(traded) else 0.0,
        fees_paid=float(np.exp(log_wealth[:-1] + np.log(record.cost[periods])).sum()),
        olps_sharpe=_olps_sharpe(log_wealth, _deviation(returns), year),
    )


@np.errstate(all="ignore")
def regress(
    growth: Floats, benchmark: Floats, risk_free: Floats, periods_per_year: float | None
) -> Regression:
    """One series of growths on another, as excess returns, until either is ruined."""
    from scipy.special import stdtr

    ours, theirs = _returns(growth), _returns(benchmark)
    n = min(len(ours), len(theirs))
    ours, theirs = ours[:n] - risk_free[:n], theirs[:n] - risk_free[:n]
    centred = theirs - theirs.mean()
    beta = float(centred @ ours / (centred @ centred)) if _deviation(theirs) > TIE else math.nan
    alpha = float(ours.mean() - beta * theirs.mean())
    residuals = ours - alpha - beta * theirs
    noise = math.sqrt(residuals @ residuals / (n - 2)) if n > 2 else math.nan
    t = _ratio(alpha, noise) / math.sqrt(1 / n + theirs.mean() ** 2 / (centred @ centred))
    year = periods_per_year or math.nan
    information = _ratio((ours - theirs).mean(), _deviation(ours - theirs)) * math.sqrt(year)
    return Regression(alpha, beta, t, float(stdtr(n - 2, -t)), information)


def break_even(lead: Callable[[float], float], traded: float) -> float:
    """The fee at which a lead in log wealth falls to 0. It falls at about the rate `traded`."""
    low, at_low = 0.0, lead(0.0)
    if not at_low > 1e-9:
        return 0.0
    high, last, at_last = math.inf, low, at_low
    fee = min(at_low / max(traded, TIE), HIGHEST_FEE)
    for _ in range(60):
        here = lead(fee)
        if here > 0 and fee == HIGHEST_FEE:
            return math.inf
        low, high = (fee, high) if here > 0 else (low, fee)
        # The secant's root, or the middle of the bracket if that falls outside it.
        guess = fee - here * (fee - last) / (here - at_last) if here != at_last else math.inf
        if abs(guess - fee) < 1e-6 * fee:
            return guess
        last, at_last = fee, here
        fee = min(guess if low < guess < high else (low + high) / 2, HIGHEST_FEE)
    return fee


def _olps_sharpe(log_wealth: Floats, deviation: float, year: float) -> float:
    if not (year < 240 or year > 270):  # trading days, or not known
        year = OLPS_YEAR
    years = math.floor((len(log_wealth) - 1) / year + 0.5)
    annual_return = float(np.expm1(log_wealth[-1] / years)) if years else math.nan
    return _ratio(annual_return - OLPS_RISK_FREE, deviation * math.sqrt(year))


def _returns(growth: Floats) -> Floats:
    """Of each period, up to and including ruin."""
    return (growth if growth.all() else growth[: growth.argmin() + 1]) - 1


def _deviation(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else math.nan


def _ratio(gain: float, risk: float) -> float:
    return float(gain / risk) if risk > TIE else math.nan
