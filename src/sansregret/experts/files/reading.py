"""`read_forecasts`: from a file, a frame or a hub to a `ForecastTable`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.experts.files import checks, hubs
from sansregret.experts.files.columns import Columns, Spelling, read_columns
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.matching import with_outcomes
from sansregret.experts.files.roles import (
    Choices,
    Memory,
    as_names,
    find_roles,
    read_key_columns,
)
from sansregret.experts.files.schemas import HUBVERSE, schema_of
from sansregret.experts.files.selection import Selection
from sansregret.experts.files.shapes import with_models_in_columns, with_quantiles_in_rows
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import offsets_vary
from sansregret.tables import plain


def read_forecasts(
    source: Any,
    target: str | None = None,
    experts: Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    time: str | None = None,
    issued: str | None = None,
    tau: str | None = None,
    models: str | None = None,
    exclude: str | Sequence[str] | None = None,
    rival: str | Sequence[str] | None = None,
    outcomes: Any = None,
    date_format: str | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> ForecastTable:
    """Read a table of forecasts as it comes: wide, with a column for each model, or long.

    The headings of statsforecast and of hubverse are known. Name any others.

    Args:
        source: A frame of pandas, polars or Arrow, a file, or a hub's folder of model output.
        target: The column of outcomes. By default, one named like y or observation.
        experts: The columns of forecasts or, in a long table, the models. By default, all.
        by: The columns that name a row's group. With `issued`, "horizon" needs no column.
        time: The column that says when the outcome falls.
        issued: The column that says when the forecasts were made.
        tau: The column of quantiles.
        models: In a long table, the column that names each row's model.
        exclude: Columns or models to leave out.
        rival: Columns or models to compare the blend with. A hub's own ensembles always are.
        outcomes: A frame or a file that holds the outcomes, matched by their time and group.
        date_format: The spelling of the dates, like "%d/%m/%Y", if the file leaves it open.
        decimal: The decimal mark, "." or ",", if the file leaves it open.
        sheet: The sheet of a workbook, by name or by number from 1.

    Examples:
        >>> frame = pd.DataFrame({"unique_id": "a", "ds": [2, 3], "cutoff": [1, 2], "y": [9, None]})
        >>> table = sr.experts.read_forecasts(frame.assign(ETS=[9, 11], Naive=[5, 9]))
        >>> table
        2 forecasts of y from ETS, Naive
        by: unique_id
        time: ds
        issued: cutoff
        >>> table.combine("mlpoly").predictions.tolist()
        [7.0, 11.0]
    """
    named = {"target": target, "time": time, "issued": issued, "tau": tau, "models": models}
    lists = {"experts": experts, "by": by, "exclude": exclude, "rival": rival}
    spelling = {"date_format": date_format, "decimal": decimal, "sheet": sheet}
    return read_as_chosen(source, outcomes, Memory(), **named, **lists, **spelling)


def read_as_chosen(source: Any, outcomes: Any, memory: Memory, **keywords: Any) -> ForecastTable:
    """`read_forecasts`, for a daily state too."""
    spelling = Spelling(*(keywords.pop(key, None) for key in Spelling._fields))
    keywords |= {key: as_names(keywords.get(key)) for key in ("experts", "by", "exclude", "rival")}
    choices = Choices(**{key: value for key, value in keywords.items() if value is not None})
    text, hub, notes = _text_headings(choices), hubs.find_hub(source), list[str]()
    if hub is None:
        columns = read_columns(source, "forecasts", text, spelling)
        notes += columns.table.notes if columns.table else ()
    else:
        rounds, columns = hub.rounds(), hub.since(memory.rounds).read(text, spelling, notes)
    schema = HUBVERSE if hub else schema_of(columns.frame.columns)
    truths = [outcomes] if outcomes is not None else hub.outcome_files() if hub else []
    target = choices.target
    columns, choices = _without_exclusions(columns, choices)
    choices = _without_absent(columns, choices, memory, bool(truths))
    if schema is HUBVERSE:
        columns, choices = _as_hubverse(columns, choices, hub, bool(truths), notes)
    roles = find_roles(columns, choices, all_are_keys=hub is not None)
    selection = Selection(columns, roles, choices, schema, memory, notes)
    table = selection.parted(_table(selection), hub)
    if roles.outcome is None and not truths:
        _check_outcomes_can_wait(table, selection)
    if table.time and str(getattr(table.keys[table.time].dtype, "tz", None)) == "UTC":
        if columns.table and columns.frame[table.time].dtype.kind == "M":
            columns = read_columns(source, "forecasts", [*text, table.time], spelling)
        table = replace(
            table, offsets_vary=offsets_vary(columns.frame.get(table.time, table.keys[table.time]))
        )
    if table.issued and table.keys[table.issued].dtype.kind == "M":
        table = replace(table, delay=schema.delay)
    if truths:
        tables = [
            read_columns(each, "outcomes", text, spelling._replace(sheet=None)) for each in truths
        ]
        find = partial(with_outcomes, truths=tables, target=target)
        table = replace(find(table), find_outcomes=find)
    selection.check_plausible(table)
    return replace(table, notes=(*notes, *table.notes), rounds=rounds if hub else {})


def _text_headings(choices: Choices) -> list[str]:
    """Those whose cells are read as written, so that a place called 01 keeps its zero."""
    numeric = {plain(name) for name in (choices.target, *(choices.experts or ()), *choices.rival)}
    names = [*headings.SERIES, *headings.ISSUED, *headings.MODEL, "outputtypeid"]
    names += filter(None, [*(choices.by or ()), choices.time, choices.issued, choices.models])
    return [name for name in names if plain(name) not in (*numeric, *headings.HORIZON)]


def _without_exclusions(columns: Columns, choices: Choices) -> tuple[Columns, Choices]:
    """The names that are left in `exclude` are those of models."""
    frame = columns.frame.drop(columns=columns.among(map(plain, choices.exclude)))
    models = [name for name in choices.exclude if not columns.has(name)]
    return columns._replace(frame=frame), choices._replace(exclude=models)


def _without_absent(
    columns: Columns, choices: Choices, memory: Memory, has_truths: bool
) -> Choices:
    """A day's table may lack the outcomes, and the time of issue."""
    target, issued = choices.target, choices.issued
    if target and not columns.has(target) and (has_truths or memory.knows(target)):
        target = None
    if issued and not columns.has(issued) and memory.knows(issued):
        issued = None
    return choices._replace(target=target, issued=issued)


