"""Every row that a daily job has seen, and every prediction that it has issued."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sansregret import __version__
from sansregret.display import show_count
from sansregret.errors import InputError
from sansregret.experts.combining.checkpoint import Arrays, Checkpoint
from sansregret.experts.combining.combination import Combination
from sansregret.experts.combining.combine import blend, issue_all
from sansregret.experts.combining.intervals import as_coverage
from sansregret.experts.combining.migration import as_in_format_2
from sansregret.experts.combining.problem import Problem
from sansregret.experts.daily.adding import News, added
from sansregret.experts.daily.merging import ROLES
from sansregret.experts.daily.record import IssuedBlend, Record, Run
from sansregret.experts.daily.rows import Rows, in_order, joined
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

_NO_ROWS = np.zeros(0, np.int64)


class Logbook(Resumable):
    """A blend of many series that is fed a table at a time. `sansregret combine --state` saves one.

    A row's prediction is issued when the row is added, and is kept with the forecasts behind it.
    Neither ever changes. A late or revised outcome changes the score, and teaches only later rows.
    A run blends only the latest rows, from what was learned before them.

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
        self.reading: dict[str, Any] = {}
        self.notes: tuple[str, ...] = ()
        self._record: Record | None = None
        self._run: Run | None = None

    def read(self, source: Any, outcomes: Any = None, **keywords: Any) -> ForecastTable:
        """`read_forecasts`, with the keywords of earlier calls.

        The table may lack the column of outcomes, and some or all of the models that were named
        before. Of a hub, the rounds that have been added already are not read again.

        Args:
            source: A frame, a file or a hub's folder.
            outcomes: A frame or a file that holds the outcomes.
            **keywords: Any others of `read_forecasts`.
        """
        with self._lock:
            reading, memory = self.reading | keywords, Memory()
            if self._record is not None:
                reading |= self._still_left_out(keywords)
                recent = self._record.recent.table
                names = [*recent.forecasts.columns]
                for key in "target", "issued", "exclude", "rival":
                    names += as_names(self.reading.get(key)) or ()
                rounds = recent.rounds if reading == self.reading else {}
                memory = Memory(frozenset(map(plain, names)), rounds, recent)
            table = read_as_chosen(source, outcomes, memory, **reading)
            self.reading = reading
            return table

    def add(self, table: ForecastTable, coverage: float | None = None) -> News:
        """Issue a prediction for each new row, and take in new or revised outcomes.

        An empty cell erases nothing. If the table is refused, nothing changes.

        Args:
            table: From `read_forecasts`. It may hold the whole history, or only the latest rows.
            coverage: The share that intervals should hold. They are issued from now on.
        """
        with self._lock:
            share = None if coverage is None else as_coverage(coverage)
            if self._record is None:
                run, news, notes = self._begun(table, share)
            else:
                run, news, notes = added(self._record, table, share)
            self._record, self._run, self.notes = run.record, run, tuple(notes)
            return news

    def combine(self) -> Combination:
        """Every prediction that was issued, scored against the latest outcomes."""
        with self._lock:
            return IssuedBlend(self._last_run().of_all_rows())

    def latest(self) -> Combination:
        """As `combine`, but quick however long the history: it may leave old rows out.

        It has the rows of the last table, and all that wait for an outcome. Its scores still count
        every row. `best_linear`, `best_sequence`, and `best_blend` under another loss than the
        square, go through all the rows when you ask for them.
        """
        with self._lock:
            return IssuedBlend(self._last_run())

    @property
    def rows(self) -> int:
        return 0 if self._record is None else self._record.rows

    @property
    def table(self) -> ForecastTable | None:
        """A copy of all the rows, or None before any is added."""
        return None if self._record is None else self._record.whole().table

    @property
    def delay(self) -> int | str | None:
        """As it was given, or else as the tables' schema has it. None until either is known."""
        if self.settings["delay"] is not None or self._record is None:
            return _stored_delay(self.settings["delay"])
        return _stored_delay(self._record.recent.table.delay or 0)

    @property
    def coverage(self) -> float | None:
        """The latest share for which intervals were added, or None if they never were."""
        return next(reversed(self._record.recent.coverages), None) if self._record else None

    def __repr__(self) -> str:
        return f"Logbook({self.settings['rule']}, {show_count(self.rows, 'row')})"

    def backtest(self, table: ForecastTable) -> Combination:
        """Blend a table from its first row, with this logbook's settings. Nothing is kept.

        Args:
            table: From `read_forecasts`.
        """
        return blend(_pose(self.settings, table))

    def _still_left_out(self, keywords: dict[str, Any]) -> dict[str, list[str]]:
        """Naming another rival or exclusion must not turn an earlier one into an expert."""
        experts, lists = set(map(plain, as_names(keywords.get("experts")) or ())), {}
        for key in {"rival", "exclude"} & {*self.reading}:
            kept = [x for x in as_names(self.reading[key]) or () if plain(x) not in experts]
            lists[key] = list(dict.fromkeys(kept + (as_names(keywords.get(key)) or [])))
        return lists

    def _begun(self, table: ForecastTable, coverage: float | None) -> tuple[Run, News, list[str]]:
        """The first table's rows knew its first outcomes. Rows added later know the latest."""
        rows = joined([Rows.unissued(replace(table, first_outcomes=None))])
        if table.first_outcomes is not None:
            rows = rows.with_blends(issue_all(_pose(self.settings, table)))
        run = Record(partial(_pose, self.settings), rows).run(rows.places, None, coverage)
        return run, News(len(table.outcomes), int(table.outcomes.count()), 0, []), []

    def _last_run(self) -> Run:
        if self._record is None:
            raise InputError("The logbook is empty. Add a table first.")
        if self._run is None:
            table = self._record.recent.table
            self._run = self._record.run(_NO_ROWS, table.time and table.keys[table.time].min())
            self._record = self._run.record
        return self._run

    @classmethod
    def _migrated(cls, snapshot: Snapshot, number: int) -> Snapshot:
        """In format 2 a delay of 0 was the default, which now depends on the schema."""
        blend = snapshot.settings["blend"]
        settings = snapshot.settings | {"blend": blend | {"delay": blend["delay"] or None}}
        return Snapshot(settings, snapshot.arrays)

    def _export(self) -> Snapshot:
        settings: dict[str, Any] = {"blend": self.settings, "reading": self.reading}
        if (record := self._record) is None:
            return Snapshot(settings, {})
        table, issued = joined(record.parts)
        arrays = {"forecasts": table.forecasts.to_numpy(), "outcomes": table.outcomes.to_numpy()}
        settings |= {role: getattr(table, role) for role in ROLES}
        settings |= {"experts": list(table.forecasts), "target": table.outcomes.name, "keys": []}
        settings |= {"delay": _stored_delay(table.delay), "rounds": table.rounds}
        if table.rivals is not None:
            settings["rivals"], arrays["rivals"] = list(table.rivals), table.rivals.to_numpy()
        for place, (name, column) in enumerate(table.keys.items()):
            arrays[f"keys/{place}"], labels = pd.factorize(column)
            settings["keys"].append([name, to_json(labels)])
        settings["checkpoint"] = [__version__, len(record.recent.places), record.markers]
        arrays |= {f"issued/{name}": array for name, array in issued.items()}
        for folder, part in (*record.checkpoint._asdict().items(), ("sums", record.sums)):
            arrays |= {f"{folder}/{name}": array.copy() for name, array in part.items()}
        return Snapshot(settings, arrays)

    def _restore(self, snapshot: Snapshot) -> None:
        settings, arrays = snapshot
        Logbook.__init__(self, **settings["blend"])
        self.reading = dict(settings.get("reading", {}))
        if not arrays:
            return
        rows, pose = Rows.unissued(_stored_table(snapshot)), partial(_pose, self.settings)
        rows.issued.update(_within(arrays, "issued/"))
        if "issued/predictions" not in arrays:  # format 2 kept the rows alone
            then = self.settings | {"rule": as_in_format_2(self.settings["rule"])}
            rows = rows.with_blends(issue_all(_pose(then, rows.table)))
        version, recent, markers = settings.get("checkpoint", [None, 0, 0])
        if version != __version__ or not markers:  # another release may learn otherwise
            self._record = Record(pose, in_order([rows]))
            return
        checkpoint = Checkpoint(_within(arrays, "states/"), _within(arrays, "notes/"))
        archive, sums = [rows.take(slice(-recent))], _within(arrays, "sums/")
        recent = rows.take(slice(-recent, None))
        self._record = Record(pose, recent, archive, markers, checkpoint, sums)


