"""Matches the rows of two tables by their keys, as outcomes must be to forecasts."""

from dataclasses import replace
from typing import Any

import pandas as pd

from sansregret.arrays import Integers
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.sources import Columns
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import holds_dates
from sansregret.experts.inputs.keys import number
from sansregret.tables import plain


def shared_numbers(left: pd.DataFrame, right: pd.DataFrame) -> tuple[Integers, Integers]:
    """A number for each row of two tables with the same columns. Equal rows get the same."""
    keys = []
    for label in left:
        pair = [left[label], right[label]]
        kinds = {_kind(column) for column in pair}
        if len(kinds) > 1 and kinds != {"numbers", "text"}:
            raise InputError(
                f"{label} holds {' in one table and '.join(sorted(kinds))} in the other."
            )
        keys.append(pd.concat([column.astype(str) for column in pair] if len(kinds) > 1 else pair))
    codes = number(keys, len(left) + len(right))
    return codes[: len(left)], codes[len(left) :]


def with_outcomes(table: ForecastTable, truth: Columns, target: str | None) -> ForecastTable:
    """The table, with the outcomes that `truth` has for its rows' times and groups."""
    for label in truth.among(headings.OUTPUT_TYPE):  # these hold indicators, not outcomes
        truth = truth._replace(frame=truth.frame[~truth.frame[label].isin(["pmf", "cdf"])])
    versions = truth.among(["asof"])
    for label in versions:  # the latest counts
        truth = truth._replace(frame=truth.frame.iloc[truth.moments(label).argsort(kind="stable")])
    values = [truth.find(target)] if target else truth.among((*headings.OUTCOME, "value"))
    if not values:
        raise InputError(
            f"Which column of {truth.source} holds the outcomes? Name it in `target`. "
            f"It has {show_some(truth.frame)}."
        )
    keys = _keys_like(table, truth)
    ours, theirs = shared_numbers(table.keys[keys.columns], keys)
    known = truth.numbers(values[:1])[values[0]].groupby(theirs)
    if not versions and (known.nunique() > 1).any():
        raise InputError(
            f"{truth.source} has different outcomes for one {', '.join(keys.columns)}."
        )
    found = pd.Series(known.last().reindex(ours).to_numpy(), name=values[0])
    notes = (
        () if found.notna().any() else (f"No outcome in {truth.source} matches these forecasts.",)
    )
    return replace(table, outcomes=found.fillna(table.outcomes), notes=table.notes + notes)


def _keys_like(table: ForecastTable, truth: Columns) -> pd.DataFrame:
    """The time and the series of each outcome, under the table's headings."""
    dates = [label for label in truth.frame.columns if holds_dates(truth.frame[label].dropna())]
    clocks = truth.among([plain(table.time), *headings.TIME, "date"]) or dates
    if table.time is None or not clocks:
        raise InputError(f"The forecasts and {truth.source} both need a `time`, to be matched by.")
    keys = pd.DataFrame({table.time: truth.moments(clocks[0])})
    for name in table.keys.columns.drop([table.time, table.issued, table.tau], errors="ignore"):
        if found := truth.among([plain(name)]):
            keys[name] = truth.key(found[0])
        elif plain(name) not in headings.HORIZON and table.keys[name].nunique() > 1:
            raise InputError(
                f"{truth.source} has no column {name}, so its outcomes cannot be matched."
            )
    return keys


def _kind(column: "pd.Series[Any]") -> str:
    if column.dtype.kind == "M":
        return "dates with a time zone" if hasattr(column.dtype, "tz") else "dates"
    return "numbers" if column.dtype.kind in "fiu" else "text"
