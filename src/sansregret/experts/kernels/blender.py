"""The two things that happen to a row of forecasts: it is issued, and later it is settled."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke, lanes
from sansregret.compiled.lanes import (
    LANES,
    Lanes,
    absolute,
    if_above,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    total,
)
from sansregret.experts.losses import OUTCOME, LossFunction, Scorer
from sansregret.learners import Learner
from sansregret.marks import FromMean
from sansregret.numerics.selection import smallest_but
from sansregret.numerics.vectors import fill

# A value this close to the blend, relative to its terms, equals it. Otherwise rounding would
# decide ties, and learners without a scale would make as much of that as of a real difference.
ROUNDING = 1e-14


class CurrentRow(NamedTuple):
    """The row being issued or settled. The caller writes its forecasts, and a blender the rest."""

    n: int
    prior: FromMean  # its mean is 1
    forecasts: Floats  # NaN for absent experts and for padding
    shares: Floats
    prediction: Floats  # [0]
    correction: Floats  # [0]: what the prediction adds to the weighted forecasts
    terms: Floats  # of the loss: the outcome, and the quantile
    just_issued: Integers  # [0]: 1 if the row being settled is still as `issue` left it

    @classmethod
    def create(cls, n: int, prior: Floats | None = None) -> Self:
        weights = lanes.filled(n, 1.0 if prior is None else prior / prior.mean())
        forecasts, shares = lanes.zeros(n) + np.nan, lanes.zeros(n)
        numbers = np.zeros(1), np.zeros(1), np.zeros(2), np.zeros(1, np.int64)
        return cls(n, weights, forecasts, shares, *numbers)

    def span(self) -> tuple[float, float]:
        """The least and the greatest forecast. If all are absent, the first is above the second."""
        low, high = splat(math.inf), splat(-math.inf)
        for j in range(0, self.n, LANES):
            f = load(self.forecasts, j)
            low, high = minimum(f, low), maximum(f, high)  # comparisons with NaN are false
        return smallest(low), largest(high)

    def present(self) -> float:
        counts = splat(0.0)
        for j in range(0, self.n, LANES):
            counts += if_above(load(self.forecasts, j), -math.inf, 1.0, 0.0)
        return float(total(counts))

    def abstain(self) -> None:
        self.prediction[0], self.correction[0] = math.nan, 0.0
        fill(self.shares, 0.0)

    def level(self) -> None:
        """Make every expert present, and all agree. The shares are then the rule's own weights."""
        for k in range(self.n):
            self.forecasts[k] = 0.0

    def add_share(self, value: float, share: float) -> None:
        """Split a share among the experts that forecast this value."""
        counts = splat(0.0)
        for j in range(0, self.n, LANES):
            counts += self._equal(j, value)
        each = share / total(counts)
        for j in range(0, self.n, LANES):
            store(self.shares, j, load(self.shares, j) + each * self._equal(j, value))

    def _equal(self, j: int, value: float) -> Lanes:
        f = load(self.forecasts, j)
        return if_above(absolute(f - value), 0.0, 0.0, if_above(f, -math.inf, 1.0, 0.0))

    def middle(self, work: Floats) -> tuple[float, float]:
        """The two forecasts whose mean is the median. Some expert must be present.

        Those present are left at the start of `work`.
        """
        count = 0
        for k in range(self.n):
            work[count] = self.forecasts[k]
            count += not math.isnan(self.forecasts[k])
        lower = smallest_but(work[:count], (count - 1) // 2)
        at_most, above = splat(0.0), splat(math.inf)
        for j in range(0, self.n, LANES):
            f = load(self.forecasts, j)
            at_most += if_above(f, lower, 0.0, if_above(f, -math.inf, 1.0, 0.0))
            above = minimum(above, if_above(f, lower, f, math.inf))
        return lower, lower if 2 * total(at_most) > count else smallest(above)


class Blender(NamedTuple):
    """A rule, ready to run on the current row.

    `issue` fills in the shares and the prediction for that row's forecasts, and writes in
    `carryover` what it will need when the outcome comes. `settle` learns, once the caller has put
    those forecasts and that carryover back, with the outcome. It is called only for a row with a
    prediction and an outcome.
    """

    current: CurrentRow
    carryover: Floats
    issue: Call
    settle: Call

    @classmethod
    def of(cls, state: Any, current: CurrentRow, carryover: Floats) -> Self:
        """From a state that has the methods `issue` and `settle`."""
        issue = Call(state.issue)
        return cls(current, carryover, issue, issue.sibling(type(state).settle))


class Blends(NamedTuple):
    """What was issued for a whole table."""

    predictions: Floats
    weights: Floats
    next_weights: Floats  # a row for each group
    corrections: Floats  # what each prediction adds to its weighted forecasts

    @classmethod
    def zeros(cls, rows: int, n: int, groups: int) -> Self:
        return cls(np.zeros(rows), np.zeros((rows, n)), np.zeros((groups, n)), np.zeros(rows))


class Weighted(NamedTuple):
    """A learner's weights, times the prior, on the experts that have a forecast."""

    current: CurrentRow
    learner: Learner
    scorer: Scorer
    rounding: Floats  # [0]: of the last blend

    def issue(self) -> None:
        self.current.prediction[0], self.rounding[0] = self._blend()

    def settle(self) -> None:
        """Pay the learner each expert's regret, loss′(blend) · (blend − forecast), or 0 if absent.

        The blend is taken anew with the present weights, so a delay changes nothing that is
        learned. With the stale blend, every row of a block would correct the same mistake again.
        """
        current, outcome = self.current, self.current.terms[OUTCOME]
        if not current.just_issued[0]:
            self.issue()
        blend, rounding = current.prediction[0], self.rounding[0]
        store(self.scorer.points, 0, blend if abs(blend - outcome) > rounding else outcome)
        invoke(self.scorer.run)
        for j in range(0, current.n, LANES):
            excess = blend - load(current.forecasts, j)
            regrets = if_above(absolute(excess), rounding, self.scorer.slopes[0] * excess, 0.0)
            store(self.learner.gains, j, regrets)
        invoke(self.learner.update)

    def _blend(self) -> tuple[float, float]:
        """Set the shares. Return the blend, or NaN if all are absent, and its rounding error."""
        current, weights = self.current, self.learner.weights
        masses = splat(0.0)
        for j in range(0, current.n, LANES):
            claims = load(current.prior, j) * load(weights, j)
            claims = if_above(load(current.forecasts, j), -math.inf, claims, 0.0)
            store(current.shares, j, claims)
            masses += claims
        mass = total(masses)
        if not mass > 0:
            mass = self._fall_back_on_prior()
        blend = size = splat(0.0)
        for j in range(0, current.n, LANES):
            f, share = load(current.forecasts, j), load(current.shares, j) / mass
            store(current.shares, j, share)
            term = if_above(f, -math.inf, share * f, 0.0)
            blend += term
            size += absolute(term)
        least, greatest = current.span()
        # Held within the forecasts, the blend of identical ones is exactly their value.
        value = min(max(total(blend), least), greatest) if least <= greatest else math.nan
        return value, ROUNDING * total(size)

    def _fall_back_on_prior(self) -> float:
        """For when only absent experts have weight. Return what to divide the shares by."""
        current, masses = self.current, splat(0.0)
        for j in range(0, current.n, LANES):
            prior = if_above(load(current.forecasts, j), -math.inf, load(current.prior, j), 0.0)
            store(current.shares, j, prior)
            masses += prior
        return float(total(masses)) or 1.0


def weighted(current: CurrentRow, loss: LossFunction, learner: Learner) -> Blender:
    state = Weighted(current, learner, loss.scorer(current.terms, 1, losses=False), np.zeros(1))
    return Blender.of(state, current, np.zeros(0))


def mean(current: CurrentRow, loss: LossFunction) -> Blender:
    n, rest = current.n, Call(_learn_nothing, current.terms)
    learner = Learner(lanes.zeros(n), lanes.filled(n, 1 / n), rest, np.zeros(1))
    return weighted(current, loss, learner)._replace(settle=rest)


def median(current: CurrentRow) -> Blender:
    issue = Call(_issue_median, current, np.zeros(current.n))
    return Blender(current, np.zeros(0), issue, Call(_learn_nothing, current.terms))


def _issue_median(current: CurrentRow, work: Floats) -> None:
    current.abstain()
    low, high = current.span()
    if low <= high:
        lower, upper = current.middle(work)
        current.prediction[0] = (lower + upper) / 2
        current.add_share(lower, 0.5)
        current.add_share(upper, 0.5)


def _learn_nothing(_terms: Floats) -> None:
    pass
