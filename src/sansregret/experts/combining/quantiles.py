"""Several quantiles at once: which rows make one forecast, and how `auto` blends them together."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call
from sansregret.errors import InputError
from sansregret.experts.combining.batch import run_groups
from sansregret.experts.combining.checkpoint import Relay
from sansregret.experts.combining.problem import Problem
from sansregret.experts.inputs.keys import RowKeys, number, occurrences
from sansregret.experts.inputs.timetable import Timetable, timetable_of
from sansregret.experts.kernels.blender import Blends
from sansregret.experts.kernels.skill import QuantileTable, Skill
from sansregret.experts.kernels.widening import Widening
from sansregret.experts.rules.rule_names import new_blender
from sansregret.loop import Loop
from sansregret.numerics.vectors import copy

POOLED_OUTCOMES = 50
"""Once a row's group knows n outcomes, more than these, its own blend counts for 1 − these / n."""


def forecast_numbers(keys: RowKeys) -> Integers:
    """For each row, a number that it shares with the other quantiles of its forecast."""
    when = [key for key in (keys.time, keys.issued) if key is not None]
    repeats = occurrences(number([keys.groups, *keys.pooled, *when], keys.rows))
    if when and repeats.any() and keys.block == 1:
        raise InputError(
            f"Row {repeats.argmax() + 1:,} has the group, time and quantile of an earlier row, so "
            "it is unclear which quantiles belong together. Tell them apart with `by` or `issued`."
        )
    return number([*keys.by, *keys.pooled, *when, repeats], keys.rows)


def uncross(blends: Blends, forecasts: Integers, taus: Floats) -> None:
    """Sort the quantiles of each forecast, which never raises their summed pinball loss."""
    predictions = blends.predictions
    rows = np.flatnonzero(~np.isnan(predictions))
    by_level, by_value = (
        rows[np.lexsort([key[rows], forecasts[rows]])] for key in (taus, predictions)
    )
    blends.corrections[by_level] += predictions[by_value] - predictions[by_level]
    predictions[by_level] = predictions[by_value]


class PooledRunner(NamedTuple):
    """Takes every turn. Before each outcome, it issues every forecast that cannot wait."""

    skill: Skill
    widening: Widening
    timetable: Timetable  # of the forecasts
    blends: Blends  # they begin as each group's own
    own_shares: Floats  # for each row: how much its group's own blend counts
    issued: Integers  # [0]: the next place in the queue

    def update(self, turn: int) -> None:
        queue, known, table = self.timetable.queue, self.timetable.known, self.skill.table
        while self.issued[0] < len(queue) and known[queue[self.issued[0]]] <= turn:
            forecast = self.timetable.rows[queue[self.issued[0]]]
            self._issue(forecast, table.rows[table.starts[forecast] : table.starts[forecast + 1]])
            self.issued[0] += 1
        forecast = self.timetable.rows[turn]
        rows = table.rows[table.starts[forecast] : table.starts[forecast + 1]]
        self.skill.settle(forecast, rows)
        self.widening.settle(forecast, rows)

    def finish(self, forecasts: Integers, own_shares: Floats) -> None:
        """Set the next weights, given one forecast of each group and its own blend's share."""
        for group in range(len(forecasts)):
            self.skill.current.level()
            self.skill.weigh_by_record(forecasts[group])
            self.skill.blend()
            self._mix_shares(self.blends.next_weights[group], own_shares[group])

    def _issue(self, forecast: int, rows: Integers) -> None:
        skill, blends = self.skill, self.blends
        skill.weigh_by_record(forecast)
        skill.doubt_outliers(forecast, rows)
        for row in rows:
            copy(skill.table.values[row], skill.current.forecasts, skill.current.n)
            pooled, own = skill.blend(), self.own_shares[row]
            self._mix_shares(blends.weights[row], own)
            blends.predictions[row] = (1 - own) * pooled + own * blends.predictions[row]
            blends.corrections[row] = own * blends.corrections[row] - blends.predictions[row]
        self.widening.widen(forecast, rows, blends.predictions)
        for row in rows:
            added = blends.corrections[row] + blends.predictions[row]
            blends.corrections[row] = 0.0 if math.isnan(added) else added

    def _mix_shares(self, weights: Floats, own: float) -> None:
        for k in range(len(weights)):
            weights[k] = (1 - own) * self.skill.current.shares[k] + own * weights[k]


def blend_by_group(problem: Problem, relay: Relay | None) -> Blends:
    values = problem.forecasts.values
    make = partial(new_blender, problem.rule, values.shape[1], problem.loss, problem.prior)
    return run_groups(problem, str(problem.rule), make, values, relay)


