"""Adaptive conformal intervals, on errors that are scaled for lead and for size."""

import math
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import jitable
from sansregret.experts.kernels.blender import Blender, CurrentRow
from sansregret.experts.kernels.meta_learner import TIE
from sansregret.experts.kernels.outcome_range import confine, include
from sansregret.experts.losses import OUTCOME
from sansregret.marks import Counter, Kept
from sansregret.numerics.selection import smallest_but

PREDICTION, BAND = range(2)
"""The entries of a row."""
LOWER, UPPER, KNOWN = range(3)
"""The entries of the carryover: the bounds, which also take the place of a row's shares, and how
many errors were known when they were issued."""
LEAST_ERRORS = 10
"""A group's rows have no interval until so many of its errors are known."""
MOST_WINDOWS = 4
"""Where errors repeat one another, up to so many times as many of them are looked at."""
STEP = 0.1
MOST_STRETCH = 10.0
"""Of the logarithm. Without a limit, a long calm would take as long to unlearn."""
BAND_RATIO = 1.25
"""Leads are sorted into bands, each this much further ahead than the last."""
BAND_ROUNDS = 100.0
"""A band's running mean reaches back about so many of its errors."""
BAND_PRIOR = 3.0
"""It begins as so many errors of the band before, grown as a random walk's would."""
LEAST_BASE = 0.05
"""A forecast of 0 is expected to err by at least this share of the mean error."""
_TINY = 1e-100


class LeadScales(NamedTuple):
    """How large errors are in each band of leads. A mean of their roots tames wild ones."""

    roots: Kept
    counts: Kept
    scales: Kept

    def add(self, band: int, error: float) -> None:
        self.counts[band] = min(self.counts[band] + 1, BAND_ROUNDS)
        self.roots[band] += (math.sqrt(error) - self.roots[band]) / self.counts[band]

    def fit(self) -> None:
        """Some band must have an error."""
        first = 0
        while self.counts[first] == 0:
            first += 1
        root = self.roots[first]
        for band in range(len(self.scales)):
            if band > first:
                prior, count = root * BAND_RATIO**0.25, self.counts[band]
                root = (count * self.roots[band] + BAND_PRIOR * prior) / (count + BAND_PRIOR)
            self.scales[band] = root * root + _TINY


class IntervalTracker(NamedTuple):
    """The half-width is a quantile of recent scaled errors, times the row's scale and a stretch.

    A row's *lead* is how far it looks ahead. Its scale is that of its lead, times a straight line
    in the size of its prediction. The stretch grows with each miss and shrinks with each hit, in
    such proportions that it stays level only at the coverage asked for. That holds whatever the
    errors do.
    """

    current: CurrentRow
    carryover: Floats
    coverage: float
    leads: LeadScales
    window: Kept  # the latest errors, each with its prediction's size and its band, in a ring
    known: Counter  # [0]: how many errors there have been
    fitted: Counter  # [0]: 1 if none has come since `line` was fitted
    redundancy: Kept  # [0]: about how many errors in a row are worth one
    stretch: Kept  # [0]: its logarithm
    extremes: Kept  # of the outcomes
    line: Kept  # the half-width at a size of 0 and its slope, before the scale of the lead
    errors: Floats
    sizes: Floats

    def issue(self) -> None:
        if not self.fitted[0]:
            self._fit()
            self.fitted[0] = 1
        row, bounds = self.current.forecasts, self.current.shares
        prediction = self.current.prediction[0] = row[PREDICTION]
        bounds[LOWER] = bounds[UPPER] = math.nan
        if not math.isnan(self.line[0] + prediction):
            scale = self.leads.scales[int(row[BAND])]
            width = scale * (self.line[0] + self.line[1] * abs(prediction))
            bounds[LOWER] = confine(self.extremes, prediction - width, prediction)
            bounds[UPPER] = confine(self.extremes, prediction + width, prediction)
        self.carryover[LOWER], self.carryover[UPPER] = bounds[LOWER], bounds[UPPER]
        self.carryover[KNOWN] = self.known[0]

    def settle(self) -> None:
        row, issued, outcome = self.current.forecasts, self.carryover, self.current.terms[OUTCOME]
        # Rows that were in flight together repeat one another's news.
        redundancy = math.sqrt(1 + (self.known[0] - issued[KNOWN]) / 4)
        if not math.isnan(issued[LOWER]):
            missed = outcome < issued[LOWER] or outcome > issued[UPPER]
            stretch = self.stretch[0] + STEP / redundancy * (missed - (1 - self.coverage))
            self.stretch[0] = min(max(stretch, -MOST_STRETCH / 5), MOST_STRETCH)
        error, entry = abs(outcome - row[PREDICTION]), self.window[self.known[0] % len(self.window)]
        entry[0], entry[1], entry[2] = error, abs(row[PREDICTION]), row[BAND]
        include(self.extremes, outcome)
        self.leads.add(int(row[BAND]), error)
        self.known[0] += 1
        self.fitted[0] = 0
        self.redundancy[0] += (redundancy - self.redundancy[0]) / min(self.known[0], 100)

    def _fit(self) -> None:
        size = len(self.window) // MOST_WINDOWS * min(self.redundancy[0], MOST_WINDOWS)
        count = min(self.known[0], int(size))
        if count < LEAST_ERRORS:
            self.line[0] = math.nan
            return
        self.leads.fit()
        errors, sizes = self.errors[:count], self.sizes[:count]
        for k in range(count):
            entry = self.window[(self.known[0] - 1 - k) % len(self.window)]
            errors[k], sizes[k] = entry[0] / self.leads.scales[int(entry[2])], entry[1]
        base, slope = _rising_line(sizes, errors, 1.0, 0.0)
        if slope > 0:
            base, slope = _rising_line(sizes, errors, base, slope)
        for k in range(count):
            errors[k] /= base + slope * sizes[k]
        # A new error is equally likely to take each of the count + 1 ranks.
        rank = min(math.ceil(self.coverage * (count + 1) - 1e-9), count) - 1
        factor = smallest_but(errors, max(rank, 0)) * math.exp(self.stretch[0])
        self.line[0], self.line[1] = factor * base, factor * slope


