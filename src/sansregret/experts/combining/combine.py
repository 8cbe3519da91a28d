"""`combine`: the running blend of a table of forecasts."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.experts.combining.checkpoint import Relay
from sansregret.experts.combining.combination import Combination
from sansregret.experts.combining.problem import Problem
from sansregret.experts.combining.quantiles import (
    blend_by_group,
    blend_pooled,
    forecast_numbers,
    uncross,
)
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.arrays import (
    Data,
    aligned,
    as_experts,
    as_numbers,
    as_prior,
    labelled,
    unordered_matrix,
)
from sansregret.experts.inputs.chronology import check_order_of_hours
from sansregret.experts.inputs.keys import Delay, read_keys
from sansregret.experts.kernels.blender import Blends
from sansregret.experts.losses import AnyLoss, as_criterion
from sansregret.experts.rules.expert_rule import AnyRule
from sansregret.experts.rules.rule_names import parse
from sansregret.tables import Names


def combine(
    forecasts: Data,
    outcomes: Data,
    rule: AnyRule = "auto",
    loss: AnyLoss = None,
    *,
    by: Any = None,
    time: Any = None,
    issued: Any = None,
    tau: Any = None,
    prior: Data | None = None,
    rival: Any = None,
    block: int = 1,
    delay: Delay = 0,
) -> Combination:
    """Blend forecasts row by row, with weights learned from the outcomes known by then.

    A row may use the outcomes of its own group whose `time` is before its own and, if it has an
    `issued`, at or before that. `by`, `time`, `issued` and `tau` each take a value for each row,
    or the name of a column of `forecasts` or of a level of its index.

    Args:
        forecasts: A column for each expert, in which NaN is absent. Without `time`, the rows of a
            group run oldest first.
        outcomes: One for each row. A row with NaN gets a prediction, and teaches nothing.
        rule: A spec such as "fixed-share:alpha=0.01", or an object such as `Ridge()`.
        loss: "square" (the default), "absolute", "percentage", "pinball", "log", "brier", or your
            own: see `Loss`.
        by: One key or several, such as the series and the horizon. Each group has its own weights.
        time: The moment that each row forecasts: a date or a number. Rows may be in any order.
        issued: The moment at which each row's forecasts were made.
        tau: The quantile to aim at, with the pinball loss. With one for each row, a
            forecast's quantiles never cross, and under "auto" all groups learn from each other.
        prior: The weights to start from, in order or by name.
        rival: A forecast to compare the blend with, or a frame of several. It is no part of the
            blend. The name of a column of `forecasts` takes that column out of the experts.
        block: How many rows of a group are issued together, counting from the first.
        delay: How late outcomes are published: a time such as "7d", or the number of rows just
            before a block that have no outcome yet when it is issued.

    Examples:
        >>> mix = sr.experts.combine({"low": [1, 2, 3], "high": [3, 4, 5]}, [3, 4, None], "mlpoly")
        >>> mix.predictions.tolist(), mix.mean_loss
        ([2.0, 4.0, 5.0], 0.5)
    """
    forecasts, outcomes = labelled(forecasts, "forecasts"), labelled(outcomes, "outcomes")
    if isinstance(forecasts, pd.DataFrame):
        outcomes = aligned(outcomes, forecasts.index, "outcomes", "forecasts")
        forecasts, keys = read_keys(forecasts, by, time, issued, tau, block, delay)
        names = [rival] if isinstance(rival, str) else rival
        if isinstance(names, list) and names and all(isinstance(name, str) for name in names):
            forecasts, rival = _without(forecasts, names)
        headings.check_only_experts(forecasts.columns)
        _check_outcomes_are_no_expert(forecasts, outcomes)
        matrix = unordered_matrix(forecasts, "forecasts", gaps=True)
    else:
        matrix = unordered_matrix(forecasts, "forecasts", gaps=True)
        if isinstance(outcomes, pd.Series) and len(outcomes) == len(matrix.rounds):
            matrix = matrix._replace(rounds=outcomes.index)
        rows = matrix.frame(matrix.values) if isinstance(outcomes, pd.Series) else matrix.values
        _, keys = read_keys(rows, by, time, issued, tau, block, delay)
    values = as_outcomes(outcomes, keys.rows)
    check_order_of_hours(keys.time, keys.issued, keys.by, values)
    if rival is not None:
        rival = _as_rivals(rival, matrix.rounds, isinstance(forecasts, pd.DataFrame))
    recipe, criterion = parse(rule), as_criterion(loss, keys.tau)
    weights, target = as_prior(prior, matrix.experts), getattr(outcomes, "name", None)
    return blend(Problem(recipe, criterion, matrix, values, keys, weights, target, rival))


def blend(problem: Problem) -> Combination:
    return Combination(problem, issue_all(problem))


def issue_all(problem: Problem, relay: Relay | None = None) -> Blends:
    taus = problem.keys.tau
    if not isinstance(taus, np.ndarray):
        return blend_by_group(problem, relay)
    if problem.rule.pools_quantiles:
        return blend_pooled(problem, taus, relay)
    numbers, blends = forecast_numbers(problem.keys), blend_by_group(problem, relay)
    uncross(blends, numbers, taus)
    return blends


def as_outcomes(outcomes: Data, rows: int) -> Floats:
    values = as_numbers(outcomes, "outcomes", gaps=True)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"There are {rows:,} rows of forecasts, but outcomes of the shape {values.shape}. "
            "Give one for each row, with NaN where it is not known yet."
        )
    return values.ravel()


def _without(forecasts: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The other columns, and these."""
    finder = Names([str(label) for label in forecasts.columns], "column", "the forecasts")
    labels = forecasts.columns[[finder.find(name) for name in names]]
    return forecasts.drop(columns=labels), forecasts[labels]


def _as_rivals(rival: Any, rounds: pd.Index, by_label: bool) -> pd.DataFrame:
    rival = labelled(rival, "rivals")
    values = as_numbers(
        aligned(rival, rounds, "rivals", "forecasts") if by_label else rival, "rivals", gaps=True
    )
    if values.ndim not in (1, 2) or len(values) != len(rounds) or not values.size:
        raise InputError(
            f"There are {len(rounds):,} rows of forecasts, but `rival` has the shape "
            f"{values.shape}. Give a value for each row, with NaN where it has none."
        )
    if isinstance(rival, pd.DataFrame):
        return pd.DataFrame(values, columns=as_experts(rival.columns))
    if values.ndim == 2:
        return pd.DataFrame(values).rename(columns=lambda place: f"rival {place + 1}")
    return pd.DataFrame({getattr(rival, "name", None) or "rival": values})


def _check_outcomes_are_no_expert(forecasts: pd.DataFrame, outcomes: Any) -> None:
    name = getattr(outcomes, "name", None)
    if name in headings.among(forecasts, headings.OUTCOME) and np.array_equal(
        as_numbers(forecasts[name], "forecasts", gaps=True),
        as_numbers(outcomes, "outcomes", gaps=True),
        equal_nan=True,
    ):
        raise InputError(f"The forecasts hold {name}, the outcomes themselves. Leave it out.")
