"""Matrix products, in ordinary arithmetic or on logarithms."""

import math
from typing import NamedTuple, TypeAlias

from sansregret.arrays import Floats
from sansregret.compiled import jitable
from sansregret.compiled.entries import WIDE_REGISTERS
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    Place,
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
        steps = k0, min(k0 + _DEPTH, depth)
        for j0 in range(0, width, _WIDTH):
            stop = min(j0 + _WIDTH, width)
            wide = stop - (stop - j0) % (3 * LANES) if WIDE_REGISTERS else j0
            for i in range(0, height, 4):
                for j in range(j0, wide, 3 * LANES):
                    _add_wide_tile(op, result, left, right, (i, j), steps)
                for j in range(wide, stop, LANES):
                    _add_tile(op, result, left, right, (i, j), steps)


# A tile's sums stay in registers. Four rows of lanes make a column.
_Column: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]


@jitable
def _add_tile(
    op: Arithmetic, result: Floats, left: Floats, right: Floats, place: Place, steps: Place
) -> None:
    i, j = place
    sums = _load_column(result, i, j)
    for k in range(steps[0], steps[1]):
        sums = _add_terms(op, sums, _factors(left, i, k), load(right, (k, j)))
    _store_column(result, i, j, sums)


@jitable
def _add_wide_tile(
    op: Arithmetic, result: Floats, left: Floats, right: Floats, place: Place, steps: Place
) -> None:
    i, j = place
    a, b = _load_column(result, i, j), _load_column(result, i, j + LANES)
    c = _load_column(result, i, j + 2 * LANES)
    for k in range(steps[0], steps[1]):
        factors = _factors(left, i, k)
        a = _add_terms(op, a, factors, load(right, (k, j)))
        b = _add_terms(op, b, factors, load(right, (k, j + LANES)))
        c = _add_terms(op, c, factors, load(right, (k, j + 2 * LANES)))
    _store_column(result, i, j, a)
    _store_column(result, i, j + LANES, b)
    _store_column(result, i, j + 2 * LANES, c)


@jitable
def _add_terms(op: Arithmetic, sums: _Column, factors: _Column, lanes: Lanes) -> _Column:
    return (
        op.plus(sums[0], op.times(factors[0], lanes)),
        op.plus(sums[1], op.times(factors[1], lanes)),
        op.plus(sums[2], op.times(factors[2], lanes)),
        op.plus(sums[3], op.times(factors[3], lanes)),
    )


@jitable
def _factors(a: Floats, i: int, k: int) -> _Column:
    return pick(a, (i, k)), pick(a, (i + 1, k)), pick(a, (i + 2, k)), pick(a, (i + 3, k))


@jitable
def _load_column(a: Floats, i: int, j: int) -> _Column:
    return load(a, (i, j)), load(a, (i + 1, j)), load(a, (i + 2, j)), load(a, (i + 3, j))


@jitable
def _store_column(a: Floats, i: int, j: int, column: _Column) -> None:
    for row in range(4):
        store(a, (i + row, j), column[row])