def interval_tracker(coverage: float, bands: int) -> Blender:
    """It issues and settles rows as a blender does, so it runs wherever one can."""
    current, carryover = CurrentRow.create(2), np.zeros(3)
    size = MOST_WINDOWS * max(100, round(5 / (1 - coverage)))
    state = IntervalTracker(
        current,
        carryover,
        coverage,
        LeadScales(*np.zeros((3, bands))),
        window=np.zeros((size, 3)),
        known=np.zeros(1, np.int64),
        fitted=np.zeros(1, np.int64),
        redundancy=np.ones(1),
        stretch=np.zeros(1),
        extremes=np.zeros(2),
        line=np.zeros(2),
        errors=np.zeros(size),
        sizes=np.zeros(size),
    )
    return Blender.of(state, current, carryover)


def lead_bands(leads: Floats) -> Integers:
    """A lead of 0 or less has a band of its own, before the others."""
    bands, ahead = np.zeros(len(leads), np.int64), leads > 0
    if ahead.any():
        bands[ahead] = np.floor(np.log(leads[ahead]) / math.log(BAND_RATIO))
        bands[ahead] += 1 - bands[ahead].min()
    return bands


@jitable
def _rising_line(sizes: Floats, errors: Floats, base: float, slope: float) -> tuple[float, float]:
    """The errors' value at a size of 0, and their slope, by least squares.

    Each error is weighed as if its spread followed the given line. The new slope is shrunk by
    1 − 1 / t², so that one which may be chance counts for little.
    """
    origin = sizes[0]  # sizes far from 0 would leave their squares no digits
    mass = size_sum = error_sum = size_squares = error_squares = products = 0.0
    for k in range(len(sizes)):
        weight = (base / (base + slope * sizes[k])) ** 2
        size, error = sizes[k] - origin, errors[k]
        mass += weight
        size_sum += weight * size
        error_sum += weight * error
        size_squares += weight * size * size
        error_squares += weight * error * error
        products += weight * size * error
    mean_size, mean_error = origin + size_sum / mass, error_sum / mass
    size_squares -= size_sum / mass * size_sum
    error_squares -= mean_error * error_sum
    products -= mean_error * size_sum
    slope = 0.0
    if products > 0 and size_squares > mass * (TIE * mean_size) ** 2:
        explained = products / size_squares * products
        chance = (error_squares - explained) / (len(sizes) - 2)
        slope = products / size_squares * max(1 - chance / explained, 0.0)
        slope = min(slope, (1 - LEAST_BASE) * mean_error / mean_size)
    return mean_error - slope * mean_size + _TINY, slope
