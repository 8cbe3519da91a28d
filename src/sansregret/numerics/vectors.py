"""Small loops that many kernels share. Unless one says otherwise, its vectors are padded."""

import math

from sansregret.arrays import Floats
from sansregret.compiled import jitable, lanes
from sansregret.compiled.lanes import (
    LANES,
    if_above,
    largest,
    load,
    load_before,
    maximum,
    minimum,
    positions,
    smallest,
    splat,
    store,
    total,
)

TIE = 1e-12
"""Differences this small count as 0. Otherwise rounding would decide ties."""


def zeros(*shape: int) -> Floats:
    """A vector or a table that the operations here can work on: its rows are padded with zeros."""
    return lanes.zeros(*shape)


def filled(n: int, value: float | Floats) -> Floats:
    """A padded vector of n such values."""
    return lanes.filled(n, value)


def uniform(n: int) -> Floats:
    """Equal weights, padded."""
    return lanes.filled(n, 1 / n)


@jitable
def whole_lanes(n: int) -> int:
    """The length of a vector of n entries with its padding."""
    return (n + LANES - 1) // LANES * LANES


@jitable
def fill(vector: Floats, value: float) -> None:
    for j in range(0, len(vector), LANES):
        store(vector, j, value)


@jitable
def copy(source: Floats, target: Floats, n: int) -> None:
    """The first n entries. Neither vector needs padding."""
    whole = n - n % LANES
    for j in range(0, whole, LANES):
        store(target, j, load(source, j))
    for j in range(whole, n):
        target[j] = source[j]


@jitable
def pad(source: Floats, target: Floats, n: int) -> None:
    """Copy n entries into a padded vector. It is ready sooner than after `copy`."""
    for j in range(0, n, LANES):
        store(target, j, load_before(source, j, n))


@jitable
def scale(source: Floats, factor: float, target: Floats, n: int) -> None:
    for j in range(0, n, LANES):
        store(target, j, load(source, j) * factor)


@jitable
def add_up(vector: Floats, n: int) -> float:
    sums = splat(0.0)
    for j in range(0, n, LANES):
        sums += load(vector, j)
    return float(total(sums))


@jitable
def dot(left: Floats, right: Floats, n: int) -> float:
    sums = splat(0.0)
    for j in range(0, n, LANES):
        sums += load(left, j) * load(right, j)
    return float(total(sums))


@jitable
def normalise(vector: Floats, n: int) -> None:
    """Rescale to a sum of 1."""
    scale(vector, 1 / add_up(vector, n), vector, n)


@jitable
def add_multiple(source: Floats, factor: float, target: Floats, n: int) -> None:
    """target += factor × source."""
    for j in range(0, n, LANES):
        store(target, j, load(target, j) + factor * load(source, j))


@jitable
def unpadded_dot(left: Floats, right: Floats, n: int) -> float:
    whole = n - n % LANES
    result = dot(left, right, whole) if whole else 0.0
    for j in range(whole, n):
        result += left[j] * right[j]
    return result


@jitable
def extremes(vector: Floats, n: int) -> tuple[float, float]:
    """The least and the greatest of the first n entries."""
    low, high = splat(math.inf), splat(-math.inf)
    for j in range(0, n, LANES):
        values = load(vector, j)
        low = minimum(low, if_above(n, positions(j), values, low))
        high = maximum(high, if_above(n, positions(j), values, high))
    return smallest(low), largest(high)


@jitable
def sums_of_others(weights: Floats, values: Floats, others: Floats, n: int) -> None:
    """others[i] = Σ weights[k] values[k] over k ≠ i, without cancellation. Terms are ≥ 0."""
    whole = dot(weights, values, n)
    # Only a term above half the sum can cancel, and there is at most one.
    minor = splat(0.0)
    for j in range(0, n, LANES):
        terms = load(weights, j) * load(values, j)
        minor += if_above(terms, 0.6 * whole, 0.0, terms)
    rest = total(minor)
    for j in range(0, n, LANES):
        terms = load(weights, j) * load(values, j)
        store(others, j, if_above(terms, 0.6 * whole, rest, whole - terms))
