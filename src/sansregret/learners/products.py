"""Rates that are running products, kept from overflow and underflow.

The true log rate is `memory + ln(rate)`, up to a constant, and an ordinary round touches only
the rate. Before the rates could drift out of range they are folded into the memory and rescaled.
None is left below exp(−FLOOR): the memory keeps the difference, so that it can come back.
"""

import math
from typing import Any

from sansregret.arrays import Floats
from sansregret.compiled import jitable
from sansregret.compiled.lanes import Lanes, Place, if_above, load, maximum, store
from sansregret.learners.table import Entry, Move, Table
from sansregret.numerics.elementary import exp, log

FLOOR = 300.0
DRIFT = 50.0


@jitable
def within_range(drift: Floats, reach: float) -> bool:
    """Count a round whose log factors are within ±reach. If this says no, fold it instead."""
    drift[0] += reach
    if drift[0] < DRIFT:
        return True
    drift[0] = 0.0
    return False


@jitable
def fold(table: Table, log_step: Entry, setting: Any) -> None:
    """Play a round on logarithms. `log_step` is ln(rate) plus the round's log factor."""
    table.sweep(_rescale, table.accumulate(log_step, setting))
    table.shrink[0] = 0.0


@jitable
def log_rate(table: Table, place: Place) -> Lanes:
    return load(table.memory, place) + log(load(table.flows.rates, place))


@jitable
def _rescale(table: Table, place: Place, _move: Move, top: float) -> Lanes:
    true = load(table.memory, place) - top
    kept = maximum(true, -FLOOR)
    store(table.memory, place, true - kept)
    return if_above(true, -math.inf, exp(kept), 0.0)
