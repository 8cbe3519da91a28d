"""Gives any table one shape: a column for each model, and a row for each quantile."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.experts.files import checks
from sansregret.experts.files.columns import Column, Columns
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.roles import Roles
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.keys import number
from sansregret.tables import plain
from sansregret.tables.sizes import check_shape


def as_table(
    columns: Columns,
    roles: Roles,
    keys: pd.DataFrame,
    labels: list[str],
    excluded: Sequence[str],
    notes: list[str],
) -> ForecastTable:
    """`labels` are the columns of forecasts, unless the table is long. `excluded` are models."""
    outcomes = pd.Series(np.nan, keys.index, name="outcome")
    if roles.outcome:
        outcomes = columns.outcomes(roles.outcome)
    if roles.model and roles.value:
        keys, forecasts, outcomes = _with_models_in_columns(
            columns, keys, outcomes, roles.model, roles.value, excluded
        )
        checks.note_lookalikes(roles.model, forecasts.columns, notes)
    else:
        forecasts = columns.numbers(labels)
    for label in keys.columns.intersection([*roles.by, *roles.series]):
        checks.note_lookalikes(label, pd.Index(keys[label]), notes)
    table = ForecastTable(
        keys, forecasts, outcomes, tuple(roles.by), roles.time, roles.issued, roles.tau
    )
    table = _in_order(table, columns, roles, notes)
    return table if roles.tau or roles.model else _with_quantiles_in_rows(table)


def _in_order(
    table: ForecastTable, columns: Columns, roles: Roles, notes: list[str]
) -> ForecastTable:
    """One series is put oldest first. Several need a `time`, which a counter can be."""
    keys, several = table.keys, bool(roles.by or roles.tau or table.pooled)
    order = np.arange(len(keys))
    if roles.counter and (several or roles.model) and not keys.duplicated().any():
        table = replace(table, time=roles.counter)
    if (clock := table.time or roles.counter) and not (several or roles.issued):
        order = checks.oldest_first(pd.Index(keys[clock]), columns.source, bool(table.time))
        if (np.diff(order) < 0).any():
            notes.append(f"The rows were put in order of {clock}, oldest first.")
    if table.time is None and roles.model is None:
        checks.check_periods_run_forward(keys.iloc[order], columns, roles)
    return table.take(order)


def _with_models_in_columns(
    columns: Columns,
    keys: pd.DataFrame,
    outcomes: Column,
    model: str,
    value: str,
    excluded: Sequence[str],
) -> tuple[pd.DataFrame, pd.DataFrame, Column]:
    """The keys, forecasts and outcomes of a long table, whose rows each name their model."""
    frame, source = columns.frame, columns.source
    if frame[model].hasnans:
        where = columns.place(frame[model].isna().idxmax())
        raise InputError(f"{where}: a row names no {model}. Fill it in, or remove the row.")
    rows = number([column for _, column in keys.items()], len(keys))
    places, models = pd.factorize(frame[model])
    shape = int(rows.max()) + 1, len(models)
    check_shape(f"{source}, with a column for each {model},", *shape)
    cells, filled = rows * len(models) + places, np.zeros(shape[0] * shape[1], bool)
    used = np.array([plain(name) not in map(plain, excluded) for name in models])[places]
    filled[cells[used]] = True
    if keys.columns.empty or filled.sum() < used.sum():
        row = int((pd.Index(cells).duplicated() & used).argmax())
        about = "".join(f", {name} {show_date(keys[name].iloc[row])}" for name in keys)
        both = dict.fromkeys(map(columns.place, frame.index[cells == cells[row]][:2]))
        raise InputError(
            f"{' and '.join(both)}: there are two forecasts by {frame[model].iloc[row]} for one "
            f"row{about}. Name what tells them apart in `by`, `time` or `issued`, remove one, or "
            f"put that model in `exclude`. The columns are {show_some(frame, 12)}."
        )
    values, firsts = np.full(shape, np.nan), np.empty(shape[0], np.int64)
    values.ravel()[cells] = columns.numbers([value])[value]
    firsts[rows[::-1]] = np.arange(len(rows))[::-1]
    given = outcomes.notna().to_numpy()
    known = outcomes[given].groupby(rows[given])
    if (known.nunique() > 1).any():
        raise InputError(
            f"In {source}, rows with the same {show_some(keys)} differ in {outcomes.name}. "
            "Name what tells them apart in `by`."
        )
    keys = keys.iloc[firsts].reset_index(drop=True)
    coded = keys.select_dtypes("category")
    return (
        keys.astype({name: column.cat.categories.dtype for name, column in coded.items()}),
        pd.DataFrame(values, columns=[str(name) for name in models], copy=False),
        known.first().reindex(keys.index),
    )


def _with_quantiles_in_rows(table: ForecastTable) -> ForecastTable:
    """Columns like ets_q10 and ets_q90 become a column ets, with a row for each quantile."""
    parts = {label: headings.model_and_quantile(label) for label in table.forecasts}
    named: dict[Hashable, tuple[str, float]] = {
        label: part for label, part in parts.items() if part
    }
    levels = sorted({level for _, level in named.values()})
    if len(levels) < 2:
        return table
    if others := [label for label in parts if label not in named]:
        raise InputError(
            f"Some columns are quantiles, like {next(iter(named))}, and {others[0]} is not. "
            "List those to blend in `experts`, or the others in `exclude`."
        )
    rows, models = len(table.forecasts), list(dict.fromkeys(model for model, _ in named.values()))
    values = np.full((rows, len(levels), len(models)), np.nan)
    for label, (model, level) in named.items():
        values[:, levels.index(level), models.index(model)] = table.forecasts[label]
    if table.keys.columns.empty:
        table = replace(table, keys=table.keys.assign(row=range(1, rows + 1)))
    long = table.take(np.arange(rows).repeat(len(levels)))
    return replace(
        long,
        keys=long.keys.assign(quantile=np.tile(levels, rows)),
        forecasts=pd.DataFrame(values.reshape(-1, len(models)), columns=models),
        tau="quantile",
    )
