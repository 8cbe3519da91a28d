"""Matrix products, in ordinary arithmetic or on logarithms."""

import math
from typing import NamedTuple, TypeAlias

from sansregret.arrays import Floats
from sansregret.compiled import jitable
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    largest,
    load,
    pick,
    store,
    total,
)
from sansregret.numerics.elementary import exp, log_sum

# A block of the right-hand matrix this size stays in the second-level cache.
_DEPTH, _WIDTH = 128, 384


class Linear(NamedTuple):
    """Numbers as they are."""

    zero: float = 0.0
    one: float = 1.0
    # A product of a rate, a ceiling and 1 / negligible must not overflow.
    negligible: float = 1e-250
    ceiling: float = 1e15

    def plus(self, a: Lanes, b: Lanes) -> Lanes:
        return a + b

    def times(self, a: Lanes, b: Lanes) -> Lanes:
        return a * b

    def inverse(self, a: float) -> float:
        return 1 / a

    def add_lanes(self, a: Lanes) -> float:
        return float(total(a))

    def value(self, a: Lanes) -> Lanes:
        return a


class Logarithmic(NamedTuple):
    """Numbers of at least 0, by their logarithms: slow, but nothing underflows."""

    zero: float = -math.inf
    one: float = 0.0
    negligible: float = -math.inf
    ceiling: float = math.inf

    def plus(self, a: Lanes, b: Lanes) -> Lanes:
        return log_sum(a, b)

    def times(self, a: Lanes, b: Lanes) -> Lanes:
        return a + b

    def inverse(self, a: float) -> float:
        return -a

    def add_lanes(self, a: Lanes) -> float:
        high: float = largest(a)
        return high + math.log(total(exp(a - high))) if high > -math.inf else high

    def value(self, a: Lanes) -> Lanes:
        return exp(a)


Arithmetic: TypeAlias = Linear | Logarithmic


@jitable
def add_product(op: Arithmetic, result: Floats, left: Floats, right: Floats) -> None:
    """result += left @ right. Both sides of `result` are whole lanes; `left` may be transposed."""
    (height, width), depth = result.shape, left.shape[1]
    for k0 in range(0, depth, _DEPTH):
        for j0 in range(0, width, _WIDTH):
            for i in range(0, height, LANES):
                for j in range(j0, min(j0 + _WIDTH, width), LANES):
                    # Eight rows of sums stay in registers.
                    c0, c1 = load(result, (i, j)), load(result, (i + 1, j))
                    c2, c3 = load(result, (i + 2, j)), load(result, (i + 3, j))
                    c4, c5 = load(result, (i + 4, j)), load(result, (i + 5, j))
                    c6, c7 = load(result, (i + 6, j)), load(result, (i + 7, j))
                    for k in range(k0, min(k0 + _DEPTH, depth)):
                        b = load(right, (k, j))
                        c0 = op.plus(c0, op.times(pick(left, (i, k)), b))
                        c1 = op.plus(c1, op.times(pick(left, (i + 1, k)), b))
                        c2 = op.plus(c2, op.times(pick(left, (i + 2, k)), b))
                        c3 = op.plus(c3, op.times(pick(left, (i + 3, k)), b))
                        c4 = op.plus(c4, op.times(pick(left, (i + 4, k)), b))
                        c5 = op.plus(c5, op.times(pick(left, (i + 5, k)), b))
                        c6 = op.plus(c6, op.times(pick(left, (i + 6, k)), b))
                        c7 = op.plus(c7, op.times(pick(left, (i + 7, k)), b))
                    for row, sums in enumerate((c0, c1, c2, c3, c4, c5, c6, c7)):
                        store(result, (i + row, j), sums)
