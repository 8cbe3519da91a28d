"""Pairs of assets that were held at the wrong times.

With D_k = P_k − the mean of P_0 … P_k, a pair's regret is Σ ½ (D_ka − D_kb)(g_kb − g_ka). The mean
runs with the history: that of the whole sample knows the future, and finds fault on a random walk.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sansregret.analysis import luck
from sansregret.analysis.decisions import Decisions
from sansregret.analysis.paths import NOTHING
from sansregret.arrays import Floats, Mask

STEERED = 0.2  # sales of this share of a weight's drift show that the owner steered it


class Mistimed(NamedTuple):
    a: str
    b: str
    regret: float
    p_value: float


def mistimed_pairs(past: Decisions, count: int, other_tests: int = 1) -> list[Mistimed]:
    """The pairs with most regret, among the assets ever held. A period needs both prices.

    Weights that only drift are nobody's timing, so a pair is listed only if one of the two was ever
    sold, and is a finding only if its sales are more than a trifle beside its drift.
    The p-values are multiplied by `other_tests` as well as by the number of pairs.
    """
    periods = past.periods
    columns = np.flatnonzero(past.weights[:periods].any(axis=0) & past.swappable)
    n, priced = len(columns), past.priced[:periods, columns].astype(float)
    if n < 2:
        return []
    held = past.weights[:periods, columns]
    tilts = (held - held.cumsum(axis=0) / np.arange(1, periods + 1)[:, None]) * priced
    excess = (np.minimum(past.gains[:periods, columns], 1e70) - 1) * priced

    sales = past.sold[:periods].sum(axis=0)[columns]

    def steered(asset: int) -> bool:
        return bool(sales[asset] > STEERED * np.abs(held[:, asset] * excess[:, asset]).sum())

    def tested(pair: list[int]) -> Mistimed:
        both = priced[:, pair].all(axis=1)
        # Half of the difference in tilt moves from the one asset to the other.
        bets = np.diff(tilts[:, pair][both]) * [0.5, -0.5]
        terms, p_value = (bets * excess[:, pair][both]).sum(axis=1), np.nan
        if len(terms) >= luck.FEWEST_PERIODS:
            loss = partial(luck.setback, bets, *luck.extreme_moves(past, columns[pair]))
            moves, days = excess[:, pair][both], np.diff(past.days)[:periods][both]
            trend = bets[:, 0] * luck.steady(moves[:, 0] - moves[:, 1], days)
            tests = other_tests * n * (n - 1) // 2
            p_value, _ = luck.mean_test(terms, tests, loss, lambda: trend)
        if p_value < luck.LEVEL and not any(map(steered, pair)):
            p_value = 1.0
        a, b = (past.market.assets[column] for column in columns[pair])
        return Mistimed(a, b, float(terms.sum()), p_value)

    return [tested(pair) for pair in _most_regretted(tilts, excess, priced, sales > NOTHING, count)]


def _most_regretted(
    tilts: Floats, excess: Floats, priced: Floats, sold: Mask, count: int
) -> list[list[int]]:
    n, own = tilts.shape[1], tilts * excess
    best = np.empty((0, 3))  # minus twice the regret, a, b
    for rows in luck.blocks(np.arange(n - 1), n):
        losses = own[:, rows].T @ priced + priced[:, rows].T @ own
        losses -= tilts[:, rows].T @ excess + excess[:, rows].T @ tilts
        a, b = np.nonzero((rows[:, None] < np.arange(n)) & (sold[rows, None] | sold))
        found = np.vstack([best, np.column_stack([losses[a, b], rows[a], b])])
        best = found[np.argsort(found[:, 0], kind="stable")[:count]]
    pairs: list[list[int]] = best[:, 1:].astype(np.int64).tolist()
    return pairs
