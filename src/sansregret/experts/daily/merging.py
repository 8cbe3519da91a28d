"""Merges a day's table with rows seen so far. Outcomes can change, and forecasts cannot."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_count, show_date
from sansregret.errors import InputError
from sansregret.experts.daily.rows import keys_like, rows_of
from sansregret.experts.files.checks import note_lookalikes
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.matching import shared_numbers
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import kind_of, tells_rows_apart
from sansregret.experts.inputs.keys import number, occurrences, show_delay

ROLES = ("by", "time", "issued", "tau")


class Merged(NamedTuple):
    table: ForecastTable
    origins: Integers  # each row's place among the old rows, or -1
    given: Mask  # the rows that take their order from the new table
    notes: list[str]


def merged(old: ForecastTable, new: ForecastTable) -> Merged:
    """The old rows that the new table lacks, and then the new table's."""
    notes: list[str] = []
    only_forecasts = new.find_outcomes is not None or new.outcomes.isna().all()
    if old.issued and not new.issued and only_forecasts and new.time == old.time:
        new = _with_cutoffs(new, old, notes)
    _check_same_keys(old, new)
    if new.delay and not old.delay:
        notes.append(
            f"A hub's outcomes come {show_delay(new.delay)} late. The rows so far were blended "
            "without that default, so their score may be too good. For a fair one, start a new "
            "`state`."
        )
    places, gone = _matches(old, new)
    experts = old.forecasts.columns.union(new.forecasts.columns, sort=False)
    stored, given = (cells(table.forecasts, experts, table) for table in (old, new))
    before = rows_of(stored, places)
    issued = ~np.isnan(before).all(axis=1, keepdims=True)
    if (
        new.time is None
        and not _counts_rounds(old)
        and (len(gone) or (abs(given - before) > 0).any())
    ):
        raise InputError(
            "These rows have no dates, and they do not begin with those seen so far, so they "
            "cannot be matched. Name the column that dates them in `time`."
        )
    # A late expert's history comes again in every table. It is mentioned when the expert joins.
    waits = np.isnan(rows_of(np.asarray(old.outcomes), places))[:, None]
    matters = ~np.isnan(before) | waits | ~experts.isin(old.forecasts.columns)
    differs = issued & matters & ~np.isnan(given) & ~_same(given, before)
    if changed := int(differs.any(axis=1).sum()):
        notes.append(
            f"Forecasts were added or changed in {show_count(changed, 'row')} whose prediction "
            "was issued already. That prediction stands, with the forecasts behind it. To forecast "
            "one time more than once, start a `state` whose rows say when they were `issued`."
        )
    origins = np.append(gone, places)
    kept = [keys_like(old.keys.iloc[gone], new.keys)] if len(gone) else []
    keys = pd.concat([*kept, new.keys], ignore_index=True)
    forecasts = np.vstack([stored[gone], np.where(issued, before, given)])
    table = replace(
        new,
        keys=keys,
        forecasts=pd.DataFrame(forecasts, columns=experts, copy=False),
        rivals=_rivals(old, new, gone, places),
        rounds=old.rounds | new.rounds,
        first_outcomes=None,  # new rows know the latest
    )
    table = replace(table, outcomes=_latest_outcomes(table, old, new, origins))
    if new.find_outcomes is not None and len(gone):
        table = new.find_outcomes(table)
    if len(gone) and not (new.by or new.issued or new.tau or new.pooled):
        order = _in_order(keys[new.time or keys.columns[-1]])
        return Merged(table.take(order), origins[order], np.ones(len(keys), bool), notes)
    return Merged(table, origins, np.arange(len(keys)) >= len(gone), notes)


def spelled_as_before(old: ForecastTable, new: ForecastTable) -> tuple[ForecastTable, list[str]]:
    """A heading in other letters is the same column. A series so written gets only a note."""
    before, now = ([*table.keys, *table.forecasts, *rivals_of(table)] for table in (old, new))
    absent = {headings.in_snake_case(name): name for name in before if name not in now}
    names = {
        name: absent.pop(headings.in_snake_case(name))
        for name in now
        if name not in before and headings.in_snake_case(name) in absent
    }
    notes = [
        f"{name} is taken as {earlier}, as it was written before."
        for name, earlier in names.items()
    ]
    new = new._renamed(names) if names else new
    for key in new.keys.columns.intersection([*old.by, *old.pooled]).intersection(old.keys.columns):
        known, given = (pd.Index(table.keys[key].unique()) for table in (old, new))
        if not given.isin(known).all():
            note_lookalikes(key, known.append(given), notes)
    return new, notes


def _same(left: Floats, right: Floats) -> Any:
    """But for the last digits, which saving a file again can change."""
    return abs(left - right) <= 1e-12 * abs(right)


