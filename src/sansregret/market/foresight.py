"""Whether a feature knows of returns that are still to come."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask

# Honest signals correlate with the next return at about 0.05.
_SUSPICIOUS_CORRELATION = 0.5
# Chance alone must be this many standard errors short of the correlation.
_STANDARD_ERRORS = 4.5
_JUDGED_PERIODS, _JUDGED_ASSETS = 2000, 100
_LONGEST_HORIZON = 260  # a year of weekdays


class _Ranks(NamedTuple):
    """Each column's ranks less their mean, with 0 where the value is unknown."""

    centred: Floats
    squared: Floats
    known: Floats  # 1 or 0
    any_known: Floats  # for each row

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "_Ranks":
        ranks = frame.rank()
        centred = np.ascontiguousarray(np.nan_to_num(ranks - ranks.mean()))
        known = np.ascontiguousarray(frame.notna(), float)
        return cls(centred, centred**2, known, known.max(axis=1))


def foresight_note(name: str, values: Floats, relatives: Floats, tradable: Mask) -> str | None:
    """A warning, if a feature matches later returns too well to be honest.

    The measure is the correlation of ranks within each asset. The feature itself is tried against
    the next return, and its change against each later one. The return of the next 21 days, or the
    price 21 days from now, changes each day by the return that is 21 days ahead.
    """
    values = values[:-1].reshape(len(relatives), -1)
    given = ~np.isnan(values)
    first = int(given.any(axis=1).argmax())
    rows = slice(first, first + _JUDGED_PERIODS)
    traded = tradable[:-1][rows] & tradable[1:][rows]
    columns = np.flatnonzero((traded & given[rows]).any(axis=0))[:_JUDGED_ASSETS]
    returns = pd.DataFrame(np.where(traded, relatives[rows], np.nan)[:, columns])
    if returns.empty:
        return None
    if values.shape[1] == 1:
        feature, returns = pd.DataFrame(values[rows]), returns.mean(axis=1).to_frame()
    else:
        feature = pd.DataFrame(values[rows][:, columns])
    outcome, level, change = map(_Ranks.of, (returns, feature, feature.diff()))
    horizons = range(1, min(_LONGEST_HORIZON, len(returns) // 2) + 1)
    found = [(_telling_correlation(level, outcome, 1), 1)]
    found += [(_telling_correlation(change, outcome, ahead), ahead) for ahead in horizons]
    correlation, ahead = max(found, key=lambda pair: abs(pair[0]))
    if not correlation:
        return None
    later = "the next period's returns" if ahead == 1 else f"the returns {ahead} periods later"
    return (
        f"The feature '{name}' matches {later} too well to be honest (a rank correlation of "
        f"{correlation:.2f}), which suggests look-ahead. Date each row by the close at which it "
        "was known."
    )


def _telling_correlation(signal: _Ranks, returns: _Ranks, ahead: int) -> float:
    """With the return that ends so many closes later, or 0 if an honest feature could have it."""
    early, late = slice(len(signal.known) - ahead + 1), slice(ahead - 1, None)
    scale = np.sqrt(
        np.vdot(signal.squared[early], returns.known[late])
        * np.vdot(signal.known[early], returns.squared[late])
    )
    if not scale:
        return 0.0
    correlation = float(np.vdot(signal.centred[early], returns.centred[late]) / scale)
    # Assets move together, so only the periods count as independent.
    chance = _STANDARD_ERRORS / float(signal.any_known[early] @ returns.any_known[late]) ** 0.5
    return correlation if abs(correlation) > max(_SUSPICIOUS_CORRELATION, chance) else 0.0
