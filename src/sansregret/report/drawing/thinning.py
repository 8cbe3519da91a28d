"""Fewer points of a long curve that look the same, since its peaks and troughs are kept."""

import numpy as np

from sansregret.arrays import Floats, Integers

BUCKETS = 600  # about one for each pixel across


def extremes(values: Floats, buckets: int = BUCKETS) -> Integers:
    """The positions of both ends and of each bucket's lowest and highest value, in order."""
    if len(values) <= 2 * buckets:
        return np.arange(len(values))
    width = -(-len(values) // buckets)
    rows = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = width * np.arange(len(rows))
    ends = np.array([0, len(values) - 1])
    return np.unique(np.concatenate([ends, starts + rows.argmin(1), starts + rows.argmax(1)]))
