"""Names for the kinds of array that pass between modules, and two small tools for them."""

from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

_WIDE = 200


def run_down(operation: np.ufunc, table: NDArray[Any]) -> NDArray[Any]:
    """`operation.accumulate` down each column, in place.

    NumPy takes one column at a time, which in a wide table misses the cache at every step.
    """
    if table.shape[1] < _WIDE:
        return operation.accumulate(table, axis=0, out=table)
    for above, row in pairwise(table):
        operation(above, row, out=row)
    return table


def stretches(mask: Mask) -> list[list[int]]:
    """The first and the last index of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list((edges.reshape(-1, 2) - [0, 1]).tolist())
