"""`read_forecasts`: from a file, a frame or a hub to a `ForecastTable`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.experts.files import checks, hubs
from sansregret.experts.files.columns import Columns, Spelling, are_whole, read_columns
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.matching import with_outcomes
from sansregret.experts.files.roles import Choices, Roles, find_roles, read_key_columns
from sansregret.experts.files.schemas import HUBVERSE, NIXTLA, nixtla_extras, schema_of
from sansregret.experts.files.shapes import with_models_in_columns, with_quantiles_in_rows
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import offsets_vary
from sansregret.tables import Names, plain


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
    choices = Choices(target, experts, by, time, issued, tau, models, exclude or (), rival or ())
    return Reader(choices, Spelling(date_format, decimal, sheet)).read(source, outcomes)


class Reader:
    """`familiar` are the columns and models of a state's earlier tables, which this may lack."""

    def __init__(
        self, choices: Choices, spelling: Spelling, familiar: Collection[str] = ()
    ) -> None:
        lists = {key: getattr(choices, key) for key in ("experts", "by", "exclude", "rival")}
        alone: dict[str, Any] = {
            key: [name] for key, name in lists.items() if isinstance(name, str)
        }
        self.choices, self.spelling = choices._replace(**alone), spelling
        if self.choices.by is not None:
            self.choices = self.choices._replace(by=[name for name in self.choices.by if name])
        self.familiar, self.notes = set(map(plain, familiar)), list[str]()
        named = self.choices
        numeric = {plain(name) for name in (named.target, *(named.experts or ()), *named.rival)}
        names = [*headings.SERIES, *headings.ISSUED, *headings.MODEL, "outputtypeid"]
        names += filter(None, [*(named.by or ()), named.time, named.issued, named.models])
        self.text = [name for name in names if plain(name) not in (*numeric, *headings.HORIZON)]

    def read(self, source: Any, outcomes: Any) -> ForecastTable:
        hub, target = hubs.find_hub(source), self.choices.target
        if hub is None:
            columns = read_columns(source, "forecasts", self.text, self.spelling)
            self.notes += columns.table.notes if columns.table else ()
        else:
            columns = hub.read(self.text, self.spelling, self.notes)
        truths = [outcomes] if outcomes is not None else hub.outcome_files() if hub else []
        self.schema = HUBVERSE if hub else schema_of(columns.frame.columns)
        columns = self._prepared(columns, hub, bool(truths))
        roles = find_roles(columns, self.choices)
        if hub is not None:  # every other column of a submission is part of its task
            tasks = [label for label in roles.spare if not columns.frame[label].hasnans]
            roles.series += [label for label in tasks if not columns.is_dated(label)]
            roles.by = roles.series if self.choices.by is None else roles.by
        table = self._with_experts(self._table(columns, roles), columns, roles, hub)
        if roles.outcome is None and not truths:
            self._check_outcomes_can_wait(table, columns, roles)
        if table.time and str(getattr(table.keys[table.time].dtype, "tz", None)) == "UTC":
            table = replace(table, offsets_vary=self._offsets_vary(source, columns, table.time))
        if self.schema.delay and table.issued and table.keys[table.issued].dtype.kind == "M":
            table = replace(table, delay=self.schema.delay)
        if truths:
            spelling = self.spelling._replace(sheet=None)
            tables = [read_columns(truth, "outcomes", self.text, spelling) for truth in truths]
            find = partial(with_outcomes, truths=tables, target=target)
            table = replace(find(table), find_outcomes=find)
        if roles.model is None and self.choices.experts is None:
            self._check_plausible(table, columns.source)
        return replace(table, notes=(*self.notes, *table.notes))

    def _prepared(self, columns: Columns, hub: hubs.Hub | None, has_truths: bool) -> Columns:
        """Without what is excluded. The choices are cut to those that this table can answer."""
        named = self.choices
        dropped = [columns.find(name) for name in named.exclude if columns.has(name)]
        named = named._replace(exclude=[name for name in named.exclude if not columns.has(name)])
        columns = columns._replace(frame=columns.frame.drop(columns=dropped))
        if (
            named.target
            and not columns.has(named.target)
            and (has_truths or self._knows(named.target))
        ):
            named = named._replace(target=None)
        if named.issued and not columns.has(named.issued) and self._knows(named.issued):
            named = named._replace(issued=None)
        if self.schema is HUBVERSE:
            columns = hubs.with_one_output_type(columns, self.notes)
            if named.time is None or plain(named.time) in (*hubs.ROUNDS, *headings.TIME):
                columns = hubs.with_target_dates(columns, hub, self.notes)
            if plain(named.time) in hubs.ROUNDS and (dates := columns.among(headings.TIME)):
                self.notes.append(f"{named.time} is taken as `issued`, and {dates[0]} as `time`.")
                named = named._replace(time=None, issued=named.time)
        self.choices = named
        return columns

    def _table(self, columns: Columns, roles: Roles) -> ForecastTable:
        """With a column for each model that may be an expert or a rival."""
        keys = read_key_columns(columns, roles)
        outcomes = pd.Series(np.nan, keys.index, name="outcome")
        if roles.outcome:
            outcomes = columns.numbers([roles.outcome])[roles.outcome]
        if roles.issued is None:
            checks.check_one_step_ahead(keys, columns, roles, self.choices, self.notes)
        if roles.model and roles.value:
            keys, forecasts, outcomes = with_models_in_columns(
                columns, keys, outcomes, roles.model, roles.value
            )
            checks.note_lookalikes(roles.model, forecasts.columns, self.notes)
        else:
            if self.choices.experts is None or not all(map(columns.is_numeric, roles.spare)):
                checks.check_rows_differ(keys, columns, roles)
            forecasts = columns.numbers(self._forecast_columns(columns, roles))
        for label in keys.columns.intersection([*roles.by, *roles.series]):
            checks.note_lookalikes(label, pd.Index(keys[label]), self.notes)
        table = ForecastTable(
            keys, forecasts, outcomes, tuple(roles.by), roles.time, roles.issued, roles.tau
        )
        order, several = np.arange(len(keys)), bool(roles.by or roles.tau or table.pooled)
        if roles.counter and (several or roles.model) and not keys.duplicated().any():
            table = replace(table, time=roles.counter)  # it names each round of a group
        if (clock := table.time or roles.counter) and not (several or roles.issued):
            order = checks.oldest_first(pd.Index(keys[clock]), columns.source, bool(table.time))
            if (np.diff(order) < 0).any():
                self.notes.append(f"The rows were put in order of {clock}, oldest first.")
        if table.time is None and roles.model is None:
            checks.check_periods_run_forward(keys.iloc[order], columns, roles)
        table = table.take(order)
        return table if roles.tau or roles.model else with_quantiles_in_rows(table)

    def _forecast_columns(self, columns: Columns, roles: Roles) -> list[str]:
        frame, named = columns.frame, self.choices
        rivals = [columns.find(name) for name in named.rival if columns.has(name)]
        if named.experts is not None:
            chosen = self._find(named.experts, list(frame.columns), "column", columns.source)
        else:
            numeric = list(filter(columns.is_numeric, roles.spare))
            others = [*headings.bounds_among(numeric), *headings.among(numeric, headings.COUNTER)]
            others += nixtla_extras(numeric) if self.schema is NIXTLA else []
            others += [x for x in numeric if headings.is_identifier(x) and are_whole(frame[x])]
            for label in headings.among(numeric, headings.OUTCOME) if roles.outcome else ():
                if frame[label].equals(frame[roles.outcome]):
                    others.append(label)
            chosen = [label for label in numeric if label not in others]
            if unused := [label for label in roles.spare if label not in chosen]:
                self.notes.append(f"Not taken as forecasts: {show_some(unused)}.")
        if roles.outcome in (*chosen, *rivals):
            raise InputError(f"{roles.outcome} is the target, so it is no expert and no rival.")
        return list(dict.fromkeys(chosen + rivals))

    def _with_experts(
        self, table: ForecastTable, columns: Columns, roles: Roles, hub: hubs.Hub | None
    ) -> ForecastTable:
        """The models are parted into experts, rivals, and those that are left out."""
        named, source, models = self.choices, columns.source, list(table.forecasts.columns)
        noun = "model" if roles.model else "column of forecasts"
        left_out = self._find(named.exclude, models, noun, source)
        rivals, own = self._find(named.rival, models, noun, source), []
        if roles.model and self.schema is HUBVERSE:
            own = [name for name in hubs.own_models(models, hub) if name not in left_out]
        if named.experts is not None and (roles.model or table.tau == roles.tau):
            experts = self._find(named.experts, models, noun, source)
        else:
            if roles.model and (extras := nixtla_extras(models)):
                self.notes.append(f"Not taken as forecasts: {show_some(extras)}.")
                left_out += extras
            experts = [name for name in models if name not in (*left_out, *rivals, *own)]
        if own := [name for name in own if name not in (*experts, *rivals)]:
            self.notes.append(
                f"The hub's own models are compared with the blend, and are no part of it: "
                f"{show_some(own)}."
            )
        if not experts:
            raise InputError(
                f"{source} has no {noun} to blend. It has {show_some(models or columns.frame)}."
            )
        compared = table.forecasts[rivals + own] if rivals + own else None
        table = replace(table, forecasts=table.forecasts[experts], rivals=compared)
        if (
            hub is not None
            and (empty := table.forecasts.isna().all(axis=1)).any()
            and not empty.all()
        ):
            return table.take(np.flatnonzero(~empty))
        return table

    def _check_outcomes_can_wait(
        self, table: ForecastTable, columns: Columns, roles: Roles
    ) -> None:
        """Without a column of outcomes, an unknown column could be theirs under another name."""
        declared = self.schema.declares_columns or (self.schema is HUBVERSE and roles.model)
        known = declared or all(map(self._knows, table.forecasts.columns))
        if not known or columns.among(headings.OUTCOME):
            raise InputError(
                f"Which column of {columns.source} holds the outcomes? Name it in `target`, or "
                f"give a table of them in `outcomes`. It has {show_some(columns.frame)}."
            )
        self.notes.append(
            f"No column of {columns.source} is known for the outcomes, so they are taken as still "
            "to come. Otherwise, name it in `target`, or give a table of them in `outcomes`."
        )

    def _check_plausible(self, table: ForecastTable, source: str) -> None:
        if not all(map(self._knows, table.forecasts.columns)):
            checks.check_no_ranges(table.forecasts, source)
        found = checks.implausible_experts(table)
        doubts = {label: reason for label, reason in found.items() if not self._knows(label)}
        if not doubts:
            return
        reasons = "; ".join(f"{label} {reason}" for label, reason in doubts.items())
        advice = f'leave it out with `exclude="{",".join(doubts)}"`'
        if not self.schema.declares_columns or any(checks.follows_a_key(table, x) for x in doubts):
            raise InputError(
                f"In {source}, {reasons}. If that is no forecast, {advice}, or name it in `time`, "
                "`issued` or `by` if it is a key. If it is a forecast, list the `experts`."
            )
        self.notes.append(f"In {source}, {reasons}. If that is no model, {advice}.")

    def _offsets_vary(self, source: Any, columns: Columns, time: str) -> bool:
        written = columns.frame[time]
        if written.dtype.kind == "M" and columns.table is not None:
            again = read_columns(source, "forecasts", [*self.text, time], self.spelling)
            written = again.frame.get(time, written)
        return offsets_vary(written)

    def _find(self, names: Sequence[str], labels: list[str], noun: str, source: str) -> list[str]:
        finder = Names(labels, noun, source)
        present = [name for name in names if finder.get(name, -1) >= 0 or not self._knows(name)]
        return list(dict.fromkeys(labels[finder.find(str(name))] for name in present))

    def _knows(self, name: str) -> bool:
        return plain(name) in self.familiar
