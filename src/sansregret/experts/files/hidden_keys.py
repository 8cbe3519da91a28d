"""Columns that behave like keys or bounds, though no heading says so. They are asked about."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.sources import Columns
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import period_numbers, tells_rows_apart
from sansregret.experts.inputs.keys import number
from sansregret.tables import plain

_NEVER_RESTART = ("t", "time", "step", "round")
"""Counters that, unlike the hours of a day, do not come round again within a series."""
_ROWS_TO_CROSS = 30


def are_whole(column: "pd.Series[Any]") -> bool:
    """Most columns show in their first rows that they are not."""
    return all((rows.astype(np.float64) % 1 == 0).all() for rows in (column.head(100), column))


def looks_like_key(column: "pd.Series[Any]") -> bool:
    """Words, or whole numbers that repeat."""
    if column.dtype.kind not in "fiu":
        return True
    return are_whole(column) and column.nunique() <= max(len(column) / 2, 1)


def looks_like_quantiles(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind == "f" and bool(column.between(0, 1, "neither").all())


def check_rows_differ(table: ForecastTable, columns: Columns, spare: list[str]) -> None:
    """Rows with the same keys are probably told apart by a column that is not known for one."""
    keys = table.keys
    counters = [label for label in keys.columns if plain(label) in _NEVER_RESTART]
    clock = table.time or next(iter(counters), None)
    if clock is None or not (repeats := keys.duplicated()).any():
        return
    only_dates = len(keys.columns) == 1 and keys[clock].dtype.kind == "M"
    if only_dates and tells_rows_apart(pd.DatetimeIndex(keys[clock])):
        return
    frame = columns.frame
    suspects = [
        label
        for label in spare
        if plain(label) not in ("hour", "minute", "period")
        and (looks_like_key(frame[label]) or looks_like_quantiles(frame[label]))
        and keys.assign(**{label: frame[label]}).duplicated().sum() < repeats.sum()
        and (
            label not in table.forecasts
            or frame[label].nunique() <= 2 * len(keys) / (~repeats).sum()
        )
    ]
    if suspects:
        raise InputError(
            f"Several rows of {columns.source} share the {clock} "
            f"{show_date(keys[clock][repeats].iloc[0])}, and differ in "
            f"{show_some(suspects)}. "
            f'If that names their series, give `by="{",".join([*table.by, *suspects])}"`. '
            + "If it holds quantiles, name it in `tau`. "
            * any(looks_like_quantiles(frame[label]) for label in suspects)
            + "If it is a forecast, list the `experts`."
        )


def check_no_ranges_among_experts(forecasts: pd.DataFrame, source: str) -> None:
    """Models such as ses_0.1 and ses_0.9 soon cross, which quantiles and bounds do not."""
    for labels in headings.possible_ranges(forecasts.columns):
        steps = np.diff(forecasts[labels].to_numpy(), axis=1)
        enough = _ROWS_TO_CROSS if headings.could_name_a_setting(labels[0]) else 1
        if (steps > 0).any(axis=1).sum() >= enough and not (steps < 0).any():
            raise InputError(
                f"The columns {show_some(labels)} of {source} never cross, like the quantiles or "
                "bounds of one forecast. List the columns to blend in `experts`. To blend "
                "quantiles, name them as in ets_q10 and ets_q90."
            )


def check_periods_run_forward(table: ForecastTable, others: pd.DataFrame, source: str) -> None:
    """Years that repeat, and labels like 2031-W05, are no `time`. But they show the order."""
    groups = number([table.keys[name] for name in (*table.by, table.tau) if name], len(others))
    for label, column in others.items():
        is_year = plain(label) == "year" and column.dtype.kind in "fiu"
        periods = column.to_numpy(np.float64) if is_year else period_numbers(pd.Index(column))
        if periods is not None and (pd.Series(periods).groupby(groups).diff() < 0).any():
            raise InputError(
                f"{source} does not run oldest first, by its {label}. Sort it, with one series to "
                "a file or with the column of series named in `by`."
            )


def check_no_issue_dates(columns: Columns, time: str, others: list[str]) -> None:
    """Refuse to ignore other dates that could mean that rows look more than one step ahead."""
    for label in others:
        if columns.frame[label].hasnans:
            continue
        due, made = (
            pd.to_datetime(columns.moments(name), utc=True).to_numpy("datetime64[us]")
            for name in (time, label)
        )
        moments = np.unique(due)
        between = moments.searchsorted(due) - moments.searchsorted(made, "right")
        if (made <= due).all() and between.max() > 0:
            raise InputError(
                f"{columns.source} has dates in {label} too, before those in {time}. If they say "
                "when the forecasts were made, name it in `issued`. If not, list the `experts`."
            )


def check_no_keys_among_experts(table: ForecastTable, source: str) -> None:
    for label, column in table.forecasts.items():
        if not are_whole(column) or column.nunique() < 2:
            continue
        if _counts_steps_ahead(table, column):
            role = "counts the steps ahead"
        elif _names_groups(table, column):
            role = "has one code for each group"
        else:
            continue
        raise InputError(
            f"{label} in {source} {role}, so it is probably no forecast. List the `experts`."
        )


def _counts_steps_ahead(table: ForecastTable, column: "pd.Series[float]") -> bool:
    """Whether it counts up evenly from each issue, as 1, 2, 3 or 0, 6, 12 do."""
    if table.time is None or table.issued is None:
        return False
    keys = table.keys
    steps = keys.groupby(table.issued)[table.time].rank("dense").to_numpy()
    for lead in steps, (keys[table.time] - keys[table.issued]).to_numpy():
        by_lead = column.groupby(lead)
        values = by_lead.first().to_numpy()
        strides = np.diff(values)
        if (by_lead.nunique() == 1).all() and (strides == strides[0]).all():
            # After one issue alone, 10 and 20 may as well be forecasts.
            convincing = strides[0] == 1 or (strides[0] > 0 and keys[table.issued].nunique() > 2)
            return bool(convincing) and values[0] in (0, strides[0])
    return False


def _names_groups(table: ForecastTable, column: "pd.Series[float]") -> bool:
    """Whether it alone is constant in each group, and is far from the others in some group."""
    by = [table.keys[name] for name in table.by if name in table.keys]
    groups = number(by, len(column))
    if len(column) < 3 * (groups.max() + 1) or (column.groupby(groups).nunique() > 1).any():
        return False
    others = table.forecasts.drop(columns=[column.name])
    if (others.groupby(groups).nunique() <= 1).all(axis=None):
        return False
    others = pd.concat([others, table.outcomes], axis=1)
    low = others.min(axis=1).groupby(groups).min()
    high = others.max(axis=1).groupby(groups).max()
    codes, margin = column.groupby(groups).first(), np.maximum(high - low, high.abs() / 2)
    return bool(((codes < low - margin) | (codes > high + margin)).any())
