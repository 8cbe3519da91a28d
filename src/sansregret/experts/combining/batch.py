"""Runs a blender through a timetable: every group in compiled code, and many groups on threads."""

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from sansregret import marks, progress
from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, Calls, invoke
from sansregret.experts.combining.checkpoint import Relay
from sansregret.experts.combining.problem import Problem
from sansregret.experts.inputs.timetable import Timetable
from sansregret.experts.kernels.blender import Blender, Blends
from sansregret.experts.losses import OUTCOME, TAU, Loss
from sansregret.loop import Loop
from sansregret.numerics.vectors import copy
from sansregret.pool import cores, run_jobs

CELLS_A_JOB = 1 << 19
"""Enough forecasts to be worth a thread, and a blender of its own."""


class Batch(NamedTuple):
    """What the runners of all groups read and write."""

    timetable: Timetable
    forecasts: Floats
    outcomes: Floats
    taus: Floats  # for each row, or empty
    blends: Blends
    first_issues: Integers  # for each group: its first place in the queue
    saving_turns: Integers  # for each group: the turn before which its state is saved, or 0


class BatchRunner(NamedTuple):
    """Takes the turns of some groups. Before each outcome, it issues every row that cannot wait."""

    blender: Blender
    batch: Batch
    restore: Calls
    save: Calls
    carryovers: Floats  # of the rows that wait, in a ring whose length is a power of 2
    first: int
    group: Integers  # [0]: the present one
    issued: Integers  # [0]: the next place in the queue

    def update(self, step: int) -> None:
        batch, turn, group = self.batch, self.first + step, self.group[0]
        timetable, current = batch.timetable, self.blender.current
        end = timetable.starts[group + 1]
        if turn == timetable.starts[group]:
            self.issued[0] = batch.first_issues[group]
            for call in self.restore:
                invoke(call)
        while self.issued[0] < end and timetable.known[timetable.queue[self.issued[0]]] <= turn:
            self._issue(timetable.queue[self.issued[0]])
            self.issued[0] += 1
        self._settle(turn)
        if turn + 1 == batch.saving_turns[group]:
            for call in self.save:
                invoke(call)
        if turn + 1 == end:
            current.level()
            invoke(self.blender.issue)
            copy(current.shares, batch.blends.next_weights[group], current.n)
            self.group[0] += 1

    def _issue(self, turn: int) -> None:
        current, carryover = self.blender.current, self.blender.carryover
        blends, row = self.batch.blends, self.batch.timetable.rows[turn]
        copy(self.batch.forecasts[row], current.forecasts, current.n)
        invoke(self.blender.issue)
        blends.predictions[row] = current.prediction[0]
        blends.corrections[row] = current.correction[0]
        copy(current.shares, blends.weights[row], current.n)
        if not current.just_issued[0]:
            copy(carryover, self.carryovers[turn & (len(self.carryovers) - 1)], len(carryover))

    def _settle(self, turn: int) -> None:
        current, carryover = self.blender.current, self.blender.carryover
        batch, row = self.batch, self.batch.timetable.rows[turn]
        if math.isnan(batch.blends.predictions[row] + batch.outcomes[row]):
            return
        if not current.just_issued[0]:
            copy(batch.forecasts[row], current.forecasts, current.n)
            copy(self.carryovers[turn & (len(self.carryovers) - 1)], carryover, len(carryover))
        current.terms[OUTCOME] = batch.outcomes[row]
        if len(batch.taus):
            current.terms[TAU] = batch.taus[row]
        invoke(self.blender.settle)


