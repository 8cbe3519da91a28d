"""The Euclidean projection on the simplex."""

from sansregret.arrays import Floats
from sansregret.compiled import jitable
from sansregret.compiled.lanes import LANES, if_above, load, maximum, positions, splat, store, total
from sansregret.numerics.vectors import extremes


@jitable
def project(vector: Floats, n: int) -> None:
    """Replace a padded vector by the nearest weights. Michelot's method needs no sort."""
    _, top = extremes(vector, n)
    # With the largest entry at 0, huge steps lose no digits, and the cut is between −1 and 0.
    for j in range(0, n, LANES):
        store(vector, j, if_above(n, positions(j), load(vector, j) - top, -2.0))
    cut, kept = -1.0, n + 1.0
    while True:
        sums = counts = splat(0.0)
        for j in range(0, n, LANES):
            values = load(vector, j)
            sums += if_above(values, cut, values, 0.0)
            counts += if_above(values, cut, 1.0, 0.0)
        if not total(counts) < kept:
            break
        kept = total(counts)
        cut = (total(sums) - 1) / kept
    for j in range(0, n, LANES):
        store(vector, j, maximum(load(vector, j) - cut, 0.0))
