"""The best asset and the best constant weights of a market that is already known.

Both are judged as the ledger would run them, before fees and under the limits on weights.
"""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from sansregret.arrays import Floats
from sansregret.engine.limits import Limits
from sansregret.engine.rebalancing import Rebalancing
from sansregret.engine.record import Record
from sansregret.engine.replay import Replay
from sansregret.engine.simulation import simulate
from sansregret.engine.terms import Terms
from sansregret.engine.weight_search import Search
from sansregret.market import Market
from sansregret.numerics.corners import WIDEST, Polytope, log_optimal_of_many, log_optimal_within
from sansregret.numerics.log_optimal import log_optimal

REFILLS = 3
TRIAL_CELLS = 20_000_000  # periods × assets, over all the runs that try single assets
FEWEST_TRIALS = 8


class Optimum(NamedTuple):
    """The constant weights that end highest, before fees."""

    weights: Floats
    log_wealth: float
    certificate: float | None
    """No others end with more log wealth than this above it. None where nothing is proved."""


Solver: TypeAlias = Callable[[Market, Limits], Optimum]


def _remembered(solve: Solver) -> Solver:
    """Solve once for each market and limits, since every strategy's regret needs the answer."""
    known: WeakKeyDictionary[Market, dict[Limits, Optimum]] = WeakKeyDictionary()

    @wraps(solve)
    def recall(market: Market, limits: Limits) -> Optimum:
        answers = known.setdefault(market, {})
        if limits not in answers:
            answers[limits] = solve(market, limits)
        return answers[limits]

    return recall


def best_constant(market: Market, limits: Limits | None = None) -> Optimum:
    """Certified where every period opens with the same assets tradable, and else searched for."""
    return _best_constant(market, (limits or Limits()).on_weights)


def best_single(market: Market, limits: Limits | None = None) -> Optimum:
    """The best target that is all in one asset.

    While that asset is unlisted the ledger holds the others equally, and under limits it holds the
    nearest weights that they allow. Each such target then needs a run. Of very many, only the
    most promising get one, and there is no certificate.
    """
    return _best_single(market, (limits or Limits()).on_weights)


def run_constant(weights: Floats, market: Market, limits: Limits | None = None) -> Record:
    """What the ledger makes of constant weights, before fees and under the limits on weights."""
    fees = np.zeros(market.n_assets)
    return simulate(Replay(weights), market, fees, Terms(limits and limits.on_weights))


@_remembered
def _best_constant(market: Market, limits: Limits) -> Optimum:
    limits.require_possible(market.assets, market.cash)
    opening = market.tradable[:-1]
    usable = opening[0] if market.complete else opening.any(axis=0)
    if not usable.any():
        return Optimum(np.full(market.n_assets, 1 / market.n_assets), 0.0, 0.0)
    allowed = limits.allowed([market.assets[i] for i in np.flatnonzero(usable)], market.cash)
    possible = allowed.most_invested() > 1 - 1e-12
    if not (possible and (market.complete or (opening == usable).all())):
        return _search(market, limits)
    table = market.relatives if usable.all() else market.relatives[:, usable]
    weights = np.zeros(market.n_assets)
    weights[usable], certificate = _log_optimal(table, allowed if limits else None)
    return Optimum(weights, float(_log_wealths(market.relatives @ weights)), certificate)


@_remembered
def _best_single(market: Market, limits: Limits) -> Optimum:
    n, opening = market.n_assets, market.tradable[:-1]
    # An asset that is bought at the first close and never delisted is simply held.
    exact = opening[0] & market.listed[:-1].all(axis=0) & (not limits)
    relatives = market.relatives
    if not exact.all():
        others = run_constant(np.full(n, 1 / n), market, limits).growth[:, None]
        share = limits.allowed(market.assets, market.cash).most_in_each()
        relatives = np.where(market.listed[:-1], share * relatives + (1 - share) * others, others)
    values, trials = _log_wealths(relatives), max(TRIAL_CELLS // relatives.size, FEWEST_TRIALS)
    estimated = np.flatnonzero(~exact)
    estimated = estimated[np.argsort(-values[estimated], kind="stable")]
    for asset in estimated[:trials]:
        values[asset] = run_constant(np.eye(1, n, asset)[0], market, limits).log_wealth[-1]
    values[estimated[trials:]] = -np.inf
    best, certificate = int(values.argmax()), 0.0 if len(estimated) <= trials else None
    return Optimum(np.eye(1, n, best)[0], float(values[best]), certificate)


def _search(market: Market, limits: Limits) -> Optimum:
    # By name, so that the order of the columns decides nothing.
    usable = np.flatnonzero(market.tradable[:-1].any(axis=0))
    columns = np.array(sorted(usable, key=market.assets.__getitem__))

    def spread(some: Floats) -> Floats:
        return np.bincount(columns, some, market.n_assets).astype(float)

    def log_wealth(some: Floats) -> float:
        return float(run_constant(spread(some), market, limits).log_wealth[-1])

    single, guesses = best_single(market, limits), _refilled(market, limits)
    guesses += [single.weights, best_constant(market).weights] if limits else [single.weights]
    search = Search(Rebalancing.create(market, columns), log_wealth if limits else None)
    only_halts = market.listed[:-1, usable].all()  # which barely dent the concavity
    found = search.best([guess[columns] for guess in guesses], shuffles=1 if only_halts else 3)
    optimum = Optimum(spread(found), log_wealth(found), None)
    return optimum if optimum.log_wealth > single.log_wealth else single._replace(certificate=None)


def _refilled(market: Market, limits: Limits) -> list[Floats]:
    """Equal weights, and the best ones if an absent asset earned what the portfolio does."""
    equal = weights = np.full(market.n_assets, 1 / market.n_assets)
    allowed = limits.allowed(market.assets, market.cash)
    for _ in range(REFILLS):
        own = run_constant(weights, market, limits).growth[:, None]
        table = np.where(market.tradable[:-1], market.relatives, own)
        weights, _ = _log_optimal(table, allowed if limits else None)
    return [equal, weights]


def _log_optimal(table: Floats, allowed: Polytope | None) -> tuple[Floats, float]:
    if allowed is not None:
        return log_optimal_within(table, allowed)
    return log_optimal(table) if table.shape[1] <= 2 * WIDEST else log_optimal_of_many(table)


def _log_wealths(relatives: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(relatives).sum(axis=0))
