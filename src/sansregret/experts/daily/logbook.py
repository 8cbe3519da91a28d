"""Every row that a daily job has seen, and every prediction that it has issued."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.display import show_count
from sansregret.errors import InputError
from sansregret.experts.combining.combination import Combination
from sansregret.experts.combining.migration import as_in_format_2
from sansregret.experts.daily.merging import ROLES, merged, rows_of
from sansregret.experts.daily.record import IssuedBlend, Record
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.reading import read_as_chosen
from sansregret.experts.files.roles import Memory, as_names
from sansregret.experts.inputs.keys import Delay, as_delay, show_delay
from sansregret.experts.inputs.labels import from_json, to_json
from sansregret.experts.losses import AnyLoss
from sansregret.experts.rules.expert_rule import AnyRule
from sansregret.experts.rules.rule_names import parse, stored
from sansregret.resumable import Resumable, Snapshot
from sansregret.tables import plain

_ISSUED = "issued/"


class News(NamedTuple):
    """What a table added to a logbook."""

    rows: int
    outcomes: int
    revised: int
    """Rows whose outcome was known, and has changed."""
    experts: list[str]


class Logbook(Resumable):
    """A blend of many series that is fed a table at a time. `sansregret combine --state` saves one.

    A row's prediction is issued when the row is added, and is kept with the forecasts behind it.
    Neither ever changes. A late or revised outcome changes the score, and teaches only later rows.

    Args:
        rule: A spec or a rule object.
        loss: As in `combine`.
        tau: The one quantile to aim at, if the tables have no column of them.
        prior: The weights to start from, by name. An expert that joins later gets their mean.
        block: How many rows of a group are issued together.
        delay: How late outcomes come, as in `combine`. By default, as the tables' schema says.

    Attributes:
        reading: The keywords for `read_forecasts` that are kept for the next table.
        notes: What was decided on your behalf when the last table was added.

    Examples:
        >>> def day(date, y, a, b):
        ...     return sr.experts.read_forecasts({"ds": [date], "y": [y], "a": [a], "b": [b]})
        >>> logbook = sr.experts.Logbook("mlpoly")
        >>> _ = logbook.add(day("2024-03-01", 10, 10, 20))
        >>> logbook.add(day("2024-03-02", None, 20, 30))
        News(rows=1, outcomes=0, revised=0, experts=[])
        >>> logbook.add(day("2024-03-01", 20, 10, 20)).revised
        1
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
        delay: Delay | None = None,
    ) -> None:
        self.settings: dict[str, Any] = {"rule": stored(parse(rule)), "loss": loss, "tau": tau}
        self.settings |= {
            "prior": prior and dict(prior),
            "block": block,
            "delay": _stored_delay(delay),
        }
        self.table: ForecastTable | None = None
        self.reading: dict[str, Any] = {}
        self.notes: tuple[str, ...] = ()
        self._record: Record | None = None
        self._replay: Combination | None = None

    def read(self, source: Any, outcomes: Any = None, **keywords: Any) -> ForecastTable:
        """`read_forecasts`, with the keywords of earlier calls.

        The table may lack the column of outcomes, and models that were named before. Of a hub, the
        rounds that have been added already are not read again.

        Args:
            source: A frame, a file or a hub's folder.
            outcomes: A frame or a file that holds the outcomes.
            **keywords: Any others of `read_forecasts`.
        """
        with self._lock:
            reading, memory = self.reading | keywords, Memory()
            if self.table is not None:
                reading |= self._still_left_out(keywords)
                names = [*self.table.forecasts.columns]
                for key in "target", "issued", "exclude", "rival":
                    names += as_names(self.reading.get(key)) or ()
                rounds = self.table.rounds if reading == self.reading else {}
                memory = Memory(frozenset(map(plain, names)), rounds)
            table = read_as_chosen(source, outcomes, memory, **reading)
            self.reading = reading
            return table

    def add(self, table: ForecastTable) -> News:
        """Issue a prediction for each new row, and take in new or revised outcomes.

        An empty cell erases nothing. If the table is refused, nothing changes.

        Args:
            table: From `read_forecasts`. It may hold the whole history, or only the latest rows.
        """
        with self._lock:
            if (old := self.table) is None:
                replay = self.backtest(table)
                self.table, self._record = _private(table), Record.of(replay)
                self._replay = replay if table.first_outcomes is None else None
                return News(len(table.outcomes), int(table.outcomes.count()), 0, [])
            table, origins, notes = merged(old, table)
            replay = self.backtest(table)
            record = self._issued().extended(replay, origins)
            for coverage in list(record.bounds):
                IssuedBlend(replay, record).intervals(coverage)
            self.table, self._record, self._replay = table, record, replay
            self.notes = tuple(notes)
            before, now = rows_of(np.asarray(old.outcomes), origins), table.outcomes.to_numpy()
            return News(
                rows=int((origins < 0).sum()),
                outcomes=int((np.isnan(before) & ~np.isnan(now)).sum()),
                revised=int((abs(now - before) > 1e-12 * abs(now)).sum()),
                experts=list(table.forecasts.columns[old.forecasts.shape[1] :]),
            )

    def combine(self) -> Combination:
        """The predictions that were issued, scored against the latest outcomes."""
        with self._lock:
            return IssuedBlend(self._replayed(), self._issued())

    @property
    def coverage(self) -> float | None:
        """The latest share for which intervals were added, or None if they never were."""
        return next(reversed(self._record.bounds), None) if self._record else None

    def __repr__(self) -> str:
        rows = 0 if self.table is None else len(self.table.outcomes)
        return f"Logbook({self.settings['rule']}, {show_count(rows, 'row')})"

    def backtest(self, table: ForecastTable) -> Combination:
        """Blend a table from its first row, with this logbook's settings. Nothing is kept.

        Args:
            table: From `read_forecasts`.
        """
        return self._blend(table, self.settings["rule"])

    def _still_left_out(self, keywords: dict[str, Any]) -> dict[str, list[str]]:
        """Naming another rival or exclusion must not turn an earlier one into an expert."""
        experts, lists = set(map(plain, as_names(keywords.get("experts")) or ())), {}
        for key in {"rival", "exclude"} & {*self.reading}:
            kept = [x for x in as_names(self.reading[key]) or () if plain(x) not in experts]
            lists[key] = list(dict.fromkeys(kept + (as_names(keywords.get(key)) or [])))
        return lists

    def _blend(self, table: ForecastTable, rule: AnyRule) -> Combination:
        settings: dict[str, Any] = self.settings | {"rule": rule}
        if prior := settings["prior"]:
            usual = np.mean([*prior.values()])
            settings["prior"] = dict.fromkeys(table.forecasts, usual) | prior
        return table.combine(**settings)

    def _rows(self) -> ForecastTable:
        if self.table is None:
            raise InputError("The logbook is empty. Add a table first.")
        return self.table

    def _replayed(self) -> Combination:
        if self._replay is None:
            self._replay = self.backtest(self._rows())
        return self._replay

    def _issued(self) -> Record:
        """Format 2 kept the rows alone. They are blended a last time, as they were then."""
        if self._record is None:
            rule = as_in_format_2(self.settings["rule"])
            self._record = Record.of(self._blend(self._rows(), rule))
        return self._record

    @classmethod
    def _migrated(cls, snapshot: Snapshot, number: int) -> Snapshot:
        """In format 2 a delay of 0 was the default, which now depends on the schema."""
        blend = snapshot.settings["blend"]
        settings = snapshot.settings | {"blend": blend | {"delay": blend["delay"] or None}}
        return Snapshot(settings, snapshot.arrays)

    def _export(self) -> Snapshot:
        settings: dict[str, Any] = {"blend": self.settings, "reading": self.reading}
        if (table := self.table) is None:
            return Snapshot(settings, {})
        arrays = {"forecasts": np.array(table.forecasts), "outcomes": np.array(table.outcomes)}
        arrays |= {_ISSUED + name: array for name, array in self._issued().arrays().items()}
        settings |= {role: getattr(table, role) for role in ROLES}
        settings |= {"experts": list(table.forecasts), "target": table.outcomes.name, "keys": []}
        settings |= {"delay": _stored_delay(table.delay), "rounds": table.rounds}
        if table.rivals is not None:
            settings["rivals"], arrays["rivals"] = list(table.rivals), np.array(table.rivals)
        for place, (name, column) in enumerate(table.keys.items()):
            arrays[f"keys/{place}"], labels = pd.factorize(column)
            settings["keys"].append([name, to_json(labels)])
        return Snapshot(settings, arrays)

    def _restore(self, snapshot: Snapshot) -> None:
        settings, arrays = snapshot
        Logbook.__init__(self, **settings["blend"])
        self.reading = dict(settings.get("reading", {}))
        if not arrays:
            return
        outcomes = pd.Series(arrays["outcomes"], name=settings["target"])
        keys = pd.DataFrame(index=outcomes.index)
        for place, (name, labels) in enumerate(settings["keys"]):
            keys[name] = pd.Index(from_json(labels))[arrays[f"keys/{place}"]]
        forecasts = pd.DataFrame(arrays["forecasts"], columns=settings["experts"], copy=False)
        by, *roles = (settings[role] for role in ROLES)
        table = ForecastTable(keys, forecasts, outcomes, tuple(by), *roles)
        if "rivals" in arrays:
            table = replace(
                table, rivals=pd.DataFrame(arrays["rivals"], columns=settings["rivals"])
            )
        delay = settings.get("delay")
        self.table = replace(
            table, delay=delay and pd.Timedelta(as_delay(delay)), rounds=settings.get("rounds", {})
        )
        issued = {
            name.removeprefix(_ISSUED): array
            for name, array in arrays.items()
            if name.startswith(_ISSUED)
        }
        self._record = Record.from_arrays(issued) if issued else None


def _stored_delay(delay: Delay | None) -> int | str | None:
    """As JSON can hold it, in one spelling."""
    late = None if delay is None else as_delay(delay)
    return show_delay(late) if isinstance(late, pd.Timedelta) else late


def _private(table: ForecastTable) -> ForecastTable:
    """A copy, which later changes to the caller's table cannot reach.

    Rows that are added from now on know the latest outcomes, so the first ones are not kept.
    """
    return replace(table, first_outcomes=None).take(np.arange(len(table.keys)))
