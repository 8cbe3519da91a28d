"""Which models of a table are experts, and which are rivals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.experts.files.columns import Columns, are_whole
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.hubs import Hub, own_models
from sansregret.experts.files.roles import Choices, Memory, Roles
from sansregret.experts.files.schemas import Schema, nixtla_extras
from sansregret.experts.inputs import headings
from sansregret.tables import Names, plain


class Selection(NamedTuple):
    """A table that is being read, and what is known of it."""

    columns: Columns
    roles: Roles
    choices: Choices
    schema: Schema
    memory: Memory
    notes: list[str]

    def forecast_columns(self) -> list[str]:
        """Those of the experts, and then those of the rivals. A long table has none."""
        if self.roles.model:
            return []
        columns, frame, outcome = self.columns, self.columns.frame, self.roles.outcome
        rivals = [columns.find(name) for name in self.choices.rival if columns.has(name)]
        for label in self.roles.spare:  # a rival may have a column for each quantile
            part = headings.model_and_quantile(label)
            if part and plain(part[0]) in map(plain, self.choices.rival):
                rivals.append(label)
        if self.choices.experts is not None:
            chosen = self._find(self.choices.experts, list(frame.columns), "column")
        else:
            numeric = list(filter(columns.is_numeric, self.roles.spare))
            others = [*headings.bounds_among(numeric), *headings.among(numeric, headings.COUNTER)]
            others += [x for x in numeric if headings.is_identifier(x) and are_whole(frame[x])]
            if outcome:
                others += columns.among(headings.OUTCOME)
            chosen = [label for label in numeric if label not in others]
            self._note_unused([label for label in self.roles.spare if label not in chosen])
        if outcome in (*chosen, *rivals):
            raise InputError(f"{outcome} is the target, so it is no expert and no rival.")
        return list(dict.fromkeys(chosen + rivals))

    def with_rivals_apart(self, table: ForecastTable, hub: Hub | None) -> ForecastTable:
        """The table, with its models parted into experts, rivals, and those that are left out."""
        choices, models, long = self.choices, list(table.forecasts.columns), self.roles.model
        noun = "model" if long else "column of forecasts"
        left_out = self._find(choices.exclude, models, noun)
        rivals = self._find(choices.rival, models, noun)
        own = own_models(models, hub) if long and self.schema is Schema.HUBVERSE else []
        # Where the columns were quantiles, `experts` named those, and not their models.
        if choices.experts is not None and table.tau == self.roles.tau:
            experts = self._find(choices.experts, models, noun)
        else:
            extras = nixtla_extras(models) if long or self.schema is Schema.NIXTLA else []
            self._note_unused(extras)
            experts = [name for name in models if name not in (*left_out, *rivals, *own, *extras)]
        if not experts:
            others = show_some(models or self.columns.frame)
            raise InputError(f"{self.columns.source} has no {noun} to blend. It has {others}.")
        if own := [name for name in own if name not in (*experts, *rivals, *left_out)]:
            self.notes.append(
                "The hub's own models are compared with the blend, and are no part of it: "
                f"{show_some(own)}."
            )
        compared = table.forecasts[rivals + own] if rivals + own else None
        table = replace(table, forecasts=table.forecasts[experts], rivals=compared)
        if hub is None:
            return table
        forecast = table.forecasts.notna().any(axis=1)  # a baseline also covers what no team does
        return table.take(np.flatnonzero(forecast)) if forecast.any() else table

    def _find(self, names: Sequence[str], labels: list[str], noun: str) -> list[str]:
        finder = Names(labels, noun, self.columns.source)
        expected = [x for x in names if finder.get(x, -1) >= 0 or not self.memory.knows(x)]
        return list(dict.fromkeys(labels[finder.find(str(name))] for name in expected))

    def _note_unused(self, labels: list[str]) -> None:
        if labels:
            self.notes.append(f"Not taken as forecasts: {show_some(labels)}.")
