"""The columns that hubverse specifies, in a hub or in a table: output types and target dates."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.display import show_count, show_some
from sansregret.errors import InputError
from sansregret.experts.files.columns import Column, Columns, are_whole, convert_each, is_blank
from sansregret.experts.files.hubs import Hub
from sansregret.experts.files.roles import Choices
from sansregret.experts.inputs import headings
from sansregret.tables import plain

_ROUNDS = ("referencedate", "origindate", "forecastdate")
_OUTPUT_TYPES = ("quantile", "mean", "median")
_UNITS = {"day": "days", "week": "weeks", "wk": "weeks", "month": "months"}


def as_hubverse(
    columns: Columns, choices: Choices, hub: Hub | None, needs_dates: bool, notes: list[str]
) -> tuple[Columns, Choices]:
    """The rows that can be blended, with their target dates. A round's date is never the `time`."""
    columns = _with_one_output_type(columns, notes)
    if choices.time is None or plain(choices.time) in (*_ROUNDS, *headings.TIME):
        columns = _with_target_dates(columns, hub, needs_dates, notes)
    if plain(choices.time) in _ROUNDS and (dates := columns.among(headings.TIME)):
        notes.append(f"{choices.time} is taken as `issued`, and {dates[0]} as `time`.")
        choices = choices._replace(time=None, issued=choices.time)
    return columns, choices


def _with_one_output_type(columns: Columns, notes: list[str]) -> Columns:
    """The quantiles, or else the means or the medians."""
    # Before hubverse, hubs marked their rows as point or quantile under the heading type.
    older = [label for label in columns.among(["type"]) if "quantile" in columns.frame[label].array]
    if not (found := columns.among(headings.OUTPUT_TYPE) or older):
        return columns
    cells = columns.frame[found[0]]
    kinds = {cell: str(cell).lower() for cell in cells.unique()}
    kind = next((kind for kind in _OUTPUT_TYPES if kind in kinds.values()), None)
    if kind is None:
        raise InputError(
            f"{columns.source} holds only {show_some(kinds.values())} output. Quantiles, means "
            "and medians can be read. For probabilities, use combine_probabilities."
        )
    kept = cells.isin([cell for cell in kinds if kinds[cell] == kind])
    if not kept.all():
        notes.append(
            f"Took the {kind} output, and left out {show_count((~kept).sum(), 'row')} of "
            f"{show_some(sorted(set(kinds.values()) - {kind}))}."
        )
    unused = found if kind == "quantile" else [*found, *columns.among(headings.QUANTILE)]
    return columns._replace(frame=columns.frame.drop(columns=unused)).where(kept)


def _with_target_dates(
    columns: Columns, hub: Hub | None, needed: bool, notes: list[str]
) -> Columns:
    """The rows that look some steps ahead, each with the date on which its outcome falls.

    The dates are `needed` if outcomes must be matched by them.
    """
    dates, horizons = columns.among(headings.TIME), columns.among(["horizon"])
    if not (rounds := columns.among(_ROUNDS)) or not (dates or horizons):
        return columns
    targets = columns.frame[columns.among(["target"])]
    if (undated := is_blank(columns.frame[(dates or horizons)[0]])).any():
        names = targets[undated].drop_duplicates().to_numpy().ravel()
        # Where a target has dates in other rows, a blank is a mistake, which is refused later.
        if len(names) and not targets[~undated].isin(names).any(axis=None):
            if undated.all():
                raise InputError(f"{columns.source} has no forecast for a date, only {names[0]}.")
            notes.append(
                f"Left out {show_count(int(undated.sum()), 'row')} of {show_some(names)}, which "
                "has no date on which its outcome falls."
            )
            columns = columns.where(~undated)
    frame = columns.frame.copy(deep=False)
    for label in horizons:
        if frame[label].dtype.kind == "O":
            frame[label] = convert_each(frame[label], _as_steps)
    if not dates and (origins := columns.moments(rounds[0])).dtype.kind == "M":
        target = targets.iloc[:, 0][frame.index] if targets.shape[1] else pd.Series("", frame.index)
        ends = _ahead(origins, frame[horizons[0]], target, hub.time_units() if hub else {})
        if ends is not None:
            frame["target_date"] = ends
            notes.append(f"Each outcome falls on the target_date: {rounds[0]} plus the horizon.")
        elif needed:
            raise InputError(
                f"The horizons of {columns.source} are not all known to count days, weeks or "
                "months. Add a column target_end_date, or the hub's own hub-config/tasks.json."
            )
    return columns._replace(frame=frame)


def _ahead(
    origins: Column, steps: Column, targets: Column, units: dict[str, str]
) -> "Column | None":
    """A target that is not in `units` may name its own, as "wk inc flu hosp" does."""
    if steps.dtype.kind not in "fiu" or not are_whole(steps):
        return None
    dates = origins.copy()
    for (target, step), rows in origins.groupby([targets, steps], observed=True):
        words = [units.get(str(target), ""), *str(target).lower().split()]
        if not (found := [_UNITS[word] for word in words if word in _UNITS]):
            return None
        offset: dict[str, Any] = {found[0]: int(step)}  # type: ignore[call-overload]
        dates[rows.index] = rows + pd.DateOffset(**offset)
    return dates


def _as_steps(cells: pd.Index) -> Any:
    """Numbers, unless some are words."""
    steps = pd.to_numeric(cells.to_numpy(), errors="coerce")
    return steps if is_blank(cells.to_series())[np.isnan(steps)].all() else cells
