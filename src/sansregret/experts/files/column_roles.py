"""Which columns of a table are keys, outcomes and experts. What is unclear is refused."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from sansregret.display import show_count, show_some
from sansregret.errors import InputError
from sansregret.experts.files import hidden_keys
from sansregret.experts.files.forecast_table import STEPS_AHEAD, ForecastTable
from sansregret.experts.files.matching import with_outcomes
from sansregret.experts.files.quantile_columns import with_quantiles_in_rows
from sansregret.experts.files.sources import Columns, Spelling, outcomes_beside, read_columns
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import (
    holds_dates,
    offsets_vary,
    runs_forward,
    tells_rows_apart,
)
from sansregret.experts.inputs.keys import looks_far_ahead, number
from sansregret.tables import plain

_OUTPUT_TYPES = ("quantile", "mean", "median")


def read_forecasts(
    source: Any,
    target: str | None = None,
    experts: Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    time: str | None = None,
    issued: str | None = None,
    tau: str | None = None,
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
    by = [by] if isinstance(by, str) else by
    numeric = {plain(name) for name in (target, *(experts or ())) if name is not None}
    names = (*headings.SERIES, *headings.ISSUED, *headings.MODEL, "outputtypeid", *(by or ()))
    text = [name for name in (*names, time, issued) if name and plain(name) not in numeric]
    text = [name for name in text if plain(name) not in headings.HORIZON]
    spelling = Spelling(date_format, decimal, sheet)
    outcomes = outcomes_beside(source) if outcomes is None else outcomes
    layout = _Roles(read_columns(source, "forecasts", text, spelling), experts)
    layout.find_outcome(target, needed=outcomes is None)
    layout.find_quantiles(tau)
    layout.find_dates(time, issued)
    layout.find_groups(by)
    table = layout.table()
    if table.time and str(getattr(table.keys[table.time].dtype, "tz", None)) == "UTC":
        written = layout.columns.frame[table.time]
        if written.dtype.kind == "M" and layout.columns.table is not None:
            again = read_columns(source, "forecasts", [*text, table.time], spelling)
            written = again.frame.get(table.time, written)
        table = replace(table, offsets_vary=offsets_vary(written))
    if outcomes is None:
        return table
    truth = read_columns(outcomes, "outcomes", text, spelling._replace(sheet=None))
    find = partial(with_outcomes, truth=truth, target=target)
    return replace(find(table), find_outcomes=find)


class _Roles:
    """Gives the columns their parts, one after the other. The rest are experts."""

    def __init__(self, columns: Columns, experts: Sequence[str] | None) -> None:
        self.columns, self.notes = columns, list(columns.table.notes if columns.table else ())
        models, values = columns.among(headings.MODEL), columns.among(headings.VALUE)
        if not models and {"variable", "value"} <= set(columns.frame):  # as melt names them
            models, values = ["variable"], ["value"]
        named = models and values and hidden_keys.looks_like_key(columns.frame[models[0]])
        wide = experts is not None and all(columns.among([plain(name)]) for name in experts)
        self.long = (models[0], values[0]) if named and not wide else None
        self.wanted = experts
        self.chosen = [] if self.long or experts is None else [*map(columns.find, experts)]
        self.taken: list[str | None] = [*(self.long or ()), *self.chosen]
        self.keys: dict[str, pd.Series[Any]] = {}
        self.by: list[str] = []
        self.outcome: str | None = None
        self.time: str | None = None
        self.time_is_named = False
        self.issued: str | None = None
        self.tau: str | None = None

    def find_outcome(self, target: str | None, needed: bool) -> None:
        found = self.columns.among(headings.OUTCOME, self.taken)
        if target is not None and (needed or self.columns.among([plain(target)])):
            found = [self.columns.find(target)]
        if needed and len(found) != 1:
            raise InputError(
                f"Which column of {self.columns.source} holds the outcomes? Name it in `target`, "
                f"or give a table of them in `outcomes`. It has {show_some(self.columns.frame)}."
            )
        if found and found[0] in self.chosen:
            raise InputError(f"{found[0]} is the target, so it cannot be one of `experts`.")
        self.outcome = found[0] if found else None
        self.taken += found

    def find_quantiles(self, tau: str | None) -> None:
        kind = self._keep_one_output_type()
        self.tau = self._take(tau, headings.QUANTILE)
        if self.tau is None or kind not in (None, "quantile"):
            self.tau = None
            return
        cells = self.columns.frame[self.tau]
        levels = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
        if not (fits := levels.between(0, 1, "neither")).all():
            raise InputError(
                f"{self.tau} in {self.columns.source} holds {cells[~fits].iloc[0]}, which is not a "
                "quantile: above 0 and below 1."
            )
        self.keys[self.tau] = levels.round(10)  # teams differ in the last digit

    def find_dates(self, time: str | None, issued: str | None) -> None:
        self.taken += [self.columns.find(name) for name in (time, issued) if name]
        self.time_is_named = time is not None
        self.time, self.issued = (
            self._take(time, headings.TIME),
            self._take(issued, headings.ISSUED),
        )
        dated = [label for label in self._free() if holds_dates(self.columns.frame[label].dropna())]
        if self.time is None and dated:
            self.time = dated.pop(0)
        if dated and self.issued is None and time is None:
            raise InputError(
                f"{self.columns.source} has dates in both {self.time} and {dated[0]}. Name the one "
                "that is forecast in `time` and, if the other says when, that one in `issued`."
            )
        if self.time is not None and self.issued is None and self.wanted is None:
            hidden_keys.check_no_issue_dates(self.columns, self.time, dated)
        if self.time is None and issued is not None:
            raise InputError("`issued` needs `time` too: the column that says what is forecast.")
        if self.time is None:
            self.time, self.issued = self.issued, None
        if self.time is not None:
            self.keys[self.time] = self.columns.moments(self.time)
            if self.issued is not None:
                counted = self.keys[self.time].dtype.kind != "M"
                self.keys[self.issued] = self.columns.moments(self.issued, counted)
        self.taken.append(self.time)

    def find_groups(self, by: Sequence[str] | None) -> None:
        columns, frame = self.columns, self.columns.frame
        horizons = [
            label
            for label in columns.among(headings.HORIZON, self.taken)
            if plain(label) not in ("h", "fh", "lead")
            or hidden_keys.looks_like_key(frame[label])
            or (self.issued and hidden_keys.are_whole(frame[label]))
        ]
        known = columns.among(headings.SERIES, self.taken) + horizons
        derived = self.issued and not columns.among([STEPS_AHEAD])
        self.by = (
            known
            if by is None
            else [
                STEPS_AHEAD if derived and plain(name) == STEPS_AHEAD else columns.find(name)
                for name in by
            ]
        )
        for label in dict.fromkeys([*self.by, *known]):
            if label in frame:
                # A hub leaves the horizon empty for a target that has none.
                key = columns.key(label)
                blank = label in horizons and key.hasnans
                self.keys[label] = (
                    key.map("{:g}".format, na_action="ignore").fillna("") if blank else key
                )
                self._note_lookalikes(label, key)
        self.taken += [*self.by, *known]
        if self.issued is None:
            for label in horizons:
                self._check_horizon(label, stated=by is not None and label in self.by)

    def _check_horizon(self, label: str, stated: bool) -> None:
        """Without `issued`, each row uses the outcome of the row before."""
        if not looks_far_ahead(self.columns.frame[label]):
            return
        if not stated:
            by = ",".join(dict.fromkeys([*self.by, label]))
            raise InputError(
                f"{self.columns.source} looks more than one step ahead, by its {label}, so the "
                "latest outcomes were not known. Name the columns `time` and `issued`. If there "
                f'are no such dates, give `by="{by}"` and a `delay`.'
            )
        self.notes.append(f"No column is `issued`, so only `delay` allows for the {label}.")

    def table(self) -> ForecastTable:
        columns = self.columns
        counters = [
            label
            for label in columns.among(headings.COUNTER, self.taken)
            if columns.is_numeric(label)
        ]
        counters.sort(key=list(columns.frame).index)
        if self.time is None and counters and columns.frame[counters[0]].notna().all():
            self._count_rows(counters[0])
        spare = [label for label in self._free() if label not in self.keys]
        if not self.long and self.wanted is None:
            self.chosen = self._forecasts_among([label for label in spare if label not in counters])
        if self.wanted is None and (
            unused := [label for label in spare if label not in self.chosen]
        ):
            self.notes.append(f"Not taken as forecasts: {show_some(unused)}.")
        keys = pd.DataFrame(self.keys, columns.frame.index)
        first = [label for label in (*self.by, self.time, self.issued) if label in self.keys]
        keys = keys[list(dict.fromkeys([*first, *self.keys]))]
        outcomes = (
            columns.numbers([self.outcome])[self.outcome]
            if self.outcome
            else pd.Series(np.nan, keys.index, name="outcome")
        )
        if self.long:
            keys, forecasts, outcomes = self._widened(keys, outcomes, *self.long)
        else:
            forecasts = columns.numbers(self.chosen)
            self._check_cutoffs_are_times(keys)
        table = ForecastTable(
            keys, forecasts, outcomes, tuple(self.by), self.time, self.issued, self.tau
        )
        if not self.long:
            hidden_keys.check_rows_differ(table, columns, spare)
            if self.wanted is None:
                hidden_keys.check_no_keys_among_experts(table, columns.source)
        table = table.take(order := self._order(table))
        if self.time is None and not self.long:
            others = columns.frame.drop(columns=[*self.by, *self.chosen]).iloc[order]
            hidden_keys.check_periods_run_forward(table, others, columns.source)
        table = table if self.tau else with_quantiles_in_rows(table)
        if self.wanted is None:
            hidden_keys.check_no_ranges_among_experts(table.forecasts, columns.source)
        return replace(table, notes=tuple(self.notes))

    def _forecasts_among(self, labels: list[str]) -> list[str]:
        frame = self.columns.frame
        numeric = [label for label in labels if self.columns.is_numeric(label)]
        others = headings.bounds_among(numeric)
        others += [
            label
            for label in numeric
            if headings.is_identifier(label) and hidden_keys.are_whole(frame[label])
        ]
        others += [
            label
            for label in headings.among(numeric, headings.OUTCOME)
            if self.outcome and frame[label].equals(frame[self.outcome])
        ]
        if not (chosen := [label for label in numeric if label not in others]):
            raise InputError(
                f"{self.columns.source} has no column of forecasts beside {self.outcome}."
            )
        return chosen

    def _check_cutoffs_are_times(self, keys: pd.DataFrame) -> None:
        """Several rows from one cutoff look several steps ahead, to times that are not given."""
        is_cutoff = plain(self.time) in ("cutoff", "origindate", "issued", "issuedate")
        if is_cutoff and not self.time_is_named and keys.duplicated().any():
            raise InputError(
                f"Several rows of {self.columns.source} share their {self.time}, and no column "
                "says when their outcomes fall. Add one, and name it in `time`."
            )

    def _note_lookalikes(self, label: str, key: "pd.Series[Any]") -> None:
        spellings: dict[str, str] = {}
        for name in key.dropna().unique() if key.dtype.kind == "O" else ():
            other = spellings.setdefault(plain(normalize("NFKC", str(name))), name)
            if other != name:
                self.notes.append(f"In {label}, '{other}' and '{name}' are taken as two names.")
                return

    def _free(self) -> list[str]:
        return [label for label in self.columns.frame.columns if label not in self.taken]

    def _take(self, name: str | None, known: Sequence[str]) -> str | None:
        found = [self.columns.find(name)] if name else self.columns.among(known, self.taken)
        self.taken += found
        return found[0] if found else None

    def _keep_one_output_type(self) -> str | None:
        if (label := self._take(None, headings.OUTPUT_TYPE)) is None:
            return None
        kinds = self.columns.frame[label].astype(str).str.lower()
        kind = next((kind for kind in _OUTPUT_TYPES if (kinds == kind).any()), None)
        if kind is None:
            raise InputError(
                f"{self.columns.source} holds only {show_some(kinds.unique())} output. Quantiles, "
                "means and medians can be read. For probabilities, use combine_probabilities."
            )
        if len(others := kinds[kinds != kind]):
            self.notes.append(
                f"Took the {kind} output, and left out {show_count(len(others), 'row')} of "
                f"{show_some(others.unique())}."
            )
        self.columns = self.columns._replace(frame=self.columns.frame[kinds == kind])
        return kind

    def _count_rows(self, counter: str) -> None:
        """A counter is the time only if it names each round of a group. Hours come round again."""
        self.keys[counter] = self.columns.key(counter)
        if (self.by or self.tau or self.long) and not self._repeats(pd.DataFrame(self.keys)).any():
            self.time = counter

    def _repeats(self, keys: pd.DataFrame) -> "pd.Series[bool]":
        return (
            keys.assign(**{" model": self.columns.frame[self.long[0]]}) if self.long else keys
        ).duplicated()

    def _widened(
        self, keys: pd.DataFrame, outcomes: "pd.Series[float]", model: str, value: str
    ) -> tuple[pd.DataFrame, pd.DataFrame, "pd.Series[float]"]:
        frame, source = self.columns.frame, self.columns.source
        if frame[model].hasnans:
            raise InputError(f"Some rows of {source} name no {model}. Fill it in, or remove them.")
        if keys.columns.empty or (repeats := self._repeats(keys)).any():
            name = frame[model].iloc[0 if keys.columns.empty else repeats.argmax()]
            raise InputError(
                f"{source} has two forecasts by {name} for one row. Name what tells them apart in "
                f"`by`, `time` or `issued`. It has {show_some(frame, 12)}."
            )
        self._note_lookalikes(model, frame[model])
        rows, (places, models) = (
            number([*map(keys.get, keys)], len(keys)),
            pd.factorize(frame[model]),
        )
        values = np.full((rows.max() + 1, len(models)), np.nan)
        values[rows, places] = self.columns.numbers([value])[value]
        forecasts = pd.DataFrame(values, columns=models.astype(str), copy=False)
        if self.wanted is not None:
            forecasts = forecasts[[*map(Columns(forecasts, source).find, self.wanted)]]
        elif 0 < len(bounds := headings.bounds_among(forecasts.columns)) < len(models):
            forecasts = forecasts.drop(columns=bounds)
            self.notes.append(f"Not taken as forecasts: {show_some(bounds)}.")
        grouped = outcomes.groupby(rows)
        if (grouped.nunique() > 1).any():
            raise InputError(
                f"In {source}, rows with the same {show_some(keys)} differ in {outcomes.name}. "
                "Name what tells them apart in `by`."
            )
        return keys.drop_duplicates(), forecasts, grouped.first()

    def _order(self, table: ForecastTable) -> np.ndarray:
        """One series is put oldest first. Rows with more keys stay as they are."""
        rows = np.arange(len(table.forecasts))
        if self.by or self.issued or self.tau or table.keys.columns.empty:
            return rows
        clock = pd.Index(table.keys[self.time] if self.time else table.keys.iloc[:, -1])
        counts_once = plain(clock.name) in ("t", "step", "round", "year") and clock.is_unique
        order = _oldest_first(clock, self.columns.source, counted=not (self.time or counts_once))
        if (np.diff(order) < 0).any():
            self.notes.append(f"The rows were put in order of {clock.name}, oldest first.")
        return order


def _oldest_first(clock: pd.Index, source: str, counted: bool) -> np.ndarray:
    rows = np.arange(len(clock))
    if isinstance(clock, pd.DatetimeIndex):
        if runs_forward(clock):
            return rows
        if tells_rows_apart(clock) and runs_forward(clock[::-1]):
            return rows[::-1]
    elif clock.is_monotonic_increasing or (counted and not clock.is_monotonic_decreasing):
        return rows
    if clock.is_unique:
        return clock.argsort()
    raise InputError(
        f"{source} does not run oldest first, and some rows share their {clock.name}, so their "
        "order is unknown. Sort it, oldest first, with one series to a file, or name the column "
        "of series in `by`."
    )
