"""An account in money, kept in plain NumPy, that trades to the targets that it is told to."""

import numpy as np
import pandas as pd


def follow(prices, target_at, fee=0.0):
    """The wealth at each close, before its trade.

    `target_at(row, shares_of_wealth)` gives weights or None. What they leave of 1 is cash.
    """
    prices = np.asarray(pd.DataFrame(prices).ffill().fillna(1.0))
    shares, cash, wealths = np.zeros(prices.shape[1]), 1.0, []
    for row, price in enumerate(prices):
        values = shares * price
        wealths.append(wealth := cash + values.sum())
        target = target_at(row, values / wealth)
        if target is not None:
            left = wealth
            for _ in range(50):
                left = wealth - fee * np.abs(left * target - values).sum()
            shares, cash = left * target / price, left * (1 - target.sum())
    return np.array(wealths)


def follow_table(prices, weights, fee=0.0, lag=0):
    """Each row is traded `lag` closes after the first on or after its date."""
    rows = prices.index.searchsorted(weights.index)
    targets = weights.reindex(columns=prices.columns).fillna(0.0).to_numpy()
    due = {row + lag if row else 0: target for row, target in zip(rows, targets, strict=True)}
    return follow(prices, lambda row, _: due.get(row), fee)
