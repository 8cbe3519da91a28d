"""Wealth and regret through time, before fees."""

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.market import Market

NOTHING = 1e-9  # a regret or a weight this small is rounding


def growths(weights: Floats, market: Market) -> Floats:
    """Each period's P · x. It is 1 until the first purchase."""
    held = weights[: market.n_periods]
    result: Floats = np.einsum("ti,ti->t", held, market.relatives)
    nothing = np.flatnonzero(result == 0)
    result[nothing[~held[nothing].any(axis=1)]] = 1.0
    return result


def lead(others: Floats, own: Floats) -> Floats:
    """The log wealth by which one series of growths leads another, at each close.

    After `own` is ruined, the lead is +∞ if the other survived that period, or else stays.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        steps = np.log(others) - np.log(own)
        if not own.all():
            ruin = int(own.argmin())
            steps[ruin] = np.inf if others[: ruin + 1].all() else 0.0
            steps[ruin + 1 :] = 0.0
    return np.append(0.0, steps.cumsum())


def swapped(weights: Floats, market: Market, source: int, target: int) -> Floats:
    """The weights with all of one asset moved to another, wherever both are tradable."""
    result = weights.copy()
    moved = weights[:, source] * (market.tradable[:, source] & market.tradable[:, target])
    result[:, source] -= moved
    result[:, target] += moved
    return result


def steepest_half(path: Floats) -> tuple[int, int]:
    """The shortest stretch of closes over which a path gained half of its final value."""
    finite = np.clip(path, -1e300, 1e300)
    series, shortest, longest = pd.Series(finite), 1, len(path) - 1

    def rises(length: int) -> Floats:
        return np.asarray(finite - series.rolling(length + 1, min_periods=1).min().to_numpy())

    while shortest < longest:
        length = (shortest + longest) // 2
        if rises(length).max() >= finite[-1] / 2:
            longest = length
        else:
            shortest = length + 1
    end = int(rises(shortest).argmax())
    return max(end - shortest, 0), end
