"""A finished blend, and what it compares with."""

import math
from collections.abc import Hashable
from functools import cached_property
from html import escape
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_count
from sansregret.errors import InputError
from sansregret.experts import oracles
from sansregret.experts.combining.comparisons import compare
from sansregret.experts.combining.intervals import Intervals, as_coverage, judged, track_bounds
from sansregret.experts.combining.problem import Problem
from sansregret.experts.combining.scores import GROUP_SUMS, Scores
from sansregret.experts.kernels.blender import Blends


class BestSequence(NamedTuple):
    """The expert to have followed in each scored row, and the mean loss of doing so."""

    experts: pd.Series
    mean_loss: float


class Combination:
    """What `combine` returns. Losses are means over the rows with an outcome and a prediction.

    Comparisons are computed on first use. In those that are made with hindsight, the plain mean
    stands in for an absent expert.

    Attributes:
        predictions: One for each row, in the order given. NaN where every expert is absent.
        weights: Those behind each prediction, which is the weighted forecasts plus `corrections`.
        rows: How many were blended.
        target: The name of the outcomes, if they have one.
        first_outcomes: If the outcomes came in several versions: the earliest, which it learned.
        live: From a `Logbook`: whether each prediction was issued before its outcome was known.

    Examples:
        >>> mix = sr.experts.combine({"low": [1, 2], "high": [3, 4]}, [3, 4], "mlpoly")
        >>> mix.mean_loss, mix.plain_mean_loss, mix.best_expert
        (0.5, 1.0, 'high')
    """

    def __init__(self, problem: Problem, blends: Blends) -> None:
        self.rule, self.loss, self.target = str(problem.rule), problem.loss.name, problem.target
        self.keys, self.rows = problem.keys, problem.keys.rows
        self.predictions = pd.Series(
            blends.predictions, problem.forecasts.rounds, name="prediction", copy=True
        )
        self.weights = problem.forecasts.frame(blends.weights)
        self.first_outcomes = problem.first_outcomes
        self.live: pd.Series[bool] | None = None
        self._problem, self._forecasts, self._blends = problem, problem.forecasts, blends

    @property
    def corrections(self) -> "pd.Series[float]":
        """What each prediction adds to its weighted forecasts, as for a bias that they share."""
        return pd.Series(
            self._blends.corrections, self._forecasts.rounds, name="correction", copy=True
        )

    @property
    def outcomes(self) -> "pd.Series[float]":
        """One for each row, and NaN where it is not known."""
        return pd.Series(self._problem.outcomes, self._forecasts.rounds, name="outcome", copy=True)

    @property
    def next_weights(self) -> "pd.Series[float] | pd.DataFrame":
        """After every known outcome, with every expert present. With groups, a row for each."""
        weights, experts = self._blends.next_weights, self._forecasts.experts
        if self.keys.grouping:
            return pd.DataFrame(weights, self.keys.group_labels, experts, copy=True)
        return pd.Series(weights[0], experts, name="weight", copy=True)

    @property
    def rows_scored(self) -> int:
        return int(self._scores.total[0])

    @property
    def mean_loss(self) -> float:
        """The blend's, or NaN if no row can be scored."""
        return float(self._scores.total[1] / self.rows_scored) if self.rows_scored else math.nan

    @property
    def plain_mean_loss(self) -> float:
        """Of the mean of the forecasts present."""
        return float(self._group_sums["plain_mean"].sum() / self.rows_scored)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for the plain mean, the plain median and each rival, on the rows that it has.

        `mean_loss` is its own, `blend_loss` the blend's on the same rows, and `change` their ratio
        less 1. Large series decide those, so `change_by_series` counts each series equally: it is
        from the geometric mean of their own ratios. Each change has its p-value.

        Examples:
            >>> mix = sr.experts.combine([[1, 3], [2, 4]], [3, 4], "mlpoly", rival=[None, 5])
            >>> mix.comparisons[["rows", "mean_loss", "blend_loss"]]
                          rows  mean_loss  blend_loss
            plain mean       2        1.0         0.5
            plain median     2        1.0         0.5
            rival            1        1.0         0.0
        """
        scores, (series, moments, leads) = self._scores, self._some_scores.leads
        ranks = pd.factorize(moments, sort=True)[0]
        rows = [
            compare(scores.by_series[:, k], leads[:, k], series, ranks)
            for k in range(leads.shape[1])
        ]
        return pd.DataFrame(rows, list(scores.benchmarks))

    @cached_property
    def ranges(self) -> pd.DataFrame:
        """For each central range of quantiles, such as 0.95, the share of the outcomes inside.

        There is a column for the `blend`, and for each row of `comparisons`.
        """
        if not isinstance(self.keys.tau, np.ndarray):
            raise InputError("Ranges are for a `tau` in each row. Otherwise, call intervals().")
        names, table = ["blend", *self._some_scores.benchmarks], self._scores.by_range
        sums = pd.DataFrame(table[:, 1:]).groupby(pd.Index(table[:, 0], name="range")).sum()[::-1]
        held, judged = np.hsplit(sums.to_numpy(), 2)
        shares = pd.DataFrame(held / np.where(judged, judged, np.nan), sums.index, names)
        return shares.dropna(how="all")

    @cached_property
    def experts(self) -> pd.DataFrame:
        """For each expert: the rows it has, its mean loss, and the blend's on those same rows."""
        sums = pd.DataFrame(self._some_scores.by_expert, self._forecasts.experts)
        return _means(sums[0], mean_loss=sums[1], blend_loss=sums[2])

    @cached_property
    def best_expert(self) -> Hashable:
        """The one that beat the plain mean by most, on its own rows.

        Only experts with at least half as many rows as the busiest take part.
        """
        rows, sums = self.experts["rows"], self._scores.by_expert
        excess = (sums[:, 1] - sums[:, 3]) / rows
        best: Hashable = excess[2 * rows >= rows.max()].idxmin()
        return best

    @property
    def best_expert_loss(self) -> float:
        """The best expert's, on its own rows."""
        return float(self.experts["mean_loss"].to_dict()[self.best_expert])

    @cached_property
    def groups(self) -> pd.DataFrame:
        """For each group: the rows scored, the blend's mean loss, and the plain mean's."""
        sums = self._group_sums
        return _means(sums["rows"], mean_loss=sums["blend"], plain_mean_loss=sums["plain_mean"])

    @cached_property
    def group_changes(self) -> pd.DataFrame:
        """The scored `groups`, best first, with the `change` from the plain mean's loss as a share.

        The quantiles of one series are taken together.
        """
        sums = self._group_sums
        if 0 < len(self.keys.by) < len(self.keys.grouping):
            sums = sums.groupby(level=list(range(len(self.keys.by)))).sum()
        sums = sums[sums["rows"] > 0]
        table = _means(sums["rows"], mean_loss=sums["blend"], plain_mean_loss=sums["plain_mean"])
        change = (table["mean_loss"] - table["plain_mean_loss"]) / table["plain_mean_loss"].abs()
        return table.assign(change=change.round(9).fillna(0.0)).sort_values("change", kind="stable")

    @cached_property
    def losses(self) -> pd.DataFrame:
        """Each row's, for the `blend` and for the `plain_mean`. NaN if it is not scored."""
        table = np.full((self.keys.rows, 2), np.nan)
        table[self._scores.scored] = np.c_[self._scores.losses, self._scores.plain_losses]
        return pd.DataFrame(table, self._forecasts.rounds, ["blend", "plain_mean"])

    @property
    def expert_losses(self) -> pd.DataFrame:
        """For each row, each expert's loss. NaN if it is absent, or the row is not scored."""
        table = np.full(self._forecasts.values.shape, np.nan)
        table[self._scores.scored] = self._scores.expert_losses
        return self._forecasts.frame(table)

    @property
    def live_record(self) -> tuple[int, float, float]:
        """The scored rows that are `live`: their number, the blend's loss and the plain mean's."""
        sums = self._group_sums.sum()
        rows = int(sums["live"])
        return (
            rows,
            sums["live_blend"] / (rows or math.nan),
            sums["live_plain_mean"] / (rows or math.nan),
        )

    @property
    def p_value(self) -> float:
        """How often luck alone would set the blend this far from the plain mean, either way.

        It is Student's test on the difference in loss over ten stretches of time, which allows
        for errors that come in runs or that groups share. NaN with fewer than 20 moments.
        """
        return float(self.comparisons["p_value"].iloc[0]) if self.rows_scored else math.nan

    @property
    def ahead(self) -> Mask:
        """Which rows come after the last known outcome of their group."""
        return self._problem.ahead

    @property
    def coverage(self) -> "pd.Series[float]":
        """For each quantile, the share of the outcomes that were at or below its prediction."""
        if self.keys.tau is None:
            raise InputError("Coverage is for quantiles: give `tau`, or call intervals().")
        sums = pd.DataFrame(self._scores.by_group, columns=GROUP_SUMS)
        levels = np.empty(len(sums))
        levels[self.keys.groups] = self.keys.tau
        sums = sums.groupby(levels).sum().rename_axis("quantile")
        return (sums["below"] / sums["rows"]).dropna().rename("coverage")

    def intervals(self, coverage: float = 0.9) -> Intervals:
        """Intervals around the predictions, from the errors that were known when each was issued.

        Args:
            coverage: The share of the outcomes that they should hold.

        Examples:
            >>> noise = np.random.default_rng(0).normal(size=(2000, 3))
            >>> mix = sr.experts.combine(noise[:, 1:], noise[:, 0])
            >>> round(mix.intervals(0.8).reached, 2)
            0.8
        """
        bounds = track_bounds(self._problem, self._blends.predictions, as_coverage(coverage))
        return Intervals.of(self._problem, coverage, bounds, judged(bounds, self._problem.outcomes))

    @property
    def best_blend(self) -> "pd.Series[float]":
        """The best fixed weights on the simplex, in hindsight: one set for all the rows."""
        return pd.Series(self._best_blend[0], self._forecasts.experts, name="weight", copy=True)

    @property
    def best_blend_loss(self) -> float:
        return self._best_blend[1]

    @cached_property
    def best_linear(self) -> "pd.Series[float]":
        """The best fixed weights of any sign and sum, in hindsight, by least squares."""
        if self.loss != "square":
            raise InputError(f"best_linear is for the square loss, not the {self.loss} loss.")
        weights, seen, scores = np.zeros(len(self._seen)), self._seen, self._hindsight
        weights[seen] = np.linalg.lstsq(scores.filled[:, seen], scores.outcomes)[0]
        return pd.Series(weights, self._forecasts.experts, name="weight")

    @property
    def best_linear_loss(self) -> float:
        return self._hindsight.mean_loss(self._hindsight.filled @ self.best_linear.to_numpy())

    def best_sequence(self, switches: int) -> BestSequence:
        """The best expert to have followed, in hindsight, with changes along the way.

        Args:
            switches: The most changes of expert that each group may make.

        Examples:
            >>> mix = sr.experts.combine({"a": [1, 1, 1], "b": [2, 2, 2]}, [1, 2, 2])
            >>> mix.best_sequence(1).experts.tolist()
            ['a', 'b', 'b']
        """
        if not isinstance(switches, Integral) or switches < 0:
            raise InputError(f"switches is a whole number, at least 0, not {switches!r}.")
        scores, problem = self._hindsight, self._hindsight.problem
        own, scored = scores.expert_losses, scores.scored
        losses = np.where(np.isnan(own), scores.plain_losses[:, None], own)
        losses[:, ~self._seen] = losses.max(axis=1, keepdims=True) + 1
        path, places = np.zeros(len(losses), np.int64), scored.cumsum() - 1
        for rows in np.split(problem.timetable.rows, problem.timetable.starts[1:-1]):
            stretch: Integers = places[rows[scored[rows]]]
            path[stretch] = oracles.best_path(losses[stretch], int(switches))
        experts = pd.Series(problem.forecasts.experts[path], problem.forecasts.rounds[scored])
        return BestSequence(experts.rename("expert"), float(losses[range(len(path)), path].mean()))

    def __repr__(self) -> str:
        rows, (count, n) = self.rows, self._blends.next_weights.shape
        groups = f" in {show_count(count, 'group')}" if self.keys.grouping else ""
        return (
            f"{self.rule}: {show_count(rows, 'row')}{groups}, {show_count(n, 'expert')}, "
            f"mean {self.loss} loss {self.mean_loss:g}"
        )

    def _repr_html_(self) -> str:
        if not self.rows_scored:
            return f"<p>{escape(repr(self))}</p>"
        summary = f"{self!r}. The plain mean has {self.plain_mean_loss:g}."
        return f"<p>{escape(summary)}</p>{self.experts.to_html(max_rows=20)}"

    @cached_property
    def _scores(self) -> Scores:
        return Scores(self._problem, self._blends.predictions, None, {})

    @property
    def _some_scores(self) -> Scores:
        if not self.rows_scored:
            raise InputError("No row has both an outcome and a forecast, so none can be scored.")
        return self._scores

    @cached_property
    def _group_sums(self) -> pd.DataFrame:
        return pd.DataFrame(self._some_scores.by_group, self.keys.group_labels, GROUP_SUMS)

    @property
    def _hindsight(self) -> Scores:
        """Scores that leave no row out."""
        return self._some_scores

    @property
    def _seen(self) -> Mask:
        """The experts that have a scored row."""
        return np.asarray(self.experts["rows"] > 0)

    @cached_property
    def _best_blend(self) -> tuple[Floats, float]:
        """Its weights and its mean loss."""
        weights, seen, scores = np.zeros(len(self._seen)), self._seen, self._hindsight
        filled = scores.filled
        weights[seen] = scores.loss.best_blend(filled[:, seen], scores.outcomes)
        return weights, scores.mean_loss(filled @ weights)


def _means(rows: "pd.Series[float]", **sums: "pd.Series[float]") -> pd.DataFrame:
    means = {name: column / rows for name, column in sums.items()}
    return pd.DataFrame({"rows": rows.astype(np.int64), **means})
