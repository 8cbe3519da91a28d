"""Is the best swap more than luck?"""

import numpy as np

from sansregret.analysis.paths import growths
from sansregret.arrays import Floats
from sansregret.market import Market


def p_value(weights: Floats, market: Market) -> float:
    """One-sided t-tests that each pair's P_i (g_j − g_i) has mean 0, with Bonferroni's correction.

    The hypothesis is that the weights were log-optimal before fees.
    """
    from scipy.special import stdtr

    n, growth = market.n_assets, growths(weights, market)
    periods = len(growth) if growth.all() else int(growth.argmin())  # none counts after ruin
    if n == 1 or periods < 2:
        return 1.0
    held, listed = weights[:periods], market.tradable[:periods]
    with np.errstate(over="ignore"):
        excess = np.minimum(market.relatives[:periods] / growth[:periods, None], 1e100) - 1
    counts = np.full((n, n), float(periods))
    if not market.complete:
        held, excess, counts = held * listed, excess * listed, listed.T @ listed.astype(float)

    def while_listed(terms: Floats) -> Floats:
        return terms.sum(axis=0)[:, None] if market.complete else terms.T @ listed

    # The sums and sums of squares of all pairs' terms, as matrix products.
    own = held * excess
    sums = held.T @ excess - while_listed(own)
    size = (held * held).T @ (excess * excess) + while_listed(own * own)
    squares = size - 2 * (held * own).T @ excess
    # What is left of two identical assets is rounding.
    testable = (squares > 1e-12 * size) & (sums > 0) & (counts > 1)
    sums, squares, counts = sums[testable], squares[testable], counts[testable]
    with np.errstate(divide="ignore"):
        statistics = sums * np.sqrt((counts - 1) / np.maximum(counts * squares - sums**2, 0.0))
    # Among pairs with as many periods, only the largest statistic matters.
    largest = np.zeros(periods + 1)
    np.maximum.at(largest, counts.astype(int), statistics)
    tested = np.flatnonzero(largest)
    return float(np.min(stdtr(tested - 1, -largest[tested]) * n * (n - 1), initial=1.0))
