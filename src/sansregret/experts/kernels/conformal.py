"""Adaptive conformal intervals, on errors that are scaled for lead and for size."""

import math
from typing import NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import jitable
from sansregret.experts.kernels.meta_learner import TIE
from sansregret.experts.kernels.outcome_range import confine, include
from sansregret.numerics.selection import smallest_but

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

    roots: Floats
    counts: Floats
    scales: Floats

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
    errors do. Rows are in the order of their turns.
    """

    coverage: float
    predictions: Floats
    outcomes: Floats
    bands: Integers
    lower: Floats
    upper: Floats
    leads: LeadScales
    window: Integers  # the latest turns with an error, in a ring
    known: Integers  # [0]: how many errors there have been
    redundancy: Floats  # [0]: about how many errors in a row are worth one
    stretch: Floats  # [0]: its logarithm
    extremes: Floats  # of the outcomes
    line: Floats  # the half-width at a size of 0 and its slope, before the scale of the lead
    errors: Floats
    sizes: Floats

    @classmethod
    def create(cls, coverage: float, predictions: Floats, outcomes: Floats, leads: Floats) -> Self:
        """A lead of 0 or less has a band of its own, before the others."""
        ahead = leads > 0
        bands = np.zeros(len(leads), np.int64)
        if ahead.any():
            bands[ahead] = np.floor(np.log(leads[ahead]) / math.log(BAND_RATIO))
            bands[ahead] += 1 - bands[ahead].min()
        size = MOST_WINDOWS * max(100, round(5 / (1 - coverage)))
        return cls(
            coverage,
            predictions,
            outcomes,
            bands,
            np.full(len(leads), np.nan),
            np.full(len(leads), np.nan),
            LeadScales(*np.zeros((3, bands.max() + 1))),
            np.zeros(size, np.int64),
            np.zeros(1, np.int64),
            np.ones(1),
            np.zeros(1),
            np.zeros(2),
            np.zeros(2),
            np.zeros(size),
            np.zeros(size),
        )

    def fit(self) -> None:
        """Before issuing rows, if any outcome has come since the last."""
        size = len(self.window) // MOST_WINDOWS * min(self.redundancy[0], MOST_WINDOWS)
        count = min(self.known[0], int(size))
        if count < LEAST_ERRORS:
            self.line[0] = math.nan
            return
        self.leads.fit()
        errors, sizes = self.errors[:count], self.sizes[:count]
        for k in range(count):
            turn = self.window[(self.known[0] - 1 - k) % len(self.window)]
            error = abs(self.outcomes[turn] - self.predictions[turn])
            errors[k] = error / self.leads.scales[self.bands[turn]]
            sizes[k] = abs(self.predictions[turn])
        base, slope = _rising_line(sizes, errors, 1.0, 0.0)
        if slope > 0:
            base, slope = _rising_line(sizes, errors, base, slope)
        for k in range(count):
            errors[k] /= base + slope * sizes[k]
        # A new error is equally likely to take each of the count + 1 ranks.
        rank = min(math.ceil(self.coverage * (count + 1) - 1e-9), count) - 1
        factor = smallest_but(errors, max(rank, 0)) * math.exp(self.stretch[0])
        self.line[0], self.line[1] = factor * base, factor * slope

    def issue(self, turn: int) -> None:
        prediction = self.predictions[turn]
        if not math.isnan(self.line[0] + prediction):
            scale = self.leads.scales[self.bands[turn]]
            width = scale * (self.line[0] + self.line[1] * abs(prediction))
            self.lower[turn] = confine(self.extremes, prediction - width, prediction)
            self.upper[turn] = confine(self.extremes, prediction + width, prediction)

    def settle(self, turn: int, in_flight: int) -> None:
        """`in_flight` is how many earlier rows had no outcome yet when it was issued."""
        outcome = self.outcomes[turn]
        # Rows that were in flight together repeat one another's news.
        redundancy = math.sqrt(1 + in_flight / 4)
        if not math.isnan(outcome + self.lower[turn]):
            step = STEP / redundancy
            missed = outcome < self.lower[turn] or outcome > self.upper[turn]
            stretch = self.stretch[0] + step * (missed - (1 - self.coverage))
            self.stretch[0] = min(max(stretch, -MOST_STRETCH / 5), MOST_STRETCH)
        error = abs(outcome - self.predictions[turn])
        if not math.isnan(error):
            include(self.extremes, outcome)
            self.leads.add(self.bands[turn], error)
            self.window[self.known[0] % len(self.window)] = turn
            self.known[0] += 1
            self.redundancy[0] += (redundancy - self.redundancy[0]) / min(self.known[0], 100)

    def forget(self) -> None:
        """Begin another group."""
        self.known[0], self.stretch[0] = 0, 0.0
        self.extremes[0] = self.extremes[1] = 0.0
        for band in range(len(self.leads.counts)):
            self.leads.counts[band] = self.leads.roots[band] = 0.0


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