def _pose(settings: dict[str, Any], table: ForecastTable) -> Problem:
    if prior := settings["prior"]:
        usual = np.mean([*prior.values()])
        settings = settings | {"prior": dict.fromkeys(table.forecasts, usual) | prior}
    return table._problem(**settings)


def _stored_table(snapshot: Snapshot) -> ForecastTable:
    settings, arrays = snapshot
    outcomes = pd.Series(arrays["outcomes"], name=settings["target"])
    keys = pd.DataFrame(index=outcomes.index)
    for place, (name, labels) in enumerate(settings["keys"]):
        keys[name] = pd.Index(from_json(labels))[arrays[f"keys/{place}"]]
    forecasts = pd.DataFrame(arrays["forecasts"], columns=settings["experts"], copy=False)
    by, *roles = (settings[role] for role in ROLES)
    table = ForecastTable(keys, forecasts, outcomes, tuple(by), *roles)
    if "rivals" in arrays:
        table = replace(table, rivals=pd.DataFrame(arrays["rivals"], columns=settings["rivals"]))
    delay, rounds = settings.get("delay"), settings.get("rounds", {})
    return replace(table, delay=delay and pd.Timedelta(as_delay(delay)), rounds=rounds)


def _within(arrays: Arrays, folder: str) -> Arrays:
    return {x.removeprefix(folder): array for x, array in arrays.items() if x.startswith(folder)}


def _stored_delay(delay: Delay | None) -> int | str | None:
    """As JSON can hold it, in one spelling."""
    late = None if delay is None else as_delay(delay)
    return show_delay(late) if isinstance(late, pd.Timedelta) else late
