"""Findings in plain words."""

import math
from collections.abc import Iterable

import pandas as pd

from sansregret.market import Market
from sansregret.report.numbers import money, percent, wealth
from sansregret.run.audit import NOTHING, Audit
from sansregret.run.result import Run
from sansregret.tables import show_date

CAUTION = "A backtest is history, and a regret bound is relative: neither promises a profit."
LEVEL = 0.05


def setting(run: Run) -> str:
    market, high = run.market, run.fees.max()
    charged = {
        fee for asset, fee in zip(market.assets, run.fees, strict=True) if asset != market.cash
    }
    fee = f"a fee of {100 * high:g}%" if len(charged) == 1 else f"fees up to {100 * high:g}%"
    size = f"{market.n_assets:,} assets, {market.n_periods:,} periods"
    dates = [] if market.dates is None else [_span(market, market.index[0], market.index[-1])]
    return f"{market.name}: {', '.join([size, *dates, fee if high else 'no fees'])}"


def worst_swap(run: Run) -> str:
    swap = run.regret.worst_swap
    if swap is None or swap.regret <= NOTHING:
        return f"No swap of one asset for another would have improved {run.name}."
    return (
        f"Had {run.name} held {swap.target} whenever it held {swap.source}, "
        f"it would have {_outcome(swap.regret)}, before fees."
    )


def comparison(runs: Iterable[Run]) -> list[str]:
    """Who ended highest, and who has most to regret. Hindsight does not compete."""
    runs = list(runs)
    players = [run for run in runs if not run.hindsight] or runs
    best = max(players, key=lambda run: run.log_wealth)
    regret = worst_swap(max(players, key=lambda run: run.regret.internal))
    if len(players) == 1:
        return [regret]
    result = f"Of the on-line strategies, {best.name} ended highest, at {wealth(best.log_wealth)}."
    if 0 < (fee := best.versus.break_even_fee) < math.inf:
        result += f" At a fee of {percent(fee, 2)} it would end level with buy and hold."
    return [result, regret.replace("Had ", "The largest regret: had ", 1)]


def audit(result: Audit, changes: pd.DataFrame, capital: float) -> list[str]:
    """The portfolio's result, each change in money, and the verdict on luck."""
    market = result.market

    def amounts(net: float, free: float) -> str:
        return money(net) + f" ({money(free)} before fees)" * bool(result.fees.any())

    outcome = amounts(capital * result.final_wealth, capital * result.wealth_before_fees)
    sentences = [
        f"From {_span(market, market.index[0], market.index[-1])}, this portfolio turned "
        f"{money(capital)} into {outcome}. Deposits and withdrawals are left out."
    ]
    for change in changes.to_dict("records"):
        gain = change["gain_after_fees"]
        sentences.append(
            f"Whenever you held {change['from']}, you should have held {change['to']}: that makes "
            f"{amounts(change['after_fees'], change['before_fees'])}, or {money(abs(gain))} "
            f"{'more' if gain >= 0 else 'less'}. Half of this regret built up from "
            f"{_span(market, change['half_from'], change['half_to'])}."
        )
    if changes.empty:
        return [*sentences, "No swap of one asset for another would have made more."]
    return [*sentences, luck(result)]


def luck(run: Run) -> str:
    p, n = run.regret.p_value, run.market.n_assets
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
    if p < LEVEL:
        return (
            f"This looks like a habit, not luck ({shown}, allowing for all {n * (n - 1):,} swaps). "
            "The test assumes that you aimed for growth alone, and that the dates and assets were "
            "not picked after the fact."
        )
    return (
        f"This could well be luck ({shown}): the best of {n * (n - 1):,} swaps nearly always gains "
        "something. That is a lack of evidence, not proof of skill."
    )


def _outcome(regret: float) -> str:
    if regret == math.inf:
        return "escaped ruin"
    if regret < math.log(2):
        return f"ended {percent(math.expm1(regret))} richer"
    return f"ended {wealth(regret)} times as rich"


def _span(market: Market, first: object, last: object) -> str:
    return "close " * (market.dates is None) + f"{show_date(first)} to {show_date(last)}"
