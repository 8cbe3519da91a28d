"""Effects over random subsets, with 95% intervals.

Subsets are drawn independently, so an interval covers the value that all possible subsets would
give, however much they overlap. They share one history, so it says nothing of any other.
Each function takes Series whose index has the level `size`.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

Z = 1.959964  # the normal quantile of a 95% interval


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def verdict(self, threshold: float) -> str:
        """On the claim that the true value is above a threshold."""
        if self.low > threshold:
            return "holds"
        return "fails" if self.high < threshold else "undecided"


def mean(values: "pd.Series[float]") -> Estimate:
    """Student's interval. Sizes are not drawn, so only the spread within each counts."""
    from scipy.special import stdtrit

    groups = values.groupby("size")
    error = math.sqrt((groups.var() * groups.size()).sum()) / len(values)
    centre, reach = values.mean(), error * stdtrit(len(values) - groups.ngroups, 0.975)
    return Estimate(centre, centre - reach, centre + reach)


def share(events: "pd.Series[bool]") -> Estimate:
    """Wilson's interval, which stays honest at none and at all."""
    n, p = len(events), float(events.mean())
    centre, reach = p + Z**2 / (2 * n), Z * math.sqrt(p * (1 - p) / n + (Z / (2 * n)) ** 2)
    low, high = ((centre + sign * reach) / (1 + Z**2 / n) for sign in (-1, 1))
    return Estimate(p, max(low, 0.0), min(high, 1.0))


def correlation(first: "pd.Series[float]", second: "pd.Series[float]") -> Estimate:
    """Of ranks within each size, with Fisher's interval at Bonett and Wright's variance."""
    groups = first.groupby("size")
    r = float(groups.rank(pct=True).corr(second.groupby("size").rank(pct=True)))
    reach = Z * math.sqrt((1 + r**2 / 2) / (len(first) - groups.ngroups - 2))
    with np.errstate(divide="ignore"):
        return Estimate(r, *np.tanh(np.arctanh(r) + np.array([-reach, reach])).tolist())
