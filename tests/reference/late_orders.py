"""An account on a complete market that trades late, on a calendar or outside a band."""

import numpy as np
from scipy.optimize import brentq


def wealth_with_orders(relatives, targets, fee, lag=0, scheduled=None, band=np.inf):
    """`targets` has a row for each close, of NaN where the rule wants no trade.

    Returns the wealth before each close's trade, and the weights after it.
    """
    values, wish, orders = targets[0] / (1 + fee), None, {}
    wealth, weights = [1.0], [targets[0]]
    for t, moves in enumerate(relatives, 1):
        values = values * moves
        held = expected = values / values.sum()
        wealth.append(values.sum())
        if waiting := [placed for placed in orders if placed + lag >= t]:
            expected = orders[waiting[-1]] * relatives[waiting[-1] : t].prod(axis=0)
            expected = expected / expected.sum()
        wish = wish if np.isnan(targets[t]).any() else targets[t]
        if wish is not None and (scheduled[t] or abs(wish - expected).max() > band):
            orders[t], wish = wish, None
        # Until an order can have arrived, the opening weights stand in for it.
        goal = targets[0] if t <= lag and t in orders else orders.get(t - lag)
        if goal is not None:
            kept = brentq(
                lambda m, b=goal, h=held: 1 - m - fee * abs(m * b - h).sum(), 0, 1, xtol=1e-16
            )
            values = values.sum() * kept * goal
        weights.append(values / values.sum())
    return np.array(wealth), np.array(weights)
