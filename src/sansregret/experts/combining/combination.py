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
from sansregret.experts.combining.comparisons import compare, medians, ranges_held
from sansregret.experts.combining.intervals import Intervals, track_bounds
from sansregret.experts.combining.quantiles import forecast_numbers
from sansregret.experts.inputs.arrays import ExpertMatrix
from sansregret.experts.inputs.keys import RowKeys
from sansregret.experts.inputs.timetable import Timetable
from sansregret.experts.kernels.blender import Blends
from sansregret.experts.losses import LossFunction

PLAIN_MEAN, PLAIN_MEDIAN = "plain mean", "plain median"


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
        target: The name of the outcomes, if they have one.
        first_outcomes: If the outcomes came in several versions: the earliest, which it learned.
        live: From a `Logbook`: whether each prediction was issued before its outcome was known.

    Examples:
        >>> mix = sr.experts.combine({"low": [1, 2], "high": [3, 4]}, [3, 4], "mlpoly")
        >>> mix.mean_loss, mix.plain_mean_loss, mix.best_expert
        (0.5, 1.0, 'high')
    """

    def __init__(
        self,
        rule: str,
        loss: LossFunction,
        forecasts: ExpertMatrix,
        outcomes: Floats,
        keys: RowKeys,
        timetable: Timetable,
        blends: Blends,
        target: Hashable,
        rivals: pd.DataFrame | None = None,
        first_outcomes: Floats | None = None,
    ) -> None:
        self.rule, self.loss, self.keys, self.target = rule, loss.name, keys, target
        self.predictions = pd.Series(
            blends.predictions.copy(), forecasts.rounds, name="prediction", copy=False
        )
        self.weights = forecasts.frame(blends.weights)
        self._criterion, self._forecasts, self._outcomes = loss, forecasts, outcomes
        self._timetable, self._blends, self._rivals = timetable, blends, rivals
        self.first_outcomes = first_outcomes
        self.live: pd.Series[bool] | None = None

    @property
    def corrections(self) -> "pd.Series[float]":
        """What each prediction adds to its weighted forecasts, as for a bias that they share."""
        return pd.Series(
            self._blends.corrections, self._forecasts.rounds, name="correction", copy=True
        )

    @property
    def outcomes(self) -> "pd.Series[float]":
        """One for each row, and NaN where it is not known."""
        return pd.Series(self._outcomes, self._forecasts.rounds, name="outcome", copy=True)

    @property
    def next_weights(self) -> "pd.Series[float] | pd.DataFrame":
        """After every known outcome, with every expert present. With groups, a row for each."""
        weights, experts = self._blends.next_weights, self._forecasts.experts
        if self.keys.grouping:
            return pd.DataFrame(weights, self.keys.group_labels, experts, copy=True)
        return pd.Series(weights[0], experts, name="weight", copy=True)

    @property
    def rows_scored(self) -> int:
        return len(self._losses)

    @property
    def mean_loss(self) -> float:
        """The blend's, or NaN if no row can be scored."""
        return _mean(self._losses)

    @property
    def plain_mean_loss(self) -> float:
        """Of the mean of the forecasts present."""
        return _mean(self._plain_losses)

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
        series, moments = self.keys.series[self._scored], self.keys.moments[self._scored]
        rows = [
            compare(self._losses, self._loss_where_present(values), series, moments)
            for values in self._benchmarks.values()
        ]
        return pd.DataFrame(rows, list(self._benchmarks))

    @cached_property
    def ranges(self) -> pd.DataFrame:
        """For each central range of quantiles, such as 0.95, the share of the outcomes inside.

        There is a column for the `blend`, and for each row of `comparisons`.
        """
        keys, scored = self.keys, self._scored
        if not isinstance(keys.tau, np.ndarray):
            raise InputError("Ranges are for a `tau` in each row. Otherwise, call intervals().")
        forecasts = forecast_numbers(keys)[scored]
        predictions = {"blend": self._blends.predictions[scored]} | self._benchmarks
        return ranges_held(predictions, self._outcomes[scored], keys.tau[scored], forecasts)

    @cached_property
    def experts(self) -> pd.DataFrame:
        """For each expert: the rows it has, its mean loss, and the blend's on those same rows."""
        scores = [
            (np.count_nonzero(has), _mean(losses[has]), _mean(self._losses[has]))
            for losses in self._expert_losses.T
            for has in [~np.isnan(losses)]
        ]
        return pd.DataFrame(scores, self._forecasts.experts, ["rows", "mean_loss", "blend_loss"])

    @cached_property
    def best_expert(self) -> Hashable:
        """The one that beat the plain mean by most, on its own rows.

        Only experts with at least half as many rows as the busiest take part.
        """
        rows = self.experts["rows"]
        sums = [np.nansum(losses - self._plain_losses) for losses in self._expert_losses.T]
        excess = pd.Series(sums, rows.index) / rows
        best: Hashable = excess[2 * rows >= rows.max()].idxmin()
        return best

    @property
    def best_expert_loss(self) -> float:
        """The best expert's, on its own rows."""
        return float(self.experts["mean_loss"].to_dict()[self.best_expert])

    @cached_property
    def groups(self) -> pd.DataFrame:
        """For each group: the rows scored, the blend's mean loss, and the plain mean's."""
        labels, groups = self.keys.group_labels, self.keys.groups[self._scored]
        table = pd.DataFrame({"rows": np.bincount(groups, minlength=len(labels))}, labels)
        for name, losses in ("mean_loss", self._losses), ("plain_mean_loss", self._plain_losses):
            table[name] = np.bincount(groups, losses, len(labels)) / table["rows"]
        return table

    @cached_property
    def group_changes(self) -> pd.DataFrame:
        """The scored `groups`, best first, with the `change` from the plain mean's loss as a share.

        The quantiles of one series are taken together.
        """
        table, losses = self.groups.dropna(), ["mean_loss", "plain_mean_loss"]
        if 0 < len(self.keys.by) < len(self.keys.grouping):
            sums = table[losses].mul(table["rows"], axis=0).assign(rows=table["rows"])
            sums = sums.groupby(level=list(range(len(self.keys.by)))).sum()
            table = sums[["rows"]].join(sums[losses].div(sums["rows"], axis=0))
        change = (table["mean_loss"] - table["plain_mean_loss"]) / table["plain_mean_loss"].abs()
        return table.assign(change=change.round(9).fillna(0.0)).sort_values("change", kind="stable")

    @cached_property
    def losses(self) -> pd.DataFrame:
        """Each row's, for the `blend` and for the `plain_mean`. NaN if it is not scored."""
        table = np.full((self.keys.rows, 2), np.nan)
        table[self._scored] = np.c_[self._losses, self._plain_losses]
        return pd.DataFrame(table, self._forecasts.rounds, ["blend", "plain_mean"])

    @property
    def expert_losses(self) -> pd.DataFrame:
        """For each row, each expert's loss. NaN if it is absent, or the row is not scored."""
        table = np.full(self._forecasts.values.shape, np.nan)
        table[self._scored] = self._expert_losses
        return self._forecasts.frame(table)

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
        rows, starts = self._timetable.rows, self._timetable.starts
        turns = np.arange(len(rows))
        last = np.maximum.reduceat(np.where(np.isnan(self._outcomes[rows]), -1, turns), starts[:-1])
        ahead = np.empty(len(rows), bool)
        ahead[rows] = turns > last.repeat(np.diff(starts))
        return ahead

    @property
    def coverage(self) -> "pd.Series[float]":
        """For each quantile, the share of the outcomes that were at or below its prediction."""
        if self.keys.tau is None:
            raise InputError("Coverage is for quantiles: give `tau`, or call intervals().")
        below = pd.Series(self._outcomes <= self._blends.predictions, name="coverage")[self._scored]
        levels = np.broadcast_to(self.keys.tau, self.keys.rows)[self._scored]
        return below.groupby(levels).mean().rename_axis("quantile")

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
        if isinstance(self.keys.tau, np.ndarray):
            raise InputError("These predictions are quantiles already, and need no `coverage`.")
        lower, upper = self._bounds(coverage)
        inside = (lower <= self._outcomes) & (self._outcomes <= upper)
        covered = np.where(np.isnan(lower + self._outcomes), np.nan, inside)
        table = pd.DataFrame(
            {"lower": lower, "upper": upper, "covered": covered}, self._forecasts.rounds
        )
        return Intervals(
            coverage, table["lower"], table["upper"], table["covered"], self.keys.moments
        )

    @property
    def best_blend(self) -> "pd.Series[float]":
        """The best fixed weights on the simplex, in hindsight: one set for all the rows."""
        return pd.Series(self._best_blend, self._forecasts.experts, name="weight", copy=True)

    @property
    def best_blend_loss(self) -> float:
        return _mean(self._loss_of(self._filled @ self._best_blend))

    @cached_property
    def best_linear(self) -> "pd.Series[float]":
        """The best fixed weights of any sign and sum, in hindsight, by least squares."""
        if self.loss != "square":
            raise InputError(f"best_linear is for the square loss, not the {self.loss} loss.")
        weights, seen = np.zeros(len(self._seen)), self._seen
        weights[seen] = np.linalg.lstsq(self._filled[:, seen], self._scored_outcomes)[0]
        return pd.Series(weights, self._forecasts.experts, name="weight")

    @property
    def best_linear_loss(self) -> float:
        return _mean(self._loss_of(self._filled @ self.best_linear.to_numpy()))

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
        own = self._expert_losses
        losses = np.where(np.isnan(own), self._plain_losses[:, None], own)
        losses[:, ~self._seen] = losses.max(axis=1, keepdims=True) + 1
        path, places = np.zeros(len(losses), np.int64), self._scored.cumsum() - 1
        for rows in np.split(self._timetable.rows, self._timetable.starts[1:-1]):
            stretch: Integers = places[rows[self._scored[rows]]]
            path[stretch] = oracles.best_path(losses[stretch], int(switches))
        names, rounds = self._forecasts.experts[path], self._forecasts.rounds[self._scored]
        return BestSequence(
            pd.Series(names, rounds, name="expert"), _mean(losses[range(len(path)), path])
        )

    def __repr__(self) -> str:
        rows, n = self.weights.shape
        count = len(self._blends.next_weights)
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
    def _scored(self) -> Mask:
        return ~np.isnan(self._blends.predictions + self._outcomes)

    @cached_property
    def _scored_outcomes(self) -> Floats:
        return self._outcomes[self._scored]

    @cached_property
    def _scored_criterion(self) -> LossFunction:
        return self._criterion.on(self._scored)

    @cached_property
    def _losses(self) -> Floats:
        return self._loss_of(self._blends.predictions[self._scored])

    @cached_property
    def _scored_forecasts(self) -> Floats:
        if not self.rows_scored:
            raise InputError("No row has both an outcome and a forecast, so none can be scored.")
        values = self._forecasts.values
        return values if self._scored.all() else values[self._scored]

    @cached_property
    def _plain_means(self) -> Floats:
        means: Floats = np.nanmean(self._scored_forecasts, axis=1)
        return means

    @cached_property
    def _plain_losses(self) -> Floats:
        return self._loss_of(self._plain_means)

    @cached_property
    def _benchmarks(self) -> dict[str, Floats]:
        """What each forecast that the blend is compared with says of the scored rows."""
        found = {PLAIN_MEAN: self._plain_means, PLAIN_MEDIAN: medians(self._scored_forecasts)}
        for label, column in () if self._rivals is None else self._rivals.items():
            name = f"{label} (rival)" if label in ("blend", *found) else str(label)
            found[name] = column.to_numpy()[self._scored]
        return found

    @cached_property
    def _expert_losses(self) -> Floats:
        table = np.empty(self._scored_forecasts.shape[::-1])
        for losses, forecasts in zip(table, self._scored_forecasts.T, strict=True):
            losses[:] = self._loss_where_present(forecasts)
        return table.T

    @cached_property
    def _seen(self) -> Mask:
        return np.asarray(~np.isnan(self._scored_forecasts).all(axis=0))

    @property
    def _filled(self) -> Floats:
        forecasts = self._scored_forecasts
        return np.where(np.isnan(forecasts), self._plain_means[:, None], forecasts)

    @cached_property
    def _best_blend(self) -> Floats:
        weights, filled = np.zeros(len(self._seen)), self._filled[:, self._seen]
        weights[self._seen] = self._scored_criterion.best_blend(filled, self._scored_outcomes)
        return weights

    def _bounds(self, coverage: float) -> Floats:
        taught = self._outcomes if self.first_outcomes is None else self.first_outcomes
        return track_bounds(self._blends.predictions, taught, self.keys, self._timetable, coverage)

    def _loss_of(self, predictions: Floats) -> Floats:
        """Given one for each scored row."""
        return self._scored_criterion(predictions, self._scored_outcomes)

    def _loss_where_present(self, predictions: Floats) -> Floats:
        losses, has = np.full(len(predictions), np.nan), ~np.isnan(predictions)
        losses[has] = self._scored_criterion.on(has)(predictions[has], self._scored_outcomes[has])
        return losses


def _mean(losses: Floats) -> float:
    return float(losses.mean()) if len(losses) else math.nan