def _with_cutoffs(new: ForecastTable, old: ForecastTable, notes: list[str]) -> ForecastTable:
    """statsforecast's `forecast` writes no cutoff. Its rows follow their series' last time."""
    time, issued = str(old.time), str(old.issued)
    names = [name for name in new.keys.columns if name != time and name in _subject(old)]
    earlier, later = shared_numbers(old.keys[names], new.keys[names])
    if kind_of(old.keys[time]) != kind_of(new.keys[time]):
        return new
    firsts = new.keys[time].groupby(later).min()
    times = pd.concat([old.keys[time], old.keys[issued]], ignore_index=True)
    series = np.tile(earlier, 2)
    past = (times < firsts.reindex(series).set_axis(times.index)).to_numpy()
    cutoffs = times[past].groupby(series[past]).max().reindex(firsts.index)
    # A new series has no past of its own.
    cutoffs = cutoffs.fillna(times[times < firsts.min()].max())
    if cutoffs.hasnans:
        return new
    notes.append(
        f"These rows have no {issued}, so each series is taken as forecast from the last {time} "
        f"before its first row, such as {show_date(cutoffs.iloc[0])}."
    )
    column = cutoffs.astype(times.dtype).reindex(later).set_axis(new.keys.index)
    keys = new.keys.assign(**{issued: column})
    order = old.keys.columns.intersection(keys.columns).union(keys.columns, sort=False)
    return replace(new, keys=keys[order], issued=issued, delay=old.delay)


def _check_same_keys(old: ForecastTable, new: ForecastTable) -> None:
    for role in ROLES:
        if (before := getattr(old, role)) != (now := getattr(new, role)):
            before, now = (", ".join(name) if role == "by" else name for name in (before, now))
            raise InputError(
                f"So far `{role}` was {before or 'not given'}, and now it is {now or 'not given'}. "
                "Keep it as it was, or start a new `state`."
            )
    if set(old.keys) != set(new.keys):
        raise InputError(
            f"So far the rows were named by {', '.join(old.keys.columns) or 'their places'}. "
            "Keep those columns."
        )


def _matches(old: ForecastTable, new: ForecastTable) -> tuple[Integers, Integers]:
    """Each new row's place among the old, or -1, and the places of those that it lacks."""
    earlier, later = shared_numbers(old.keys, new.keys[list(old.keys)])
    size = len(earlier) + len(later)
    if np.bincount(earlier).max() == np.bincount(later).max() == 1:
        places = np.where(later < len(earlier), later, -1)  # rows are numbered as they come
    else:
        places = pd.Index(earlier * size + occurrences(earlier)).get_indexer(
            pd.Index(later * size + occurrences(later))
        )
    gone = np.flatnonzero(np.bincount(places[places >= 0], minlength=len(earlier)) == 0)
    if new.time and np.isin(earlier[gone], later).any():
        raise InputError(
            f"Several rows share their {new.time}, and this table has only some of them, so they "
            "cannot be matched. Give them all, or name what tells them apart in `by`."
        )
    return places, gone


def rivals_of(table: ForecastTable) -> list[Any]:
    return [] if table.rivals is None else list(table.rivals)


def cells(frame: pd.DataFrame | None, names: pd.Index, table: ForecastTable) -> Floats:
    known = pd.DataFrame(index=table.keys.index) if frame is None else frame
    return known.reindex(columns=names).to_numpy(np.float64)


def _rivals(
    old: ForecastTable, new: ForecastTable, gone: Integers, places: Integers
) -> pd.DataFrame | None:
    """A rival may publish after the blend is issued. Its first forecast for a row stands."""
    frames = [table.rivals for table in (old, new) if table.rivals is not None]
    if not frames:
        return None
    names = frames[0].columns.union(frames[-1].columns, sort=False)
    stored, given = (cells(table.rivals, names, table) for table in (old, new))
    before = rows_of(stored, places)
    values = np.vstack([stored[gone], np.where(np.isnan(before), given, before)])
    return pd.DataFrame(values, columns=names, copy=False)


def _latest_outcomes(
    table: ForecastTable, old: ForecastTable, new: ForecastTable, origins: Integers
) -> "pd.Series[float]":
    """An outcome holds for every forecast of its series and time, unless the tables say not."""
    stored = pd.Series(rows_of(np.asarray(old.outcomes), origins))
    given = pd.Series(np.append(np.full(len(origins) - len(new.keys), np.nan), new.outcomes))
    if table.time and (table.issued or table.tau) and not table.keys.duplicated().any():
        subjects = number([table.keys[name] for name in _subject(table)], len(origins))
        groups = [values.groupby(subjects) for values in (stored, given)]
        if not any((group.max() > group.min()).any() for group in groups):
            stored, given = (group.transform("first") for group in groups)
    name = new.outcomes.name if new.outcomes.count() else old.outcomes.name
    return pd.Series(given.fillna(stored), name=name)


def _subject(table: ForecastTable) -> list[str]:
    """The keys that say which outcome a row forecasts."""
    horizons = headings.among(table.keys, headings.HORIZON) if table.issued else []
    return [name for name in table.keys.columns if name not in (table.issued, table.tau, *horizons)]


def _counts_rounds(table: ForecastTable) -> bool:
    """Whether one series has a counter that rises with every row."""
    if table.by or table.tau or table.pooled or table.keys.columns.empty:
        return False
    return bool((table.keys.iloc[:, -1].diff().dropna() > 0).all())


def _in_order(clock: "pd.Series[Any]") -> np.ndarray:
    """Oldest first, with the hour that a local clock repeats after its first passing."""
    if clock.dtype.kind != "M" or not tells_rows_apart(pd.DatetimeIndex(clock)) or clock.is_unique:
        return clock.argsort(kind="stable").to_numpy()
    return np.lexsort([clock, clock.duplicated(), clock.dt.floor("h")])
