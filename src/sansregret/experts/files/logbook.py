"""Every row that a daily job has seen, and how it blends them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.display import show_count
from sansregret.errors import InputError
from sansregret.experts.combining.combination import Combination
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.matching import shared_numbers
from sansregret.experts.inputs.chronology import tells_rows_apart
from sansregret.experts.inputs.keys import occurrences
from sansregret.experts.inputs.labels import from_json, to_json
from sansregret.experts.losses import AnyLoss
from sansregret.experts.rules.expert_rule import AnyRule
from sansregret.experts.rules.rule_names import parse, stored
from sansregret.resumable import Resumable, Snapshot

_ROLES = ("by", "time", "issued", "tau")


class News(NamedTuple):
    """What a table added to a logbook."""

    rows: int
    outcomes: int
    revised: int
    """Rows whose outcome was known, and in which a number has changed."""
    experts: list[str]


class Logbook(Resumable):
    """A blend of many series that is fed a table at a time. `sansregret combine --state` saves one.

    It keeps the rows themselves, and blends them all each time. So its result is that of one run
    over everything seen, however the rows came: twice, late, or corrected.

    Args:
        rule: A spec or a rule object.
        loss: As in `combine`.
        tau: The one quantile to aim at, if the tables have no column of them.
        prior: The weights to start from, by name. An expert that joins later gets their mean.
        block: How many rows of a group are issued together.
        delay: How many of the rows just before a block have no outcome yet.

    Attributes:
        reading: Keywords for `read_forecasts`, to be saved for the next run.

    Examples:
        >>> def day(date, y, a, b):
        ...     return sr.experts.read_forecasts({"ds": [date], "y": [y], "a": [a], "b": [b]})
        >>> logbook = sr.experts.Logbook("mlpoly")
        >>> _ = logbook.add(day("2024-03-01", 10, 10, 20))
        >>> logbook.add(day("2024-03-02", None, 20, 30))
        News(rows=1, outcomes=0, revised=0, experts=[])
        >>> logbook.combine().predictions.tolist()
        [15.0, 20.0]
    """

    _kind = "experts.Logbook"

    def __init__(
        self,
        rule: AnyRule = "auto",
        loss: AnyLoss = None,
        *,
        tau: float | None = None,
        prior: dict[str, float] | None = None,
        block: int = 1,
        delay: int = 0,
    ) -> None:
        self.settings: dict[str, Any] = {"rule": stored(parse(rule)), "loss": loss, "tau": tau}
        self.settings |= {"prior": prior and dict(prior), "block": block, "delay": delay}
        self.table: ForecastTable | None = None
        self.reading: dict[str, Any] = {}

    def add(self, table: ForecastTable) -> News:
        """Take in new rows, and new values for old ones. An empty cell erases nothing.

        Args:
            table: From `read_forecasts`. It may hold the whole history, or only the latest rows.
        """
        with self._lock:
            if self.table is None:
                self.table = table
                return News(len(table.outcomes), table.outcomes.count(), 0, [])
            merged, news = _merged(self.table, table)
            if table.find_outcomes is not None:
                before, merged = merged.outcomes.count(), table.find_outcomes(merged)
                news = news._replace(outcomes=news.outcomes + merged.outcomes.count() - before)
            self.table = merged
            return news

    def combine(self) -> Combination:
        """The blend of every row so far."""
        table, settings = self.table, dict(self.settings)
        if table is None:
            raise InputError("The logbook is empty. Add a table first.")
        if prior := settings["prior"]:
            usual = np.mean([*prior.values()])
            settings["prior"] = dict.fromkeys(table.forecasts, usual) | prior
        return table.combine(**settings)

    def __repr__(self) -> str:
        rows = 0 if self.table is None else len(self.table.outcomes)
        return f"Logbook({self.settings['rule']}, {show_count(rows, 'row')})"

    def _export(self) -> Snapshot:
        settings: dict[str, Any] = {"blend": self.settings, "reading": self.reading}
        if (table := self.table) is None:
            return Snapshot(settings, {})
        arrays = {"forecasts": np.array(table.forecasts), "outcomes": np.array(table.outcomes)}
        settings |= {role: getattr(table, role) for role in _ROLES}
        settings |= {"experts": list(table.forecasts), "target": table.outcomes.name, "keys": []}
        for place, (name, column) in enumerate(table.keys.items()):
            arrays[f"keys/{place}"], labels = pd.factorize(column)
            settings["keys"].append([name, to_json(labels)])
        return Snapshot(settings, arrays)

    def _restore(self, snapshot: Snapshot) -> None:
        settings, arrays = snapshot
        Logbook.__init__(self, **settings["blend"])
        self.reading = dict(settings.get("reading", {}))
        if arrays:
            outcomes = pd.Series(arrays["outcomes"], name=settings["target"])
            keys = pd.DataFrame(index=outcomes.index)
            for place, (name, labels) in enumerate(settings["keys"]):
                keys[name] = pd.Index(from_json(labels))[arrays[f"keys/{place}"]]
            forecasts = pd.DataFrame(arrays["forecasts"], columns=settings["experts"])
            by, *roles = (settings[role] for role in _ROLES)
            self.table = ForecastTable(keys, forecasts, outcomes, tuple(by), *roles)


def _merged(old: ForecastTable, new: ForecastTable) -> tuple[ForecastTable, News]:
    """The old rows that the new table lacks, and then the new table's."""
    for role in _ROLES:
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
    earlier, later = (
        pd.MultiIndex.from_arrays([codes, occurrences(codes)])
        for codes in shared_numbers(old.keys, new.keys[list(old.keys)])
    )
    places, gone = earlier.get_indexer(later), np.flatnonzero(~earlier.isin(later))
    if earlier[gone].get_level_values(0).isin(later.get_level_values(0)).any() and new.time:
        raise InputError(
            f"Several rows share their {new.time}, and this table has only some of them, so they "
            "cannot be matched. Give them all, or name what tells them apart in `by`."
        )
    experts = old.forecasts.columns.union(new.forecasts.columns, sort=False)
    stored_cells, cells = (
        np.c_[table.outcomes, table.forecasts.reindex(columns=experts)] for table in (old, new)
    )
    known = np.where(places[:, None] >= 0, stored_cells[places], np.nan)
    changed = np.abs(cells - known) > 0
    if new.time is None and not _counts_rounds(old) and (changed[:, 1:].any() or len(gone)):
        raise InputError(
            "These rows have no dates, and they do not begin with those seen so far, so they "
            "cannot be matched. Name the column that dates them in `time`."
        )
    news = News(
        rows=int((places < 0).sum()),
        outcomes=int((np.isnan(known[:, 0]) & ~np.isnan(cells[:, 0])).sum()),
        revised=int((changed.any(axis=1) & ~np.isnan(known[:, 0])).sum()),
        experts=list(experts[old.forecasts.shape[1] :]),
    )
    cells = np.vstack([stored_cells[gone], np.where(np.isnan(cells), known, cells)])
    keys = pd.concat([old.keys.iloc[gone].astype(new.keys.dtypes), new.keys], ignore_index=True)
    forecasts = pd.DataFrame(cells[:, 1:], columns=experts)
    table = replace(
        new, keys=keys, forecasts=forecasts, outcomes=pd.Series(cells[:, 0], name=new.outcomes.name)
    )
    if len(gone) and not (new.by or new.issued or new.tau):
        table = table.take(_in_order(keys[new.time or keys.columns[-1]]))
    return table, news


def _counts_rounds(table: ForecastTable) -> bool:
    """Whether one series has a counter that rises with every row."""
    if table.by or table.tau or table.keys.columns.empty:
        return False
    return bool((table.keys.iloc[:, -1].diff().dropna() > 0).all())


def _in_order(clock: "pd.Series[Any]") -> np.ndarray:
    """Oldest first, with the hour that a local clock repeats after its first passing."""
    if clock.dtype.kind != "M" or not tells_rows_apart(pd.DatetimeIndex(clock)) or clock.is_unique:
        return clock.argsort(kind="stable").to_numpy()
    return np.lexsort([clock, clock.duplicated(), clock.dt.floor("h")])
