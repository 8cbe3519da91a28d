"""The best asset and the best constant weights of a market that is already known."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sansregret.arrays import Floats
from sansregret.engine.account import simulate
from sansregret.engine.replay import Replay
from sansregret.market import Market
from sansregret.numerics.log_optimal import log_optimal

_REFILLS = 4


class Optimum(NamedTuple):
    """The best constantly rebalanced portfolio, before fees."""

    weights: Floats
    log_wealth: float
    certificate: float | None
    """No constant weights end with more log wealth than this above it. None with absent assets."""


_known: WeakKeyDictionary[Market, Optimum] = WeakKeyDictionary()


def best_constant(market: Market) -> Optimum:
    """Found once for each market, since every strategy's external regret needs it."""
    if market not in _known:
        _known[market] = _complete(market.relatives) if market.complete else _with_absences(market)
    return _known[market]


def asset_log_wealths(relatives: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(relatives).sum(axis=0))


def _complete(relatives: Floats) -> Optimum:
    weights, certificate = log_optimal(relatives)
    return Optimum(weights, float(asset_log_wealths(relatives @ weights)), certificate)


def _with_absences(market: Market) -> Optimum:
    """Renormalising over the tradable assets breaks concavity, so this is only a good candidate.

    An asset that cannot be bought earns what the others do. So fill in the last candidate's own
    return, solve again, and keep whichever candidate the ledger likes best.
    """
    listed, weights = market.tradable[:-1], np.full(market.n_assets, 1 / market.n_assets)
    best = None
    for refill in range(_REFILLS + 1):
        script = Replay(np.broadcast_to(weights, market.tradable.shape))
        record = simulate(script, market, np.zeros(market.n_assets))
        if best is None or record.log_wealth[-1] > best.log_wealth:
            best = Optimum(weights, float(record.log_wealth[-1]), None)
        if refill < _REFILLS:
            own = np.einsum("ti,ti->t", record.weights[:-1], market.relatives)
            weights, _ = log_optimal(np.where(listed, market.relatives, own[:, None]))
    assert best is not None
    return best
