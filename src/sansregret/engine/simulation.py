"""A strategy's ledger, fed with closes: all of a market's at once, or one at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from sansregret import marks
from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, Calls, Snapshot
from sansregret.display import show_date
from sansregret.engine import relisting
from sansregret.engine.context import Close, Context, Timeline
from sansregret.engine.ledger import GROWTH, KEPT, SUMMARY, open_books
from sansregret.engine.playback import Playback
from sansregret.engine.record import ParentsRecord, Record, without_wiring
from sansregret.engine.schedule import Schedule
from sansregret.engine.strategy import Benchmark, Strategy
from sansregret.engine.terms import Terms
from sansregret.engine.universe import Universe
from sansregret.engine.wiring import DatedError
from sansregret.errors import InputError
from sansregret.loop import Loop
from sansregret.market import Market
from sansregret.numerics.vectors import copy


def _record_row(source: Floats, table: Floats, number: Integers) -> None:
    copy(source, table[number[0]], table.shape[1])


class OwnStates(NamedTuple):
    """What users' own rules know, which `export` leaves out. See `Context`."""

    states: list[Any]
    views: list[dict[str, Any]]


class Simulation:
    """One account on a timeline. It opens at close `first`, with the assets listed there.

    At close `opens_at` a new account takes over from the warm-up. `complete` promises that every
    asset is always tradable. `own` is what users' rules knew, when they resume. `shown` and
    `swings` are for a replay, as in `Context`.
    """

    def __init__(
        self,
        strategy: Strategy,
        timeline: Timeline,
        fees: Floats,
        first: int,
        terms: Terms,
        *,
        opens_at: int = -1,
        complete: bool = False,
        own: OwnStates | None = None,
        shown: Integers | None = None,
        swings: Floats | None = None,
    ) -> None:
        self.label, self.first, self._timeline, self._fees = str(strategy), first, timeline, fees
        self._strategy, self._schedule = strategy, Schedule(terms, timeline, max(opens_at, 0))
        rows, room = timeline.tradable.shape
        columns = np.flatnonzero(timeline.listed[first])
        self._close = close = Close.create(columns, fees, np.array([first]), opens_at)
        close.tradable[: len(columns)] = timeline.tradable[first, columns]
        self._context = Context(
            close=close,
            timeline=timeline,
            assets=timeline.assets,
            fees=fees,
            terms=terms,
            scheduled=self._schedule.closes,
            shown=shown,
            swings=swings,
            saved_states=None if own is None else iter(own.states),
            saved_views=None if own is None else iter(own.views),
        )
        with self._blaming_the_rule():
            self.ledger, self._wiring, _ = open_books(strategy, self._context)
        self._settle, self._complete = Call(self.ledger.update), complete
        self.tables = {
            "weights": (np.empty if complete else np.zeros)((rows, room)),
            "summaries": _idle_summaries(rows, first),
        }
        self._recorders = Calls(self._record_allocation())
        self._connect()

    @property
    def own(self) -> OwnStates:
        context = self._context
        return OwnStates(context.own_states, [rule.memory() for rule in context.own_rules])

    def run(self, stop: int) -> None:
        """Settle every close from the first up to this one, which is left out."""
        start, width = self.first, len(self._fees)
        with self._blaming_the_rule():
            for row in self._relistings(start + 1, stop):
                self._loop.run(row, self.label, width, start)
                self._step_with_other_assets(row)
                start = row + 1
            self._loop.run(stop, self.label, width, start)

    def run_afresh(self, stop: int, fee: float) -> None:
        """`run`, as often as wanted, for compiled rules. Each time overwrites the tables.

        A rule that minds fees must be given the fee that it was wired with.
        """
        self._opening.restore()
        self._close.fees[: len(self._fees)] = fee
        self.run(stop)

    @cached_property
    def _opening(self) -> Snapshot:
        return Snapshot(self._settle)

    def step(self, row: int) -> None:
        """Settle the next close."""
        try:
            if self._context.terms.rebalance:
                self._schedule.extend(row)
            if self._context.own_rules and row > self.first and self._relistings(row, row + 1):
                self._step_with_other_assets(row)
            else:
                self._loop.step(row)
        except Exception as error:
            self._blame_the_rule(error)
            raise

    def record(self, rows: int) -> Record:
        """Of the first closes."""
        tables, mix = {name: table[:rows] for name, table in self.tables.items()}, None
        if (parent := self._wiring.allocation) is not None:
            its_own = Record(
                tables["parent/weights"], tables["parent/summaries"], without_wiring(parent.state)
            )
            mix = ParentsRecord(
                parent.parent, parent.children, tables["parent/relatives"][1:], its_own
            )
        notes = relisting.stand_in_notes(self._context.own_rules, self._timeline.assets)
        state = without_wiring(self._wiring.state)
        return Record(tables["weights"], tables["summaries"], state, mix, notes)

    def export(self, periods: int) -> dict[str, np.ndarray]:
        """All that the account knows after so many periods."""
        columns = self._context.columns
        known = marks.export(self._settle, len(columns), periods)
        return {
            "columns": columns.copy(),
            **{f"ledger/{name}": array for name, array in known.items()},
            **{
                f"record/{name}": table[: periods + 1].copy() for name, table in self.tables.items()
            },
        }

    def restore(self, arrays: dict[str, np.ndarray], periods: int) -> None:
        """Make a new simulation of the same strategy know what `export` gave."""
        columns, close = arrays["columns"], self._close
        n = len(columns)
        if not (
            n and len(set(columns)) == n and 0 <= columns.min() <= columns.max() < len(self._fees)
        ):
            raise InputError("The saved array 'columns' does not fit.")
        close.columns[:n], close.fees[:n] = columns, self._fees[columns]
        known = {name.removeprefix("ledger/"): array for name, array in arrays.items()}
        marks.restore(self._settle, n, known, periods)
        for name, table in self.tables.items():
            saved = arrays[f"record/{name}"]
            table[: periods + 1, : saved.shape[1]] = saved
        self._connect()

    def blank_arrays(self, n: int, periods: int) -> dict[str, np.ndarray]:
        """Zeros, under the names and in the shapes that `restore` expects for n listed assets."""
        known = marks.known_arrays(self._settle, n, periods)
        return {f"ledger/{name}": np.zeros_like(array) for name, array in known.items()}

    def _relistings(self, start: int, stop: int) -> list[int]:
        if self._complete or not self._context.own_rules:
            return []
        return relisting.changes(self._timeline, start, stop)

    def _step_with_other_assets(self, row: int) -> None:
        self._close.number[0] = row  # for the date in an error
        relisting.carry_over(self._context.own_rules, self._timeline, row, self._rehearse)
        self._loop.step(row)
        for rule in self._context.own_rules:
            rule.compare_with_twin()

    def _rehearse(
        self, past: Timeline, row: int, shown: Integers, swings: Floats | None
    ) -> list[Any]:
        first, terms = int(past.listed.any(axis=1).argmax()), self._context.terms
        options: dict[str, Any] = {"opens_at": self._close.reopening, "swings": swings}
        replay = Simulation(self._strategy, past, self._fees, first, terms, shown=shown, **options)
        try:
            replay._loop.run(row, f"{self.label}, again", len(self._fees), first)
        except Exception as error:
            when = show_date(past.index[replay._loop.row])
            error.add_note(f"The assets had changed, and it was learning the close {when} again.")
            raise
        return [rule.state for rule in replay._context.own_rules]

    def _connect(self) -> None:
        close, timeline, before = self._close, self._timeline, [*self._context.feature_feeds]
        if not self._complete:
            before.append(Call(Universe.create(close, timeline, self._fees, self._settle).update))
        playback = Playback(
            close=close,
            first=self.first,
            relatives=timeline.relatives,
            complete=self._complete,
            before=Calls(before),
            settle=self._settle,
            after=self._recorders,
            weights=self.ledger.weights,
            summary=self.ledger.summary,
            all_weights=self.tables["weights"],
            summaries=self.tables["summaries"],
        )
        self._loop = Loop(playback)

    def _record_allocation(self) -> Iterator[Call]:
        if (parent := self._wiring.allocation) is None:
            return
        rows, count = len(self._timeline.tradable), len(parent.children)
        for name, source, table in (
            ("relatives", parent.relatives, np.ones((rows, count))),
            ("weights", parent.weights, np.tile(parent.weights[:count], (rows, 1))),
            ("summaries", parent.summary, _idle_summaries(rows, self.first)),
        ):
            self.tables[f"parent/{name}"] = table
            yield Call(_record_row, source, table, self._close.number)

    @contextmanager
    def _blaming_the_rule(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._blame_the_rule(error)
            raise

    def _blame_the_rule(self, error: Exception) -> None:
        """Name the rule and the date in an error. It keeps its type and its traceback."""
        if isinstance(error, DatedError):
            return
        when = self._timeline.index[int(self._close.number[0])]
        close = f"at close {when}" if isinstance(when, Integral) else f"on {show_date(when)}"
        where = f"{self.label}, {close}"
        if len(error.args) == 1 and str(error) in (error.args[0], repr(error.args[0])):
            error.args = (f"{where}: {error.args[0]}",)
        else:
            error.add_note(f"It came from {where}.")


def simulate(
    strategy: Strategy,
    market: Market,
    fees: Floats,
    terms: Terms | None = None,
    opens_at: int = 0,
) -> Record:
    """Run a strategy over a whole market.

    With `opens_at`, the closes before that one only warm the rule up, and the record starts there.
    """
    label, rows, terms = str(strategy), market.n_periods + 1, terms or Terms()
    limits = terms.limits
    terms.require_calendar(market.dates is not None)
    if limits:
        limits.require_members(market.assets)
        limits.require_possible(market.assets, market.cash)
    if isinstance(strategy, Benchmark):
        strategy = strategy.fit(market, limits) if limits else strategy.fit(market)
    first = 0 if market.complete else int(market.listed.any(axis=1).argmax())
    if not market.listed[first].any():
        record = idle_record(rows, market.n_assets)
    else:
        simulation = Simulation(
            strategy, market, fees, first, terms, opens_at=opens_at, complete=market.complete
        )
        simulation.label = label
        simulation.run(rows)
        record = simulation.record(rows)
    return record.from_close(opens_at) if opens_at else record


def idle_record(rows: int, n_assets: int) -> Record:
    """Of closes at which nothing was listed."""
    return Record(np.zeros((rows, n_assets)), _idle_summaries(rows, rows))


def _idle_summaries(rows: int, idle: int) -> Floats:
    """Room for the summaries. In the first rows nothing was listed, so nothing happened."""
    summaries = np.empty((rows, SUMMARY))
    summaries[:idle] = 0.0
    summaries[:idle, GROWTH] = summaries[:idle, KEPT] = 1.0
    return summaries
