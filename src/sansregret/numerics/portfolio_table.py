"""Thousands of constant portfolios, as a table [group, asset, lane] of eight side by side."""

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import jitable, lanes
from sansregret.compiled.lanes import LANES, Lanes, load, pick, prefetch, splat, store, total
from sansregret.numerics.vectors import add_up, fill

_FITS_IN_CACHE = 4_000  # entries, in the first-level cache


def grouped(portfolios: Floats) -> Floats:
    """From a row for each portfolio. The last group is filled up with zeros."""
    (count, n), whole = portfolios.shape, len(portfolios) // LANES
    table = np.zeros((lanes.padded(count) // LANES, n, LANES), portfolios.dtype)
    table[:whole] = portfolios[: whole * LANES].reshape(whole, LANES, n).transpose(0, 2, 1)
    table[whole:, :, : count % LANES] = portfolios[whole * LANES :].T
    return table


def with_room_for(table: Floats, assets: int) -> Floats:
    """A copy that starts on a cache line, with zeros for further assets."""
    words = len(table) * assets * LANES * table.itemsize // 8
    larger = lanes.zeros(words)[:words].view(table.dtype).reshape(-1, assets, LANES)
    larger[:, : table.shape[1]] = table
    return larger


@jitable
def grow_and_average(
    table: Floats, asset_gains: Floats, wealths: Floats, sums: Floats, n: int
) -> None:
    """Multiply each wealth by its portfolio's gain, and set sums[asset, lane] of what all hold.

    Memory limits this, so both come from one visit, four groups at a time. In a table too large
    for that cache, the next four are fetched meanwhile.
    """
    fill(sums, 0.0)
    last, beyond_cache = len(table) - 1, table.size > _FITS_IN_CACHE
    for first in range(0, len(table), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        a = b = c = d = splat(0.0)
        for i in range(n):
            gain = pick(asset_gains, i)
            a += gain * load(table, (first, i, 0))
            b += gain * load(table, (second, i, 0))
            c += gain * load(table, (third, i, 0))
            d += gain * load(table, (fourth, i, 0))
        a, b = _grown(wealths, first, a), _grown(wealths, first + 1, b)
        c, d = _grown(wealths, first + 2, c), _grown(wealths, first + 3, d)
        for i in range(n):
            if beyond_cache:
                for ahead in range(4, 8):
                    prefetch(table, (first + ahead, i, 0))
            part = load(sums, i * LANES) + a * load(table, (first, i, 0))
            part += b * load(table, (second, i, 0))
            part += c * load(table, (third, i, 0))
            store(sums, i * LANES, part + d * load(table, (fourth, i, 0)))


@jitable
def _grown(wealths: Floats, group: int, gain: Lanes) -> Lanes:
    """A group's new wealths. Past the last group they are 0."""
    if group * LANES >= len(wealths):
        return splat(0.0)
    grown = load(wealths, group * LANES) * gain
    store(wealths, group * LANES, grown)
    return grown


@jitable
def mean_portfolio(sums: Floats, weights: Floats, n: int) -> None:
    """Set the weights from the sums of `grow_and_average`."""
    whole = add_up(sums, n * LANES)
    for i in range(n):
        weights[i] = total(load(sums, i * LANES)) / whole
