"""An account that counts shares and money, one close at a time."""

import numpy as np
from scipy.optimize import brentq


def wealth_by_shares(prices, targets, fees, max_gap):
    """`targets(t, values, listed, new)` gives the weights wanted at close t.

    Returns wealth and the weights held.
    """
    n = prices.shape[1]
    shares, last, cash, missed = np.zeros(n), np.zeros(n), 1.0, np.full(n, np.inf)
    wealth, held, sold, new = [], [], np.ones(n, bool), np.zeros(n, bool)
    for t, quotes in enumerate(prices):
        tradable = quotes > 0
        # Only an account that could sell nothing still has a delisted asset when it is relisted.
        relisted = tradable & (missed > max_gap)
        shares[relisted] *= last[relisted] / quotes[relisted]
        last = np.where(tradable | ((quotes == 0) & (missed <= max_gap)), quotes, last)
        missed = np.where(tradable, 0, np.where(quotes == 0, np.inf, missed + 1))
        values = shares * last
        wealth.append(cash + values.sum())
        loose = tradable | (missed > max_gap)
        new = (new | (relisted & sold)) & (values == 0) & (missed <= max_gap)
        goal = targets(t, values, missed <= max_gap, new & tradable) * tradable
        sold = (missed > max_gap) & (sold | tradable.any())
        if not goal.any() and cash == 0:
            goal = values * tradable if (values * tradable).any() else tradable * 1.0
        if goal.any() and wealth[-1] > 0:
            goal = goal / goal.sum()
            free = cash + values[loose].sum()

            def surplus(spent, goal=goal, free=free, values=values * loose):
                return free - spent - fees @ abs(spent * goal - values)

            spent = free if surplus(free) >= 0 else brentq(surplus, 0, free, xtol=1e-18, rtol=1e-15)
            shares[loose], cash = 0.0, 0.0
            shares[tradable] = spent * goal[tradable] / quotes[tradable]
        held.append(shares * last / max((shares * last).sum(), 1e-300))
    return np.array(wealth), np.array(held)