def blend_pooled(problem: Problem, taus: Floats, relay: Relay | None) -> Blends:
    """Each group also learns alone, once some group's history is long enough for that."""
    keys, timetable, outcomes = problem.keys, problem.timetable, problem.taught
    (rows, n), starts = problem.forecasts.values.shape, timetable.starts
    forecasts, earlier = forecast_numbers(keys), np.zeros(len(starts) - 1)
    if relay is not None:
        outcomes = np.where(relay.closed, np.nan, outcomes)
        relay.restore("outcomes", earlier)
        closing = np.bincount(keys.groups, relay.closing & ~np.isnan(outcomes))
        relay.save("outcomes", earlier + closing, keys.groups)
    known = np.append(0, np.cumsum(~np.isnan(outcomes[timetable.rows])))
    offsets, own_shares = earlier - known[starts[:-1]], np.empty(rows)
    own_shares[timetable.rows] = _own_share(
        known[timetable.known] + offsets.repeat(np.diff(starts))
    )
    next_own_shares = _own_share(known[starts[1:]] + offsets)
    blends = Blends.zeros(rows, n, len(starts) - 1)
    if next_own_shares.any():
        blends = blend_by_group(problem, relay)

    table, turns = _table_and_turns(
        problem.forecasts.values, outcomes, taus, keys, timetable, forecasts
    )
    tails = number([table.pools[forecasts], np.minimum(taus, 1 - taus).round(9)], rows)
    learners = Skill.create(table, problem.prior), Widening.create(table, tails)
    runner = PooledRunner(*learners, turns, blends, own_shares, np.zeros(1, np.int64))
    first = 0 if relay is None else _run_to_checkpoint(runner, forecasts, relay)
    Loop(runner).run(len(turns.rows), "auto", n * rows // len(turns.rows), first)
    Call(runner.finish, forecasts[timetable.rows[starts[1:] - 1]], next_own_shares)()
    return blends


def _run_to_checkpoint(runner: PooledRunner, forecasts: Integers, relay: Relay) -> int:
    """From one checkpoint to the next, with all forecasts in one pool. Return the next turn."""
    skill, widening, table = runner.skill, runner.widening, runner.skill.table
    pools, series = table.pools[forecasts], table.series[forecasts]
    states = {"extremes": (widening.extremes, series)}
    for name, tallies, numbers in (
        ("pool", skill.pool_records, pools),
        ("series", skill.series_records, series),
        ("median", skill.median_losses, series),
        ("misses", widening.misses, widening.tails),
    ):
        for field in "sums", "counts", "entries", "rounds", "ages":
            states[f"{name}/{field}"] = getattr(tallies, field), numbers
    for name, (array, _) in states.items():
        relay.restore(name, array)
    relay.note("medians", skill.medians)
    relay.note("unstretched", widening.plain)
    runner.issued[:], (end,) = relay.turns(runner.timetable, forecasts)
    Loop(runner).run(int(end), "auto", skill.current.n)
    for name, (array, numbers) in states.items():
        relay.save(name, array, numbers)
    return int(end)


def _own_share(outcomes: Floats) -> Floats:
    return 1 - POOLED_OUTCOMES / np.maximum(outcomes, POOLED_OUTCOMES)


def _table_and_turns(
    values: Floats,
    outcomes: Floats,
    taus: Floats,
    keys: RowKeys,
    timetable: Timetable,
    forecasts: Integers,
) -> tuple[QuantileTable, Timetable]:
    """The forecasts, and a timetable of which of them each may learn from."""
    rows, starts = np.lexsort([taus, forecasts]), np.append(0, np.bincount(forecasts).cumsum())
    first = rows[starts[:-1]]
    time, issued = (None if key is None else key[first] for key in (keys.time, keys.issued))
    # Only a clock tells what one group knew of another. Counts of rows do not.
    clocked = time is not None and (keys.block, keys.delay) == (1, 0)
    by = [] if clocked else [key[first] for key in keys.by]
    own_keys = RowKeys(len(first), by, time, issued, lag=keys.lag)
    if clocked:
        turns = timetable_of(own_keys, lambda: [outcomes[first], np.nansum(values[first], axis=1)])
    else:
        turns = _no_sooner(timetable_of(own_keys), timetable, forecasts)
    series = number([own_keys.groups, keys.series[first]], len(first))
    moments = np.arange(len(first)) if time is None else pd.factorize(time)[0]
    table = QuantileTable(values, outcomes, taus, rows, starts, own_keys.groups, series, moments)
    return table, turns


def _no_sooner(turns: Timetable, of_rows: Timetable, forecasts: Integers) -> Timetable:
    """Let no forecast learn from one whose outcome any of its rows may not use."""
    turn_of = np.argsort(turns.rows)[forecasts[of_rows.rows]]
    known = turns.known.copy()
    np.minimum.at(known, turn_of, turn_of[of_rows.known])
    return turns._replace(known=known, queue=np.argsort(known, kind="stable"))