def run_groups(
    problem: Problem,
    name: str,
    new_blender: Callable[[], Blender],
    forecasts: Floats,
    relay: Relay | None,
) -> Blends:
    """Every row's blend, from the outcomes of its group that the timetable lets it use."""
    (rows, n), timetable, keys = forecasts.shape, problem.timetable, problem.keys
    starts, groups = timetable.starts, len(timetable.starts) - 1
    blends = Blends.zeros(rows, n, groups)
    taus = keys.tau if isinstance(keys.tau, np.ndarray) else np.zeros(0)
    never = np.zeros(groups, np.int64)
    batch = Batch(timetable, forecasts, problem.taught, taus, blends, starts, never)
    if relay is None:
        _share_out(partial(_run, batch, name, new_blender, None, None), batch, name, problem)
        return blends

    blender = new_blender()
    states = np.tile(np.concatenate(_known_bytes(blender)), (groups, 1))
    relay.restore(name, states)
    # Every row gets a place in the ring. A row's note is its prediction and its carryover.
    ring, notes = _ring(blender, rows), np.zeros((rows, 1 + len(blender.carryover)))
    relay.note(name, notes)
    blends.predictions[:], ring[:rows] = notes[:, 0], notes[timetable.rows, 1:]
    outcomes = np.where(relay.closed, np.nan, problem.taught)
    first_issues, saving_turns = relay.turns(timetable, np.arange(rows))
    batch = batch._replace(outcomes=outcomes, first_issues=first_issues, saving_turns=saving_turns)
    _share_out(partial(_run, batch, name, new_blender, states, ring), batch, name, problem)
    notes[:, 0], notes[timetable.rows, 1:] = blends.predictions, ring[:rows]
    relay.save(name, states, keys.groups)
    return blends


def _share_out(run: Callable[[int, int], int], batch: Batch, name: str, problem: Problem) -> None:
    rows, count = len(batch.forecasts), min(batch.forecasts.size // CELLS_A_JOB, 4 * cores())
    if count < 2 or isinstance(problem.loss, Loss):  # a loss in Python would queue for the GIL
        run(0, len(batch.saving_turns))
        return
    cuts = np.unique(batch.timetable.starts.searchsorted(np.linspace(0, rows, count + 1))).tolist()
    with progress.task(name, rows) as advance:
        jobs = ((span, partial(run, *span)) for span in pairwise(cuts))
        run_jobs(jobs, lambda _, turns: advance(turns), None, None)


def _run(
    batch: Batch,
    name: str,
    new_blender: Callable[[], Blender],
    states: np.ndarray | None,
    ring: Floats | None,
    first_group: int,
    end_group: int,
) -> int:
    """Each group starts from its row of `states` or, without those, as a new blender does."""
    blender, timetable, group = new_blender(), batch.timetable, np.array([first_group])
    # With no backlog, each row is settled right after it is issued.
    blender.current.just_issued[0] = timetable.backlog == 1
    restore = save = Calls([])
    if states is not None:
        views = _known_bytes(blender)
        restore, save = (_moves(move, views, states, group) for move in (_restore, _save))
    elif end_group > first_group + 1:
        views = _known_bytes(blender)
        restore = _moves(_restore, views, np.concatenate(views)[None], np.zeros(1, np.int64))
    ring = _ring(blender, timetable.backlog) if ring is None else ring
    first, end = timetable.starts[[first_group, end_group]].tolist()
    runner = BatchRunner(blender, batch, restore, save, ring, first, group, np.zeros(1, np.int64))
    Loop(runner).run(end - first, name, blender.current.n)
    return int(end - first)


def _ring(blender: Blender, rows: int) -> Floats:
    return np.zeros((1 << (rows - 1).bit_length(), len(blender.carryover)))


def _known_bytes(blender: Blender) -> list[np.ndarray]:
    """Flat views of all that a blender carries from row to row."""
    pieces, views = list(marks.known_arrays(blender, blender.current.n).values()), []
    while pieces:
        piece = pieces.pop()
        if piece.flags.c_contiguous:
            views.append(piece.reshape(-1).view(np.uint8))
        else:
            pieces.extend(np.split(piece, len(piece)) if len(piece) > 1 else [piece[0]])
    return views


def _moves(
    move: Callable[..., None], views: list[np.ndarray], states: np.ndarray, row: Integers
) -> Calls:
    offsets = accumulate(map(len, views), initial=0)
    return Calls(
        Call(move, view, states, row, at) for view, at in zip(views, offsets, strict=False)
    )


def _restore(view: np.ndarray, states: np.ndarray, row: Integers, offset: int) -> None:
    saved = states[row[0], offset:]
    for k in range(len(view)):
        view[k] = saved[k]


def _save(view: np.ndarray, states: np.ndarray, row: Integers, offset: int) -> None:
    saved = states[row[0], offset:]
    for k in range(len(view)):
        saved[k] = view[k]
