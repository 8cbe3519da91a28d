"""What a daily job has issued, and what it has learned from its old rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.errors import InputError
from sansregret.experts import oracles
from sansregret.experts.combining.checkpoint import Arrays, Checkpoint, OutOfReachError, Relay
from sansregret.experts.combining.combination import Combination
from sansregret.experts.combining.combine import issue_all
from sansregret.experts.combining.intervals import Intervals, as_coverage, judged, track_bounds
from sansregret.experts.combining.problem import Problem
from sansregret.experts.combining.quantiles import forecast_numbers
from sansregret.experts.combining.scores import Scores
from sansregret.experts.daily.closing import markers_among, rows_to_close
from sansregret.experts.daily.rows import BOUNDS, Rows, in_order, rows_of
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.losses import Square


@dataclass(eq=False)
class Record:
    """Only the `recent` rows are blended and scored in a run. They begin with so many `markers`.

    The others are in the `archive`. The `checkpoint` has learned from them and from the markers,
    and the `sums` are the archive's scores. Both can be made again from the rows.
    """

    pose: Callable[[ForecastTable], Problem]  # with the logbook's rule, loss and timing
    recent: Rows
    archive: list[Rows] = field(default_factory=list)
    markers: int = 0
    checkpoint: Checkpoint = field(default_factory=lambda: Checkpoint({}, {}))
    sums: Arrays = field(default_factory=dict)

    @property
    def parts(self) -> list[Rows]:
        return [*self.archive, self.recent]

    @property
    def rows(self) -> int:
        return sum(len(part.places) for part in self.parts)

    def whole(self) -> Rows:
        return in_order(self.parts)

    def is_closed_at(self, time: Any) -> bool:
        table = self.recent.table
        if not self.markers or pd.isna(time):
            return False
        return bool(time <= table.keys[table.time][: self.markers].max())

    def with_rows(self, rows: Rows, archive: list[Rows], earlier_places: Integers) -> "Record":
        """Before its run. No closed row may have changed, and a new row's earlier place is -1."""
        positions = pd.Index(self.recent.places).get_indexer(pd.Index(earlier_places))
        stays = (earlier_places < 0) | (positions >= 0)
        if not stays.all():
            archive = [*archive, rows.take(np.flatnonzero(~stays))]
        order = np.flatnonzero(stays)
        ranks = np.where(positions[order] < 0, self.markers, positions[order]).clip(0, self.markers)
        order = order[ranks.argsort(kind="stable")]  # the markers first, as they were
        notes = {x: rows_of(each, positions[order]) for x, each in self.checkpoint.notes.items()}
        checkpoint = self.checkpoint._replace(notes=notes)
        return replace(self, recent=rows.take(order), archive=archive, checkpoint=checkpoint)

    def run(self, new: Integers, since: Any, coverage: float | None = None) -> "Run":
        """Issue the rows that wait for it, and close those that can be.

        `new` are the places of the rows that have just come, and `since` is the time that their
        table went back to, or None.
        """
        if self.markers:
            # A refusal is made again from all the rows, so that it names the right one.
            with suppress(OutOfReachError, InputError):
                return self._run(new, since, coverage)
        whole = Record(self.pose, self.whole()) if self.markers else self
        return whole._run(new, since, coverage)

    def issue_bounds(self, coverage: float) -> Rows:
        """Give every row the bounds of this coverage, unless it has them. Return all the rows."""
        whole, name = self.whole(), f"{BOUNDS}{coverage}"
        if name not in whole.issued:
            bounds = track_bounds(self.pose(whole.table), whole.issued["predictions"], coverage)
            for part in whole, *self.parts:
                part.issued[name] = bounds[whole.places.searchsorted(part.places)]
        return whole

    def _run(self, new: Integers, since: Any, coverage: float | None) -> "Run":
        table, due = self.recent.table, self.recent.due
        problem, closed = self.pose(table), np.arange(len(due)) < self.markers
        closing, relay = rows_to_close(table, problem, closed, since), None
        if closing.any():
            markers = closed
            if (closing != closed).any():
                markers = markers_among(closing, table, problem)
            fresh = due | np.isin(self.recent.places, new)
            relay = Relay(self.checkpoint, Checkpoint({}, {}), fresh, closed, closing, markers)
        blends = issue_all(problem, relay)
        rows = self.recent.with_blends(blends)
        for share in dict.fromkeys(filter(None, [*rows.coverages, coverage])):
            bounds = track_bounds(problem, rows.issued["predictions"], share, relay)
            rows.issued.setdefault(f"{BOUNDS}{share}", bounds)[due] = bounds[due]
        after = replace(self, recent=rows)
        if relay is not None:
            after = after._closed(problem, relay)
        return Run(after, rows, problem, blends.next_weights, self.sums)

    def _closed(self, problem: Problem, relay: Relay) -> "Record":
        """With the rows that this run has closed in the archive, but for the markers."""
        leaving, archive, sums = relay.closing & ~relay.markers, self.archive, self.sums
        staying = np.append(np.flatnonzero(relay.markers), np.flatnonzero(~relay.closing))
        if leaving.any():
            issued = self.recent.issued
            if self.recent.table.tau:
                issued["repeats"] = pd.Index(forecast_numbers(problem.keys)).duplicated()
            archive = [*archive, self.recent.take(np.flatnonzero(leaving))]
            predictions: Floats = np.where(leaving, issued["predictions"], np.nan)
            sums = Scores(problem, predictions, issued["live"], sums).carried(relay.markers)
        notes = {name: each[staying] for name, each in relay.after.notes.items()}
        checkpoint, markers = relay.after._replace(notes=notes), int(relay.markers.sum())
        return Record(self.pose, self.recent.take(staying), archive, markers, checkpoint, sums)


