"""Which models of a table are experts, which are rivals, and which cannot be forecasts at all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.experts.files.columns import Columns, are_whole
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.hubs import Hub, own_models
from sansregret.experts.files.roles import Choices, Memory, Roles
from sansregret.experts.files.schemas import HUBVERSE, NIXTLA, Schema, nixtla_extras
from sansregret.experts.inputs import headings
from sansregret.tables import Names, plain

FAR = 10
"""A column is no forecast if its median error is over so many times another's mean error."""
LEAST_ROWS = 10
"""On fewer, a real forecast can be exact or far off by chance."""
_ROWS_TO_CROSS = 30


class Selection(NamedTuple):
    columns: Columns
    roles: Roles
    choices: Choices
    schema: Schema
    memory: Memory
    notes: list[str]

    def forecast_columns(self) -> list[str]:
        """Of a wide table: those of the experts, and then those of the rivals."""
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
            others += nixtla_extras(numeric) if self.schema is NIXTLA else []
            others += [x for x in numeric if headings.is_identifier(x) and are_whole(frame[x])]
            if outcome:
                others += [
                    x for x in columns.among(headings.OUTCOME) if frame[x].equals(frame[outcome])
                ]
            chosen = [label for label in numeric if label not in others]
            self._note_unused([label for label in self.roles.spare if label not in chosen])
        if outcome in (*chosen, *rivals):
            raise InputError(f"{outcome} is the target, so it is no expert and no rival.")
        return list(dict.fromkeys(chosen + rivals))

    def parted(self, table: ForecastTable, hub: Hub | None) -> ForecastTable:
        """The table, with its models parted into experts, rivals, and those that are left out."""
        choices, models, long = self.choices, list(table.forecasts.columns), self.roles.model
        noun = "model" if long else "column of forecasts"
        left_out = self._find(choices.exclude, models, noun)
        rivals = self._find(choices.rival, models, noun)
        own = own_models(models, hub) if long and self.schema is HUBVERSE else []
        # Where the columns were quantiles, `experts` named those, and not their models.
        if choices.experts is not None and table.tau == self.roles.tau:
            experts = self._find(choices.experts, models, noun)
        else:
            extras = nixtla_extras(models) if long else []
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

    def check_plausible(self, table: ForecastTable) -> None:
        """Of the columns that were taken for experts only because they hold numbers."""
        source, settled = self.columns.source, self.memory.knows
        if self.roles.model or self.choices.experts or all(map(settled, table.forecasts.columns)):
            return
        _check_no_ranges(table.forecasts, source)
        found = _implausible_experts(table)
        if not (doubts := [label for label in found if not settled(label)]):
            return
        reasons = "; ".join(f"{label} {found[label]}" for label in doubts)
        advice = f'leave it out with `exclude="{",".join(doubts)}"`'
        if not self.schema.declares_columns or any(_follows_a_key(table, x) for x in doubts):
            raise InputError(
                f"In {source}, {reasons}. If that is no forecast, {advice}, or name it in `time`, "
                "`issued` or `by` if it is a key. If it is a forecast, list the `experts`."
            )
        self.notes.append(f"In {source}, {reasons}. If that is no model, {advice}.")

    def _find(self, names: Sequence[str], labels: list[str], noun: str) -> list[str]:
        finder = Names(labels, noun, self.columns.source)
        expected = [x for x in names if finder.get(x, -1) >= 0 or not self.memory.knows(x)]
        return list(dict.fromkeys(labels[finder.find(str(name))] for name in expected))

    def _note_unused(self, labels: list[str]) -> None:
        if labels:
            self.notes.append(f"Not taken as forecasts: {show_some(labels)}.")


def _implausible_experts(table: ForecastTable) -> dict[str, str]:
    """The columns that cannot be forecasts of these outcomes, each with the reason."""
    errors = table.forecasts.sub(table.outcomes, axis=0).abs()
    errors = errors.loc[:, errors.count() >= LEAST_ROWS]
    means, reasons = errors.mean(), {}
    for label in means.index[means == 0]:
        if table.outcomes[errors[label].notna()].nunique() > 2:
            reasons[label] = f"copies {table.outcomes.name}"
    remaining = means[means > 0]
    # No median of errors is above twice their mean, so most columns need no second look.
    for label in remaining.index[2 * remaining > FAR * remaining.min()]:
        best = remaining.idxmin()
        shared = errors[[label, best]].dropna()
        usual, least = shared[label].median(), shared[best].mean()
        if len(shared) >= LEAST_ROWS and usual > FAR * least:
            reasons[label] = f"is usually off by {usual:.4g}, where {best} is off by {least:.3g}"
    return reasons


def _follows_a_key(table: ForecastTable, label: str) -> bool:
    """Whether a column has one value for each series, or for each number of steps ahead."""
    keys, column = table.keys, table.forecasts[label]
    candidates = [keys[name] for name in (*table.by, *table.pooled) if name in keys]
    if table.time and table.issued:
        candidates.append(keys[table.time] - keys[table.issued])
    return column.nunique() > 1 and any(
        column.groupby(key).nunique().max() == 1 for key in candidates
    )


def _check_no_ranges(forecasts: pd.DataFrame, source: str) -> None:
    """Models such as ses_0.1 and ses_0.9 soon cross, which quantiles and bounds do not."""
    for labels in headings.possible_ranges(forecasts.columns):
        steps = np.diff(forecasts[labels].to_numpy(), axis=1)
        enough = _ROWS_TO_CROSS if headings.could_name_a_setting(labels[0]) else 1
        if (steps > 0).any(axis=1).sum() >= enough and not (steps < 0).any():
            raise InputError(
                f"The columns {show_some(labels)} of {source} never cross, like the quantiles or "
                "bounds of one forecast. List the columns to blend in `experts`, or these in "
                "`exclude`. To blend quantiles, name them as in ets_q10 and ets_q90."
            )
