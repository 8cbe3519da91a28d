"""Findings in plain words."""

import math
from typing import Any

from sansregret.analysis.paths import NOTHING
from sansregret.display import show_count, show_date
from sansregret.market import Market
from sansregret.report.backtest.tables import final_wealth, rival_name
from sansregret.report.numbers import percent, wealth
from sansregret.run.result import Run
from sansregret.studies.comparison import Comparison

CAUTION = "A backtest is history, and a regret bound is relative: neither promises a profit."
LEVEL = 0.05
EQUAL_WEIGHTS = "crp"


def setting(run: Run) -> str:
    market = run._given_market
    size = f"{show_count(market.n_assets, 'asset')}, {show_count(market.n_periods, 'period')}"
    dates = [] if market.dates is None else [span(market, market.index[0], market.index[-1])]
    return f"{market.name}: {', '.join([size, *dates, terms(run)])}"


def terms(run: Run) -> str:
    """The fee, and any calendar, band, lag and limits."""
    market, high = run.market, run.fees.max()
    charged = {
        fee for asset, fee in zip(market.assets, run.fees, strict=True) if asset != market.cash
    }
    fee = f"a fee of {100 * high:g}%" if len(charged) == 1 else f"fees up to {100 * high:g}%"
    parts = [fee if high else "no fees"]
    if occasions := trading_times(run.rebalance, run.band):
        parts.append(occasions)
    if run.lag:
        parts.append(f"trades {show_count(run.lag, 'period')} late")
    if run.limits:
        parts.append(f"limits: {run.limits}")
    return ", ".join(parts)


def trading_times(rebalance: str | int | None, band: float | None) -> str:
    """As in "trades each month or when a weight is 5% off", or nothing for every close."""
    occasions = []
    if rebalance is not None:
        unit = show_count(int(rebalance), "period") if str(rebalance).isdecimal() else rebalance
        occasions.append(f"each {unit}")
    if band is not None:
        occasions.append(f"when a weight is {100 * band:g}% off")
    return f"trades {' or '.join(occasions)}" if occasions else ""


def worst_swap(run: Run) -> str:
    swap = run.regret.worst_swap
    if swap is None or swap.regret <= NOTHING:
        return f"No swap of one asset for another would have improved {run.name}."
    return (
        f"Had {run.name} held {swap.target} whenever it held {swap.source}, "
        f"it would have {_outcome(swap.regret)}, before fees."
    )


def comparison(result: Comparison) -> list[str]:
    """For the runs on one market: who ended highest, who has most to regret, and the caveats."""
    players = [run for run in result if not run.hindsight] or list(result)
    regret = worst_swap(max(players, key=lambda run: run.regret.internal))
    if len(players) > 1:
        regret = regret.replace("Had ", "The largest regret: had ", 1)
    return [*winner(result), regret, *caveats(result)]


def winner(result: Comparison) -> list[str]:
    """Who ended highest on one market, and how firm that lead is. Hindsight does not compete."""
    players = [place for place, run in enumerate(result) if not run.hindsight]
    if len(players) < 2:
        return []
    place = max(players, key=lambda place: result[place].log_wealth)
    figures = "log_wealth", "rounding_low", "rounding_high", "lead", "p_adjusted"
    best, row = result[place], result.figures(*figures)[place]
    name, versus = row["strategy"], best.versus
    text = f"Of the on-line strategies, {name} ended highest, at {final_wealth(row)}."
    if 0 < (fee := versus.break_even_fee) < math.inf:
        text += f" At a fee of {percent(fee, 2)} it would end level with {best.baseline.name}."
    if best.metrics.turnover > NOTHING:
        text += f" Trading one period late, it would end at {wealth(versus.delayed_log_wealth)}."
    rival = best.baseline.name if result.against is None else rival_name(result)
    text += _luck(row["lead"], row["p_adjusted"], rival)
    if result.against is None and best.strategy is not None:
        # Most rules that rebalance beat buy and hold just as equal weights do, with no skill.
        leads: dict[Any, Any] = result.test(against=EQUAL_WEIGHTS).to_dict("index")
        if name in leads and rival != EQUAL_WEIGHTS:
            text += _luck(leads[name]["lead"], leads[name]["p_adjusted"], "equal weights")
    return [text]


def caveats(result: Comparison) -> list[str]:
    """For the runs on one market: unequal terms, limits that gave way, and chaotic results."""
    usual, sentences = terms(result[0]), []
    rows = result.figures("log_wealth", "rounding_low", "rounding_high")
    for run, row in zip(result, rows, strict=True):
        name, low, high = row["strategy"], row["rounding_low"], row["rounding_high"]
        if terms(run) != usual:
            sentences.append(f"{name} ran on other terms: {terms(run)}.")
        if run.limits and len(breaches := run.breaches):
            causes, closes = ", ".join(breaches["cause"].unique()), breaches.index.nunique()
            sentences.append(
                f"The limits of {name} had to give way at {closes:,} of the closes, first at "
                f"{show_date(breaches.index[0])} (cause: {causes})."
            )
        if math.isnan(low):
            sentences.append(
                f"Rounding may decide {name}'s result. On a market this large it is not tried "
                "unless you call rounding_spread on the run."
            )
        elif low < high:
            sentences.append(
                f"Rounding decides {name}'s result: in a few runs that differ only in the last "
                f"digit of the prices, it ranged from {final_wealth(row)}."
            )
    return sentences


def _luck(lead: float, p: float, rival: str) -> str:
    if lead < -NOTHING:
        return f" It trailed {rival}."
    if not lead > NOTHING:
        return ""
    if math.isnan(p):
        return f" Its lead over {rival} cannot be tested on this history."
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
    verdict = "is more than luck would explain" if p < LEVEL else "could well be luck"
    return f" Its lead over {rival} {verdict} ({shown}, allowing for all the strategies tried)."


def _outcome(regret: float) -> str:
    if regret == math.inf:
        return "escaped ruin"
    if regret < math.log(2):
        return f"ended {percent(math.expm1(regret))} richer"
    return f"ended {wealth(regret)} times as rich"


def span(market: Market, first: object, last: object) -> str:
    text = f"{show_date(first)} to {show_date(last)}"
    return f"close {text}" if market.dates is None else text
