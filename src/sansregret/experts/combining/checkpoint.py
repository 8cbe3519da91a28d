"""Lets a run over the latest rows start from what an earlier run learned from the others.

Rows are *closed* once a checkpoint has learned from them. A run leaves most of those out. It keeps
a few as *markers*, which teach nothing more: the last of each group and series. They come first,
so groups and series get the same numbers as their saved states have.

A row is *in flight* if it was issued before some closed outcome was known. It cannot be issued
again from the checkpoint, so a *note* keeps what its issue left for its outcome. A note must depend
on nothing but its row and closed outcomes, since rows that come later may be sorted before it.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.experts.inputs.timetable import Timetable

Arrays: TypeAlias = dict[str, np.ndarray]


class OutOfReachError(Exception):
    """The checkpoint cannot serve these rows, so the run must start from the very first."""


class Checkpoint(NamedTuple):
    states: Arrays  # each has a row for each group, or series, that has a marker
    notes: Arrays  # each has a row for each row of the table


class Relay(NamedTuple):
    """One run's way from a checkpoint to the next. Each mask has an entry for each row."""

    before: Checkpoint
    after: Checkpoint  # which the run fills in
    fresh: Mask  # rows that no earlier run has issued
    closed: Mask
    closing: Mask  # those, and the rows that this run closes
    markers: Mask  # for the next run

    def turns(self, timetable: Timetable, units: Integers) -> tuple[Integers, Integers]:
        """For each group: its first place in the queue to issue, and the turn at which to save.

        `units` numbers the rows as the timetable does, which may take several for one.
        """
        firsts = timetable.starts[:-1]
        fresh, closed, closing = (
            np.bincount(units, mask)[timetable.rows] > 0
            for mask in (self.fresh, self.closed, self.closing)
        )

        def after(leading: Mask) -> Integers:
            return firsts + np.add.reduceat(leading, firsts)

        in_flight = timetable.known < after(closed).repeat(np.diff(timetable.starts))
        if (in_flight & fresh).any():
            raise OutOfReachError
        return after(in_flight), after(closing)

    def restore(self, name: str, states: np.ndarray) -> None:
        """Groups that are new keep the state that they have."""
        if self.closed.any():
            saved = self.before.states.get(name)
            if saved is None or saved.shape[1:] != states.shape[1:]:
                raise OutOfReachError
            states[: len(saved)] = saved

    def save(self, name: str, states: np.ndarray, numbers: Integers) -> None:
        """`numbers` gives each row's place among the states."""
        self.after.states[name] = states[pd.unique(numbers[self.markers])]

    def note(self, name: str, notes: Floats) -> None:
        """Fill in the earlier run's notes. What this run writes there is kept for the next."""
        if name in self.before.notes:
            notes[:] = self.before.notes[name]
        self.after.notes[name] = notes
