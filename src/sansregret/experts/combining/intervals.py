"""Intervals around a point blend, by adaptive conformal inference on its own errors."""

import math
from dataclasses import dataclass
from functools import partial
from html import escape
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.errors import InputError
from sansregret.experts.combining.batch import run_groups
from sansregret.experts.combining.checkpoint import Relay
from sansregret.experts.combining.problem import Problem
from sansregret.experts.kernels.conformal import interval_tracker, lead_bands


@dataclass(frozen=True, eq=False, repr=False)
class Intervals:
    """What `Combination.intervals` returns. The bounds are NaN in a group's first few rows.

    Examples:
        >>> found = sr.experts.combine([[0]] * 11, [-1, 1] * 5 + [None]).intervals()
        >>> float(found.lower[10]), float(found.upper[10])
        (-1.0, 1.0)
    """

    coverage: float
    """The share of the outcomes that was asked for."""
    lower: "pd.Series[float]"
    upper: "pd.Series[float]"
    covered: "pd.Series[float]"
    """1 where the outcome fell inside, 0 where outside, and NaN without both."""
    moments: pd.Index
    """Each row's time."""
    held: int
    """How many outcomes fell inside."""
    judged: int
    """How many rows have both an outcome and bounds."""

    @classmethod
    def of(cls, problem: Problem, coverage: float, bounds: Floats, counts: Integers) -> Self:
        table = pd.DataFrame(bounds, problem.forecasts.rounds, ["lower", "upper"], copy=True)
        table["covered"] = _covered(bounds, problem.outcomes)
        columns = table["lower"], table["upper"], table["covered"]
        return cls(coverage, *columns, problem.keys.moments, int(counts[0]), int(counts[1]))

    @property
    def reached(self) -> float:
        """The share of the outcomes that fell inside."""
        return self.held / self.judged if self.judged else math.nan

    def __repr__(self) -> str:
        if not self.judged:
            return f"{100 * self.coverage:g}% intervals have no outcome to be judged by yet"
        return (
            f"{100 * self.coverage:g}% intervals held {self.reached:.1%} of "
            f"{self.judged:,} outcomes"
        )

    def _repr_html_(self) -> str:
        table = pd.concat([self.lower, self.upper, self.covered], axis=1)
        return f"<p>{escape(repr(self))}</p>{table.to_html(max_rows=10)}"


def as_coverage(coverage: float) -> float:
    if not (isinstance(coverage, Real) and 0 < coverage <= 0.999):
        raise InputError(
            f"`coverage` is a share above 0, up to 0.999, such as 0.9, not {coverage!r}."
        )
    return float(coverage)


def track_bounds(
    problem: Problem, predictions: Floats, coverage: float, relay: Relay | None = None
) -> Floats:
    """Each row's lower bound, and its upper one."""
    if isinstance(problem.keys.tau, np.ndarray):
        raise InputError("These predictions are quantiles already, and need no `coverage`.")
    keys, timetable = problem.keys, problem.timetable
    leads = keys.leads
    if leads is None:
        leads = np.ones(keys.rows)
        if keys.block > 1:
            leads[timetable.rows] += np.arange(keys.rows) - timetable.known
    bands = lead_bands(leads)
    new_tracker = partial(interval_tracker, coverage, int(bands.max()) + 1)
    rows = np.c_[predictions, bands]
    return run_groups(problem, f"Intervals at {coverage}", new_tracker, rows, relay).weights


def judged(bounds: Floats, outcomes: Floats) -> Integers:
    """How many outcomes fell inside their bounds, and how many have any."""
    covered = _covered(bounds, outcomes)
    return np.array([(covered == 1).sum(), (~np.isnan(covered)).sum()])


def _covered(bounds: Floats, outcomes: Floats) -> Floats:
    inside = (bounds[:, 0] <= outcomes) & (outcomes <= bounds[:, 1])
    return np.where(np.isnan(bounds[:, 0] + outcomes), np.nan, inside)
