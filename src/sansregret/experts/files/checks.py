"""Checks of a table's structure: its keys, its order in time, and how far ahead it looks."""

from unicodedata import normalize

import numpy as np
import pandas as pd

from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.experts.files.columns import Column, Columns
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.roles import Choices, Roles, looks_like_key
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import (
    check_order_of_hours,
    period_numbers,
    runs_forward,
    tells_rows_apart,
)
from sansregret.experts.inputs.keys import looks_far_ahead, number
from sansregret.tables import plain

_NEVER_RESTART = ("t", "time", "step", "round")
"""Counters that, unlike the hours of a day, do not come round again within a series."""


def check_keys(
    keys: pd.DataFrame, columns: Columns, roles: Roles, choices: Choices, notes: list[str]
) -> None:
    if roles.issued is None:
        _check_one_step_ahead(keys, columns, roles, choices, notes)
    if roles.model is None:
        _check_rows_differ(keys, columns, roles)


def _check_rows_differ(keys: pd.DataFrame, columns: Columns, roles: Roles) -> None:
    """Rows with the same keys are probably told apart by a column that is not known for one."""
    clock = roles.time or (roles.counter if plain(roles.counter) in _NEVER_RESTART else None)
    if clock is None or not (repeats := keys.duplicated()).any():
        return
    only_dates = len(keys.columns) == 1 and keys[clock].dtype.kind == "M"
    if only_dates and tells_rows_apart(pd.DatetimeIndex(keys[clock])):
        return
    rows_a_key, frame = len(keys) / (~repeats).sum(), columns.frame
    suspects = [
        label
        for label in roles.spare
        if plain(label) not in ("hour", "minute", "period")
        and (not columns.is_numeric(label) or _could_be_codes(frame[label], rows_a_key))
        and keys.assign(**{label: frame[label]}).duplicated().sum() < repeats.sum()
    ]
    if suspects := [label for label in suspects if not columns.is_numeric(label)] or suspects:
        raise InputError(
            f"Several rows of {columns.source} share the {clock} "
            f"{show_date(keys[clock][repeats].iloc[0])}, and differ in {show_some(suspects)}. "
            f'If that names their series, give `by="{",".join([*roles.by, *suspects])}"`. If it '
            "names their model, give it in `models`, and if their quantile, in `tau`. If it is a "
            "forecast, list the `experts`."
        )


def _could_be_codes(column: Column, rows_a_key: float) -> bool:
    """Whole numbers or quantiles, with about as many values as there are rows to tell apart."""
    few = headings.is_identifier(column.name) or column.nunique() <= 2 * rows_a_key
    return few and (looks_like_key(column) or bool(column.between(0, 1, "neither").all()))


def _check_one_step_ahead(
    keys: pd.DataFrame, columns: Columns, roles: Roles, choices: Choices, notes: list[str]
) -> None:
    """Without `issued`, each row uses the outcome of the row before. Refuse any sign against it."""
    others = list(filter(columns.is_dated, roles.spare))
    is_settled = choices.experts and (choices.time or plain(roles.time) in headings.TIME)
    if others and keys[roles.time].dtype.kind == "M" and not is_settled:
        raise InputError(
            f"{columns.source} has dates in both {roles.time} and {others[0]}. Name the one that "
            "is forecast in `time`. If the other says when the forecasts were made, name it in "
            "`issued`, and if not, in `exclude`."
        )
    for label in columns.among(headings.HORIZON):
        if label not in keys or not looks_far_ahead(columns.frame[label]):
            continue
        if choices.by is None or label not in roles.by:
            raise InputError(
                f"{columns.source} looks more than one step ahead, by its {label}, so the latest "
                "outcomes were not known. Name the columns `time` and `issued`. If there are no "
                f'such dates, give `by="{",".join(dict.fromkeys([*roles.by, label]))}"` and a '
                "`delay`."
            )
        notes.append(f"No column is `issued`, so only `delay` allows for the {label}.")
    is_cutoff = plain(roles.time) in ("cutoff", "origindate", "issued", "issuedate")
    if is_cutoff and not (choices.time or roles.model) and keys.duplicated().any():
        raise InputError(
            f"Several rows of {columns.source} share their {roles.time}, and no column says when "
            "their outcomes fall. Add one, and name it in `time`."
        )


def check_periods_run_forward(keys: pd.DataFrame, columns: Columns, roles: Roles) -> None:
    """Years that repeat, and labels like 2031-W05, are no `time`. But they show the order."""
    groups = number([keys[name] for name in (*roles.by, roles.tau) if name in keys], len(keys))
    for label in filter(None, [roles.counter, *roles.spare]):
        column = columns.frame[label][keys.index]
        is_year = plain(label) == "year" and column.dtype.kind in "fiu"
        periods = column.to_numpy(np.float64) if is_year else period_numbers(pd.Index(column))
        if periods is not None and (pd.Series(periods).groupby(groups).diff() < 0).any():
            raise InputError(
                f"{columns.source} does not run oldest first, by its {label}. Sort it, with one "
                "series to a file or with the column of series named in `by`."
            )


def check_local_hours(table: ForecastTable) -> None:
    """The rows of one series are in order already, which settles the hour that a clock repeats."""
    if table.time and (table.by or table.issued or table.tau):
        keys = {name: pd.Index(column) for name, column in table.keys.items()}
        series = [keys[name] for name in (*table.by, *table.pooled) if name in keys]
        outcomes = np.asarray(table.outcomes, np.float64)
        check_order_of_hours(keys[table.time], keys.get(table.issued), series, outcomes)


def oldest_first(clock: pd.Index, source: str, is_time: bool) -> np.ndarray:
    """The order of one series. A counter such as the hour comes round again, and sets none."""
    rows = np.arange(len(clock))
    restarts = not is_time and not (
        plain(clock.name) in (*_NEVER_RESTART, "year") and clock.is_unique
    )
    if isinstance(clock, pd.DatetimeIndex):
        if runs_forward(clock):
            return rows
        if tells_rows_apart(clock) and runs_forward(clock[::-1]):
            return rows[::-1]
    elif clock.is_monotonic_increasing or (restarts and not clock.is_monotonic_decreasing):
        return rows
    if clock.is_unique:
        return clock.argsort()
    raise InputError(
        f"{source} does not run oldest first, and some rows share their {clock.name}, so their "
        "order is unknown. Sort it, oldest first, with one series to a file, or name the column "
        "of series in `by`."
    )


def note_lookalikes(label: str, names: pd.Index, notes: list[str]) -> None:
    spellings: dict[str, str] = {}
    for name in names.dropna().unique() if names.dtype.kind == "O" else ():
        other = spellings.setdefault(plain(normalize("NFKC", str(name))), name)
        if other != name:
            notes.append(f"In {label}, '{other}' and '{name}' are taken as two names.")
            return
