"""The one test of whether a move in a price is a split that nobody listed."""

from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers, Mask

_TOLERANCE = 0.06
# Real falls by a third are common, so a split of three for two must fit more closely.
_THREE_FOR_TWO_TOLERANCE = 0.025
_TIMES_THE_USUAL_MOVE = 10
_FEWEST_MOVES = 19
# Among this many assets, the median move is the market's even if some of them split.
_CROWD = 5


class SuspectedSplit(NamedTuple):
    period: int
    column: int
    ratio: float
    """New shares for each old one."""
    sure: bool
    """Whether it is reason enough to stop and ask. If not, it is worth a note."""


def find_splits(
    relatives: Floats, tradable: Mask | None = None, *, last_only: bool = False
) -> list[SuspectedSplit]:
    """The falls by a third, or by about half or more, and the reverse of those.

    One is `sure` if it is within 6% of a whole ratio or 2.5% of three for two, as it stands or net
    of the market's move, and over ten times the asset's usual move, which takes 20 closes to know.

    Args:
        relatives: n by N.
        tradable: n + 1 by N. By default every asset has every price.
        last_only: Whether to judge only the last period.

    Examples:
        >>> find_splits(np.array([[1.01], [0.99]] * 10 + [[0.252]]))
        [SuspectedSplit(period=20, column=0, ratio=4.0, sure=True)]
    """
    first = len(relatives) - 1 if last_only else 0
    if relatives[first:].min(initial=1) >= 0.7 and relatives[first:].max(initial=1) <= 1.6:
        return []
    large = (relatives[first:] < 0.7) | (relatives[first:] > 1.6)
    periods, columns = np.nonzero(large & (relatives[first:] > 0))
    periods += first
    if tradable is None:
        tradable = np.ones((len(relatives) + 1, relatives.shape[1]), bool)
    moves = relatives[periods, columns]
    net = moves / _market_moves(relatives, tradable, periods)
    ratios = _split_ratios(net)
    ratios = np.where(np.isnan(ratios), _split_ratios(moves), ratios)
    usual = _usual_moves(relatives, tradable, columns, moves)
    unusual = np.abs(np.log(net)) > np.maximum(_TIMES_THE_USUAL_MOVE * usual, np.log(1.4))
    sure = unusual & ~np.isnan(ratios)
    near_small_split = np.abs(moves[:, None] / [2 / 3, 2, 3] - 1).min(axis=1) < 0.04
    kept = sure | near_small_split | (moves < 0.56) | (moves > 3.5)
    found = periods, columns, np.where(np.isnan(ratios), 1 / moves, ratios), sure
    return list(map(SuspectedSplit, *(each[kept].tolist() for each in found)))


def whole_ratio(relative: float) -> float | None:
    """The new shares for each old one, if a move is within 6% of a split by a whole number.

    >>> whole_ratio(0.26), whole_ratio(9.8), whole_ratio(0.6)
    (4.0, 0.1, None)
    """
    ratio = float(_whole_ratios(np.array([relative]))[0]) if 0 < relative < np.inf else np.nan
    return None if np.isnan(ratio) else ratio


def _split_ratios(moves: Floats) -> Floats:
    return np.where(np.abs(1.5 * moves - 1) < _THREE_FOR_TWO_TOLERANCE, 1.5, _whole_ratios(moves))


@np.errstate(over="ignore", invalid="ignore")
def _whole_ratios(moves: Floats) -> Floats:
    sizes = np.maximum(moves, 1 / moves)
    # Large splits are by round numbers, and 19 would fit a split by 20 as well as 20 does.
    fives = 5 * np.round(sizes / 5).clip(1)
    whole = np.where(np.abs(sizes / fives - 1) < _TOLERANCE, fives, np.round(sizes))
    ratios = np.where(moves < 1, whole, 1 / whole)
    return np.where((whole > 1) & (np.abs(moves * ratios - 1) < _TOLERANCE), ratios, np.nan)


def _market_moves(relatives: Floats, tradable: Mask, periods: Integers) -> Floats:
    """The median move in each of these periods, or 1 where no other asset shows it."""
    rows, each = np.unique(periods, return_inverse=True)
    moves = relatives[rows]
    counted = tradable[rows] & tradable[rows + 1] & (moves > 0)
    counted &= (counted.sum(axis=1, keepdims=True) >= _CROWD) | ((moves >= 0.7) & (moves <= 1.6))
    blank = np.where(counted.any(axis=1, keepdims=True), np.nan, 1.0)
    medians: Floats = np.nanmedian(np.where(counted, moves, blank), axis=1)
    return medians[each]


def _usual_moves(relatives: Floats, tradable: Mask, columns: Integers, moves: Floats) -> Floats:
    """The mean size of each asset's other moves, as a logarithm. Infinite if they are too few."""
    assets, each = np.unique(columns, return_inverse=True)
    history = relatives[:, assets]
    traded = tradable[1:, assets] & (history > 0)
    totals = np.abs(np.log(history, out=np.zeros_like(history), where=traded)).sum(axis=0)
    counts = traded.sum(axis=0)[each]
    others = (totals[each] - np.abs(np.log(moves))) / np.maximum(counts - 1, 1)
    return np.where(counts >= _FEWEST_MOVES, others, np.inf)
