"""`combine`: the running blend of a table of forecasts."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.experts.combining.batch import blend_table
from sansregret.experts.combining.combination import Combination
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.arrays import (
    Data,
    ExpertMatrix,
    aligned,
    as_numbers,
    as_prior,
    labelled,
    unordered_matrix,
)
from sansregret.experts.inputs.keys import RowKeys, read_keys
from sansregret.experts.inputs.timetable import timetable_of
from sansregret.experts.losses import AnyLoss, as_criterion
from sansregret.experts.rules.expert_rule import AnyRule
from sansregret.experts.rules.rule_names import parse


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
    block: int = 1,
    delay: int = 0,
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
        tau: The quantile to aim at, with the pinball loss. With one for each row, each quantile
            has its own weights, and each forecast's quantiles are then sorted, so none cross.
        prior: The weights to start from, in order or by name.
        block: How many rows of a group are issued together, counting from the first.
        delay: How many of the rows just before a block have no outcome yet when it is issued.

    Examples:
        >>> mix = sr.experts.combine({"low": [1, 2, 3], "high": [3, 4, 5]}, [3, 4, None], "mlpoly")
        >>> mix.predictions.tolist(), mix.mean_loss
        ([2.0, 4.0, 5.0], 0.5)
    """
    forecasts, outcomes = labelled(forecasts, "forecasts"), labelled(outcomes, "outcomes")
    if isinstance(forecasts, pd.DataFrame):
        outcomes = aligned(outcomes, forecasts.index, "outcomes", "forecasts")
        forecasts, keys = read_keys(forecasts, by, time, issued, tau, block, delay)
        headings.check_only_experts(forecasts.columns)
        _check_outcomes_are_no_expert(forecasts, outcomes)
        matrix = unordered_matrix(forecasts, "forecasts", gaps=True)
    else:
        matrix = unordered_matrix(forecasts, "forecasts", gaps=True)
        if isinstance(outcomes, pd.Series) and len(outcomes) == len(matrix.rounds):
            matrix = matrix._replace(rounds=outcomes.index)
        rows = matrix.frame(matrix.values) if isinstance(outcomes, pd.Series) else matrix.values
        _, keys = read_keys(rows, by, time, issued, tau, block, delay)
    return blend(
        matrix,
        as_outcomes(outcomes, keys.rows),
        keys,
        rule,
        loss,
        prior,
        getattr(outcomes, "name", None),
    )


def blend(
    matrix: ExpertMatrix,
    outcomes: Floats,
    keys: RowKeys,
    rule: AnyRule,
    loss: AnyLoss,
    prior: Data | None,
    target: Hashable = None,
) -> Combination:
    """`combine`, on inputs that have been read."""
    recipe, criterion = parse(rule), as_criterion(loss, keys.tau)
    criterion.check(outcomes)
    criterion.check_forecasts(matrix.values)
    weights = as_prior(prior, matrix.experts)
    timetable = timetable_of(keys, lambda: [outcomes, *matrix.values.T])
    blends = blend_table(recipe, criterion, weights, matrix.values, outcomes, keys, timetable)
    return Combination(str(recipe), criterion, matrix, outcomes, keys, timetable, blends, target)


def as_outcomes(outcomes: Data, rows: int) -> Floats:
    values = as_numbers(outcomes, "outcomes", gaps=True)
    if values.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"There are {rows:,} rows of forecasts, but outcomes of the shape {values.shape}. "
            "Give one for each row, with NaN where it is not known yet."
        )
    return values.ravel()


def _check_outcomes_are_no_expert(forecasts: pd.DataFrame, outcomes: Any) -> None:
    name = getattr(outcomes, "name", None)
    if name in headings.among(forecasts, headings.OUTCOME) and np.array_equal(
        as_numbers(forecasts[name], "forecasts", gaps=True),
        as_numbers(outcomes, "outcomes", gaps=True),
        equal_nan=True,
    ):
        raise InputError(f"The forecasts hold {name}, the outcomes themselves. Leave it out.")
