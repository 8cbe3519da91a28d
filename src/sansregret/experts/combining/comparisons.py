"""How a blend's losses compare with another forecast's, by size and with each series equal."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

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


def compare(ours: Floats, theirs: Floats, series: Integers, moments: pd.Index) -> Comparison:
    """From each row's two losses. `theirs` is NaN where the other has no forecast."""
    if not (shared := ~np.isnan(theirs)).any():
        return Comparison(0)
    ours, theirs, series = ours[shared], theirs[shared], pd.factorize(series[shared])[0]
    ranks = pd.factorize(moments[shared], sort=True)[0]
    our_sums, their_sums = np.bincount(series, ours), np.bincount(series, theirs)
    with np.errstate(divide="ignore", invalid="ignore"):
        change = (ours.sum() - theirs.sum()) / abs(theirs.sum())
        ratios = np.where(our_sums == their_sums, 1.0, our_sums / their_sums)
    ratios = ratios.clip(1 / MOST_RATIO, MOST_RATIO).round(9)
    sizes = abs(our_sums) + abs(their_sums)
    by_series = np.expm1(np.log(ratios).mean())
    return Comparison(
        rows=len(ours),
        mean_loss=float(theirs.mean()),
        blend_loss=float(ours.mean()),
        change=0.0 if math.isnan(change) else float(change),
        p_value=p_value(theirs - ours, ranks),
        series=len(ratios),
        series_won=int((our_sums < their_sums - 1e-9 * sizes).sum()),
        # A user's loss may be below 0, where a ratio means nothing.
        change_by_series=float(by_series)
        if min(our_sums.min(), their_sums.min()) >= 0
        else math.nan,
        p_value_by_series=p_value((theirs - ours) / np.where(sizes, sizes, 1)[series], ranks),
    )


def p_value(leads: Floats, ranks: Integers) -> float:
    """Student's test on the sums of the leads over ten stretches. `ranks` count their moments."""
    from scipy.special import stdtr

    if (moments := ranks.max(initial=-1) + 1) < 2 * STRETCHES:
        return math.nan
    sums = np.bincount(ranks * STRETCHES // moments, leads)
    if error := sums.std(ddof=1) / math.sqrt(STRETCHES):
        return float(2 * stdtr(STRETCHES - 1, -abs(sums.mean()) / error))
    return float(not sums.any())


def medians(forecasts: Floats) -> Floats:
    """Of the forecasts present in each row. NumPy's own is ten times slower on rows with gaps."""
    ordered, rows = np.sort(forecasts, axis=1), np.arange(len(forecasts))
    present = (~np.isnan(forecasts)).sum(axis=1)
    middles: Floats = (ordered[rows, (present - 1) // 2] + ordered[rows, present // 2]) / 2
    return middles


def ranges_held(
    predictions: dict[str, Floats], outcomes: Floats, levels: Floats, forecasts: Integers
) -> pd.DataFrame:
    """For each central range, widest first, the share of the outcomes that each forecast held.

    `forecasts` numbers the rows, alike for all the quantiles of one forecast.
    """
    shares, levels = {}, levels.round(9)
    for level in np.unique(levels[levels < 0.5]):
        low, high = np.flatnonzero(levels == level), np.flatnonzero(levels == round(1 - level, 9))
        _, lows, highs = np.intersect1d(forecasts[low], forecasts[high], return_indices=True)
        if not len(lows):
            continue
        low, high, held = low[lows], high[highs], []
        for values in predictions.values():
            inside = (values[low] <= outcomes[low]) & (outcomes[high] <= values[high])
            held.append(pd.Series(inside)[~np.isnan(values[low] + values[high])].mean())
        shares[round(1 - 2 * level, 9)] = held
    return pd.DataFrame(
        list(shares.values()), pd.Index(list(shares), name="range"), list(predictions)
    )
