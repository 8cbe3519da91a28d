"""Matches the rows of two tables by their keys, as outcomes must be to forecasts."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from sansregret.arrays import Integers
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.experts.files.columns import Column, Columns, is_blank
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import kind_of
from sansregret.experts.inputs.keys import number
from sansregret.tables import plain


def shared_numbers(left: pd.DataFrame, right: pd.DataFrame) -> tuple[Integers, Integers]:
    """A number for each row of two tables with the same columns. Equal rows get the same."""
    keys = []
    for label in left:
        pair = [left[label], right[label]]
        kinds = {kind_of(column) for column in pair}
        if len(kinds) > 1 and kinds != {"numbers", "text"}:
            raise InputError(
                f"{label} holds {' in one table and '.join(sorted(kinds))} in the other."
            )
        keys.append(pd.concat([column.astype(str) for column in pair] if len(kinds) > 1 else pair))
    codes = number(keys, len(left) + len(right))
    return codes[: len(left)], codes[len(left) :]


def with_outcomes(table: ForecastTable, truths: list[Columns], target: str | None) -> ForecastTable:
    """The table, with the outcomes that other tables have for its rows' times and series."""
    found = reduce(pd.Series.fillna, (_outcomes_in(truth, table, target) for truth in truths))
    notes = table.notes
    if found.isna().all():
        sources = show_some(truth.source for truth in truths)
        first = ", ".join(f"{name} {show_date(key.iloc[0])}" for name, key in table.keys.items())
        notes = (*notes, f"No outcome in {sources} matches these forecasts. The first has {first}.")
    times = pd.concat([_dated_rows(truth, table)[1] for truth in truths])
    outcomes = found.fillna(table.outcomes)
    return replace(table, outcomes=outcomes, outcomes_since=times.min(), notes=notes)


def with_first_outcomes(table: ForecastTable, truth: Columns, target: str | None) -> ForecastTable:
    """The table, with its outcomes as they were first published, if `truth` has their versions."""
    if not truth.has("as_of"):
        return table
    latest = table.outcomes
    first = _outcomes_in(truth, table, target, "first").fillna(latest).where(latest.notna())
    if first.equals(latest):
        return table
    return replace(table, first_outcomes=np.array(first, np.float64))


def _dated_rows(truth: Columns, table: ForecastTable) -> tuple[Columns, Column]:
    """The rows that hold the outcome of some time, and those times."""
    for label in truth.among(headings.OUTPUT_TYPE):  # these hold indicators, not outcomes
        truth = truth.where(~truth.frame[label].isin(["pmf", "cdf"]))
    others = truth.frame.columns.drop(truth.among(["asof"]))
    dates = truth.among([plain(table.time), *headings.TIME, "date"])
    dates = dates or list(filter(truth.is_dated, others))
    if table.time is None or not dates:
        raise InputError(
            f"The forecasts and {truth.source} both need a `time`, to be matched by. If they have "
            "none, copy the outcomes to a column y beside the forecasts, and leave `outcomes` out."
        )
    truth = truth.where(~is_blank(truth.frame[dates[0]]))  # as a season's peak has none
    return truth, truth.moments(dates[0]) if len(truth.frame) else pd.Series([], dtype=object)


def _outcomes_in(
    truth: Columns, table: ForecastTable, target: str | None, version: str = "last"
) -> "pd.Series[float]":
    (truth, times), versions = _dated_rows(truth, table), truth.among(["asof"])
    values = [truth.find(target)] if target else truth.among((*headings.OUTCOME, "value"))
    if not values:
        raise InputError(
            f"Which column of {truth.source} holds the outcomes? Name it in `target`. "
            f"It has {show_some(truth.frame)}."
        )
    if truth.frame.empty:
        return pd.Series(np.nan, table.keys.index, name=values[0])
    for label in versions:
        truth = truth._replace(frame=truth.frame.iloc[truth.moments(label).argsort(kind="stable")])
    keys = pd.DataFrame({table.time: times[truth.frame.index]})
    for name in table.keys.columns.drop([table.time, table.issued, table.tau], errors="ignore"):
        if found := truth.among([plain(name)]):
            keys[name] = truth.key(found[0])
        elif plain(name) not in headings.HORIZON and table.keys[name].nunique() > 1:
            raise InputError(
                f"{truth.source} has no column {name}, so its outcomes cannot be matched."
            )
    outcomes = truth.outcomes(values[0])
    # A hub may repeat each outcome for only some of the horizons. It holds for the others too.
    for labels in keys.columns.drop(headings.among(keys, headings.HORIZON)), keys.columns:
        ours, theirs = shared_numbers(table.keys[labels], keys[labels])
        known = outcomes.groupby(theirs)
        editions = [theirs, *(truth.frame[label].to_numpy() for label in versions)]
        if (outcomes.groupby(editions).nunique() <= 1).all():
            return pd.Series(known.agg(version).reindex(ours).to_numpy(), name=values[0])
    raise InputError(f"{truth.source} has different outcomes for one {', '.join(keys.columns)}.")
