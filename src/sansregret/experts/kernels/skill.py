"""One set of weights for all the quantiles of a forecast, from each expert's record on all series.

A quantile that learns alone has few outcomes. A low one is also rewarded nearly every week for
being the highest, so that a range narrows until the series turns.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import lanes
from sansregret.compiled.lanes import (
    LANES,
    absolute,
    if_above,
    largest,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
)
from sansregret.experts.kernels.blender import CurrentRow
from sansregret.experts.kernels.meta_learner import TIE
from sansregret.experts.kernels.tallies import Tallies
from sansregret.numerics.elementary import exp, log
from sansregret.numerics.vectors import copy, fill, normalise

MEMORY = 0.7
MOST_RATIO = 2.0
"""An expert's loss on a forecast counts as at most this many times the median expert's, or 1/it."""
POWER = 4.0
SERIES_ROUNDS = 6.0
"""A series' own record begins as so many rounds of the record on all series."""
FAR = 5.0
"""A forecast that is this many usual distances from the median keeps half its weight."""
CUT = 0.02
"""Every weight loses this share of the greatest, so that a wild forecast has none at all."""
_TINY = 1e-100


class QuantileTable(NamedTuple):
    """A *forecast* is the rows that differ only in their quantile."""

    values: Floats  # a column for each expert
    outcomes: Floats
    taus: Floats
    rows: Integers  # a forecast at a time, from its lowest quantile up
    starts: Integers  # each forecast's first place in `rows`, and then their number
    pools: Integers  # for each forecast. Those of one pool learn from each other
    series: Integers  # for each forecast. A series lies within one pool
    moments: Integers  # for each forecast, a number for its time


class Skill(NamedTuple):
    """Weights ∝ (loss over the median expert's)^−POWER / (1 + (distance / (FAR · usual))²).

    The ratio of losses is a geometric mean over recent forecasts. The distance is from the median
    forecast, on average over the quantiles. The usual one is the median expert's or, if greater,
    the median forecast's recent loss. So an expert who is alone in being right is no outlier.
    """

    table: QuantileTable
    current: CurrentRow
    pool_records: Tallies  # of the logarithms of those ratios
    series_records: Tallies
    median_losses: Tallies  # for each series
    medians: Floats  # for each row
    weights: Floats
    sums: Floats
    bases: Floats  # what `sums` are divided by
    work: Floats

    @classmethod
    def create(cls, table: QuantileTable, prior: Floats | None) -> Self:
        (rows, n), series = table.values.shape, table.series.max() + 1
        return cls(
            table,
            CurrentRow.create(n, prior),
            Tallies.create(table.pools.max() + 1, n, MEMORY),
            Tallies.create(series, n, MEMORY),
            Tallies.create(series, 1, MEMORY),
            np.full(rows, np.nan),
            lanes.zeros(n),
            lanes.zeros(n),
            lanes.zeros(n),
            np.zeros(n),
        )

    def weigh_by_record(self, forecast: int) -> None:
        pool, series = self.table.pools[forecast], self.table.series[forecast]
        pool_prior = self.pool_records.round_size(pool)
        series_prior = SERIES_ROUNDS * self.series_records.round_size(series)
        for k in range(self.current.n):
            pooled = self.pool_records.mean(pool, k, 0.0, pool_prior)
            self.weights[k] = self.series_records.mean(series, k, pooled, series_prior)
        for j in range(0, self.current.n, LANES):
            store(self.weights, j, exp(-POWER * load(self.weights, j)))

    def doubt_outliers(self, forecast: int, rows: Integers) -> None:
        current = self.current
        fill(self.sums, 0.0)
        fill(self.bases, 0.0)
        size = 0.0
        for row in rows:
            copy(self.table.values[row], current.forecasts, current.n)
            if current.present():
                median = self.medians[row] = self._median()
                size = max(size, abs(median))
                for j in range(0, current.n, LANES):
                    f = load(current.forecasts, j)
                    # Comparisons with NaN are false.
                    store(self.sums, j, load(self.sums, j) + maximum(absolute(f - median), 0.0))
                    store(self.bases, j, load(self.bases, j) + if_above(f, -math.inf, 1.0, 0.0))
        if self._take_ratios():
            recent_loss = self.median_losses.mean(self.table.series[forecast], 0, 0.0, _TINY)
            far = FAR * max(self._median(), recent_loss) + TIE * size + _TINY
            for j in range(0, current.n, LANES):
                distance = minimum(load(current.forecasts, j) / far, 1e100)
                store(self.weights, j, load(self.weights, j) / (1 + distance * distance))

    def blend(self) -> float:
        """Set the shares of the current row, and return its blend, or NaN if all are absent."""
        current = self.current
        low, high = current.span()
        if low > high:
            current.abstain()
            return math.nan
        greatest = splat(0.0)
        for j in range(0, current.n, LANES):
            weights = if_above(load(current.forecasts, j), -math.inf, load(self.weights, j), 0.0)
            store(current.shares, j, weights)
            greatest = maximum(greatest, weights)
        cut = CUT * largest(greatest)
        for j in range(0, current.n, LANES):
            kept = maximum(load(current.shares, j) - cut, 0.0)
            store(current.shares, j, kept * load(current.prior, j))
        normalise(current.shares, current.n)
        blend = splat(0.0)
        for j in range(0, current.n, LANES):
            f = load(current.forecasts, j)
            blend += if_above(f, -math.inf, f * load(current.shares, j), 0.0)
        return min(max(float(total(blend)), low), high)

    def settle(self, forecast: int, rows: Integers) -> None:
        """An expert that gave only some quantiles is compared with the median on those."""
        table, current = self.table, self.current
        fill(self.sums, 0.0)
        fill(self.bases, 0.0)
        scored, median_loss = 0, 0.0
        for row in rows:
            outcome, tau = table.outcomes[row], table.taus[row]
            error = outcome - self.medians[row]
            if math.isnan(error):
                continue
            # Losses that are only rounding must not decide a ratio.
            least = TIE * abs(outcome) + _TINY
            base = max(tau * error, (tau - 1) * error, least)
            scored, median_loss = scored + 1, median_loss + base
            copy(table.values[row], current.forecasts, current.n)
            for j in range(0, current.n, LANES):
                errors = outcome - load(current.forecasts, j)
                present = if_above(errors, -math.inf, 1.0, 0.0)
                losses = maximum(maximum(tau * errors, (tau - 1) * errors), least)
                store(self.sums, j, load(self.sums, j) + present * losses)
                store(self.bases, j, load(self.bases, j) + present * base)
        if not self._take_ratios():
            return
        typical, records = self._median(), self.sums
        for j in range(0, current.n, LANES):
            ratios = load(current.forecasts, j) / typical
            bounded = minimum(maximum(ratios, 1 / MOST_RATIO), MOST_RATIO)
            store(records, j, if_above(ratios, -1.0, log(bounded), math.nan))
        series, moment = table.series[forecast], table.moments[forecast]
        self.pool_records.add(table.pools[forecast], moment, records)
        self.series_records.add(series, moment, records)
        self.work[0] = median_loss / scored
        self.median_losses.add(series, moment, self.work)

    def _take_ratios(self) -> bool:
        """Make `sums` over `bases` the current row, with NaN where absent. Is anyone present?"""
        for j in range(0, self.current.n, LANES):
            bases = load(self.bases, j)
            ratios = if_above(bases, 0.0, load(self.sums, j) / bases, math.nan)
            store(self.current.forecasts, j, ratios)
        return self.current.present() > 0

    def _median(self) -> float:
        lower, upper = self.current.middle(self.work)
        return (lower + upper) / 2
