"""Order statistics, without a sort."""

import math

from sansregret.arrays import Floats
from sansregret.compiled import jitable
from sansregret.compiled.lanes import (
    LANES,
    if_above,
    largest,
    load,
    load_before,
    maximum,
    minimum,
    pick,
    positions,
    smallest,
    splat,
    total,
)

_FEW = 32
"""Up to so many values, it is quickest to compare every pair."""


@jitable
def smallest_but(values: Floats, rank: int) -> float:
    """The value that sorting would put at index `rank`. The values are finite, and unpadded.

    It narrows a range by counting, which unlike quickselect has no branch to mispredict.
    """
    if len(values) <= _FEW:
        return _by_ranks(values, rank)
    low, high = _split(values, -math.inf)[2], _split(values, math.inf)[1]
    under, through = 0, len(values)  # how many are below `low`, and how many are at most `high`
    turn = 0
    while low < high:
        # Interpolation is quick on smooth data, and halving on any.
        share = (rank + 0.5 - under) / (through - under) if turn % 2 else 0.5
        cut = low * (1 - share) + high * share
        count, at_most, above = _split(values, cut if low <= cut < high else low)
        if count == rank or count == rank + 1:
            return above if count == rank else at_most
        if count > rank:
            through, high = count, at_most
        else:
            under, low = count, above
        turn += 1
    return low


@jitable
def _by_ranks(values: Floats, rank: int) -> float:
    """The greatest value that has at most `rank` others below it."""
    found = splat(-math.inf)
    for j in range(0, len(values), LANES):
        some = if_above(len(values), positions(j), load_before(values, j, len(values)), -math.inf)
        below = splat(0.0)
        for k in range(len(values)):
            below += if_above(some, pick(values, k), 1.0, 0.0)
        found = maximum(found, if_above(below, rank, -math.inf, some))
    return float(largest(found))


@jitable
def _split(values: Floats, cut: float) -> tuple[int, float, float]:
    """How many values are at most the cut, the greatest of those, and the least of the others."""
    whole = len(values) - len(values) % LANES
    counts, lower, upper = splat(0.0), splat(-math.inf), splat(math.inf)
    for j in range(0, whole, LANES):
        some = load(values, j)
        counts += if_above(some, cut, 0.0, 1.0)
        lower = maximum(lower, if_above(some, cut, -math.inf, some))
        upper = minimum(upper, if_above(some, cut, some, math.inf))
    count, at_most, above = int(total(counts)), largest(lower), smallest(upper)
    for value in values[whole:]:
        count += value <= cut
        at_most = max(at_most, value if value <= cut else -math.inf)
        above = min(above, math.inf if value <= cut else value)
    return count, at_most, above