def _as_hubverse(
    columns: Columns, choices: Choices, hub: hubs.Hub | None, has_truths: bool, notes: list[str]
) -> tuple[Columns, Choices]:
    columns = hubs.with_one_output_type(columns, notes)
    if choices.time is None or plain(choices.time) in (*hubs.ROUNDS, *headings.TIME):
        columns = hubs.with_target_dates(columns, hub, has_truths, notes)
    if plain(choices.time) in hubs.ROUNDS and (dates := columns.among(headings.TIME)):
        notes.append(f"{choices.time} is taken as `issued`, and {dates[0]} as `time`.")
        choices = choices._replace(time=None, issued=choices.time)
    return columns, choices


def _table(selection: Selection) -> ForecastTable:
    """With a column for each model that may be an expert or a rival."""
    columns, roles, choices, _, _, notes = selection
    keys = read_key_columns(columns, roles)
    outcomes = pd.Series(np.nan, keys.index, name="outcome")
    if roles.outcome:
        outcomes = columns.numbers([roles.outcome])[roles.outcome]
    if roles.issued is None:
        checks.check_one_step_ahead(keys, columns, roles, choices, notes)
    if roles.model and roles.value:
        keys, forecasts, outcomes = with_models_in_columns(
            columns, keys, outcomes, roles.model, roles.value
        )
        checks.note_lookalikes(roles.model, forecasts.columns, notes)
    else:
        checks.check_rows_differ(keys, columns, roles)
        forecasts = columns.numbers(selection.forecast_columns())
    for label in keys.columns.intersection([*roles.by, *roles.series]):
        checks.note_lookalikes(label, pd.Index(keys[label]), notes)
    table = ForecastTable(
        keys, forecasts, outcomes, tuple(roles.by), roles.time, roles.issued, roles.tau
    )
    order, several = np.arange(len(keys)), bool(roles.by or roles.tau or table.pooled)
    if roles.counter and (several or roles.model) and not keys.duplicated().any():
        table = replace(table, time=roles.counter)  # it names each round of a group
    if (clock := table.time or roles.counter) and not (several or roles.issued):
        order = checks.oldest_first(pd.Index(keys[clock]), columns.source, bool(table.time))
        if (np.diff(order) < 0).any():
            notes.append(f"The rows were put in order of {clock}, oldest first.")
    if table.time is None and roles.model is None:
        checks.check_periods_run_forward(keys.iloc[order], columns, roles)
    table = table.take(order)
    return table if roles.tau or roles.model else with_quantiles_in_rows(table)


def _check_outcomes_can_wait(table: ForecastTable, selection: Selection) -> None:
    """Without a column of outcomes, an unknown column could be theirs under another name."""
    columns, roles, _, schema, memory, notes = selection
    declared = schema.declares_columns or (schema is HUBVERSE and roles.model)
    known = declared or all(map(memory.knows, table.forecasts.columns))
    if not known or columns.among(headings.OUTCOME):
        raise InputError(
            f"Which column of {columns.source} holds the outcomes? Name it in `target`, or give a "
            f"table of them in `outcomes`. It has {show_some(columns.frame)}."
        )
    notes.append(
        f"No column of {columns.source} is known for the outcomes, so they are taken as still to "
        "come. Otherwise, name it in `target`, or give a table of them in `outcomes`."
    )
