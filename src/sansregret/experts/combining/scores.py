"""A blend's losses, and the sums of them that its verdict needs.

The sums add up over rows. So a daily job keeps those of its old rows, and scores only the others.
"""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.experts.combining.checkpoint import Arrays
from sansregret.experts.combining.problem import Problem
from sansregret.experts.combining.quantiles import forecast_numbers
from sansregret.experts.inputs.timetable import instants
from sansregret.experts.losses import Square

PLAIN_MEAN, PLAIN_MEDIAN = "plain mean", "plain median"
GROUP_SUMS = ("rows", "blend", "plain_mean", "below", "live", "live_blend", "live_plain_mean")


class Scores:
    """An array of losses or forecasts has an entry for each row that is `scored`.

    `earlier` has the sums of rows that are left out, from `carried`.
    """

    def __init__(
        self, problem: Problem, predictions: Floats, live: Mask | None, earlier: Arrays
    ) -> None:
        self.scored: Mask = ~np.isnan(predictions + problem.outcomes)
        self.predictions, self.outcomes = predictions[self.scored], problem.outcomes[self.scored]
        self.loss = problem.loss.on(self.scored)
        self.losses = self.loss(self.predictions, self.outcomes)
        self.total = np.array([len(self.losses), self.losses.sum()]) + earlier.get("total", 0)
        self.problem, self._live, self._earlier = problem, live, earlier

    def carried(self, markers: Mask) -> Arrays:
        """All the sums, for a later table that begins with these rows."""
        keys = self.problem.keys
        groups, series = pd.unique(keys.groups[markers]), pd.unique(keys.series[markers])
        lead_series, lead_moments, leads = self.leads
        numbers = np.zeros(len(self.by_series), np.int64)
        numbers[series] = range(len(series))
        sums = {
            "total": self.total,
            "by_group": self.by_group[groups],
            "by_expert": self.by_expert,
            "by_series": self.by_series[series],
            "by_range": self.by_range,
            "lead_series": numbers[lead_series],
            "lead_moments": lead_moments,
            "leads": leads,
        }
        if isinstance(self.loss, Square):
            sums["error_products"] = self.error_products
        return sums

    def mean_loss(self, predictions: Floats) -> float:
        return float(self.loss(predictions, self.outcomes).mean())

    @cached_property
    def forecasts(self) -> Floats:
        values = self.problem.forecasts.values
        return values if self.scored.all() else values[self.scored]

    @cached_property
    def plain_means(self) -> Floats:
        means: Floats = np.nanmean(self.forecasts, axis=1)
        return means

    @property
    def filled(self) -> Floats:
        """The forecasts, with the plain mean in place of an absent one."""
        return np.where(np.isnan(self.forecasts), self.plain_means[:, None], self.forecasts)

    @cached_property
    def error_products(self) -> Floats:
        """For each pair of experts. They give the square loss of any fixed weights."""
        errors = self.filled - self.outcomes[:, None]
        return self._add("error_products", errors.T @ errors)

    @cached_property
    def plain_losses(self) -> Floats:
        return self.loss(self.plain_means, self.outcomes)

    @cached_property
    def expert_losses(self) -> Floats:
        return np.array([self._where_present(column) for column in self.forecasts.T]).T

    @cached_property
    def benchmarks(self) -> dict[str, Floats]:
        """The forecasts that the blend is compared with."""
        found = {PLAIN_MEAN: self.plain_means, PLAIN_MEDIAN: _medians(self.forecasts)}
        rivals = self.problem.rivals
        for label, column in () if rivals is None else rivals.items():
            name = f"{label} (rival)" if label in ("blend", *found) else str(label)
            found[name] = column.to_numpy()[self.scored]
        return found

    @cached_property
    def by_group(self) -> Floats:
        """The `GROUP_SUMS`. An outcome is `below` if it is at most its prediction."""
        keys, ours, plain = self.problem.keys, self.losses, self.plain_losses
        live = np.zeros(len(ours)) if self._live is None else self._live[self.scored]
        below = self.outcomes <= self.predictions
        columns = [np.ones(len(ours)), ours, plain, below, live, live * ours, live * plain]
        return self._add("by_group", _sums(keys.groups[self.scored], columns, keys.groups))

    @cached_property
    def by_expert(self) -> Floats:
        """On each one's own rows: their number, its loss, the blend's, and the plain mean's."""
        sums = []
        for losses in self.expert_losses.T:
            has = ~np.isnan(losses)
            columns = losses, self.losses, self.plain_losses
            sums.append([has.sum(), *(column[has].sum() for column in columns)])
        return self._add("by_expert", np.array(sums))

    @cached_property
    def by_series(self) -> Floats:
        """For each series and benchmark, on the rows that it has: their number, and both losses."""
        series, sums = self.problem.keys.series, []
        for theirs in self._benchmark_losses:
            has = ~np.isnan(theirs)
            columns = [np.ones(has.sum()), self.losses[has], theirs[has]]
            sums.append(_sums(series[self.scored][has], columns, series))
        return self._add("by_series", np.stack(sums, axis=1))

    @cached_property
    def leads(self) -> tuple[Integers, np.ndarray, Floats]:
        """Each series and moment, and how much more each benchmark lost there, or NaN."""
        keys = self.problem.keys
        series, moments = keys.series[self.scored], instants(keys.moments)[self.scored]
        leads = pd.DataFrame(self._benchmark_losses.T - self.losses[:, None])
        sums = leads.groupby([series, moments], sort=False).sum(min_count=1)
        series, moments = (sums.index.get_level_values(level).to_numpy() for level in (0, 1))
        return (
            self._append("lead_series", series),
            self._append("lead_moments", moments),
            self._append("leads", sums.to_numpy()),
        )

    @cached_property
    def by_range(self) -> Floats:
        """A central range of quantiles; how often the blend and each benchmark held; and of how
        many outcomes. A range may have several rows.
        """
        keys, found = self.problem.keys, []
        candidates = np.array([self.predictions, *self.benchmarks.values()])
        if isinstance(keys.tau, np.ndarray):
            levels, numbers = keys.tau[self.scored].round(9), forecast_numbers(keys)[self.scored]
            for level in np.unique(levels[levels < 0.5]):
                low, high = (np.flatnonzero(levels == end) for end in (level, round(1 - level, 9)))
                _, lows, highs = np.intersect1d(numbers[low], numbers[high], return_indices=True)
                low, high = low[lows], high[highs]
                lower, upper = candidates[:, low], candidates[:, high]
                held = (lower <= self.outcomes[low]) & (self.outcomes[high] <= upper)
                judged = ~np.isnan(lower + upper)
                found.append([round(1 - 2 * level, 9), *held.sum(axis=1), *judged.sum(axis=1)])
        return self._append("by_range", np.reshape(found, (-1, 1 + 2 * len(candidates))))

    @cached_property
    def _benchmark_losses(self) -> Floats:
        return np.array([self._where_present(values) for values in self.benchmarks.values()])

    def _where_present(self, predictions: Floats) -> Floats:
        losses, has = np.full(len(predictions), math.nan), ~np.isnan(predictions)
        losses[has] = self.loss.on(has)(predictions[has], self.outcomes[has])
        return losses

    def _add(self, name: str, sums: Floats) -> Floats:
        """New groups and series come last."""
        if (earlier := self._earlier.get(name)) is not None:
            sums[: len(earlier)] += earlier
        return sums

    def _append(self, name: str, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([self._earlier[name], rows]) if self._earlier else rows


def _sums(numbers: Integers, columns: list[np.ndarray], all_numbers: Integers) -> Floats:
    count = all_numbers.max() + 1
    return np.array([np.bincount(numbers, column, count) for column in columns], np.float64).T


def _medians(forecasts: Floats) -> Floats:
    """Of the forecasts present in each row. NumPy's own is ten times slower on rows with gaps."""
    ordered, rows = np.sort(forecasts, axis=1), np.arange(len(forecasts))
    present = (~np.isnan(forecasts)).sum(axis=1)
    middles: Floats = (ordered[rows, (present - 1) // 2] + ordered[rows, present // 2]) / 2
    return middles
