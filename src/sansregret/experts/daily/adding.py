"""Adds a day's table to a record, and touches no more of its rows than it must."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.experts.daily.merging import cells, merged, rivals_of, spelled_as_before
from sansregret.experts.daily.record import Record, Run
from sansregret.experts.daily.rows import in_order, joined, rows_of
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.inputs.chronology import kind_of


class News(NamedTuple):
    """What a table added to a logbook."""

    rows: int
    outcomes: int
    revised: int
    """Rows whose outcome was known, and has changed."""
    experts: list[str]


def added(
    record: Record, new: ForecastTable, coverage: float | None
) -> tuple[Run, News, list[str]]:
    """The run that follows a day's table. It goes back to the first row if a closed one changes."""
    old, archive = record.recent, record.archive
    new, spellings = spelled_as_before(old.table, new)
    if record.markers and _reaches_the_closed(record, new):
        old, archive = joined(record.parts), []
    table, origins, given, notes = merged(old.table, new)
    notes = spellings + notes
    last_place = max(part.places.max(initial=0) for part in record.parts)
    places = np.where(given, last_place + given.cumsum(), old.places[origins])
    rows, is_new = old.under(table, origins, places), origins < 0
    before, now = rows_of(np.asarray(old.table.outcomes), origins), table.outcomes.to_numpy()
    news = News(
        rows=int(is_new.sum()),
        outcomes=int((np.isnan(before) & ~np.isnan(now)).sum()),
        revised=int((abs(now - before) > 1e-12 * abs(now)).sum()),
        experts=list(table.forecasts.columns[old.table.forecasts.shape[1] :]),
    )
    if table.time is None:
        return Record(record.pose, rows).run(places[is_new], None, coverage), news, notes

    changed = is_new | rows.due | _differ(before, now)
    if table.rivals is not None:
        rivals = cells(old.table.rivals, table.rivals.columns, old.table)
        changed |= _differ(rows_of(rivals, origins), table.rivals.to_numpy()).any(axis=1)
    # A table that holds only the last few days will go back as far tomorrow.
    times = [table.keys[table.time][changed]]
    if 2 * len(new.keys) < record.rows:
        times.append(new.keys[table.time])
    since = pd.concat(times).min()
    if record.markers and _same_columns(old.table, table) and not record.is_closed_at(since):
        record = record.with_rows(rows, archive, np.where(is_new, -1, old.places[origins]))
    else:
        record = Record(record.pose, in_order([*archive, rows]))
    return record.run(places[is_new], since, coverage), news, notes


def _reaches_the_closed(record: Record, new: ForecastTable) -> bool:
    """Whether a table cannot be merged with the recent rows alone."""
    old, time = record.recent.table, str(new.time)
    if new.time != old.time or kind_of(new.keys[time]) != kind_of(old.keys[time]):
        return True
    if not _same_columns(old, new) or record.is_closed_at(new.keys[time].min()):
        return True
    if new.find_outcomes is None or not record.is_closed_at(new.outcomes_since):
        return False
    # A table of outcomes often holds their whole history, and seldom revises the old ones.
    tables = [x.table.take(np.flatnonzero(~x.issued["repeats"])) for x in record.archive]
    tables.append(old.take(slice(record.markers)))
    return any(
        _differ(table.outcomes, new.find_outcomes(table).outcomes).any()
        for table in tables
        if len(table.keys)
    )


def _same_columns(old: ForecastTable, new: ForecastTable) -> bool:
    """Whether the new table brings no expert, no rival and no other delay."""
    experts = set(new.forecasts) <= set(old.forecasts)
    return experts and set(rivals_of(new)) <= set(rivals_of(old)) and new.delay == old.delay


def _differ(before: Any, now: Any) -> Any:
    """A value never goes missing again."""
    return (before != now) & ~np.isnan(now)