class Run(NamedTuple):
    """The rows that were blended, and the record that this left."""

    record: Record
    rows: Rows
    problem: Problem
    next_weights: Floats
    earlier: Arrays  # the scores of the other rows

    def of_all_rows(self) -> "Run":
        places = self.rows.places
        if len(places) == self.record.rows and (np.diff(places) > 0).all():
            return self
        rows = self.record.whole()
        problem, next_weights = self.record.pose(rows.table), np.empty_like(self.next_weights)
        groups = problem.keys.groups[rows.places.searchsorted(places)]
        next_weights[groups] = self.next_weights[self.problem.keys.groups]
        return Run(self.record, rows, problem, next_weights, {})


class IssuedBlend(Combination):
    """A run's rows as they were issued, scored against the latest outcomes."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.problem, run.rows.blends(run.next_weights))
        self.rows, self._run = run.record.rows, run
        self._live: Mask = run.rows.issued["live"]
        self.live = pd.Series(self._live, self.predictions.index, bool, "live", copy=True)

    def intervals(self, coverage: float = 0.9) -> Intervals:
        """As in `Combination`. A row's bounds are issued when first asked for, and then kept."""
        coverage, (record, rows, *_) = as_coverage(coverage), self._run
        if (name := f"{BOUNDS}{coverage}") not in rows.issued:
            whole = record.issue_bounds(coverage)
            rows.issued[name] = whole.issued[name][whole.places.searchsorted(rows.places)]
        counts = [judged(x.issued[name], np.asarray(x.table.outcomes)) for x in record.parts]
        return Intervals.of(self._problem, coverage, rows.issued[name], np.sum(counts, axis=0))

    @cached_property
    def _scores(self) -> Scores:
        return Scores(self._problem, self._blends.predictions, self._live, self._run.earlier)

    @cached_property
    def _hindsight(self) -> Scores:
        return (IssuedBlend(self._run.of_all_rows()) if self._run.earlier else self)._some_scores

    @cached_property
    def _best_blend(self) -> tuple[Floats, float]:
        """Under the square loss, the sums of the rows that are left out are enough."""
        if not (self._run.earlier and isinstance(self._problem.loss, Square)):
            return super()._best_blend
        weights, seen, products = np.zeros(len(self._seen)), self._seen, self._scores.error_products
        weights[seen] = oracles.least_squares(products[np.ix_(seen, seen)])
        return weights, max(float(weights @ products @ weights), 0.0) / self.rows_scored
