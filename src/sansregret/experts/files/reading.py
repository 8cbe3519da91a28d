"""`read_forecasts`: from a file, a frame or a hub to a `ForecastTable`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.experts.files import checks, hubs
from sansregret.experts.files.columns import Columns, Spelling, read_columns
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.hubverse import as_hubverse
from sansregret.experts.files.matching import with_first_outcomes, with_outcomes
from sansregret.experts.files.plausibility import check_plausible
from sansregret.experts.files.roles import (
    Choices,
    Memory,
    as_names,
    find_roles,
    read_key_columns,
)
from sansregret.experts.files.schemas import HUB_DELAY, Schema, schema_of
from sansregret.experts.files.selection import Selection
from sansregret.experts.files.shapes import as_table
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
    text, target, hub = _text_headings(choices), choices.target, hubs.find_hub(source)
    notes: list[str] = []
    if hub is None:
        rounds, columns = {}, read_columns(source, "forecasts", text, spelling)
        notes += columns.table.notes if columns.table else ()
        if outcomes is None and (late := _late_outcomes(columns, choices, memory)) is not None:
            return replace(late, notes=tuple(notes))
    else:
        rounds, columns = hub.rounds(), hub.since(memory.rounds).read(text, spelling, notes)
    schema = Schema.HUBVERSE if hub else schema_of(columns.frame.columns)
    truths = [outcomes] if outcomes is not None else hub.outcome_files() if hub else []
    columns, choices = _without_excluded_or_absent(columns, choices, memory, bool(truths))
    if schema is Schema.HUBVERSE:
        columns, choices = as_hubverse(columns, choices, hub, bool(truths), notes)
    roles = find_roles(columns, choices, all_are_keys=hub is not None)
    keys = read_key_columns(columns, roles)
    checks.check_keys(keys, columns, roles, choices, notes)
    selection = Selection(columns, roles, choices, schema, memory, notes)
    table = as_table(columns, roles, keys, selection.forecast_columns(), choices.exclude, notes)
    table = selection.with_rivals_apart(table, hub)

    if table.time and str(getattr(table.keys[table.time].dtype, "tz", None)) == "UTC":
        if columns.table and columns.frame[table.time].dtype.kind == "M":  # the offsets are lost
            columns = read_columns(source, "forecasts", [*text, table.time], spelling)
        table = replace(table, offsets_vary=offsets_vary(columns.frame[table.time]))
    if schema is Schema.HUBVERSE and table.issued and table.keys[table.issued].dtype.kind == "M":
        table = replace(table, delay=HUB_DELAY)

    if truths:
        read = partial(
            read_columns, what="outcomes", text=text, spelling=spelling._replace(sheet=None)
        )
        tables = list(map(read, truths))
        find = partial(with_outcomes, truths=tables, target=target)
        table = with_first_outcomes(replace(find(table), find_outcomes=find), tables[0], target)
        if memory.is_running:  # its new rows are expected to match no outcome yet
            table = replace(table, notes=())
        elif hub and outcomes is None:
            table = _with_hubs_versions(table, hub, read, notes)
    elif roles.outcome is None:
        _check_outcomes_can_wait(table, selection)

    if not memory.is_running:  # which could not take on a time zone
        checks.check_local_hours(table)
    if not (roles.model or choices.experts):
        check_plausible(table, columns.source, schema, memory, notes)
    return replace(table, notes=(*notes, *table.notes), rounds=rounds)


def _text_headings(choices: Choices) -> list[str]:
    """Those whose cells are read as written, so that a place called 01 keeps its zero."""
    numeric = {plain(name) for name in (choices.target, *(choices.experts or ()), *choices.rival)}
    names = [*headings.SERIES, *headings.ISSUED, *headings.MODEL, "outputtypeid"]
    names += filter(None, [*(choices.by or ()), choices.time, choices.issued, choices.models])
    return [name for name in names if plain(name) not in (*numeric, *headings.HORIZON)]


def _late_outcomes(columns: Columns, choices: Choices, memory: Memory) -> ForecastTable | None:
    """If a day's table has only keys and outcomes: a state's last rows, which bring those along."""
    if (table := memory.recent) is None or table.time is None:
        return None
    target = choices.target if choices.target and columns.has(choices.target) else None
    outcomes = columns.among([plain(target)] if target else headings.OUTCOME)
    keys = columns.among(
        map(plain, [*table.keys, *choices.exclude, *headings.TIME, "date", "as_of"])
    )
    if len(outcomes) != 1 or set(columns.frame) - {*outcomes, *keys}:
        return None
    times, find = table.keys[table.time], partial(with_outcomes, truths=[columns], target=target)
    return replace(find(table.take(np.flatnonzero(times == times.max()))), find_outcomes=find)


def _without_excluded_or_absent(
    columns: Columns, choices: Choices, memory: Memory, has_truths: bool
) -> tuple[Columns, Choices]:
    """A day's table may lack its outcomes and its time of issue. `exclude` keeps only models."""
    target, issued = choices.target, choices.issued
    if target and not columns.has(target) and (has_truths or memory.knows(target)):
        target = None
    if issued and not columns.has(issued) and memory.knows(issued):
        issued = None
    frame = columns.frame.drop(columns=columns.among(map(plain, choices.exclude)))
    models = [name for name in choices.exclude if not columns.has(name)]
    choices = choices._replace(target=target, issued=issued, exclude=models)
    return columns._replace(frame=frame), choices


def _with_hubs_versions(
    table: ForecastTable, hub: hubs.Hub, read: Callable[[Path], Columns], notes: list[str]
) -> ForecastTable:
    """A hub's oracle-output has the latest outcomes, and its time-series may have every version."""
    for file in hub.target_data(hubs.TIME_SERIES):
        if file not in hub.outcome_files():
            try:
                return with_first_outcomes(table, read(file), None)
            except InputError as error:
                notes.append(f"The earlier versions of the outcomes are not used. {error}")
    return table


def _check_outcomes_can_wait(table: ForecastTable, selection: Selection) -> None:
    """Without a column of outcomes, an unknown column could be theirs under another name."""
    columns, schema = selection.columns, selection.schema
    declared = schema is Schema.NIXTLA or (schema is Schema.HUBVERSE and selection.roles.model)
    known = declared or all(map(selection.memory.knows, table.forecasts.columns))
    if not known or columns.among(headings.OUTCOME):
        raise InputError(
            f"Which column of {columns.source} holds the outcomes? Name it in `target`, or give a "
            f"table of them in `outcomes`. It has {show_some(columns.frame)}."
        )
    selection.notes.append(
        f"No column of {columns.source} is known for the outcomes, so they are taken as still to "
        "come. Otherwise, name it in `target`, or give a table of them in `outcomes`."
    )
