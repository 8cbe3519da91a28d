"""The natural limits of a quantity: 0 for a count or an amount, and 1 too for a probability.

A limit holds until an outcome has passed it. `extremes` begin as two zeros, and hold the least
and the greatest of 0 and the outcomes known.
"""

import math

from sansregret.arrays import Floats
from sansregret.compiled import jitable

UNLIMITED = (-math.inf, math.inf)
"""The extremes under which nothing is confined."""


@jitable
def include(extremes: Floats, outcome: float) -> None:
    extremes[0] = min(extremes[0], outcome)
    extremes[1] = max(extremes[1], outcome)


@jitable
def confine(extremes: Floats, value: float, blend: float) -> float:
    """Hold a value that was moved away from `blend` within the limits."""
    if extremes[0] < 0:
        return value
    if extremes[1] <= 1 and blend <= 1:
        value = min(value, 1.0)
    return max(value, min(blend, 0.0))
