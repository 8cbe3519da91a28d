"""Runs a rule through a timetable: every group in compiled code, and many groups on threads."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sansregret import marks, progress
from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, Calls, invoke
from sansregret.experts.combining.quantiles import blend_pooled, forecast_numbers, uncross
from sansregret.experts.inputs.keys import RowKeys
from sansregret.experts.inputs.timetable import Timetable
from sansregret.experts.kernels.blender import Blender, Blends
from sansregret.experts.losses import OUTCOME, TAU, Loss, LossFunction
from sansregret.experts.rules.expert_rule import ExpertRule
from sansregret.experts.rules.rule_names import new_blender
from sansregret.loop import Loop
from sansregret.numerics.vectors import copy
from sansregret.pool import cores, run_jobs

CELLS_A_JOB = 1 << 19
"""Enough forecasts to be worth a thread, and a blender of its own."""


class BatchRunner(NamedTuple):
    """Takes the turns of some groups. Before each outcome, it issues every row that cannot wait."""

    blender: Blender
    forget: Calls
    timetable: Timetable
    forecasts: Floats
    outcomes: Floats
    taus: Floats  # for each row, or empty
    blends: Blends
    carryovers: Floats  # of the rows that wait, in a ring whose length is a power of 2
    first: int
    group: Integers  # [0]: the present one
    issued: Integers  # [0]: the next place in the queue

    def update(self, step: int) -> None:
        timetable, turn, group = self.timetable, self.first + step, self.group[0]
        current, end = self.blender.current, timetable.starts[group + 1]
        while self.issued[0] < end and timetable.known[timetable.queue[self.issued[0]]] <= turn:
            self._issue(timetable.queue[self.issued[0]])
            self.issued[0] += 1
        self._settle(turn)
        if turn + 1 == end:
            current.level()
            invoke(self.blender.issue)
            copy(current.shares, self.blends.next_weights[group], current.n)
            for call in self.forget:
                invoke(call)
            self.group[0] += 1

    def _issue(self, turn: int) -> None:
        current, carryover, row = (
            self.blender.current,
            self.blender.carryover,
            self.timetable.rows[turn],
        )
        copy(self.forecasts[row], current.forecasts, current.n)
        invoke(self.blender.issue)
        self.blends.predictions[row] = current.prediction[0]
        self.blends.corrections[row] = current.correction[0]
        copy(current.shares, self.blends.weights[row], current.n)
        if not current.just_issued[0]:
            copy(carryover, self.carryovers[turn & (len(self.carryovers) - 1)], len(carryover))

    def _settle(self, turn: int) -> None:
        current, carryover, row = (
            self.blender.current,
            self.blender.carryover,
            self.timetable.rows[turn],
        )
        if math.isnan(self.blends.predictions[row] + self.outcomes[row]):
            return
        if not current.just_issued[0]:
            copy(self.forecasts[row], current.forecasts, current.n)
            copy(self.carryovers[turn & (len(self.carryovers) - 1)], carryover, len(carryover))
        current.terms[OUTCOME] = self.outcomes[row]
        if len(self.taus):
            current.terms[TAU] = self.taus[row]
        invoke(self.blender.settle)


def blend_table(
    rule: ExpertRule,
    loss: LossFunction,
    prior: Floats | None,
    forecasts: Floats,
    outcomes: Floats,
    keys: RowKeys,
    timetable: Timetable,
) -> Blends:
    """Every row's blend, from the outcomes that the timetable lets it use."""
    make = partial(new_blender, rule, forecasts.shape[1], loss, prior)
    taus = keys.tau if isinstance(keys.tau, np.ndarray) else None
    threads = not isinstance(loss, Loss)  # a loss in Python would only queue for the GIL
    by_group = partial(blend_all, make, timetable, forecasts, outcomes, taus, str(rule), threads)
    if taus is None:
        return by_group()
    if rule.pools_quantiles:
        return blend_pooled(by_group, prior, forecasts, outcomes, taus, keys, timetable)
    numbers, blends = forecast_numbers(keys), by_group()
    uncross(blends, numbers, taus)
    return blends


def blend_all(
    new_blender: Callable[[], Blender],
    timetable: Timetable,
    forecasts: Floats,
    outcomes: Floats,
    taus: Floats | None,
    label: str,
    threads: bool,
) -> Blends:
    (rows, n), starts = forecasts.shape, timetable.starts
    blends = Blends.zeros(rows, n, len(starts) - 1)
    data = timetable, forecasts, outcomes, np.zeros(0) if taus is None else taus, blends

    def run(group: int, end: int) -> int:
        blender, first = new_blender(), int(starts[group])
        # With no backlog, each row is settled right after it is issued.
        blender.current.just_issued[0] = timetable.backlog == 1
        forget = _forgetting(blender) if end > group + 1 else Calls([])
        carryovers = np.empty((1 << (timetable.backlog - 1).bit_length(), len(blender.carryover)))
        runner = BatchRunner(
            blender, forget, *data, carryovers, first, np.array([group]), np.array([first])
        )
        Loop(runner).run(turns := int(starts[end]) - first, label, n)
        return turns

    count = min(forecasts.size // CELLS_A_JOB, 4 * cores()) if threads else 1
    cuts = np.unique(starts.searchsorted(np.linspace(0, rows, max(count, 1) + 1))).tolist()
    if len(cuts) == 2:
        run(*cuts)
    else:
        with progress.task(label, rows) as advance:
            jobs = ((span, partial(run, *span)) for span in pairwise(cuts))
            run_jobs(jobs, lambda _, turns: advance(turns), None, None)
    return blends


def _forgetting(blender: Blender) -> Calls:
    """The calls that make a blender, which is new now, as good as new again."""
    pieces = list(marks.known_arrays(blender, blender.current.n).values())
    calls = []
    while pieces:
        piece = pieces.pop()
        if piece.flags.c_contiguous:
            cells = piece.reshape(-1).view(np.uint8)
            calls.append(Call(_overwrite, cells, cells.copy()))
        else:
            pieces.extend(
                piece[k : k + 1] if len(piece) > 1 else piece[0] for k in range(len(piece))
            )
    return Calls(calls)


def _overwrite(cells: np.ndarray, saved: np.ndarray) -> None:
    for k in range(len(cells)):
        cells[k] = saved[k]
