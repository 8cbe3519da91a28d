"""The usual measures of a wealth curve, alone and against buy and hold."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sansregret.arrays import Floats
from sansregret.engine import Record
from sansregret.market import Market
from sansregret.numerics.vectors import TIE

HIGHEST_FEE = 0.5


@dataclass(frozen=True)
class Metrics:
    """After fees. Yearly figures are NaN when the length of a year is not known.

    The risk-free return is that of the market's cash asset, or else 0.
    """

    annual_return: float
    """Compounded."""
    volatility: float
    sharpe: float
    sortino: float
    max_drawdown: float
    calmar: float
    turnover: float
    """Value bought plus value sold each period, as a share of wealth, after the first purchase."""
    fees_paid: float
    """For each unit of starting wealth."""


@dataclass(frozen=True)
class Versus:
    """Against uniform buy and hold on the same market, at the same fee."""

    alpha: float
    """For each period: the intercept of excess returns regressed on those of buy and hold."""
    beta: float
    alpha_t: float
    alpha_p_value: float
    """One-sided, for alpha above 0."""
    information_ratio: float
    break_even_fee: float
    """The fee at which these same weights end level with it: 0 if they trail it for free, and
    infinite if they still lead at 50%."""


def drawdowns(log_wealth: Floats) -> Floats:
    """The share of its highest wealth so far that an account has lost, at each close."""
    return np.asarray(0 - np.expm1(log_wealth - np.maximum.accumulate(log_wealth)))


@np.errstate(all="ignore")
def measure(record: Record, market: Market) -> Metrics:
    year = market.periods_per_year or math.nan
    excess, traded = _excess_returns(record, market), record.traded[1:]
    annual_return = float(np.expm1(record.log_wealth[-1] * year / market.n_periods))
    max_drawdown = float(drawdowns(record.log_wealth).max())
    downside = math.sqrt(np.mean(np.minimum(excess, 0) ** 2))
    return Metrics(
        annual_return=annual_return,
        volatility=_deviation(_returns(record)) * math.sqrt(year),
        sharpe=_ratio(excess.mean(), _deviation(excess)) * math.sqrt(year),
        sortino=_ratio(excess.mean(), downside) * math.sqrt(year),
        max_drawdown=max_drawdown,
        calmar=_ratio(annual_return, max_drawdown),
        turnover=float(traded.mean()) if len(traded) else 0.0,
        fees_paid=float(np.exp(record.log_wealth[:-1] + np.log(record.cost)).sum()),
    )


@np.errstate(all="ignore")
def versus(record: Record, passive: Record, market: Market, break_even_fee: float) -> Versus:
    from scipy.special import stdtr

    ours, theirs = _excess_returns(record, market), _excess_returns(passive, market)
    n = min(len(ours), len(theirs))
    ours, theirs = ours[:n], theirs[:n]
    centred = theirs - theirs.mean()
    beta = float(centred @ ours / (centred @ centred)) if _deviation(theirs) > TIE else math.nan
    alpha = float(ours.mean() - beta * theirs.mean())
    residuals = ours - alpha - beta * theirs
    noise = math.sqrt(residuals @ residuals / (n - 2)) if n > 2 else math.nan
    t = _ratio(alpha, noise) / math.sqrt(1 / n + theirs.mean() ** 2 / (centred @ centred))
    year = market.periods_per_year or math.nan
    information = _ratio((ours - theirs).mean(), _deviation(ours - theirs)) * math.sqrt(year)
    return Versus(alpha, beta, t, float(stdtr(n - 2, -t)), information, break_even_fee)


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


def _returns(record: Record) -> Floats:
    """Of each period, up to and including ruin."""
    growth = record.growth
    return (growth if growth.all() else growth[: growth.argmin() + 1]) - 1


def _excess_returns(record: Record, market: Market) -> Floats:
    returns = _returns(record)
    if market.cash is None:
        return returns
    return returns - (market.relatives[: len(returns), market.assets.index(market.cash)] - 1)


def _deviation(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else math.nan


def _ratio(gain: float, risk: float) -> float:
    return float(gain / risk) if risk > TIE else math.nan
