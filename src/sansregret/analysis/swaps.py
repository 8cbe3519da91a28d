"""Which swaps would have gained most in money, when deposits make that differ from the regret."""

import numpy as np

from sansregret.analysis.decisions import Decisions
from sansregret.analysis.paths import NOTHING
from sansregret.arrays import Floats, Integers

SHORTLIST = 300  # pairs whose money is worked out in full, by each of two rankings


def best_swaps(past: Decisions, regrets: Floats, count: int) -> list[tuple[int, int]]:
    """The source and the target of those that gain most before fees, with each target once.

    Regret counts a year with 100 in the account as much as a year with 100,000. So with deposits,
    the pairs that lead by regret or by a linear estimate are ranked again by their money.
    """
    gains = regrets.copy()
    if past.values is not None:
        shortlist = np.union1d(_largest(regrets), _largest(_linear_gains(past, past.values)))
        sources, targets = np.unravel_index(shortlist, regrets.shape)
        gains[:] = 0.0
        gains[sources, targets] = _money_gains(past, past.values, sources, targets)
    if past.unknown is not None:
        gains[:, past.unknown[:-1].any(axis=0)] = 0.0  # nobody knows what holding these would gain
    gains[~past.swappable] = gains[:, ~past.swappable] = 0.0
    best, sources = gains.max(axis=0), gains.argmax(axis=0)
    order = np.argsort(-best, kind="stable")[:count]
    return [(int(sources[target]), int(target)) for target in order if best[target] > NOTHING]


def _largest(table: Floats) -> Integers:
    """Flat positions: the largest entry of each column, and the largest of all."""
    columns = np.argsort(-table.max(axis=0))[:SHORTLIST]
    of_columns = table.argmax(axis=0)[columns] * table.shape[1] + columns
    if table.size <= SHORTLIST:
        return np.arange(table.size)
    return np.append(of_columns, np.argpartition(-table.ravel(), SHORTLIST)[:SHORTLIST])


def _linear_gains(past: Decisions, values: Floats) -> Floats:
    """For every pair, Σ P_i (g_j − g_i) times what each statement's money grew to by the end."""
    priced = past.priced[:-1]
    stakes = values[:-1] * past.growths[::-1].cumprod()[::-1]
    held = past.weights[:-1] * priced * stakes[:, None]
    return np.asarray(held.T @ (past.gains * priced) - (held * past.gains).T @ priced)


def _money_gains(past: Decisions, values: Floats, sources: Integers, targets: Integers) -> Floats:
    """Each period's extra money grows to the end as the swapped portfolio does."""
    relatives, priced = past.market.relatives, past.priced[:-1]
    extra = past.weights[:-1, sources] * (relatives[:, targets] - relatives[:, sources])
    extra *= priced[:, sources] & priced[:, targets]
    later = (past.growths[:, None] + extra)[:0:-1].cumprod(axis=0)[::-1]
    extra[:-1] *= later
    return np.asarray(values[:-1] @ extra)
