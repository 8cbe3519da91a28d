"""The running blend of a table of forecasts, and what it compares with."""

import math
from collections.abc import Hashable
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask
from sansregret.errors import InputError
from sansregret.experts.blending import Blender, Issuer, Settler, Timetable
from sansregret.experts.game import weights_of
from sansregret.experts.inputs import Data, Panel, aligned, as_numbers, as_panel, oldest_first
from sansregret.experts.losses import Criterion, Function, Loss, as_criterion
from sansregret.experts.rules import parse
from sansregret.loop import Loop


class Combination:
    """What `combine` returns. Losses are means over the rows with an outcome and a prediction.

    `predictions` is NaN, and `weights` all 0, in a row where every expert is absent.
    `next_weights` have learned from every outcome. Comparisons are computed on first use.
    """

    def __init__(
        self, rule: str, loss: Criterion, forecasts: Panel, outcomes: Floats, issuer: Issuer
    ) -> None:
        self.rule, self.loss = rule, loss.name
        self.predictions = pd.Series(issuer.predictions, forecasts.rounds, name="prediction")
        self.weights = forecasts.frame(issuer.weights)
        self.next_weights = weights_of(issuer.blender.learner, forecasts.experts)
        self._criterion, self._forecasts, self._outcomes = loss, forecasts, outcomes
        self._scored: Mask = ~np.isnan(issuer.predictions + outcomes)
        self._losses = loss(issuer.predictions[self._scored], outcomes[self._scored])

    @property
    def rows_scored(self) -> int:
        return len(self._losses)

    @property
    def mean_loss(self) -> float:
        """The blend's, or NaN if no row can be scored."""
        return _mean(self._losses)

    @cached_property
    def experts(self) -> pd.DataFrame:
        """For each expert: the rows it has, its mean loss, and the blend's on those same rows."""
        forecasts, outcomes = self._scored_rows()
        scores = []
        for column in forecasts.T:
            present = ~np.isnan(column)
            losses = self._criterion(column[present], outcomes[present])
            scores.append((len(losses), _mean(losses), _mean(self._losses[present])))
        return pd.DataFrame(scores, self._forecasts.experts, ["rows", "mean_loss", "blend_loss"])

    @property
    def best_expert(self) -> Hashable:
        """The one with the least mean loss on its own rows."""
        return self.experts["mean_loss"].idxmin()

    @property
    def best_expert_loss(self) -> float:
        return float(self.experts["mean_loss"].min())

    @cached_property
    def plain_mean_loss(self) -> float:
        """Of the mean of the forecasts present."""
        forecasts, outcomes = self._scored_rows()
        return _mean(self._criterion(np.nanmean(forecasts, axis=1), outcomes))

    @property
    def best_blend(self) -> "pd.Series[float]":
        """The best fixed weights in hindsight. The plain mean stands in for an absent expert."""
        return pd.Series(self._best_blend[0], self._forecasts.experts, name="weight")

    @property
    def best_blend_loss(self) -> float:
        return self._best_blend[1]

    def __repr__(self) -> str:
        rows, n = self.weights.shape
        return (
            f"{self.rule}: {rows:,} rows, {n:,} experts, mean {self.loss} loss {self.mean_loss:g}"
        )

    @cached_property
    def _best_blend(self) -> tuple[Floats, float]:
        forecasts, outcomes = self._scored_rows()
        absent = np.isnan(forecasts)
        seen = ~absent.all(axis=0)
        filled = np.where(absent, np.nanmean(forecasts, axis=1, keepdims=True), forecasts)[:, seen]
        weights = np.zeros(forecasts.shape[1])
        weights[seen] = self._criterion.best_blend(filled, outcomes)
        return weights, _mean(self._criterion(filled @ weights[seen], outcomes))

    def _scored_rows(self) -> tuple[Floats, Floats]:
        if not self.rows_scored:
            raise InputError("No row has both an outcome and a forecast, so none can be scored.")
        return self._forecasts.values[self._scored], self._outcomes[self._scored]


def combine(
    forecasts: Data,
    outcomes: Data,
    rule: str = "mlpoly",
    loss: str | Loss | Function = "square",
    *,
    tau: float | None = None,
    block: int = 1,
    delay: int = 0,
) -> Combination:
    """Blend forecasts row by row, with weights learned from earlier outcomes.

    Args:
        forecasts: A row for each round, oldest first, and a column for each expert. NaN is absent.
        outcomes: One for each row. A row with NaN gets a prediction, and teaches nothing.
        rule: A spec, such as "boa" or "fixed-share:alpha=0.01".
        loss: "square", "absolute", "percentage", "pinball", or your own: see `Loss`.
        tau: The quantile that the pinball loss aims at.
        block: How many rows are issued together, counting from the first.
        delay: How many of the rows just before a block have no outcome yet when it is issued.

    >>> mix = sr.experts.combine({"low": [1, 2, 3], "high": [3, 4, 5]}, [3, 4, None])
    >>> mix.predictions.tolist(), mix.mean_loss
    ([2.0, 4.0, 5.0], 0.5)
    """
    recipe, criterion = parse(rule), as_criterion(loss, tau)
    panel = as_panel(forecasts, "forecasts", gaps=True)
    if isinstance(forecasts, pd.DataFrame):
        outcomes = aligned(outcomes, panel.rounds, "outcomes", "forecasts")
    rows, n = panel.values.shape
    known = _as_outcomes(outcomes, rows)
    criterion.check(known)
    if isinstance(outcomes, pd.Series) and not isinstance(forecasts, pd.DataFrame):
        panel = panel._replace(rounds=oldest_first(outcomes.index, "outcomes"))
    blender = Blender.create(recipe.learner(n), panel.values)
    issuer, settler = Issuer.create(blender), Settler.create(blender, known, criterion)
    timing = _count("block", block, 1, rows), _count("delay", delay, 0, rows)
    Loop(Timetable(issuer, settler, *timing, np.zeros(1, np.int64))).run(rows, str(recipe), n)
    return Combination(str(recipe), criterion, panel, known, issuer)


def _as_outcomes(outcomes: Data, rows: int) -> Floats:
    values = as_numbers(outcomes, "outcomes", gaps=True)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"There are {rows:,} rows of forecasts, but outcomes of the shape {values.shape}. "
            "Give one for each row, with NaN where it is not known yet."
        )
    return values.ravel()


def _count(name: str, value: int, least: int, rows: int) -> int:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} is a whole number of rows, at least {least}, not {value!r}.")
    return min(int(value), rows)


def _mean(losses: Floats) -> float:
    return float(losses.mean()) if len(losses) else math.nan
