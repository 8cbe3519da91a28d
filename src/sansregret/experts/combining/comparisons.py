"""How a blend's losses compare with another forecast's, by size and with each series equal."""

import math
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers

STRETCHES = 10
MOST_RATIO = 100.0
"""A series on which one side is exact counts as this ratio of losses, and not as infinite."""


class Comparison(NamedTuple):
    """On the rows that both have. A change is the blend's loss over the other's, less 1."""

    rows: int
    mean_loss: float = math.nan
    blend_loss: float = math.nan
    change: float = math.nan
    p_value: float = math.nan
    series: int = 0
    series_won: int = 0
    change_by_series: float = math.nan  # from the geometric mean of each series' own ratio
    p_value_by_series: float = math.nan


def compare(sums: Floats, leads: Floats, series: Integers, ranks: Integers) -> Comparison:
    """`sums` has each series' rows, the blend's loss and the other's.

    `leads` are the other's loss less the blend's, or NaN, each with its series and its moment.
    """
    if not (rows := sums[:, 0].sum()):
        return Comparison(0)
    if not (shared := ~np.isnan(leads)).all():
        leads, series, ranks = leads[shared], series[shared], ranks[shared]
    _, our_sums, their_sums = sums[sums[:, 0] > 0].T
    ours, theirs, sizes = our_sums.sum(), their_sums.sum(), abs(sums[:, 1:]).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        change = (ours - theirs) / abs(theirs)
        ratios = np.where(our_sums == their_sums, 1.0, our_sums / their_sums)
    ratios = ratios.clip(1 / MOST_RATIO, MOST_RATIO).round(9)
    # A user's loss may be below 0, where a ratio means nothing.
    by_series = np.expm1(np.log(ratios).mean()) if sums.min() >= 0 else math.nan
    moments = np.bincount(ranks) > 0
    return Comparison(
        rows=int(rows),
        mean_loss=float(theirs / rows),
        blend_loss=float(ours / rows),
        change=0.0 if math.isnan(change) else float(change),
        p_value=p_value(np.bincount(ranks, leads)[moments]),
        series=len(ratios),
        series_won=int((sums[:, 1] < sums[:, 2] - 1e-9 * sizes).sum()),
        change_by_series=float(by_series),
        p_value_by_series=p_value(
            np.bincount(ranks, leads / np.where(sizes, sizes, 1)[series])[moments]
        ),
    )


def p_value(leads: np.ndarray) -> float:
    """Student's test on the sums over ten stretches, given the lead at each moment."""
    from scipy.special import stdtr

    if len(leads) < 2 * STRETCHES:
        return math.nan
    sums = np.bincount(np.arange(len(leads)) * STRETCHES // len(leads), leads)
    if error := sums.std(ddof=1) / math.sqrt(STRETCHES):
        return float(2 * stdtr(STRETCHES - 1, -abs(sums.mean()) / error))
    return float(not sums.any())
