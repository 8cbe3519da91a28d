"""A rule's record under some terms, and what the same trades make under others."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sansregret.arrays import Floats
from sansregret.engine import Record, Replay, Strategy, fees_for, simulate
from sansregret.engine.terms import Terms
from sansregret.market import Market
from sansregret.numerics.vectors import TIE


def record_of(
    rule: Strategy,
    market: Market,
    fees: Floats,
    terms: Terms | None = None,
    history: Market | None = None,
) -> Record:
    """Run a rule on a market, after warming it up on the `history` that ends with that market."""
    learns = not (rule.hindsight or rule._buys_and_holds)
    played = history if history is not None and learns else market
    warm_up = played.n_periods - market.n_periods
    return simulate(rule, played, fees, terms, warm_up)


def trades_of(record: Record) -> Replay:
    """The rule that trades when this record did, to the same weights, and drifts otherwise."""
    closes = np.flatnonzero(np.append(True, record.traded[1:] > TIE))
    every_close = len(closes) == len(record.traded)
    return Replay(record.weights if every_close else record.weights[closes], closes)


def log_wealth_one_close_late(script: Replay, market: Market, fees: Floats) -> float:
    """The final log wealth of these trades at a lag of 1. The first purchase is never late."""
    terms = Terms(lag=0 if _buys_once(script) else 1)
    return float(simulate(script, market, fees, terms).log_wealth[-1])


def log_wealth_by_fee(script: Replay, market: Market) -> Callable[[float], float]:
    """The final log wealth of these trades, as a function of one fee for all assets."""

    def replayed(fee: float) -> float:
        fees = fees_for(fee, market.assets, market.cash)
        return float(simulate(script, market, fees).log_wealth[-1])

    if not (_buys_once(script) and market.complete):
        return replayed
    free, charged = replayed(0.0), script.targets[0] @ fees_for(0.5, market.assets, market.cash) * 2
    return lambda fee: free - math.log1p(fee * charged)  # only the first purchase pays


def nudged(market: Market, seed: int) -> Market:
    """The market with the last digit of each relative changed at random. No move stays no move."""
    relatives = market.relatives
    steps = np.random.default_rng(seed).integers(-1, 2, relatives.shape) * (relatives != 1)
    return replace(market, relatives=relatives * (1 + steps * np.finfo(float).eps))


def _buys_once(script: Replay) -> bool:
    return script.closes is not None and len(script.closes) == 1
