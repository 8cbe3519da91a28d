"""Is a regret more than luck? Each test is Student's, of whether a regret's terms average 0.

An asset that gains a little and rarely crashes looks like a sure thing until it does, and one that
loses a little and rarely leaps looks like a sure loss. Student's test is fooled by both. So the
evidence must survive a *setback*: one more period, in which an extreme move goes against it.

A bet that always leans one way gains from any trend, with no timing at all: someone who moves
slowly into cash seems to mistime a rising market. So the evidence must also survive the removal
of what the trend alone explains.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from sansregret.analysis.decisions import Decisions
from sansregret.arrays import Floats, Integers
from sansregret.market import Market

LEVEL = 0.05
# An audit tests habits, pairs and the selling of gains together. The habits get LEVEL, and the
# other two a tenth of it each, so that all of them raise a false alarm in at most 6% of audits.
SIDE_TESTS = 10
FEWEST_PERIODS = 6  # a shorter history is too short to tell
SMALLEST_SETBACK = 0.1  # any asset can move this much, even if none has yet
PAIRS_AT_ONCE = 500_000  # bounds the memory on thousands of assets


def t_statistics(sums: Floats, squares: Floats, counts: Floats) -> Floats:
    """From the sums of some terms, and of their squares. It is 0 where there is nothing to test."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = sums * np.sqrt((counts - 1) / np.maximum(counts * squares - sums**2, 0.0))
    return np.where((np.abs(sums) > 1e-12) & (counts > 1), statistics, 0.0)


def corrected(statistics: Floats, counts: Floats, tests: float) -> Floats:
    """One-sided p-values, times the number of tests (Bonferroni)."""
    from scipy.special import stdtr

    p_values = np.minimum(stdtr(np.maximum(counts - 1, 1), -statistics) * tests, 1.0)
    return np.where(statistics == 0, 1.0, p_values)


def extreme_moves(past: Decisions, columns: Integers) -> Floats:
    """A row of falls and a row of rises: for each of these assets, the most seen in any of them.

    Cash does neither. A rise counts up to 100%, as a fall does, so one freak cannot mute all tests.
    """
    moves = past.market.relatives[: past.periods, columns] - 1
    sizes = np.clip([-moves.min(initial=0.0), moves.max(initial=0.0)], SMALLEST_SETBACK, 1.0)
    return np.outer(sizes, columns != past.cash_column)


def setback(bets: Floats, falls: Floats, rises: Floats) -> float:
    """What an extreme move in one asset costs these differences of weights, in a mean period."""
    losses = np.maximum(bets * falls, -bets * rises).max(axis=1)
    return float(losses.sum() / max(np.count_nonzero(losses > 1e-12), 1))


def mean_test(
    terms: Floats, tails: int, loss: Callable[[], float], trend: Callable[[], Floats]
) -> tuple[float, float]:
    """The p-value of a positive sum and the sum's margin of error, allowing for `tails` tests.

    Both are plain Student's, unless the sum is a finding that does not survive. If it is none
    without the part of each term that `trend` gives, the rest is tested, and the margin covers
    that part too. If a setback would erase it altogether, the setback, whose size `loss` gives,
    counts as one of the terms.
    """
    from scipy.special import stdtrit

    def test(sample: Floats, tests: int) -> float:
        count = np.array(float(len(sample)))
        return float(corrected(t_statistics(sample.sum(), sample @ sample, count), count, tests))

    from_trend = 0.0
    if test(terms, tails) < LEVEL:
        if test(rest := terms - trend(), tails) >= LEVEL:
            from_trend, terms = abs(terms.sum() - rest.sum()), rest
        elif test(longer := np.append(terms, -loss()), 1) >= LEVEL:
            terms = longer
    margin = -stdtrit(len(terms) - 1, LEVEL / tails) * terms.std(ddof=1) * np.sqrt(len(terms))
    return test(terms, tails), float(margin + from_trend)


def steady(returns: Floats, days: Floats) -> Floats:
    """The same total return, spread evenly over periods of so many days."""
    lengths = days if days.any() else np.ones(len(days))
    return np.asarray(returns.sum() * lengths / lengths.sum())


def blocks(rows: Integers, columns: int) -> Iterator[Integers]:
    """The rows of a table of pairs, a few at a time."""
    size = max(PAIRS_AT_ONCE // columns, 1)
    return (rows[start : start + size] for start in range(0, len(rows), size))


class SwapTest:
    """One-sided tests of each pair's terms P_i (g_j − g_i), allowing for all N (N − 1) pairs.

    These terms are all of one bet, and so the most skewed. So setbacks always count, at the
    source's usual weight: the target falls or the source rises, whichever costs more. The more
    assets there are, the longer one of them goes without a crash, so there are two setbacks, and
    three from 32 assets, four from 317, and so on.
    """

    def __init__(self, past: Decisions) -> None:
        periods, market = past.periods, past.market
        priced = past.priced[:periods]
        self._complete, self._priced = bool(priced.all()), priced.astype(float)
        self._held = past.weights[:periods]
        self._excess = (np.minimum(past.gains[:periods], 1e70) - 1) * priced
        self._squared_excess = self._excess**2
        self._tests = market.n_assets * (market.n_assets - 1)
        self._setbacks = 1 + max(round(math.log10(market.n_assets)), 1)
        self._falls, self._rises = extreme_moves(past, np.arange(market.n_assets))

    def p_value(self, source: int, target: int) -> float:
        statistics, counts = self._statistics(np.array([source]))
        return float(corrected(statistics[0, target], counts[0, target], self._tests))

    def smallest_p_value(self) -> float:
        # Among pairs with as many periods, only the largest statistic matters.
        largest = np.zeros(len(self._held) + self._setbacks + 1)
        for sources in blocks(np.flatnonzero(self._held.any(axis=0)), len(self._falls)):
            statistics, counts = self._statistics(sources)
            np.maximum.at(largest, counts.astype(np.int64).ravel(), statistics.ravel())
        tested = np.flatnonzero(largest)
        return float(corrected(largest[tested], tested.astype(float), self._tests).min(initial=1.0))

    def _statistics(self, sources: Integers) -> tuple[Floats, Floats]:
        """A row for each source. Sums over periods are matrix products."""

        def while_priced(terms: Floats) -> Floats:
            return np.asarray(
                terms.sum(axis=0)[:, None] if self._complete else terms.T @ self._priced
            )

        priced = self._priced[:, sources]
        held = self._held[:, sources] * priced
        own = held * self._excess[:, sources]
        sums = held.T @ self._excess - while_priced(own)
        squares = (held**2).T @ self._squared_excess - 2 * (held * own).T @ self._excess
        squares += while_priced(own**2)
        counts = np.broadcast_to(while_priced(priced), sums.shape)
        # The plain mean would make light of an asset that was held only now and then.
        weights = while_priced(held**2) / np.maximum(while_priced(held), 1e-300)
        loss = weights * np.maximum(self._rises[sources, None], self._falls)
        more = self._setbacks
        counts = counts + more
        return t_statistics(sums - more * loss, squares + more * loss**2, counts), counts


def p_value(weights: Floats, market: Market) -> float:
    """The smallest of the swaps' p-values. The hypothesis is that the weights were log-optimal."""
    past = Decisions(market, weights)
    return SwapTest(past).smallest_p_value() if past.periods > 1 else 1.0
