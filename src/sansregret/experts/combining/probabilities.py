"""Blends of probabilities over several outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_count, show_some
from sansregret.errors import InputError
from sansregret.experts.combining.combine import blend
from sansregret.experts.combining.problem import Problem
from sansregret.experts.inputs.arrays import (
    Data,
    ExpertMatrix,
    aligned,
    as_numbers,
    as_prior,
    as_rows,
    labelled,
)
from sansregret.experts.inputs.keys import RowKeys, read_keys
from sansregret.experts.inputs.timetable import timetable_of
from sansregret.experts.losses import LEAST_PROBABILITY, as_criterion
from sansregret.experts.rules.expert_rule import AnyRule
from sansregret.experts.rules.rule_names import parse
from sansregret.parameters import look_up

SUM_TOLERANCE = 0.02
"""Published probabilities are rounded. Those that miss 1 by less than this are rescaled."""


@dataclass(frozen=True, eq=False, repr=False)
class ProbabilityBlend:
    """What `combine_probabilities` returns. Losses are means over the rows with an outcome.

    Examples:
        >>> sr.experts.combine_probabilities([[[1, 0], [0, 1]]], [0], loss="brier")
        auto: 1 row, 2 outcomes, 2 experts, mean brier loss 0.5
    """

    rule: str
    loss: str
    predictions: pd.DataFrame
    """A column for each outcome. Each row adds up to 1."""
    weights: pd.DataFrame
    next_weights: "pd.Series[float] | pd.DataFrame"
    mean_loss: float
    plain_mean_loss: float
    expert_losses: "pd.Series[float]"
    """Each expert's, on its own rows."""

    def __repr__(self) -> str:
        rows, outcomes = self.predictions.shape
        return (
            f"{self.rule}: {show_count(rows, 'row')}, {outcomes:,} outcomes, "
            f"{show_count(len(self.expert_losses), 'expert')}, "
            f"mean {self.loss} loss {self.mean_loss:g}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>{self.predictions.to_html(max_rows=10, max_cols=20)}"


def combine_probabilities(
    forecasts: Data,
    outcomes: Data,
    rule: AnyRule = "auto",
    loss: str = "log",
    *,
    by: Any = None,
    time: Any = None,
    issued: Any = None,
    prior: Data | None = None,
    block: int = 1,
    delay: int = 0,
) -> ProbabilityBlend:
    """Blend probabilities over several outcomes, with one set of weights, so that they add up to 1.

    The log loss is −ln p(what happened). The Brier loss is Σ (p − 1 if it happened, else p)².

    Args:
        forecasts: For each expert's name, a table with a column for each outcome. Or an array of
            rows by experts by outcomes. A row of NaN is an absent expert.
        outcomes: For each row, the column that came true, or None if that is not known yet.
        rule: A spec or a rule object.
        loss: "log" or "brier".
        by: As in `combine`.
        time: As in `combine`.
        issued: As in `combine`.
        prior: The weights to start from, in order or by name.
        block: How many rows of a group are issued together.
        delay: How many of the rows just before a block have no outcome yet.

    Examples:
        >>> bookie = pd.DataFrame({"home": [0.6, 0.5], "draw": [0.3, 0.3], "away": [0.1, 0.2]})
        >>> model = pd.DataFrame({"home": [0.2, 0.1], "draw": [0.3, 0.3], "away": [0.5, 0.6]})
        >>> forecasts = {"bookie": bookie, "model": model}
        >>> mix = sr.experts.combine_probabilities(forecasts, ["home", None], "mlpoly")
        >>> mix.predictions["home"].round(2).tolist()
        [0.4, 0.5]
    """
    recipe, loss = parse(rule), look_up(str(loss), ("log", "brier"), "loss")
    if recipe.name in ("median", "ridge"):
        raise InputError(f"The probabilities that {recipe.name} gives would not add up to 1.")
    values, rounds, experts, classes = _as_cube(forecasts)
    outcomes = aligned(labelled(outcomes, "outcomes"), rounds, "outcomes", "forecasts")
    happened = _as_indicators(outcomes, classes, len(rounds))
    _, keys = read_keys(pd.DataFrame(index=rounds), by, time, issued, None, block, delay)
    # Each outcome is a row of its own. The log loss learns only from the one that came true.
    count, taught = len(classes), happened
    if loss == "log":
        taught = np.where(happened == 1, 1.0, np.nan)
    rows = values.transpose(0, 2, 1).reshape(-1, len(experts))
    matrix = ExpertMatrix(np.ascontiguousarray(rows), pd.RangeIndex(len(rows)), experts)
    keys, weights = _for_each(keys, count, values), as_prior(prior, experts)
    mix = blend(Problem(recipe, as_criterion(loss, None), matrix, taught.ravel(), keys, weights))
    predictions = np.asarray(mix.predictions, np.float64).reshape(-1, count)

    def mean_loss(chances: Floats) -> float:
        given = np.maximum((chances * happened).sum(axis=1), LEAST_PROBABILITY)
        losses = -np.log(given) if loss == "log" else ((chances - happened) ** 2).sum(axis=1)
        return float(pd.Series(losses).mean())

    present = ~np.isnan(values[:, :, :1])
    plain = np.nansum(values, axis=1) / np.where(present.any(axis=1), present.sum(axis=1), np.nan)
    return ProbabilityBlend(
        str(recipe),
        loss,
        pd.DataFrame(predictions, rounds, classes),
        mix.weights.iloc[::count].set_axis(rounds),
        mix.next_weights,
        mean_loss(predictions),
        mean_loss(plain),
        pd.Series([*map(mean_loss, values.transpose(1, 0, 2))], experts, name="mean_loss"),
    )


def _for_each(keys: RowKeys, count: int, values: Floats) -> RowKeys:
    """The keys of `count` rows for each of these, which know what it knows."""
    timetable = timetable_of(keys, lambda: [*values.reshape(keys.rows, -1).T])
    turns = np.argsort(timetable.rows)
    time, issued = (pd.Index(each.repeat(count)) for each in (turns, timetable.known[turns] - 1))
    by = [key.repeat(count) for key in keys.by]
    return RowKeys(keys.rows * count, by, time, issued)


def _as_cube(forecasts: Any) -> tuple[Floats, pd.Index, pd.Index, pd.Index]:
    if isinstance(forecasts, pd.DataFrame) and forecasts.columns.nlevels == 2:
        forecasts = {name: forecasts[name] for name in forecasts.columns.unique(0)}
    if isinstance(forecasts, Mapping) and forecasts:
        tables = [pd.DataFrame(labelled(table, "forecasts")) for table in forecasts.values()]
        (rounds, classes), experts = tables[0].axes, pd.Index(list(forecasts))
        tables = [aligned(table, rounds, "forecasts", "first expert") for table in tables]
        values = np.stack(
            [as_rows(table, classes, "probabilities", gaps=True) for table in tables], 1
        )
    else:
        values = as_numbers(forecasts, "probabilities", gaps=True)
        if values.ndim != 3 or not values.size:
            raise InputError(
                "Give a table of probabilities for each expert's name, "
                "or an array of rows by experts by outcomes."
            )
        rounds, experts, classes = map(pd.RangeIndex, values.shape)
    sums = values.sum(axis=2, keepdims=True)
    fits = (np.abs(sums - 1) <= SUM_TOLERANCE) & (values >= 0)
    if (faults := ~fits.all(axis=2) & ~np.isnan(values).all(axis=2)).any():
        row, expert = np.argwhere(faults)[0]
        raise InputError(
            f"The probabilities of {experts[expert]} in row {rounds[row]} must be at least 0 and "
            "add up to 1, or all be missing."
        )
    return values / sums, rounds, experts, classes


def _as_indicators(outcomes: Any, classes: pd.Index, rows: int) -> Floats:
    """1 for what happened, 0 for the rest, and NaN where that is not known."""
    if np.shape(outcomes) != (rows,):
        raise InputError(
            f"Give one outcome for each of the {rows:,} rows, with None if it is not known."
        )
    labels = pd.Index(outcomes, dtype=object)
    places = classes.astype(object).get_indexer(labels)
    if (strays := (places < 0) & labels.notna()).any():
        raise InputError(f"The outcome {labels[strays][0]} is none of {show_some(classes)}.")
    return np.where(places[:, None] >= 0, places[:, None] == np.arange(len(classes)), np.nan)
